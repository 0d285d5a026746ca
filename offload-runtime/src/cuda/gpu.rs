//! One card: its context, its stream, and waiting for it.

use std::cell::Cell;
use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUcontext, CUdevice_attribute, CUevent, CUevent_flags, CUstream, CUstream_flags};

use super::compiler::Compiler;
use super::driver::{Driver, card_count, output, refuse_after_fork};
use super::{kernel, mapped, pool, transfer};
use crate::error::{Error, Result};

/// Waiting in the driver costs about 2 us more than polling, which past this time no longer shows.
const POLL_FOR: Duration = Duration::from_micros(400);

/// What a card is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The product name.
    pub name: String,
    /// The architecture: `(9, 0)` is `sm_90`.
    pub compute_capability: (u32, u32),
    /// The number of streaming multiprocessors.
    pub multiprocessors: u32,
    /// The size of the L2 cache.
    pub l2_bytes: usize,
    /// The size of the card's memory.
    pub memory_bytes: usize,
    /// The most shared memory that a block can have.
    pub(crate) shared_bytes: usize,
}

impl Properties {
    pub(crate) fn of(ordinal: usize) -> Result<Self> {
        use CUdevice_attribute::*;
        let (driver, device) = (Driver::get()?, device_handle(ordinal)?);
        // SAFETY: the device is valid, each pointer is to a local, and the name's last byte stays zero.
        unsafe {
            let attribute = |which| output(0, |value| driver.device_attribute(value, which, device)).map(|n| n as u32);
            let name = output([0u8; 256], |name| driver.device_name(name.cast(), 255, device))?;
            Ok(Self {
                name: CStr::from_ptr(name.as_ptr().cast()).to_string_lossy().into_owned(),
                compute_capability: (
                    attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                    attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
                ),
                multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
                l2_bytes: attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize,
                memory_bytes: output(0, |bytes| driver.device_memory(bytes, device))?,
                shared_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            })
        }
    }
}

fn device_handle(ordinal: usize) -> Result<i32> {
    let (driver, count) = (Driver::get()?, card_count()?);
    if ordinal >= count {
        return Err(Error::new(format!("there is no card cuda:{ordinal}: the NVIDIA driver sees {count}")));
    }
    // SAFETY: the pointer is to a local.
    output(0, |device| unsafe { driver.device(device, ordinal as i32) })
}

/// A started card. It lives as long as the process.
pub struct Gpu {
    ordinal: usize,
    properties: Properties,
    pub(super) driver: &'static Driver,
    pub(super) context: CUcontext,
    pub(super) stream: CUstream,
    pub(super) compiler: Compiler,
    pub(super) kernels: kernel::Loaded,
    pub(super) pool: Mutex<pool::Pool>,
    pub(super) spare_mapped: Mutex<Vec<mapped::Pinned>>,
    pub(super) spare_lanes: Mutex<Vec<transfer::Lane>>,
    #[cfg(feature = "fft")]
    pub(super) fft_plans: Mutex<Vec<super::cufft::Plan>>,
    #[cfg(feature = "blas")]
    pub(super) blas_handle: Mutex<Option<super::cublas::Handle>>,
    pub(super) lent_stream: OnceLock<Result<Arc<CudaStream>>>,
    /// How many waits for the stream have begun, and the number of the latest one that has ended.
    pub(super) waits_begun: AtomicU64,
    pub(super) last_wait_ended: AtomicU64,
}

// SAFETY: the driver's handles may be used from any thread, and the rest is behind locks.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

thread_local! {
    /// The context that we last made current on this thread.
    static BOUND: Cell<CUcontext> = const { Cell::new(ptr::null_mut()) };
}

impl Gpu {
    /// The card of this ordinal, started at the first call.
    pub(crate) fn get(ordinal: usize) -> Result<&'static Self> {
        static CARDS: OnceLock<Box<[OnceLock<Result<Gpu>>]>> = OnceLock::new();
        device_handle(ordinal)?;
        let count = card_count()?;
        let cards = CARDS.get_or_init(|| (0..count).map(|_| OnceLock::new()).collect());
        cards[ordinal].get_or_init(|| Self::start(ordinal)).as_ref().map_err(Error::clone)
    }

    fn start(ordinal: usize) -> Result<Self> {
        let (driver, device) = (Driver::get()?, device_handle(ordinal)?);
        let properties = Properties::of(ordinal)?;
        // Before the context, which takes a quarter of a second and is useless without a compiler.
        let compiler = Compiler::new(&properties)?;
        // SAFETY: the device is valid, each pointer is to a local, and the context is current for the stream.
        let (context, stream) = unsafe {
            let context = output(ptr::null_mut(), |context| driver.retain_context(context, device))?;
            driver.set_context(context)?;
            BOUND.set(context);
            let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
            (context, output(ptr::null_mut(), |stream| driver.create_stream(stream, flags))?)
        };
        Ok(Self {
            ordinal,
            properties,
            driver,
            context,
            stream,
            compiler,
            kernels: Default::default(),
            pool: Default::default(),
            spare_mapped: Default::default(),
            spare_lanes: Default::default(),
            #[cfg(feature = "fft")]
            fft_plans: Default::default(),
            #[cfg(feature = "blas")]
            blas_handle: Default::default(),
            lent_stream: OnceLock::new(),
            waits_begun: 0.into(),
            last_wait_ended: 0.into(),
        })
    }

    #[inline]
    pub(crate) fn ordinal(&self) -> usize {
        self.ordinal
    }

    #[inline]
    pub(crate) fn properties(&self) -> &Properties {
        &self.properties
    }

    /// Makes our context current on this thread, whatever other code has done since.
    pub(super) fn bind(&self) -> Result<&'static Driver> {
        refuse_after_fork()?;
        // SAFETY: the context is never released.
        unsafe { self.driver.set_context(self.context) }?;
        BOUND.set(self.context);
        Ok(self.driver)
    }

    /// As `bind`, but trusts that no other code has changed the context.
    #[inline]
    pub(super) fn bind_if_needed(&self) -> Result<()> {
        if BOUND.get() == self.context { refuse_after_fork() } else { self.bind().map(drop) }
    }

    /// Waits for all the work queued so far.
    pub(crate) fn synchronize(&self) -> Result<()> {
        let number = self.waits_begun.fetch_add(1, SeqCst) + 1;
        // SAFETY: the stream is never destroyed.
        unsafe { self.bind()?.synchronize(self.stream) }?;
        self.last_wait_ended.fetch_max(number, SeqCst);
        Ok(())
    }

    /// Waits until `arrived`, which work already queued must make true.
    #[inline]
    pub(crate) fn wait_until(&self, mut arrived: impl FnMut() -> bool) -> Result<()> {
        let mut start = None;
        loop {
            for _ in 0..256 {
                if arrived() {
                    return Ok(());
                }
                std::hint::spin_loop();
            }
            if start.get_or_insert_with(Instant::now).elapsed() > POLL_FOR {
                break;
            }
        }
        self.synchronize()?;
        if arrived() { Ok(()) } else { Err(Error::new("a kernel ended without its result; this is a bug in offload")) }
    }

    /// Runs `work`, waits for what it queued, and returns the time that this took on the card.
    pub(crate) fn timed<R>(&self, work: impl FnOnce() -> R) -> Result<(R, Duration)> {
        let timer = || Event::new(self, CUevent_flags::CU_EVENT_DEFAULT);
        let (start, end) = (timer()?, timer()?);
        start.record(self)?;
        let result = work();
        self.bind()?;
        end.record(self)?;
        end.wait()?;
        // SAFETY: both events are complete.
        let milliseconds = output(0.0, |time| unsafe { self.driver.elapsed(time, start.handle, end.handle) })?;
        Ok((result, Duration::from_secs_f32(milliseconds.max(0.0) / 1e3)))
    }
}

/// A point in the stream. Its methods expect the card's context to be current.
pub(super) struct Event {
    driver: &'static Driver,
    handle: CUevent,
}

impl Event {
    pub(super) fn new(gpu: &Gpu, flags: CUevent_flags) -> Result<Self> {
        let driver = gpu.bind()?;
        // SAFETY: the pointer is to a local.
        let handle = output(ptr::null_mut(), |event| unsafe { driver.create_event(event, flags as u32) })?;
        Ok(Self { driver, handle })
    }

    pub(super) fn record(&self, gpu: &Gpu) -> Result<()> {
        // SAFETY: both handles are alive.
        unsafe { self.driver.record_event(self.handle, gpu.stream) }
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        unsafe { self.driver.wait_for_event(self.handle) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is alive and not used again. This fails only if the context is lost.
        let _ = unsafe { self.driver.destroy_event(self.handle) };
    }
}
