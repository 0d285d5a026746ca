//! The launch test against brute force, on random nests.

use super::cases::assert_same;
use super::inputs::Random;
use super::*;
use offload::{Device, on, stats};
use std::collections::HashMap;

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

    /// At least one nest in `rarest` must be of each kind, dependent and independent. A small sample strays further.
    fn assert_sound_and_useful(&self, nests: u32, rarest: u32) {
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
        assert!(
            (nests / rarest..nests * (rarest - 1) / rarest).contains(&independent),
            "{independent} nests are independent"
        );
        assert!(4 * accepted > 3 * independent, "only {accepted} of {independent} independent nests ran in parallel");
    }
}

#[test]
fn a_dependent_nest_is_never_called_independent() {
    BOXED.assert_sound_and_useful(5000, 5);
}

#[test]
fn nor_is_one_that_is_split_tiled_or_coloured() {
    [SPLIT, TILED, STRIDED, SIEVED].iter().for_each(|walk| walk.assert_sound_and_useful(150, 8));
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
