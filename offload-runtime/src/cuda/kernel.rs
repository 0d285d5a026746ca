//! Loading and launching kernels.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{CUfunction, CUfunction_attribute, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig};

use super::driver::output;
use super::{Gpu, lock};
use crate::error::{Error, Result};
use crate::stats;

const WARP: u32 = 32;
const MOST_WARPS: usize = 32;

/// A card's kernels, by source, name and `fast_math`. Each has its own lock, so that one compiles only once and
/// different ones compile side by side.
pub(super) type Loaded = Mutex<HashMap<(String, String, bool), Arc<Mutex<Option<&'static Kernel>>>>>;

/// A kernel that is loaded on a card. It is never unloaded.
pub(crate) struct Kernel {
    gpu: &'static Gpu,
    function: CUfunction,
    shared_bytes: usize,
    /// By warps per block; zero until asked for.
    resident_blocks: [AtomicU32; MOST_WARPS],
}

// SAFETY: a function handle may be used from any thread.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

/// The size and kind of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub blocks: u32,
    pub threads: u32,
    /// All blocks are resident together, so that they can wait for each other.
    pub cooperative: bool,
}

impl Kernel {
    /// How many blocks of `threads` the whole card holds at once. Zero if one block needs too many registers.
    #[inline]
    pub(crate) fn resident_blocks(&self, threads: u32) -> u32 {
        let Some(known) = self.resident_blocks.get(threads.saturating_sub(1) as usize / WARP as usize) else {
            return 0;
        };
        match known.load(Ordering::Relaxed) {
            0 => {
                // A card that cannot answer cannot launch either, and the launch has a way to say why.
                let blocks = self.occupancy(threads).unwrap_or(1) * self.gpu.properties().multiprocessors;
                known.store(blocks, Ordering::Relaxed);
                blocks
            }
            blocks => blocks,
        }
    }

    #[cold]
    fn occupancy(&self, threads: u32) -> Result<u32> {
        let driver = self.gpu.bind()?;
        // SAFETY: the function is loaded, and the pointer is to a local.
        Ok(output(0, |blocks| unsafe { driver.occupancy(blocks, self.function, threads as i32, self.shared_bytes) })?
            as u32)
    }
}

impl Gpu {
    /// The `extern "C"` kernel `name` of `source`: from memory, from the disk cache, or else compiled now.
    /// Each of its blocks gets `shared_bytes` of dynamic shared memory, which follows from the source.
    pub(crate) fn kernel(
        &'static self,
        source: &str,
        name: &str,
        fast_math: bool,
        shared_bytes: usize,
    ) -> Result<&'static Kernel> {
        self.bind()?;
        let slot = Arc::clone(lock(&self.kernels).entry((source.into(), name.into(), fast_math)).or_default());
        let mut slot = lock(&slot);
        if let Some(kernel) = *slot {
            return Ok(kernel);
        }
        let function = self.compiler.build(source, name, fast_math, |cubin| self.load(cubin, name))?;
        let allowance = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        unsafe { self.driver.set_function_attribute(function, allowance, shared_bytes as i32) }?;
        let kernel = Kernel { gpu: self, function, shared_bytes, resident_blocks: Default::default() };
        Ok(slot.insert(Box::leak(Box::new(kernel))))
    }

    fn load(&self, cubin: &[u8], name: &str) -> Result<CUfunction> {
        let symbol = CString::new(name).map_err(|_| Error::new("a kernel's name contains a zero byte"))?;
        // SAFETY: the image is NVRTC's whole output, and the other pointers are to locals.
        unsafe {
            let module = output(ptr::null_mut(), |module| self.driver.load_module(module, cubin.as_ptr()))?;
            output(ptr::null_mut(), |function| self.driver.module_function(function, module, symbol.as_ptr()))
        }
    }

    /// Queues a kernel whose one parameter has the bytes `params`.
    ///
    /// # Safety
    /// The kernel is this card's, `params` is as long as its parameter, and it touches only memory that it may.
    /// From `sm_90` on it may start before the previous kernel ends, so it begins with `griddepcontrol.wait`.
    #[inline]
    pub(crate) unsafe fn launch(&self, kernel: &Kernel, geometry: Geometry, params: &[u8]) -> Result<()> {
        // SAFETY: zero is the attribute that the driver ignores.
        let mut attribute: CUlaunchAttribute = unsafe { std::mem::zeroed() };
        let overlaps = self.properties().compute_capability.0 >= 9;
        if geometry.cooperative {
            attribute.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attribute.value.cooperative = 1;
        } else {
            attribute.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
            attribute.value.programmaticStreamSerializationAllowed = 1;
        }
        let config = CUlaunchConfig {
            gridDimX: geometry.blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: geometry.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: kernel.shared_bytes as u32,
            hStream: self.stream,
            attrs: &raw mut attribute,
            numAttrs: u32::from(geometry.cooperative || overlaps),
        };
        let mut arguments = [params.as_ptr().cast_mut().cast()];
        // SAFETY: the driver copies the configuration and the parameter before it returns; the rest is the caller's.
        let mut queue =
            || unsafe { self.driver.launch(&config, kernel.function, arguments.as_mut_ptr(), ptr::null_mut()) };
        self.bind_if_needed()?;
        if queue().is_err() {
            // Another library may have made its own context current.
            self.bind()?;
            queue()?;
        }
        stats::record(|stats| stats.launches += 1);
        Ok(())
    }
}
