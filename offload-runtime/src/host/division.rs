//! A loop cut into stretches, and the running of them.

use super::output::{self, Holding, Printed};
use super::panics::{self, Caught};
use super::{Counter, crew};
use crate::cuda::lock;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// How one run of a loop is cut up.
pub struct Division {
    pub(super) count: u64,
    /// `None` if it stays whole.
    pub(super) split: Option<Split>,
}

/// A loop in several stretches.
pub(super) struct Split {
    pub count: u64,
    pub stretches: usize,
    /// The parts that each shared inner loop is cut into. Those beyond this list stay whole.
    pub parts: Vec<u64>,
    pub in_parallel: bool,
    /// Gets the nanoseconds that the middle stretch takes.
    pub pace: &'static AtomicU32,
}

/// The iterations that one call of the closure runs.
pub struct Stretch<'a> {
    /// Their positions.
    pub iterations: Range<u64>,
    /// Its position among the stretches. The first one's folds start from the values before the loop.
    pub(super) number: usize,
    /// Its part of each shared inner loop, as fractions of [`WHOLE`].
    shares: &'a [Range<u64>],
}

/// A power of two, so that finding a share takes no division.
const WHOLE: u64 = 1 << 32;

/// Where piece `at` of `pieces` begins.
#[inline]
fn edge(count: u64, at: u64, pieces: u64) -> u64 {
    (u128::from(count) * u128::from(at) / u128::from(pieces)) as u64
}

/// This stretch's part of `range`, which is that of the shared inner loop at position `level`.
#[inline]
pub fn share<T: Counter>(range: Range<T>, stretch: &Stretch, level: usize) -> Range<T> {
    let Some(share) = stretch.shares.get(level).filter(|_| !range.is_empty()) else { return range };
    let count = range.start.until(range.end);
    range.start.after(edge(count, share.start, WHOLE))..range.start.after(edge(count, share.end, WHOLE))
}

/// What the scans have made of the stretches before this one, if there are any.
#[inline]
pub fn earlier<S: Copy>(prefixes: &[S], stretch: &Stretch) -> Option<S> {
    prefixes.get(stretch.number.wrapping_sub(1)).copied()
}

impl Stretch<'_> {
    #[inline]
    pub(super) fn whole(count: u64) -> Self {
        Self { iterations: 0..count, number: 0, shares: &[] }
    }
}

impl Division {
    #[inline]
    pub(super) fn whole(count: u64) -> Self {
        Self { count, split: None }
    }
}

impl Split {
    /// Calls `run` on the stretch with this `number`, whose digits are its positions along each level.
    fn on_stretch(&self, number: usize, run: &dyn Fn(Stretch)) {
        let (mut at, mut pieces, mut shares) = (number as u64, self.stretches as u64, Vec::new());
        for &parts in self.parts.iter().rev() {
            // Rounding up makes the parts of a count that they divide equal.
            let [start, end] = [0, 1].map(|next| (WHOLE * (at % parts + next)).div_ceil(parts));
            shares.insert(0, start..end);
            (at, pieces) = (at / parts, pieces / parts);
        }
        let timed = (number == (self.stretches - 1) / 2).then(Instant::now);
        run(Stretch {
            iterations: edge(self.count, at, pieces)..edge(self.count, at + 1, pieces),
            number,
            shares: &shares,
        });
        if let Some(start) = timed {
            self.pace.store(start.elapsed().as_nanos().try_into().unwrap_or(u32::MAX), Relaxed);
        }
    }

    /// Runs all stretches, and merges their states in order.
    pub(super) fn run<S: Send>(&self, run: impl Fn(Stretch) -> S + Sync, merge: impl Fn(&mut S, S)) -> S {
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
        let (printed, panic) = self.each(stretches, guarded, &|stretch| {
            let number = stretch.number;
            let state = run(stretch);
            *lock(&states[number]) = Some(state);
        });
        (states.into_iter().filter_map(|state| state.into_inner().ok().flatten()).collect(), printed, panic)
    }

    /// Returns the prints in order up to the earliest panic, and that panic.
    fn each(&self, stretches: usize, guarded: bool, run: &(dyn Fn(Stretch) + Sync)) -> (Printed, Option<Caught>) {
        let run = |number| self.on_stretch(number, run);
        if !guarded {
            (0..stretches).for_each(run);
            return (Vec::new(), None);
        }
        panics::install_hook();
        let first_failed = AtomicUsize::new(usize::MAX);
        let eventful = Mutex::new(BTreeMap::new());
        let attempt = |number: usize| {
            let holding = Holding::start();
            let panic = (number < first_failed.load(Relaxed)).then(|| panics::attempt(|| run(number)).err()).flatten();
            if panic.is_some() {
                first_failed.fetch_min(number, Relaxed);
            }
            let printed = holding.finish();
            if !printed.is_empty() || panic.is_some() {
                lock(&eventful).insert(number, (printed, panic));
            }
        };
        if self.in_parallel {
            // SAFETY: it catches the stretch's panic.
            unsafe { crew::share_out(stretches, &attempt) }
        } else {
            (0..stretches).for_each(attempt);
        }
        let mut all = Vec::new();
        for (printed, panic) in std::mem::take(&mut *lock(&eventful)).into_values() {
            all.extend(printed);
            if panic.is_some() {
                return (all, panic);
            }
        }
        (all, None)
    }
}
