//! Decides where a loop or a region runs. The generated code asks again until it is over, as verifying takes several runs.

use super::events::Failure;
use super::gpu::Ending;
use super::verify::{Grouping, Next, Verification};
use super::{Launch, RegionOnHost, count_parallel_loop, exchange, gpu, report, settings};
use crate::cuda::Gpu;
use crate::device::{self, Target};
use crate::error::OrRaise;
use crate::host::{Host, Manner};
use offload_compiler::schedule::Refusal;
use std::borrow::Cow;

/// How far one execution of a loop or a region has come.
pub struct Runs {
    on_gpu: bool,
    has_run: bool,
    verification: Option<Box<Verification>>,
}

impl Drop for Runs {
    /// Small enough to inline, as the fields' own drop code is not.
    #[inline]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn abandon(_: Box<Verification>) {}
        self.verification.take().into_iter().for_each(abandon);
    }
}

/// What the code of a region does next.
pub enum Step {
    /// Repeats these exchanges.
    Exchange(Exchanges),
    /// Runs the region's own code, while it holds the guard.
    OnHost(RegionOnHost),
}

/// Yields the syntax nodes of exchanges, and then panics if the region failed, so that its arrays have their right names by then.
pub struct Exchanges(std::vec::IntoIter<u32>, Option<Failure>);

impl Iterator for Exchanges {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0.next().or_else(|| self.1.take().map(|failure| failure.raise()))
    }
}

impl Runs {
    /// `on_gpu` is the directive's `if(..)`.
    #[inline]
    pub fn new(on_gpu: bool) -> Self {
        Self { on_gpu, has_run: false, verification: None }
    }

    /// Whether nothing is left to do.
    #[inline]
    pub fn are_over(&self) -> bool {
        self.has_run && self.verification.is_none()
    }

    #[inline]
    fn target(&self) -> Target {
        match device::current() {
            Target::Gpu(_) if !self.on_gpu => Target::Cpu,
            target => target,
        }
    }

    /// The next step of a verification, or `None` once that has compared.
    #[cold]
    fn verify(&mut self, launch: Launch, swaps: &[(usize, usize)]) -> Option<Next> {
        let target = self.target();
        if self.has_run {
            let device = if let Target::Gpu(gpu) = target { &format!("cuda:{}", gpu.ordinal()) } else { "the CPU" };
            self.verification.take()?.compare(launch, device);
            return None;
        }
        if self.verification.is_none() && !matches!(target, Target::Serial) {
            self.verification = Verification::start(launch, matches!(target, Target::Gpu(_)), swaps);
        }
        Some(self.verification.as_mut().map_or(Next::Perform, |verification| verification.next(launch, swaps)))
    }

    #[inline]
    fn launch(&mut self, launch: Launch, gpu: &'static Gpu) -> Result<Ending, Refusal> {
        let mut measurement = settings().report.then(|| report::Measurement::start(launch, 1));
        let outcome = gpu::run(launch, gpu, self.verification.as_mut().map(|it| &mut it.inputs)).or_raise();
        if let Some(measurement) = &mut measurement {
            measurement.ran_on_gpu(outcome.is_ok());
        }
        if outcome.is_ok() {
            count_parallel_loop();
        }
        outcome
    }
}

impl<'a> Launch<'a> {
    /// Runs a loop on the GPU, or returns the host that must run it now.
    #[inline(always)]
    pub fn next_host(&'a self, runs: &mut Runs) -> Option<Host<'a>> {
        self.next_manner(runs).map(|manner| Host::new(self, manner))
    }

    #[inline(always)]
    fn next_manner(&self, runs: &mut Runs) -> Option<Manner> {
        if runs.are_over() {
            return None;
        }
        if settings().verify { self.next_manner_verified(runs) } else { self.perform(runs) }
    }

    #[cold]
    fn next_manner_verified(&self, runs: &mut Runs) -> Option<Manner> {
        // A loop within a region's rehearsal is part of that.
        if runs.verification.is_none() && Grouping::current().is_some() {
            runs.has_run = true;
        } else {
            runs.verify(*self, &[])?;
        }
        Grouping::current().map(Manner::Rehearsal).or_else(|| self.perform(runs))
    }

    #[inline(always)]
    fn perform(&self, runs: &mut Runs) -> Option<Manner> {
        runs.has_run = true;
        match runs.target() {
            Target::Gpu(gpu) => self.loop_on(gpu, runs),
            Target::Cpu => Some(Manner::Threads),
            Target::Serial => Some(Manner::Serial),
        }
    }

    fn loop_on(&self, gpu: &'static Gpu, runs: &mut Runs) -> Option<Manner> {
        match runs.launch(*self, gpu) {
            Ok(Ending { failure: Some(failure), .. }) => failure.raise(),
            Ok(_) => return self.next_manner(runs),
            Err(Refusal::Unsuited(why)) => {
                self.site.say_once(format_args!("this loop runs on CPU threads, because {why}"))
            }
            // The host's own test fails too, and says so.
            Err(Refusal::Dependent(_)) => {}
        }
        runs.on_gpu = false;
        Some(Manner::Threads)
    }

    /// Runs a region as one kernel, or has the host run it. The host can repeat the exchanges at the syntax nodes `repeatable`.
    /// Unless it `can_repeat`, it has only one step.
    pub fn next_step(self, runs: &mut Runs, repeatable: &[u32], can_repeat: bool) -> Step {
        let on_gpu = runs.on_gpu;
        let on_host = || Step::OnHost(RegionOnHost::enter(on_gpu));
        // On the host, each of its loops is verified.
        let (Target::Gpu(gpu), true) = (runs.target(), can_repeat || !settings().verify) else {
            runs.has_run = true;
            return on_host();
        };
        let plan = &self.instance().plan;
        let (program, swaps) = (plan.program(), plan.swaps());
        let exchange = |positions: Vec<usize>, failure| {
            let nodes = Vec::from_iter(positions.into_iter().filter_map(|at| program.exchanges[at].node));
            Step::Exchange(Exchanges(nodes.into_iter(), failure))
        };
        // This comes before a rehearsal, which could not undo a region's pushes.
        let obstacle =
            program.obstacle.as_deref().map(Cow::from).or_else(|| exchange::obstacle(self, program, repeatable));
        obstacle.iter().for_each(|why| self.say_why_it_is_split(why));
        // Nor could it tell which holder is which.
        if obstacle.is_some() || settings().verify && exchange::holders(program).next().is_some() {
            runs.has_run = true;
            return on_host();
        }
        match if settings().verify { runs.verify(self, swaps) } else { Some(Next::Perform) } {
            Some(Next::Perform) => runs.has_run = true,
            Some(Next::Rehearse) => return on_host(),
            Some(Next::Exchange(undone)) => return exchange(undone, None),
            None => return exchange(Vec::new(), None),
        }
        match runs.launch(self, gpu) {
            Ok(Ending { holds, failure }) => return exchange(exchange::exchanges(holds, swaps), failure),
            Err(Refusal::Unsuited(why) | Refusal::Dependent(why)) if !why.is_empty() => self.say_why_it_is_split(&why),
            Err(_) => {}
        }
        runs.verification = None;
        on_host()
    }

    fn say_why_it_is_split(self, why: &str) {
        self.site.say_once(format_args!("this region runs as a launch for each loop, because {why}"));
    }
}
