//! The examples' computations, against published and independently computed values.

mod dda;
mod descriptor;
mod npb;
mod sea_ice;
mod stencils;
mod stream;
mod tensor;

use crate::support::at_full_size;

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative: f64) {
    assert!(
        (actual - expected).abs() <= relative * expected.abs(),
        "{actual} is not within {relative:e} of {expected}"
    );
}
