//! cuBLAS's matrix product.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use cudarc::driver::sys::CUstream;

use super::library::{Numerical, call};
use super::{Gpu, lock};
use crate::error::Result;
use crate::matmul::{Product, Scalar};

static CUBLAS: Numerical = Numerical { name: "cuBLAS", version: 13, out_of_memory: 3, library: OnceLock::new() };

pub(super) type Handle = *mut c_void;

impl Gpu {
    /// Queues `c = a b`.
    ///
    /// # Safety
    /// The addresses are of matrices as `product` describes them, and the caller may write `c`.
    pub(crate) unsafe fn gemm<T: Scalar>(&self, product: Product, [a, b, c]: [u64; 3]) -> Result<()> {
        let library = CUBLAS.open(self)?;
        let check = |doing, status| CUBLAS.check(self, doing, status);
        // Held throughout, since a handle serves one call at a time.
        let mut known = lock(&self.blas_handle);
        let [count, m, n, k] = [product.count, product.rows, product.columns, product.depth].map(|len| len as i64);
        let (a_pitch, b_pitch) = (if product.a_transposed { m } else { k }, if product.b_transposed { k } else { n });
        // SAFETY: the signatures are those of cublas_api.h, and the rest is the caller's.
        unsafe {
            let mut handle = known.unwrap_or_default();
            if handle.is_null() {
                self.retry_after_trim(|| {
                    check("starting", call!(library, cublasCreate_v2(&mut handle => *mut Handle)))
                })?;
                check("starting", call!(library, cublasSetStream_v2(handle => Handle, self.stream => CUstream)))?;
                *known = Some(handle);
            }
            // cuBLAS is column-major, so it sees each matrix transposed, and is asked for `b a`.
            let status = call!(library, [T::CUBLAS_GEMM](
                handle => Handle, product.b_transposed.into() => c_int, product.a_transposed.into() => c_int,
                n => i64, m => i64, k => i64, &Aligned(T::one()) => *const Aligned<T>,
                b => u64, b_pitch => i64, k * n => i64,
                a => u64, a_pitch => i64, m * k => i64, &Aligned(T::zero()) => *const Aligned<T>,
                c => u64, n => i64, m * n => i64, count => i64
            ));
            check("multiplying", status)
        }
    }
}

/// CUDA's complex types are aligned to their whole size, unlike Rust's.
#[repr(C, align(16))]
struct Aligned<T>(T);
