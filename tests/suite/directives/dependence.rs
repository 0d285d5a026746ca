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

#[twins(each([[70, 90], [1, 6000], [6000, 1]]).loops(3))]
fn a_quotient_and_a_remainder_give_back_the_counter([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut grid) = (noise(rows * columns), Array::from(noise(rows * columns)).reshape([rows, columns]));
    let (mut turned, mut by_bits) = (vec![0; rows * columns], vec![0; 8192]);
    #[offload]
    for t in 0..rows * columns {
        grid[[t / columns, t % columns]] += x[t];
    }
    #[offload]
    for t in 0..rows * columns {
        let i = t / columns;
        turned[(t - i * columns) * rows + i] = x[t];
    }
    #[offload]
    for t in 0..LONG as i32 {
        by_bits[((t & 63) * 128 + (t >> 6)) as usize] += t;
    }
    (grid, turned, by_bits)
}

#[twins]
fn split([count, divisor, pitch]: [usize; 3]) -> impl Debug {
    let mut v = noise(3 * LONG);
    #[offload]
    for t in 0..count {
        let (i, j) = (t / divisor, t % divisor);
        v[j * pitch + i] = (v[j * pitch + i] * 3 + t as u32) % 1009;
    }
    v
}

#[test]
fn the_quotients_must_fit_the_pitch() {
    each([[6300, 90, 70], [6299, 90, 71]]).compare(split, plain_split);
    each([[6301, 90, 70], [6300, 90, 69]]).runs_serially().compare(split, plain_split);
    each([[6300, 0, 70]]).panics("divide by zero").compare(split, plain_split);
}

#[twins]
fn split_in_three([nx, ny, nz, period]: [usize; 4]) -> impl Debug {
    let (mut a, mut b) = (noise(nx * ny * nz), noise(nx * ny * nz));
    #[offload]
    for t in 0..nx * ny * nz {
        let (i, j, k) = (t / (ny * nz), t / nz % period, t % nz);
        a[(k * ny + j) * nx + i] += t as u32;
        b[(t % (ny * nz) / nz * nz + k) * nx + i] += t as u32;
    }
    (a, b)
}

#[test]
fn a_split_in_three_must_lose_nothing() {
    each([[17, 19, 23, 19]]).compare(split_in_three, plain_split_in_three);
    each([[17, 19, 23, 18]]).runs_serially().compare(split_in_three, plain_split_in_three);
}

#[twins]
fn split_signed(first: i32) -> impl Debug {
    let mut v = noise(3 * LONG);
    #[offload]
    for t in first..first + LONG as i32 {
        v[(t / 4 * 4 + (t % 4 + 4) % 4 + 8) as usize] += (t + 8) as u32;
    }
    v
}

#[twins]
fn split_narrowed(n: usize) -> impl Debug {
    let mut v = vec![0; 1 << 17];
    #[offload]
    for t in 0..n {
        v[(t as u16 % 256) as usize * 512 + (t as u16 / 256) as usize] += t;
    }
    v
}

#[test]
fn a_dividend_may_not_wrap_or_pass_zero() {
    each([0]).compare(split_signed, plain_split_signed);
    each([-1]).runs_serially().compare(split_signed, plain_split_signed);
    each([1 << 16]).compare(split_narrowed, plain_split_narrowed);
    each([(1 << 16) + 1]).runs_serially().compare(split_narrowed, plain_split_narrowed);
}

#[derive(Clone, Copy, Offload)]
struct Layout {
    columns: usize,
    pitch: usize,
}

#[offload(routine)]
impl Layout {
    fn position(&self, t: usize) -> (usize, usize) {
        (t / self.columns, t % self.columns)
    }

    fn index(self, i: usize, j: usize) -> usize {
        i * self.pitch + j
    }
}

#[twins]
fn indexed_by_routines(pitch: usize) -> impl Debug {
    let (layout, mut v) = (Layout { columns: 90, pitch }, noise(2 * LONG));
    #[offload]
    for t in 0..LONG {
        let (i, j) = layout.position(t);
        v[layout.index(i, j)] = (v[layout.index(i, j)] * 3 + t as u32) % 1009;
    }
    v
}

#[test]
fn the_launch_test_sees_into_routines() {
    each([90, 100]).compare(indexed_by_routines, plain_indexed_by_routines);
    each([89]).runs_serially().compare(indexed_by_routines, plain_indexed_by_routines);
}

#[offload(routine)]
fn look_up(table: &[u32], i: usize) -> usize {
    table[i] as usize
}

#[twins(each([LONG]).runs_serially())]
fn a_routine_that_reads_its_index_from_data(n: usize) -> impl Debug {
    let (table, mut v) = (&noise(n)[..], vec![0; 1000]);
    #[offload]
    for i in 0..n {
        v[look_up(table, i)] = i;
    }
    v
}

#[twins]
fn tiled([n, m, step, side, pitch]: [usize; 5]) -> impl Debug {
    let (x, mut flat, mut grid) = (noise(n * m), noise(n * m), Array::from(noise(n * m)).reshape([m, n]));
    #[offload]
    for ib in (0..n).step_by(step) {
        for jb in (0..m).step_by(step) {
            for i in ib..(ib + side).min(n) {
                for j in jb..(jb + side).min(m) {
                    flat[j * pitch + i] = (flat[j * pitch + i] * 3 + x[i * m + j]) % 1009;
                    grid[[j, i]] += x[i * m + j];
                }
            }
        }
    }
    (flat, grid)
}

#[test]
fn tiles_may_be_ragged_but_not_overlap() {
    each([[70, 90, 16, 16, 70], [64, 96, 16, 16, 64]]).compare(tiled, plain_tiled);
    each([[70, 90, 16, 17, 70], [70, 90, 16, 16, 69]]).runs_serially().compare(tiled, plain_tiled);
}

#[twins(each([LONG]))]
fn tiles_within_tiles(n: usize) -> impl Debug {
    let mut v = noise(n);
    #[offload]
    for outer in (0..n).step_by(96) {
        let end = n.min(outer + 96);
        for inner in (outer..end).step_by(10) {
            for i in (inner..end.min(inner + 10)).rev() {
                v[i] += inner as u32;
            }
        }
    }
    v
}

#[twins(each([40, 41]).loops(8))]
fn red_black_sweeps(n: usize) -> impl Debug {
    let (mut grid, mut flat) = (Array::from(reals(n * n)).reshape([n, n]), reals(n * n));
    let (mut cube, mut sieved) = (Array::from(reals(6 * 7 * n)).reshape([6, 7, n]), grid.clone());
    for colour in 0..2 {
        #[offload]
        for i in 1..n - 1 {
            for j in (1 + (i + colour) % 2..n - 1).step_by(2) {
                grid[[i, j]] = 0.25 * (grid[[i - 1, j]] + grid[[i + 1, j]] + grid[[i, j - 1]] + grid[[i, j + 1]]);
            }
        }
        #[offload]
        for i in 1..n - 1 {
            for j in (1 + ((i + colour) & 1)..n - 1).step_by(2) {
                let at = i * n + j;
                flat[at] = 0.25 * (flat[at - n] + flat[at + n] + flat[at - 1] + flat[at + 1]);
            }
        }
        #[offload]
        for i in 1..5 {
            for j in 1..6 {
                for k in (1 + (i + j + colour) % 2..n - 1).step_by(2) {
                    let across = cube[[i - 1, j, k]] + cube[[i + 1, j, k]] + cube[[i, j - 1, k]] + cube[[i, j + 1, k]];
                    cube[[i, j, k]] = (across + cube[[i, j, k - 1]] + cube[[i, j, k + 1]]) / 6.0;
                }
            }
        }
        #[offload(collapse(2))]
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                if (i + j) % 2 == colour {
                    sieved[[i, j]] = sieved[[i - 1, j]] + sieved[[i + 1, j]] - sieved[[i, j - 1]] - sieved[[i, j + 1]];
                }
            }
        }
    }
    (grid, flat, cube, sieved)
}

#[twins(each([71]))]
fn split_counters_that_are_then_tiled_or_coloured(n: usize) -> impl Debug {
    let (mut u, across) = (reals(n * n), n.div_ceil(16));
    #[offload(region)]
    for colour in 0..2 {
        #[offload]
        for tile in 0..across * across {
            let (top, left) = (tile / across * 16, tile % across * 16);
            for i in top..n.min(top + 16) {
                for j in left..n.min(left + 16) {
                    u[j * n + i] += tile as f64;
                }
            }
        }
        #[offload]
        for t in 0..n * n {
            let (i, j) = (t / n, t % n);
            if i > 0 && j > 0 && (i + j) % 2 == colour {
                u[t] += u[t - n] - u[t - 1];
            }
        }
    }
    u
}

/// It reads the point that is `down` rows and `right` columns away, with rows that wrap around.
#[twins]
fn periodic_sweep([rows, down, right]: [usize; 3]) -> impl Debug {
    let mut u = reals(rows * 64);
    #[offload]
    for i in 0..rows {
        for j in (i % 2..62).step_by(2) {
            u[i * 64 + j] += u[(i + down) % rows * 64 + j + right];
        }
    }
    u
}

/// It takes every other point of the flat array, which is a chequerboard only if the width is odd.
#[twins]
fn alternating_sweep(width: usize) -> impl Debug {
    let mut u = reals(2 * LONG);
    #[offload]
    for t in width..LONG + width {
        if t % 2 != 1 {
            u[t] = 0.25 * (u[t - width] + u[t + width] + u[t - 1] + u[t + 1]);
        }
    }
    u
}

#[test]
fn a_sweep_may_not_read_its_own_colour() {
    each([[40, 1, 0], [40, 2, 1]]).compare(periodic_sweep, plain_periodic_sweep);
    each([[41, 1, 0], [40, 1, 1], [40, 2, 0]]).runs_serially().compare(periodic_sweep, plain_periodic_sweep);
    each([71]).compare(alternating_sweep, plain_alternating_sweep);
    each([70]).runs_serially().compare(alternating_sweep, plain_alternating_sweep);
}

/// Three levels, which write one affine index and read another. Each is three coefficients and an offset.
#[derive(Clone, Copy, Debug)]
struct Nest {
    extents: [i64; 3],
    write: [i64; 4],
    read: [i64; 4],
    /// Mostly 0. Any other makes a divisor, a tile or a colour slightly wrong.
    slips: [i64; 4],
}

const CELLS: usize = 4000;

#[offload(routine)]
fn element(form: &[i64; 4], [i, j, k]: [i64; 3]) -> usize {
    (form[0] * i + form[1] * j + form[2] * k + form[3]) as usize
}

/// One way to go through the points of a nest.
struct Walk {
    run: fn(Nest) -> Vec<u32>,
    plain: fn(Nest) -> Vec<u32>,
    /// Each point that it visits, after the outer loop's variable there.
    points: fn(Nest) -> Vec<(i64, [i64; 3])>,
}

/// The [`Walk`] of three loops, given patterns for the extents and the slips, and the point that they visit if any.
macro_rules! walk {
    (
        $extents:pat, $slips:pat,
        for $a:ident in $first:expr, for $b:ident in $second:expr, for $c:ident in $third:expr,
        if $is_visited:expr => $point:expr
    ) => {{
        #[twins]
        fn run(Nest { extents: $extents, slips: $slips, write, read }: Nest) -> Vec<u32> {
            let mut v: Vec<u32> = (0..CELLS as u32).collect();
            #[offload]
            for $a in $first {
                for $b in $second {
                    for $c in $third {
                        if $is_visited {
                            let [i, j, k] = $point;
                            let seen = v[element(&read, [i, j, k])].wrapping_mul(31);
                            v[element(&write, [i, j, k])] = seen.wrapping_add((i + 9 * j + k) as u32);
                        }
                    }
                }
            }
            v
        }
        let points = |Nest { extents: $extents, slips: $slips, .. }| {
            let mut points = Vec::new();
            for $a in $first {
                for $b in $second {
                    points.extend($third.filter_map(|$c| $is_visited.then(|| ($a, $point))));
                }
            }
            points
        };
        Walk { run, plain: plain_run, points }
    }};
}

const BOXED: Walk = walk!([ni, nj, nk], _, for i in 0..ni, for j in 0..nj, for k in 0..nk, if true => [i, j, k]);

const SPLIT: Walk = walk!([ni, nj, nk], [a, b, c, first], for t in first..ni * nj * nk, for _j in 0..1, for _k in 0..1,
    if true => [t / (nj * nk + a).max(1), t / nk % (nj + b).max(1), t % (nk + c).max(1)]);

const TILED: Walk = walk!([ni, nj, nk], [a, b, c, d], for ib in (0..ni).step_by((2 + a) as usize),
    for i in (ib + b).max(0)..(ib + 2 + c).min(ni + d), for t in 0..nj * nk, if true => [i, t / nk, t % nk]);

const STRIDED: Walk = walk!([ni, nj, nk], [a, b, c, d], for i in 0..ni, for j in 0..nj,
    for k in ((i * (1 + a) + j + b) % (2 + c)..nk).step_by((2 + d) as usize), if true => [i, j, k]);

const SIEVED: Walk = walk!([ni, nj, nk], [a, b, c, d], for i in 0..ni, for j in 0..nj, for k in 0..nk,
    if (i * (1 + a) + j + k + b) % (2 + c) == d => [i, j, k]);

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
        match within(0, 5) {
            0 => {}
            1 => read[3] += within(-3, 3),
            2 => read[3] += (span + within(-3, 1)) * [1, -1][within(0, 1) as usize],
            3 => read[within(0, 2) as usize] += within(-2, 2),
            4 => read[3] += write[within(0, 2) as usize] * [1, -1][within(0, 1) as usize],
            _ => read = [within(-9, 9), within(-9, 9), within(-9, 9), write[3] + within(-60, 60)],
        }
        Self { extents, write, read, slips: [(); 4].map(|()| [-1, 1, 0, 0, 0, 0, 0, 0][within(0, 7) as usize]) }
    }
}

impl Walk {
    /// By brute force: whether an outer iteration touches an element that another writes.
    fn is_dependent(&self, nest: Nest) -> bool {
        let points = (self.points)(nest);
        let writers: HashMap<_, _> =
            points.iter().map(|&(outer, point)| (element(&nest.write, point), outer)).collect();
        points.into_iter().any(|(outer, point)| {
            [nest.write, nest.read].iter().any(|form| writers.get(&element(form, point)).is_some_and(|&by| by != outer))
        })
    }

    fn assert_sound_and_useful(&self, nests: u32) {
        // The suite's repeats on other devices would learn nothing new.
        let nests = if std::env::var_os("OFFLOAD_DEVICE").is_some() { nests / 4 } else { nests };
        let (mut random, mut independent, mut accepted) = (Random(6), 0, 0);
        for _ in 0..nests {
            let (nest, before) = (Nest::random(&mut random), stats());
            // Every device makes the same test, and this one needs no kernels.
            on(Device::Cpu, || (self.run)(nest));
            let (in_parallel, is_dependent) = ((stats() - before).serial_loops == 0, self.is_dependent(nest));
            assert!(!(in_parallel && is_dependent), "{nest:?} ran in parallel");
            independent += u32::from(!is_dependent);
            accepted += u32::from(in_parallel);
        }
        assert!((nests / 8..nests * 7 / 8).contains(&independent), "{independent} nests are independent");
        assert!(4 * accepted > 3 * independent, "only {accepted} of {independent} independent nests ran in parallel");
    }
}

#[test]
fn a_dependent_nest_is_never_called_independent() {
    BOXED.assert_sound_and_useful(5000);
}

#[test]
fn nor_is_one_that_is_split_tiled_or_coloured() {
    [SPLIT, TILED, STRIDED, SIEVED].iter().for_each(|walk| walk.assert_sound_and_useful(150));
}

/// A GPU also decides how many of the inner levels to collapse.
#[test]
fn random_nests_give_the_serial_answer() {
    let mut random = Random(7);
    for (walk, if_slow) in [(BOXED, 40), (SPLIT, 3), (TILED, 3), (STRIDED, 3), (SIEVED, 3)] {
        for _ in 0..if crate::support::is_slow() { if_slow } else { 5 * if_slow } {
            let nest = Nest::random(&mut random);
            assert_same(&(walk.run)(nest), &(walk.plain)(nest), nest);
        }
    }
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
