//! Serial inner loops whose terms a team finds side by side. Their floats round, so only the serial order passes.

use super::cases::Cases;
use super::*;

const RELAYED: &[&str] = &["find its terms, and take them in order"];

/// Rows by trips, on both sides of a round's end.
fn shapes() -> Cases<[usize; 2]> {
    let more = [[1, 24], [3, 63], [3, 64], [3, 65], [40, 1001], [200_003, 29], [5, 0]];
    each([[37, 131], [301, 32]]).and_if_fast(more).scheduled(RELAYED)
}

fn rough(n: usize) -> Vec<f64> {
    noise(n).into_iter().map(|bits| (f64::from(bits % 2001) - 1000.0) / 7.0).collect()
}

#[twins(shapes())]
fn a_matrix_times_a_vector([rows, columns]: [usize; 2]) -> impl Debug {
    let (a, x, mut y) = (rough(rows * columns), rough(columns), rough(rows));
    #[offload]
    for r in 0..rows {
        let mut sum = y[r];
        for c in 0..columns {
            sum += a[r * columns + c] * x[c];
        }
        y[r] = sum;
        y[r] /= 3.0;
    }
    y
}

#[twins(shapes())]
fn skipped_terms_and_several_sums([rows, others]: [usize; 2]) -> impl Debug {
    let (x, mut forces, mut pairs) = (rough(rows.max(others) + 1), vec![([0.0; 3], 0.0); rows], 0u64);
    #[offload(reduce(+: pairs))]
    for i in 0..rows {
        let (mut force, mut energy) = ([0.0; 3], 0.5);
        for j in (0..others).rev() {
            if i == j {
                continue;
            }
            let d = [x[j] - x[i], x[j + 1] - x[i], 0.25];
            let r = (d[0] * d[0] + d[1] * d[1] + d[2]).sqrt();
            if r < 150.0 {
                for axis in 0..3 {
                    force[axis] += d[axis] / 2.0;
                }
                pairs += 1;
            } else {
                energy -= 1.0 / r;
            }
        }
        forces[i] = (force, energy);
    }
    (forces, pairs)
}

#[twins(shapes())]
fn updates_that_read_what_came_before([rows, columns]: [usize; 2]) -> impl Debug {
    let (a, mut out) = (rough(rows * columns), vec![(0.0, 0.0, 0); rows]);
    #[offload]
    for r in 0..rows {
        let (mut sum, mut lost, mut least, mut at) = (0.0, 0.0, f64::INFINITY, 0);
        for c in 0..columns {
            let mut term = a[r * columns + c];
            let corrected = term - lost;
            term = term.abs().floor();
            let next = sum + corrected;
            (lost, sum) = (next - sum - corrected, next);
            if term >= least {
                continue;
            }
            (least, at) = (term, c);
        }
        out[r] = (sum, least, at);
    }
    out
}

#[twins]
fn sparse_rows([rows, wrong]: [usize; 2]) -> impl Debug {
    let starts = Vec::from_iter((0..=rows).map(|row| row * 70 + row * row % 70));
    let (mut columns, x, mut y) =
        (Vec::from_iter(noise(starts[rows]).iter().map(|c| c % 50)), rough(50), vec![0.0; rows]);
    // Of a later trip's failure and a later row's, neither may be the one that is reported.
    for (at, column) in [(wrong, 60), (wrong + 1, 61), (wrong + 200, 62)].into_iter().filter(|_| wrong > 0) {
        columns[at] = column;
    }
    #[offload]
    for row in 0..rows {
        let mut sum = 0.0;
        for k in starts[row]..starts[row + 1] {
            sum += x[columns[k] as usize] / 3.0;
        }
        y[row] = sum;
    }
    y
}

#[test]
fn gathers_keep_their_checks() {
    each([[41, 0]]).and_if_fast([[20_001, 0]]).scheduled(RELAYED).compare(sparse_rows, plain_sparse_rows);
    each([[41, 1], [41, 333]]).panics("the index is 60").compare(sparse_rows, plain_sparse_rows);
}

#[twins(each([40, 77]).panics("too much at").scheduled(RELAYED))]
fn an_update_fails_before_a_later_term(limit: u32) -> impl Debug {
    let (mut from, ones, mut out) = (vec![0; 100], vec![1u32; 4], vec![0; 3]);
    from[limit as usize + 1] = 9;
    #[offload]
    for r in 0..3 {
        let mut sum = 0u32;
        for c in 0..100 {
            sum = sum.wrapping_add(ones[from[c]]);
            assert!(sum <= limit, "too much at {c}");
        }
        out[r] = sum;
    }
    out
}

#[twins(each([[37, 131]]).scheduled(RELAYED))]
fn within_a_region([rows, columns]: [usize; 2]) -> impl Debug {
    let (a, mut x, mut y) = (rough(rows * columns), rough(rows), rough(rows));
    #[offload(region)]
    for _ in 0..3 {
        #[offload]
        for r in 0..rows {
            y[r] = (0..columns).map(|c| a[r * columns + c] * x[c % rows]).sum::<f64>() / 1e4;
        }
        std::mem::swap(&mut x, &mut y);
    }
    x
}
