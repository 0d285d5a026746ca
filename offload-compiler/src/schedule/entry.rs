//! Finds the bounds checks that a team can make once, as it enters an inner loop.
//!
//! The launch test cannot prove `values[k]` in range for `k in starts[row]..starts[row + 1]`, as the bounds are data. But
//! the index is linear in `k`, so its two ends decide. Checking each element took most of a sparse product's instructions.

use super::streams::address_slice;
use super::{Scheduler, SharedLoop, Stream};
use crate::ir::{BinOp, For, MessageId, Op, Operand, Statement, Stmt};
use crate::walk;

/// What a loop tests on entry. If the test fails, a plain loop with all of the checks runs instead.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct EntryTest {
    /// The numbers of the streams that must stay within their arrays, and their strides.
    pub streams: Vec<(usize, i128)>,
    /// The checks that cannot fail if they do.
    pub implied: Vec<MessageId>,
}

impl Scheduler<'_> {
    pub(super) fn test_on_entry(&self, shared: &mut SharedLoop, code: &For) {
        if !shared.inner || shared.ordered || shared.wide || shared.levels.len() > 1 {
            return;
        }
        let mut in_range = Vec::new();
        for at in 0..shared.streams.len() {
            let stream = &shared.streams[at];
            if let Some(stride) = self.testable_stride(shared, code, stream)
                && let [len] = self.program[stream.array].extents[..]
            {
                in_range.push(Op::Binary(BinOp::Lt, stream.index, len));
                shared.entry.streams.push((at, stride));
                shared.streams[at].guarded = false;
            }
        }
        let mut truths = Vec::new();
        walk::each(&code.body, &mut |statement| match &statement.stmt {
            Stmt::Let(var, op) if in_range.contains(op) => truths.push(Operand::Var(*var)),
            Stmt::Check { holds, message, .. } if truths.contains(holds) => shared.entry.implied.push(*message),
            _ => {}
        });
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
