//! A schedule in words, for `OFFLOAD_REPORT` and for the head of the generated code.

use crate::ir::{ArrayId, Origin, Program, Root, Stmt, Storage, Text, VarId};
use crate::schedule::{Bins, Schedule, SharedLoop, Transfer, Worker};
use crate::walk;

/// "1 block", or "2 blocks".
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub(crate) fn describe(program: &Program, schedule: &Schedule) -> Vec<String> {
    let mut lines = Vec::new();
    if program.is_region {
        lines.push(format!(
            "one launch, with {} besides those of its reductions",
            counted(schedule.barriers.len(), "barrier")
        ));
    }
    lines.extend(schedule.on_chip.kept.iter().map(|kept| {
        let place = if kept.in_shared.is_some() { "shared memory" } else { "registers" };
        format!("{}: kept by its threads, in {place}", program[kept.array].name)
    }));
    lines.extend(
        schedule
            .on_chip
            .copies
            .iter()
            .map(|copy| format!("{}: copied to shared memory, to gather from", program[copy.1].name)),
    );
    walk::each(&program.body, &mut |statement| {
        let Stmt::For(code) = &statement.stmt else { return };
        if let Some(relay) = schedule.relays.iter().find(|relay| relay.counter == code.counter) {
            let line = statement.at.line;
            lines.push(format!(
                "serial loop on line {line}: {} threads find its terms, and take them in order",
                relay.lanes
            ));
        }
        if code.parallel.is_none() {
            return;
        }
        if let Some(shared) = schedule.loops.iter().find(|shared| shared.levels[0].counter == code.counter) {
            lines.push(format!("loop on line {}: {}", statement.at.line, layout(program, shared)));
        } else if !schedule.loops.iter().flat_map(|shared| &shared.levels).any(|level| level.counter == code.counter) {
            lines.push(format!("loop on line {}: serial, within one thread", statement.at.line));
        }
    });
    lines.extend(schedule.bins.iter().map(|(array, bins)| {
        let place = match bins {
            Bins::Shared { .. } => "bins in shared memory",
            Bins::Copies(_) => "private copies, summed in a fixed order",
            Bins::PerBlock => "a copy for each block, in device memory",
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

/// What the code does with each variable. A launch on a GPU also has its transfers, and whether each capture is resident.
pub fn roles(program: &Program, on_gpu: Option<(&[Transfer], &[bool])>) -> Vec<String> {
    let mut roles: Vec<(&str, String)> = program.folds.iter().map(|fold| (&*fold.name, fold.role.clone())).collect();
    for (at, array) in program.arrays.iter().enumerate() {
        let role = match (array.storage, on_gpu) {
            (Storage::Pushed(..), _) => "pushed onto, in order".into(),
            (Storage::Scratch, _) => "scratch, one for each thread".into(),
            (Storage::Capture(capture), Some((transfers, resident))) => {
                format!("{}, {}", access(program, ArrayId(at)), movement(&transfers[at], resident[capture]))
            }
            (Storage::Capture(_), None) => access(program, ArrayId(at)).into(),
        };
        let is_hoisted = matches!(array.storage, Storage::Capture(capture) if program.hoisted.contains(&capture));
        let name = if is_hoisted { "the header's items" } else { &array.name };
        roles.retain(|known| is_hoisted || known.0 != name);
        roles.push((name, role));
    }
    for (at, var) in program.vars.iter().enumerate() {
        if matches!(var.origin, Origin::Capture(capture) if !program.hoisted.contains(&capture))
            && roles.iter().all(|known| known.0 != var.name)
        {
            let comes_back = program.outputs.contains(&VarId(at));
            roles.push((&var.name, if comes_back { "by value, and returned" } else { "by value" }.into()));
        }
    }
    let mut lines: Vec<(Vec<&str>, &str)> = Vec::new();
    for (name, role) in &roles {
        match lines.iter_mut().find(|line| line.1 == role) {
            Some(line) if line.0.contains(name) => {}
            Some(line) => line.0.push(name),
            None => lines.push((vec![name], role)),
        }
    }
    lines.into_iter().map(|(names, role)| format!("{}: {role}", names.join(", "))).collect()
}

fn access(program: &Program, array: ArrayId) -> &'static str {
    let (mut reads, mut writes, mut reduces) = (false, false, false);
    walk::each(&program.body, &mut |statement| {
        if let Some((place, touch)) = statement.stmt.touch()
            && matches!(place.root, Root::Element(touched, _) if touched == array)
        {
            reads |= touch != walk::Touch::Write;
            writes |= touch.writes();
            reduces |= matches!(statement.stmt, Stmt::Accumulate { .. });
        }
    });
    match (reads, writes) {
        _ if reduces => "reduced into",
        (true, true) => "read and written",
        (false, true) => "written",
        (true, false) => "read",
        (false, false) => "no element is used",
    }
}

fn movement(transfer: &Transfer, is_resident: bool) -> &'static str {
    match (transfer.upload, !transfer.written.is_empty()) {
        _ if is_resident => "resident",
        _ if transfer.range.is_empty() => "not copied",
        (true, true) => "copied in and out",
        (true, false) => "copied in",
        (false, _) => "copied out",
    }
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
    parts.extend((!shared.entry.is_empty()).then(|| "bounds tested on entry".into()));
    parts.extend(shared.claims.iter().map(|&array| format!("independence of {} checked", program[array].name)));
    parts.join("; ")
}
