//! Finds the bounds checks that a team can make once, as it enters an inner loop.
//!
//! The launch test cannot prove `values[k]` in range for `k in starts[row]..starts[row + 1]`, as the bounds are data. But
//! the index is linear in `k`, so its two ends decide. Checking each element took most of a sparse product's instructions.
//!
//! The indices of a gather are tested together instead, once a thread has fetched those of a tile. That leaves the
//! iterations with no branches.

use super::streams::address_slice;
use super::team::Team;
use super::{Scheduler, SharedLoop, Stream, Worker};
use crate::ir::{BinOp, For, MessageId, Op, Operand, Statement, Stmt};
use crate::ty::Prim;
use crate::walk;

/// What a loop tests on entry. From where a test fails, a plain loop with all of the checks takes over.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct EntryTest {
    /// The numbers of the streams that must stay within their arrays, and their strides.
    pub streams: Vec<(usize, i128)>,
    /// The numbers of the streams that are tested for each tile, and the types to test them in.
    pub gathers: Vec<(usize, Prim)>,
    /// The checks that cannot fail if all these pass.
    pub implied: Vec<MessageId>,
}

impl EntryTest {
    pub fn is_empty(&self) -> bool {
        self.streams.is_empty() && self.gathers.is_empty()
    }
}

impl Scheduler<'_> {
    pub(super) fn test_on_entry(&self, shared: &mut SharedLoop, code: &For, team: Team) {
        if shared.ordered || shared.wide || shared.levels.len() > 1 {
            return;
        }
        let mut in_range = Vec::new();
        for at in 0..shared.streams.len() {
            let stream = &shared.streams[at];
            let [len] = self.program[stream.array].extents[..] else { continue };
            match self.testable_stride(shared, code, stream) {
                Some(stride) => shared.entry.streams.push((at, stride)),
                // Only within one block does the plain loop give a thread the same iterations as the tiles do.
                None if team.worker != Worker::Blocks
                    && let Some(prim) = self.index_type(shared, code, stream) =>
                {
                    shared.entry.gathers.push((at, prim))
                }
                None => continue,
            }
            in_range.push(Op::Binary(BinOp::Lt, stream.index, len));
            shared.streams[at].guarded = false;
        }
        let mut truths = Vec::new();
        walk::each(&code.body, &mut |statement| match &statement.stmt {
            Stmt::Let(var, op) if in_range.contains(op) => truths.push(Operand::Var(*var)),
            Stmt::Check { holds, message, .. } if truths.contains(holds) => shared.entry.implied.push(*message),
            _ => {}
        });
    }

    /// A type in which to test the indices of a guarded stream, if they are the integers of another stream as they stand.
    fn index_type(&self, shared: &SharedLoop, code: &For, stream: &Stream) -> Option<Prim> {
        let definitions = address_slice(code, shared, &shared.streams, stream.index)?;
        let (Statement { stmt: Stmt::Let(source, Op::Load(place)), .. }, casts) = definitions.split_first()? else {
            return None;
        };
        let is_cast = |statement: &&Statement| matches!(statement.stmt, Stmt::Let(_, Op::Cast(_) | Op::Within(_)));
        let is_plain = stream.guarded && stream.round > 0 && place.path.is_empty() && casts.iter().all(is_cast);
        let stays_whole = |statement: &&Statement| matches!(statement.stmt, Stmt::Let(var, _) if self.program[var].ty.prim().is_some_and(Prim::is_int));
        let is_short = self.program[*source].ty.size() <= 4 && self.facts.len(stream.array) <= i32::MAX.into();
        (is_plain && definitions.iter().all(stays_whole)).then_some(if is_short { Prim::U32 } else { Prim::U64 })
    }

    /// How far a guarded stream moves forward with each iteration, even with one that a check is going to stop.
    fn testable_stride(&self, shared: &SharedLoop, code: &For, stream: &Stream) -> Option<i128> {
        let is_unconditional =
            |statement: &&Statement| matches!(statement.stmt, Stmt::Let(var, _) if self.facts.unguarded[var.0]);
        let definitions = address_slice(code, shared, &[], stream.index)?;
        let mut accesses = self.facts.accesses_in(code.counter).iter();
        let access = accesses.find(|access| (access.array, access.index) == (stream.array, stream.index))?;
        self.steady_stride(code, access)
            .filter(|&stride| stream.guarded && stride >= 0 && definitions.iter().all(is_unconditional))
    }
}
