//! Everything that talks to CUDA.
//!
//! Each card has one stream, which all host threads share. All ordering is therefore stream order: memory can be
//! reused as soon as it is dropped, and data can pass between threads with no events.

mod cache;
mod compiler;
#[cfg(feature = "blas")]
pub(crate) mod cublas;
#[cfg(feature = "fft")]
pub(crate) mod cufft;
mod driver;
mod gpu;
mod installation;
pub(crate) mod interop;
mod kernel;
mod library;
mod mapped;
mod nvrtc;
mod pool;
mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cudarc;
pub(crate) use driver::{card_count, card_is_present};
pub use gpu::{Gpu, Properties};
pub use installation::{Card, Installation, Version};
pub use pool::DeviceBuffer;
pub(crate) use {kernel::Geometry, kernel::Kernel, mapped::Mapped};

/// Whether there is a card of this ordinal, and an NVRTC for it. Creates no context.
pub(crate) fn can_compile_for(ordinal: usize) -> bool {
    Properties::of(ordinal).and_then(|card| compiler::Compiler::new(&card)).is_ok()
}

/// No user code runs under our locks, so poison would say nothing about the data.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
