//! How a nest's accesses move with its levels.

use super::{Extent, SharedLoop};
use crate::survey::{Access, Facts, Loop, SymbolId};

/// Rows of a multiple of this many iterations fill their tiles, and start aligned.
const ROUND_LENGTH: i128 = 128;

pub(super) struct Pattern<'a> {
    facts: &'a Facts<'a>,
    loops: Vec<&'a Loop>,
    /// By level: the most iterations along its axis, or 1 if it is merged into another.
    pub counts: Vec<i128>,
    /// By level: the level whose axis it lies on.
    heads: Vec<usize>,
}

impl<'a> Pattern<'a> {
    pub fn new(facts: &'a Facts<'a>, shared: &SharedLoop, counts: &[i128]) -> Self {
        let loops = shared.levels.iter().map(|level| &facts.loops[&level.counter]).collect();
        Self { facts, loops, counts: counts.into(), heads: (0..counts.len()).collect() }
    }

    /// Puts neighbours in `order` on one axis where every access carries on from the end of one row to the start of the
    /// next. Returns the levels of each such axis, fastest first.
    pub fn merge(&mut self, shared: &SharedLoop, order: &[usize], accesses: &[Access]) -> Vec<Vec<usize>> {
        let mut axes: Vec<Vec<usize>> = Vec::new();
        for &level in order {
            let is_fixed = |level: usize| {
                self.loops[level].count.as_point().is_some_and(|count| count > 1)
                    && !matches!(shared.levels[level].extent, Extent::AtMost(_))
            };
            let continues = |head: usize| {
                let length = self.counts[head];
                length % ROUND_LENGTH != 0
                    && [head, level].into_iter().all(is_fixed)
                    && accesses
                        .iter()
                        .all(|access| self.stride(access, head).checked_mul(length) == Some(self.stride(access, level)))
            };
            match axes.last_mut().filter(|axis| continues(axis[0])) {
                Some(axis) => {
                    self.counts[axis[0]] *= std::mem::replace(&mut self.counts[level], 1);
                    self.heads[level] = axis[0];
                    axis.push(level);
                }
                None => axes.push(vec![level]),
            }
        }
        axes.retain(|axis| axis.len() > 1);
        axes
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.heads.len()).filter(|&level| self.heads[level] == level)
    }

    pub fn stride(&self, access: &Access, level: usize) -> i128 {
        access.form.coefficient(self.loops[level].symbol)
    }

    /// The number of axes that `access` moves with.
    pub fn axes_of(&self, access: &Access) -> usize {
        self.axes().filter(|&level| self.stride(access, level) != 0).count()
    }

    /// The axes, from the one along which `access` is closest to contiguous.
    pub fn order(&self, access: Option<&Access>) -> Vec<usize> {
        let mut levels: Vec<_> = self.axes().rev().collect();
        levels.sort_by_key(|&level| {
            let stride = access.map_or(0, |access| self.stride(access, level).abs());
            (self.counts[level] == 1, stride == 0, stride)
        });
        levels
    }

    /// How far past a multiple of `lanes` each row of `access` starts, if it is contiguous along `level` and they all agree.
    pub fn misalignment(&self, access: &Access, level: usize, lanes: usize) -> Option<i128> {
        let along = || self.loops.iter().zip(&self.heads).filter(|(_, head)| **head == level).map(|(found, _)| found);
        let steady = |&(id, stride): &(SymbolId, i128)| {
            // Any other symbol, such as the one for `i / 3`, may change within a row.
            let symbol = &self.facts.symbols[id];
            let is_constant = symbol.is_counter || along().all(|found| symbol.level < found.depth);
            along().any(|found| found.symbol == id) || is_constant && stride % lanes as i128 == 0
        };
        (self.stride(access, level) == 1 && access.form.terms.iter().all(steady))
            .then(|| access.form.constant.rem_euclid(lanes as i128))
    }
}
