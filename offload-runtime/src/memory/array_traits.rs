//! The standard traits of `Array`.

use std::ops::{Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::{fmt, slice};

use super::Array;
use crate::error::OrRaise;

impl<T, const RANK: usize> Index<[usize; RANK]> for Array<T, RANK> {
    type Output = T;

    #[inline]
    fn index(&self, at: [usize; RANK]) -> &T {
        self.element(at)
    }
}

impl<T, const RANK: usize> IndexMut<[usize; RANK]> for Array<T, RANK> {
    #[inline]
    fn index_mut(&mut self, at: [usize; RANK]) -> &mut T {
        self.element_mut(at)
    }
}

impl<T> Index<usize> for Array<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: usize) -> &T {
        self.element([at])
    }
}

impl<T> IndexMut<usize> for Array<T> {
    #[inline]
    fn index_mut(&mut self, at: usize) -> &mut T {
        self.element_mut([at])
    }
}

macro_rules! ranges {
    ($($type:ty => |$range:pat_param, $len:pat_param| $bounds:expr;)*) => {$(
        impl<T> Index<$type> for Array<T> {
            type Output = [T];

            fn index(&self, $range: $type) -> &[T] {
                let $len = self.len();
                self.part($bounds)
            }
        }

        impl<T> IndexMut<$type> for Array<T> {
            fn index_mut(&mut self, $range: $type) -> &mut [T] {
                let $len = self.len();
                self.part_mut($bounds)
            }
        }
    )*};
}

ranges! {
    Range<usize> => |range, _| range;
    RangeFrom<usize> => |range, len| range.start..len;
    RangeTo<usize> => |range, _| 0..range.end;
    RangeFull => |_, len| 0..len;
    RangeInclusive<usize> => |range, _| *range.start()..range.end().saturating_add(1);
    RangeToInclusive<usize> => |range, _| 0..range.end.saturating_add(1);
}

/// Copies on the GPU whatever is there, and does not wait for it.
impl<T: Copy, const RANK: usize> Clone for Array<T, RANK> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.duplicate().or_raise()
    }
}

impl<T: Copy, const RANK: usize> Default for Array<T, RANK> {
    fn default() -> Self {
        Array::new().reshape([0; RANK])
    }
}

impl<T: fmt::Debug, const RANK: usize> fmt::Debug for Array<T, RANK> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Prints as nested lists.
        struct Nested<'a, T>(&'a [T], &'a [usize]);
        impl<T: fmt::Debug> fmt::Debug for Nested<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Self(items, [rows, inner @ ..]) = *self else { return self.0[0].fmt(f) };
                let len = inner.iter().product::<usize>();
                f.debug_list().entries((0..*rows).map(|row| Nested(&items[row * len..][..len], inner))).finish()
            }
        }
        Nested(self.as_slice(), &self.shape()).fmt(f)
    }
}

impl<T: PartialEq, const RANK: usize> PartialEq for Array<T, RANK> {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape() && self.as_slice() == other.as_slice()
    }
}

impl<T: Eq, const RANK: usize> Eq for Array<T, RANK> {}

impl<T, const RANK: usize> AsRef<[T]> for Array<T, RANK> {
    fn as_ref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T, const RANK: usize> AsMut<[T]> for Array<T, RANK> {
    fn as_mut(&mut self) -> &mut [T] {
        self.as_mut_slice()
    }
}

impl<T: Copy> From<Vec<T>> for Array<T> {
    fn from(items: Vec<T>) -> Self {
        Self::from_vec(items)
    }
}

impl<T: Copy> From<&[T]> for Array<T> {
    fn from(items: &[T]) -> Self {
        Self::from_vec(items.to_vec())
    }
}

impl<T: Copy, const N: usize> From<[T; N]> for Array<T> {
    fn from(items: [T; N]) -> Self {
        Self::from_vec(items.to_vec())
    }
}

impl<T, const RANK: usize> From<Array<T, RANK>> for Vec<T> {
    fn from(array: Array<T, RANK>) -> Self {
        array.into_vec()
    }
}

impl<T: Copy> FromIterator<T> for Array<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::from_vec(items.into_iter().collect())
    }
}

impl<T: Copy> Extend<T> for Array<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl<T, const RANK: usize> IntoIterator for Array<T, RANK> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.into_vec().into_iter()
    }
}

impl<'a, T, const RANK: usize> IntoIterator for &'a Array<T, RANK> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T, const RANK: usize> IntoIterator for &'a mut Array<T, RANK> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
