//! Batches of matrix products, on which `offload::blas` is built: cuBLAS on a GPU, the gemm crate on the CPU.

use gemm::Parallelism;
use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use crate::device::{self, Target};
use crate::memory::Need;
use crate::{Array, Container, ContainerMut, Offload, Result};

/// The element types that can be contracted: `f32`, `f64`, `Complex32` and `Complex64`.
pub trait Scalar: Offload + Default + num_traits::Zero + num_traits::One + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const CUBLAS_GEMM: &str;
    }
}

macro_rules! scalars {
    ($($type:ty = $letter:literal),*) => {$(
        impl Scalar for $type {}
        impl sealed::Sealed for $type {
            const CUBLAS_GEMM: &str = concat!("cublas", $letter, "gemmStridedBatched_64");
        }
    )*};
}
scalars!(f32 = "S", f64 = "D", Complex32 = "C", Complex64 = "Z");

/// The sizes of `c = a b`, for matrices that are dense, row-major and one after another.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// How many products there are.
    pub count: usize,
    /// Of `a` and `c`.
    pub rows: usize,
    /// Of `b` and `c`.
    pub columns: usize,
    /// The length that is summed over.
    pub depth: usize,
    /// Whether `a` is stored as `depth` by `rows`.
    pub a_transposed: bool,
    /// Whether `b` is stored as `columns` by `depth`.
    pub b_transposed: bool,
}

/// Overwrites `c` with the products of `a` and `b`, whatever the arrays' own shapes. Panics if a length is wrong.
pub fn multiply<T: Scalar, const A: usize, const B: usize, const C: usize>(
    product: Product,
    a: &Array<T, A>,
    b: &Array<T, B>,
    c: &mut Array<T, C>,
) -> Result<()> {
    let Product { count, rows, columns, depth, .. } = product;
    let lens =
        [(rows, depth), (depth, columns), (rows, columns)].map(|(m, n)| m.saturating_mul(n).saturating_mul(count));
    assert_eq!([a.len(), b.len(), c.len()], lens, "the arrays do not fit {product:?}");
    if c.is_empty() || depth == 0 {
        c.fill(T::zero());
        return Ok(());
    }
    let target = device::try_current()?;
    let Target::Gpu(gpu) = target else {
        on_host(product, a.as_slice(), b.as_slice(), c.as_mut_slice(), matches!(target, Target::Cpu));
        return Ok(());
    };
    let (a, b, c) = (Array::buffer(a), Array::buffer(b), Array::buffer_mut(c));
    // The result must not get ahead of a failure in the loops that made the factors.
    a.settle();
    b.settle();
    let need = |len, write: bool| Need { range: 0..len, upload: !write, write };
    // SAFETY: the lengths fit the product, `c` is exclusive, and cuBLAS writes all of it without reading it.
    unsafe {
        let left = a.on_device(gpu, need(a.len(), false), "the first factor")?;
        let right = b.on_device(gpu, need(b.len(), false), "the second factor")?;
        let result = c.on_device(gpu, need(c.len(), true), "the product")?;
        gpu.gemm::<T>(product, [left.address(), right.address(), result.address()])?;
        result.finish(0..c.len())
    }
}

fn on_host<T: Scalar>(product: Product, a: &[T], b: &[T], c: &mut [T], threaded: bool) {
    let Product { count, rows, columns, depth, a_transposed, b_transposed } = product;
    // The steps to the next column and to the next row.
    let steps =
        |transposed, height: usize, width: usize| if transposed { (height as isize, 1) } else { (1, width as isize) };
    let (a_steps, b_steps) = (steps(a_transposed, rows, depth), steps(b_transposed, depth, columns));
    let one = |(at, c): (usize, &mut [T]), threads| {
        let (a, b) = (a[at * rows * depth..].as_ptr(), b[at * depth * columns..].as_ptr());
        // SAFETY: each matrix lies within its slice, and `T` is one of the four types that gemm knows.
        unsafe {
            #[rustfmt::skip]
            gemm::gemm(
                rows, columns, depth,
                c.as_mut_ptr(), 1, columns as isize, false,
                a, a_steps.0, a_steps.1,
                b, b_steps.0, b_steps.1,
                T::zero(), T::one(), false, false, false, threads,
            );
        }
    };
    if threaded && count >= rayon::current_num_threads() {
        c.par_chunks_mut(rows * columns).enumerate().for_each(|matrix| one(matrix, Parallelism::None));
    } else {
        let threads = if threaded { Parallelism::Rayon(0) } else { Parallelism::None };
        c.chunks_mut(rows * columns).enumerate().for_each(|matrix| one(matrix, threads));
    }
}
