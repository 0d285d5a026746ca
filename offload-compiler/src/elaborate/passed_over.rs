//! The items that `skip`, `step_by`, `take` and `zip` pass over.
//!
//! std makes them and throws them away, so a `map` below those adaptors runs its closure on each, and that may write or
//! panic. They are made here at the same points. Where the closure does neither, nothing is left of them in the kernel.
//!
//! What a `zip` makes after its last item depends on how std specialises it. Here it makes nothing.

use super::Elaborator;
use super::builder::{ONE, ZERO};
use super::iterator::{Adaptor, End, Items, Iter, Pick};
use crate::ir::{BinOp, Operand};

impl Iter<'_> {
    fn has_map(&self) -> bool {
        match &self.items {
            Items::Adapted(_, Adaptor::Map(_)) => true,
            Items::Adapted(inner, _) | Items::Picked(inner, _) => inner.has_map(),
            Items::Zip(a, b) | Items::Chain(a, b) => a.has_map() || b.has_map(),
            _ => false,
        }
    }
}

impl<'a> Elaborator<'a> {
    /// Passes over what `iterator` must, to take its item at `k` from `end`.
    pub fn pass_over_before(&mut self, iterator: &Iter<'a>, k: Operand, end: End) {
        if !iterator.has_map() {
            return;
        }
        let after = self.binary(BinOp::Add, k, ONE);
        match (&iterator.items, end) {
            (&Items::Picked(ref inner, Pick::Skip(first)), End::Front) => {
                self.when_equal(k, ZERO, |this| this.pass_over(inner, ZERO, first, end))
            }
            (&Items::Picked(ref inner, Pick::StepBy(step)), _) => {
                let (position, gap) = (self.binary(BinOp::Mul, k, step), self.binary(BinOp::Sub, step, ONE));
                if end == End::Front {
                    let gap = self.min(gap, position);
                    let from = self.binary(BinOp::Sub, position, gap);
                    self.pass_over(inner, from, gap, end);
                } else {
                    let from = self.binary(BinOp::Add, position, ONE);
                    let left = self.binary(BinOp::Sub, inner.count, from);
                    let gap = self.min(gap, left);
                    self.pass_over(inner, from, gap, end);
                }
            }
            (Items::Picked(inner, Pick::Take(_)), End::Back) => {
                self.when_equal(after, iterator.count, |this| this.pass_over_rest(inner, after, end))
            }
            (Items::Zip(a, b), End::Back) => self.when_equal(after, iterator.count, |this| {
                [a, b].into_iter().for_each(|side| this.pass_over_rest(side, after, end))
            }),
            (Items::Chain(first, _), End::Front) => self.when_equal(k, first.count, |this| this.exhaust(first, end)),
            (Items::Chain(first, second), End::Back) => {
                self.when_equal(after, first.count, |this| this.exhaust(second, end))
            }
            _ => {}
        }
    }

    /// Passes over what `iterator` must, to find that it has no more items at `end`.
    pub fn exhaust(&mut self, iterator: &Iter<'a>, end: End) {
        if !iterator.has_map() {
            return;
        }
        let count = iterator.count;
        match (&iterator.items, end) {
            (Items::Adapted(inner, _), _) => self.exhaust(inner, end),
            (Items::Picked(inner, pick @ Pick::Rev), _) => self.exhaust(inner, pick.inner_end(end)),
            (Items::Picked(inner, Pick::Skip(_)), End::Front) => {
                self.when_equal(count, ZERO, |this| this.pass_over_rest(inner, ZERO, end));
                self.exhaust(inner, end);
            }
            (&Items::Picked(ref inner, Pick::StepBy(step)), End::Front) => {
                let is_any = self.binary(BinOp::Ne, count, ZERO);
                self.when(is_any, |this| {
                    let last = this.binary(BinOp::Sub, count, ONE);
                    let position = this.binary(BinOp::Mul, last, step);
                    let from = this.binary(BinOp::Add, position, ONE);
                    this.pass_over_rest(inner, from, end);
                });
                self.exhaust(inner, end);
            }
            (&Items::Picked(ref inner, Pick::Take(most)), End::Front) => {
                let wants_more = self.binary(BinOp::Lt, count, most);
                self.when(wants_more, |this| this.exhaust(inner, end));
            }
            (Items::Chain(first, second), _) => {
                let [sooner, later] = if end == End::Front { [first, second] } else { [second, first] };
                self.when_equal(later.count, ZERO, |this| this.exhaust(sooner, end));
                self.exhaust(later, end);
            }
            _ => {}
        }
    }

    /// Makes the `count` items from position `from` on, as taken from `end`.
    fn pass_over(&mut self, iterator: &Iter<'a>, from: Operand, count: Operand, end: End) {
        let next = self.label();
        self.repeat(count, |this, mut k| {
            if end == End::Back {
                let last = this.binary(BinOp::Sub, count, ONE);
                k = this.binary(BinOp::Sub, last, k);
            }
            let position = this.binary(BinOp::Add, from, k);
            this.scope(next, |this| drop(this.item(iterator, position, end, next)));
        });
    }

    fn pass_over_rest(&mut self, iterator: &Iter<'a>, from: Operand, end: End) {
        if iterator.has_map() {
            let rest = self.count(from, iterator.count, false);
            self.pass_over(iterator, from, rest, end);
        }
    }

    fn when_equal(&mut self, a: Operand, b: Operand, then: impl FnOnce(&mut Self)) {
        let are_equal = self.binary(BinOp::Eq, a, b);
        self.when(are_equal, then);
    }
}
