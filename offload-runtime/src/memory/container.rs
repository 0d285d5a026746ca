//! The containers that a loop can index.

use super::buffer::{Buffer, Place};
use crate::cuda::{DeviceBuffer, Gpu};
use crate::error::Result;

/// Something whose elements an offloaded loop can read.
///
/// # Safety
/// The buffer describes `RANK` axes of `Element`s that stay valid while it is borrowed.
#[diagnostic::on_unimplemented(
    message = "an offloaded loop cannot index `{Self}`",
    note = "it can index slices, arrays, `Vec`, `Box<[T]>`, `offload::Array`, and with the feature `ndarray` its arrays"
)]
pub unsafe trait Container {
    /// What it holds.
    type Element;
    /// The number of axes.
    const RANK: usize;
    /// Describes the elements for reading. Moves nothing.
    fn buffer(&self) -> Buffer<'_>;
}

/// Something whose elements an offloaded loop can write.
///
/// # Safety
/// The buffer may be written through, and no two of its elements overlap.
#[diagnostic::on_unimplemented(message = "an offloaded loop cannot write the elements of `{Self}`")]
pub unsafe trait ContainerMut: Container {
    /// Describes the elements for reading and writing. Moves nothing.
    fn buffer_mut(&mut self) -> Buffer<'_>;
}

/// Something that an offloaded loop can `push` to.
///
/// # Safety
/// Growing keeps the earlier elements.
#[diagnostic::on_unimplemented(
    message = "an offloaded loop cannot push to `{Self}`",
    note = "it can push to a `Vec` or an `offload::Array` of rank 1"
)]
pub unsafe trait Growable: ContainerMut {
    /// Keeps the first `len` elements.
    fn cut_to(&mut self, len: usize);

    /// Appends `items`.
    fn extend_from_host(&mut self, items: &[Self::Element]);

    /// Appends the first `count` elements of `items`.
    ///
    /// # Safety
    /// They are valid elements once the work queued on `gpu`, which owns them, has run.
    unsafe fn extend_from_device(&mut self, gpu: &'static Gpu, items: DeviceBuffer, count: usize) -> Result<()>;
}

macro_rules! contiguous {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        // SAFETY: the pointer and the length are the container's own.
        unsafe impl<$($generics)*> Container for $type {
            type Element = T;
            const RANK: usize = 1;

            #[inline]
            fn buffer(&self) -> Buffer<'_> {
                Buffer::dense(self.as_ptr(), self.len(), Place::Host)
            }
        }

        // SAFETY: the pointer comes from an exclusive borrow.
        unsafe impl<$($generics)*> ContainerMut for $type {
            #[inline]
            fn buffer_mut(&mut self) -> Buffer<'_> {
                let len = self.len();
                Buffer::dense(self.as_mut_ptr(), len, Place::Host)
            }
        }
    )*};
}

contiguous! {
    [T] [T];
    [T] Vec<T>;
    [T] Box<[T]>;
    [T, const N: usize] [T; N];
}

macro_rules! references {
    ($($type:ty),*) => {$(
        // SAFETY: as for `C`.
        unsafe impl<C: Container + ?Sized> Container for $type {
            type Element = C::Element;
            const RANK: usize = C::RANK;

            #[inline]
            fn buffer(&self) -> Buffer<'_> {
                C::buffer(self)
            }
        }
    )*};
}

references!(&C, &mut C);

// SAFETY: as for `C`.
unsafe impl<C: ContainerMut + ?Sized> ContainerMut for &mut C {
    #[inline]
    fn buffer_mut(&mut self) -> Buffer<'_> {
        C::buffer_mut(self)
    }
}

// SAFETY: as for `C`.
unsafe impl<C: Growable + ?Sized> Growable for &mut C {
    fn cut_to(&mut self, len: usize) {
        C::cut_to(self, len);
    }

    fn extend_from_host(&mut self, items: &[C::Element]) {
        C::extend_from_host(self, items);
    }

    unsafe fn extend_from_device(&mut self, gpu: &'static Gpu, items: DeviceBuffer, count: usize) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { C::extend_from_device(self, gpu, items, count) }
    }
}

// SAFETY: growing only appends.
unsafe impl<T: Copy> Growable for Vec<T> {
    fn cut_to(&mut self, len: usize) {
        self.truncate(len);
    }

    fn extend_from_host(&mut self, items: &[T]) {
        self.extend_from_slice(items);
    }

    unsafe fn extend_from_device(&mut self, gpu: &'static Gpu, items: DeviceBuffer, count: usize) -> Result<()> {
        self.reserve(count);
        // SAFETY: there is room for `count` more, and the download initialises them.
        unsafe {
            gpu.download(self.spare_capacity_mut().as_mut_ptr().cast(), items.address(), count * size_of::<T>())?;
            self.set_len(self.len() + count);
        }
        Ok(())
    }
}

#[cfg(feature = "ndarray")]
mod strided {
    use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dim, Dimension};

    use super::{Buffer, Container, ContainerMut, Place};
    use crate::memory::layout::HostLayout;

    #[inline]
    fn describe<T, D: Dimension>(base: *const T, array: &ArrayRef<T, D>) -> Buffer<'_> {
        let strides = if array.is_standard_layout() { &[] } else { array.strides() };
        let (base, len, shape) = (base.cast_mut().cast(), array.len(), array.shape());
        Buffer::new(HostLayout { base, element_size: size_of::<T>(), len, shape, strides }, Place::Host)
    }

    macro_rules! ranks {
        ($($rank:literal)*) => {$(
            // SAFETY: the pointer, shape and strides are the array's own.
            unsafe impl<T> Container for ArrayRef<T, Dim<[usize; $rank]>> {
                type Element = T;
                const RANK: usize = $rank;

                #[inline]
                fn buffer(&self) -> Buffer<'_> {
                    describe(self.as_ptr(), self)
                }
            }

            // SAFETY: ndarray lends elements exclusively only if they are unshared and distinct.
            unsafe impl<T> ContainerMut for ArrayRef<T, Dim<[usize; $rank]>> {
                #[inline]
                fn buffer_mut(&mut self) -> Buffer<'_> {
                    describe(self.as_mut_ptr(), self)
                }
            }

            // SAFETY: as for `ArrayRef`.
            unsafe impl<T, S: Data<Elem = T>> Container for ArrayBase<S, Dim<[usize; $rank]>, T> {
                type Element = T;
                const RANK: usize = $rank;

                #[inline]
                fn buffer(&self) -> Buffer<'_> {
                    ArrayRef::buffer(self)
                }
            }

            // SAFETY: as for `ArrayRef`.
            unsafe impl<T, S: DataMut<Elem = T>> ContainerMut for ArrayBase<S, Dim<[usize; $rank]>, T> {
                #[inline]
                fn buffer_mut(&mut self) -> Buffer<'_> {
                    ArrayRef::buffer_mut(self)
                }
            }
        )*};
    }

    ranks!(1 2 3 4 5 6);
}
