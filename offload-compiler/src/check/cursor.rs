//! `out[k] = ..; k += 1` under `scan(+: k)`.
//!
//! An iteration owns the positions between the cursor's value when it starts and when it ends. An access at
//! `base + width * k + offset` is safe if the steps that surely come before and after it put it within that stretch, and all
//! have one `base` that the loop does not change, such as the start of a row. Within one of the [`runs`], the position `k + j`
//! has a step to come as well.

use super::polynomial::{Atom, Polynomial, Polynomials};
use super::runs;
use crate::ir::{ArrayId, FoldId, For, Label, Op, Operand, Program, Root, Statement, Stmt, Storage, Sweep, VarId};
use crate::schedule::nest::declared;
use crate::walk::{self, Touch};
use std::collections::HashMap;

/// Notes the arrays that `code` touches only within each iteration's own stretch.
pub(super) fn find(program: &Program, code: &mut For) {
    let polynomials = Polynomials::of(program, code);
    let (mut cursors, mut sweeps, mut steps_ahead) = (Vec::new(), Vec::new(), Vec::new());
    for &fold in code.parallel.iter().flat_map(|parallel| &parallel.folds) {
        let mut steps = Steps { fold, at_labels: HashMap::new(), at_reads: HashMap::new() };
        steps.before(&code.body, 0);
        let before = std::mem::take(&mut steps.at_reads);
        steps.after(&code.body, 0);
        let mut layouts: HashMap<ArrayId, Option<Polynomial>> = HashMap::new();
        let (runs, mut read_of, mut positions) = (runs::find(program, code, fold), HashMap::new(), HashMap::new());
        walk::each(&code.body, &mut |statement| {
            if let Stmt::Let(var, op) = &statement.stmt {
                // Which read of the cursor a value comes from, or `None` if from several.
                let mut reads = op.operands().into_iter().filter_map(|operand| read_of.get(&operand.var()?).copied());
                let first =
                    if matches!(op, Op::Running(read, _) if *read == fold) { Some(Some(*var)) } else { reads.next() };
                if let Some(first) = first {
                    read_of.insert(*var, first.filter(|_| reads.all(|other| other == first)));
                }
            }
            let Some(Root::Element(array, index)) = statement.stmt.touch().map(|(place, _)| place.root) else { return };
            let mut polynomial = polynomials.get(index);
            let (width, offset) = (polynomial.coefficient(&[Atom::Running(fold)]), polynomial.coefficient(&[]));
            let read = index.var().and_then(|var| *read_of.get(&var)?);
            let reach = polynomials.get(statement.stmt.reach()).as_constant();
            let run = runs.iter().copied().find(|&run| polynomial.coefficient(&[Atom::Inner(run)]) == width);
            polynomial.0.retain(|atoms, _| !atoms.is_empty() && run.is_none_or(|run| *atoms != [Atom::Inner(run)]));
            positions.extend(read.map(|read| (index, Position { read, run })));
            let is_base = |atoms: &Vec<Atom>| atoms.iter().all(|atom| matches!(atom, Atom::Invariant(_)));
            let owned = polynomial.0.keys().filter(|atoms| !is_base(atoms)).count() == 1
                && width > 0
                && read.zip(reach).is_some_and(|(read, reach)| {
                    let ahead = if run.is_some() { 1 } else { steps.at_reads[&read] };
                    -width * before[&read] <= offset && offset + reach <= width * ahead
                });
            let known = layouts.entry(array).or_insert(Some(polynomial.clone()));
            known.take_if(|known| !owned || *known != polynomial);
        });
        let retreats = walk::any(
            &code.body,
            &mut |stmt| matches!(stmt, Stmt::Advance(of, step) if *of == fold && step.as_int().is_some_and(|step| step < 0)),
        );
        let cursor =
            |(array, layout): (_, Option<Polynomial>)| Some((array, fold, layout?.coefficient(&[Atom::Running(fold)])));
        cursors.extend(layouts.into_iter().filter(|_| !retreats).filter_map(cursor));
        let is_cursor = |array: ArrayId| {
            matches!(program[array].storage, Storage::Capture(_))
                && cursors.iter().any(|cursor| (cursor.0, cursor.1) == (array, fold) && cursor.2 <= LONGEST_STRIDE)
        };
        walk::each(&code.body, &mut |statement| {
            let Stmt::For(inner) = &statement.stmt else { return };
            let (counter, array) =
                (inner.counter, swept(inner, fold, &positions).into_iter().find(|&array| is_cursor(array)));
            sweeps.extend(array.map(|array| Sweep { counter, array, fold, is_stepped_over: runs.contains(&counter) }));
        });
        steps_ahead.extend(steps.at_reads);
    }
    cursors.sort();
    if let Some(parallel) = &mut code.parallel {
        (parallel.cursors, parallel.sweeps, parallel.steps_ahead) = (cursors, sweeps, steps_ahead);
    }
}

/// What an index has of a cursor.
struct Position {
    read: VarId,
    /// The counter that is added to it.
    run: Option<VarId>,
}

/// With widths and steps up to this, a trip cannot leap from the end of an array round to its start.
const LONGEST_STRIDE: i128 = 1 << 20;

/// The most that `block` advances `fold`, if literals alone say so and it is no more than [`LONGEST_STRIDE`].
fn stride(block: &[Statement], fold: FoldId) -> Option<i128> {
    let of = |stmt: &Stmt| match (stmt, stmt.blocks().map(|inner| stride(inner, fold)).sum::<Option<i128>>()?) {
        (Stmt::Advance(of, step), _) if *of == fold => step.as_int(),
        (Stmt::For(inner), each @ 1..) => inner.count.as_int()?.checked_mul(each),
        (Stmt::Loop(_), 1..) => None,
        (_, total) => Some(total),
    };
    let is_short = |total: &i128| *total <= LONGEST_STRIDE;
    block.iter().map(|statement| of(&statement.stmt).filter(is_short)).sum::<Option<i128>>().filter(is_short)
}

/// The arrays that every trip of `inner` touches at a later position than the trip before.
fn swept(inner: &For, fold: FoldId, positions: &HashMap<Operand, Position>) -> Vec<ArrayId> {
    let body = match &inner.body[..] {
        [Statement { stmt: Stmt::Scope(_, body), .. }] => body,
        _ => &inner.body,
    };
    let unskipped = body.iter().take_while(|statement| walk::escapes(std::slice::from_ref(statement)).is_empty());
    let (unskipped, within) = (&body[..unskipped.count()], declared(body));
    let advances = runs::next_step(unskipped, fold).is_some_and(|(_, step)| step.as_int().is_some_and(|step| step > 0));
    let moves =
        |position: &Position| position.run == Some(inner.counter) || advances && within.contains(&position.read);
    let array = |statement: &Statement| match statement.stmt.touch()? {
        (place, Touch::Read | Touch::Write) if let Root::Element(array, index) = place.root => {
            moves(positions.get(&index)?).then_some(array)
        }
        _ => None,
    };
    stride(body, fold).map_or(Vec::new(), |_| unskipped.iter().filter_map(array).collect())
}

/// Larger than any sum of steps, for paths that do not get there.
const UNREACHED: i128 = 1 << 40;

/// The least total of literal steps between each read of the cursor and one end of the iteration.
struct Steps {
    fold: FoldId,
    at_labels: HashMap<Label, i128>,
    at_reads: HashMap<VarId, i128>,
}

impl Steps {
    fn visit(&mut self, stmt: &Stmt, total: i128) -> i128 {
        match stmt {
            Stmt::Advance(fold, step) if *fold == self.fold => {
                return total + step.as_int().unwrap_or(0).clamp(0, 1 << 20);
            }
            Stmt::Let(var, Op::Running(fold, _)) if *fold == self.fold => drop(self.at_reads.insert(*var, total)),
            _ => {}
        }
        total
    }

    fn before(&mut self, block: &[Statement], start: i128) -> i128 {
        block.iter().fold(start, |total, statement| match &statement.stmt {
            Stmt::If(_, then, otherwise) => self.before(then, total).min(self.before(otherwise, total)),
            Stmt::Scope(label, body) => self.before(body, total).min(self.at_labels.remove(label).unwrap_or(UNREACHED)),
            Stmt::Exit(label) => {
                self.at_labels.entry(*label).and_modify(|least| *least = total.min(*least)).or_insert(total);
                UNREACHED
            }
            Stmt::Loop(body) => self.before(body, total).min(total),
            Stmt::For(inner) => self.before(&inner.body, total).min(total),
            stmt => self.visit(stmt, total),
        })
    }

    fn after(&mut self, block: &[Statement], end: i128) -> i128 {
        block.iter().rev().fold(end, |total, statement| match &statement.stmt {
            Stmt::If(_, then, otherwise) => self.after(then, total).min(self.after(otherwise, total)),
            Stmt::Scope(label, body) => {
                self.at_labels.insert(*label, total);
                self.after(body, total)
            }
            Stmt::Exit(label) => self.at_labels.get(label).copied().unwrap_or(0),
            Stmt::Loop(_) | Stmt::For(_) => statement.stmt.blocks().fold(0, |_, body| self.after(body, 0).min(0)),
            stmt => self.visit(stmt, total),
        })
    }
}
