//! Loops over iterators, and iterators in a loop's body.

use super::*;

#[twins(sizes().scheduled(&["vector accesses to", "no checks"]))]
fn zip_stops_at_the_shortest(n: usize) -> impl Debug {
    let (a, b, mut out) = (noise(n + 7), Array::from(noise(n)), noise(n + 3));
    #[offload]
    for ((out, a), &b) in out.iter_mut().zip(&a).zip(b.iter()) {
        *out ^= a & b;
    }
    out
}

#[twins(sizes().loops(3))]
fn the_order_of_adaptors_matters(n: usize) -> impl Debug {
    let (x, mut a, mut b, mut c) = (noise(n + 9), vec![0; n + 20], vec![0; n + 20], vec![0; n + 20]);
    #[offload]
    for (k, (i, v)) in a.iter_mut().enumerate().skip(3).step_by(4).rev().enumerate() {
        *v = 1000 * k + i;
    }
    #[offload]
    for (v, x) in b.iter_mut().zip(x.iter().copied()).rev().skip(2).take(n + 1) {
        *v = x;
    }
    #[offload]
    for (v, i) in c.iter_mut().rev().take(n + 5).step_by(3).zip((5..n + 9).rev()) {
        *v = i;
    }
    (a, b, c)
}

#[twins(each([[9001, 7], [9001, 1], [9001, 4000]]).loops(2).or_empty([3, 4]))]
fn chunks_leave_the_remainder_and_windows_overlap([n, width]: [usize; 2]) -> impl Debug {
    let (x, mut y, mut rises) = (noise(n), noise(n), 0);
    #[offload]
    for (to, from) in y.chunks_exact_mut(width).zip(x.chunks_exact(width).rev()) {
        for (to, from) in to.iter_mut().zip(from.iter().rev()) {
            *to += from;
        }
    }
    #[offload(reduce(+: rises))]
    for window in y.windows(width) {
        rises += u32::from(window[0] < window[window.len() - 1]);
    }
    (y, rises)
}

#[twins(each([[9000, 9000], [usize::MAX, 5], [5, 0]]).launches(0))]
fn skipping_or_taking_everything([skipped, taken]: [usize; 2]) -> impl Debug {
    let mut x = noise(9000);
    #[offload]
    for v in x.iter_mut().skip(skipped).take(taken) {
        *v = 0;
    }
    x
}

#[twins(once())]
fn chains_in_the_body(n: usize) -> impl Debug {
    let (x, mut out) = (noise(n + 6), vec![(0, 0.0, 0.0, false, false, 0); n]);
    #[offload]
    for i in 0..n {
        let near = &x[i..i + i % 7];
        let odd = near.iter().enumerate().filter(|(_, v)| **v % 2 == 1).map(|(k, v)| k as u32 * v).sum::<u32>();
        let thirds: f64 = near.iter().rev().map(|&v| v as f64 / 3.0).sum();
        let product: f32 = near.iter().zip(1..4).map(|(&v, k)| v as f32 / k as f32).product();
        let mut looked_at = 0;
        let any = near.iter().any(|&v| {
            looked_at += 1;
            v > 700
        });
        out[i] = (odd, thirds, product, any, near.windows(2).all(|pair| pair[0] <= pair[1]), looked_at);
    }
    out
}

#[twins(each([[67, 131]]))]
fn a_nest_of_iterators([rows, columns]: [usize; 2]) -> impl Debug {
    let (mut grid, weights, mut top) = (reals(rows * columns), reals(columns), 0.0f64);
    #[offload(reduce(max: top))]
    for (r, row) in grid.chunks_exact_mut(columns).enumerate() {
        for (cell, weight) in row.iter_mut().zip(&weights) {
            *cell = *cell * weight + r as f64;
            top = top.max(*cell);
        }
    }
    (grid, top)
}

#[derive(Clone, Copy, Offload)]
struct Rotation([[f64; 2]; 2]);

#[offload(routine)]
impl Rotation {
    fn row(&self, at: usize) -> (f64, f64) {
        (self.0[at][0], self.0[at][1])
    }
}

#[twins(each([[67, 131], [9001, 2]]))]
fn rows_of_an_array([rows, columns]: [usize; 2]) -> impl Debug {
    let (from, turn) = (Array::from(reals(rows * columns * 2)).reshape([rows, columns, 2]), Rotation([[0.6, 0.8]; 2]));
    let mut to = Array::filled([rows, columns], 1.0);
    #[offload]
    for r in 0..rows {
        let first = to.row(r)[0];
        for (cell, pair) in to.row_mut(r).iter_mut().zip(from.row(rows - 1 - r).chunks(2)) {
            let (x, y) = turn.row(r % 2);
            *cell = first + x * pair[0] + y * pair[1];
        }
        to[[r, 1]] += to.row(r).len() as f64;
    }
    to
}

#[twins(each([5000]).panics("the len is 5000 but the index is 5000"))]
fn a_row_past_the_last(rows: usize) -> impl Debug {
    let mut grid = Array::filled([rows, 3], 1);
    #[offload]
    for r in 0..rows {
        grid.row_mut(r + 1).fill(2);
    }
    grid
}

#[twins(each([5000]).runs_serially())]
fn a_row_that_another_iteration_writes(rows: usize) -> impl Debug {
    let mut grid = Array::from(noise(rows * 3)).reshape([rows, 3]);
    #[offload]
    for r in 0..rows {
        let total = grid.row(rows - 1 - r).iter().fold(0, |total, v| total ^ v);
        grid.row_mut(r)[1] = total;
    }
    grid
}

#[twins(each([320]))]
fn a_map_runs_on_the_items_that_are_skipped(cases: usize) -> impl Debug {
    let mut out = vec![([0; 9], 0); cases];
    #[offload]
    for i in 0..cases {
        let (n, a, b, step) = (i % 5 * 2, i / 5 % 4 * 2, i / 20 % 4 * 2, i / 80 + 1);
        let mut trace = 0;
        let mut traced = |k: usize| {
            trace = (trace * 5 + k + 1) % 1_000_003;
            trace
        };
        let sums = [
            (0..n).map(&mut traced).skip(a).sum(),
            (0..n).map(&mut traced).step_by(step).sum(),
            (0..n).map(&mut traced).nth(a).unwrap_or(0),
            (0..n).map(&mut traced).take(b + 1).rev().sum(),
            (0..n).map(&mut traced).skip(a).rev().sum(),
            (0..n).map(&mut traced).step_by(step).rev().skip(a).sum(),
            (0..n).map(&mut traced).step_by(step).chain(0..b).skip(a).sum(),
            (0..n).map(&mut traced).skip(a).len(),
            (0..n).min_by_key(|&k| traced(k) % 7).unwrap_or(0),
        ];
        out[i] = (sums, trace);
    }
    out
}

#[twins(once().panics("attempt to divide by zero"))]
fn a_skipped_item_can_panic(n: usize) -> impl Debug {
    let mut out = vec![0; n];
    #[offload]
    for i in 0..n {
        out[i] = (0..6).map(|k| 60 / (k + n - 1 - i)).skip(1).sum::<usize>();
    }
    out
}

#[offload(routine)]
fn two_draws<F: FnMut() -> usize>(mut draw: F) -> usize {
    draw() * 1000 + draw()
}

#[twins(once())]
fn each_copy_of_a_closure_has_its_own_state(n: usize) -> impl Debug {
    let mut out = vec![[0; 8]; n];
    #[offload]
    for i in 0..n {
        let mut count = i % 100;
        let mut first = move || {
            count += 1;
            count
        };
        let (mut second, mut wrapped) = (first, move || first() * 2);
        let items = (0..3).map(move |k| first() + k);
        let (shared, copied) = (two_draws(&mut first), two_draws(first));
        out[i] = [shared, copied, first(), second(), wrapped(), items.clone().sum(), items.sum(), count];
    }
    out
}

#[twins(once())]
fn a_move_closure_keeps_the_value_that_it_took(n: usize) -> impl Debug {
    let (mut out, mut last) = (vec![0; n], 0);
    #[offload]
    for i in 0..n {
        last = i;
        let earlier = move || last;
        last += 1;
        out[i] = earlier() * last;
    }
    (out, last)
}
