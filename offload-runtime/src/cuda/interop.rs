//! Sharing memory and the stream with code that uses cudarc.

use std::sync::Arc;

use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut, DriverError};
pub(crate) use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};

use super::Gpu;
use crate::error::{Error, Result};

fn failure(error: DriverError) -> Error {
    Error::new(format!("a call through cudarc failed: {error}"))
}

impl Gpu {
    /// Our stream as cudarc sees it, with its context current on this thread.
    pub(crate) fn cudarc_stream(&self) -> Result<&Arc<CudaStream>> {
        self.bind()?;
        let wrap = || {
            let context = CudaContext::new(self.ordinal()).map_err(failure)?;
            // SAFETY: the stream is of this primary context, and is never destroyed.
            Ok(unsafe { context.wrap_borrowed_stream(self.stream) })
        };
        self.lent_stream.get_or_init(wrap).as_ref().map_err(Error::clone)
    }

    /// Shows `len` elements at `address` to `work` as a slice of cudarc's.
    ///
    /// # Safety
    /// The elements are on this card, and `work` uses them only as the caller may.
    pub(crate) unsafe fn lend<T, R>(
        &self,
        address: u64,
        len: usize,
        work: impl FnOnce(CudaViewMut<'_, T>, &Arc<CudaStream>) -> R,
    ) -> Result<R> {
        struct Borrowed<T>(Option<CudaSlice<T>>);
        impl<T> Drop for Borrowed<T> {
            fn drop(&mut self) {
                // Also makes our stream wait for what cudarc saw other streams do with the slice.
                self.0.take().map(CudaSlice::leak);
            }
        }
        let stream = self.cudarc_stream()?;
        let mut borrowed = Borrowed(None);
        // SAFETY: the caller's; `Borrowed` keeps the slice from freeing the memory.
        let slice = borrowed.0.insert(unsafe { stream.upgrade_device_ptr(address, len) });
        // Tells cudarc that the work queued so far may have written it.
        drop(slice.device_ptr_mut(stream));
        Ok(work(slice.as_view_mut(), stream))
    }
}

/// The memory of a `CudaSlice`. All earlier work on it is ordered before the end of `stream`.
#[derive(Clone, Copy)]
pub(crate) struct Foreign<'a> {
    address: u64,
    stream: &'a CudaStream,
}

impl<'a> Foreign<'a> {
    pub(crate) fn reading<T>(slice: &'a CudaSlice<T>) -> Self {
        Self { address: slice.device_ptr(slice.stream()).0, stream: slice.stream() }
    }

    pub(crate) fn writing<T>(slice: &'a mut CudaSlice<T>) -> Self {
        let stream = Arc::clone(slice.stream());
        let address = slice.device_ptr_mut(&stream).0;
        Self { address, stream: slice.stream() }
    }

    /// The address, once `gpu` may use it.
    pub(crate) fn acquire(self, gpu: &Gpu, name: &str) -> Result<u64> {
        let context = self.stream.context();
        if context.cu_ctx() != gpu.context {
            return Err(Error::new(format!(
                "`{name}` is a CudaSlice of another context (on cuda:{}), and the loop runs on cuda:{1}; allocate it \
                 from `CudaContext::new({1})`, or choose its card with `offload::on`",
                context.ordinal(),
                gpu.ordinal()
            )));
        }
        if !self.address.is_multiple_of(16) {
            return Err(Error::new(format!("`{name}` is a CudaSlice that is not aligned to 16 bytes")));
        }
        gpu.bind()?;
        if self.stream.cu_stream() != gpu.stream {
            self.stream.synchronize().map_err(failure)?;
        }
        Ok(self.address)
    }
}
