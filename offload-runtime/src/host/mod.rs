//! Loops on the host.
//!
//! The macro makes one closure that runs a stretch of iterations, and the stretches' states merge in order. They depend on
//! the work and not on which thread runs them, so a run repeats bit for bit. A loop with scans has a second closure, a
//! first pass that finds only what each stretch contributes.

mod bins;
mod crew;
mod division;
mod fold;
mod leaves;
mod near;
pub(crate) mod output;
mod panics;
mod part;
mod position;
mod source;
mod vectors;
mod view;

use crate::error::OrRaise;
use crate::launch::verify::Grouping;
use crate::launch::{Launch, Memo, count_parallel_loop, report, settings};
use crate::stats;
pub use bins::*;
use division::Split;
pub use division::{Division, Stretch, earlier, share};
pub use fold::*;
pub use near::{Near, near};
use offload_compiler::host::{Verdict, allows_two_passes};
use offload_compiler::schedule::Refusal;
pub use output::print;
pub use part::{Lender, NotMeasured, Part, lender, part_at};
pub use position::*;
pub use source::*;
use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use vectors::run_widest;
pub use view::*;

/// A light loop with fewer iterations than this runs at once, with no launch test: one thread is always safe.
const TINY: u64 = 4096;
/// The statements in the smallest stretch that is worth another thread.
const GRAIN: u64 = 100_000;
/// Waking other threads takes about as long as this, in nanoseconds.
const WAKING: u64 = 20_000;
/// One of this many stretches says too little about the others, which may be uneven.
const MANY_STRETCHES: usize = 32;
/// Enough to balance uneven work, and to keep long float sums accurate.
pub const MOST_STRETCHES: usize = 512;

thread_local! {
    static VERDICTS: RefCell<Memo<Verdict>> = const { RefCell::new(Memo::new()) };
}

/// How the host runs a loop.
#[derive(Clone, Copy)]
pub(crate) enum Manner {
    Threads,
    Serial,
    /// Serially, for `OFFLOAD_VERIFY`.
    Rehearsal(Grouping),
}

/// A loop that the host must run.
pub struct Host<'a> {
    launch: &'a Launch<'a>,
    manner: Manner,
}

/// What the macro knows about the ways to cut a loop up.
pub struct Cuts {
    /// The syntax nodes of the inner loops whose ranges go through [`share`], outermost first.
    pub inner: &'static [u32],
    /// Whether it has scans, and then whether they have a first pass.
    pub scans: Scans,
    /// The cursors that the first pass holds to their [`ration`]s.
    pub rationed: &'static [&'static str],
}

/// See [`Cuts::scans`].
pub enum Scans {
    /// There are none.
    Absent,
    /// The macro could not separate their contributions from the rest of the body.
    Inseparable,
    /// They have a first pass. The loop is written on these lines.
    Separated(RangeInclusive<u32>),
}

impl<'a> Host<'a> {
    #[inline]
    pub(crate) fn new(launch: &'a Launch<'a>, manner: Manner) -> Self {
        Self { launch, manner }
    }

    fn verdict(&self) -> Rc<Verdict> {
        let instance = self.launch.instance();
        let test = |memo: &mut Memo<Verdict>| {
            memo.get(instance, *self.launch, |inputs| Ok(instance.plan.test(inputs))).or_raise()
        };
        VERDICTS.try_with(|memo| test(&mut memo.borrow_mut())).unwrap_or_else(|_| test(&mut Memo::new()))
    }

    /// Whether this run is the serial one of `OFFLOAD_VERIFY`.
    #[inline]
    pub fn is_rehearsal(&self) -> bool {
        matches!(self.manner, Manner::Rehearsal(_))
    }

    /// If the iterations must claim what they touch of `capture`: how many parts each of its elements has.
    #[inline]
    pub(crate) fn claims(&self, capture: usize, is_trusted: bool) -> Option<usize> {
        match is_trusted {
            true => self.is_rehearsal().then(|| self.verdict())?.trusted.get(&capture).copied(),
            // The run that follows a rehearsal checks the claim, by its own device's rule.
            false if self.is_rehearsal() => None,
            false => self.verdict().claims.as_ref().ok()?.get(&capture).copied(),
        }
    }

    /// Cuts `count` iterations into at most `most` stretches.
    #[inline]
    pub fn divide(&self, count: u64, cuts: &Cuts, most: impl FnOnce() -> usize) -> Division {
        if self.launch.site.is_light && count < TINY && !self.is_rehearsal() {
            count_parallel_loop();
            return Division::whole(count);
        }
        let verdict = self.verdict();
        let most = if verdict.work < 2 * GRAIN && !self.is_rehearsal() { 1 } else { most() };
        self.divide_by(&verdict, count, cuts, most as u64)
    }

    fn divide_by(&self, verdict: &Verdict, count: u64, cuts: &Cuts, most: u64) -> Division {
        if let Err(Refusal::Dependent(why) | Refusal::Unsuited(why)) = &verdict.claims {
            self.launch.site.say_once(format_args!("this loop runs serially, because {why}"));
            stats::record(|stats| stats.serial_loops += 1);
        } else {
            count_parallel_loop();
        }
        let wanted = match (self.manner, &cuts.scans) {
            _ if most == 1 => 1,
            // A first pass could read what an earlier iteration has yet to write.
            (_, Scans::Separated(_)) if verdict.claims.is_err() => 1,
            _ if verdict.rations.iter().any(|(name, _)| !cuts.rationed.contains(&name.as_str())) => 1,
            (Manner::Serial, Scans::Separated(_)) => 1,
            (Manner::Threads, Scans::Separated(_)) if rayon::current_num_threads() == 1 => 1,
            (_, Scans::Inseparable | Scans::Separated(_)) if !self.has_two_passes(cuts) => 1,
            (Manner::Rehearsal(grouping), _) => grouping.stretches(count),
            _ => verdict.work / GRAIN,
        };
        let wanted = wanted.clamp(1, most);
        let parts = self.parts(verdict, cuts, wanted / count.max(1));
        let tiles: u64 = parts.iter().product();
        let stretches = ((wanted / tiles).min(count).max(1) * tiles) as usize;
        // A count of statements cannot tell vectorised sums from sines, but the last run's time can.
        let pace = &self.launch.site.pace;
        let is_long = stretches >= MANY_STRETCHES || u64::from(pace.load(Relaxed)) * stretches as u64 > WAKING;
        let in_parallel = matches!(self.manner, Manner::Threads) && verdict.claims.is_ok() && is_long;
        Division { count, split: (stretches > 1).then_some(Split { count, stretches, parts, in_parallel, pace }) }
    }

    /// Into how many parts each of `cuts.inner` is cut, where `each` stretches are wanted for each outer iteration.
    fn parts(&self, verdict: &Verdict, cuts: &Cuts, each: u64) -> Vec<u64> {
        if self.is_tiled(verdict, cuts) {
            let parts = |node: &u32| verdict.tiles.iter().find(|tile| tile.0 == *node).map_or(1, |tile| tile.1);
            cuts.inner.iter().map(parts).collect()
        } else if each > 1 && verdict.inner.is_some_and(|inner| cuts.inner.first() == Some(&inner)) {
            vec![each]
        } else {
            Vec::new()
        }
    }

    fn is_tiled(&self, verdict: &Verdict, cuts: &Cuts) -> bool {
        let can_cut = verdict.tiles.iter().all(|(node, _)| cuts.inner.contains(node));
        matches!(self.manner, Manner::Threads) && can_cut && !verdict.tiles.is_empty()
    }

    fn has_two_passes(&self, cuts: &Cuts) -> bool {
        let (Scans::Separated(lines), instance) = (&cuts.scans, self.launch.instance()) else { return false };
        *instance.has_two_passes.get_or_init(|| allows_two_passes(instance.plan.program(), lines.clone()))
    }

    /// The most that an iteration may move the cursor `name`, if the launch test has relied on that.
    #[inline]
    pub fn ration(&self, division: &Division, name: &str) -> Option<u64> {
        division.split.as_ref()?;
        self.verdict().rations.iter().find(|ration| ration.0 == name).map(|ration| ration.1)
    }

    /// Runs a first pass. Returns what each stretch but the first starts its scans from.
    #[inline]
    pub fn prefixes<S: Send + Copy>(
        &self,
        division: &mut Division,
        first_pass: impl Fn(Stretch) -> S + Sync,
        merge: impl Fn(&mut S, S),
    ) -> Vec<S> {
        let Some(split) = &division.split else { return Vec::new() };
        let _measurement = self.measure(0);
        // Only the whole body can show which iteration is the first to panic.
        split.prefixes(|stretch| run_widest(&first_pass, stretch), merge).unwrap_or_else(|| {
            *division = Division::whole(division.count);
            Vec::new()
        })
    }

    /// Runs the stretches, and merges their states.
    #[inline]
    pub fn run<S: Send>(
        &self,
        division: &Division,
        cuts: &Cuts,
        run: impl Fn(Stretch) -> S + Sync,
        merge: impl Fn(&mut S, S),
    ) -> S {
        if division.split.is_some() || report::is_heard() {
            return self.run_at_length(division, cuts, |stretch| run_widest(&run, stretch), merge);
        }
        run_widest(&run, Stretch::whole(division.count))
    }

    /// Kept apart, so that a tiny loop pays for none of it.
    #[inline(never)]
    fn run_at_length<S: Send>(
        &self,
        division: &Division,
        cuts: &Cuts,
        run: impl Fn(Stretch) -> S + Sync,
        merge: impl Fn(&mut S, S),
    ) -> S {
        if report::is_heard() {
            self.tell(division, cuts);
        }
        let _measurement = self.measure(1);
        match &division.split {
            Some(split) => split.run(run, merge),
            None => run(Stretch::whole(division.count)),
        }
    }

    #[inline]
    fn measure(&self, calls: u64) -> Option<report::Measurement<'a>> {
        (settings().report && !self.is_rehearsal()).then(|| report::Measurement::start(*self.launch, calls))
    }

    #[cold]
    fn tell(&self, division: &Division, cuts: &Cuts) {
        let has_scans = !matches!(cuts.scans, Scans::Absent);
        let shared = division.split.as_ref().filter(|split| split.in_parallel);
        let cuts_inner = shared.is_some_and(|split| !split.parts.is_empty());
        let (device, how) = match self.manner {
            Manner::Rehearsal(_) => return,
            Manner::Serial => ("serial", "on the calling thread"),
            Manner::Threads if has_scans && !self.has_two_passes(cuts) => {
                ("cpu", "on one thread, as what it scans cannot be found without the rest of the body")
            }
            Manner::Threads if shared.is_none() => ("cpu", self.why_on_one_thread(division)),
            Manner::Threads if has_scans => ("cpu", "on all threads, in two passes"),
            Manner::Threads if self.is_tiled(&self.verdict(), cuts) => ("cpu", "on all threads, in tiles"),
            Manner::Threads if cuts_inner => ("cpu", "on all threads, which share its inner loop too"),
            Manner::Threads => ("cpu", "on all threads"),
        };
        report::tell_schedule(*self.launch, device, how.as_ptr().addr(), None, || vec![how.into()]);
    }

    fn why_on_one_thread(&self, division: &Division) -> &'static str {
        let (verdict, is_tiny) = (self.verdict(), self.launch.site.is_light && division.count < TINY);
        match () {
            () if verdict.claims.is_err() => "on one thread, as the launch could not show its iterations independent",
            () if rayon::current_num_threads() == 1 => "on one thread, as the pool has no other",
            () if division.count == 1 => "on one thread, as it has one iteration",
            () if division.split.is_none() && verdict.work >= 2 * GRAIN && !is_tiny => {
                "on one thread, as copies of the array that it reduces into could not be merged"
            }
            () => "on one thread, as it is too short to be worth waking others",
        }
    }
}
