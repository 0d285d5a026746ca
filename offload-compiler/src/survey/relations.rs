//! A closer look at two accesses whose symbols are not free to take any value within their bounds.
//!
//! `t / m` and `t % m` together give back `t`, the end of a tile is at most a tile past its start, and `(i + 1) % 2`
//! differs from `i % 2`. All that is linear. So each access is written out as a [`System`] over its own iteration's
//! symbols, with the conditions on the way to it, and the two collide only if they can hold together.

use super::form::{Definition, Form, Interval, SymbolId};
use super::system::System;
use super::{Access, Facts, Loop};
use std::collections::BTreeSet;

const MOST_STEPS: usize = 4000;

/// What is known about two iterations of one loop.
struct Pair<'a> {
    facts: &'a Facts<'a>,
    code: &'a Loop,
    system: System,
    /// The symbols that are described so far, each with its iteration.
    described: BTreeSet<(SymbolId, usize)>,
    /// Pairs of forms, one of which is zero.
    choices: Vec<[Form; 2]>,
    has_definitions: bool,
}

impl Facts<'_> {
    /// Whether the definitions of their symbols show that `a` in one iteration and `b` in another have different indices.
    pub(super) fn relations_separate(&self, code: &Loop, a: &Access, b: &Access) -> bool {
        let (system, described, choices) = Default::default();
        let mut pair = Pair { facts: self, code, system, described, choices, has_definitions: false };
        let [(first, this), (second, that)] = [(a, 0), (b, 1)].map(|(access, iteration)| {
            for condition in &access.conditions {
                let condition = pair.import(condition, iteration);
                pair.system.not_negative.push(condition);
            }
            (pair.import(&access.form, iteration), pair.import(&Form::symbol(code.symbol), iteration))
        });
        // The forms give the indices only modulo 2^64.
        let [ours, theirs] = [a, b].map(|access| access.form.range(|symbol| self.symbols[symbol].range));
        let may_wrap = ours.hi - theirs.lo >= 1 << 64 || theirs.hi - ours.lo >= 1 << 64;
        let (Some(gap), Some(distance), true, false) =
            (first.plus(&second, -1), this.plus(&that, -1), pair.has_definitions, may_wrap)
        else {
            return false;
        };
        // It is solved last, when the divisions have put it in terms of digits.
        pair.system.zero.insert(0, gap);
        let orders = if std::ptr::eq(a, b) { 1 } else { 2 };
        [distance.negated(), distance].into_iter().take(orders).all(|distance| {
            let mut system = pair.system.clone();
            system.not_negative.push(distance.shifted(-1));
            !may_hold(system, &pair.choices, &mut MOST_STEPS.clone())
        })
    }
}

/// Whether `system` may hold along with one form of each choice being zero.
///
/// Trying every combination would take too long, so a choice counts only where one of its forms cannot be zero.
fn may_hold(mut system: System, choices: &[[Form; 2]], steps: &mut usize) -> bool {
    system.clone().may_hold(steps)
        && choices.iter().all(|choice| {
            let [first, second] = choice.each_ref().map(|form| {
                let mut system = system.clone();
                system.zero.push(form.clone());
                system.may_hold(steps)
            });
            system.zero.extend((first != second).then(|| choice[usize::from(second)].clone()));
            first || second
        })
}

impl Pair<'_> {
    /// `form` as one of the two iterations sees it. Its symbols are described, and those that define them.
    fn import(&mut self, form: &Form, iteration: usize) -> Form {
        let terms = form.terms.iter().map(|&(symbol, coefficient)| (self.unknown(symbol, iteration), coefficient));
        Form { constant: form.constant, terms: terms.collect() }
    }

    /// Each symbol has two unknowns for each iteration: itself, and next the other result of its division.
    fn unknown(&mut self, symbol: SymbolId, iteration: usize) -> SymbolId {
        let iteration = if self.facts.symbols[symbol].level < self.code.depth { 0 } else { iteration };
        let unknown = 4 * symbol + 2 * iteration;
        if self.described.insert((symbol, iteration)) {
            self.describe(symbol, iteration, unknown);
        }
        unknown
    }

    fn describe(&mut self, symbol: SymbolId, iteration: usize, unknown: SymbolId) {
        let (symbol, value) = (&self.facts.symbols[symbol], Form::symbol(unknown));
        self.system.not_negative.extend(value.confined_to(symbol.range));
        if let Some(limit) = symbol.limit.as_ref().filter(|_| symbol.is_counter) {
            let room = self.import(limit, iteration).plus(&value, -1);
            self.system.not_negative.extend(room);
        }
        let Some(definition) = &symbol.definition else { return };
        self.has_definitions = true;
        match definition {
            Definition::Quotient(dividend, divisor) | Definition::Remainder(dividend, divisor) => {
                let is_quotient = matches!(definition, Definition::Quotient(..));
                let [quotient, remainder] =
                    [!is_quotient, is_quotient].map(|is_next| Form::symbol(unknown + usize::from(is_next)));
                self.system.not_negative.extend(remainder.confined_to(Interval::new(0, divisor - 1)));
                let rest = self.import(dividend, iteration).plus(&quotient, -divisor);
                self.system.zero.extend(rest.and_then(|rest| rest.plus(&remainder, -1)));
            }
            Definition::Least(forms) | Definition::Greatest(forms) => {
                let sign = if matches!(definition, Definition::Least(_)) { 1 } else { -1 };
                let excess = |form| self.import(form, iteration).plus(&value, -1)?.times(sign);
                if let [Some(first), Some(second)] = forms.each_ref().map(excess) {
                    self.system.not_negative.extend([first.clone(), second.clone()]);
                    self.choices.push([first, second]);
                }
            }
        }
    }
}
