//! The directives, against the same code with the directives deleted.

mod cases;
mod dependence;
mod failures;
mod inputs;
mod loops;
mod privatization;
mod reductions;

use cases::{boundaries, each, once, sizes};
use inputs::{Element, Particle, elements, noise, reals};
use offload::{Array, Offload, offload};
use offload_test_twins::twins;
use std::fmt::Debug;
