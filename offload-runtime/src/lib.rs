//! The runtime behind `#[offload]`.

mod cuda;
mod device;
mod error;
#[cfg(feature = "fft")]
pub mod fft;
mod host;
mod launch;
#[cfg(feature = "blas")]
#[doc(hidden)]
pub mod matmul;
mod memory;
mod stats;
#[cfg(test)]
mod tests;
mod witness;

pub use cuda::{Card, Installation, Properties, Version, cudarc};
pub use device::{Device, devices, on};
pub use error::{Error, Result};
pub use launch::sync;
#[cfg(feature = "blas")]
use memory::Container;
#[cfg(any(feature = "fft", feature = "blas"))]
use memory::ContainerMut;
pub use memory::{Array, OnDevice};
pub use stats::{Stats, stats};
pub use witness::Offload;

/// What generated code names. None of it is a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::launch::{
        Captured, Launch, RegionOnHost, Runs, Site, Step, Writable, changed, pushes, read, variable, write,
    };
    pub use crate::memory::{Buffer, Container, Data};
    pub use crate::witness::*;
    pub use offload_compiler::ty::{Operators, RecordKind, Ty};
    pub use offload_compiler::unit::{Slot, Unit};

    /// Loops on the host.
    pub mod host {
        pub use crate::host::*;
    }
}
