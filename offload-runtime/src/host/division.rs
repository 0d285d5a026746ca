//! A loop cut into stretches, and the running of them.

use super::Counter;
use super::output::{self, Holding, Printed};
use super::panics::{self, Caught};
use crate::cuda::lock;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// How one run of a loop is cut up.
#[derive(Clone, Copy)]
pub struct Division {
    pub(super) count: u64,
    pub(super) stretches: usize,
    /// If more than 1, each iteration makes this many stretches, which share its inner loop.
    pub(super) parts: u64,
    pub(super) in_parallel: bool,
    /// Gets the nanoseconds that the middle stretch takes.
    pub(super) pace: Option<&'static AtomicU32>,
}

/// The iterations that one call of the closure runs.
pub struct Stretch {
    /// Their positions.
    pub iterations: Range<u64>,
    /// Its position among the stretches. The first one's folds start from the values before the loop.
    pub(super) number: usize,
    parts: u64,
}

/// Where piece `at` of `pieces` begins.
#[inline]
fn edge(count: u64, at: u64, pieces: u64) -> u64 {
    (u128::from(count) * u128::from(at) / u128::from(pieces)) as u64
}

/// The part of an inner loop's `range` that is this stretch's.
#[inline]
pub fn share<T: Counter>(range: Range<T>, stretch: &Stretch) -> Range<T> {
    if stretch.parts == 1 || range.is_empty() {
        return range;
    }
    let (count, part) = (range.start.until(range.end), stretch.number as u64 % stretch.parts);
    range.start.after(edge(count, part, stretch.parts))..range.start.after(edge(count, part + 1, stretch.parts))
}

/// What the scans have made of the stretches before this one, if there are any.
#[inline]
pub fn earlier<S: Copy>(prefixes: &[S], stretch: &Stretch) -> Option<S> {
    prefixes.get(stretch.number.wrapping_sub(1)).copied()
}

impl Division {
    #[inline]
    pub(super) fn whole(count: u64) -> Self {
        Self { count, stretches: 1, parts: 1, in_parallel: false, pace: None }
    }

    fn stretch(&self, number: usize) -> Stretch {
        let (at, pieces) = (number as u64 / self.parts, self.stretches as u64 / self.parts);
        Stretch {
            iterations: edge(self.count, at, pieces)..edge(self.count, at + 1, pieces),
            number,
            parts: self.parts,
        }
    }

    /// Runs all stretches, and merges their states in order.
    #[inline]
    pub(super) fn run<S: Send>(&self, run: impl Fn(Stretch) -> S + Sync, merge: impl Fn(&mut S, S)) -> S {
        if self.stretches == 1 {
            return run(Stretch { iterations: 0..self.count, number: 0, parts: 1 });
        }
        self.run_several(run, merge)
    }

    #[inline(never)]
    fn run_several<S: Send>(&self, run: impl Fn(Stretch) -> S + Sync, merge: impl Fn(&mut S, S)) -> S {
        let (states, printed, panic) = self.states(self.stretches, self.in_parallel, run);
        output::release(printed);
        if let Some(panic) = panic {
            panic.raise();
        }
        let mut states = states.into_iter();
        let mut total = states.next().expect("every stretch has run");
        states.for_each(|state| merge(&mut total, state));
        total
    }

    /// The merged states of the first stretch, of the first two, and so on, or `None` if `first_pass` panics.
    pub(super) fn prefixes<S: Send + Copy>(
        &self,
        first_pass: impl Fn(Stretch) -> S + Sync,
        merge: impl Fn(&mut S, S),
    ) -> Option<Vec<S>> {
        let (mut states, _, None) = self.states(self.stretches - 1, true, first_pass) else { return None };
        for at in 1..states.len() {
            let mut total = states[at - 1];
            merge(&mut total, states[at]);
            states[at] = total;
        }
        Some(states)
    }

    /// Runs the first `stretches`. Their prints and their panic come back if `guarded`, and otherwise just happen.
    fn states<S: Send>(
        &self,
        stretches: usize,
        guarded: bool,
        run: impl Fn(Stretch) -> S + Sync,
    ) -> (Vec<S>, Printed, Option<Caught>) {
        let states: Vec<_> = (0..stretches).map(|_| Mutex::new(None)).collect();
        let (printed, panic) = self.each(stretches, guarded, &|number| {
            let timed = self.pace.filter(|_| number == (self.stretches - 1) / 2).map(|pace| (pace, Instant::now()));
            let state = run(self.stretch(number));
            if let Some((pace, start)) = timed {
                pace.store(start.elapsed().as_nanos().try_into().unwrap_or(u32::MAX), Relaxed);
            }
            *lock(&states[number]) = Some(state);
        });
        (states.into_iter().filter_map(|state| state.into_inner().ok().flatten()).collect(), printed, panic)
    }

    /// Returns the prints in order up to the earliest panic, and that panic.
    fn each(&self, stretches: usize, guarded: bool, run: &(dyn Fn(usize) + Sync)) -> (Printed, Option<Caught>) {
        if !guarded {
            (0..stretches).for_each(run);
            return (Vec::new(), None);
        }
        panics::install_hook();
        let first_failed = AtomicUsize::new(usize::MAX);
        let attempt = |number: usize| {
            let holding = Holding::start();
            let panic = (number < first_failed.load(Relaxed)).then(|| panics::attempt(|| run(number)).err()).flatten();
            if panic.is_some() {
                first_failed.fetch_min(number, Relaxed);
            }
            Some((holding.finish(), panic)).filter(|(printed, panic)| !printed.is_empty() || panic.is_some())
        };
        let eventful: Vec<_> = match self.in_parallel {
            true => (0..stretches).into_par_iter().filter_map(attempt).collect(),
            false => (0..stretches).filter_map(attempt).collect(),
        };
        let mut all = Vec::new();
        for (printed, panic) in eventful {
            all.extend(printed);
            if panic.is_some() {
                return (all, panic);
            }
        }
        (all, None)
    }
}
