#[path = "../../../examples/npb_ep/deviates.rs"]
mod deviates;
#[path = "../../../examples/npb_cg/inverse_iteration.rs"]
mod inverse_iteration;
#[path = "../../../examples/npb_cg/matrix.rs"]
mod matrix;
#[path = "../../../examples/common/npb_random.rs"]
mod npb_random;

use super::{assert_close, at_full_size};
use inverse_iteration::InverseIteration;
use matrix::{Class, Problem};
use offload::Device;

#[test]
fn ep_class_s_verifies() {
    let (sums, rings) = deviates::tally(deviates::Class::S);
    assert!(deviates::Class::S.accepts(sums), "{sums:?}");
    assert_eq!(rings, [6140517, 5865300, 1100361, 68546, 1648, 17, 0, 0, 0, 0]);
}

#[test]
fn ep_larger_classes_verify() {
    use deviates::Class::{A, B, C, W};
    for &class in if at_full_size() { &[W, A, B, C][..] } else { &[W] } {
        let (sums, _) = deviates::tally(class);
        assert!(class.accepts(sums), "class {class:?}: {sums:?}");
    }
}

#[test]
fn cg_class_s_starts_as_published() {
    let problem = Problem::new(Class::S);
    let matrix = problem.matrix();
    assert_eq!(matrix.values.len(), 78148);
    assert_close(InverseIteration::new(&problem).step(&matrix), 9.998644157914, 1e-11);
}

#[test]
fn cg_verifies() {
    let classes: &[Class] = match Device::current() {
        _ if at_full_size() => &[Class::S, Class::W, Class::A],
        // The emulator would take minutes over the 375 sparse products.
        Device::Cuda(_) => &[],
        _ => &[Class::S],
    };
    for &class in classes {
        let problem = Problem::new(class);
        let (matrix, mut iteration) = (problem.matrix(), InverseIteration::new(&problem));
        let zeta = (0..problem.iterations).fold(f64::NAN, |_, _| iteration.step(&matrix));
        assert!(problem.accepts(zeta), "class {class:?}: {zeta}");
    }
}
