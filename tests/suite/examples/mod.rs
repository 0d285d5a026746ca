//! The examples' computations, against published and independently computed values.

mod dda;
mod descriptor;
mod npb;
mod sea_ice;
mod stencils;
mod stream;
mod tensor;

use crate::support::{has_gpu, skip};
use offload::Device;

/// Whether loops go to a real GPU, which can run the full-size problems in moments.
fn on_real_gpu() -> bool {
    if !has_gpu() {
        skip("gpu", "its full-size problem needs a GPU");
    }
    has_gpu() && matches!(Device::current(), Device::Cuda(_))
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative: f64) {
    assert!(
        (actual - expected).abs() <= relative * expected.abs(),
        "{actual} is not within {relative:e} of {expected}"
    );
}
