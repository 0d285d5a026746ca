//! Whether two iterations of a loop can touch one element, with one of them writing it.
//!
//! Equating two indices gives a linear equation over bounded integers. A search from the largest coefficient down
//! settles it in a few steps for any strided layout, and gives up, answering "perhaps", after a fixed number.
//! Where that finds a collision, [`super::relations`] may still rule it out.

use super::form::{Interval, gcd};
use super::{Access, Facts, Loop, Scrutiny};
use crate::check::dependence::overlap;
use crate::ir::{ArrayId, Parallel, Program, Storage, VarId};
use crate::walk::Touch;
use std::collections::BTreeMap;

const MOST_STEPS: u32 = 2000;

impl Facts<'_> {
    /// The arrays through which iterations of the loop with `counter` may depend on each other.
    /// `directive` is that of the loop, or of the outermost loop of its nest.
    pub fn conflicts(&self, program: &Program, counter: VarId, directive: &Parallel) -> Vec<ArrayId> {
        let (code, accesses) = (&self.loops[&counter], self.accesses_in(counter));
        let mut arrays = Vec::new();
        for write in accesses.iter().filter(|access| access.touch.writes()) {
            let array = write.array;
            let exempt = match program[array].storage {
                Storage::Pushed(..) => true,
                Storage::Scratch => self.made_at[array.0] >= code.depth,
                // A cursor that could wrap all the way round would come back to its own elements.
                Storage::Capture(_) => directive.cursors.iter().any(|&(through, fold, width)| {
                    let bits = program[program[fold].state[0]].ty.prim().map_or(0, |prim| prim.bits().min(64));
                    through == array
                        && self
                            .growth
                            .get(&fold)
                            .copied()
                            .flatten()
                            .is_some_and(|growth| growth.saturating_mul(width) <= 1 << bits)
                }),
            };
            let collides = |other: &Access| {
                other.array == array
                    && (write.touch, other.touch) != (Touch::Combine, Touch::Combine)
                    && overlap(write.path, other.path)
                    && self.may_collide(code, write, other)
            };
            if !exempt && !arrays.contains(&array) && accesses.iter().any(collides) {
                arrays.push(array);
            }
        }
        arrays
    }

    /// Whether `a` in one iteration and `b` in another can have the same index.
    pub fn may_collide(&self, code: &Loop, a: &Access, b: &Access) -> bool {
        self.boxes_collide(code, a, b)
            && self.boxes_collide(code, &self.straighten(code, a), &self.straighten(code, b))
            && !(self.scrutiny == Scrutiny::Close && self.relations_separate(code, a, b))
    }

    /// Counts each loop such as `for j in i..n` by `j` and not by `j - i`, so that its bounds do not exceed `n`.
    fn straighten<'b>(&self, code: &Loop, access: &Access<'b>) -> Access<'b> {
        let mut form = access.form.clone();
        let mut bounds: BTreeMap<_, _> = form.terms.iter().map(|term| term.0).zip(access.bounds.clone()).collect();
        for id in (0..self.symbols.len()).rev().filter(|&id| id != code.symbol && self.symbols[id].is_counter) {
            let Some(limit) = self.symbols[id].limit.as_ref().filter(|_| form.coefficient(id) != 0) else { continue };
            let start = limit.negated().shifted(limit.constant);
            if start.terms.iter().all(|term| term.1 > 0)
                && let Some(rest) = form.plus(&start, -form.coefficient(id))
            {
                form = rest;
                bounds.insert(id, Interval::new(start.range(|symbol| self.symbols[symbol].range).lo, limit.constant));
            }
        }
        let bound = |id| bounds.get(&id).copied().unwrap_or(self.symbols[id].range);
        Access {
            bounds: form.terms.iter().map(|term| bound(term.0)).collect(),
            form,
            conditions: Vec::new(),
            ..*access
        }
    }

    fn boxes_collide(&self, code: &Loop, a: &Access, b: &Access) -> bool {
        if code.count.hi < 2 || a.span.meet(b.span).is_empty() {
            return false;
        }
        let mut terms = Vec::new();
        for (access, other, sign) in [(a, b, 1), (b, a, -1)] {
            for (&(symbol, coefficient), &bounds) in
                access.form.terms.iter().zip(&access.bounds).filter(|(term, _)| term.0 != code.symbol)
            {
                let same_in_both =
                    self.symbols[symbol].level < code.depth && other.form.coefficient(symbol) == coefficient;
                terms.extend((!same_in_both).then_some((sign * coefficient, bounds)));
            }
        }
        let counter = |access: &Access| {
            let at = access.form.terms.iter().position(|term| term.0 == code.symbol);
            (access.form.coefficient(code.symbol), at.map_or(self.symbols[code.symbol].range, |at| access.bounds[at]))
        };
        let ((first, at_a), (second, at_b), target) = (counter(a), counter(b), b.form.constant - a.form.constant);
        // With `b` in the iteration `distance` before that of `a`.
        let distances = Interval::new(at_a.lo - at_b.hi, at_a.hi - at_b.lo);
        let apart = [Interval::new(1, distances.hi), Interval::new(distances.lo, -1)].into_iter().any(|distance| {
            !distance.is_empty()
                && solvable([&terms[..], &[(first - second, at_a), (second, distance)]].concat(), target)
        });
        apart && (first == second || solvable([&terms[..], &[(first, at_a), (-second, at_b)]].concat(), target))
    }
}

/// Whether some value from each interval, times its coefficient, can add up to `target` modulo 2^64.
fn solvable(terms: Vec<(i128, Interval)>, target: i128) -> bool {
    let mut merged: Vec<(i128, Interval)> = Vec::new();
    for (coefficient, values) in terms.into_iter().filter(|term| term.0 != 0) {
        let values = if coefficient < 0 { Interval::new(-values.hi, -values.lo) } else { values };
        match merged.iter_mut().find(|term| term.0 == coefficient.abs()) {
            Some((_, sum)) => *sum = Interval::new(sum.lo + values.lo, sum.hi + values.hi),
            None => merged.push((coefficient.abs(), values)),
        }
    }
    merged.sort_by_key(|term| -term.0);
    let (sums, _) = summarise(&merged);
    let may_wrap = sums.hi - target >= 1 << 64 || target - sums.lo >= 1 << 64;
    may_wrap || search(&merged, target, &mut MOST_STEPS.clone())
}

/// The sums that the terms can make, and what divides them all.
fn summarise(terms: &[(i128, Interval)]) -> (Interval, i128) {
    terms.iter().fold((Interval::point(0), 0), |(sums, divisor), &(coefficient, values)| {
        (Interval::new(sums.lo + coefficient * values.lo, sums.hi + coefficient * values.hi), gcd(divisor, coefficient))
    })
}

fn search(terms: &[(i128, Interval)], target: i128, steps: &mut u32) -> bool {
    let Some((&(coefficient, values), rest)) = terms.split_first() else { return target == 0 };
    let (sums, divisor) = summarise(rest);
    if target % gcd(divisor, coefficient) != 0 {
        return false;
    }
    let useful = values
        .meet(Interval::new(-(sums.hi - target).div_euclid(coefficient), (target - sums.lo).div_euclid(coefficient)));
    (useful.lo..=useful.hi).any(|value| {
        *steps = steps.saturating_sub(1);
        *steps == 0 || search(rest, target - coefficient * value, steps)
    })
}
