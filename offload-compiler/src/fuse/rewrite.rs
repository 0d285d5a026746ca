//! Moves the statements for one fusion. It keeps variables right, and leaves array elements to the survey that follows.

use super::{Fusion, MOST_STAGES, find};
use crate::ir::{
    BinOp, Block, For, Independence, MessageId, Op, Operand, Program, Root, Stage, Statement, Stmt, VarId,
};
use crate::schedule::PROMPT_TRIPS;
use crate::schedule::nest::{self, levels};
use crate::walk;
use std::collections::HashSet;

/// The variables that some statements read, and those that they set.
#[derive(Default)]
struct Footprint {
    reads: HashSet<VarId>,
    writes: HashSet<VarId>,
}

impl Footprint {
    fn of(block: &[Statement]) -> Self {
        let mut this = Self { reads: walk::used(block), writes: nest::declared(block) };
        walk::each(block, &mut |statement| {
            this.writes.extend(
                statement.stmt.touch().filter(|(_, touch)| touch.writes()).and_then(|(place, _)| place.root_var()),
            );
        });
        this
    }

    fn commutes_with(&self, other: &Self) -> bool {
        self.writes.is_disjoint(&other.reads)
            && self.reads.is_disjoint(&other.writes)
            && self.writes.is_disjoint(&other.writes)
    }
}

/// Whether `block` does nothing but compute variables, and make the checks that it adds to `checks`.
fn only_computes(block: &[Statement], checks: &mut Vec<MessageId>) -> bool {
    !walk::any(block, &mut |stmt| match stmt {
        Stmt::Let(_, Op::Load(place)) | Stmt::Store(place, _) => !matches!(place.root, Root::Var(_)),
        Stmt::Let(_, op) => !op.is_pure(),
        Stmt::Declare(_) | Stmt::If(..) => false,
        Stmt::Check { message, .. } => {
            checks.push(*message);
            false
        }
        _ => true,
    })
}

/// What a fusion did.
pub(super) struct Applied {
    /// The checks that it moved across a loop.
    pub moved: Vec<MessageId>,
    /// The number of levels of the nest that it made.
    pub depth: usize,
}

/// Returns `None`, leaving `program` of no use, if a statement is in the way.
pub(super) fn apply(program: &mut Program, fusion: Fusion) -> Option<Applied> {
    let (Fusion::Join(first, _) | Fusion::Sink(first, _)) = fusion;
    let depth = levels(program, find(program, fusion.last())).len();
    let (mut moved, mut done) = (Vec::new(), None);
    walk::each_block_mut(&mut program.body, &mut |block| {
        let position = |counter| {
            block.iter().position(|statement| matches!(&statement.stmt, Stmt::For(code) if code.counter == counter))
        };
        let Some(start) = position(first).filter(|_| done.is_none()) else { return };
        done = Some(match fusion {
            Fusion::Join(..) => position(fusion.last()).and_then(|end| join(block, start, end, depth, &mut moved)),
            Fusion::Sink(..) => sink(block, start, depth, &mut moved),
        });
    });
    done.flatten().map(|()| Applied { moved, depth })
}

fn loop_of(statement: &mut Statement) -> Option<&mut For> {
    if let Stmt::For(code) = &mut statement.stmt { Some(code) } else { None }
}

/// The body of the innermost level of a nest. What the other levels do besides must be free to move.
fn innermost<'a>(mut code: &'a mut For, depth: usize, moved: &mut Vec<MessageId>) -> Option<&'a mut Block> {
    for _ in 1..depth {
        let (last, prefix) = code.body.split_last_mut()?;
        code = loop_of(last).filter(|_| only_computes(prefix, moved))?;
    }
    Some(&mut code.body)
}

/// Calls `change` on the stage of each check and print in `block`.
fn restage(block: &[Statement], stages: &mut Vec<(MessageId, Stage)>, change: impl Fn(&mut Stage)) {
    walk::each(block, &mut |statement| {
        let (Stmt::Check { message, .. } | Stmt::Print { message, .. }) = statement.stmt else { return };
        let at = stages.iter().position(|known| known.0 == message).unwrap_or_else(|| {
            stages.push((message, Stage::default()));
            stages.len() - 1
        });
        change(&mut stages[at].1);
    });
}

/// Joins the nests at `start` and `end` of `block`. What lies between them goes before or after the result.
fn join(block: &mut Block, start: usize, end: usize, depth: usize, moved: &mut Vec<MessageId>) -> Option<()> {
    let mut between: Block = block.drain(start..=end).collect();
    let (mut second, mut first) = (between.pop()?, between.remove(0));
    let (mut before, mut after) = (Vec::new(), vec![first.clone()]);
    only_computes(&between, moved).then_some(())?;
    for statement in between {
        let is_free = Footprint::of(std::slice::from_ref(&statement)).commutes_with(&Footprint::of(&after));
        if is_free { before.push(statement) } else { after.push(statement) }
    }
    Footprint::of(std::slice::from_ref(&second)).commutes_with(&Footprint::of(&after)).then_some(())?;

    let (ours, theirs) = (loop_of(&mut first)?, loop_of(&mut second)?);
    innermost(ours, depth, moved)?;
    let (mut absorbed, directive) = (theirs.parallel.take()?, ours.parallel.as_mut()?);
    let earlier = directive.later_stages + 1;
    restage(innermost(theirs, depth, moved)?, &mut absorbed.stages, |stage| stage.first += earlier);
    directive.folds.extend(absorbed.folds);
    directive.stages.extend(absorbed.stages);
    (directive.later_stages, directive.independence) = (earlier + absorbed.later_stages, Independence::Unclaimed);
    interleave(ours, theirs, depth)?;

    after[0] = first;
    block.splice(start..start, before.into_iter().chain(after));
    Some(())
}

/// Moves each level of `theirs` into the same level of `ours`.
fn interleave(ours: &mut For, theirs: &mut For, depth: usize) -> Option<()> {
    let mut body = std::mem::take(&mut theirs.body);
    walk::each_block_mut(&mut body, &mut |block| {
        for statement in block {
            if let Stmt::Let(_, Op::Stamp(counter)) = &mut statement.stmt
                && *counter == theirs.counter
            {
                *counter = ours.counter;
            }
        }
    });
    let alias = Stmt::Let(theirs.counter, Op::Binary(BinOp::Add, Operand::Var(ours.counter), Operand::size(0)));
    body.insert(0, Statement { at: body.first()?.at, stmt: alias });
    if depth > 1 {
        let (mut our_inner, mut their_inner) = (ours.body.pop()?, body.pop()?);
        interleave(loop_of(&mut our_inner)?, loop_of(&mut their_inner)?, depth - 1)?;
        body.push(our_inner);
    }
    ours.body.extend(body);
    Some(())
}

/// Moves the serial loop at `start` of `block` into the nest that ends its body.
fn sink(block: &mut Block, start: usize, depth: usize, moved: &mut Vec<MessageId>) -> Option<()> {
    let mut outer = block.remove(start);
    let serial = loop_of(&mut outer)?;
    let mut inner = serial.body.pop()?;
    let prefix = std::mem::take(&mut serial.body);
    let (whole, declared) = (Footprint::of(&prefix), nest::declared(&prefix));
    let in_nest = Footprint::of(std::slice::from_ref(&inner));
    let keeps_no_state = whole.writes == declared && in_nest.writes == nest::declared(std::slice::from_ref(&inner));
    (only_computes(&prefix, moved) && keeps_no_state).then_some(())?;

    // What follows from the serial counter goes in with it, and the rest comes before the nest.
    let (mut before, mut carried) = (Vec::new(), Footprint { writes: [serial.counter].into(), ..Footprint::default() });
    for statement in prefix {
        let own = Footprint::of(std::slice::from_ref(&statement));
        if own.commutes_with(&carried) {
            before.push(statement);
        } else {
            carried.reads.extend(own.reads);
            carried.writes.extend(own.writes);
            serial.body.push(statement);
        }
    }
    (nest::declared(&serial.body).len() + 1 == carried.writes.len()).then_some(())?;

    let code = loop_of(&mut inner)?;
    let body = std::mem::take(innermost(code, depth, moved)?);
    let directive = code.parallel.as_mut()?;
    let each_trip = directive.later_stages + 1;
    restage(&body, &mut directive.stages, |stage| stage.trips.push((serial.counter, each_trip)));
    directive.later_stages = (each_trip * PROMPT_TRIPS as u64 - 1).min(MOST_STAGES * PROMPT_TRIPS as u64);
    serial.body.extend(body);
    serial.is_sunk = true;
    Footprint::of(std::slice::from_ref(&inner)).reads.is_disjoint(&carried.writes).then_some(())?;
    innermost(loop_of(&mut inner)?, depth, moved)?.push(outer);
    block.splice(start..start, before.into_iter().chain([inner]));
    Some(())
}
