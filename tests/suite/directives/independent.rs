//! `independent`, true and false.

use super::cases::panic_of;
use super::*;

/// 7919 is prime, so this is a permutation of any length that it does not divide.
fn shuffled(n: usize) -> Vec<usize> {
    (0..n).map(|i| (i * 7919 + 3) % n).collect()
}

#[twins(sizes().loops(3).scheduled(&["independence of bytes checked"]))]
fn scatters_keep_what_they_do_not_write(n: usize) -> impl Debug {
    let (to, mut bytes, mut particles) = (shuffled(n), elements::<u8>(2 * n), elements::<Particle>(n));
    // The second round must not trip over the claims of the first.
    for round in 0..2 {
        #[offload(independent)]
        for i in 0..n {
            let at = 2 * to[(i + round) % n];
            bytes[at] = bytes[at].wrapping_add(i as u8);
        }
    }
    #[offload(unsafe(independent))]
    for i in 0..n.div_ceil(2) {
        particles[to[i]].mass += i as f64;
    }
    (bytes, particles)
}

#[twins(once())]
fn iterations_may_read_the_same_unwritten_element(n: usize) -> impl Debug {
    let (to, from, mut v) = (shuffled(n), noise(n), noise(n + 1000));
    #[offload(independent)]
    for i in 0..n {
        v[to[i]] += v[n + from[i] as usize];
    }
    v
}

#[twins(once())]
fn one_iteration_may_touch_an_element_many_times(n: usize) -> impl Debug {
    let (rows, mut v) = (shuffled(n / 8), noise(n));
    #[offload(independent)]
    for i in 0..rows.len() {
        for k in 0..20 {
            v[rows[i] * 8 + k % 8] += v[rows[i] * 8 + (k + 1) % 8] % 7;
        }
    }
    v
}

#[offload]
fn scatter(to: &[usize], from: &[usize], cells: &mut [u32]) {
    #[offload(independent)]
    for i in 0..to.len() {
        cells[to[i]] = cells[from[i]] + 1;
    }
}

#[test]
fn a_false_claim_names_the_element_and_both_iterations() {
    let n = 9001;
    for (a, b) in [(1110, 1111), (17, 8888), (8888, 17)] {
        for by_reading in [false, true] {
            let (mut to, mut from) = (shuffled(n), vec![n; n]);
            let element = to[a];
            *if by_reading { &mut from[b] } else { &mut to[b] } = element;
            let message = panic_of(|| scatter(&to, &from, &mut noise(n + 1)));
            let numbers: Vec<usize> = message.split(|c: char| !c.is_numeric()).flat_map(str::parse).collect();
            assert!(message.contains("cells") && [element, a, b].iter().all(|n| numbers.contains(n)), "{message}");
        }
    }
}

#[twins(once().panics("but the index is 1000000"))]
fn a_scatter_out_of_bounds_is_an_ordinary_panic(n: usize) -> impl Debug {
    let (mut to, mut out) = (shuffled(n), vec![0; n]);
    to[n / 2] = 1_000_000;
    #[offload(independent)]
    for i in 0..n {
        out[to[i]] = i;
    }
    out
}
