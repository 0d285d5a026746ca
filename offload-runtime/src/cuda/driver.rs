//! The entry points of the CUDA driver.
//!
//! cudarc finds the library, but its own wrappers panic on a missing symbol and return the status as an enum, which
//! is undefined behaviour for a code that is newer than the bindings. These return a plain integer.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{self, CUcontext, CUevent, CUfunction, CUlaunchConfig, CUmodule, CUstream};

use super::Version;
use crate::error::{Error, Result};

const OUT_OF_MEMORY: c_uint = 2;
const STUB_LIBRARY: c_uint = 34;
const NO_DEVICE: c_uint = 100;
/// After one of these, all CUDA work in the process fails.
const STICKY: [c_uint; 14] = [214, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 911];
const OLDEST: Version = Version { major: 12, minor: 0 };

macro_rules! entry_points {
    ($($method:ident = $symbol:ident($($argument:ident: $type:ty),*);)*) => {
        pub(super) struct Driver {
            error_text: Option<ErrorText>,
            $($method: Option<unsafe extern "C" fn($($type),*) -> c_uint>,)*
        }

        impl Driver {
            /// # Safety
            /// `library` is the CUDA driver.
            unsafe fn resolve(library: &'static libloading::Library) -> Self {
                // SAFETY: the signatures are those of cuda.h, and the library is never unloaded.
                unsafe {
                    Self {
                        error_text: library.get("cuGetErrorString").ok().map(|symbol| *symbol),
                        $($method: library.get(stringify!($symbol)).ok().map(|symbol| *symbol),)*
                    }
                }
            }

            $(
                #[inline]
                pub(super) unsafe fn $method(&self, $($argument: $type),*) -> Result<()> {
                    let Some(function) = self.$method else { return Err(missing(stringify!($symbol))) };
                    // SAFETY: the caller keeps the contract of the driver function.
                    match unsafe { function($($argument),*) } {
                        0 => Ok(()),
                        code => Err(self.failure(stringify!($symbol), code)),
                    }
                }
            )*
        }
    };
}

type ErrorText = unsafe extern "C" fn(c_uint, *mut *const c_char) -> c_uint;

entry_points! {
    init = cuInit(flags: c_uint);
    get_version = cuDriverGetVersion(version: *mut c_int);
    device_count = cuDeviceGetCount(count: *mut c_int);
    device = cuDeviceGet(device: *mut c_int, ordinal: c_int);
    device_name = cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
    device_attribute = cuDeviceGetAttribute(value: *mut c_int, attribute: sys::CUdevice_attribute, device: c_int);
    device_memory = cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    retain_context = cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: c_int);
    set_context = cuCtxSetCurrent(context: CUcontext);
    create_stream = cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    synchronize = cuStreamSynchronize(stream: CUstream);
    create_event = cuEventCreate(event: *mut CUevent, flags: c_uint);
    destroy_event = cuEventDestroy_v2(event: CUevent);
    record_event = cuEventRecord(event: CUevent, stream: CUstream);
    wait_for_event = cuEventSynchronize(event: CUevent);
    elapsed = cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    memory_info = cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    alloc = cuMemAlloc_v2(address: *mut u64, bytes: usize);
    free = cuMemFree_v2(address: u64);
    alloc_pinned = cuMemHostAlloc(host: *mut *mut u8, bytes: usize, flags: c_uint);
    mapped_address = cuMemHostGetDevicePointer_v2(address: *mut u64, host: *mut u8, flags: c_uint);
    set_bytes = cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: CUstream);
    copy_to_device = cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: usize, stream: CUstream);
    copy_to_host = cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: CUstream);
    copy_on_device = cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: CUstream);
    load_module = cuModuleLoadData(module: *mut CUmodule, image: *const u8);
    module_function = cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    set_function_attribute = cuFuncSetAttribute(function: CUfunction, attribute: sys::CUfunction_attribute, value: c_int);
    occupancy = cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: CUfunction, threads: c_int, shared_bytes: usize);
    launch = cuLaunchKernelEx(config: *const CUlaunchConfig, function: CUfunction, params: *mut *mut c_void, extra: *mut *mut c_void);
}

static FORKED: AtomicBool = AtomicBool::new(false);
static NO_CARD: AtomicBool = AtomicBool::new(false);

impl Driver {
    /// The driver, loaded and initialised at the first call.
    pub(super) fn get() -> Result<&'static Self> {
        static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
        refuse_after_fork()?;
        DRIVER.get_or_init(Self::load).as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        // SAFETY: loading NVIDIA's driver runs only its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            NO_CARD.store(true, Ordering::Relaxed);
            return Err(Error::new(
                "there is no NVIDIA driver: libcuda was not found. Install the driver from your distribution or \
                 nvidia.com/drivers; in a container, pass the card in (`docker run --gpus all`)",
            ));
        }
        // SAFETY: the library is present, and is the driver.
        let driver = unsafe { Self::resolve(sys::culib()) };
        watch_for_fork();
        // SAFETY: the flags must be zero, and are.
        unsafe { driver.init(0) }?;
        let version = driver.version()?;
        if version < OLDEST {
            return Err(Error::new(format!(
                "the NVIDIA driver supports only CUDA {version}; update it to one for CUDA {OLDEST} or later"
            )));
        }
        Ok(driver)
    }

    /// The newest CUDA that this driver supports.
    pub(super) fn version(&self) -> Result<Version> {
        // SAFETY: the pointer is to a local.
        let number = output(0, |number| unsafe { self.get_version(number) })? as u32;
        Ok(Version { major: number / 1000, minor: number % 1000 / 10 })
    }

    #[cold]
    fn failure(&self, call: &str, code: c_uint) -> Error {
        let mut text = std::ptr::null();
        // SAFETY: on success the driver points `text` at a static C string.
        let text = unsafe {
            match self.error_text {
                Some(describe) if describe(code, &mut text) == 0 && !text.is_null() => {
                    CStr::from_ptr(text).to_string_lossy()
                }
                _ => "unknown error".into(),
            }
        };
        let cause = format!("{call} failed with CUDA error {code} ({text})");
        match code {
            OUT_OF_MEMORY => Error::out_of_memory(cause),
            NO_DEVICE | STUB_LIBRARY => {
                NO_CARD.store(true, Ordering::Relaxed);
                Error::new(format!("the NVIDIA driver sees no card; check CUDA_VISIBLE_DEVICES: {cause}"))
            }
            _ if STICKY.contains(&code) => Error::new(format!(
                "the CUDA context is lost, and the GPU cannot be used until the process restarts: {cause}"
            )),
            _ => Error::new(cause),
        }
    }
}

#[cold]
fn missing(symbol: &str) -> Error {
    Error::new(format!("the NVIDIA driver has no {symbol}; update it to one for CUDA {OLDEST} or later"))
}

/// Makes a call that returns its result through a pointer.
pub(super) fn output<T>(mut value: T, call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    call(&raw mut value)?;
    Ok(value)
}

pub(crate) fn card_count() -> Result<usize> {
    let driver = Driver::get()?;
    // SAFETY: the pointer is to a local.
    Ok(output(0, |count| unsafe { driver.device_count(count) })? as usize)
}

/// Whether the machine seems to have a card, usable or not.
pub(crate) fn card_is_present() -> bool {
    card_count().map_or_else(|_| !NO_CARD.load(Ordering::Relaxed), |count| count > 0)
}

#[inline]
pub(super) fn refuse_after_fork() -> Result<()> {
    if FORKED.load(Ordering::Relaxed) {
        return Err(Error::new(
            "CUDA cannot be used in a process forked after it started; fork before the first use of the GPU, \
             start the child with exec, or run the child's loops on `Device::Cpu`",
        ));
    }
    Ok(())
}

fn watch_for_fork() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, Ordering::Relaxed);
        }
        // SAFETY: the handler only stores to an atomic, which is allowed in the child of a threaded process.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}
