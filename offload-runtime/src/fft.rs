//! In-place complex Fourier transforms of an [`Array`], along any of its axes and of any length.
//!
//! They run on the current device, by cuFFT on a GPU and by rustfft otherwise, and plans are cached. On a GPU the
//! array stays there, and a call does not wait for the result. The two libraries round differently.
//!
//! Adjacent axes at the start or the end of the shape take one call of cuFFT for up to three of them. Axes in the
//! middle take a call for each index before them, or after them if those are far fewer.
//!
//! ```
//! # use offload_runtime::{Array, fft};
//! use num_complex::Complex64;
//!
//! let mut rows = Array::filled([2, 4], Complex64::ONE);
//! fft::forward(&mut rows, &[1]);
//! assert_eq!(rows.row(0), [4.0, 0.0, 0.0, 0.0].map(Complex64::from));
//! ```

use std::sync::{LazyLock, Mutex};

use num_complex::Complex;
use rayon::prelude::*;
use rustfft::{Fft, FftDirection, FftPlanner};

use crate::cuda::cufft::Batch;
use crate::cuda::{Gpu, lock};
use crate::device::{self, Target};
use crate::error::{OrRaise, Result};
use crate::memory::Need;
use crate::{Array, ContainerMut};

/// The most axes in one of cuFFT's transforms.
const CUFFT_RANK: usize = 3;
/// Lines that the host gathers together, so that it uses whole cache lines of a strided axis.
const LINES_PER_TILE: usize = 16;
/// Elements that are worth a task for another thread.
const TASK_ELEMENTS: usize = 1 << 13;

/// The precisions of a transform: `f32` and `f64`.
pub trait Real: sealed::Sealed {}

mod sealed {
    pub trait Sealed: rustfft::FftNum {
        fn planner() -> &'static super::Mutex<super::FftPlanner<Self>>;
    }
}

macro_rules! reals {
    ($($type:ty)*) => {$(
        impl Real for $type {}
        impl sealed::Sealed for $type {
            fn planner() -> &'static Mutex<FftPlanner<Self>> {
                static PLANNER: LazyLock<Mutex<FftPlanner<$type>>> = LazyLock::new(|| Mutex::new(FftPlanner::new()));
                &PLANNER
            }
        }
    )*};
}
reals!(f32 f64);

/// Along each of `axes`, of length `n`, replaces `x[k]` with the sum over `j` of `x[j] exp(-2πi jk / n)`.
///
/// # Panics
/// If an axis does not exist or is named twice, or if the GPU has no cuFFT or no room.
#[track_caller]
pub fn forward<T: Real, const RANK: usize>(array: &mut Array<Complex<T>, RANK>, axes: &[usize]) {
    forward_rows(array, array.shape()[0], axes);
}

/// As [`forward`], with `exp(+2πi jk / n)`. It is not normalised: after `forward`, it gives the original times the
/// product of the axes' lengths.
#[track_caller]
pub fn inverse<T: Real, const RANK: usize>(array: &mut Array<Complex<T>, RANK>, axes: &[usize]) {
    inverse_rows(array, array.shape()[0], axes);
}

/// As [`forward`], as if the first axis ended after `rows`. That skips rows of padding.
///
/// # Panics
/// Also if the array has fewer rows.
#[track_caller]
pub fn forward_rows<T: Real, const RANK: usize>(array: &mut Array<Complex<T>, RANK>, rows: usize, axes: &[usize]) {
    transform(array, rows, axes, FftDirection::Forward);
}

/// As [`inverse`], for the first `rows` only, like [`forward_rows`].
#[track_caller]
pub fn inverse_rows<T: Real, const RANK: usize>(array: &mut Array<Complex<T>, RANK>, rows: usize, axes: &[usize]) {
    transform(array, rows, axes, FftDirection::Inverse);
}

#[track_caller]
fn transform<T: Real, const RANK: usize>(
    array: &mut Array<Complex<T>, RANK>,
    rows: usize,
    axes: &[usize],
    direction: FftDirection,
) {
    let mut shape = array.shape();
    assert!(rows <= shape[0], "cannot transform {rows} rows of an array of shape {shape:?}");
    for (at, axis) in axes.iter().enumerate() {
        assert!(*axis < RANK, "cannot transform axis {axis} of an array of shape {shape:?}");
        assert!(!axes[..at].contains(axis), "axis {axis} is named twice in {axes:?}");
    }
    shape[0] = rows;
    let len = shape.iter().product();
    if len == 0 {
        return;
    }
    match device::current() {
        Target::Gpu(gpu) => on_gpu(gpu, array, len, &passes(&shape, axes, CUFFT_RANK), direction).or_raise(),
        target => {
            let threaded = matches!(target, Target::Cpu) && len > TASK_ELEMENTS;
            for pass in passes(&shape, axes, 1) {
                let fft = lock(T::planner()).plan_fft(pass.shape[0], direction);
                on_host(&mut array.as_mut_slice()[..len], &*fft, pass.inner, threaded);
            }
        }
    }
}

/// Adjacent axes that are transformed together, and the number of elements after them.
#[derive(Debug, PartialEq)]
struct Pass {
    shape: Vec<usize>,
    inner: usize,
}

/// Groups `axes` into passes of at most `rank`, last axis first. Axes of length 1 count for nothing.
fn passes(shape: &[usize], axes: &[usize], rank: usize) -> Vec<Pass> {
    let (mut passes, mut inner, mut adjacent) = (Vec::<Pass>::new(), 1, false);
    for (axis, &len) in shape.iter().enumerate().rev().filter(|(_, len)| **len > 1) {
        let wanted = axes.contains(&axis);
        match passes.last_mut() {
            Some(pass) if wanted && adjacent && pass.shape.len() < rank => pass.shape.insert(0, len),
            _ if wanted => passes.push(Pass { shape: vec![len], inner }),
            _ => {}
        }
        (inner, adjacent) = (inner * len, wanted);
    }
    passes
}

fn on_gpu<T: Real, const RANK: usize>(
    gpu: &'static Gpu,
    array: &mut Array<Complex<T>, RANK>,
    len: usize,
    passes: &[Pass],
    direction: FftDirection,
) -> Result<()> {
    let size = size_of::<Complex<T>>();
    // SAFETY: the array is exclusive, and those elements are uploaded. They are marked as written first, in case a pass fails.
    let origin = unsafe {
        let lease =
            array.buffer_mut().on_device(gpu, Need { range: 0..len, upload: true, write: true }, "the FFT's array")?;
        let origin = lease.address();
        lease.finish(0..len)?;
        origin
    };
    for Pass { shape, inner } in passes {
        let block = shape.iter().product::<usize>() * inner;
        let outer = len / block;
        // cuFFT batches along one index, so we loop over the other. Batching the inner one keeps accesses adjacent.
        let ((count, distance), (calls, step)) = if *inner == 1 || outer > 4 * inner {
            ((outer, block), (*inner, 1))
        } else {
            ((*inner, 1), (outer, block))
        };
        let batch = Batch { double: size_of::<T>() == 8, shape: shape.clone(), stride: *inner, distance, count };
        let addresses = (0..calls).map(|call| origin + (call * step * size) as u64);
        // SAFETY: the calls together reach each of those elements once.
        unsafe { gpu.fft(batch, direction == FftDirection::Inverse, addresses) }?;
    }
    Ok(())
}

/// Transforms every line of `items` whose elements are `inner` apart.
fn on_host<T: Real>(items: &mut [Complex<T>], fft: &dyn Fft<T>, inner: usize, threaded: bool) {
    let (len, zero) = (fft.len(), Complex::new(T::zero(), T::zero()));
    let scratch = || vec![zero; fft.get_inplace_scratch_len()];
    if inner == 1 {
        if !threaded {
            return fft.process(items);
        }
        let tasks = items.par_chunks_mut(TASK_ELEMENTS.next_multiple_of(len));
        return tasks.for_each_init(scratch, |scratch, lines| fft.process_with_scratch(lines, scratch));
    }
    let tiles_per_block = inner.div_ceil(LINES_PER_TILE);
    let (tiles, base) = (0..items.len() / (len * inner) * tiles_per_block, items.as_mut_ptr().expose_provenance());
    let buffers = || (vec![zero; len * inner.min(LINES_PER_TILE)], scratch());
    let transform_tile = |(lines, scratch): &mut (Vec<Complex<T>>, Vec<Complex<T>>), tile: usize| {
        let (block, first) = (tile / tiles_per_block, tile % tiles_per_block * LINES_PER_TILE);
        let width = LINES_PER_TILE.min(inner - first);
        // SAFETY: these elements are within `items` and belong to this tile alone, which holds one row at a time.
        let row = |at: usize| unsafe {
            let base = std::ptr::with_exposed_provenance_mut::<Complex<T>>(base);
            std::slice::from_raw_parts_mut(base.add((block * len + at) * inner + first), width)
        };
        let lines = &mut lines[..width * len];
        for at in 0..len {
            row(at).iter().enumerate().for_each(|(line, item)| lines[line * len + at] = *item);
        }
        fft.process_with_scratch(lines, scratch);
        for at in 0..len {
            row(at).iter_mut().enumerate().for_each(|(line, item)| *item = lines[line * len + at]);
        }
    };
    if threaded {
        let least = TASK_ELEMENTS.div_ceil(len * inner.min(LINES_PER_TILE));
        tiles.into_par_iter().with_min_len(least).for_each_init(buffers, transform_tile);
    } else {
        let mut buffers = buffers();
        tiles.for_each(|tile| transform_tile(&mut buffers, tile));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjacent_axes_share_a_pass() {
        let pass = |shape: &[usize], inner| Pass { shape: shape.into(), inner };
        assert_eq!(passes(&[2, 3, 1, 5], &[3, 1], 3), [pass(&[3, 5], 1)]);
        assert_eq!(passes(&[2, 3, 4, 5], &[0, 1, 2, 3], 3), [pass(&[3, 4, 5], 1), pass(&[2], 60)]);
        assert_eq!(passes(&[2, 3, 4, 5], &[0, 2], 3), [pass(&[4], 5), pass(&[2], 60)]);
    }
}
