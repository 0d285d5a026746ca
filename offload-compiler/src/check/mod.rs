//! The rules that a loop must follow whatever its inputs are. What depends on them is left to [`crate::survey`].

mod cursor;
pub(crate) mod dependence;
mod polynomial;
pub(crate) mod runs;
pub(crate) mod taint;

use crate::elaborate::elaborate;
use crate::ir::{ArrayId, Origin, Program, Root, Stmt, Storage};
use crate::problem::{Location, Problem};
use crate::syntax::{Source, Usage};
use crate::ty::Ty;
use crate::unit::Unit;
use crate::walk;

/// What the macro learns about a piece of code.
pub struct Review {
    /// The code, with each capture's usage filled in.
    pub source: Source,
    /// Why it cannot be offloaded, if it cannot.
    pub problems: Vec<Problem>,
    /// A capture that the code iterates over, and the problem if rustc finds that it is no range.
    pub unless_range: Option<(usize, Problem)>,
    /// The pairs of captures that a region exchanges, and where.
    pub swaps: Vec<([usize; 2], Location)>,
    /// The syntax nodes of all of a region's own exchanges, whatever their types turn out to be.
    pub exchanges: Vec<u32>,
    /// What CPU threads run first, if it is a loop with scans.
    pub first_pass: crate::host::FirstPass,
}

/// Checks `source` without its types. The usages that its clauses imply are already set.
pub fn review(source: Source) -> Review {
    let mut unit = Unit { source, captures: Vec::new(), slots: Vec::new(), file: "", debug: true };
    let (mut program, mut problems) = elaborate(&unit, false);
    let mut assigns_more = false;
    for (capture, usage) in usages(&program) {
        let known = &mut unit.source.captures[capture].usage;
        if *known == Usage::Read || usage == Usage::Assigned && *known != usage {
            (*known, assigns_more) = (usage, assigns_more || usage == Usage::Assigned);
        }
    }
    if assigns_more {
        (program, problems) = elaborate(&unit, false);
    }
    let mut unless_range = None;
    if problems.is_empty() || !walk::parallel_loops(&program.body).is_empty() {
        problems.extend(check_scans(&mut program));
        let dependences = dependence::check(&program, None);
        let clears = |&&range: &&ArrayId| dependence::check(&program, Some(range)).is_empty();
        let range = dependences.first().and_then(|_| program.possible_ranges.iter().find(clears));
        match range.map(|&range| program[range].storage) {
            Some(Storage::Capture(capture)) => unless_range = Some((capture, dependences[0].clone())),
            _ => problems.extend(dependences),
        }
    }
    let first_pass = crate::host::first_pass(&program);
    let exchanges = program.exchanges.iter().filter_map(|exchange| exchange.node).collect();
    Review { first_pass, exchanges, source: unit.source, problems, unless_range, swaps: swaps(&program) }
}

/// The pairs of captures that a region exchanges, and where.
fn swaps(program: &Program) -> Vec<([usize; 2], Location)> {
    let mut swaps = Vec::new();
    walk::each(&program.body, &mut |statement| {
        if let Stmt::Swap(a, b) = statement.stmt
            && let (Storage::Capture(a), Storage::Capture(b)) = (program[a].storage, program[b].storage)
        {
            swaps.push(([a, b], statement.at));
        }
    });
    swaps
}

/// Elaborates `unit` with its types. rustc and [`review`] leave few problems for this to find.
///
/// Returns the program, and the same with its loans if it has any.
pub(crate) fn link(unit: &Unit) -> Result<(Program, Option<Program>), String> {
    let (mut program, mut problems) = elaborate(unit, true);
    let is_loan = |stmt: &Stmt| matches!(stmt, Stmt::Loan { .. });
    let mut with_loans = walk::any(&program.body, &mut { is_loan }).then(|| program.clone());
    if let Some(with_loans) = &mut with_loans {
        check_scans(with_loans);
        walk::each_block_mut(&mut program.body, &mut |block| block.retain(|statement| !is_loan(&statement.stmt)));
    }
    problems.extend(check_scans(&mut program));
    // The host can run a region's own statements, and each of its loops is linked again there.
    if let Some(problem) = problems.first().filter(|_| program.is_region) {
        let why = format!("on line {}, {}; {}", problem.at.line, problem.message, problem.help.join("; "));
        let Program { function, at, files, .. } = program;
        return Ok((Program { function, at, files, is_region: true, obstacle: Some(why), ..Program::default() }, None));
    }
    // Without types, a vector that is moved into a `let mut` looks like an array that is copied.
    for (capture, _) in usages(&program).into_iter().filter(|it| program.is_region && it.0 < unit.captures.len()) {
        let (name, ty) = (&unit.source.captures[capture].name, &unit.captures[capture]);
        if unit.source.captures[capture].usage == Usage::Read && !ty.contains(&|ty| matches!(ty, Ty::Atomic(_))) {
            let message = format!("this region moves `{name}` to another variable, and writes it there");
            let help = format!("move it before the region, or write it by its own name or through `&mut {name}[..]`");
            problems.push(Problem::new(program.at, message).help(help));
        }
    }
    match problems.first() {
        Some(problem) => {
            Err(format!("{}: {}; {}", program.locate(problem.at), problem.message, problem.help.join("; ")))
        }
        None => Ok((program, with_loans)),
    }
}

fn check_scans(program: &mut Program) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut body = std::mem::take(&mut program.body);
    walk::each_block_mut(&mut body, &mut |block| {
        for statement in block {
            let Stmt::For(found) = &mut statement.stmt else { continue };
            if found.parallel.as_ref().is_some_and(|parallel| {
                parallel.folds.iter().any(|&fold| program[fold].order == crate::ir::Order::Scan)
            }) {
                problems.extend(taint::Taint::of(program, found).problems);
                cursor::find(program, found);
            }
        }
    });
    program.body = body;
    problems
}

/// What `program` does to each capture that it changes.
pub(crate) fn usages(program: &Program) -> Vec<(usize, Usage)> {
    let mut found = Vec::new();
    let mut written: Vec<bool> = program.arrays.iter().map(|array| array.borrowed_mut).collect();
    let mut swaps = Vec::new();
    walk::each(&program.body, &mut |statement| match (&statement.stmt, statement.stmt.touch()) {
        (Stmt::Swap(a, b), _) => {
            (written[a.0], written[b.0]) = (true, true);
            swaps.push((a.0, b.0));
        }
        (_, Some((place, touch))) if touch.writes() => match place.root {
            Root::Element(array, _) => written[array.0] = true,
            Root::Var(var) if let Origin::Capture(capture) = program[var].origin => {
                found.push((capture, Usage::Assigned))
            }
            _ => {}
        },
        _ => {}
    });
    // Without types, what is exchanged is a container only if it, or what it is exchanged with, is used as one.
    let mut is_container: Vec<_> = program.arrays.iter().map(|array| !array.extents.is_empty()).collect();
    while let Some(&(a, b)) = swaps.iter().find(|&&(a, b)| is_container[a] != is_container[b]) {
        (is_container[a], is_container[b]) = (true, true);
    }
    for ((array, written), is_container) in program.arrays.iter().zip(written).zip(is_container) {
        match array.storage {
            Storage::Pushed(capture, _) => found.insert(0, (capture, Usage::Pushed)),
            Storage::Capture(capture) if written => {
                found.push((capture, if is_container { Usage::Elements } else { Usage::Assigned }))
            }
            _ => {}
        }
    }
    found
}
