//! Loops on the host.
//!
//! The macro makes one closure that runs a stretch of iterations. The stretches depend only on the work, not on the
//! threads, and their states merge in order. So CPU threads, the serial device and the fallback give the same bits.

mod bins;
mod fold;
mod leaves;
mod output;
mod source;
mod view;

use crate::error::OrRaise;
use crate::launch::{Launch, Memo, count_parallel_loop, report, settings};
use crate::stats;
pub use bins::*;
pub use fold::*;
use offload_compiler::Verdict;
use offload_compiler::schedule::Refusal;
pub use output::print;
use rayon::prelude::*;
pub use source::*;
use std::cell::RefCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
pub use view::*;

/// A light loop with fewer iterations than this runs at once, with no launch test: one thread is always safe.
const TINY: u64 = 4096;
/// The statements in the smallest stretch that is worth another thread.
const GRAIN: u64 = 100_000;
/// Enough to balance uneven work, and to keep long float sums accurate.
pub const MOST_STRETCHES: usize = 512;

thread_local! {
    static VERDICTS: RefCell<Memo<Verdict>> = const { RefCell::new(Memo::new()) };
}

/// A loop that the host must run.
pub struct Host<'a> {
    launch: Launch<'a>,
    threads: bool,
}

/// The iterations that one call of the closure runs.
pub struct Stretch {
    /// Their positions.
    pub iterations: Range<u64>,
    /// Whether its folds start from the values before the loop.
    pub is_first: bool,
}

impl<'a> Host<'a> {
    #[inline]
    pub(crate) fn new(launch: Launch<'a>, threads: bool) -> Self {
        Self { launch, threads }
    }

    fn verdict(&self) -> Rc<Verdict> {
        let instance = self.launch.instance();
        let test = |memo: &mut Memo<Verdict>| {
            memo.get(instance, self.launch, |inputs| Ok(instance.plan.test(inputs))).or_raise()
        };
        VERDICTS.try_with(|memo| test(&mut memo.borrow_mut())).unwrap_or_else(|_| test(&mut Memo::new()))
    }

    /// Whether the iterations must claim the elements of `capture`.
    pub(crate) fn claims(&self, capture: usize) -> bool {
        self.verdict().claims.as_ref().is_ok_and(|claims| claims.contains(&capture))
    }

    /// Runs `count` iterations in at most `most` stretches, and merges their states.
    #[inline]
    pub fn run<S: Send>(
        &self,
        count: u64,
        most: usize,
        stretch: impl Fn(Stretch) -> S + Sync,
        merge: impl Fn(&mut S, S),
    ) -> S {
        let (stretches, in_parallel) = if self.launch.site.is_light && count < TINY {
            count_parallel_loop();
            (1, false)
        } else {
            self.divide(count, most)
        };
        if report::is_heard() {
            let device = if self.threads { "cpu" } else { "serial" };
            let how = if stretches > 1 && in_parallel { "on all threads" } else { "on one thread" };
            report::tell_schedule(self.launch, device, how.len(), None, || vec![how.into()]);
        }
        let measurement = settings().report.then(report::Measurement::start);
        let total = Self::merged(count, stretches, in_parallel, stretch, merge);
        measurement.into_iter().for_each(|measurement| measurement.finish(self.launch));
        total
    }

    #[inline]
    fn merged<S: Send>(
        count: u64,
        stretches: usize,
        in_parallel: bool,
        stretch: impl Fn(Stretch) -> S + Sync,
        merge: impl Fn(&mut S, S),
    ) -> S {
        if stretches == 1 {
            return stretch(Stretch { iterations: 0..count, is_first: true });
        }
        let states: Vec<_> = (0..stretches).map(|_| Mutex::new(None)).collect();
        run_stretches(count, stretches, in_parallel, &|at, iterations| {
            *crate::cuda::lock(&states[at]) = Some(stretch(Stretch { iterations, is_first: at == 0 }));
        });
        let mut states = states.into_iter().filter_map(|state| state.into_inner().ok().flatten());
        let mut total = states.next().expect("every stretch has run");
        states.for_each(|state| merge(&mut total, state));
        total
    }

    fn divide(&self, count: u64, most: usize) -> (usize, bool) {
        let verdict = self.verdict();
        if let Err(Refusal::Dependent(why) | Refusal::Unsuited(why)) = &verdict.claims {
            self.launch.site.say_once(format_args!("this loop runs serially, because {why}"));
            stats::record(|stats| stats.serial_loops += 1);
        } else {
            count_parallel_loop();
        }
        ((verdict.work / GRAIN).min(count).clamp(1, most as u64) as usize, self.threads && verdict.claims.is_ok())
    }
}

/// Prints come out in order, and the panic that goes on is that of the earliest stretch.
fn run_stretches(count: u64, stretches: usize, in_parallel: bool, run: &(dyn Fn(usize, Range<u64>) + Sync)) {
    let edge = |at: usize| (u128::from(count) * at as u128 / stretches as u128) as u64;
    let run = |at: usize| run(at, edge(at)..edge(at + 1));
    if !in_parallel {
        return (0..stretches).for_each(run);
    }
    let first_failed = AtomicUsize::new(usize::MAX);
    let attempt = |at: usize| {
        let (outcome, printed) = output::held(|| {
            catch_unwind(AssertUnwindSafe(|| {
                if at < first_failed.load(Relaxed) {
                    run(at)
                }
            }))
        });
        if outcome.is_err() {
            first_failed.fetch_min(at, Relaxed);
        }
        (outcome.is_err() || !printed.is_empty()).then_some((outcome, printed))
    };
    for (outcome, printed) in (0..stretches).into_par_iter().filter_map(attempt).collect::<Vec<_>>() {
        printed.into_iter().for_each(|(to_stderr, text)| print(to_stderr, format_args!("{text}")));
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
    }
}
