//! Rewrites a program for one schedule: proven checks go, barriers and claims come, and dead code follows the checks.

use crate::check::taint::Taint;
use crate::hoist::hoist;
use crate::ir::{
    ArrayId, BinOp, Block, For, Message, MessageId, Op, Operand, Order, Origin, Program, Root, Statement, Stmt,
    Storage, Text, VarId,
};
use crate::relay::relay;
use crate::schedule::{Extent, Schedule, nest, parts};
use crate::ty::{Prim, Ty};
use crate::walk;
use std::collections::HashSet;

/// The text of a false claim, with the element and the two iterations. The CPU uses it too.
pub fn false_claim(array: &str) -> String {
    format!(
        "the loop is not `independent`: element {{}} of `{array}` is touched by iterations {{}} and {{}}, and one of them writes it"
    )
}

pub(crate) fn specialise(mut program: Program, schedule: &Schedule) -> Program {
    let mut body = std::mem::take(&mut program.body);
    rewrite(&mut program, schedule, &mut body, &mut 0, &[]);
    walk::each_block_mut(&mut body, &mut drop_overwritten_stores);
    if schedule.has_teams(&program) {
        hoist(&mut program, schedule, &mut body);
    }
    let mut live: HashSet<VarId> =
        program.arrays.iter().flat_map(|array| &array.extents).filter_map(|extent| extent.var()).collect();
    live.extend(program.folds.iter().flat_map(|fold| [&fold.init, &fold.merge]).flat_map(|block| walk::used(block)));
    let stages = walk::parallel_loops(&body).into_iter().flat_map(|code| &code.parallel).flat_map(|it| &it.stages);
    live.extend(stages.flat_map(|(_, stage)| &stage.trips).map(|trips| trips.0));
    for shared in &schedule.loops {
        live.extend(shared.streams.iter().filter_map(|stream| stream.index.var()));
        live.extend(
            shared
                .levels
                .iter()
                .filter_map(|level| if let Extent::Operand(count) = level.extent { count.var() } else { None }),
        );
    }
    prune(&program, &mut body, live);
    // Last, so that no dead value is passed between lanes.
    relay(&mut program, schedule, &mut body);
    program.body = body;
    program
}

fn rewrite(program: &mut Program, schedule: &Schedule, block: &mut Block, number: &mut usize, claims: &[ArrayId]) {
    let mut claimed = Vec::new();
    for mut statement in std::mem::take(block) {
        let at = statement.at;
        if schedule.barriers.contains(number) {
            block.push(Statement { at, stmt: Stmt::Barrier });
        }
        *number += 1;
        if let Some((place, touch)) = statement.stmt.touch()
            && let Root::Element(array, index) = place.root
            && claims.contains(&array)
            && let parts = parts::covered(&program[array].element, &place.path, schedule.claimed_parts[&array])
            && !claimed.contains(&(array, index, parts.clone(), true))
        {
            claimed.push((array, index, parts.clone(), touch.writes()));
            program.messages.push(Message {
                at,
                text: Text::Plain(false_claim(&program[array].name)),
                args: vec![Ty::Prim(Prim::U64); 3],
            });
            let message = MessageId(program.messages.len() - 1);
            block.push(Statement { at, stmt: Stmt::Claim { array, index, parts, writes: touch.writes(), message } });
        }
        let fix = |operand: &mut Operand| {
            *operand = schedule
                .constants
                .iter()
                .find(|known| Some(known.0) == operand.var())
                .map_or(*operand, |known| known.1);
        };
        match &mut statement.stmt {
            Stmt::For(code) => fix(&mut code.count),
            Stmt::Let(_, Op::Binary(BinOp::Mul, a, b)) => [a, b].into_iter().for_each(fix),
            _ => {}
        }
        let shared = schedule
            .loops
            .iter()
            .find(|shared| matches!(&statement.stmt, Stmt::For(code) if code.counter == shared.levels[0].counter));
        let claims = shared.filter(|shared| !shared.inner).map_or(claims, |shared| &shared.claims);
        statement.stmt.blocks_mut().for_each(|inner| rewrite(program, schedule, inner, number, claims));
        match statement.stmt {
            Stmt::Check { message, .. } if !schedule.checks[message.0] => {}
            Stmt::Advance(..) | Stmt::Allocate(_) => {}
            _ => block.push(statement),
        }
    }
}

/// Removes a store to an array that a later one repeats before anything could see it. Within a team the C compiler cannot,
/// as it must assume that any two arrays overlap.
fn drop_overwritten_stores(block: &mut Block) {
    let (mut overwritten, mut kept) = (Vec::new(), Vec::new());
    for statement in block.drain(..).rev() {
        match (&statement.stmt, statement.stmt.touch().map(|(place, _)| place.root)) {
            (Stmt::Store(place, _), Some(Root::Element(..))) if overwritten.contains(place) => continue,
            (Stmt::Store(place, _), Some(Root::Element(..))) => overwritten.push(place.clone()),
            (Stmt::Let(..), Some(root @ Root::Element(..))) => {
                overwritten.retain(|place| nest::whole(place.root) != nest::whole(root))
            }
            (Stmt::Let(..) | Stmt::Store(..) | Stmt::Declare(_), None | Some(Root::Var(_))) => {}
            _ => overwritten.clear(),
        }
        kept.push(statement);
    }
    block.extend(kept.into_iter().rev());
}

/// Removes what nothing observes. `live` holds the variables that are used outside `body`.
fn prune(program: &Program, body: &mut Block, live: HashSet<VarId>) {
    loop {
        let (used, mut removed) = (&live | &walk::used(body), false);
        fn sweep(program: &Program, block: &mut Block, used: &HashSet<VarId>, removed: &mut bool) {
            let dead = |var: VarId| !used.contains(&var) && program[var].origin == Origin::Local;
            block.retain_mut(|statement| {
                statement.stmt.blocks_mut().for_each(|inner| sweep(program, inner, used, removed));
                let useless = match &statement.stmt {
                    Stmt::Let(_, Op::Atomic(..)) => false,
                    Stmt::Let(var, _) | Stmt::Declare(var) => dead(*var),
                    Stmt::Store(place, _) => place.root_var().is_some_and(dead),
                    Stmt::If(..) | Stmt::Scope(..) => statement.stmt.blocks().all(Vec::is_empty),
                    Stmt::For(code) => code.body.is_empty() && code.parallel.is_none(),
                    _ => false,
                };
                *removed |= useless;
                !useless
            });
        }
        sweep(program, body, &used, &mut removed);
        if !removed {
            return;
        }
    }
}

/// Whether the contributions could need a read of `array` that follows a write, and not only earlier ones.
pub(crate) fn contributions_read_back(program: &Program, code: &For, array: ArrayId) -> bool {
    let with_stores = For { body: contributions(program, code, &[array]), ..code.clone() };
    let is_written_unseen = |stmt: &Stmt| {
        !matches!(stmt, Stmt::Store(..))
            && stmt.touch().is_some_and(|(place, touch)| {
                touch.writes() && matches!(place.root, Root::Element(of, _) if of == array)
            })
    };
    walk::any(&code.body, &mut { is_written_unseen })
        || Taint::of(program, &with_stores).rereads(&with_stores).contains(&array)
}

/// What one iteration of `code` must do to find its contributions to the scans. Its checks only stop it.
///
/// Of the stores to arrays, it keeps those to scratch and to `in_registers`.
pub(crate) fn contributions(program: &Program, code: &For, in_registers: &[ArrayId]) -> Block {
    fn keep(program: &Program, taint: &Taint, block: &[Statement], in_registers: &[ArrayId]) -> Block {
        let kept = |statement: &&Statement| match &statement.stmt {
            _ if taint.covers(statement) => false,
            Stmt::Store(place, _) => match place.root {
                Root::Var(_) => true,
                Root::Element(array, _) => program[array].storage == Storage::Scratch || in_registers.contains(&array),
                Root::Pointee(..) => false,
            },
            Stmt::Print { .. } | Stmt::Accumulate { .. } | Stmt::Claim { .. } => false,
            _ => true,
        };
        let copy = |statement: &Statement| {
            let mut copy = statement.clone();
            copy.stmt
                .blocks_mut()
                .zip(statement.stmt.blocks())
                .for_each(|(to, from)| *to = keep(program, taint, from, in_registers));
            copy
        };
        block.iter().filter(kept).map(copy).collect()
    }
    let mut body = keep(program, &Taint::of(program, code), &code.body, in_registers);
    // A reduction waits for the second run. A private scalar may feed a scan, so it does not.
    let folds = code.parallel.as_ref().map_or(&[][..], |directive| &directive.folds);
    let waits = |fold| folds.contains(&fold) && program[fold].order != Order::Scan && program[fold].role != "private";
    walk::each_block_mut(&mut body, &mut |block| {
        block.retain(
            |statement| !matches!(&statement.stmt, Stmt::Store(place, _) if program.fold_at(place).is_some_and(waits)),
        );
    });
    prune(program, &mut body, HashSet::new());
    body
}
