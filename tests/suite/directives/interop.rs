//! Other crates' arrays in loops: `ndarray` and cudarc.

use super::*;
use ndarray::{Array1, Array2, Array3, Axis, ShapeBuilder, s};

#[twins(each([1, 2, -1, -3]))]
fn views_of_any_stride_write_only_their_own_elements(step: isize) -> impl Debug {
    let from = Array2::from_shape_vec((60, 70).f(), noise(4200)).unwrap();
    let mut whole = Array3::from_shape_vec((70, 3, 60), noise(12_600)).unwrap();
    let (view, mut to) = (from.slice(s![..;step, 1..]), whole.slice_mut(s![1..;-1, 1, ..;step]));
    #[offload]
    for r in 0..view.nrows() {
        for c in 0..view.ncols() {
            to[[c, r]] += view[(r, c)];
        }
    }
    whole.into_raw_vec_and_offset()
}

#[twins(once())]
fn broadcast_views_and_owned_vectors(n: usize) -> impl Debug {
    let (row, mut out) = (Array1::from(reals(7)), Array1::from(reals(n)));
    let wide = row.broadcast((n, 7)).unwrap();
    #[offload]
    for i in 0..out.len() {
        out[i] -= wide[[i, i % 7]];
    }
    out.to_vec()
}

#[test]
#[offload]
fn interleaved_views_are_written_from_two_threads() {
    let mut whole = Array2::<usize>::zeros((5000, 2));
    std::thread::scope(|scope| {
        for (side, mut column) in whole.axis_iter_mut(Axis(1)).enumerate() {
            scope.spawn(move || {
                for _ in 0..10 {
                    #[offload]
                    for i in 0..5000 {
                        column[i] += 2 * i + side;
                    }
                }
            });
        }
    });
    assert!(whole.iter().enumerate().all(|(at, &v)| v == 10 * at));
}
