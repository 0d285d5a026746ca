//! Everyday loops at awkward sizes, which no schedule was tuned to. The bytes show how near each is to the limit.

use crate::{
    harness::{Row, assert_close, measure, measure_with},
    inputs::{below, uniform, whole_numbers},
};
use num_traits::{FromPrimitive, Num};
use offload::{Array, Offload, offload};
use std::ops::{Add, Mul};

const SIZES: [usize; 4] = [3, 1001, 65_537, 30_000_001];
const MATRICES: [[usize; 2]; 5] = [[33, 1001], [3, 10_000_001], [5477, 5479], [300_001, 100], [4_285_715, 7]];
const REAL: usize = size_of::<f64>();

#[track_caller]
fn assert_elements<T: Offload + PartialEq, const RANK: usize>(array: &Array<T, RANK>, expected: impl Fn(usize) -> T) {
    let wrong = array.as_slice().iter().enumerate().position(|(i, &value)| value != expected(i));
    assert_eq!(wrong, None, "an element is wrong");
}

#[offload]
fn scaled_sum<T: Offload + Add<Output = T> + Mul<Output = T>>(a: &mut Array<T>, b: &Array<T>, c: &Array<T>, scale: T) {
    #[offload]
    for i in 0..a.len() {
        a[i] = b[i] + scale * c[i];
    }
}

pub fn triad<T: Offload + Num + FromPrimitive>(row: &Row) {
    let number = |value: u32| T::from_u32(value).expect("the values fit in a byte");
    row.sizes(SIZES, |cell, len| {
        cell.contend("offload", 3 * len * size_of::<T>(), || {
            let input = |shift| Array::from_iter((0..len).map(|i| number(below(50, i + shift))));
            let (mut a, b, c) = (Array::filled([len], T::zero()), input(0), input(1));
            let (timing, ()) = measure(|| scaled_sum(&mut a, &b, &c, number(3)));
            assert_elements(&a, |i| number(below(50, i) + 3 * below(50, i + 1)));
            timing
        });
    });
}

#[derive(Clone, Copy, PartialEq, Offload)]
struct Particle {
    position: [f32; 3],
    velocity: [f32; 3],
    bounces: u8,
}

#[offload(routine)]
fn advanced(particle: Particle) -> Particle {
    let mut next = particle;
    for axis in 0..3 {
        next.position[axis] += 0.5 * particle.velocity[axis];
    }
    next.bounces += (next.position[2] < 0.0) as u8;
    next
}

#[offload]
fn advance_all(from: &Array<Particle>, to: &mut Array<Particle>) {
    #[offload]
    for i in 0..from.len() {
        to[i] = advanced(from[i]);
    }
}

pub fn particles(row: &Row) {
    let particle = |i| Particle { position: [below(9, i) as f32; 3], velocity: [1.0, 2.0, -3.0], bounces: 0 };
    row.sizes(SIZES, |cell, len| {
        cell.contend("offload", 2 * len * size_of::<Particle>(), || {
            let from = Array::from_iter((0..len).map(particle));
            let mut to = from.clone();
            let (timing, ()) = measure(|| advance_all(&from, &mut to));
            assert_elements(&to, |i| advanced(particle(i)));
            timing
        });
    });
}

#[offload]
fn doubled_with_offsets(from: &Array<u32>, to: &mut Array<u32>) {
    #[offload]
    for i in 0..to.len() - 1 {
        to[i + 1] = 2 * from[i + 3];
    }
}

pub fn unaligned(row: &Row) {
    row.sizes(SIZES, |cell, len| {
        cell.contend("offload", 2 * len * size_of::<u32>(), || {
            let (from, mut to) = (uniform(len + 3, 1000), Array::zeros([len + 1]));
            let (timing, ()) = measure(|| doubled_with_offsets(&from, &mut to));
            assert_elements(&to, |i| if i == 0 { 0 } else { 2 * below(1000, i + 2) });
            timing
        });
    });
}

#[offload]
fn weighted_by_position(from: &Array<f64>, to: &mut Array<f64>) {
    #[offload]
    for (i, (out, &value)) in to.iter_mut().zip(from.iter()).enumerate() {
        *out = value * i as f64;
    }
}

pub fn iterator(row: &Row) {
    row.sizes(SIZES, |cell, len| {
        cell.contend("offload", 2 * len * REAL, || {
            let values = whole_numbers(len);
            let (from, mut to) = (Array::from(values.clone()), Array::zeros([len]));
            let (timing, ()) = measure(|| weighted_by_position(&from, &mut to));
            assert_elements(&to, |i| values[i] * i as f64);
            timing
        });
    });
}

#[offload]
fn look_up(table: &Array<f64>, keys: &Array<u32>, found: &mut Array<f64>) {
    #[offload]
    for i in 0..keys.len() {
        found[i] = table[keys[i] as usize];
    }
}

/// The table stays in the cache, which leaves the keys, the results and the bounds checks.
pub fn gather(row: &Row) {
    let entries = whole_numbers(10_007);
    row.sizes(SIZES, |cell, len| {
        cell.contend("offload", len * (size_of::<u32>() + REAL), || {
            let (table, keys) = (Array::from(entries.clone()), uniform(len, entries.len()));
            let mut found = Array::zeros([len]);
            let (timing, ()) = measure(|| look_up(&table, &keys, &mut found));
            assert_elements(&found, |i| entries[below(entries.len(), i) as usize]);
            timing
        });
    });
}

/// A contraction, so rounding differences do not grow.
#[offload(routine)]
fn iterated(start: f32) -> f32 {
    let mut x = start;
    for _ in 0..200 {
        x = (0.25 * x - 0.5) * x + start;
    }
    x
}

#[offload]
fn iterate_all(out: &mut Array<f32>, fast_math: bool) {
    if fast_math {
        #[offload(fast_math)]
        for i in 0..out.len() {
            out[i] = iterated(1.0 / (1 + i % 1000) as f32);
        }
    } else {
        #[offload]
        for i in 0..out.len() {
            out[i] = iterated(1.0 / (1 + i % 1000) as f32);
        }
    }
}

pub fn compute_bound(row: &Row) {
    let expected: Vec<f32> = (1..=1000).map(|k| iterated(1.0 / k as f32)).collect();
    row.sizes(SIZES, |cell, len| {
        for (contender, fast_math) in [("offload", false), ("offload-fast_math", true)] {
            cell.contend(contender, 0, || {
                let mut out = Array::zeros([len]);
                let (timing, ()) = measure(|| iterate_all(&mut out, fast_math));
                for (&found, &expected) in out.as_slice().iter().zip(expected.iter().cycle()) {
                    assert_close(found.into(), expected.into(), 1e-5);
                }
                timing
            });
        }
    });
}

#[offload]
fn sum_each_row(matrix: &Array<f64, 2>, sums: &mut Array<f64>) {
    let [rows, columns] = matrix.shape();
    #[offload]
    for r in 0..rows {
        let mut sum = 0.0;
        #[offload(reduce(+: sum))]
        for c in 0..columns {
            sum += matrix[[r, c]];
        }
        sums[r] = sum;
    }
}

#[offload]
fn sum_each_row_in_order(matrix: &Array<f64, 2>, sums: &mut Array<f64>) {
    #[offload]
    for r in 0..sums.len() {
        sums[r] = matrix.row(r).iter().sum();
    }
}

#[offload]
fn sum_each_column(matrix: &Array<f64, 2>, sums: &mut Array<f64>) {
    let [rows, columns] = matrix.shape();
    #[offload]
    for c in 0..columns {
        let mut sum = 0.0;
        #[offload(reduce(+: sum))]
        for r in 0..rows {
            sum += matrix[[r, c]];
        }
        sums[c] = sum;
    }
}

#[offload]
fn add_up_rows(matrix: &Array<f64, 2>, sums: &mut Array<f64>) {
    let [rows, columns] = matrix.shape();
    #[offload]
    for c in 0..columns {
        sums[c] = 0.0;
    }
    #[offload(reduce(+: sums))]
    for r in 0..rows {
        for c in 0..columns {
            sums[c] += matrix[[r, c]];
        }
    }
}

type Summation = fn(&Array<f64, 2>, &mut Array<f64>);

/// Times sums that leave only the axis `kept`.
fn sums_along(row: &Row, kept: usize, contenders: &[(&str, Summation)]) {
    row.cases(MATRICES.map(|shape| (format!("{}x{}", shape[0], shape[1]), shape)), |cell, shape| {
        let values = whole_numbers(shape[0] * shape[1]);
        let mut expected = vec![0.0; shape[kept]];
        values.iter().enumerate().for_each(|(i, value)| expected[[i / shape[1], i % shape[1]][kept]] += value);
        let matrix = Array::from(values).reshape(shape);
        for (contender, sum) in contenders {
            cell.contend(contender, (matrix.len() + expected.len()) * REAL, || {
                let mut sums = Array::zeros([expected.len()]);
                let (timing, ()) = measure(|| sum(&matrix, &mut sums));
                assert_elements(&sums, |i| expected[i]);
                timing
            });
        }
    });
}

pub fn row_sums(row: &Row) {
    sums_along(row, 0, &[("offload", sum_each_row), ("offload-in-order", sum_each_row_in_order)]);
}

pub fn column_sums(row: &Row) {
    sums_along(row, 1, &[("offload", sum_each_column), ("offload-array-target", add_up_rows)]);
}

#[offload]
fn laplacian(u: &Array<f64, 3>, v: &mut Array<f64, 3>) {
    let [nz, ny, nx] = u.shape();
    #[offload]
    for k in 1..nz - 1 {
        for j in 1..ny - 1 {
            for i in 1..nx - 1 {
                let across = u[[k - 1, j, i]] + u[[k + 1, j, i]] + u[[k, j - 1, i]] + u[[k, j + 1, i]];
                v[[k, j, i]] = across + u[[k, j, i - 1]] + u[[k, j, i + 1]] - 6.0 * u[[k, j, i]];
            }
        }
    }
}

pub fn stencil(row: &Row) {
    row.sizes([33usize, 129, 311], |cell, side| {
        cell.contend("offload", 2 * side.pow(3) * REAL, || {
            let (values, strides) = (whole_numbers(side.pow(3)), [1, side, side * side]);
            let (u, mut v) = (Array::from(values.clone()).reshape([side; 3]), Array::zeros([side; 3]));
            let (timing, ()) = measure(|| laplacian(&u, &mut v));
            assert_elements(&v, |at| {
                let inside = strides.iter().all(|stride| (1..side - 1).contains(&(at / stride % side)));
                let curvature = |stride: &usize| values[at - stride] + values[at + stride] - 2.0 * values[at];
                if inside { strides.iter().map(curvature).sum() } else { 0.0 }
            });
            timing
        });
    });
}

const PASSES: usize = 10;

#[offload]
fn passes_on_slice(mut x: Vec<f64>) -> Vec<f64> {
    for _ in 0..PASSES {
        #[offload]
        for value in x.iter_mut() {
            *value += 1.0;
        }
    }
    x
}

#[offload]
fn passes_under_data(mut x: Vec<f64>) -> Vec<f64> {
    #[offload(data(x))]
    for _ in 0..PASSES {
        #[offload]
        for value in x.iter_mut() {
            *value += 1.0;
        }
    }
    x
}

#[offload]
fn passes_on_array(x: Vec<f64>) -> Vec<f64> {
    let mut x = Array::from(x);
    for _ in 0..PASSES {
        #[offload]
        for value in x.iter_mut() {
            *value += 1.0;
        }
    }
    x.into_vec()
}

#[offload]
fn passes_on_ndarray(x: Vec<f64>) -> Vec<f64> {
    let mut x = ndarray::Array1::from(x);
    #[offload(data(x))]
    for _ in 0..PASSES {
        #[offload]
        for i in 0..x.len() {
            x[i] += 1.0;
        }
    }
    x.into_raw_vec_and_offset().0
}

/// Ten passes over a vector that starts and ends on the host, through each interface.
pub fn residence(row: &Row) {
    row.sizes(SIZES, |cell, len| {
        let start = whole_numbers(len);
        let contend = |contender, passes: fn(Vec<f64>) -> Vec<f64>| {
            cell.contend(contender, 2 * len * REAL, || {
                let (timing, x) = measure_with(|| start.clone(), passes);
                assert_elements(&Array::from(x), |i| start[i] + PASSES as f64);
                timing
            });
        };
        contend("offload", passes_on_array);
        contend("offload-data", passes_under_data);
        contend("offload-ndarray", passes_on_ndarray);
        contend("offload-slices", passes_on_slice);
    });
}
