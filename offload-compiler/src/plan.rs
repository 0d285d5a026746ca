//! One instantiation of a loop or region, from its IR to its kernels.

use crate::cuda::{self, Kernel};
use crate::host::{self, Verdict};
use crate::ir::Program;
use crate::schedule::{self, Launch, Machine, Refusal, Schedule};
use crate::survey::{Facts, Input, Inputs, Scrutiny};
use crate::unit::Unit;
use crate::{cap, check, forward, fuse, report, specialise};
use std::borrow::Cow;

/// A loop or region with its types filled in and its routines inlined.
pub struct Plan {
    program: Program,
    /// The program as CPU threads run it, if that makes references into what it writes.
    with_loans: Option<Program>,
    /// The program as the GPU runs it, if that reads less back.
    forwarded: Option<Program>,
    inputs: Inputs,
    swaps: Vec<(usize, usize)>,
}

impl Plan {
    /// Elaborates `unit`. An error names the line, the cause and the remedy.
    pub fn link(unit: &Unit) -> Result<Self, String> {
        let (program, with_loans) = check::link(unit)?;
        let swaps = program.exchanges.iter().map(|exchange| exchange.pair).collect();
        Ok(Self {
            inputs: Inputs::of(&program),
            swaps,
            forwarded: forward::forward_stores(&program),
            program,
            with_loans,
        })
    }

    /// The core IR.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The pair of captures of each of the program's exchanges.
    pub fn swaps(&self) -> &[(usize, usize)] {
        &self.swaps
    }

    /// The integers that [`Self::launch`] and [`Self::test`] take. Their answers depend on nothing else about a launch.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs.list
    }

    /// How to run a loop on CPU threads.
    pub fn test(&self, inputs: &[i128]) -> Verdict {
        let attempt = |scrutiny| {
            let with_loans = self.with_loans.as_ref().map(|program| prepared(program, scrutiny));
            let survey = |program| Facts::of(program, &self.inputs, inputs, scrutiny);
            host::verdict(&prepared(&self.program, scrutiny), with_loans.as_deref(), survey)
        };
        let verdict = attempt(Scrutiny::Quick);
        if verdict.claims.is_err() { attempt(Scrutiny::Close) } else { verdict }
    }

    /// How to run on a GPU.
    pub fn launch(&self, inputs: &[i128], machine: Machine) -> Result<Launch, Refusal> {
        let attempt = |scrutiny| {
            let mut launch = fuse::choose(
                &self.for_gpu(scrutiny),
                |program| Facts::of(program, &self.inputs, inputs, scrutiny),
                |program, facts, fusions| schedule::choose(program, facts, fusions, machine),
            )?;
            launch.schedule.scrutiny = scrutiny;
            Ok(launch)
        };
        match attempt(Scrutiny::Quick) {
            Err(Refusal::Dependent(_)) => attempt(Scrutiny::Close),
            outcome => outcome,
        }
    }

    /// The CUDA C for `schedule`.
    pub fn kernel(&self, schedule: &Schedule) -> Kernel {
        cuda::emit(specialise::specialise(self.scheduled(schedule), schedule), schedule)
    }

    /// `schedule` in words, a line for each decision.
    pub fn describe(&self, schedule: &Schedule) -> Vec<String> {
        let fusions = schedule.fusions.iter().map(|fusion| fusion.describe(&self.program));
        report::describe(&self.scheduled(schedule), schedule).into_iter().chain(fusions).collect()
    }

    /// The program that `schedule` is about.
    fn scheduled(&self, schedule: &Schedule) -> Program {
        fuse::replay(&self.for_gpu(schedule.scrutiny), &schedule.fusions)
    }

    fn for_gpu(&self, scrutiny: Scrutiny) -> Cow<'_, Program> {
        prepared(self.forwarded.as_ref().unwrap_or(&self.program), scrutiny)
    }
}

/// `program` as a launch test of this kind looks at it.
fn prepared(program: &Program, scrutiny: Scrutiny) -> Cow<'_, Program> {
    match scrutiny {
        Scrutiny::Quick => Cow::Borrowed(program),
        Scrutiny::Close => Cow::Owned(cap::cap_sweeps(program)),
    }
}
