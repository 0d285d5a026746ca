//! `reduce` into arrays, and `std::sync::atomic`.

use super::*;
use num_complex::Complex64;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU8, AtomicU32, AtomicUsize, Ordering::Relaxed};

#[twins(each([256, 1, 8192, 8193, 100_000]).scheduled(&["counts: bins in shared memory"]))]
fn histograms_on_both_sides_of_shared_memory(bins: usize) -> impl Debug {
    let (x, mut counts) = (noise(if bins < 9000 { 70_001 } else { 9001 }), noise(bins));
    #[offload(reduce(+: counts))]
    for i in 0..x.len() {
        let bin = (x[i] as usize * 977 + i % 5) % bins;
        counts[bin] = counts[bin].wrapping_add(1);
    }
    counts
}

#[twins(each([3, 33, 300]).scheduled(&["weights: bins in shared memory", "ticks: bins in shared memory"]))]
fn few_wide_bins_have_replicas(bins: usize) -> impl Debug {
    let (x, mut weights, mut ticks) = (noise(30_001), vec![0.5f32; bins], vec![i64::MAX; bins]);
    #[offload(reduce(+: weights, ticks))]
    for i in 0..x.len() {
        let bin = x[i] as usize % bins;
        weights[bin] -= (i % 8) as f32;
        ticks[bin] = ticks[bin].wrapping_add((i as i64) << 50);
    }
    (weights, ticks)
}

#[twins(each([if crate::support::has_gpu() { 100_001 } else { 4001 }]).launches(2).scheduled(&["sums: a copy for each block"]))]
fn a_long_body_adds_to_its_blocks_copy(n: usize) -> impl Debug {
    let (x, width, mut sums) = (noise(n), n % 100 + 39, vec![0.5; 400]);
    #[offload(reduce(+: sums))]
    for i in 0..n {
        let first = x[i] as usize % 10 * width;
        let mut weight = x[i];
        for at in 0..width {
            weight = (weight % 9) * 2 + 1;
            sums[first + at] += f64::from(weight);
        }
    }
    sums
}

#[twins(each([7, 50_001]))]
fn narrow_elements_leave_their_neighbours_alone(bins: usize) -> impl Debug {
    let (x, mut bytes, mut shorts) = (noise(9001), elements::<u8>(bins + 2), elements::<i16>(bins));
    let (mut seen, inner) = (vec![false; bins], &mut bytes[1..=bins]);
    #[offload(reduce(+: inner), reduce(min: shorts), reduce(||: seen))]
    for i in 0..x.len() {
        let bin = x[i] as usize * 53 % bins;
        inner[bin] = inner[bin].wrapping_add(201);
        shorts[bin] = shorts[bin].min(-(i as i16));
        seen[bin] |= i % 4000 == 0;
    }
    (bytes, shorts, seen)
}

#[twins(each([7, 50_001]))]
fn every_operator(bins: usize) -> impl Debug {
    let (x, mut product, mut and, mut or) = (noise(9001), vec![3u64; bins], vec![!4u32; bins], vec![8i64; bins]);
    let (mut xor, mut low, mut high) = (vec![1u16; bins], vec![f32::NAN; bins], vec![-0.5f64; bins]);
    #[offload(reduce(*: product), reduce(&: and), reduce(|: or), reduce(^: xor), reduce(min: low), reduce(max: high))]
    for i in 0..x.len() {
        let bin = x[i] as usize * 53 % bins;
        product[bin] = product[bin].wrapping_mul(i as u64 | 1);
        and[bin] &= !(1 << (x[i] % 9));
        or[bin] |= -1 << (40 + x[i] % 9);
        xor[bin] ^= i as u16;
        low[bin] = low[bin].min(500.5 - i as f32);
        high[bin] = high[bin].max(if i % 3 == 0 { f64::NAN } else { 300.5 - x[i] as f64 });
    }
    (product, and, or, xor, low, high)
}

#[twins(each([100]).and_if_fast([2, 700]))]
fn forces_go_to_both_partners(n: usize) -> impl Debug {
    let (x, partner) = (reals(9000), noise(9000));
    let (mut force, mut phase) = (vec![[0.5; 3]; n], Array::filled([n], Complex64::I));
    #[offload(reduce(+: force, phase))]
    for bond in 0..9000 {
        let (a, b) = (partner[bond] as usize % n, partner[8999 - bond] as usize % n);
        for axis in 0..3 {
            force[a][axis] += x[bond] * axis as f64;
            force[b][axis] -= x[bond];
        }
        phase[a] += Complex64::new(x[bond], 1.0);
    }
    (force, phase)
}

#[twins(once())]
fn a_target_of_rank_two(n: usize) -> impl Debug {
    let (x, mut joint, mut fixed) = (noise(n + 1), Array::<i64, 2>::filled([10, 7], 1), [[2u32; 3]; 2]);
    #[offload(reduce(+: joint, fixed))]
    for i in 0..n {
        joint[[x[i] as usize % 10, x[i + 1] as usize % 7]] -= 3;
        fixed[i % 2][x[i] as usize % 3] += 1;
    }
    (joint, fixed)
}

const TABLES: [[usize; 2]; 4] = [[301, 37], [3, 3001], [3001, 3], [40, 257]];

#[offload]
fn column_sums(x: &[f32], sums: &mut [f32]) {
    let (rows, columns) = (x.len() / sums.len(), sums.len());
    #[offload(reduce(+: sums))]
    for r in 0..rows {
        for c in 0..columns {
            sums[c] += x[r * columns + c];
        }
    }
}

#[test]
fn float_column_sums_are_accurate_and_repeat() {
    let large = crate::support::at_full_size().then_some([[100_003, 37], [2001, 2001], [5, 700_001]]);
    for [rows, columns] in TABLES.into_iter().chain(large.into_iter().flatten()) {
        let x: Vec<_> = noise(rows * columns).into_iter().map(|v| 0.1 + v as f32 / 7.0).collect();
        let runs = [(); 4].map(|()| {
            let mut sums = vec![1000.0; columns];
            column_sums(&x, &mut sums);
            sums
        });
        assert!(runs.iter().all(|run| *run == runs[0]), "{rows} x {columns}");
        for (c, &sum) in runs[0].iter().enumerate() {
            let exact = 1000.0 + x[c..].iter().step_by(columns).map(|&v| f64::from(v)).sum::<f64>();
            assert!((f64::from(sum) / exact - 1.0).abs() < 1e-4, "column {c} of {rows} x {columns}: {sum}, {exact}");
        }
    }
}

#[twins(each(TABLES).launches(2).scheduled(&["private copies, summed in a fixed order"]))]
fn sums_along_both_axes_at_once([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut by_column, mut by_row) = (reals(rows * columns), reals(columns + 2), vec![0; rows]);
    #[offload(reduce(+: by_column, by_row))]
    for r in 0..rows {
        for c in 0..columns {
            by_column[c + 1] += x[r * columns + c];
            by_row[r] += c;
        }
    }
    (by_column, by_row)
}

#[twins(once().panics("the len is 990 but the index is"))]
fn a_bin_that_does_not_exist(n: usize) -> impl Debug {
    let (x, mut counts) = (noise(n), vec![0u32; 990]);
    #[offload(reduce(+: counts))]
    for i in 0..n {
        counts[x[i] as usize] += 1;
    }
    counts
}

#[twins(sizes())]
fn atomic_tickets_are_unique(n: usize) -> impl Debug {
    let (next, mut tickets) = (AtomicUsize::new(3), vec![0; n]);
    #[offload]
    for i in 0..n {
        tickets[i] = next.fetch_add(2, Relaxed);
    }
    tickets.sort();
    (next, tickets)
}

#[twins(once())]
fn atomic_operations_of_every_width(n: usize) -> impl Debug {
    let (x, bytes, flags) = (noise(n), [0; 5].map(AtomicU8::new), [false; 1000].map(AtomicBool::new));
    let (lows, masks, mut firsts) = ([0; 3].map(AtomicI64::new), [1; 50].map(AtomicU32::new), 0);
    #[offload(reduce(+: firsts))]
    for i in 0..n {
        bytes[i % 5].fetch_sub(x[i] as u8, Relaxed);
        lows[i % 3].fetch_min(-(i as i64) << 20, Relaxed);
        if !flags[x[i] as usize].swap(true, Relaxed) {
            firsts += 1;
        }
        masks[i % 50].fetch_xor(x[i] << 20, Relaxed);
    }
    (bytes, lows, masks, firsts)
}

#[twins(once().scheduled(&["sums: bins in shared memory"]))]
fn an_index_that_data_choose_counts_as_data(n: usize) -> impl Debug {
    let (x, mut sums) = (noise(n), vec![0.0; 4]);
    #[offload(reduce(+: sums))]
    for i in 0..n {
        let mut class = 0;
        for bound in 1..4 {
            if x[i] % 100 > 25 * bound as u32 {
                class = bound;
            }
        }
        sums[class] += (x[i] % 100) as f64;
    }
    sums
}

#[twins]
fn bins_of_16_bits(n: usize, step: i16) -> impl Debug {
    let mut bins = vec![-30_000i16; 3];
    #[offload(reduce(+: bins))]
    for i in 0..n {
        bins[i % 3] += step;
    }
    bins
}

#[test]
fn shared_bins_overflow_only_if_the_total_does() {
    let (offloaded, plain) = (|step| bins_of_16_bits(30_000, step), |step| plain_bins_of_16_bits(30_000, step));
    each([6]).scheduled(&["bins in shared memory"]).compare(offloaded, plain);
    let beyond =
        if cfg!(debug_assertions) { each([7, 70, -1]).panics("attempt to add with overflow") } else { each([7]) };
    beyond.compare(offloaded, plain);
}
