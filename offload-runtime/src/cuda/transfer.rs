//! Copies to, from and within a card.
//!
//! The bus moves pinned memory several times faster than one thread can copy pageable memory into it, and one thread
//! is all that the driver uses. So a transfer is cut into chunks, which several threads carry through pinned slots.
//! A thread has two slots, and works on one while the other is on the bus. Uploads fill a slot before they turn to the
//! other, so that small ones cost one driver call each.
//!
//! The threads are not rayon's: a transfer may hold an array's lock, and a rayon thread that waits runs other tasks,
//! which might want that lock.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, thread};

use cudarc::driver::sys::CUevent_flags;

use super::gpu::Event;
use super::mapped::Pinned;
use super::{DeviceBuffer, Gpu, lock};
use crate::error::Result;
use crate::stats;

const SLOT_BYTES: usize = 2 << 20;
/// Below this, a chunk's driver calls cost more than overlapping gains.
const SMALLEST_CHUNK: usize = 256 << 10;
/// The driver sends a pageable copy of up to this size along with its commands, which is quicker than a trip over the bus.
const LARGEST_INLINE: usize = 16 << 10;
/// The least work that pays for starting a thread.
const BYTES_PER_THREAD: usize = 2 << 20;
const MOST_THREADS: usize = 12;
/// A repeating pattern starts from about this much, and doubles on the card.
const PATTERN_SEED_BYTES: usize = 32 << 10;

/// One thread's pinned slots, and how many waits for the stream had begun when it last queued a copy.
pub(super) struct Lane([Slot; 2], u64);

struct Slot {
    memory: *mut u8,
    /// Stands in for the same part of `memory` in a small upload.
    pageable: Vec<u8>,
    /// The bytes that queued uploads may still read.
    taken: usize,
    /// Follows the last copy that used `memory`, once the lane has turned to its other slot.
    copied: Event,
}

impl Lane {
    fn new(gpu: &Gpu) -> Result<Self> {
        let event = || Event::new(gpu, CUevent_flags::CU_EVENT_DISABLE_TIMING);
        let (first, second) = (event()?, event()?);
        let memory = Pinned::new(gpu, 2 * SLOT_BYTES)?.host;
        let slot = |memory, copied| Slot { memory, pageable: Vec::with_capacity(SLOT_BYTES), taken: 0, copied };
        Ok(Self([slot(memory, first), slot(memory.wrapping_add(SLOT_BYTES), second)], 0))
    }

    /// Turns to the slot that has been idle for longer.
    fn turn(&mut self, gpu: &Gpu) -> Result<()> {
        self.0[0].copied.record(gpu)?;
        self.0.swap(0, 1);
        self.0[0].taken = SLOT_BYTES;
        Ok(())
    }

    /// Room for `bytes` that no queued copy uses.
    fn room(&mut self, gpu: &Gpu, bytes: usize) -> Result<*mut u8> {
        if self.0[0].taken + bytes > SLOT_BYTES {
            self.turn(gpu)?;
            self.0[0].copied.wait()?;
            self.0[0].taken = 0;
        }
        let slot = &mut self.0[0];
        let start = slot.taken;
        slot.taken += bytes.next_multiple_of(DeviceBuffer::ALIGNMENT);
        Ok(if bytes <= LARGEST_INLINE { slot.pageable.as_mut_ptr() } else { slot.memory }.wrapping_add(start))
    }
}

/// Hands out the byte ranges of one transfer to its threads.
struct Chunks {
    next: AtomicUsize,
    size: usize,
    total: usize,
}

impl Chunks {
    fn take(&self) -> Option<Range<usize>> {
        let start = self.next.fetch_add(self.size, Ordering::Relaxed);
        (start < self.total).then(|| start..self.total.min(start + self.size))
    }
}

impl Gpu {
    /// Queues a copy to the card. The host memory may be reused on return.
    ///
    /// # Safety
    /// Both ranges are valid for `bytes`.
    pub(crate) unsafe fn upload(&self, address: u64, host: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.upload_with(address, bytes, reader(host)) }
    }

    /// Copies from the card, after all the work queued so far.
    ///
    /// # Safety
    /// Both ranges are valid for `bytes`, and nothing else uses the host's.
    pub(crate) unsafe fn download(&self, host: *mut u8, address: u64, bytes: usize) -> Result<()> {
        let host = host.expose_provenance();
        // SAFETY: the caller's; chunks lie within `bytes` and do not overlap.
        unsafe {
            self.download_with(address, bytes, |chunk, slot| {
                slot.copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(host + chunk.start), chunk.len());
            })
        }
    }

    /// As `upload`, where `produce(chunk, slot)` writes those bytes of the whole to `slot`, on any thread.
    ///
    /// # Safety
    /// The device range is valid for `bytes`.
    pub(crate) unsafe fn upload_with(
        &self,
        address: u64,
        bytes: usize,
        produce: impl Fn(Range<usize>, *mut u8) + Sync,
    ) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.send(address, bytes, &produce) }?;
        stats::record(|stats| stats.bytes_to_device += bytes as u64);
        Ok(())
    }

    /// `upload_with`, left out of the statistics.
    unsafe fn send(&self, address: u64, bytes: usize, produce: &(dyn Fn(Range<usize>, *mut u8) + Sync)) -> Result<()> {
        self.in_lanes(bytes, &|lane, chunks| {
            while let Some(chunk) = chunks.take() {
                let room = lane.room(self, chunk.len())?;
                produce(chunk.clone(), room);
                // SAFETY: the chunk fits the room, which is not reused until the copy is done.
                unsafe { self.driver.copy_to_device(address + chunk.start as u64, room, chunk.len(), self.stream) }?;
            }
            Ok(())
        })
    }

    /// As `download`, where `consume(chunk, slot)` reads those bytes of the whole from `slot`, on any thread.
    ///
    /// # Safety
    /// The device range is valid for `bytes`.
    pub(crate) unsafe fn download_with(
        &self,
        address: u64,
        bytes: usize,
        consume: impl Fn(Range<usize>, *const u8) + Sync,
    ) -> Result<()> {
        self.in_lanes(bytes, &|lane, chunks| {
            let mut arriving: Option<Range<usize>> = None;
            loop {
                let next = chunks.take();
                if let Some(chunk) = &next {
                    let from = address + chunk.start as u64;
                    // SAFETY: the chunk fits the slot, whose earlier copies are ahead of this one in the stream.
                    unsafe { self.driver.copy_to_host(lane.0[0].memory, from, chunk.len(), self.stream) }?;
                    lane.turn(self)?;
                }
                if let Some(chunk) = arriving {
                    let previous = &lane.0[usize::from(next.is_none())];
                    previous.copied.wait()?;
                    consume(chunk, previous.memory);
                }
                if next.is_none() {
                    // The last wait covered all of this lane's earlier copies too.
                    lane.0[0].taken = 0;
                    return Ok(());
                }
                arriving = next;
            }
        })?;
        stats::record(|stats| stats.bytes_to_host += bytes as u64);
        Ok(())
    }

    /// Runs `carry` on as many threads as `bytes` deserves, this one included.
    fn in_lanes(&self, bytes: usize, carry: &(dyn Fn(&mut Lane, &Chunks) -> Result<()> + Sync)) -> Result<()> {
        static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
        if bytes == 0 {
            return Ok(());
        }
        let threads =
            if bytes < 2 * BYTES_PER_THREAD { 1 } else { (bytes / BYTES_PER_THREAD).min(MOST_THREADS).min(*CORES) };
        let size = (bytes / (8 * threads)).next_power_of_two().clamp(SMALLEST_CHUNK, SLOT_BYTES);
        let chunks = Chunks { next: AtomicUsize::new(0), size, total: bytes };
        let work = || {
            self.bind()?;
            let spare = lock(&self.spare_lanes).pop();
            let mut lane = spare.map_or_else(|| Lane::new(self), Ok)?;
            // A wait that began after its copies has freed its slot, which is likely to be in the cache still.
            if self.last_wait_ended.load(Ordering::SeqCst) > lane.1 {
                lane.0[0].taken = 0;
            }
            let result = carry(&mut lane, &chunks);
            // A read-modify-write, so that the copies are queued before any wait with a later number begins.
            lane.1 = self.waits_begun.fetch_add(0, Ordering::SeqCst);
            lock(&self.spare_lanes).push(lane);
            result
        };
        if threads == 1 {
            return work();
        }
        thread::scope(|scope| {
            // If a thread cannot be started, the others take its chunks.
            let others: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
            let own = work();
            others.into_iter().map(|other| other.join().expect("copying does not panic")).fold(own, Result::and)
        })
    }

    /// Queues the zeroing of device memory that the caller owns.
    pub(crate) fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        self.fill(address, bytes, &[0])
    }

    /// Queues the filling of device memory that the caller owns with whole copies of `pattern`.
    pub(crate) fn fill(&self, address: u64, bytes: usize, pattern: &[u8]) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        if pattern.iter().all(|&byte| byte == pattern[0]) {
            // SAFETY: the driver checks the range, and no host memory is involved.
            return unsafe { self.bind()?.set_bytes(address, pattern[0], bytes, self.stream) };
        }
        let seed = pattern.repeat(bytes.min(PATTERN_SEED_BYTES).div_ceil(pattern.len()));
        let mut done = seed.len().min(bytes);
        // SAFETY: the seed is at least `done` bytes long.
        unsafe { self.send(address, done, &reader(seed.as_ptr())) }?;
        while done < bytes {
            let more = done.min(bytes - done);
            self.copy(address + done as u64, address, more)?;
            done += more;
        }
        Ok(())
    }

    /// Queues a copy between two ranges of this card that do not overlap.
    pub(crate) fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the driver checks the ranges, and no host memory is involved.
        unsafe { self.bind()?.copy_on_device(to, from, bytes, self.stream) }
    }
}

/// Produces the chunks of contiguous host memory.
///
/// # Safety
/// `host` is valid for every chunk that the result is called with.
unsafe fn reader(host: *const u8) -> impl Fn(Range<usize>, *mut u8) + Sync {
    let host = host.expose_provenance();
    // SAFETY: the caller's, and a slot holds a chunk.
    move |chunk, slot| unsafe {
        slot.copy_from_nonoverlapping(ptr::with_exposed_provenance(host + chunk.start), chunk.len())
    }
}
