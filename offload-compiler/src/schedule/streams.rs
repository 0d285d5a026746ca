//! Finds the elements that an iteration can keep in registers.

use super::{Extent, Scheduler, SharedLoop, Store, Stream};
use crate::ir::{For, Op, Operand, Statement, Stmt, Storage, VarId};
use crate::survey::{Access, Interval};
use crate::walk::Touch;

/// Of a larger element, an iteration may well need only a part.
const LARGEST_ELEMENT: usize = 32;
const MOST_BYTES: usize = 320;

/// The definitions that `index` needs from the body of a nest, if each is a pure one that every iteration makes.
pub(crate) fn address_slice<'a>(outer: &'a For, shared: &SharedLoop, index: Operand) -> Option<Vec<&'a Statement>> {
    fn top_level<'a>(body: &'a [Statement], levels: &[VarId], found: &mut Vec<&'a Statement>) {
        for statement in body {
            match &statement.stmt {
                Stmt::Scope(_, inner) => top_level(inner, levels, found),
                Stmt::For(inner) if levels.contains(&inner.counter) => top_level(&inner.body, levels, found),
                _ => found.push(statement),
            }
        }
    }
    let levels: Vec<_> = shared.levels.iter().map(|level| level.counter).collect();
    let mut changing = super::nest::declared(&outer.body);
    crate::walk::each(&outer.body, &mut |statement| {
        changing
            .extend(statement.stmt.touch().filter(|(_, touch)| touch.writes()).and_then(|(place, _)| place.root_var()));
    });
    let declared = |var: VarId| changing.contains(&var) && !levels.contains(&var);
    let (mut statements, mut needed, mut slice) = (Vec::new(), Vec::from_iter(index.var()), Vec::new());
    top_level(&outer.body, &levels, &mut statements);
    for statement in statements.into_iter().rev() {
        if let Stmt::Let(var, op) = &statement.stmt
            && needed.contains(var)
        {
            let of_a_parameter = matches!(op, Op::Load(place) if place.root_var().is_some_and(|root| !declared(root)));
            if !op.is_pure() && !of_a_parameter || matches!(op, Op::Running(..)) {
                return None;
            }
            needed.retain(|other| other != var);
            needed.extend(statement.stmt.uses());
            slice.push(statement);
        }
    }
    slice.reverse();
    (!needed.into_iter().any(declared)).then_some(slice)
}

impl<'a> Scheduler<'a> {
    /// Each stream, with an access that shows its pattern.
    pub(super) fn streams(&self, shared: &SharedLoop, outer: &For, innermost: &For) -> Vec<(Stream, &'a Access<'a>)> {
        let (program, facts) = (self.program, self.facts);
        if shared.levels.iter().any(|level| matches!(level.extent, Extent::AtMost(_))) {
            return Vec::new();
        }
        let (accesses, depth) = (facts.accesses_in(outer.counter), facts.loops[&innermost.counter].depth);
        let conflicts = facts.conflicts(program, outer.counter, &Default::default());
        let (mut streams, mut bytes): (Vec<(Stream, &Access)>, usize) = (Vec::new(), 0);
        for access in accesses {
            let (array, index, size) = (access.array, access.index, program[access.array].element.size());
            if bytes + size > MOST_BYTES
                || streams.iter().any(|(stream, _)| (stream.array, stream.index) == (array, index))
            {
                continue;
            }
            let (same, others): (Vec<_>, Vec<_>) =
                accesses.iter().filter(|other| other.array == array).partition(|other| other.index == index);
            let written = same.iter().chain(&others).any(|other| other.touch.writes());
            let surely = |other: &&Access| {
                other.depth <= depth && other.skippable.is_none_or(|at| at < facts.loops[&outer.counter].depth)
            };
            let reads = same.iter().any(|other| other.touch == Touch::Read);
            let eligible = matches!(program[array].storage, Storage::Capture(_))
                && !shared.claims.contains(&array)
                && (1..=LARGEST_ELEMENT).contains(&size)
                && same.iter().all(|other| {
                    matches!(other.touch, Touch::Read | Touch::Write)
                        && other.path.iter().all(|step| !matches!(step, crate::ir::Step::Index(Operand::Var(_))))
                })
                && (!written || others.is_empty() && !conflicts.contains(&array))
                && (same.iter().any(surely) || shared.ordered && written && reads)
                && facts.range(index).is_some_and(|range| range.within(Interval::new(0, facts.len(array) - 1)))
                && address_slice(outer, shared, index).is_some_and(|slice| {
                    slice.iter().all(|statement| matches!(statement.stmt, Stmt::Let(var, _) if facts.unguarded[var.0]))
                });
            let overwrites = same[0].touch == Touch::Write && same[0].path.is_empty() && surely(&same[0]);
            let store = match written {
                false => Store::Never,
                true if !shared.may_fail && same.iter().any(|other| other.touch.writes() && surely(other)) => {
                    Store::Deferred
                }
                true => Store::Through,
            };
            if eligible && (reads || store == Store::Deferred && overwrites) {
                bytes += size;
                streams
                    .push((Stream { array, index, preload: !overwrites, store, vector: false, staged: None }, access));
            }
        }
        streams
    }
}
