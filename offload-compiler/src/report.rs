//! A schedule in words, for `OFFLOAD_REPORT` and for the head of the generated code.

use crate::ir::{Program, Stmt, Text};
use crate::schedule::{Bins, Schedule, SharedLoop, Worker};
use crate::walk;

pub(crate) fn describe(program: &Program, schedule: &Schedule) -> Vec<String> {
    let mut lines = Vec::new();
    if program.is_region {
        lines.push(format!("one launch, with {} barriers besides those of its reductions", schedule.barriers.len()));
    }
    walk::each(&program.body, &mut |statement| {
        let Stmt::For(code) = &statement.stmt else { return };
        let Some(directive) = &code.parallel else { return };
        if let Some(shared) = schedule.loops.iter().find(|shared| shared.levels[0].counter == code.counter) {
            lines.push(format!("loop on line {}: {}", statement.at.line, layout(program, shared)));
        } else if !schedule.loops.iter().flat_map(|shared| &shared.levels).any(|level| level.counter == code.counter) {
            lines.push(format!("loop on line {}: serial, within one thread", statement.at.line));
        }
        lines.extend(directive.folds.iter().map(|&fold| format!("{}: {}", program[fold].name, program[fold].role)));
    });
    lines.extend(schedule.bins.iter().map(|(array, bins)| {
        let place = if matches!(bins, Bins::Shared(_)) {
            "bins in shared memory"
        } else {
            "private copies, summed in a fixed order"
        };
        format!("{}: {place}", program[*array].name)
    }));
    let checks = program.messages.iter().zip(&schedule.checks).filter(|(_, stays)| **stays).map(|(message, _)| {
        let text = if let Text::Plain(text) = &message.text {
            text.replace("{}", "_")
        } else {
            "an assertion or `panic!`".into()
        };
        format!("check on line {}: {text}", message.at.line)
    });
    let before = lines.len();
    lines.extend(checks);
    lines.dedup();
    if lines.len() <= before {
        lines.push("no checks are left in the kernel".into());
    }
    lines
}

fn layout(program: &Program, shared: &SharedLoop) -> String {
    let sides: Vec<_> = shared.axes.iter().rev().map(|axis| axis.tile.to_string()).collect();
    let mut parts = vec![match shared.worker {
        Worker::Thread => format!("a thread for each iteration, in tiles of {}", sides.join(" x ")),
        Worker::Lanes(lanes) => format!("a team of {lanes} threads for each iteration"),
        Worker::Block => "a block for each iteration".into(),
        Worker::Blocks => "several blocks for each iteration".into(),
    }];
    let names = |test: fn(&crate::schedule::Stream) -> bool| {
        let mut names: Vec<_> = shared
            .streams
            .iter()
            .filter(|stream| test(stream))
            .map(|stream| program[stream.array].name.as_str())
            .collect();
        names.dedup();
        Some(names.join(", ")).filter(|names| !names.is_empty())
    };
    parts.extend((shared.levels.len() > 1).then(|| format!("{} levels collapsed", shared.levels.len())));
    parts.extend(shared.ordered.then(|| "in one ordered pass".into()));
    parts.extend(names(|stream| stream.vector).map(|names| format!("vector accesses to {names}")));
    parts.extend(names(|stream| stream.staged.is_some()).map(|names| format!("shared-memory tiles of {names}")));
    parts.extend(shared.claims.iter().map(|&array| format!("independence of {} checked", program[array].name)));
    parts.join("; ")
}
