//! OpenACC-style directives for stable Rust. A marked `for` loop runs on an NVIDIA GPU, or on CPU threads if there is
//! none. It computes what it computes with the attributes deleted, or else it does not compile, or it panics.
//!
//! ```
//! use offload::{Array, offload};
//!
//! #[offload]
//! fn axpy_and_norm(a: f32, x: &Array<f32>, y: &mut Array<f32>) -> f32 {
//!     let mut squares = 0.0f32;
//!     #[offload(reduce(+: squares))]
//!     for i in 0..y.len() {
//!         y[i] += a * x[i];
//!         squares += y[i] * y[i];
//!     }
//!     squares.sqrt()
//! }
//!
//! let (x, mut y) = (Array::filled([16], 1.0), Array::filled([16], 3.0));
//! assert_eq!(axpy_and_norm(2.0, &x, &mut y), 20.0);
//! assert_eq!(y[7], 5.0);
//! ```
//!
//! | For | See |
//! |---|---|
//! | the clauses | [`macro@offload`] |
//! | data that stays on the GPU | [`Array`] |
//! | your own element types | [`trait@Offload`] |
//! | choosing a device | [`Device`], [`on`], [`devices`], [`Installation`] |
//! | waiting and counting | [`sync`], [`stats`] |
//! | whole-array operations | [`ops`], and the modules of the features `blas` and `fft` |
//!
//! The features `half` and `ndarray` let loops use those crates' types. The manual is the package's `docs` folder.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `OFFLOAD_DEVICE` | `auto` (the default), `cuda`, `cuda:N`, `cpu` or `serial` |
//! | `OFFLOAD_REPORT` | Print each loop's schedule, and at exit its time and bytes. |
//! | `OFFLOAD_VERIFY` | Also run each loop serially, and compare. |
//! | `OFFLOAD_DUMP` | A folder for the generated CUDA C. |
//! | `OFFLOAD_CACHE` | The folder of the kernel cache. |

// Generated code names this crate by its own name, here too.
extern crate self as offload;

#[doc(hidden)]
pub use offload_macros::__Holder;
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

/// Makes each page's Rust code a doctest.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident)*) => {$(
            #[doc = include_str!(concat!("../docs/", stringify!($name), ".md"))]
            mod $name {}
        )*};
    }
    pages!(data diagnostics directives library porting subset tutorial);

    #[doc = include_str!("../README.md")]
    mod readme {}
}
