//! How a CPU thread sees a captured container: a pointer and a shape, never a whole `&mut [T]`.

use super::Host;
use super::position::check_index;
use crate::error::OrRaise;
use crate::launch::{Read, Write};
use crate::memory::{Array, Buffer, Container, Data};
use crate::witness::Offload;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What a view needs to know about its container's type.
#[diagnostic::on_unimplemented(
    message = "an offloaded loop cannot index or iterate over a `{Self}`",
    label = "only the host can",
    note = "it can use slices, arrays, `Vec`, `Box<[T]>` and `offload::Array`"
)]
pub trait Viewed: Container {
    /// Whether its elements are always contiguous and in row-major order.
    const DENSE: bool = size_of::<Self::Strides>() == 0;
    /// Its length, if its type tells it.
    const LEN: Option<usize>;
    /// What `shape` and `dim` return.
    type Shape: Axes;
    /// A stride for each axis, unless it is dense.
    type Strides: Axes;
}

/// A number for each axis.
pub trait Axes: Copy + AsRef<[usize]> {
    /// From the number of each.
    fn from_fn(number: impl FnMut(usize) -> usize) -> Self;
}

impl<const RANK: usize> Axes for [usize; RANK] {
    #[inline(always)]
    fn from_fn(number: impl FnMut(usize) -> usize) -> Self {
        std::array::from_fn(number)
    }
}

macro_rules! viewed {
    ($([$($generics:tt)*] $type:ty => $shape:ty, $strides:ty, $len:expr;)*) => {$(
        impl<$($generics)*> Viewed for $type {
            const LEN: Option<usize> = $len;
            type Shape = $shape;
            type Strides = $strides;
        }
    )*};
}

viewed! {
    [T] [T] => [usize; 1], [usize; 0], None;
    [T] Vec<T> => [usize; 1], [usize; 0], None;
    [T] Box<[T]> => [usize; 1], [usize; 0], None;
    [T, const N: usize] [T; N] => [usize; 1], [usize; 0], Some(N);
    [T] crate::OnDevice<T> => [usize; 1], [usize; 0], None;
    [T: Offload, const RANK: usize] Array<T, RANK> => [usize; RANK], [usize; 0], None;
    [C: Viewed + ?Sized] &C => C::Shape, C::Strides, C::LEN;
    [C: Viewed + ?Sized] &mut C => C::Shape, C::Strides, C::LEN;
    [C: Viewed + ?Sized, const EXCLUSIVE: bool] Data<'_, C, EXCLUSIVE> => C::Shape, C::Strides, C::LEN;
}

#[cfg(feature = "ndarray")]
macro_rules! ndarrays {
    ($($rank:literal)*) => {$(viewed! {
        [T] ndarray::ArrayRef<T, ndarray::Dim<[usize; $rank]>> => [usize; $rank], [usize; $rank], None;
        [T, S: ndarray::Data<Elem = T>] ndarray::ArrayBase<S, ndarray::Dim<[usize; $rank]>, T> => [usize; $rank], [usize; $rank], None;
    })*};
}
#[cfg(feature = "ndarray")]
ndarrays!(1 2 3 4 5 6);

/// A container's elements, which `A` guards. It can be written if `A` is not [`ReadOnly`].
pub struct View<'a, C: Viewed + ?Sized, A> {
    pub(super) base: *mut C::Element,
    pub(super) len: usize,
    shape: C::Shape,
    /// In elements, modulo 2^64.
    strides: C::Strides,
    pub(super) access: A,
    borrow: PhantomData<&'a ()>,
}

/// The elements are only read. To call a `&mut self` method and use its result, first write `let item = &mut items[i];`.
#[derive(Clone, Copy)]
pub struct ReadOnly;

/// The launch test has shown that no two iterations share an element that one writes.
#[derive(Clone, Copy)]
pub struct Disjoint;

/// One iteration's right to elements, under `independent`.
#[derive(Clone, Copy)]
pub struct Claiming<'a> {
    words: &'a [AtomicU64],
    parts: usize,
    part_size: usize,
    name: &'static str,
    iteration: u64,
}

/// For each part of each element, an iteration that has touched it, from 1, and below that `READ`, `SHARED` or `WRITTEN`.
pub struct Claims {
    words: Vec<AtomicU64>,
    /// Of each element.
    parts: usize,
    name: &'static str,
}

const READ: u64 = 0;
const SHARED: u64 = 1;
const WRITTEN: u64 = 2;

/// What happens before elements are touched.
pub trait Access: Copy {
    /// `elements` are in row-major order.
    #[inline]
    fn touch(&self, _elements: Range<usize>, _writes: bool) {}

    /// As [`Self::touch`], for some of those elements' bytes.
    #[inline]
    fn touch_bytes(&self, _bytes: Range<usize>, _writes: bool) {}
}

/// An [`Access`] that allows writing.
pub trait Exclusive: Access {}

impl Access for ReadOnly {}
impl Access for Disjoint {}
impl Exclusive for Disjoint {}
impl Exclusive for Claiming<'_> {}

impl Access for Claiming<'_> {
    #[inline]
    #[track_caller]
    fn touch(&self, elements: Range<usize>, writes: bool) {
        // This test is the same in each iteration, so a loop that needs no claims is compiled without them.
        if !self.words.is_empty() {
            claim(*self, elements.start * self.parts..elements.end * self.parts, writes);
        }
    }

    #[inline]
    #[track_caller]
    fn touch_bytes(&self, bytes: Range<usize>, writes: bool) {
        if !self.words.is_empty() && !bytes.is_empty() {
            claim(*self, bytes.start / self.part_size..bytes.end.div_ceil(self.part_size), writes);
        }
    }
}

#[inline(never)]
#[track_caller]
fn claim(Claiming { words, parts, name, iteration, .. }: Claiming, wanted: Range<usize>, writes: bool) {
    let mine = (iteration + 1) << 2;
    let claimed = |seen: u64| match seen {
        0 => Some(mine | if writes { WRITTEN } else { READ }),
        _ if seen == mine | READ && writes => Some(mine | WRITTEN),
        _ if seen != mine | READ && seen % 4 == READ && !writes => Some(seen | SHARED),
        _ => None,
    };
    for part in wanted {
        if let Err(seen) = words[part].fetch_update(Relaxed, Relaxed, claimed)
            && seen != mine | WRITTEN
            && (writes || seen % 4 == WRITTEN)
        {
            let rival = (seen >> 2) - 1;
            let numbers = [(part / parts) as u64, rival.min(iteration), rival.max(iteration)];
            let fill = |text: String, number: &u64| text.replacen("{}", &number.to_string(), 1);
            panic!("{}", numbers.iter().fold(offload_compiler::false_claim(name), fill));
        }
    }
}

impl<C: Viewed + ?Sized, A: Copy> Clone for View<'_, C, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C: Viewed + ?Sized, A: Copy> Copy for View<'_, C, A> {}

// SAFETY: threads share only elements that none of them writes, or atomics.
unsafe impl<C: Viewed<Element: Sync> + ?Sized, A: Sync> Sync for View<'_, C, A> {}
// SAFETY: as above.
unsafe impl<C: Viewed<Element: Sync> + ?Sized, A: Sync> Send for View<'_, C, A> {}

/// The elements of a container that is only read.
#[inline(always)]
pub fn view<'a, C: Viewed + ?Sized>(capture: &Read<'a, C>) -> View<'a, C, ReadOnly> {
    // SAFETY: it is borrowed for `'a`, and nothing is written.
    unsafe { View::of(C::buffer(capture.0), false, ReadOnly) }
}

/// The elements of a container that is written.
///
/// # Safety
/// Only the iterations of the launch that holds `capture` use it, which the launch test allows to run together.
#[inline(always)]
pub unsafe fn view_mut<'a, C: Viewed + ?Sized>(capture: &Write<'a, C>) -> View<'a, C, Disjoint> {
    // SAFETY: it is borrowed exclusively for `'a`.
    unsafe { View::of(capture.buffer, true, Disjoint) }
}

/// The claims on a capture's elements, which are none if the launch test has shown the iterations to be independent.
/// Where the claim `is_trusted`, they are kept only to verify it.
#[inline]
pub fn claims<C: ?Sized>(
    host: &Host,
    number: usize,
    is_trusted: bool,
    capture: &Write<C>,
    name: &'static str,
) -> Claims {
    let (len, parts) = host.claims(number, is_trusted).map_or((0, 1), |parts| (capture.buffer.len() * parts, parts));
    Claims { words: std::iter::repeat_with(AtomicU64::default).take(len).collect(), parts, name }
}

/// The elements of a dense container, for a debugger to show.
#[inline]
pub fn shown<C: Viewed + ?Sized, A>(view: &View<C, A>) -> *const [C::Element] {
    std::ptr::slice_from_raw_parts(view.base, if C::DENSE { view.len } else { 0 })
}

/// `view` as one iteration sees it.
#[inline]
pub fn claiming<'a, C: Viewed + ?Sized>(
    view: View<'a, C, Disjoint>,
    claims: &'a Claims,
    iteration: u64,
) -> View<'a, C, Claiming<'a>> {
    let Claims { ref words, parts, name } = *claims;
    view.guarded_by(Claiming { words, parts, part_size: (size_of::<C::Element>() / parts).max(1), name, iteration })
}

impl<T, A> View<'_, [T], A> {
    /// # Safety
    /// `run` lies within a container that `access` guards, and that outlives the view.
    #[inline(always)]
    pub(super) unsafe fn of_run(run: *mut [T], access: A) -> Self {
        Self { base: run.cast(), len: run.len(), shape: [run.len()], strides: [], access, borrow: PhantomData }
    }
}

impl<'a, C: Viewed + ?Sized, A: Access> View<'a, C, A> {
    #[inline(always)]
    pub(super) unsafe fn of(buffer: Buffer<'a>, write: bool, access: A) -> Self {
        // SAFETY: the caller's.
        let (base, strides) = unsafe {
            if C::DENSE {
                (buffer.value(write).or_raise(), Axes::from_fn(|_| 0))
            } else {
                let host = buffer.on_host(write).or_raise();
                (host.base, Axes::from_fn(|axis| host.strides[axis].cast_unsigned()))
            }
        };
        let shape = Axes::from_fn(|axis| buffer.shape()[axis]);
        Self { base: base.cast(), len: buffer.len(), shape, strides, access, borrow: PhantomData }
    }

    /// The same elements under another guard.
    #[inline(always)]
    pub(super) fn guarded_by<B>(self, access: B) -> View<'a, C, B> {
        View { base: self.base, len: self.len, shape: self.shape, strides: self.strides, access, borrow: PhantomData }
    }

    /// The same shape over other elements. It is dense.
    pub(super) fn over(self, base: *mut C::Element) -> Self {
        Self { base, ..self }
    }

    #[inline]
    #[track_caller]
    pub(super) fn element(&self, position: &[usize], writes: bool) -> *mut C::Element {
        let (mut flat, mut offset) = (0, 0);
        for (axis, &at) in position.iter().enumerate() {
            let len = if position.len() == 1 { self.len() } else { self.shape.as_ref()[axis] };
            check_index(len, at);
            (flat, offset) = (
                flat * len + at,
                offset + at as isize * self.strides.as_ref().get(axis).map_or(0, |stride| stride.cast_signed()),
            );
        }
        self.access.touch(flat..flat + 1, writes);
        // SAFETY: each position is within its axis.
        unsafe { self.base.offset(if C::DENSE { flat as isize } else { offset }) }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        C::LEN.unwrap_or(self.len)
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> C::Shape {
        self.shape
    }

    /// The lengths of two axes.
    #[inline]
    pub fn dim<D: From<C::Shape>>(&self) -> D {
        self.shape().into()
    }

    /// The length of the first axis.
    #[inline]
    pub fn nrows(&self) -> usize {
        self.shape.as_ref()[0]
    }

    /// The length of the second axis.
    #[inline]
    pub fn ncols(&self) -> usize {
        self.shape.as_ref()[1]
    }

    /// All elements, at rank 1.
    #[inline]
    pub fn as_slice(&self) -> View<'a, [C::Element], A> {
        const { assert!(C::DENSE, "offloaded code cannot iterate over an ndarray array or slice it; index it") };
        View {
            base: self.base,
            len: self.len,
            shape: [self.len],
            strides: [],
            access: self.access,
            borrow: PhantomData,
        }
    }

    /// All elements, at rank 1.
    #[inline]
    pub fn as_mut_slice(&self) -> View<'a, [C::Element], A> {
        self.as_slice()
    }

    /// An element, if it exists.
    #[inline]
    pub fn get(&self, at: usize) -> Option<&C::Element> {
        (at < self.len).then(|| &self[at])
    }

    /// The elements, each touched only when it is reached.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &C::Element> + ExactSizeIterator {
        Lazily(0..self.len, |at: usize| &self[at])
    }
}

impl<C: Viewed + ?Sized, A: Exclusive> View<'_, C, A> {
    /// An element, if it exists.
    #[inline]
    pub fn get_mut(&mut self, at: usize) -> Option<&mut C::Element> {
        (at < self.len).then(|| &mut self[at])
    }

    /// Exchanges two elements.
    #[inline]
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize) {
        // SAFETY: both are this iteration's, and `swap` allows them to be the same.
        unsafe { self.element(&[a], true).swap(self.element(&[b], true)) }
    }

    /// The elements, each touched only when it is reached.
    #[inline]
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut C::Element> + ExactSizeIterator {
        // SAFETY: each position comes once, and `self` stays borrowed.
        Lazily(0..self.len, |at: usize| unsafe { &mut *self.element(&[at], true) })
    }
}

/// As `Map`, but it makes nothing of the items that it skips.
struct Lazily<F>(Range<usize>, F);

impl<T, F: Fn(usize) -> T> Iterator for Lazily<F> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.next().map(&self.1)
    }

    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.0.nth(skipped).map(&self.1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<T, F: Fn(usize) -> T> DoubleEndedIterator for Lazily<F> {
    fn next_back(&mut self) -> Option<T> {
        self.0.next_back().map(&self.1)
    }

    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        self.0.nth_back(skipped).map(&self.1)
    }
}

impl<T, F: Fn(usize) -> T> ExactSizeIterator for Lazily<F> {}
