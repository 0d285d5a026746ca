//! What the generated code calls to run a loop or a region.

mod capture;
mod events;
mod exchange;
mod gpu;
mod instance;
mod lane;
pub(crate) mod report;
mod runs;
pub(crate) mod verify;

use crate::memory::Buffer;
use crate::stats;
use crate::witness::answer::Describe;
pub use capture::{Captured, Pushes, Read, Variable, Writable, Write, changed, pushes, read, variable, write};
pub(crate) use instance::Memo;
pub use instance::Site;
pub use lane::sync;
pub use runs::{Runs, Step};
use std::cell::Cell;
use std::sync::LazyLock;

/// What the environment asks for, besides the device.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub report: bool,
    pub verify: bool,
}

#[inline]
pub(crate) fn settings() -> Settings {
    fn is_set(name: &str) -> bool {
        std::env::var_os(name)
            .is_some_and(|value| !["", "0", "false", "off", "no"].iter().any(|off| value.eq_ignore_ascii_case(off)))
    }
    static SETTINGS: LazyLock<Settings> =
        LazyLock::new(|| Settings { report: is_set("OFFLOAD_REPORT"), verify: is_set("OFFLOAD_VERIFY") });
    *SETTINGS
}

thread_local! {
    /// Whether this thread is running a region loop by loop, which counts as one loop all the same.
    static IN_REGION: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub(crate) fn count_parallel_loop() {
    if !IN_REGION.get() {
        stats::record(|stats| stats.parallel_loops += 1);
    }
}

/// One run of a loop or a region.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub(crate) site: &'static Site,
    pub(crate) describe: Describe,
    pub(crate) captures: &'a [&'a dyn Captured],
}

impl<'a> Launch<'a> {
    /// # Safety
    /// The macro made `site` and `describe` from one piece of code, whose captures these are, in order.
    #[inline]
    pub unsafe fn new(site: &'static Site, describe: Describe, captures: &'a [&'a dyn Captured]) -> Self {
        Self { site, describe, captures }
    }

    #[inline]
    pub(crate) fn instance(self) -> &'static instance::Instance {
        self.site.instance(self.describe)
    }

    /// Where the plan's capture of this number lies, for reading. The members of holders follow the variables.
    #[inline]
    pub(crate) fn buffer(self, capture: usize) -> Buffer<'a> {
        match self.captures.get(capture) {
            Some(variable) => variable.buffer(),
            // SAFETY: it is not written.
            None => unsafe { self.member(capture, false) },
        }
    }

    /// The same, for writing.
    ///
    /// # Safety
    /// The plan writes it, and no other buffer of it is in use.
    #[inline]
    pub(crate) unsafe fn buffer_mut(self, capture: usize) -> Buffer<'a> {
        // SAFETY: the caller's.
        unsafe { self.captures.get(capture).map_or_else(|| self.member(capture, true), |it| it.member(&[], true)) }
    }

    /// # Safety
    /// As for [`Captured::member`].
    #[inline(never)]
    unsafe fn member(self, capture: usize, writes: bool) -> Buffer<'a> {
        let reach = &self.instance().plan.program().captures[capture];
        // SAFETY: the caller's.
        unsafe { self.captures[reach.root].member(&reach.path, writes) }
    }
}

/// Lives while the host runs a region loop by loop.
pub struct RegionOnHost {
    was_in_region: bool,
    /// The region's `if(..)`, which its loops follow.
    pub on_gpu: bool,
}

impl RegionOnHost {
    /// Counts the region.
    fn enter(on_gpu: bool) -> Self {
        count_parallel_loop();
        Self { was_in_region: IN_REGION.replace(true), on_gpu }
    }
}

impl Drop for RegionOnHost {
    fn drop(&mut self) {
        IN_REGION.set(self.was_in_region);
    }
}
