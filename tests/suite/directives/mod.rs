//! The directives, against the same code with the directives deleted.

mod array_reductions;
mod atomics;
mod barriers;
mod bounds;
mod cases;
mod data;
mod dependence;
mod extremes;
mod failures;
mod fusion;
mod independent;
mod inputs;
mod interop;
mod iterators;
mod language;
mod lookalikes;
mod loops;
mod methods;
mod nests;
mod packs;
mod printing;
mod privatization;
mod reductions;
mod regions;
mod routines;
mod scans;
mod scratch;
mod snapshot;
mod stress;
mod teams;

use cases::{boundaries, each, once, sizes};
use inputs::{Element, Particle, digest, elements, noise, reals};
use offload::{Array, Offload, offload};
use offload_test_twins::twins;
use std::fmt::Debug;
