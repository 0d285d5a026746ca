#[path = "../../../examples/descriptor/cluster.rs"]
mod cluster;
#[path = "../../../examples/descriptor/neighbours.rs"]
mod neighbours;
#[path = "../../../examples/descriptor/spectrum.rs"]
mod spectrum;

use neighbours::{Basis, Point, WIDTHS};
use num_complex::Complex64;
use offload::Array;
use spectrum::{Descriptor, L};

const PER_ATOM: usize = WIDTHS * L;

fn describe(basis: Basis, structures: &[Vec<Point>]) -> Descriptor {
    let shape = [structures.len(), structures[0].len()];
    let mut descriptor = Descriptor::new(basis, shape[0], shape[1]);
    descriptor.compute(&Array::from(structures.concat()).reshape(shape));
    descriptor
}

#[test]
fn the_worked_case_agrees_with_scipy() {
    let atoms = vec![[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.5, 0.0], [0.5, -0.5, 2.0], [0.0, 0.0, -3.5]];
    let descriptor = describe(Basis { cutoff: 3.0, ..Basis::GOLD }, &[atoms]);
    let power = &descriptor.power;
    let (tenth, half) = (2, 4);
    for (h, n, row) in [
        (0, tenth, [1.448639974090, 0.652301026832, 0.251881787910, 0.613212052451, 0.649927232071]),
        (0, half, [0.407048711760, 0.236579674366, 0.149183909132, 0.229812974445, 0.236168746296]),
        (3, tenth, [0.064198257893, 0.060510049025, 0.053768896257, 0.045120514032, 0.021505038577]),
        (4, tenth, [0.0; 5]),
    ] {
        for (l, expected) in [0, 1, 2, 3, 9].into_iter().zip(row) {
            assert!((power[[0, h, n, l]] - expected).abs() < 1e-11, "P[{h}, {n}, {l}] = {}", power[[0, h, n, l]]);
        }
    }
    let rows = power.as_slice().chunks(L).enumerate().filter(|(row, _)| [tenth, half].contains(&(row % WIDTHS)));
    assert!((rows.flat_map(|(_, row)| row).sum::<f64>() - 20.806829535443).abs() < 1e-11);

    for (l, m, re, im) in [
        (0, 0, 0.339527769584, 0.0),
        (1, 0, -0.057908703943, 0.0),
        (1, 1, 0.244698934928, 0.127704431608),
        (2, 1, -0.021581299751, 0.021581299751),
        (3, 2, 0.0, 0.013458304938),
    ] {
        let c = descriptor.coefficient([0, 0, tenth], l, m);
        assert!((c - Complex64::new(re, im)).norm() < 1e-11, "c[{l}, {m}] = {c}");
    }
}

#[test]
fn a_batch_agrees_with_the_addition_theorem() {
    let structures = [cluster::lattice(0, 147), cluster::lattice(1, 147)];
    let power = describe(Basis::GOLD, &structures).power.to_vec();
    for (atom, row) in power.chunks(PER_ATOM).enumerate().step_by(13) {
        let deviation = cluster::deviation(Basis::GOLD, &structures[atom / 147], atom % 147, row);
        assert!(deviation < 1e-12, "atom {atom} is off by {deviation:e}");
    }
}

#[test]
fn moving_mirroring_and_relabelling_change_nothing() {
    let atoms = cluster::lattice(0, 40);
    let moved = atoms.iter().rev().map(|&[x, y, z]| [0.6 * x - 0.8 * z + 5.0, 0.8 * x + 0.6 * z, y - 2.0]).collect();
    let power = describe(Basis::GOLD, &[atoms, moved]).power.to_vec();
    let (before, after) = power.split_at(40 * PER_ATOM);
    for (before, after) in before.chunks(L).zip(after.rchunks(PER_ATOM).flat_map(|atom| atom.chunks(L))) {
        for (p, q) in before.iter().zip(after) {
            assert!((p - q).abs() <= 1e-12 * before[0] && (0.0..=before[0] * (1.0 + 1e-12)).contains(p), "{p}, {q}");
        }
    }
}

#[test]
fn an_icosahedron_shows_only_degree_six() {
    let (golden, mut atoms) = ((1.0 + 5f64.sqrt()) / 2.0, vec![[0.0; 3]]);
    for (a, b) in [(1.0, golden), (1.0, -golden), (-1.0, golden), (-1.0, -golden)] {
        atoms.extend([[0.0, a, b], [a, b, 0.0], [b, 0.0, a]]);
    }
    let power = describe(Basis::GOLD, &[atoms]).power.to_vec();
    for l in 1..L {
        assert!((power[l] / power[0] - if l == 6 { 0.44 } else { 0.0 }).abs() < 1e-12, "degree {l}");
    }
}

#[test]
#[should_panic(expected = "atom 0 of structure 0 has more than 3 neighbours")]
fn a_full_neighbour_list_is_reported() {
    describe(Basis { most_neighbours: 3, ..Basis::GOLD }, &[cluster::lattice(0, 8)]).power.to_vec();
}
