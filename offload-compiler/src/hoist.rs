//! Stops a serial loop from repeating what is the same on every trip.
//!
//! The C compiler does that itself where arrays are `__restrict__`. In a team they cannot be, since other threads write
//! them between barriers, so it takes every store for a change to every array.
//!
//! The first trip runs whole, ahead of the loop, and the later trips leave out what would only repeat it. Nothing runs
//! earlier than it did, so no load gets ahead of the check that guards it.

use crate::ir::{ArrayId, BinOp, Block, For, Op, Operand, Origin, Program, Root, Statement, Stmt};
use crate::schedule::{Schedule, nest};
use crate::ty::{Prim, Ty};
use crate::walk::{self, Touch};
use std::collections::HashSet;
use std::slice;

/// Returns whether it changed a loop. The loops around that one stay, or the code would double at each depth.
pub(crate) fn hoist(program: &mut Program, schedule: &Schedule, block: &mut Block) -> bool {
    let mut changed = false;
    for mut statement in std::mem::take(block) {
        let within = statement.stmt.blocks_mut().fold(false, |any, inner| hoist(program, schedule, inner) | any);
        changed |= within;
        if let Stmt::For(code) = &statement.stmt
            && !within
            && is_plain(schedule, &statement)
            && let Some(later) = later_trips(code)
        {
            block.extend(peel(program, &statement, code, later));
            changed = true;
        } else {
            block.push(statement);
        }
    }
    changed
}

/// Whether each thread runs this loop on its own, and every place that it touches has a name.
fn is_plain(schedule: &Schedule, statement: &Statement) -> bool {
    let is_shared =
        |counter| schedule.loops.iter().flat_map(|shared| &shared.levels).any(|level| level.counter == counter);
    !walk::any(slice::from_ref(statement), &mut |stmt| match stmt {
        Stmt::For(code) => is_shared(code.counter),
        Stmt::Barrier | Stmt::Swap(..) => true,
        _ => stmt
            .touch()
            .is_some_and(|(place, touch)| matches!(place.root, Root::Pointee(..)) || matches!(touch, Touch::Escape(_))),
    })
}

fn arrays(block: &[Statement], wanted: impl Fn(Touch) -> bool) -> HashSet<ArrayId> {
    let mut arrays = HashSet::new();
    walk::each(block, &mut |statement| match statement.stmt.touch() {
        Some((place, touch)) if let Root::Element(array, _) = place.root => {
            arrays.extend(wanted(touch).then_some(array))
        }
        _ => {}
    });
    arrays
}

/// The variables and arrays that `statement` defines or writes.
fn results(statement: &Statement) -> HashSet<Root> {
    let block = slice::from_ref(statement);
    nest::declared(block).into_iter().map(Root::Var).chain(nest::written(block)).collect()
}

fn uses(statement: &Statement) -> HashSet<Root> {
    walk::used(slice::from_ref(statement)).into_iter().map(Root::Var).collect()
}

/// The statements that the trips after the first still need, if that spares them an access to an array.
fn later_trips(code: &For) -> Option<Block> {
    let (body, written) = (&code.body, arrays(&code.body, Touch::writes));
    if written.is_empty() || code.count.as_int().is_some_and(|count| count < 2) {
        return None;
    }
    let (results, uses): (Vec<_>, Vec<_>) = body.iter().map(|statement| (results(statement), uses(statement))).unzip();
    let declared = nest::declared(body);
    let outlives_a_trip = |root: &Root| matches!(root, Root::Var(var) if !declared.contains(var));
    let mut varying: HashSet<_> = nest::written(body).into_iter().filter(outlives_a_trip).collect();
    varying.insert(Root::Var(code.counter));
    let must_repeat = |statement: &Statement| {
        let block = slice::from_ref(statement);
        !walk::escapes(block).is_empty()
            || !arrays(block, |touch| touch != Touch::Write).is_disjoint(&written)
            || walk::any(block, &mut |stmt| matches!(stmt, Stmt::Print { .. } | Stmt::Claim { .. }))
    };
    let mut repeats: Vec<_> = body.iter().map(must_repeat).collect();
    let mut settled = false;
    while !std::mem::replace(&mut settled, true) {
        for at in 0..body.len() {
            let before = (repeats[at], varying.len());
            repeats[at] |= !varying.is_disjoint(&uses[at]) || !varying.is_disjoint(&results[at]);
            if repeats[at] {
                // It must find what it reads as it is at this point of the trip, and not as the trip leaves it.
                let read = arrays(&body[at..=at], |_| true).into_iter().filter(|array| written.contains(array));
                let overwritten = results[at + 1..].iter().flat_map(|later| later.intersection(&uses[at]));
                varying.extend(results[at].iter().chain(overwritten));
                varying.extend(read.map(|array| nest::whole(Root::Element(array, Operand::size(0)))));
            }
            settled &= before == (repeats[at], varying.len());
        }
    }
    let part = |wanted: bool| body.iter().zip(&repeats).filter(move |pair| *pair.1 == wanted).map(|pair| pair.0);
    let spares_an_access = part(false).any(|statement| !arrays(slice::from_ref(statement), |_| true).is_empty());
    spares_an_access.then(|| part(true).cloned().collect())
}

fn peel(program: &mut Program, original: &Statement, code: &For, later: Block) -> Block {
    // The two definitions of the counter must not be taken for one that can be inlined.
    if program[code.counter].name.is_empty() {
        program[code.counter].name = "trip".into();
    }
    let here = |stmt| Statement { at: original.at, stmt };
    let mut unless_zero = |operand: Operand, then: Block| {
        let test = program.add_var("", Ty::Prim(Prim::Bool), false, Origin::Local);
        let is_not_zero = Op::Binary(BinOp::Ne, operand, Operand::size(0));
        vec![here(Stmt::Let(test, is_not_zero)), here(Stmt::If(Operand::Var(test), then, Vec::new()))]
    };
    let rest = For { body: unless_zero(Operand::Var(code.counter), later), parallel: None, ..*code };
    let first = here(Stmt::Let(code.counter, Op::Cast(Operand::size(0))));
    unless_zero(code.count, [vec![first], code.body.clone(), vec![here(Stmt::For(rest.into()))]].concat())
}
