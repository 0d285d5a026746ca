//! `offload::fft` against the definition.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};
use offload::{Array, fft, stats};

fn signal<const RANK: usize>(shape: [usize; RANK]) -> Array<Complex64, RANK> {
    let len = shape.iter().product();
    let items = (0..len).map(|i: usize| Complex64::new((i * i % 17) as f64 - 8.0, (i * 7 % 13) as f64));
    items.collect::<Array<_>>().reshape(shape)
}

fn by_definition<const RANK: usize>(x: &Array<Complex64, RANK>, axis: usize) -> Array<Complex64, RANK> {
    let n = x.shape()[axis];
    Array::from_fn(x.shape(), |mut at| {
        let k = at[axis];
        let term = |j| {
            at[axis] = j;
            x[at] * Complex64::cis(-TAU * (j * k) as f64 / n as f64)
        };
        (0..n).map(term).sum()
    })
}

#[track_caller]
fn assert_close<'a>(
    got: impl Iterator<Item = Complex64>,
    expected: impl Iterator<Item = &'a Complex64>,
    tolerance: f64,
) {
    got.zip(expected)
        .for_each(|(got, expected)| assert!((got - expected).norm() < tolerance, "{got} is not {expected}"));
}

#[test]
fn every_set_of_axes_matches_the_definition() {
    for shape in [[3, 4, 7, 5], [11, 1, 6, 2]] {
        for set in 0..16 {
            let axes: Vec<usize> = (0..4).rev().filter(|axis| set >> axis & 1 == 1).collect();
            let mut x = signal(shape);
            let expected = axes.iter().fold(x.clone(), |x, &axis| by_definition(&x, axis));
            let mut single = Array::from_fn(shape, |at| Complex32::new(x[at].re as f32, x[at].im as f32));
            fft::forward(&mut x, &axes);
            fft::forward(&mut single, &axes);
            assert_close(x.into_iter(), expected.iter(), 1e-9);
            assert_close(single.iter().map(|z| Complex64::new(z.re.into(), z.im.into())), expected.iter(), 1e-2);
        }
    }
}

#[test]
fn the_inverse_is_unnormalised_and_the_array_stays_put() {
    let original = signal([20, 23, 37]);
    let mut x = original.clone();
    let before = stats();
    for axes in [&[0, 2][..], &[1]] {
        fft::forward(&mut x, axes);
    }
    fft::inverse(&mut x, &[0, 1, 2]);
    assert_eq!((stats() - before).bytes_to_host, 0);
    assert_close(x.iter().map(|z| z / x.len() as f64), original.iter(), 1e-10);
}

#[test]
fn many_lengths_outlast_the_plan_cache() {
    for len in (0..70).chain([2]) {
        let mut ones = Array::filled([len], Complex64::ONE);
        fft::forward(&mut ones, &[0]);
        let spike = Array::from_fn([len], |[k]| Complex64::from(if k == 0 { len as f64 } else { 0.0 }));
        assert_close(ones.into_iter(), spike.iter(), 1e-10);
    }
}

#[test]
#[should_panic(expected = "cannot transform axis 2 of an array of shape [4, 4]")]
fn a_missing_axis_is_refused() {
    fft::forward(&mut signal([4, 4]), &[2]);
}

#[test]
#[should_panic(expected = "axis 1 is named twice")]
fn a_repeated_axis_is_refused() {
    fft::inverse(&mut signal([4, 4]), &[1, 0, 1]);
}

#[test]
fn the_rows_after_the_last_one_named_stay_as_they_are() {
    let (original, mut x) = (signal([5, 4, 6]), signal([5, 4, 6]));
    fft::forward_rows(&mut x, 3, &[0, 2]);
    let first = by_definition(&by_definition(&signal([3, 4, 6]), 0), 2);
    assert_close(x.iter().copied(), first.iter().chain(&original.as_slice()[first.len()..]), 1e-9);
    fft::inverse_rows(&mut x, 3, &[0, 2]);
    assert_close(x.iter().take(first.len()).map(|z| z / 18.0), original.iter(), 1e-9);
}

#[test]
#[should_panic(expected = "cannot transform 5 rows of an array of shape [4, 4]")]
fn missing_rows_are_refused() {
    fft::forward_rows(&mut signal([4, 4]), 5, &[1]);
}
