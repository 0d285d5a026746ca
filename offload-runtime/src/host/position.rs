//! Indexing a view, with the checks and the messages of a slice.

use super::{Access, Exclusive, View, Viewed};
use std::cell::UnsafeCell;
use std::ops::{
    Bound, Index, IndexMut, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

#[inline]
#[track_caller]
pub(crate) fn check_index(len: usize, at: usize) {
    if at >= len {
        out_of_bounds(len, at);
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(len: usize, at: usize) -> ! {
    panic!("index out of bounds: the len is {len} but the index is {at}")
}

/// The elements whose first index is `at`, in a dense array of this `shape`.
#[inline]
#[track_caller]
pub(crate) fn row_range(shape: &[usize], at: usize) -> Range<usize> {
    check_index(shape[0], at);
    let len: usize = shape[1..].iter().product();
    at * len..(at + 1) * len
}

/// What can index a view.
#[diagnostic::on_unimplemented(
    message = "the type `[{T}]` cannot be indexed by `{Self}`",
    label = "indices are of type `usize`"
)]
pub trait Position<T> {
    /// An element, or a slice of them.
    type Output: ?Sized;

    /// Checks the position, and returns where it points.
    fn locate<C: Viewed<Element = T> + ?Sized, A: Access>(self, view: &View<C, A>, writes: bool) -> *mut Self::Output;
}

macro_rules! positions {
    ($([$($generics:tt)*] $type:ty => |$at:ident, $view:ident, $writes:ident| -> $output:ty $body:block)*) => {$(
        impl<T, $($generics)*> Position<T> for $type {
            type Output = $output;

            #[inline]
            #[track_caller]
            fn locate<C: Viewed<Element = T> + ?Sized, A: Access>(self, $view: &View<C, A>, $writes: bool) -> *mut $output {
                let $at = self;
                $body
            }
        }
    )*};
    (tuples $($type:ty, $rank:literal;)*) => {$(
        positions!([] $type => |at, view, writes| -> T { view.element(&<[usize; $rank]>::from(at), writes) });
    )*};
    (spans $([$($generics:tt)*] $type:ty),*) => {$(
        positions!([$($generics)*] $type => |at, view, writes| -> [T] {
            let (span, view) = (at.within(view.len), view.as_slice());
            view.access.touch(span.clone(), writes);
            std::ptr::slice_from_raw_parts_mut(view.base.wrapping_add(span.start), span.len())
        });
    )*};
}

/// `[first][second]` as one position, so that no reference to the first part is made.
pub struct Within<S, P>(pub S, pub P);

/// A position that stands for a run of elements.
pub trait Span {
    /// Checks it against a slice of `len` elements, and returns its ends there.
    fn within(self, len: usize) -> Range<usize>;
}

macro_rules! ranges {
    ($($type:ty),*) => {$(
        impl Span for $type {
            #[inline]
            #[track_caller]
            fn within(self, len: usize) -> Range<usize> {
                // A slice of nothing panics as a slice of elements would, and touches no memory.
                const UNITS: &[()] = &[(); usize::MAX];
                let start = if let Bound::Included(start) = RangeBounds::<usize>::start_bound(&self) { *start } else { 0 };
                start..start + UNITS[..len][self].len()
            }
        }

        positions!(spans [] $type);
    )*};
}
ranges!(Range<usize>, RangeFrom<usize>, RangeTo<usize>, RangeFull, RangeInclusive<usize>, RangeToInclusive<usize>);

impl<S: Span, P: Span> Span for Within<S, P> {
    #[inline]
    #[track_caller]
    fn within(self, len: usize) -> Range<usize> {
        let outer = self.0.within(len);
        let inner = self.1.within(outer.len());
        outer.start + inner.start..outer.start + inner.end
    }
}

positions! {
    [] usize => |at, view, writes| -> T { view.element(&[at], writes) }
    [const RANK: usize] [usize; RANK] => |at, view, writes| -> T { view.element(&at, writes) }
    [S: Span] Within<S, usize> => |at, view, writes| -> T {
        let span = at.0.within(view.len);
        check_index(span.len(), at.1);
        view.as_slice().element(&[span.start + at.1], writes)
    }
}
positions!(tuples (usize, usize), 2; (usize, usize, usize), 3; (usize, usize, usize, usize), 4;);
positions!(spans [S: Span, P: Span] Within<S, P>);

/// A view whose parts are cells, so that indexing it lays no claim to what is in them.
pub struct Cells<'a, V> {
    view: &'a V,
    writes: bool,
}

/// `*cells(&view, writes)[at].get()` is the place `view[at]`, with no reference to it.
#[inline]
pub fn cells<V>(view: &V, writes: bool) -> Cells<'_, V> {
    Cells { view, writes }
}

impl<C: Viewed + ?Sized, A: Exclusive, P: Position<C::Element>> Index<P> for Cells<'_, View<'_, C, A>> {
    type Output = UnsafeCell<P::Output>;

    #[inline]
    #[track_caller]
    fn index(&self, at: P) -> &Self::Output {
        // SAFETY: it is in range and writable, and a cell has the layout of its content.
        unsafe { &*(at.locate(self.view, self.writes) as *const Self::Output) }
    }
}

impl<C: Viewed + ?Sized, A: Access, P: Position<C::Element>> Index<P> for View<'_, C, A> {
    type Output = P::Output;

    #[inline]
    #[track_caller]
    fn index(&self, at: P) -> &P::Output {
        // SAFETY: it is in range, and by the launch test or a claim, no other iteration writes any of it.
        unsafe { &*at.locate(self, false) }
    }
}

impl<C: Viewed + ?Sized, A: Exclusive, P: Position<C::Element>> IndexMut<P> for View<'_, C, A> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, at: P) -> &mut P::Output {
        // SAFETY: it is in range, and by the launch test or a claim, no other iteration touches any of it.
        unsafe { &mut *at.locate(self, true) }
    }
}

impl<C: Viewed + ?Sized, A: Access> View<'_, C, A> {
    /// The elements whose first index is `at`.
    #[inline]
    #[track_caller]
    pub fn row(&self, at: usize) -> &[C::Element] {
        &self[row_range(self.shape().as_ref(), at)]
    }

    /// The same, to write.
    #[inline]
    #[track_caller]
    pub fn row_mut(&mut self, at: usize) -> &mut [C::Element]
    where
        A: Exclusive,
    {
        let range = row_range(self.shape().as_ref(), at);
        &mut self[range]
    }
}
