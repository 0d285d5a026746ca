//! `OFFLOAD_VERIFY`: runs a loop or a region serially, puts its variables back, runs it on the device, and compares.
//!
//! The serial run, a *rehearsal*, comes first, so a panic or a false `unsafe(independent)` ends things before any thread
//! can race. Code with float sums is rehearsed in several groupings, whose spread shows how far rounding can move it.

mod compare;
mod snapshot;

use super::Launch;
use super::exchange::exchanges;
use crate::host::output::Holding;
use crate::stats::{self, Stats};
use offload_compiler::exactness::{Exactness, Expectations, expectations};
pub(super) use snapshot::DeviceCopy;
use snapshot::Snapshot;
use std::cell::Cell;

thread_local! {
    static GROUPING: Cell<Option<Grouping>> = const { Cell::new(None) };
}

/// Into how many stretches a rehearsal divides a short loop and a long one.
#[derive(Clone, Copy)]
pub(crate) struct Grouping(u16, u16);

const AS_WRITTEN: &[Grouping] = &[Grouping(1, 1)];
/// A long sum that is taken in one stretch is much less accurate than any device's.
const REGROUPED: &[Grouping] = &[Grouping(1, 512), Grouping(2, 211), Grouping(37, 97)];

impl Grouping {
    /// That of the rehearsal that this thread is in, if any.
    pub fn current() -> Option<Self> {
        GROUPING.get()
    }

    pub fn stretches(self, count: u64) -> u64 {
        u64::from(if count < 1024 { self.0 } else { self.1 })
    }
}

/// Lives during a serial run, which prints nothing and counts for nothing unless it panics.
struct Rehearsal {
    stats: Stats,
    _prints: Holding,
}

impl Rehearsal {
    fn start(grouping: Grouping) -> Self {
        GROUPING.set(Some(grouping));
        Self { stats: stats::stats(), _prints: Holding::start() }
    }
}

impl Drop for Rehearsal {
    fn drop(&mut self) {
        GROUPING.set(None);
        stats::record(|stats| *stats = self.stats);
    }
}

/// What the caller does next.
pub(super) enum Next {
    Rehearse,
    /// Makes these exchanges, which undo those of a rehearsal.
    Exchange(Vec<usize>),
    /// Runs the code on its device, and then calls [`Verification::compare`].
    Perform,
}

pub(super) struct Verification {
    expectations: Expectations,
    before: Snapshot,
    rehearsed: Vec<Snapshot>,
    rehearsal: Option<Rehearsal>,
    /// What the GPU's copies of the inputs held after the launch.
    pub inputs: Vec<DeviceCopy>,
}

impl Verification {
    /// `None` if the code cannot be rehearsed.
    pub fn start(launch: Launch, on_gpu: bool, swaps: &[(usize, usize)]) -> Option<Box<Self>> {
        let expectations = expectations(launch.instance().plan.program(), on_gpu);
        let Ok(before) = Snapshot::take(launch) else {
            launch.site.say_once(format_args!("this is not verified, because the host cannot reach a `CudaSlice`"));
            return None;
        };
        // Exchanges are undone by the arrays' addresses, and empty ones share theirs.
        let can_undo =
            swaps.iter().all(|&(a, b)| before.bytes(a).len() == before.bytes(b).len() && !before.bytes(a).is_empty());
        can_undo.then(|| {
            Box::new(Self { expectations, before, rehearsed: Vec::new(), rehearsal: None, inputs: Vec::new() })
        })
    }

    pub fn next(&mut self, launch: Launch, swaps: &[(usize, usize)]) -> Next {
        if self.rehearsal.take().is_some() {
            let after = self.rehearsed.push_mut(Snapshot::of(launch));
            let undone: Vec<_> = exchanges(after.sources(&self.before, swaps), swaps).into_iter().rev().collect();
            if !undone.is_empty() {
                return Next::Exchange(undone);
            }
        }
        if !self.rehearsed.is_empty() {
            self.before.restore(launch, &self.expectations.variables);
        }
        let groupings = if self.expectations.regroups { REGROUPED } else { AS_WRITTEN };
        self.rehearsal = groupings.get(self.rehearsed.len()).copied().map(Rehearsal::start);
        if self.rehearsal.is_some() { Next::Rehearse } else { Next::Perform }
    }

    /// Panics if the run on `device` changed an input, or gave another result than the promise allows.
    pub fn compare(self, launch: Launch, device: &str) {
        let (site, is_region) = (launch.site, launch.instance().plan.program().is_region);
        let what = format!("the {} at {}:{}", if is_region { "region" } else { "loop" }, site.file, site.line);
        let (after, variables) = (Snapshot::of(launch), &self.expectations.variables);
        for input in variables.iter().filter(|variable| variable.result.is_none()) {
            let copies = self.inputs.iter().filter(|copy| copy.capture == input.capture);
            let copies = copies.map(|copy| (copy.first, &copy.bytes[..])).chain([(0, after.bytes(input.capture))]);
            for (first, found) in copies {
                let expected = &self.before.bytes(input.capture)[first * input.ty.size()..][..found.len()];
                if let Some(difference) = compare::exactly(&input.ty, expected, found) {
                    let place = difference.place(input, after.shape(input.capture), first);
                    panic!(
                        "OFFLOAD_VERIFY: {what} only reads `{}`, but `{place}` was {} before it and is {} on {device} after it; {}. \
                         Suspect the hardware, or unsafe code",
                        input.name,
                        difference.expected,
                        difference.found,
                        difference.extent()
                    );
                }
            }
        }
        for (variable, exactness) in variables.iter().filter_map(|variable| Some((variable, variable.result?))) {
            let Some(difference) = self.difference(variable, exactness, &after, device) else { continue };
            // A region repeats its loops, which can make any rounding grow without bound.
            if exactness == Exactness::Steered || is_region && exactness == Exactness::Rounded {
                site.say_once(format_args!(
                    "OFFLOAD_VERIFY: {difference}. It follows from rounded values, so it may be no fault"
                ));
            } else {
                panic!("OFFLOAD_VERIFY: after {what}, {difference}");
            }
        }
    }

    fn difference(
        &self,
        variable: &offload_compiler::exactness::Compared,
        exactness: Exactness,
        after: &Snapshot,
        device: &str,
    ) -> Option<String> {
        let (ty, capture) = (&variable.ty, variable.capture);
        let rehearsed: Vec<_> = self.rehearsed.iter().map(|snapshot| snapshot.bytes(capture)).collect();
        let (expected, found) = (rehearsed[0], after.bytes(capture));
        let difference = match exactness {
            Exactness::Unordered => None,
            Exactness::Steered if rehearsed.iter().any(|other| other.len() != expected.len()) => None,
            _ if expected.len() != found.len() => {
                let [expected, found] = [expected, found].map(|bytes| bytes.len() / ty.size());
                return Some(format!("`{}` has {found} elements on {device}, but {expected} serially", variable.name));
            }
            Exactness::Exact => compare::exactly(ty, expected, found),
            _ => compare::within_rounding(
                ty,
                self.before.bytes(capture),
                &rehearsed,
                found,
                self.expectations.approximates,
            ),
        }?;
        let place = difference.place(variable, after.shape(capture), 0);
        Some(format!(
            "`{place}` is {} on {device}, but {} serially; {}",
            difference.found,
            difference.expected,
            difference.extent()
        ))
    }
}
