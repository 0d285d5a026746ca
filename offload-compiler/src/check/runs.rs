//! The inner loops that a cursor then steps over: `for j in 0..count { out[k + j] = ..; } k += count;`.

use crate::ir::{FoldId, For, Op, Operand, Program, Root, Statement, Stmt, VarId};
use crate::schedule::nest::{whole, written};
use crate::walk;
use std::collections::{HashMap, HashSet};

/// The counters of the loops in `code` after each of which `fold` surely advances, by that loop's count.
pub(super) fn find(program: &Program, code: &For, fold: FoldId) -> Vec<VarId> {
    let mut values = Values { program, definitions: HashMap::new(), written: written(&code.body) };
    let (mut blocks, mut runs) = (vec![&code.body], Vec::new());
    walk::each(&code.body, &mut |statement| {
        blocks.extend(statement.stmt.blocks());
        if let Stmt::Let(var, op) = &statement.stmt {
            values.definitions.insert(*var, op);
        }
    });
    for block in blocks {
        for (at, statement) in block.iter().enumerate() {
            if let Stmt::For(inner) = &statement.stmt
                && let Some((distance, step)) = next_step(&block[at..], fold)
                && walk::escapes(&block[at..at + distance]).is_empty()
                && values.are_equal(values.end_of(inner.count), step)
            {
                runs.push(inner.counter);
            }
        }
    }
    runs
}

/// The position of the first of `block`'s own statements that advances `fold`, and its step.
pub(crate) fn next_step(block: &[Statement], fold: FoldId) -> Option<(usize, Operand)> {
    block.iter().enumerate().find_map(|(at, statement)| match statement.stmt {
        Stmt::Advance(of, step) if of == fold => Some((at, step)),
        _ => None,
    })
}

/// The variables of one iteration. Equal polynomials would not do here, as narrow types can wrap.
struct Values<'a> {
    program: &'a Program,
    definitions: HashMap<VarId, &'a Op>,
    written: HashSet<Root>,
}

impl Values<'_> {
    fn definition(&self, operand: Operand) -> Option<&Op> {
        self.definitions.get(&operand.var()?).copied()
    }

    /// `n` for the count of `0..n`. They differ if `n` is negative, but the launch test accepts no such step.
    fn end_of(&self, count: Operand) -> Operand {
        match self.definition(count) {
            Some(&Op::Count { start, end, inclusive: false }) if start.as_int() == Some(0) => end,
            _ => count,
        }
    }

    /// Whether the two come from the same operations on the same values.
    fn are_equal(&self, a: Operand, b: Operand) -> bool {
        let all_equal = |a: Vec<Operand>, b: Vec<Operand>| {
            a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| self.are_equal(a, b))
        };
        let is_same_operation = |ours: &Op, theirs: &Op| match (ours, theirs) {
            (Op::Load(ours), Op::Load(theirs)) => {
                whole(ours.root) == whole(theirs.root)
                    && ours.path == theirs.path
                    && !self.written.contains(&whole(ours.root))
                    && !self.written.iter().chain([&ours.root]).any(|root| matches!(root, Root::Pointee(..)))
                    && all_equal(ours.operands().collect(), theirs.operands().collect())
            }
            (Op::Binary(ours, ..), Op::Binary(theirs, ..)) => ours == theirs,
            (Op::Builtin(ours, _), Op::Builtin(theirs, _)) => ours == theirs,
            _ => matches!(
                (ours, theirs),
                (Op::Cast(_), Op::Cast(_))
                    | (Op::Within(_), Op::Within(_))
                    | (Op::Min(..), Op::Min(..))
                    | (Op::Max(..), Op::Max(..))
            ),
        };
        match (self.definition(a), self.definition(b)) {
            _ if a == b => true,
            (Some(ours), Some(theirs)) => {
                self.program.type_of(a) == self.program.type_of(b)
                    && is_same_operation(ours, theirs)
                    && all_equal(ours.operands(), theirs.operands())
            }
            _ => false,
        }
    }
}
