//! Regions whose loops seem to need no barrier between them, and do.

use super::*;
use std::mem::swap;

#[twins(each([[67, 131]]).and_if_fast([[500, 300]]))]
fn the_same_index_reaches_other_threads_elements([rows, columns]: [usize; 2]) -> impl Debug {
    let (mut edge, mut out) = (noise(rows + columns), vec![0; rows * columns]);
    #[offload(region)]
    for round in 0..2 {
        #[offload]
        for r in 0..rows {
            for c in 0..columns {
                if c == 0 {
                    edge[r + c] = round + r as u32;
                }
            }
        }
        #[offload]
        for r in 0..rows {
            for c in 0..columns {
                out[r * columns + c] += edge[r + c];
            }
        }
    }
    (edge, out)
}

#[twins(once())]
fn a_window_that_slides_with_the_serial_loop(n: usize) -> impl Debug {
    let (mut a, mut start) = (noise(n + 4000), 0);
    #[offload(region)]
    for round in 0..3 {
        #[offload]
        for i in 0..n {
            a[i + 700 * round] = a[i + 700 * round] * 3 % 1009;
        }
        #[offload]
        for i in start..start + n {
            a[i] += 1;
        }
        start += a[5] as usize % 1000;
    }
    a
}

#[twins(once())]
fn a_scatter_whose_indices_change(n: usize) -> impl Debug {
    let (mut to, mut other): (Vec<_>, Vec<_>) = (0..n).map(|i| (i, n - 1 - i)).unzip();
    let mut v = noise(n);
    #[offload(region)]
    for round in 0..5 {
        #[offload(unsafe(independent))]
        for i in 0..n {
            v[to[i]] = (v[to[i]] * 3 + i as u32) % 1009;
        }
        if round == 1 {
            swap(&mut to, &mut other);
        } else if round == 2 {
            #[offload]
            for i in 0..n {
                to[i] = (to[i] + 1234) % n;
            }
        }
    }
    (v, to)
}

#[twins(once())]
fn writes_made_beside_a_reduction(n: usize) -> impl Debug {
    let (mut a, mut b, mut sum) = (noise(n), noise(n + 1), 0u64);
    #[offload(region)]
    for round in 0..4 {
        #[offload(reduce(+: sum))]
        for i in 0..n {
            a[i] = (a[i] + b[n - i]) % 1009;
            sum += a[i] as u64;
        }
        if round == 1 {
            continue;
        }
        #[offload(reduce(^: sum))]
        for i in 0..n {
            b[i] = a[n - 1 - i];
            sum ^= b[i] as u64;
        }
    }
    (a, b, sum)
}

#[twins(once())]
fn loops_of_different_lengths_and_weights(n: usize) -> impl Debug {
    let (mut a, mut b, mut short) = (noise(n), reals(n), 0);
    #[offload(region)]
    while short < 3 {
        #[offload]
        for i in 0..n {
            a[i] ^= 5;
        }
        #[offload]
        for i in 0..n / 2 {
            for _ in 0..a[i] % 3 {
                b[i] = b[i].abs().sqrt() + a[i] as f64;
            }
            a[i] += 1;
        }
        #[offload]
        for i in 0..n / 4 {
            for k in 0..4 {
                a[4 * i + k] += b[4 * i + k] as u32 % 3;
            }
        }
        short += 1;
    }
    (a, b)
}

#[twins(each([[70, 131], [1, 9001]]))]
fn a_team_rereads_an_element_that_it_then_overwrites([rows, columns]: [usize; 2]) -> impl Debug {
    let mut m = Array::from(reals(rows * columns)).reshape([rows, columns]);
    #[offload]
    for r in 0..rows {
        let (first, last) = (m[[r, 0]], m[[r, columns - 1]]);
        #[offload]
        for c in 0..columns {
            m[[r, c]] = m[[r, c]] * first - last;
        }
        m[[r, 0]] += m[[r, columns - 1]];
    }
    m
}

#[twins(once())]
fn local_arrays_and_atomics_in_a_region(n: usize) -> impl Debug {
    let (x, mut out, tickets) = (noise(n), vec![0; n], std::sync::atomic::AtomicU32::new(0));
    #[offload(region)]
    for round in 0..2 {
        let mut moments = [round; 3];
        #[offload(reduce(+: moments))]
        for i in 0..n {
            moments[x[i] as usize % 3] += 1;
            tickets.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        }
        moments.swap(0, 2);
        #[offload]
        for i in 0..n {
            out[i] += moments[i % 3] + tickets.load(std::sync::atomic::Ordering::Relaxed);
        }
    }
    out
}
