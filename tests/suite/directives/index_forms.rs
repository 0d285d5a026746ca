//! The launch test, for indices that are split by `/` and `%`, made by routines, tiled or coloured.

use super::dependence::LONG;
use super::*;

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
