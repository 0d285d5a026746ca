//! The borrows that a launch holds.

use crate::cuda::{DeviceBuffer, Gpu};
use crate::error::Result;
use crate::memory::{Buffer, Container, ContainerMut, Growable};
use crate::witness::{Capture, Changeable, Offload};
use std::cell::RefCell;
use std::marker::PhantomData;

/// A capture, without its type.
pub trait Captured {
    /// Where it lies.
    fn buffer(&self) -> Buffer<'_>;

    /// The same for the member that `path` leads to, or for itself. It may be written through only if `writes`.
    ///
    /// # Safety
    /// With `writes`, no other buffer of that member is in use.
    #[inline]
    unsafe fn member(&self, _path: &[usize], _writes: bool) -> Buffer<'_> {
        self.buffer()
    }

    /// Whether the code may overwrite it.
    fn is_exclusive(&self) -> bool {
        false
    }

    /// Shows `look` all that it holds.
    fn show(&self, look: &mut dyn FnMut(Buffer)) {
        look(self.buffer());
    }

    /// Cuts a container that is pushed onto back to `len` elements.
    fn forget_pushes(&self, _len: usize) {}

    /// Appends what a kernel pushed.
    ///
    /// # Safety
    /// As for `Growable::extend_from_device`.
    unsafe fn grow(&self, _gpu: &'static Gpu, _items: DeviceBuffer, _count: usize) -> Result<()> {
        unreachable!("only `Pushes` is pushed onto")
    }
}

/// A capture that is only read, or whose elements are atomics.
pub struct Read<'a, T: ?Sized>(pub &'a T);

/// Borrows a capture for reading.
#[inline]
pub fn read<T: ?Sized>(value: &T) -> Read<'_, T> {
    Read(value)
}

impl<T: Capture + ?Sized> Captured for Read<'_, T> {
    #[inline]
    fn buffer(&self) -> Buffer<'_> {
        self.0.captured()
    }

    #[inline]
    unsafe fn member(&self, path: &[usize], _: bool) -> Buffer<'_> {
        if path.is_empty() { self.buffer() } else { self.0.member(path) }
    }
}

/// Reaches a container through any references, so that `y: &mut [T]` needs no `mut` of its own.
pub trait Writable {
    /// The container.
    #[inline]
    fn __offload_mut(&mut self) -> &mut Self {
        self
    }
}

impl<T> Writable for [T] {}
impl<T> Writable for Vec<T> {}
impl<T, const N: usize> Writable for [T; N] {}
impl<T: Offload, const RANK: usize> Writable for crate::Array<T, RANK> {}
impl<T> Writable for crate::OnDevice<T> {}
#[cfg(feature = "ndarray")]
impl<T, D> Writable for ndarray::ArrayRef<T, D> {}
impl<C: crate::memory::Container + ?Sized> Writable for crate::memory::Data<'_, C, true> {}

/// A container whose elements are written.
pub struct Write<'a, C: ?Sized> {
    pub(crate) buffer: Buffer<'a>,
    container: PhantomData<&'a mut C>,
}

/// Borrows a container for writing.
#[inline]
pub fn write<C: ContainerMut + ?Sized>(container: &mut C) -> Write<'_, C> {
    Write { buffer: container.buffer_mut(), container: PhantomData }
}

impl<C: ?Sized> Captured for Write<'_, C> {
    #[inline]
    fn buffer(&self) -> Buffer<'_> {
        self.buffer
    }

    fn is_exclusive(&self) -> bool {
        true
    }
}

/// A value that is assigned.
pub struct Variable<'a, T> {
    pub(crate) at: *mut T,
    borrow: PhantomData<&'a mut T>,
}

/// Borrows a value for assigning.
#[inline]
pub fn variable<T>(value: &mut T) -> Variable<'_, T> {
    Variable { at: value, borrow: PhantomData }
}

impl<T: Offload> Captured for Variable<'_, T> {
    #[inline]
    fn buffer(&self) -> Buffer<'_> {
        Buffer::of_bytes(self.at.cast(), size_of::<T>())
    }

    fn is_exclusive(&self) -> bool {
        true
    }
}

/// What a region changes as a whole, which only its type shows to be a value, a container or a holder.
pub struct Changed<'a, T: ?Sized> {
    at: *mut T,
    member_mut: unsafe fn(*mut T, &[usize]) -> Buffer<'a>,
    borrow: PhantomData<&'a mut T>,
}

/// Borrows it.
#[inline]
pub fn changed<T: Changeable<Via> + ?Sized, Via>(value: &mut T) -> Changed<'_, T> {
    Changed { at: value, member_mut: T::member_mut, borrow: PhantomData }
}

impl<T: Capture + ?Sized> Captured for Changed<'_, T> {
    #[inline]
    fn buffer(&self) -> Buffer<'_> {
        // SAFETY: it is borrowed, and the launch writes it only between calls.
        unsafe { &*self.at }.captured()
    }

    unsafe fn member(&self, path: &[usize], writes: bool) -> Buffer<'_> {
        // SAFETY: it is borrowed exclusively, and the rest is the caller's.
        unsafe { if writes { (self.member_mut)(self.at, path) } else { (*self.at).member(path) } }
    }

    fn is_exclusive(&self) -> bool {
        true
    }
}

/// A container that is pushed onto.
pub struct Pushes<'a, C: ?Sized>(pub(crate) RefCell<&'a mut C>);

/// Borrows a container for pushing.
pub fn pushes<C: Growable + ?Sized>(container: &mut C) -> Pushes<'_, C> {
    Pushes(RefCell::new(container))
}

impl<C: Growable + ?Sized> Captured for Pushes<'_, C> {
    /// The loop cannot look at the elements that are there.
    fn buffer(&self) -> Buffer<'_> {
        Buffer::of_bytes(std::ptr::dangling(), 0)
    }

    fn show(&self, look: &mut dyn FnMut(Buffer)) {
        look(self.0.borrow().buffer());
    }

    fn forget_pushes(&self, len: usize) {
        self.0.borrow_mut().cut_to(len);
    }

    unsafe fn grow(&self, gpu: &'static Gpu, items: DeviceBuffer, count: usize) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.0.borrow_mut().extend_from_device(gpu, items, count) }
    }
}
