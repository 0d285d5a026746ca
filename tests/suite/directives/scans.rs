//! `scan`, and routines as operators.

use super::*;
use num_complex::Complex64;

/// More than 1024 tiles, where tiles are combined in two levels.
pub const MANY_TILES: usize = 20_000_003;

#[twins(boundaries().scheduled(&["in one ordered pass"]))]
fn before_and_after_the_update(n: usize) -> impl Debug {
    let (x, mut before, mut after, mut total) = (noise(n), vec![0; n], vec![0; n], 17u32);
    #[offload(scan(+: total))]
    for i in 0..n {
        before[i] = total;
        total += x[i];
        after[i] = total;
    }
    (total, before, after)
}

#[twins(each([40_001]).and_at_full_size([MANY_TILES]))]
fn across_many_tiles(n: usize) -> impl Debug {
    let (mut out, mut whole, mut real) = (vec![0u64; n], 5u64, 0.5f64);
    #[offload(scan(+: whole, real))]
    for i in 0..n {
        whole += i as u64 % 1021;
        real += (i % 7) as f64;
        out[i] = whole ^ real.to_bits();
    }
    (whole, real, digest(out))
}

#[twins(sizes())]
fn several_operators_share_a_loop(n: usize) -> impl Debug {
    let (x, mut out) = (noise(n), vec![(0, 0, 0, false, Complex64::ZERO); n]);
    let (mut byte, mut top, mut product, mut clean, mut z, mut area) = (3u8, -1i16, 1u64, true, Complex64::I, 0u64);
    #[offload(scan(^: byte), scan(max: top), scan(*: product), scan(&&: clean), scan(+: z), reduce(+: area))]
    for i in 0..n {
        byte ^= x[i] as u8;
        top = top.max((x[i] as usize + i / 16) as i16);
        product = product.wrapping_mul(x[i] as u64 | 1);
        clean &= i < 5000 || x[i] != 3;
        z += Complex64::new(x[i] as f64, -1.0);
        area += top as u64;
        out[i] = (byte, top, product, clean, z);
    }
    (byte, top, product, clean, z, area, out)
}

#[twins(sizes())]
fn several_updates_in_one_iteration(n: usize) -> impl Debug {
    let (x, mut out, mut level) = (noise(n), vec![[0; 3]; n], 0i64);
    #[offload(scan(+: level))]
    for i in 0..n {
        level += 1;
        if x[i] % 5 == 0 {
            continue;
        }
        for k in 0..x[i] as usize % 4 {
            level -= k as i64;
            out[i][k] = level;
        }
    }
    (level, out)
}

#[twins(sizes().loops(2))]
fn in_place_and_backwards(n: usize) -> impl Debug {
    let (mut x, mut total, mut low) = (noise(n + 3), 0, u32::MAX);
    #[offload(scan(+: total))]
    for i in 3..n + 3 {
        let own = x[i];
        x[i] = total;
        total += own;
    }
    #[offload(scan(min: low))]
    for v in x[1..].iter_mut().rev() {
        low = low.min(*v % 10_007);
        *v = low;
    }
    (total, low, x)
}

#[twins(each([[67, 131]]).and_if_fast([[1, 9000], [9000, 1], [3, 100_001]]))]
fn a_nest_scans_in_its_own_order([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut out, mut total) = (noise(rows * columns), vec![0; rows * columns], 0);
    #[offload(scan(+: total))]
    for c in 0..columns {
        for r in 0..rows {
            total += x[r * columns + c];
            out[r * columns + c] = total;
        }
    }
    (total, out)
}

#[twins(each([0, 1, 255, 4096, 9000, 9001]))]
fn nothing_happens_after_the_flag_is_raised(bad: usize) -> impl Debug {
    let (x, mut y, mut ierr, mut done, mut last) = (noise(bad + 1), vec![0; 9001], 0, 0, 0);
    #[offload(scan(max: ierr), reduce(+: done))]
    for i in 0..9001 {
        if i == bad {
            ierr = 1;
        }
        if ierr > 0 {
            continue;
        }
        // Out of bounds for most of the iterations that the flag stops.
        y[i] = x[i];
        done += 1;
        last = i;
    }
    (y, ierr, done, last)
}

#[twins(once().panics("passed 4000000 at"))]
fn a_failure_that_depends_on_the_running_value(n: usize) -> impl Debug {
    let (x, mut total) = (noise(n), 0);
    #[offload(scan(+: total))]
    for i in 0..n {
        total += x[i];
        assert!(total < 4_000_000, "passed 4000000 at {i}, with {total}");
    }
    total
}

/// The product of 2 x 2 matrices, which is associative and not commutative.
#[offload(routine)]
pub fn times(a: [u32; 4], b: [u32; 4]) -> [u32; 4] {
    let entry = |r: usize, c: usize| a[2 * r].wrapping_mul(b[c]).wrapping_add(a[2 * r + 1].wrapping_mul(b[2 + c]));
    [entry(0, 0), entry(0, 1), entry(1, 0), entry(1, 1)]
}

#[twins(boundaries().and_at_full_size([MANY_TILES]))]
fn a_routine_reduces_in_order(n: usize) -> impl Debug {
    let mut whole = [2, 1, 1, 1];
    #[offload(reduce(times: whole))]
    for i in 0..n {
        // Whole warps and blocks have nothing to give.
        if i % 3000 < 1200 && i % 5 != 0 {
            whole = times(whole, [i as u32, 1, 1, 0]);
        }
    }
    whole
}

/// A sum that restarts at each marked element.
#[offload(routine)]
fn segmented(a: (bool, u32), b: (bool, u32)) -> (bool, u32) {
    if b.0 { b } else { (a.0, a.1 + b.1) }
}

#[twins(sizes())]
fn a_routine_scans_in_order(n: usize) -> impl Debug {
    let (x, mut out, mut run, mut so_far) = (noise(n), vec![(0, 0); n], (false, 9), [1, 0, 0, 1]);
    #[offload(scan(segmented: run), scan(times: so_far))]
    for i in 0..n {
        let before = so_far[1];
        run = segmented(run, (x[i] == 0, x[i]));
        if x[i] > 900 {
            so_far = times(so_far, [x[i], 1, 1, 0]);
        }
        out[i] = (run.1, before);
    }
    (run, so_far, out)
}

#[test]
#[offload]
fn float_scans_repeat() {
    let n = if crate::support::at_full_size() { MANY_TILES } else { 30_001 };
    let mut runs = Vec::new();
    for _ in 0..4 {
        let (mut out, mut total) = (vec![0; n], 0.0f32);
        #[offload(scan(+: total))]
        for i in 0..n {
            total += 0.1 + (i % 10) as f32;
            out[i] = total.to_bits() as u64;
        }
        assert!((total / (4.6 * n as f32) - 1.0).abs() < 1e-3, "{total}");
        runs.push(digest(out));
    }
    assert_eq!(runs, [runs[0]; 4]);
}
