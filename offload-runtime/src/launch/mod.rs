//! What the generated code calls to run a loop or a region.

mod capture;
mod events;
mod gpu;
mod instance;
mod lane;
pub(crate) mod report;
mod runs;
pub(crate) mod verify;

use crate::stats;
use crate::witness::answer::Describe;
pub use capture::{Captured, Pushes, Read, Variable, Writable, Write, pushes, read, variable, write};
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
}

/// The shortest sequence of `swaps` after which each capture holds what `holds` says, as pairs of it and its source.
fn exchanges(holds: Vec<(usize, usize)>, swaps: &[(usize, usize)]) -> Vec<usize> {
    if holds.iter().all(|(capture, source)| capture == source) {
        return Vec::new();
    }
    let start: Vec<_> = holds.iter().map(|&(capture, _)| (capture, capture)).collect();
    let mut reached = vec![(start, Vec::new())];
    for at in 0.. {
        let (state, path) = reached[at].clone();
        if state == holds {
            return path;
        }
        for (number, &(a, b)) in swaps.iter().enumerate() {
            let partner =
                |capture| [(a, b), (b, a)].iter().find(|pair| pair.0 == capture).map_or(capture, |pair| pair.1);
            let source = |capture| state.iter().find(|pair| pair.0 == capture).map_or(capture, |pair| pair.1);
            let next: Vec<_> = state.iter().map(|&(capture, _)| (capture, source(partner(capture)))).collect();
            if reached.iter().all(|known| known.0 != next) {
                reached.push((next, [&path[..], &[number]].concat()));
            }
        }
    }
    unreachable!("the region made this permutation from these exchanges")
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
