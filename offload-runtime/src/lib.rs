//! The runtime behind `#[offload]`.

#[allow(dead_code)]
mod cuda;
#[allow(dead_code)]
mod device;
mod error;
#[cfg(feature = "fft")]
pub mod fft;
#[cfg(feature = "blas")]
#[doc(hidden)]
pub mod matmul;
#[allow(dead_code)]
mod memory;
mod stats;
#[cfg(test)]
mod tests;
mod typed;

pub use cuda::{Card, Installation, Properties, Version, cudarc};
pub use device::{Device, devices, on};
pub use error::{Error, Result};
pub use memory::Array;
#[doc(hidden)]
pub use memory::{Buffer, Container, ContainerMut, Data, Growable};
pub use stats::{Stats, stats};
pub use typed::Offload;
