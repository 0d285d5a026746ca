//! A captured container as the launcher sees it.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::Pending;
use super::layout::HostLayout;
use super::mirror::Mirror;
use super::state::Host;
use super::storage::Storage;
use crate::cuda::interop::Foreign;
use crate::cuda::{DeviceBuffer, Gpu};
use crate::error::{Error, Result};

pub(crate) const MAX_RANK: usize = 8;

/// The shape and whereabouts of a container's elements, without their type.
#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    pub(super) layout: HostLayout<'a>,
    pub(super) place: Place<'a>,
    borrow: PhantomData<&'a ()>,
}

#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Host,
    Array(&'a Mirror, &'a Storage),
    /// Host memory under `data(..)`, and whether it is borrowed exclusively.
    Guarded(&'a Mirror, bool),
    Foreign(Foreign<'a>),
}

/// What a launch does with a buffer.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    /// The elements that it may touch, in dense row-major order.
    pub range: Range<usize>,
    /// False if it overwrites all of `range` without reading it.
    pub upload: bool,
    pub write: bool,
}

/// A buffer's elements in host memory.
#[derive(Clone, Copy)]
pub(crate) struct HostView {
    pub base: *mut u8,
    /// In elements.
    pub strides: [isize; MAX_RANK],
}

/// A buffer's elements on a card, for one launch. Dropping it unfinished leaves the data as it was.
pub(crate) struct Lease<'a> {
    address: u64,
    terms: Terms<'a>,
}

enum Terms<'a> {
    Resident { mirror: &'a Mirror, element_size: usize, range: Range<usize> },
    Staged { layout: HostLayout<'a>, memory: DeviceBuffer, range: Range<usize> },
    Foreign(&'static Gpu),
}

fn clipped(range: &Range<usize>, to: &Range<usize>) -> Range<usize> {
    let range = range.start.max(to.start)..range.end.min(to.end);
    if range.is_empty() { 0..0 } else { range }
}

impl<'a> Buffer<'a> {
    #[inline]
    pub(super) fn new(layout: HostLayout<'a>, place: Place<'a>) -> Self {
        Self { layout, place, borrow: PhantomData }
    }

    /// `len` contiguous elements, at rank 1.
    #[inline]
    pub(super) fn dense<T>(base: *const T, len: usize, place: Place<'a>) -> Self {
        let base = base.cast_mut().cast();
        Self::new(HostLayout { base, element_size: size_of::<T>(), len, shape: &[], strides: &[] }, place)
    }

    /// One element of `size` bytes in host memory.
    #[inline]
    pub(crate) fn of_bytes(base: *const u8, size: usize) -> Self {
        let layout = HostLayout { base: base.cast_mut(), element_size: size, len: 1, shape: &[], strides: &[] };
        Self::new(layout, Place::Host)
    }

    /// The same elements of host memory, through another pointer to them.
    pub(crate) fn at(mut self, base: *mut u8) -> Self {
        self.layout.base = base;
        self
    }

    /// Whether both describe the very same elements.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let identity = |it: &Self| (it.layout.base, it.layout.strides, it.mirror().map(std::ptr::from_ref));
        !matches!(self.place, Place::Foreign(_)) && identity(self) == identity(other) && self.shape() == other.shape()
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of elements.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.layout.len
    }

    /// The bytes in one element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.layout.element_size
    }

    /// Whether the elements stay on a card between loops.
    #[inline]
    pub(crate) fn is_resident(&self) -> bool {
        self.mirror().is_some()
    }

    #[inline]
    fn mirror(&self) -> Option<&'a Mirror> {
        match self.place {
            Place::Array(mirror, _) | Place::Guarded(mirror, _) => Some(mirror),
            Place::Host | Place::Foreign(_) => None,
        }
    }

    #[inline]
    pub(super) fn host(&self) -> Host<'a> {
        let storage = if let Place::Array(_, storage) = self.place { Some(storage) } else { None };
        Host { layout: self.layout, storage }
    }

    /// Puts what `need` reads on `gpu`, for the variable `name`.
    ///
    /// # Safety
    /// The elements are plain data. With `need.write` the buffer came from `buffer_mut`, or its elements are atomics.
    #[inline]
    pub(crate) unsafe fn on_device(&self, gpu: &'static Gpu, need: Need, name: &str) -> Result<Lease<'a>> {
        let need = Need { range: clipped(&need.range, &(0..self.len())), ..need };
        let mirror = match self.place {
            Place::Array(mirror, _) => mirror,
            Place::Guarded(mirror, exclusive) if exclusive || !need.write => mirror,
            // SAFETY: the caller's.
            _ => return unsafe { self.borrow_for_launch(gpu, need, name) },
        };
        let address = mirror.for_device(&self.host(), gpu, &need, name)?;
        let range = if need.write { need.range } else { 0..0 };
        Ok(Lease { address, terms: Terms::Resident { mirror, element_size: self.element_size(), range } })
    }

    unsafe fn borrow_for_launch(&self, gpu: &'static Gpu, need: Need, name: &str) -> Result<Lease<'a>> {
        if let Place::Foreign(foreign) = self.place {
            return Ok(Lease { address: foreign.acquire(gpu, name)?, terms: Terms::Foreign(gpu) });
        }
        // Atomics under `data` come this way too: the host can write them unseen, so they cannot stay on a card.
        // SAFETY: the caller's.
        unsafe { self.on_host(need.write) }?;
        let bytes = self.layout.bytes(&need.range);
        // Keeps element 0 aligned, though it may lie before the allocation.
        let padding = bytes.start % DeviceBuffer::ALIGNMENT;
        let memory = gpu.alloc(padding + bytes.len(), name)?;
        let address = memory.address().wrapping_sub((bytes.start - padding) as u64);
        if need.upload {
            // SAFETY: the range is within the container, and the allocation holds it.
            unsafe { self.layout.upload(gpu, address, &need.range) }?;
        }
        let range = if need.write { need.range } else { 0..0 };
        Ok(Lease { address, terms: Terms::Staged { layout: self.layout, memory, range } })
    }

    /// Makes every element current on the host.
    ///
    /// # Safety
    /// With `write` the buffer came from `buffer_mut`, or its elements are atomics.
    #[inline]
    pub(crate) unsafe fn on_host(&self, write: bool) -> Result<HostView> {
        match self.mirror() {
            Some(mirror) if write && !mirror.host_can_write() => mirror.write_all(&self.host())?,
            Some(mirror) if !mirror.host_can_read() => mirror.read(&self.host(), 0..self.len())?,
            _ => {}
        }
        let base = match self.place {
            Place::Array(_, storage) => storage.base(),
            Place::Host | Place::Guarded(..) => self.layout.base,
            Place::Foreign(_) => {
                return Err(Error::new(
                    "a loop over a CudaSlice can only run on its GPU, but this one has to run on the host; use an \
                     `offload::Array`, which follows the loop, and lend it to cudarc with `with_cuda`",
                ));
            }
        };
        Ok(HostView { base, strides: self.layout.all_strides() })
    }

    /// Where the first element lies on the host, for a buffer that is read as one value.
    ///
    /// # Safety
    /// As for [`Self::on_host`].
    #[inline(always)]
    pub(crate) unsafe fn value(&self, write: bool) -> Result<*mut u8> {
        match self.place {
            Place::Host => Ok(self.layout.base),
            Place::Array(mirror, storage) if mirror.host_can_write() => Ok(storage.base()),
            // SAFETY: the caller's.
            _ => Ok(unsafe { self.on_host(write) }?.base),
        }
    }

    /// Marks resident data as following from the asynchronous loops of `pending`.
    #[inline]
    pub(crate) fn defer(&self, pending: &Arc<dyn Pending>) {
        if let Some(mirror) = self.mirror() {
            mirror.defer(pending);
        }
    }

    /// Panics if an asynchronous loop from which the data follows has failed.
    #[cfg(feature = "blas")]
    pub(crate) fn settle(&self) {
        if let Some(mirror) = self.mirror() {
            mirror.settle();
        }
    }

    /// Settles a mark that is not that of `pending`.
    #[inline]
    pub(crate) fn settle_unless(&self, pending: &Arc<dyn Pending>) {
        if let Some(mirror) = self.mirror() {
            mirror.settle_unless(pending);
        }
    }
}

impl Lease<'_> {
    /// The address of element 0, aligned to 16 bytes. Only the range that was asked for need exist.
    #[inline]
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    /// Whether the launch has to be synchronous: the data is not resident, so it cannot carry a deferred panic.
    #[inline]
    pub(crate) fn borrows_host(&self) -> bool {
        !matches!(self.terms, Terms::Resident { .. })
    }

    /// Ends the lease after its launch was queued. Of `written`, only what was leased for writing counts.
    ///
    /// # Safety
    /// Each element of `written` was uploaded, or is written by the launch.
    #[inline]
    pub(crate) unsafe fn finish(self, written: Range<usize>) -> Result<()> {
        match self.terms {
            Terms::Resident { mirror, element_size, range } => {
                mirror.device_wrote(clipped(&written, &range), element_size);
                Ok(())
            }
            // SAFETY: the elements were leased for writing, and the allocation holds them.
            Terms::Staged { layout, memory, range } => unsafe {
                layout.download(memory.gpu(), self.address, &clipped(&written, &range))
            },
            Terms::Foreign(gpu) => gpu.synchronize(),
        }
    }
}
