//! How CPU threads divide a loop: scans in two passes, shared inner loops, tiles, references, and one panic for all.

use offload::{Device, Offload, offload, on};
use rayon::prelude::*;

use crate::support::on_emulator;

/// Long enough for several stretches.
const N: usize = 300_000;

/// Runs `body` on four threads, and checks that the report says `how` of each of its loops.
#[track_caller]
fn runs(how: &str, loops: usize, body: fn()) {
    let variables = [("OFFLOAD_REPORT", "1"), ("RAYON_NUM_THREADS", "4")];
    let Some(outcome) = on_emulator(&variables, || on(Device::Cpu, body)) else { return };
    outcome.assert_passed();
    assert_eq!(outcome.output.matches(how).count(), loops, "{outcome}");
}

/// Defines `$name`, which checks that its code gives the same result with and without its directive.
macro_rules! same_as_serial {
    ($name:ident, { $($before:tt)* } #[$($directive:tt)*] $code:expr, $result:expr) => {
        #[offload]
        fn $name() {
            let offloaded = { $($before)* #[$($directive)*] $code; $result };
            #[allow(clippy::needless_range_loop)]
            let serial = { $($before)* $code; $result };
            assert!(offloaded == serial, "{} differs", stringify!($name));
        }
    };
}

fn numbers() -> Vec<u32> {
    (0..N as u32).map(|i| i.wrapping_mul(2_654_435_761) >> 24).collect()
}

#[derive(Clone, Copy, PartialEq, Offload)]
struct Affine(u32, u32);

#[offload(routine)]
impl Affine {
    fn then(self, next: Self) -> Self {
        Self(self.0.wrapping_mul(next.0), self.1.wrapping_mul(next.0).wrapping_add(next.1))
    }

    fn step(&mut self) -> u32 {
        self.1 += self.0;
        self.1
    }
}

same_as_serial!(in_place, { let (mut v, mut sum) = (numbers(), 5); }
    #[offload(scan(+: sum))]
    for x in v.iter_mut() {
        sum += *x;
        *x = sum;
    }, (v, sum));

same_as_serial!(pack, { let (v, mut out, mut k, mut bins, mut odd) = (numbers(), vec![0.0f32; N], 0, [0u32; 4], Vec::new()); }
    #[offload(scan(+: k), reduce(+: bins))]
    for i in 0..N {
        // Only the store, which the first pass leaves out, makes this an `f32`, and so equal to 0.1.
        let tenth = 0.1;
        if v[i] < 20 || tenth + 1e-9 != 0.1 {
            continue;
        }
        bins[v[i] as usize % 4] += 1;
        match v[i] % 3 {
            0 => odd.push(k),
            _ => {
                let (at, value) = (k, tenth);
                out[at] = value;
                k += 1;
            }
        }
    }, (out, k, bins, odd));

same_as_serial!(two_scans, { let (v, mut top, mut map, mut out) = (numbers(), 0, Affine(1, 0), vec![0; N]); }
    #[offload(scan(max: top), scan(Affine::then: map))]
    for i in 0..N {
        let before = top;
        let before = before ^ 1;
        top = top.max(v[i] * i as u32);
        map = map.then(Affine(v[i] | 1, 3));
        out[i] = before ^ map.1;
    }, (out, top, map));

same_as_serial!(read_back, { let (mut v, mut out, mut sum) = (numbers(), vec![0; N], 0); }
    #[offload(scan(+: sum))]
    for i in 0..N {
        v[i] /= 2;
        sum += v[i];
        out[i] = sum;
    }, (v, out));

same_as_serial!(hidden_step, { let (v, mut out, mut sum) = (numbers(), vec![0; N], 0); }
    #[offload(scan(+: sum))]
    for i in 0..N {
        let mut walk = Affine(v[i], 0);
        out[i] = walk.step() + sum;
        sum += walk.1;
    }, out);

same_as_serial!(two_rows, { let (v, mut out, mut sum, mut best, mut at) = (numbers(), vec![0; N], 0, 0, 0); }
    #[offload(reduce(+: sum), reduce(max: best))]
    for row in 0..2 {
        let start = row * (N / 2);
        for j in 1..N / 2 {
            let here = v[start + j];
            out[start + j] = here + v[start + j - 1];
            sum += here;
            if here >= best {
                best = here;
                at = start + j;
            }
        }
    }, (out, sum, best, at));

same_as_serial!(two_recurrences, { let mut v = numbers(); }
    #[offload]
    for row in 0..2 {
        for j in 1..N / 2 {
            v[row * (N / 2) + j] ^= v[row * (N / 2) + j - 1];
        }
    }, v);

same_as_serial!(one_plane_vouched_for, { let (to, mut v) = (Vec::from_iter((0..N).rev()), numbers()); }
    // SAFETY: `to` is a permutation.
    #[offload(collapse(2), unsafe(independent))]
    for plane in 0..1 {
        for j in 0..N {
            v[to[plane * N + j]] ^= j as u32;
        }
    }, v);

#[test]
fn scans_take_two_passes() {
    runs("on all threads, in two passes", 3, || [in_place, pack, two_scans].iter().for_each(|case| case()));
}

#[test]
fn a_scan_that_needs_the_whole_body_keeps_to_one_thread() {
    runs("on one thread, as what it scans", 2, || [read_back, hidden_step].iter().for_each(|case| case()));
}

#[test]
fn an_inner_loop_is_shared_only_if_independent() {
    runs("share its inner loop", 2, || {
        [two_rows, two_recurrences, one_plane_vouched_for].iter().for_each(|case| case())
    });
}

/// Neither side is a multiple of a tile.
const ROWS: usize = 301;
const COLUMNS: usize = 997;

same_as_serial!(transposed, { let (v, mut out) = (numbers(), vec![0; ROWS * COLUMNS]); }
    #[offload]
    for row in 1..ROWS - 1 {
        for column in 0..COLUMNS {
            out[column * ROWS + row] ^= v[row * COLUMNS + column] ^ 1;
        }
    }, out);

same_as_serial!(permuted, { let (v, mut out, [ni, nj, nk]) = (numbers(), vec![0; N], [100, 30, 100]); }
    #[offload]
    for i in 0..ni {
        for j in 0..nj {
            let start = (i * nj + j) * nk;
            for k in 0..nk {
                out[(k * nj + j) * ni + i] ^= v[start + k];
            }
        }
    }, out);

same_as_serial!(transposed_with_last, { let (v, mut out, mut last) = (numbers(), vec![0; ROWS * COLUMNS], 0); }
    #[offload]
    for row in 0..ROWS - 1 {
        for column in 0..COLUMNS {
            out[column * ROWS + row] = v[row * COLUMNS + column];
            if row + column < 1000 {
                last = column;
            }
        }
    }, (out, last));

#[test]
fn a_transposition_is_tiled_unless_its_order_shows() {
    runs("in tiles", 2, || [transposed, permuted, transposed_with_last].iter().for_each(|case| case()));
}

#[offload(routine)]
fn set_first(items: &mut [u32], value: u32) {
    items[0] = value;
}

same_as_serial!(open_ended, { let mut v = numbers(); }
    #[offload]
    for i in 0..N {
        set_first(&mut v[i..], i as u32);
    }, v);

same_as_serial!(open_ended_with_claim, { let mut v = numbers(); }
    #[offload(independent)]
    for i in 0..N {
        let rest = &mut v[i..];
        rest[0] = i as u32;
    }, v);

same_as_serial!(open_ended_at_cursor, { let (v, mut out, mut k) = (numbers(), vec![0; N], 0); }
    #[offload(scan(+: k))]
    for i in 0..N {
        for _ in 0..v[i] % 2 {
            let rest = &mut out[k..];
            rest[0] = v[i];
            k += 1;
        }
    }, out);

same_as_serial!(shared_over_written, { let mut v = numbers(); }
    #[offload]
    for i in 0..N {
        let before = &v[..=i];
        let last = before[i];
        v[i] = last + 1;
    }, v);

same_as_serial!(exclusive_over_read, { let mut v = numbers(); }
    #[offload]
    for i in 0..N / 2 - 1 {
        let next = v[2 * i + 3];
        set_first(&mut v[2 * i..2 * i + 2], next);
    }, v);

fn pairs() -> Vec<Affine> {
    numbers().into_iter().map(|x| Affine(x, 0)).collect()
}

same_as_serial!(whole_neighbour, { let mut v = pairs(); }
    #[offload]
    for i in 1..N {
        let neighbour = &v[i - 1];
        let read = neighbour.0;
        v[i].1 = read;
    }, v);

#[test]
fn references_that_overlap_keep_to_one_thread() {
    runs("may cover what another iteration uses", 6, || {
        let before = offload::stats();
        [open_ended, open_ended_with_claim, open_ended_at_cursor].iter().for_each(|case| case());
        [shared_over_written, exclusive_over_read, whole_neighbour].iter().for_each(|case| case());
        assert_eq!((offload::stats() - before).serial_loops, 6);
    });
}

same_as_serial!(exact_rows, { let (mut v, width) = (numbers(), 100); }
    #[offload]
    for row in 1..N / width {
        let first: u32 = v[..width].iter().sum();
        v[row * width..][..width].iter_mut().for_each(|x| *x += first);
    }, v);

same_as_serial!(exact_triangle, { let (mut v, side) = (numbers(), 500); }
    #[offload]
    for row in 0..side {
        let upper = &mut v[row * side + row..(row + 1) * side];
        for x in upper.iter_mut() {
            *x = *x * 3 + row as u32;
        }
    }, v);

same_as_serial!(indexed_through, { let mut v = numbers(); }
    #[offload]
    for i in 0..N {
        v[i..][0] += i as u32;
    }, v);

same_as_serial!(exact_at_cursor, { let (v, mut out, mut k) = (numbers(), vec![0; 2 * N], 0); }
    #[offload(scan(+: k))]
    for i in 0..N {
        let pair = &mut out[k..k + 2];
        (pair[0], pair[1]) = (v[i], 7);
        k += 2;
    }, out);

same_as_serial!(field_of_neighbour, { let mut v = pairs(); }
    #[offload]
    for i in 1..N {
        let Affine(copy, _) = v[i - 1];
        let field = &v[i - 1].0;
        v[i].1 = copy + *field + v[i - 1].0.count_ones();
    }, v);

#[test]
fn exact_references_use_all_threads() {
    runs("on all threads", 5, || {
        [exact_rows, exact_triangle, indexed_through, exact_at_cursor, field_of_neighbour]
            .iter()
            .for_each(|case| case())
    });
}

#[offload]
fn slice_twice(v: &mut [u32], start: usize, len: usize) {
    #[offload]
    for i in 0..1 {
        v[start + i..][..len].fill(0);
    }
}

#[test]
#[should_panic = "range end index 3 out of range for slice of length 2"]
fn each_step_of_a_slicing_is_checked() {
    on(Device::Cpu, || slice_twice(&mut [0; 5], 3, 3));
}

#[test]
fn loops_run_from_within_the_pool() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| (0..8).into_par_iter().for_each(|_| on(Device::Cpu, in_place)));
}

#[test]
fn a_busy_pool_does_not_hold_a_loop_up() {
    runs("on all threads", 1, || {
        let finished = std::sync::Arc::new(std::sync::Barrier::new(rayon::current_num_threads() + 1));
        let of_pool = finished.clone();
        rayon::spawn_broadcast(move |_| _ = of_pool.wait());
        indexed_through();
        finished.wait();
    });
}

#[offload]
fn fail_everywhere() {
    let (mut out, mut k) = (vec![0; N], 0);
    #[offload(scan(+: k))]
    for i in 0..N {
        assert!(i % 1000 != 999, "iteration {i} gives up");
        out[k] = i;
        k += 1;
    }
}

#[offload]
fn fail_in_each_stretch() {
    let mut out = vec![0; N];
    #[offload]
    for i in 0..N {
        assert!(i % 1000 != 999, "iteration {i} gives up");
        out[i] = i * i;
    }
}

#[test]
fn only_the_earliest_panic_is_printed() {
    for body in [fail_everywhere, fail_in_each_stretch] {
        let Some(outcome) = on_emulator(&[("RAYON_NUM_THREADS", "4")], || on(Device::Cpu, body)) else { continue };
        outcome.assert_failed_with("iteration 999 gives up");
        assert_eq!(outcome.output.matches("panicked at").count(), 1, "{outcome}");
    }
}
