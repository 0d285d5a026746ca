//! cuFFT, with its plans cached. Plans own no work area: each call borrows one from the pool.

use std::ffi::c_int;
use std::sync::OnceLock;

use cudarc::driver::sys::CUstream;
use libloading::Library;

use super::library::{Numerical, call};
use super::{Gpu, lock};
use crate::error::Result;

static CUFFT: Numerical = Numerical { name: "cuFFT", version: 12, out_of_memory: 2, library: OnceLock::new() };
const PLANS_KEPT: usize = 64;
const C2C: c_int = 0x29;
const Z2Z: c_int = 0x69;

/// Transforms that one call of cuFFT can do. Lengths are in elements.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Batch {
    pub double: bool,
    /// Of one transform, which has up to three axes.
    pub shape: Vec<usize>,
    /// Between neighbours along its last axis.
    pub stride: usize,
    /// Between one transform and the next.
    pub distance: usize,
    pub count: usize,
}

pub(super) struct Plan {
    batch: Batch,
    handle: c_int,
    work_bytes: usize,
}

impl Gpu {
    /// Queues `batch` in place at each of `addresses`.
    ///
    /// # Safety
    /// The caller may write every element that this reaches.
    pub(crate) unsafe fn fft(
        &'static self,
        batch: Batch,
        inverse: bool,
        addresses: impl Iterator<Item = u64>,
    ) -> Result<()> {
        let library = CUFFT.open(self)?;
        // Held throughout, since a plan serves one call at a time. The last is the most recently used.
        let mut plans = lock(&self.fft_plans);
        let plan = match plans.iter().position(|plan| plan.batch == batch) {
            Some(at) => plans.remove(at),
            None => self.retry_after_trim(|| self.plan(library, &batch))?,
        };
        let (handle, work_bytes) = (plan.handle, plan.work_bytes);
        plans.push(plan);
        let work = (work_bytes > 0).then(|| self.alloc(work_bytes, "cuFFT's work area")).transpose()?;
        let execute = if batch.double { "cufftExecZ2Z" } else { "cufftExecC2C" };
        let (sign, check) = (if inverse { 1 } else { -1 }, |status| CUFFT.check(self, "transforming", status));
        // SAFETY: the signatures are those of cufft.h. The work area's next user comes later in the stream, and a
        // plan is destroyed only when the stream is idle.
        unsafe {
            if let Some(work) = &work {
                check(call!(library, cufftSetWorkArea(handle => c_int, work.address() => u64)))?;
            }
            for address in addresses {
                check(call!(library, [execute](handle => c_int, address => u64, address => u64, sign => c_int)))?;
            }
            if plans.len() > PLANS_KEPT {
                self.synchronize()?;
                check(call!(library, cufftDestroy(plans.remove(0).handle => c_int)))?;
            }
        }
        Ok(())
    }

    fn plan(&self, library: &Library, batch: &Batch) -> Result<Plan> {
        let mut shape: Vec<i64> = batch.shape.iter().map(|&len| len as i64).collect();
        let (rank, shape) = (shape.len() as c_int, shape.as_mut_ptr());
        let [stride, distance, count] = [batch.stride, batch.distance, batch.count].map(|len| len as i64);
        let (kind, mut handle, mut work_bytes) = (if batch.double { Z2Z } else { C2C }, 0, 0);
        let check = |status| CUFFT.check(self, &format!("planning {count} transforms of {:?}", batch.shape), status);
        // SAFETY: the signatures are those of cufft.h, and each pointer is to a local.
        unsafe {
            check(call!(library, cufftCreate(&mut handle => *mut c_int)))?;
            let mut describe = || {
                check(call!(library, cufftSetAutoAllocation(handle => c_int, 0 => c_int)))?;
                check(call!(library, cufftMakePlanMany64(
                    handle => c_int, rank => c_int, shape => *mut i64,
                    shape => *mut i64, stride => i64, distance => i64,
                    shape => *mut i64, stride => i64, distance => i64,
                    kind => c_int, count => i64, &mut work_bytes => *mut usize
                )))?;
                check(call!(library, cufftSetStream(handle => c_int, self.stream => CUstream)))
            };
            if let Err(error) = describe() {
                call!(library, cufftDestroy(handle => c_int))?;
                return Err(error);
            }
        }
        Ok(Plan { batch: batch.clone(), handle, work_bytes })
    }
}
