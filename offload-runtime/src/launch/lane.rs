//! What one host thread keeps for one GPU: its mailbox, its failure record and its kernels' working memory.

use super::Memo;
use super::events;
use super::gpu::Decision;
use crate::cuda::{DeviceBuffer, Gpu, Mapped, lock};
use crate::error::{OrRaise, Result};
use crate::memory::Pending;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// The most bytes of parameters that every NVRTC takes, and so also the most that a kernel posts.
pub(super) const MOST_PARAMS: usize = 4096;
pub(super) const FAILURE_BYTES: usize = 64 + MOST_PARAMS;
/// A tag's top byte numbers the launch, and is never 0.
const TAGS: u32 = 255;
/// The claims that one launch may use up.
const CLAIMS_PER_LAUNCH: u64 = 1 << 46;

thread_local! {
    static LANES: RefCell<Vec<Lane>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct Lane {
    pub watch: Arc<Watch>,
    pub pending: Arc<dyn Pending>,
    pub memo: Memo<Decision>,
    pub launches: u64,
    slots: Workspace,
    claims: Workspace,
}

/// Device memory whose words carry a number that grows with each use, so that it is cleared only when that runs out.
#[derive(Default)]
struct Workspace {
    memory: Option<DeviceBuffer>,
    uses: u64,
}

/// Where a thread's kernels report. The arrays that they wrote share it, so a failure outlives the thread.
pub(super) struct Watch {
    pub gpu: &'static Gpu,
    pub mailbox: Mapped,
    pub record: DeviceBuffer,
    /// The last launch that may fail and that nobody waited for, and the last one known to be over.
    queued: AtomicU64,
    settled: AtomicU64,
    /// Held to launch a kernel that may fail, and to empty the record.
    recording: Mutex<()>,
}

impl Workspace {
    /// Returns its address, and the number of this use, from 1 to `most_uses`.
    fn next(&mut self, gpu: &'static Gpu, bytes: usize, most_uses: u64, what: &str) -> Result<(u64, u64)> {
        let memory = match &mut self.memory {
            Some(memory) if memory.len() >= bytes => memory,
            memory => {
                (*memory, self.uses) = (None, most_uses);
                memory.insert(gpu.alloc(bytes.max(1 << 16), what)?)
            }
        };
        if self.uses == most_uses {
            gpu.zero(memory.address(), memory.len())?;
            self.uses = 0;
        }
        self.uses += 1;
        Ok((memory.address(), self.uses))
    }
}

impl Lane {
    #[inline]
    pub fn with<R>(gpu: &'static Gpu, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        // A destructor may run a loop after this thread's lanes are gone.
        if LANES.try_with(|_| ()).is_err() {
            return work(&mut Self::new(gpu)?);
        }
        LANES.with_borrow_mut(|lanes| match lanes.iter_mut().find(|lane| std::ptr::eq(lane.watch.gpu, gpu)) {
            Some(lane) => work(lane),
            None => work(lanes.push_mut(Self::new(gpu)?)),
        })
    }

    #[cold]
    fn new(gpu: &'static Gpu) -> Result<Self> {
        let (mailbox, record) = (gpu.mapped(8 + 2 * MOST_PARAMS)?, gpu.alloc(FAILURE_BYTES, "the failure record")?);
        gpu.zero(record.address(), FAILURE_BYTES)?;
        let watch =
            Arc::new(Watch { gpu, mailbox, record, queued: 0.into(), settled: 0.into(), recording: Mutex::new(()) });
        Ok(Self {
            pending: watch.clone(),
            watch,
            memo: Memo::new(),
            launches: 0,
            slots: Workspace::default(),
            claims: Workspace::default(),
        })
    }

    /// The address of the slots, and a tag that none of them holds.
    #[inline]
    pub fn slots(&mut self, bytes: usize) -> Result<(u64, u32)> {
        let (address, number) = self.slots.next(self.watch.gpu, bytes, TAGS.into(), "the partial results")?;
        Ok((address, (number as u32) << 24))
    }

    /// The address of the claims, and a base that none of them exceeds.
    pub fn claims(&mut self, words: usize) -> Result<(u64, u64)> {
        let (address, number) = self.claims.next(
            self.watch.gpu,
            8 * words,
            (1 << 62) / CLAIMS_PER_LAUNCH - 1,
            "the checks of `independent`",
        )?;
        Ok((address, number * CLAIMS_PER_LAUNCH))
    }
}

impl Watch {
    #[inline]
    pub fn word(&self, at: usize) -> &AtomicU64 {
        // SAFETY: the mailbox is aligned and lives as long as `self`, and callers stay within it. The GPU writes whole words.
        unsafe { AtomicU64::from_ptr(self.mailbox.host().cast::<u64>().add(at)) }
    }

    pub fn hold_record(&self) -> MutexGuard<'_, ()> {
        lock(&self.recording)
    }

    #[inline]
    pub fn is_outstanding(&self) -> bool {
        self.queued.load(Ordering::Acquire) > self.settled.load(Ordering::Acquire)
    }

    #[inline]
    pub fn leave_outstanding(&self, launch: u64) {
        self.queued.store(launch, Ordering::Release);
    }

    /// The earliest failure, given that the launches up to `launch` are over.
    #[inline]
    pub fn collect(&self, launch: u64) -> Result<Option<events::Failure>> {
        let failure = if self.word(0).load(Ordering::Acquire) == 0 { None } else { self.empty_record()? };
        if self.is_outstanding() {
            self.settled.fetch_max(launch, Ordering::AcqRel);
        }
        Ok(failure)
    }

    #[cold]
    fn empty_record(&self) -> Result<Option<events::Failure>> {
        let (_recording, mut bytes) = (self.hold_record(), vec![0; FAILURE_BYTES]);
        // SAFETY: both sides have that many bytes. The copy waits for the kernels before it.
        unsafe { self.gpu.download(bytes.as_mut_ptr(), self.record.address(), FAILURE_BYTES) }?;
        self.gpu.zero(self.record.address(), 8)?;
        self.word(0).store(0, Ordering::Release);
        // SAFETY: only `record_failure` writes the record.
        Ok(unsafe { events::Failure::read(bytes) })
    }
}

impl Pending for Watch {
    fn settle(&self) {
        if self.is_outstanding() {
            let launch = self.queued.load(Ordering::Acquire);
            if let Some(failure) = self.gpu.synchronize().and_then(|()| self.collect(launch)).or_raise() {
                failure.raise();
            }
        }
    }
}

/// Waits until this thread's loops are done.
///
/// A loop that touches only resident data and returns no scalar is asynchronous. Reading its results waits for it
/// anyway, so this is needed only to time it, or to see its panic at a known point.
///
/// # Panics
/// If one of those loops failed.
pub fn sync() {
    let watches: Vec<_> =
        LANES.try_with(|lanes| lanes.borrow().iter().map(|lane| lane.watch.clone()).collect()).unwrap_or_default();
    if let Ok(crate::device::Target::Gpu(gpu)) = crate::device::try_current()
        && watches.iter().all(|watch| !std::ptr::eq(watch.gpu, gpu))
    {
        gpu.synchronize().or_raise();
    }
    for watch in watches {
        watch.gpu.synchronize().or_raise();
        watch.settle();
    }
}
