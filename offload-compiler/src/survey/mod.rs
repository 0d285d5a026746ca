//! The launch test: what a program does, given the integers and lengths of one launch.
//!
//! One walk evaluates every integer to an affine [`Form`] with numeric coefficients. That shows which checks cannot
//! fail, which values fit in 32 bits, which elements are touched, in what pattern, and whether iterations collide.
//! Its cost depends on the size of the code, not of the data, and the runtime repeats it only when an [`Input`] changes.

mod dependence;
mod form;
mod inputs;
mod integers;
mod interpret;
mod relations;
mod state;
mod system;

use crate::ir::{ArrayId, FoldId, For, Operand, Program, Step, Stmt, VarId};
use crate::walk::{self, Touch};
pub(crate) use form::{Form, Interval, Symbol, SymbolId, gcd};
pub use inputs::Input;
pub(crate) use inputs::Inputs;
use std::collections::BTreeMap;
use std::ops::Range;

/// How hard the launch test tries. A closer look costs more, so it is only for a loop that would otherwise run serially.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scrutiny {
    #[default]
    Quick,
    /// It follows the [`relations`] between symbols, in a program whose sweeps are [capped](crate::cap).
    Close,
}

#[derive(Default)]
pub(crate) struct Facts<'a> {
    pub scrutiny: Scrutiny,
    /// By message: whether its check may fail.
    pub may_fail: Vec<bool>,
    /// By variable: its values, where they are known.
    pub ranges: Vec<Option<Interval>>,
    /// By variable: whether every iteration of its loop computes it, before anything that could stop that iteration.
    pub unguarded: Vec<bool>,
    pub symbols: Vec<Symbol>,
    pub accesses: Vec<Access<'a>>,
    /// The counted loops that control can reach, by counter.
    pub loops: BTreeMap<VarId, Loop>,
    /// By array: its extents.
    pub shapes: Vec<Vec<Interval>>,
    /// By array: the loop depth at which a scratch array is made.
    pub made_at: Vec<usize>,
    /// A guess at the statements that it runs.
    pub work: u64,
    /// The most that each scan can grow in one run of its loop, if it only grows.
    pub growth: BTreeMap<FoldId, Option<i128>>,
}

pub(crate) struct Loop {
    pub symbol: SymbolId,
    /// 1 for the outermost.
    pub depth: usize,
    pub count: Interval,
    /// Whether the count is a linear function of the outer counters, as in a triangle.
    pub count_is_affine: bool,
    pub accesses: Range<usize>,
    pub may_fail: bool,
}

pub(crate) struct Access<'a> {
    pub array: ArrayId,
    pub index: Operand,
    pub path: &'a [Step],
    pub touch: Touch,
    /// The index, perhaps only modulo 2^64.
    pub form: Form,
    /// The values that each symbol of `form` can have here.
    pub bounds: Vec<Interval>,
    /// Forms that are not negative here, for a close look at an array that is written.
    conditions: Vec<Form>,
    /// The indices that it can touch.
    pub span: Interval,
    pub depth: usize,
    /// The depth of the innermost loop whose iterations may skip it. `None` if it is never skipped.
    pub skippable: Option<usize>,
    /// How often it runs, unless it is skipped.
    pub runs: i128,
    pub indexed_by_data: bool,
}

impl Access<'_> {
    /// Whether no iteration of the loop at `depth`, or of one inside it, can skip it.
    pub fn is_never_skipped_from(&self, depth: usize) -> bool {
        self.skippable.is_none_or(|at| at < depth)
    }
}

impl<'a> Facts<'a> {
    pub fn of(program: &'a Program, inputs: &Inputs, values: &[i128], scrutiny: Scrutiny) -> Self {
        let first = interpret::run(program, inputs, values, scrutiny, BTreeMap::new());
        // How far a cursor can get is known only after its loop, and bounds it within the loop.
        if first.growth.values().any(Option::is_some) {
            interpret::run(program, inputs, values, scrutiny, first.growth)
        } else {
            first
        }
    }

    pub fn accesses_in(&self, counter: VarId) -> &[Access<'a>] {
        &self.accesses[self.loops[&counter].accesses.clone()]
    }

    /// Whether nothing bounds the time that `code` takes.
    pub fn may_not_end(&self, code: &For) -> bool {
        let is_open = |code: &For| {
            self.loops
                .get(&code.counter)
                .is_some_and(|found| found.count.as_point().is_none() && found.count.hi >= 1 << 31)
        };
        is_open(code)
            || walk::any(&code.body, &mut |stmt| {
                matches!(stmt, Stmt::Loop(_)) || matches!(stmt, Stmt::For(inner) if is_open(inner))
            })
    }

    /// The most elements that `array` can have.
    pub fn len(&self, array: ArrayId) -> i128 {
        self.shapes[array.0].iter().fold(1, |len, extent| len.saturating_mul(extent.hi))
    }

    pub fn range(&self, operand: Operand) -> Option<Interval> {
        operand.var().map_or_else(|| operand.as_int().map(Interval::point), |var| self.ranges[var.0])
    }
}
