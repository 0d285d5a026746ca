//! One instantiation of a loop or region, from its IR to its kernels.

use crate::cuda::{self, Kernel};
use crate::ir::{ArrayId, Program, Storage};
use crate::schedule::{self, Launch, Machine, Refusal, Schedule};
use crate::survey::{Facts, Input, Inputs};
use crate::unit::Unit;
use crate::{check, report, specialise};

/// A loop or region with its types filled in and its routines inlined.
pub struct Plan {
    program: Program,
    inputs: Inputs,
}

/// What the launch test says about a loop on the host.
pub struct Verdict {
    /// A guess at the statements that it runs.
    pub work: u64,
    /// The captures whose elements its iterations must claim, or why they must run in order.
    pub claims: Result<Vec<usize>, Refusal>,
}

impl Plan {
    /// Elaborates `unit`. An error names the line, the cause and the remedy.
    pub fn link(unit: &Unit) -> Result<Self, String> {
        let program = check::link(unit)?;
        Ok(Self { inputs: Inputs::of(&program), program })
    }

    /// The core IR.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The integers that [`Self::launch`] and [`Self::test`] take. Their answers depend on nothing else about a launch.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs.list
    }

    /// How to run a loop on CPU threads.
    pub fn test(&self, inputs: &[i128]) -> Verdict {
        let facts = Facts::of(&self.program, &self.inputs, inputs);
        let reached = schedule::main_loop(&self.program).filter(|code| facts.loops.contains_key(&code.counter));
        let directive = reached.and_then(|code| Some((code, code.parallel.as_ref()?)));
        let claims = directive.map_or(Ok(Vec::new()), |(code, directive)| {
            schedule::loops::claims(&self.program, &facts, code, directive)
        });
        let capture = |array: ArrayId| {
            if let Storage::Capture(capture) = self.program[array].storage { Some(capture) } else { None }
        };
        Verdict { work: facts.work, claims: claims.map(|claims| claims.into_iter().filter_map(capture).collect()) }
    }

    /// How to run on a GPU.
    pub fn launch(&self, inputs: &[i128], machine: Machine) -> Result<Launch, Refusal> {
        schedule::choose(&self.program, &Facts::of(&self.program, &self.inputs, inputs), machine)
    }

    /// The CUDA C for `schedule`.
    pub fn kernel(&self, schedule: &Schedule) -> Kernel {
        cuda::emit(specialise::specialise(&self.program, schedule), schedule)
    }

    /// `schedule` in words, a line for each decision.
    pub fn describe(&self, schedule: &Schedule) -> Vec<String> {
        report::describe(&self.program, schedule)
    }
}
