//! Regions that hold arrays on the multiprocessors, and ones whose arrays only look as if they could be held.

use super::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[twins(once().and([250, 500, 4096]).and_at_full_size([67_584, 67_585, 1_000_003, 5_000_001]).scheduled(&["x: kept by its threads, in shared memory", "r: kept"]))]
fn a_solvers_own_vectors_stay_with_their_threads(n: usize) -> impl Debug {
    let (mut p, mut x, mut r, mut step) = (noise(n + 1), noise(n), vec![0u8; n], 1u64);
    #[offload(region)]
    for _ in 0..4 {
        let mut sum = 0u64;
        #[offload(reduce(+: sum))]
        for i in 0..n {
            r[i] = r[i].wrapping_add((p[i] ^ p[i + 1]) as u8);
            sum += r[i] as u64;
        }
        step = (step + sum) % 1009;
        #[offload]
        for i in 0..n {
            x[i] = x[i].wrapping_add(step as u32 * r[i] as u32);
            p[i] = x[i] % 1013;
        }
    }
    (digest(p.into_iter().chain(x).map(u64::from)), digest(r.into_iter().map(u64::from)), step)
}

#[twins(each([250, 9001]).and_if_fast([200_003]).scheduled(&["a: kept by its threads, in registers"]))]
fn kept_arrays_that_are_touched_in_part(n: usize) -> impl Debug {
    let (mut a, mut b, mut sum) = (noise(n), noise(n), 0u64);
    #[offload(region)]
    for round in 0..3 {
        #[offload(reduce(+: sum))]
        for i in 3..n - 2 {
            sum += a[i] as u64;
            if i > 40 && i < n / 2 {
                b[i] += a[i] % 7;
            }
        }
        if round == 1 {
            #[offload]
            for i in 3..n / 3 {
                a[i] = (sum % 1009) as u32 + i as u32;
            }
        }
    }
    (a, b, sum)
}

#[twins(each([250, 9001]))]
fn an_element_that_a_second_thread_touches(n: usize) -> impl Debug {
    let [mut shifted, mut peeked, mut reversed, mut shortened] = [(); 4].map(|()| noise(n + 1));
    let (mut sum, mut count) = (0u64, n);
    #[offload(region)]
    for _ in 0..3 {
        #[offload]
        for i in 0..n {
            shifted[i] = shifted[i] % 1009 + 1;
            peeked[i] = peeked[i] % 1009 + 2;
            reversed[i] = reversed[i] % 1009 + 3;
            shortened[i] = shortened[i] % 1009 + 4;
        }
        count -= peeked[n / 2] as usize % 50;
        #[offload(reduce(+: sum))]
        for i in 0..n {
            sum += (shifted[i + 1] * 3 + reversed[n - i] * (i % 5) as u32) as u64 % 1013;
        }
        #[offload]
        for i in 0..count {
            shortened[i] *= 2;
        }
    }
    (shortened, sum, count)
}

#[twins]
fn stops_in_the_third_round(a: &mut [u32]) {
    #[offload(region)]
    for round in 0..100 {
        let mut most = 0;
        #[offload(reduce(max: most))]
        for i in 0..a.len() {
            a[i] += 1;
            most = most.max(a[i]);
        }
        assert!(most < 3, "round {round} is enough");
    }
}

#[test]
fn a_failure_loses_nothing_that_was_kept() {
    for len in [250, 9001] {
        let mut a = vec![0; len];
        assert!(catch_unwind(AssertUnwindSafe(|| stops_in_the_third_round(&mut a))).is_err());
        let mut expected = vec![0; len];
        assert!(catch_unwind(AssertUnwindSafe(|| plain_stops_in_the_third_round(&mut expected))).is_err());
        assert_eq!(a, expected);
    }
}

#[twins(each([[403, 40]]).and_if_fast([[14_001, 130], [40_001, 130]]).scheduled(&["x: copied to shared memory"]))]
fn a_gathered_vector_that_changes_between_products([rows, width]: [usize; 2]) -> impl Debug {
    let starts: Vec<_> = (0..=rows).map(|row| row * width - row % 7).collect();
    let columns: Vec<_> = noise(rows * width).iter().map(|column| column % rows as u32).collect();
    let (mut x, mut y): (Vec<_>, _) = (noise(rows).iter().map(|&x| x as u16).collect(), vec![0u16; rows]);
    #[offload(region)]
    for _ in 0..3 {
        #[offload]
        for row in 0..rows {
            let mut sum = 0u32;
            #[offload(reduce(+: sum))]
            for k in starts[row]..starts[row + 1] {
                sum += x[columns[k] as usize] as u32;
            }
            y[row] = sum as u16;
        }
        std::mem::swap(&mut x, &mut y);
    }
    (x, y)
}

#[twins(once().scheduled(&["low: copied to shared memory", "high: copied to shared memory"]))]
fn two_tables_in_one_loop(n: usize) -> impl Debug {
    let (low, mut high, mut state) = (noise(256), noise(259), noise(n));
    #[offload(region)]
    for _ in 0..3 {
        #[offload]
        for i in 0..n {
            state[i] = low[state[i] as usize % 256] ^ high[(state[i] >> 8) as usize % 259] ^ i as u32;
        }
        high[7] = state[n / 2];
    }
    state
}
