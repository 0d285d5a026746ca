//! OpenACC-style directives for stable Rust.

pub use offload_runtime::Offload;
#[cfg(feature = "fft")]
pub use offload_runtime::fft;
pub use offload_runtime::{Array, Device, Error, Result, Stats, cudarc, devices, on, stats};
pub use offload_runtime::{Card, Installation, Properties, Version};
