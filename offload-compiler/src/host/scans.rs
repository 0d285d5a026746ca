//! How a loop's scans take two passes on CPU threads.
//!
//! The host runs the user's own statements, so the first pass of a scan is the body with some of them left out. The macro
//! chooses those without types, from [`first_pass`]. At run time [`allows_two_passes`] checks for what it could not see.

use crate::check::taint::Taint;
use crate::ir::{ArrayId, FoldId, For, Op, Order, Origin, Program, Root, Statement, Stmt, Storage};
use crate::schedule;
use crate::survey::{Facts, Scrutiny};
use crate::walk;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

/// What the first pass of a loop's scans must and must not run, by syntax nodes.
#[derive(Default)]
pub struct FirstPass {
    /// What depends on a running value, or has an effect that outlasts the pass.
    pub unwanted: Vec<u32>,
    /// Each assignment or jump that may matter, with the declaration or the scope that it reaches back to.
    pub wanted: Vec<(u32, u32)>,
    /// The cursors that it must hold to their [`Verdict::rations`](super::Verdict::rations).
    pub rationed: Vec<String>,
}

fn scanning_loop(program: &Program) -> Option<&For> {
    let has_scan =
        |code: &&For| code.parallel.iter().flat_map(|it| &it.folds).any(|&fold| program[fold].order == Order::Scan);
    schedule::main_loop(program).filter(has_scan)
}

/// Whether what `stmt` does can be seen after the iteration, other than in a scan or a private scalar.
fn has_effect(program: &Program, code: &For, stmt: &Stmt) -> bool {
    let Some((place, _)) = stmt.touch().filter(|(_, touch)| touch.writes()) else {
        return matches!(stmt, Stmt::Print { .. });
    };
    match (place.root, program.fold_at(place)) {
        (Root::Var(_), Some(fold)) => {
            let role = &program[fold].role;
            code.parallel.iter().any(|it| it.folds.contains(&fold)) && role != "private" && !role.starts_with("scan")
        }
        (Root::Var(var), None) => matches!(program[var].origin, Origin::Capture(_)),
        (Root::Element(array, _), _) => program[array].storage != Storage::Scratch,
        (Root::Pointee(..), _) => true,
    }
}

/// Sorts the statements of a loop that has scans.
pub(crate) fn first_pass(program: &Program) -> FirstPass {
    let Some(code) = scanning_loop(program) else { return FirstPass::default() };
    let (taint, mut pass) = (Taint::of(program, code), FirstPass::default());
    let (mut used, mut declarations, mut scopes) = (HashSet::new(), HashMap::new(), HashMap::new());
    walk::each(&code.body, &mut |statement| used.extend(statement.stmt.uses()));
    walk::each(&code.body, &mut |statement| {
        let (node, outside) = (statement.at.node, program.at.node);
        match &statement.stmt {
            stmt if taint.covers(statement) || has_effect(program, code, stmt) => pass.unwanted.push(node),
            Stmt::Declare(var) => drop(declarations.insert(*var, node)),
            Stmt::Scope(label, _) => drop(scopes.insert(*label, node)),
            Stmt::Exit(label) => pass.wanted.push((node, scopes.get(label).copied().unwrap_or(outside))),
            Stmt::Store(place, _) => match place.root_var() {
                Some(var)
                    if !used.contains(&var)
                        && program.fold_at(place).is_none_or(|fold| program[fold].order != Order::Scan) => {}
                var => pass.wanted.push((node, var.and_then(|var| declarations.get(&var)).copied().unwrap_or(outside))),
            },
            _ => {}
        }
    });
    // A ration stops a wild count only at the step, so the loop before that must not run.
    let sweeps = || code.parallel.iter().flat_map(|it| &it.sweeps).filter(|sweep| sweep.is_stepped_over);
    walk::each(&code.body, &mut |statement| match &statement.stmt {
        Stmt::For(inner) if sweeps().any(|sweep| sweep.counter == inner.counter) => {
            pass.unwanted.push(statement.at.node)
        }
        _ => {}
    });
    pass.rationed = sweeping_cursors(code).map(|fold| program[fold].name.clone()).collect();
    pass
}

fn sweeping_cursors(code: &For) -> impl Iterator<Item = FoldId> {
    let directives = code.parallel.iter();
    directives.flat_map(|it| it.folds.iter().copied().filter(|&fold| it.sweeps.iter().any(|sweep| sweep.fold == fold)))
}

/// The most that one iteration moves each cursor whose counts are capped. The user's own statements have no caps.
pub(super) fn rations(program: &Program, facts: &Facts, code: &For) -> Vec<(String, u64)> {
    let ration = |fold: FoldId| {
        let each = (*facts.growth.get(&fold)?)? / facts.loops[&code.counter].count.hi;
        Some((program[fold].name.clone(), each as u64))
    };
    sweeping_cursors(code).filter(|_| facts.scrutiny == Scrutiny::Close).filter_map(ration).collect()
}

/// Whether the first pass that the macro made is right for the typed `program`, whose own statements are on `lines`.
pub fn allows_two_passes(program: &Program, lines: RangeInclusive<u32>) -> bool {
    let Some(code) = scanning_loop(program) else { return false };
    let is_own = |statement: &Statement| statement.at.file == 0 && lines.contains(&statement.at.line);
    let (mut of_routines, mut hides_something) = (HashSet::new(), false);
    walk::each(&code.body, &mut |statement| {
        let written = statement.stmt.touch().filter(|(_, touch)| touch.writes()).map(|(place, _)| place);
        hides_something |= match (&statement.stmt, written) {
            (Stmt::Let(_, Op::Atomic(..)), _) => true,
            _ if is_own(statement) => false,
            (Stmt::Declare(var), _) => !of_routines.insert(*var),
            (_, Some(place)) if program.fold_at(place).is_some_and(|fold| program[fold].role != "private") => false,
            // A routine's result has no name.
            (_, Some(place)) => {
                place.root_var().is_none_or(|var| !of_routines.contains(&var) && !program[var].name.is_empty())
            }
            _ => false,
        };
    });
    // A check that fails only in the first pass costs time, and changes no result.
    let no_checks = vec![false; program.messages.len()];
    let is_stale = |&array: &ArrayId| {
        program[array].storage != Storage::Scratch && schedule::loops::feeds_scan(program, &no_checks, code, array)
    };
    !hides_something && !Taint::of(program, code).rereads(code).iter().any(is_stale)
}
