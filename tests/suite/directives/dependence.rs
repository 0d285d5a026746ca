//! The launch test: which loops may run in parallel, when that turns on values known only at run time.

use super::*;

/// Long enough that CPU threads do not skip the test.
pub const LONG: usize = 5000;

#[twins]
fn shifted([write, read]: [usize; 2]) -> impl Debug {
    let mut v = noise(3 * LONG);
    #[offload]
    for i in 0..LONG {
        v[i + write] = v[i + read] + 1;
    }
    v
}

#[test]
fn shifts_are_tested_to_the_element() {
    each([[9, 9], [0, LONG], [LONG, 0]]).compare(shifted, plain_shifted);
    each([[1, 0], [0, 1], [0, LONG - 1], [LONG - 1, 0]]).runs_serially().compare(shifted, plain_shifted);
}

#[twins]
fn pitched([rows, columns, pitch]: [usize; 3]) -> impl Debug {
    let mut v = noise(rows * pitch + columns);
    #[offload]
    for r in 0..rows {
        for c in 0..columns {
            v[r * pitch + c] = (v[r * pitch + c] * 3 + r as u32) % 1009;
        }
    }
    v
}

#[test]
fn rows_may_touch_but_not_overlap() {
    each([[70, 90, 90], [70, 90, 91], [1, 6000, 0]]).compare(pitched, plain_pitched);
    each([[70, 90, 89], [70, 90, 0]]).runs_serially().compare(pitched, plain_pitched);
}

#[twins]
fn mirrored(trips: usize) -> impl Debug {
    let (n, mut v) = (2 * LONG, noise(2 * LONG));
    #[offload]
    for i in 0..trips {
        (v[i], v[n - 1 - i]) = (v[n - 1 - i], v[i] + 1);
    }
    v
}

#[test]
fn a_reversal_may_not_pass_the_middle() {
    each([LONG]).compare(mirrored, plain_mirrored);
    each([LONG + 1]).runs_serially().compare(mirrored, plain_mirrored);
}

#[twins(each([0, 1, 2, 3]))]
fn red_points_read_black_ones(parity: usize) -> impl Debug {
    let mut v = reals(2 * LONG + 8);
    #[offload]
    for i in (1 + parity..2 * LONG).step_by(2) {
        v[i] = 0.5 * (v[i - 1] + v[i + 1]);
    }
    v
}

#[twins]
fn eliminated([first, pivot]: [usize; 2]) -> impl Debug {
    let mut m = Array::from(reals(100 * 80)).reshape([100, 80]);
    #[offload]
    for r in first..100 {
        for c in 0..80 {
            m[[r, c]] -= 0.5 * m[[pivot, c]];
        }
    }
    m
}

#[test]
fn a_pivot_row_must_lie_outside_the_written_rows() {
    each([[4, 3]]).compare(eliminated, plain_eliminated);
    each([[3, 3], [3, 99]]).runs_serially().compare(eliminated, plain_eliminated);
}

#[twins]
fn narrowed(n: usize) -> impl Debug {
    let mut v = vec![0; 1 << 16];
    #[offload]
    for i in 0..n {
        v[i as u16 as usize] += i;
    }
    v
}

#[test]
fn a_cast_may_not_wrap_the_index() {
    each([1 << 16]).compare(narrowed, plain_narrowed);
    each([(1 << 16) + 1]).runs_serially().compare(narrowed, plain_narrowed);
}

#[twins(each([0]).runs_serially())]
fn a_serial_run_still_reduces_and_privatizes(stride: usize) -> impl Debug {
    let (mut v, mut sum, mut last) = (Array::from(noise(LONG)), 1u64, 0);
    #[offload(reduce(+: sum))]
    for i in 0..LONG {
        last = v[i * stride];
        v[i * stride] = (last * 7 + 1) % 1009;
        sum += last as u64;
    }
    (v, sum, last)
}

#[twins(once())]
fn a_periodic_shift(n: usize) -> impl Debug {
    let (from, mut to) = (noise(n), vec![0; n]);
    #[offload]
    for i in 0..n {
        to[(i + 7) % n] = from[i];
    }
    to
}

#[twins(once().runs_serially())]
fn a_shift_that_wraps_more_than_once(n: usize) -> impl Debug {
    let (from, mut to) = (noise(n), vec![0; n - 1]);
    #[offload]
    for i in 0..n {
        to[(i + 7) % (n - 1)] = from[i];
    }
    to
}

fn interior(n: usize) -> std::ops::Range<usize> {
    1..n - 1
}

#[twins(once().loops(2))]
fn ranges_that_the_header_does_not_spell(n: usize) -> impl Debug {
    let (from, mut to) = (noise(n), vec![0; n]);
    let inside = 2..n - 2;
    #[offload]
    for i in inside {
        to[i] = from[i - 2];
    }
    #[offload]
    for i in interior(n) {
        to[i] += from[i + 1];
    }
    to
}
