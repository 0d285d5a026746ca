//! Loops where a wrong bound on an integer would drop a check, an upload or half of a number.

use super::*;

#[twins(each([0, 1, 2, 3, 4, 5]).panics("index out of bounds"))]
fn indices_that_only_seem_bounded(kind: usize) -> impl Debug {
    let (x, table, mut sum) = (noise(5000), noise(100), 0u64);
    #[offload(reduce(+: sum))]
    for i in 0..5000 {
        let (signed, mut walked) = (x[i] as i32 - 3, 0);
        while walked < x[i] as usize / 9 {
            walked += 1;
        }
        sum += match kind {
            0 => table[(signed % 100) as usize],
            1 => table[signed.min(99) as usize],
            2 => table[(x[i] as u8 as i8 >> 1) as usize],
            3 => table[(x[i] as usize & 63) | (i & 64)],
            4 => table[walked],
            _ => table[(i as u8).wrapping_sub(1).min(100) as usize],
        } as u64;
    }
    sum
}

#[twins(once())]
fn small_operands_with_wide_results(n: usize) -> impl Debug {
    let (x, mut out) = (noise(n), vec![[0u64; 6]; n]);
    #[offload]
    for i in 0..n {
        let (small, back) = (x[i] as u64 % 1000, i as i64 - 5000);
        let wrapped = (i % 7).wrapping_sub(3);
        out[i] = [
            (small << 40) / 3,
            !small >> 7,
            (back as u64) / 1000,
            wrapped as u64 % 1000,
            (back * 1_000_000_007 % 1009) as u64,
            (small.leading_zeros() + back.count_ones()) as u64 + small.pow(6) + (back as f64 * 1e6) as u64,
        ];
    }
    out
}

#[twins(sizes())]
fn outputs_that_are_nearly_overwritten(n: usize) -> impl Debug {
    let [mut gap, mut halves, mut padded, mut searched, mut read] = [0, 1, 2, 3, 4].map(|more| noise(4 * n + more));
    #[offload]
    for i in 0..n {
        if i != n / 2 {
            gap[i] = 0;
        }
        halves[i] = 0;
        halves[i + n + 1] = 0;
        for k in 0..3 {
            padded[4 * i + k] = 0;
        }
        for k in 0..4 {
            if (i ^ k) & 7 == 5 {
                break;
            }
            searched[4 * i + k] = 0;
        }
        read[2 * i] = 1;
        read[2 * i + 1] ^= read[2 * i];
    }
    (gap, halves, padded, searched, read)
}

#[twins(once())]
fn a_running_value_that_also_falls_indexes_a_table(n: usize) -> impl Debug {
    let (x, table, mut out, mut depth) = (noise(n), noise(3 * n), vec![0; n], n as i64);
    #[offload(scan(+: depth))]
    for i in 0..n {
        if x[i] < 400 {
            depth += 1;
        } else {
            depth -= 1;
        }
        out[i] = table[depth as usize];
    }
    (out, depth)
}

#[twins(once())]
fn a_gather_through_indices_that_a_guard_rejects(n: usize) -> impl Debug {
    let at: Vec<i64> = noise(n).iter().map(|&v| if v < 700 { v.into() } else { (i64::from(v) - 850) << 40 }).collect();
    let (next, table, mut out) = (noise(700), reals(1000), vec![0.5; n]);
    #[offload]
    for i in 0..n {
        if at[i] < 0 || at[i] >= 700 {
            continue;
        }
        out[i] = table[next[at[i] as usize] as usize];
    }
    out
}

#[twins(once().panics("the len is 700"))]
fn a_wild_gather_fails_without_touching_memory(n: usize) -> impl Debug {
    let at: Vec<_> = noise(n).iter().map(|&v| if v < 700 { v as usize } else { (v as usize) << 32 }).collect();
    let (next, table, mut out) = (noise(700), reals(1000), vec![0.5; n]);
    #[offload]
    for i in 0..n {
        out[i] = table[next[at[i]] as usize];
    }
    out
}

#[twins(once().panics("the len is 700"))]
fn a_failure_in_what_a_scan_adds(n: usize) -> impl Debug {
    let (at, table, mut out, mut total) = (noise(n), noise(700), vec![0; n], 0u32);
    #[offload(scan(^: total))]
    for i in 0..n {
        total ^= table[(at[i] as usize) << (at[i] / 700 * 30)];
        out[i] = total;
    }
    out
}

#[twins(each([[67, 131]]).and_if_fast([[300, 517]]))]
fn blocks_of_a_matrix_indexed_with_signed_numbers([rows, columns]: [i32; 2]) -> impl Debug {
    let (from, mut to) = (noise((rows * columns) as usize), noise((4 * rows * columns) as usize));
    #[offload]
    for r in -rows..0 {
        for c in (-columns + 1..=0).rev() {
            for half in 0..2 {
                to[((2 * (r + rows) + half) * 2 * columns - 2 * c) as usize] = from[(-c * rows - r - 1) as usize];
            }
        }
    }
    to
}
