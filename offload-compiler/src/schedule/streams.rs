//! Finds the elements that an iteration can keep in registers.

use super::{Extent, Scheduler, SharedLoop, Store, Stream};
use crate::ir::{BinOp, For, Op, Operand, Root, Statement, Step, Stmt, Storage, VarId};
use crate::survey::{Access, Interval};
use crate::walk::Touch;

/// Of a larger element, an iteration may well need only a part.
pub(super) const LARGEST_ELEMENT: usize = 32;
const MOST_BYTES: usize = 320;

/// The definitions that `index` needs from the body of a nest, if every iteration makes each of them from
/// nothing but its counters, the parameters and `streams`.
pub(crate) fn address_slice<'a>(
    outer: &'a For,
    shared: &SharedLoop,
    streams: &[Stream],
    index: Operand,
) -> Option<Vec<&'a Statement>> {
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
            if !op.is_pure() && !of_a_parameter && source(op, streams).is_none() || matches!(op, Op::Running(..)) {
                return None;
            }
            needed.retain(|other| other != var);
            needed.extend(if source(op, streams).is_some() { Vec::new() } else { statement.stmt.uses() });
            slice.push(statement);
        }
    }
    slice.reverse();
    (!needed.into_iter().any(declared)).then_some(slice)
}

/// The stream that `op` reads, if nothing writes that one.
fn source<'s>(op: &Op, streams: &'s [Stream]) -> Option<&'s Stream> {
    let Op::Load(place) = op else { return None };
    streams
        .iter()
        .find(|stream| place.root == Root::Element(stream.array, stream.index) && stream.store == Store::Never)
}

/// Whether `op` is harmless even where the checks before it would have failed.
fn can_run_early(op: &Op) -> bool {
    match op {
        Op::Binary(BinOp::Div | BinOp::Rem, _, divisor) => divisor.as_int().is_some_and(|divisor| divisor > 0),
        Op::Load(place) => place.path.iter().all(|step| !matches!(step, Step::Index(Operand::Var(_)))),
        _ => true,
    }
}

impl<'a> Scheduler<'a> {
    /// Each stream, with an access that shows its pattern.
    pub(super) fn streams(
        &mut self,
        shared: &SharedLoop,
        outer: &For,
        innermost: &For,
    ) -> Vec<(Stream, &'a Access<'a>)> {
        let (program, facts) = (self.program, self.facts);
        if shared.levels.iter().any(|level| matches!(level.extent, Extent::AtMost(_))) {
            return Vec::new();
        }
        let (accesses, depth) = (facts.accesses_in(outer.counter), facts.loops[&innermost.counter].depth);
        let conflicts = facts.conflicts(program, outer.counter, &Default::default());
        let (mut streams, mut patterns, mut bytes): (Vec<Stream>, _, _) = (Vec::new(), Vec::new(), 0);
        for access in accesses {
            let (array, index, size) = (access.array, access.index, program[access.array].element.size());
            if bytes + size > MOST_BYTES || streams.iter().any(|stream| (stream.array, stream.index) == (array, index))
            {
                continue;
            }
            let (same, others): (Vec<_>, Vec<_>) =
                accesses.iter().filter(|other| other.array == array).partition(|other| other.index == index);
            let written = same.iter().chain(&others).any(|other| other.touch.writes());
            let surely = |other: &&Access| {
                other.depth <= depth && other.is_never_skipped_from(facts.loops[&outer.counter].depth)
            };
            let reads = same.iter().any(|other| other.touch == Touch::Read);
            let eligible = matches!(program[array].storage, Storage::Capture(_))
                && !shared.claims.contains(&array)
                && (1..=LARGEST_ELEMENT).contains(&size)
                && same.iter().all(|other| {
                    matches!(other.touch, Touch::Read | Touch::Write)
                        && other.path.iter().all(|step| !matches!(step, Step::Index(Operand::Var(_))))
                })
                && (!written || others.is_empty() && !conflicts.contains(&array))
                && (same.iter().any(surely)
                    || shared.ordered && reads && facts.range(index).is_some_and(|range| range.within(access.span)));
            let overwrites = same[0].touch == Touch::Write && same[0].path.is_empty() && surely(&same[0]);
            let store = match written {
                false => Store::Never,
                true if !shared.may_fail && same.iter().any(|other| other.touch.writes() && surely(other)) => {
                    Store::Deferred
                }
                true => Store::Through,
            };
            let wanted = eligible && (reads || store == Store::Deferred && overwrites);
            let Some(slice) = wanted.then(|| address_slice(outer, shared, &streams, index)).flatten() else { continue };
            let definitions: Vec<_> = slice
                .iter()
                .filter_map(|statement| if let Stmt::Let(var, op) = &statement.stmt { Some((*var, op)) } else { None })
                .collect();
            let (whole, early) =
                (Interval::new(0, facts.len(array) - 1), definitions.iter().filter(|(var, _)| !facts.unguarded[var.0]));
            let guarded =
                early.clone().next().is_some() || !facts.range(index).is_some_and(|range| range.within(whole));
            // Only the elements that the loop can touch are on the device.
            if guarded && (written || !whole.within(access.span) || !early.clone().all(|(_, op)| can_run_early(op))) {
                continue;
            }
            early.for_each(|(var, _)| self.launch.schedule.narrow[var.0] = false);
            let round =
                definitions.iter().filter_map(|(_, op)| Some(source(op, &streams)?.round + 1)).max().unwrap_or(0);
            bytes += size;
            streams.push(Stream {
                array,
                index,
                preload: !overwrites,
                guarded,
                passing: false,
                round,
                store,
                vector: false,
                staged: None,
            });
            patterns.push(access);
        }
        streams.into_iter().zip(patterns).collect()
    }
}
