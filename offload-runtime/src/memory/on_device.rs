//! Memory that other CUDA code owns, as a container.

use std::ops::{Index, IndexMut};

use super::buffer::{Buffer, Place};
use super::{Container, ContainerMut};
use crate::cuda::interop::{CudaSlice, Foreign};

/// A cudarc [`CudaSlice`] that an offloaded loop can index in place.
///
/// The host cannot reach its elements: indexing it anywhere else panics.
#[repr(transparent)]
#[derive(Debug)]
pub struct OnDevice<T>(CudaSlice<T>);

impl<T> OnDevice<T> {
    /// Lends `slice` to loops that read it.
    pub fn of(slice: &CudaSlice<T>) -> &Self {
        // SAFETY: `Self` is a transparent wrapper, and the borrow carries over.
        unsafe { &*std::ptr::from_ref(slice).cast() }
    }

    /// Lends `slice` to loops that read or write it.
    pub fn of_mut(slice: &mut CudaSlice<T>) -> &mut Self {
        // SAFETY: as in `of`.
        unsafe { &mut *std::ptr::from_mut(slice).cast() }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

const ON_HOST: &str = "offload: a CudaSlice can only be indexed by an offloaded loop on its GPU";

impl<T> Index<usize> for OnDevice<T> {
    type Output = T;

    fn index(&self, _: usize) -> &T {
        panic!("{ON_HOST}")
    }
}

impl<T> IndexMut<usize> for OnDevice<T> {
    fn index_mut(&mut self, _: usize) -> &mut T {
        panic!("{ON_HOST}")
    }
}

// SAFETY: the address and the length are the slice's own, and it has no host side to misdescribe.
unsafe impl<T> Container for OnDevice<T> {
    type Element = T;
    const RANK: usize = 1;

    fn buffer(&self) -> Buffer<'_> {
        Buffer::dense(std::ptr::null::<T>(), self.len(), Place::Foreign(Foreign::reading(&self.0)))
    }
}

// SAFETY: the slice owns its memory, and is borrowed exclusively.
unsafe impl<T> ContainerMut for OnDevice<T> {
    fn buffer_mut(&mut self) -> Buffer<'_> {
        Buffer::dense(std::ptr::null::<T>(), self.len(), Place::Foreign(Foreign::writing(&mut self.0)))
    }
}
