//! OpenACC-style directives for stable Rust.

// Generated code names this crate by its own name, here too.
extern crate self as offload;

pub use offload_macros::{Offload, offload};
#[doc(hidden)]
pub use offload_runtime::__private;
#[cfg(feature = "blas")]
pub mod blas;
pub mod ops;

#[cfg(feature = "fft")]
pub use offload_runtime::fft;
pub use offload_runtime::{Array, Device, Error, Offload, OnDevice, Result, Stats, cudarc, devices, on, stats, sync};
pub use offload_runtime::{Card, Installation, Properties, Version};
