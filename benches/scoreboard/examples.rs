//! The examples' computations: as they are written, without their regions, and with `fast_math`.
#![allow(dead_code, unused_imports, reason = "the examples do more than the scoreboard times")]

#[path = "../../examples/descriptor/cluster.rs"]
pub mod cluster;
#[path = "../../examples/npb_ep/deviates.rs"]
pub mod deviates;
#[path = "../../examples/bicgstab/helmholtz.rs"]
pub mod helmholtz;
#[path = "../../examples/sea_ice/ice.rs"]
pub mod ice;
#[path = "../../examples/npb_cg/inverse_iteration.rs"]
pub mod inverse_iteration;
#[path = "../../examples/npb_cg/matrix.rs"]
pub mod matrix;
#[path = "../../examples/descriptor/neighbours.rs"]
pub mod neighbours;
#[path = "../../examples/tensor/nests.rs"]
pub mod nests;
#[path = "../../examples/common/npb_random.rs"]
pub mod npb_random;
#[path = "../../examples/jacobi/plate.rs"]
pub mod plate;
#[path = "../../examples/dda/scattering/mod.rs"]
pub mod scattering;
#[path = "../../examples/descriptor/spectrum.rs"]
pub mod spectrum;
#[path = "../../examples/babelstream/stream.rs"]
pub mod stream;

pub mod loops {
    use super::matrix;
    use offload_bench_variant::without_regions;

    without_regions!("examples/bicgstab/helmholtz.rs");
    without_regions!("examples/jacobi/plate.rs");
    without_regions!("examples/npb_cg/inverse_iteration.rs");
    without_regions!("examples/sea_ice/ice.rs");
}

pub mod fast_math {
    use super::{matrix, npb_random};
    use offload_bench_variant::with_fast_math;

    with_fast_math!("examples/bicgstab/helmholtz.rs");
    with_fast_math!("examples/descriptor/neighbours.rs");
    with_fast_math!("examples/descriptor/spectrum.rs");
    with_fast_math!("examples/npb_cg/inverse_iteration.rs");
    with_fast_math!("examples/npb_ep/deviates.rs");
    with_fast_math!("examples/sea_ice/ice.rs");
}
