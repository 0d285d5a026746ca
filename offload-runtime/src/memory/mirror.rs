//! Resident data that many threads can use, with no lock in the steady state.
//!
//! The truth is the [`State`] behind the lock. The atomics beside it are conclusions drawn from it, each of which
//! lets a common request return at once. Rust's borrows make that sound: under `&` elements only ever become current
//! in more places, and whatever makes one stale (a write on either side, a change of length) holds the only reference.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{ptr, thread};

use super::ranges::Ranges;
use super::state::{DeviceCopy, Host, State};
use super::{Need, Pending};
use crate::cuda::{DeviceBuffer, Gpu, lock};
use crate::error::Result;

/// Touching one element moves at most a page, or `PAGES_AHEAD` of them if the page before was read too.
const PAGE_BYTES: usize = 32 << 10;
const PAGES_AHEAD: usize = 32;

/// What the host may do with every element, with no further ado.
const NOTHING: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;

/// A range that threads read without a lock. It is only replaced by a wider one while others may be reading, so
/// the start of one value and the end of another is still true.
struct Window(AtomicUsize, AtomicUsize);

impl Window {
    const EMPTY: Range<usize> = Range { start: usize::MAX, end: 0 };

    fn empty() -> Self {
        Self(Self::EMPTY.start.into(), Self::EMPTY.end.into())
    }

    #[inline]
    fn covers(&self, range: &Range<usize>) -> bool {
        range.is_empty() || (self.0.load(Acquire) <= range.start && range.end <= self.1.load(Acquire))
    }

    fn set(&self, range: Range<usize>) {
        self.0.store(range.start, Release);
        self.1.store(range.end, Release);
    }

    fn widen(&self, range: Range<usize>) {
        if range.start <= self.0.load(Relaxed) && self.1.load(Relaxed) <= range.end {
            self.set(range);
        }
    }
}

pub(super) struct Mirror {
    /// The home card, if its copy at `address` has room for every element.
    home: AtomicPtr<Gpu>,
    address: AtomicU64,
    /// Current at home.
    on_device: Window,
    /// Current at home and nowhere else.
    only_on_device: Window,
    host_access: AtomicU8,
    /// The address of `Locked::pending`.
    mark: AtomicUsize,
    /// The pages that are known to be current on the host.
    pages: OnceLock<Box<[AtomicBool]>>,
    locked: Mutex<Locked>,
}

#[derive(Default)]
struct Locked {
    state: State,
    /// Loops that may yet turn out to have failed, and from which the data follows.
    pending: Option<Arc<dyn Pending>>,
    /// Current on the host and nowhere else.
    only_on_host: Range<usize>,
}

fn mark_of(pending: &Arc<dyn Pending>) -> usize {
    Arc::as_ptr(pending).addr()
}

/// Elements in a page, as a shift.
#[inline]
fn page_shift(element_size: usize) -> u32 {
    PAGE_BYTES.ilog2().saturating_sub(element_size.next_power_of_two().ilog2())
}

impl Mirror {
    /// For data that is current on the host, in memory that exists.
    pub fn on_host() -> Self {
        let mut mirror = Self::with(Locked::default());
        mirror.host_access = WRITE.into();
        mirror
    }

    /// For `len` elements with the bytes `value`, which are nowhere yet.
    pub fn filled(len: usize, value: Box<[u8]>) -> Self {
        let state = State { stale_on_host: Ranges::of(0..len), copies: Vec::new(), fill: value };
        Self::with(Locked { state, ..Locked::default() })
    }

    fn with(locked: Locked) -> Self {
        Self {
            home: AtomicPtr::default(),
            address: AtomicU64::new(0),
            on_device: Window::empty(),
            only_on_device: Window::empty(),
            host_access: NOTHING.into(),
            mark: locked.pending.as_ref().map_or(0, mark_of).into(),
            pages: OnceLock::new(),
            locked: Mutex::new(locked),
        }
    }

    #[inline]
    fn locked_mut(&mut self) -> &mut Locked {
        self.locked.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// A mirror of the same values and the same mark, for an `Array` whose host side is `to`.
    pub fn duplicate(&self, from: &Host, to: &Host) -> Result<Self> {
        let locked = lock(&self.locked);
        let state = locked.state.duplicate(from, to)?;
        Ok(Self::with(Locked { state, pending: locked.pending.clone(), only_on_host: 0..0 }))
    }

    /// The address of element 0 on `gpu`, with what `need` reads current there.
    #[inline]
    pub fn for_device(&self, host: &Host, gpu: &'static Gpu, need: &Need, name: &str) -> Result<u64> {
        if ptr::eq(self.home.load(Acquire), gpu) && (!need.upload || self.on_device.covers(&need.range)) {
            return Ok(self.address.load(Relaxed));
        }
        self.send(host, gpu, need, name)
    }

    #[cold]
    fn send(&self, host: &Host, gpu: &'static Gpu, need: &Need, name: &str) -> Result<u64> {
        let mut locked = lock(&self.locked);
        if locked.state.position(gpu) != Some(0) && !locked.state.copies.is_empty() {
            drop(locked);
            self.settle();
            locked = lock(&self.locked);
        }
        locked.only_on_host = 0..0;
        self.host_access.fetch_min(READ, Release);
        let state = &mut locked.state;
        let mut at = state.allocate(gpu, host.layout.len * host.layout.element_size, name)?;
        if at > 0 {
            self.only_on_device.set(Window::EMPTY);
            if need.write {
                self.forget_home();
                state.move_home(host, std::mem::take(&mut at))?;
            }
        }
        if need.upload {
            state.send(host, at, need.range.clone())?;
        }
        let copy = &state.copies[at];
        if at == 0 {
            self.on_device.widen(copy.current.run_at(need.range.start).unwrap_or(Window::EMPTY));
            self.address.store(copy.memory.address(), Relaxed);
            self.home.store(ptr::from_ref(gpu).cast_mut(), Release);
        }
        Ok(copy.memory.address())
    }

    fn forget_home(&self) {
        self.home.store(ptr::null_mut(), Release);
        self.on_device.set(Window::EMPTY);
        self.only_on_device.set(Window::EMPTY);
    }

    /// Notes that the home card has written `range`. The caller holds the only reference.
    #[inline]
    pub fn device_wrote(&self, range: Range<usize>, element_size: usize) {
        if !self.only_on_device.covers(&range) {
            self.record_device_write(range, element_size);
        }
    }

    #[cold]
    fn record_device_write(&self, range: Range<usize>, element_size: usize) {
        let mut locked = lock(&self.locked);
        locked.only_on_host = 0..0;
        let state = &mut locked.state;
        state.copies.truncate(1);
        state.copies[0].current.insert(range.clone());
        state.stale_on_host.insert(range.clone());
        let [current, stale] = [&state.copies[0].current, &state.stale_on_host]
            .map(|set| set.run_at(range.start).expect("the range was just inserted"));
        self.only_on_device.set(current.start.max(stale.start)..current.end.min(stale.end));
        self.on_device.set(current);
        self.host_access.store(NOTHING, Release);
        if let Some(pages) = self.pages.get() {
            let shift = page_shift(element_size);
            let touched = pages.iter().take(((range.end - 1) >> shift) + 1).skip(range.start >> shift);
            touched.for_each(|page| page.store(false, Relaxed));
        }
    }

    #[inline]
    pub fn host_can_read(&self) -> bool {
        self.host_access.load(Acquire) >= READ
    }

    #[inline]
    pub fn host_can_write(&self) -> bool {
        self.host_access.load(Acquire) == WRITE
    }

    /// Whether element `at` is known to be current on the host.
    #[inline]
    pub fn host_can_read_element(&self, at: usize, element_size: usize) -> bool {
        let page = || self.pages.get()?.get(at >> page_shift(element_size));
        self.host_can_read() || (self.mark.load(Acquire) == 0 && page().is_some_and(|page| page.load(Acquire)))
    }

    /// Whether the host is known to have the only current copy of element `at`.
    #[inline]
    pub fn host_can_write_element(&mut self, at: usize) -> bool {
        *self.host_access.get_mut() == WRITE || self.locked_mut().only_on_host.contains(&at)
    }

    /// Makes `range` current on the host.
    pub fn read(&self, host: &Host, range: Range<usize>) -> Result<()> {
        self.settle();
        self.fetch(host, range)
    }

    /// As `read`, but a failure of the loops that wrote the data stays pending.
    pub fn fetch(&self, host: &Host, range: Range<usize>) -> Result<()> {
        let mut locked = lock(&self.locked);
        self.only_on_device.set(Window::EMPTY);
        locked.state.fetch(host, range)?;
        if locked.state.stale_on_host.is_empty() && locked.pending.is_none() {
            self.host_access.store(if locked.state.copies.is_empty() { WRITE } else { READ }, Release);
        }
        Ok(())
    }

    /// Makes element `at` current on the host, and a bounded piece around it.
    #[cold]
    pub fn read_element(&self, host: &Host, at: usize) -> Result<()> {
        let (shift, len) = (page_shift(host.layout.element_size), host.layout.len);
        let pages = self.pages.get_or_init(|| (0..=len >> shift).map(|_| AtomicBool::new(false)).collect());
        let first = at >> shift;
        let scanning = first.checked_sub(1).and_then(|page| pages.get(page)).is_some_and(|page| page.load(Relaxed));
        let count = if scanning && host.layout.element_size <= PAGE_BYTES { PAGES_AHEAD } else { 1 };
        self.read(host, first << shift..len.min((first + count) << shift))?;
        pages.iter().skip(first).take(count).for_each(|page| page.store(true, Release));
        Ok(())
    }

    /// Makes the host the only place where anything is current. The caller holds the only reference.
    #[cold]
    pub fn write_all(&self, host: &Host) -> Result<()> {
        self.read(host, 0..host.layout.len)?;
        self.forget_home();
        lock(&self.locked).state.copies.clear();
        self.host_access.store(WRITE, Release);
        Ok(())
    }

    /// Makes the host the only place where `range` is current. Unless `keep`, the caller overwrites all of it.
    pub fn write(&mut self, host: &Host, range: Range<usize>, keep: bool) -> Result<()> {
        self.read(host, if keep { range.clone() } else { 0..0 })?;
        self.on_device.set(Window::EMPTY);
        let locked = self.locked_mut();
        let state = &mut locked.state;
        state.copies.truncate(1);
        state.stale_on_host.remove(range.clone());
        if !range.is_empty() {
            let mut only = state.stale_on_host.gap_at(range.start);
            if let Some(home) = state.copies.first_mut() {
                home.current.remove(range.clone());
                let gap = home.current.gap_at(range.start);
                only = only.start.max(gap.start)..only.end.min(gap.end);
            }
            locked.only_on_host = only;
        }
        Ok(())
    }

    /// Lets the host write element `at`, and the page around it.
    #[cold]
    pub fn write_element(&mut self, host: &Host, at: usize) -> Result<()> {
        if !self.host_can_read_element(at, host.layout.element_size) {
            self.read_element(host, at)?;
        }
        let shift = page_shift(host.layout.element_size);
        let start = at >> shift << shift;
        self.write(host, start..host.layout.len.min(start + (1 << shift)), true)
    }

    /// Notes that the length has changed, and that only the first `kept` elements are what they were.
    /// Any others count as current on the host.
    #[inline]
    pub fn resized(&mut self, kept: usize) {
        if *self.host_access.get_mut() != WRITE {
            self.forget_beyond(kept);
        }
        self.pages.take();
    }

    fn forget_beyond(&mut self, kept: usize) {
        self.forget_home();
        let state = &mut self.locked_mut().state;
        state.copies.truncate(1);
        state.stale_on_host.remove(kept..usize::MAX);
        state.copies.iter_mut().for_each(|home| home.current.remove(kept..usize::MAX));
    }

    /// Takes `memory` as the only copy of all `len` elements.
    pub fn adopt(&mut self, memory: DeviceBuffer, len: usize) {
        let copies = vec![DeviceCopy { memory, current: Ranges::of(0..len) }];
        let state = State { stale_on_host: Ranges::of(0..len), copies, fill: Box::default() };
        *self = Self::with(Locked { state, pending: self.locked_mut().pending.take(), only_on_host: 0..0 });
    }

    /// Marks the data as following from the loops of `pending`.
    #[inline]
    pub fn defer(&self, pending: &Arc<dyn Pending>) {
        if self.mark.load(Acquire) != mark_of(pending) {
            self.replace_mark(pending);
        }
    }

    #[cold]
    fn replace_mark(&self, pending: &Arc<dyn Pending>) {
        self.settle();
        let mut locked = lock(&self.locked);
        (locked.pending, locked.only_on_host) = (Some(Arc::clone(pending)), 0..0);
        self.host_access.store(NOTHING, Release);
        self.mark.store(mark_of(pending), Release);
    }

    #[inline]
    pub fn settle_unless(&self, pending: &Arc<dyn Pending>) {
        if self.mark.load(Acquire) != mark_of(pending) {
            self.settle();
        }
    }

    /// Panics if a loop from which the data follows has failed.
    #[inline]
    pub fn settle(&self) {
        if self.mark.load(Acquire) != 0 {
            self.settle_mark();
        }
    }

    #[cold]
    fn settle_mark(&self) {
        // The mark stays until the wait is over, so that other threads wait too.
        let Some(pending) = lock(&self.locked).pending.clone() else { return };
        pending.settle();
        let mut locked = lock(&self.locked);
        if self.mark.load(Relaxed) == mark_of(&pending) {
            locked.pending = None;
            self.mark.store(0, Release);
        }
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        if let Some(pending) = self.locked_mut().pending.take()
            && !thread::panicking()
        {
            pending.settle();
        }
    }
}
