//! The host memory of an `Array`, which is not allocated until the host touches it.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::error::{Error, Result};

/// Room for `capacity` elements, laid out as a `Vec` would. It does not know which of them are initialised.
pub(super) struct Storage {
    base: AtomicPtr<u8>,
    capacity: usize,
    element: Layout,
    /// The memory starts as zeros, which the system provides without touching it.
    pub zeroed: bool,
}

impl Storage {
    pub fn unallocated<T>(capacity: usize, zeroed: bool) -> Self {
        Self { base: AtomicPtr::default(), capacity, element: Layout::new::<T>(), zeroed }
    }

    pub fn from_vec<T: Copy>(items: Vec<T>) -> Self {
        let mut items = ManuallyDrop::new(items);
        let base = AtomicPtr::new(items.as_mut_ptr().cast());
        Self { base, capacity: items.capacity(), element: Layout::new::<T>(), zeroed: false }
    }

    /// Gives the memory away, and is left empty.
    ///
    /// # Safety
    /// The memory is allocated, and its first `len` elements are initialised values of `T`.
    pub unsafe fn take_vec<T>(&mut self, len: usize) -> Vec<T> {
        let taken = ManuallyDrop::new(std::mem::replace(self, Self::unallocated::<T>(0, false)));
        // SAFETY: the global allocator gave the memory, with the layout of `capacity` elements.
        unsafe { Vec::from_raw_parts(taken.base().cast(), len, taken.capacity) }
    }

    /// Null until allocated.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        self.base.load(Ordering::Acquire)
    }

    fn layout(&self, capacity: usize) -> Result<Layout> {
        let bytes = capacity.checked_mul(self.element.size());
        let layout = bytes.and_then(|bytes| Layout::from_size_align(bytes, self.element.align()).ok());
        layout.ok_or_else(|| Error::new(format!("the size of an Array of {capacity} elements overflows")))
    }

    /// Allocates the memory if that has not been done. Calls must not overlap: the mirror's lock sees to that.
    pub fn allocate(&self) -> Result<*mut u8> {
        if self.base().is_null() {
            let layout = self.layout(self.capacity)?;
            let base = match layout.size() {
                0 => ptr::without_provenance_mut(layout.align()),
                // SAFETY: the size is not zero.
                _ => unsafe { if self.zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } },
            };
            self.base.store(non_null(base, layout)?, Ordering::Release);
        }
        Ok(self.base())
    }

    /// Makes room for `len` elements.
    #[inline]
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len <= self.capacity { Ok(()) } else { self.grow(len.max(self.capacity.saturating_mul(2))) }
    }

    #[cold]
    fn grow(&mut self, capacity: usize) -> Result<()> {
        let (old, new) = (self.layout(self.capacity)?, self.layout(capacity)?);
        let base = self.base.get_mut();
        if !base.is_null() && new.size() > 0 {
            // SAFETY: the new size is not zero, and memory of a size that is not zero was allocated with `old`.
            let moved =
                unsafe { if old.size() == 0 { alloc::alloc(new) } else { alloc::realloc(*base, old, new.size()) } };
            *base = non_null(moved, new)?;
        }
        self.capacity = capacity;
        Ok(())
    }
}

fn non_null(base: *mut u8, layout: Layout) -> Result<*mut u8> {
    if base.is_null() {
        return Err(Error::out_of_memory(format!("out of host memory: an Array needs {} bytes", layout.size())));
    }
    Ok(base)
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Ok(layout) = self.layout(self.capacity)
            && layout.size() > 0
            && !self.base().is_null()
        {
            // SAFETY: the memory was allocated with this layout.
            unsafe { alloc::dealloc(self.base(), layout) };
        }
    }
}
