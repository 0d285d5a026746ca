//! An offloaded loop's iterator as a count and a way to make any item, so that each thread can start where it must.
//!
//! The macro writes the loop's header again with these. Their names, items and panics are std's.

use super::{Access, Position, View, Viewed};
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeInclusive};

/// Items by position.
pub trait Source: Copy + Sync {
    /// What the loop's pattern matches.
    type Item;

    /// The number of items.
    fn count(&self) -> u64;

    /// # Safety
    /// `at` is below the count, and is asked for once.
    unsafe fn item(&self, at: u64) -> Self::Item;
}

/// The number of items.
#[inline]
pub fn count(source: &impl Source) -> u64 {
    source.count()
}

/// # Safety
/// As for [`Source::item`].
#[inline]
pub unsafe fn item<S: Source>(source: &S, at: u64) -> S::Item {
    // SAFETY: the caller's.
    unsafe { source.item(at) }
}

/// What an offloaded loop can count through.
#[diagnostic::on_unimplemented(
    message = "an offloaded loop cannot count through a range of `{Self}`",
    label = "not a range of integers",
    note = "its ranges are of integers"
)]
pub trait Counter: Copy + Sync + PartialOrd {
    /// `self + steps`, wrapping.
    fn after(self, steps: u64) -> Self;
    /// `end - self`, where that is not negative, at most `u64::MAX`.
    fn until(self, end: Self) -> u64;
}

macro_rules! counters {
    ($($type:ty)*) => {$(
        impl Counter for $type {
            #[inline]
            fn after(self, steps: u64) -> Self {
                self.wrapping_add(steps as Self)
            }

            #[inline]
            fn until(self, end: Self) -> u64 {
                (end.abs_diff(self) as u128).min(u64::MAX.into()) as u64
            }
        }
    )*};
}
counters!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

macro_rules! sources {
    ($($(#[$doc:meta])* $name:ident [$($generics:tt)*] [$($args:tt)*] { $($field:ident: $type:ty),* }
        count = |$this:ident| $count:expr; item($at:ident) -> $item:ty = $body:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name<$($generics)*> { $($field: $type),* }

        impl<$($generics)*> Clone for $name<$($args)*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($generics)*> Copy for $name<$($args)*> {}

        impl<$($generics)*> Source for $name<$($args)*> {
            type Item = $item;

            #[inline]
            fn count(&self) -> u64 {
                let $this = self;
                $count
            }

            #[inline]
            #[allow(unused_unsafe)]
            unsafe fn item(&self, $at: u64) -> $item {
                let $this = self;
                // SAFETY: different positions below the count give different positions below that of the inner source,
                // or disjoint elements within the run.
                unsafe { $body }
            }
        }
    )*};
}

sources! {
    /// A range.
    Counting [T: Counter] [T] { start: T, count: u64 }
        count = |this| this.count; item(at) -> T = this.start.after(at);
    /// `iter`.
    Elements ['a, T: Sync + 'a] ['a, T] { run: Run<'a, T> }
        count = |this| this.run.len as u64; item(at) -> &'a T = &*this.run.base.add(at as usize);
    /// `iter_mut`.
    ElementsMut ['a, T: Sync + 'a] ['a, T] { run: Run<'a, T> }
        count = |this| this.run.len as u64; item(at) -> &'a mut T = &mut *this.run.base.add(at as usize);
    /// `chunks`, `chunks_exact` and `windows`.
    Pieces ['a, T: Sync + 'a] ['a, T] { run: Run<'a, T>, size: usize, step: usize, count: usize }
        count = |this| this.count as u64; item(at) -> &'a [T] = &*this.piece(at);
    /// `chunks_mut` and `chunks_exact_mut`.
    PiecesMut ['a, T: Sync + 'a] ['a, T] { pieces: Pieces<'a, T> }
        count = |this| this.pieces.count(); item(at) -> &'a mut [T] = &mut *this.pieces.piece(at);
    /// `skip` and `take`.
    Part [S: Source] [S] { inner: S, first: u64, count: u64 }
        count = |this| this.count; item(at) -> S::Item = this.inner.item(this.first + at);
    /// `step_by`.
    Stepped [S: Source] [S] { inner: S, step: u64 }
        count = |this| this.inner.count().div_ceil(this.step); item(at) -> S::Item = this.inner.item(at * this.step);
    /// `rev`.
    Reversed [S: Source] [S] { inner: S }
        count = |this| this.inner.count(); item(at) -> S::Item = this.inner.item(this.count() - 1 - at);
    /// `enumerate`.
    Numbered [S: Source] [S] { inner: S }
        count = |this| this.inner.count(); item(at) -> (usize, S::Item) = (at as usize, this.inner.item(at));
    /// `zip`.
    Zipped [S: Source, Z: Source] [S, Z] { first: S, second: Z }
        count = |this| this.first.count().min(this.second.count()); item(at) -> (S::Item, Z::Item) = (this.first.item(at), this.second.item(at));
    /// `copied` and `cloned`.
    Copied ['a, T: Copy + Sync + 'a, S: Source<Item = &'a T>] ['a, T, S] { inner: S, item: PhantomData<&'a T> }
        count = |this| this.inner.count(); item(at) -> T = *this.inner.item(at);
}

/// Contiguous elements that a header iterates over.
pub struct Run<'a, T> {
    base: *mut T,
    len: usize,
    borrow: PhantomData<&'a T>,
}

impl<T> Clone for Run<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Run<'_, T> {}

// SAFETY: it lends each element to one iteration, or only for reading.
unsafe impl<T: Sync> Sync for Run<'_, T> {}

impl<T: Sync> Pieces<'_, T> {
    #[inline]
    fn piece(&self, at: u64) -> *mut [T] {
        let start = at as usize * self.step;
        std::ptr::slice_from_raw_parts_mut(self.run.base.wrapping_add(start), self.size.min(self.run.len - start))
    }
}

/// What an offloaded loop can iterate over as it is.
#[diagnostic::on_unimplemented(
    message = "an offloaded loop cannot iterate over this, because its items cannot be reached by position",
    label = "its items come one after another",
    note = "it can iterate over ranges, slices and vectors, through `zip`, `enumerate`, `skip`, `take`, `rev`, `step_by`, `chunks` and `windows`"
)]
pub trait Iterable {
    /// Its source.
    type Source: Source;

    /// As `into_iter`, from a borrow.
    fn source(self) -> Self::Source;
}

macro_rules! iterables {
    ($([$($generics:tt)*] $type:ty => $source:ty, |$value:ident| $body:expr;)*) => {$(
        impl<'a, $($generics)*> Iterable for &'a $type {
            type Source = $source;

            #[inline]
            fn source(self) -> $source {
                let $value = self;
                $body
            }
        }
    )*};
}

iterables! {
    [T: Counter] Range<T> => Counting<T>, |range| Counting { start: range.start, count: if range.start < range.end { range.start.until(range.end) } else { 0 } };
    [T: Counter] RangeInclusive<T> => Counting<T>,
        |range| Counting { start: *range.start(), count: if range.is_empty() { 0 } else { range.start().until(*range.end()).saturating_add(1) } };
    [T: Counter] RangeFrom<T> => Counting<T>, |range| Counting { start: range.start, count: u64::MAX };
    [C: Viewed<Element: Sync> + ?Sized] &C => Elements<'a, C::Element>, |container| iter(whole(super::view(&crate::launch::Read(&**container))));
    [C: Viewed<Element: Sync> + ?Sized] &mut C => Elements<'a, C::Element>, |container| iter(whole(super::view(&crate::launch::Read(&**container))));
    [T: Copy + Sync] Vec<T> => Copied<'a, T, Elements<'a, T>>, |items| copied(iter(whole(super::view(&crate::launch::Read(items)))));
    [T: Copy + Sync, const N: usize] [T; N] => Copied<'a, T, Elements<'a, T>>, |items| copied(iter(whole(super::view(&crate::launch::Read(items)))));
}

/// A range, or a container that is named without `iter`.
#[inline]
pub fn into_iter<I: Iterable>(iterable: I) -> I::Source {
    iterable.source()
}

/// All of a container.
#[inline]
pub fn whole<'a, C: Viewed + ?Sized, A: Access>(view: View<'a, C, A>) -> Run<'a, C::Element> {
    Run { base: view.as_slice().base, len: view.len, borrow: PhantomData }
}

/// `container[range]`.
#[inline]
#[track_caller]
pub fn part<'a, C: Viewed + ?Sized, A: Access>(
    view: View<'a, C, A>,
    range: impl Position<C::Element, Output = [C::Element]>,
) -> Run<'a, C::Element> {
    let part = range.locate(&view, false);
    Run { base: part.cast(), len: part.len(), borrow: PhantomData }
}

macro_rules! adaptors {
    ($($name:ident [$($generics:tt)*] ($($param:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[doc = concat!("`", stringify!($name), "`.")]
        #[inline]
        #[track_caller]
        pub fn $name<$($generics)*>($($param: $type),*) -> $result $body
    )*};
}

adaptors! {
    iter ['a, T: Sync] (run: Run<'a, T>) -> Elements<'a, T> { Elements { run } }
    iter_mut ['a, T: Sync] (run: Run<'a, T>) -> ElementsMut<'a, T> { ElementsMut { run } }
    chunks ['a, T: Sync] (run: Run<'a, T>, size: usize) -> Pieces<'a, T> {
        assert!(size != 0, "chunk size must be non-zero");
        Pieces { run, size, step: size, count: run.len.div_ceil(size) }
    }
    chunks_exact ['a, T: Sync] (run: Run<'a, T>, size: usize) -> Pieces<'a, T> { let all = chunks(run, size); Pieces { count: run.len / size, ..all } }
    chunks_mut ['a, T: Sync] (run: Run<'a, T>, size: usize) -> PiecesMut<'a, T> { PiecesMut { pieces: chunks(run, size) } }
    chunks_exact_mut ['a, T: Sync] (run: Run<'a, T>, size: usize) -> PiecesMut<'a, T> { PiecesMut { pieces: chunks_exact(run, size) } }
    windows ['a, T: Sync] (run: Run<'a, T>, size: usize) -> Pieces<'a, T> {
        assert!(size != 0, "window size must be non-zero");
        Pieces { run, size, step: 1, count: run.len.saturating_sub(size - 1) }
    }
    skip [S: Source] (inner: S, first: usize) -> Part<S> { Part { inner, first: first as u64, count: inner.count().saturating_sub(first as u64) } }
    take [S: Source] (inner: S, most: usize) -> Part<S> { Part { inner, first: 0, count: inner.count().min(most as u64) } }
    step_by [S: Source] (inner: S, step: usize) -> Stepped<S> {
        assert!(step != 0);
        Stepped { inner, step: step as u64 }
    }
    rev [S: Source] (inner: S) -> Reversed<S> { Reversed { inner } }
    enumerate [S: Source] (inner: S) -> Numbered<S> { Numbered { inner } }
    zip [S: Source, Z: Source] (first: S, second: Z) -> Zipped<S, Z> { Zipped { first, second } }
    copied ['a, T: Copy + Sync, S: Source<Item = &'a T>] (inner: S) -> Copied<'a, T, S> { Copied { inner, item: PhantomData } }
    cloned ['a, T: Copy + Sync, S: Source<Item = &'a T>] (inner: S) -> Copied<'a, T, S> { copied(inner) }
}
