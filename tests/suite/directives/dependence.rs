//! The launch test: which loops may run in parallel, when that turns on values known only at run time.

use super::cases::assert_same;
use super::inputs::Random;
use super::*;
use offload::{Device, on, stats};
use std::collections::HashMap;

/// Long enough that CPU threads do not skip the test.
const LONG: usize = 5000;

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

/// Three levels, which write one affine index and read another. Each is three coefficients and an offset.
#[derive(Clone, Copy, Debug)]
struct Nest {
    extents: [i64; 3],
    write: [i64; 4],
    read: [i64; 4],
}

const CELLS: usize = 4000;

#[twins]
fn run_nest(Nest { extents: [ni, nj, nk], write: [wi, wj, wk, w], read: [ri, rj, rk, r] }: Nest) -> Vec<u32> {
    let mut v: Vec<u32> = (0..CELLS as u32).collect();
    #[offload]
    for i in 0..ni {
        for j in 0..nj {
            for k in 0..nk {
                let seen = v[(ri * i + rj * j + rk * k + r) as usize];
                v[(wi * i + wj * j + wk * k + w) as usize] = seen.wrapping_mul(31).wrapping_add((i + 9 * j + k) as u32);
            }
        }
    }
    v
}

impl Nest {
    /// Mostly near the edge between dependent and independent, where a mistake would be.
    fn random(random: &mut Random) -> Self {
        let mut within = |low: i64, high: i64| low + random.below((high - low + 1) as u64) as i64;
        let extents = [within(2, 6), within(1, 5), within(1, 5)];
        let (mut write, mut span, first) = ([0, 0, 0, CELLS as i64 / 2], within(1, 2), within(0, 2));
        for level in (first..first + 3).map(|level| level as usize % 3) {
            write[level] = (span + within(-1, 1)) * [1, 1, -1][within(0, 2) as usize];
            span += write[level].abs() * (extents[level] - 1);
        }
        let mut read = write;
        match within(0, 4) {
            0 => {}
            1 => read[3] += within(-3, 3),
            2 => read[3] += (span + within(-3, 1)) * [1, -1][within(0, 1) as usize],
            3 => read[within(0, 2) as usize] += within(-2, 2),
            _ => read = [within(-9, 9), within(-9, 9), within(-9, 9), write[3] + within(-60, 60)],
        }
        Self { extents, write, read }
    }

    /// By brute force: whether an outer iteration touches an element that another writes.
    fn is_dependent(&self) -> bool {
        let [ni, nj, nk] = self.extents;
        let points = || (0..ni * nj * nk).map(|at| [at / (nj * nk), at / nk % nj, at % nk]);
        let element = |[a, b, c, d]: [i64; 4], [i, j, k]: [i64; 3]| a * i + b * j + c * k + d;
        let writers: HashMap<_, _> = points().map(|point| (element(self.write, point), point[0])).collect();
        let clashes = |form, point: [i64; 3]| writers.get(&element(form, point)).is_some_and(|&i| i != point[0]);
        points().any(|point| clashes(self.write, point) || clashes(self.read, point))
    }
}

#[test]
fn a_dependent_nest_is_never_called_independent() {
    let (mut random, mut independent, mut accepted) = (Random(6), 0, 0);
    for _ in 0..5000 {
        let (nest, before) = (Nest::random(&mut random), stats());
        // Every device makes the same test, and this one needs no kernels.
        on(Device::Cpu, || run_nest(nest));
        let in_parallel = (stats() - before).serial_loops == 0;
        assert!(!(in_parallel && nest.is_dependent()), "{nest:?} ran in parallel");
        independent += u32::from(!nest.is_dependent());
        accepted += u32::from(in_parallel);
    }
    assert!((1000..4000).contains(&independent), "{independent} nests are independent");
    assert!(2 * accepted > independent, "only {accepted} of {independent} independent nests ran in parallel");
}

/// A GPU also decides how many of the inner levels to collapse.
#[test]
fn random_nests_give_the_serial_answer() {
    let mut random = Random(7);
    for _ in 0..if crate::support::is_slow() { 40 } else { 200 } {
        let nest = Nest::random(&mut random);
        assert_same(&run_nest(nest), &plain_run_nest(nest), nest);
    }
}
