//! Other crates' arrays in loops: `ndarray` and cudarc.

use super::*;
use crate::support::{moves_at_most, on_gpu};
use ndarray::{Array1, Array2, Array3, Axis, ShapeBuilder, s};
use offload::OnDevice;
use offload::cudarc::driver::CudaContext;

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

#[test]
#[offload]
fn cuda_slices_are_used_in_place_and_in_order() {
    if !on_gpu() {
        return;
    }
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let (from, mut to) = (stream.clone_htod(&noise(9001)).unwrap(), stream.alloc_zeros::<u32>(9001).unwrap());
    for _ in 0..2 {
        stream.memset_zeros(&mut to.slice_mut(..100)).unwrap();
        moves_at_most(0, 0, || {
            let (from, to) = (OnDevice::of(&from), OnDevice::of_mut(&mut to));
            #[offload]
            for i in 0..from.len() {
                to[i] += from[i];
            }
        });
    }
    let expected: Vec<_> = noise(9001).iter().enumerate().map(|(i, v)| if i < 100 { *v } else { 2 * v }).collect();
    assert_eq!(stream.clone_dtoh(&to).unwrap(), expected);
}
