//! A field or an item within an element, under `independent`, where other iterations may have the rest of that element.
//!
//! `v[i].a[q]` becomes `lender()[part_at(&v, i).field(|at| &raw mut (*at).a).item(q)]`. The steps make only pointers. `Index`
//! or `IndexMut`, whichever rustc picks, then claims the bytes that they came to, and lends those alone. Where the macro
//! knows whether the place is written, it uses [`Part::claimed`] instead, and makes no reference at all.

use super::{Access, Exclusive, Position, View, Viewed};
use std::cell::Cell;
use std::ops::{Index, IndexMut, Range};

/// A place within a container, which is not claimed yet.
pub struct Part<T: ?Sized, A> {
    at: *mut T,
    /// Where it lies, with the container's elements in row-major order.
    bytes: Range<usize>,
    access: A,
}

/// Notes which elements a position stands for, and claims nothing.
#[derive(Clone, Copy)]
struct Noting<'a>(&'a Cell<Range<usize>>);

impl Access for Noting<'_> {
    #[inline(always)]
    fn touch(&self, elements: Range<usize>, _writes: bool) {
        self.0.set(elements);
    }
}

/// Checks `position`, in a view whose first element lies `start` bytes into the container.
#[inline(always)]
#[track_caller]
fn locate<C: Viewed + ?Sized, A: Exclusive, P: Position<C::Element>>(
    view: View<C, A>,
    start: usize,
    position: P,
) -> Part<P::Output, A> {
    let elements = Cell::default();
    let at = position.locate(&view.guarded_by(Noting(&elements)), false);
    let (elements, size) = (elements.take(), size_of::<C::Element>());
    Part { at, bytes: start + elements.start * size..start + elements.end * size, access: view.access }
}

/// The place `view[position]`.
///
/// # Safety
/// What is lent from it lives no longer than the iteration, and obeys Rust's rules as a borrow of the container would.
#[inline(always)]
#[track_caller]
pub unsafe fn part_at<C: Viewed + ?Sized, A: Exclusive, P: Position<C::Element>>(
    view: &View<C, A>,
    position: P,
) -> Part<P::Output, A> {
    locate(*view, 0, position)
}

impl<T: ?Sized, A: Exclusive> Part<T, A> {
    /// Its address, once it is claimed.
    #[inline(always)]
    #[track_caller]
    pub fn claimed(self, writes: bool) -> *mut T {
        self.access.touch_bytes(self.bytes, writes);
        self.at
    }

    /// The same place, from which to reach another piece.
    #[inline(always)]
    pub fn again(&self) -> Self {
        Self { bytes: self.bytes.clone(), ..*self }
    }

    /// Its address, through which only the pieces that were claimed may be touched.
    #[inline(always)]
    pub fn unclaimed(self) -> *mut T {
        self.at
    }
}

/// For a user's type, whose own `len` may read it.
pub trait NotMeasured<T> {
    /// The place, claimed for reading.
    fn measured<'a>(&self) -> &'a T;
}

impl<T, A: Exclusive> NotMeasured<T> for Part<T, A> {
    #[inline(always)]
    #[track_caller]
    fn measured<'a>(&self) -> &'a T {
        lender().index(self.again())
    }
}

impl<T, A> Part<T, A> {
    /// One of its fields.
    ///
    /// # Safety
    /// `field` returns the address of a field of its argument.
    #[inline(always)]
    pub unsafe fn field<F>(self, field: impl FnOnce(*mut T) -> *mut F) -> Part<F, A> {
        let at = field(self.at);
        let start = self.bytes.start + (at.addr() - self.at.addr());
        Part { at, bytes: start..start + size_of::<F>(), access: self.access }
    }
}

impl<T, A: Exclusive> Part<[T], A> {
    /// One of its items, or a run of them.
    #[inline(always)]
    #[track_caller]
    pub fn item<P: Position<T>>(self, position: P) -> Part<P::Output, A> {
        // SAFETY: `at` lies within the container that `part_at` was given.
        locate(unsafe { View::of_run(self.at, self.access) }, self.bytes.start, position)
    }

    /// Something of its length. It claims nothing.
    #[inline(always)]
    pub fn measured(self) -> &'static [()] {
        &[(); usize::MAX][..self.at.len()]
    }
}

impl<T, const N: usize, A: Exclusive> Part<[T; N], A> {
    /// One of its items, or a run of them.
    #[inline(always)]
    #[track_caller]
    pub fn item<P: Position<T>>(self, position: P) -> Part<P::Output, A> {
        Part { at: self.at as *mut [T], bytes: self.bytes, access: self.access }.item(position)
    }

    /// The item that is `back` from its end.
    #[inline(always)]
    pub fn item_from_end(self, back: usize) -> Part<T, A> {
        self.item(N - back)
    }

    /// Something of its length. It claims nothing.
    #[inline(always)]
    pub fn measured(self) -> &'static [(); N] {
        &[(); N]
    }
}

/// Indexing this by a [`Part`] gives that place.
pub struct Lender;

/// A lender that outlives any reference. It has no size, so this allocates nothing.
#[inline(always)]
pub fn lender() -> &'static mut Lender {
    Box::leak(Box::new(Lender))
}

impl<T: ?Sized, A: Exclusive> Index<Part<T, A>> for Lender {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, part: Part<T, A>) -> &T {
        // SAFETY: it is in range, and by the launch test or a claim, no other iteration writes any of it.
        unsafe { &*part.claimed(false) }
    }
}

impl<T: ?Sized, A: Exclusive> IndexMut<Part<T, A>> for Lender {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, part: Part<T, A>) -> &mut T {
        // SAFETY: it is in range, and by the launch test or a claim, no other iteration touches any of it.
        unsafe { &mut *part.claimed(true) }
    }
}
