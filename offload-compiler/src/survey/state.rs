//! What is known at one point of the program.

use super::form::{Form, Interval, Symbol, SymbolId};
use crate::ir::VarId;

/// Only the latest facts are kept, which bounds the cost of a long body.
const MOST_FACTS: usize = 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Value {
    #[default]
    Unknown,
    /// An integer that equals the form modulo the size of its type.
    Int(Form),
    /// True when the form is not negative.
    AtLeastZero(Form),
    /// True when the form's being zero is as the flag says.
    IsZero(Form, bool),
    Both(Box<[Self; 2]>),
}

impl Value {
    pub fn truth(holds: bool) -> Self {
        Self::AtLeastZero(Form::constant(i128::from(holds) - 1))
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::AtLeastZero(form) => Self::AtLeastZero(form.negated().shifted(-1)),
            Self::IsZero(form, zero) => Self::IsZero(form.clone(), !zero),
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// Tighter bounds than the symbols' own, from the conditions on the way here.
    bounds: Vec<(SymbolId, Interval)>,
    /// Forms that are not negative here.
    facts: Vec<Form>,
    /// The integer variables that are assigned, where their values are known.
    pub vars: Vec<(VarId, Form)>,
}

impl State {
    pub fn bound(&self, symbols: &[Symbol], symbol: SymbolId) -> Interval {
        self.bounds.iter().find(|bound| bound.0 == symbol).map_or(symbols[symbol].range, |bound| bound.1)
    }

    /// All that the way here has shown, as forms that are not negative.
    pub fn conditions(&self) -> Vec<Form> {
        let bounds = self.bounds.iter().flat_map(|&(symbol, bound)| Form::symbol(symbol).confined_to(bound));
        bounds.chain(self.facts.iter().cloned()).collect()
    }

    pub fn range(&self, symbols: &[Symbol], form: &Form) -> Interval {
        let mut range = form.range(|symbol| self.bound(symbols, symbol));
        let related = |other: &Form| other.terms.iter().any(|term| form.coefficient(term.0) != 0);
        if self.facts.iter().any(related) || form.terms.iter().any(|term| symbols[term.0].limit.is_some()) {
            let greatest = |form: &Form| {
                let with_facts = self.facts.iter().filter(|fact| related(fact)).filter_map(|fact| form.plus(fact, 1));
                with_facts.fold(self.greatest(symbols, form), |least, form| least.min(self.greatest(symbols, &form)))
            };
            range = Interval::new(-greatest(&form.negated()), greatest(form));
        }
        range
    }

    /// An upper bound that puts each counter at its limit, innermost first, so that a triangle is not taken for a square.
    fn greatest(&self, symbols: &[Symbol], form: &Form) -> i128 {
        let plain = form.range(|symbol| self.bound(symbols, symbol)).hi;
        let limited = form.terms.iter().rev().find_map(|&(id, coefficient)| {
            let limit = symbols[id].limit.as_ref().filter(|_| symbols[id].is_counter && coefficient > 0)?;
            form.plus(&Form::symbol(id), -coefficient)?.plus(limit, coefficient)
        });
        limited.map_or(plain, |form| plain.min(self.greatest(symbols, &form)))
    }

    pub fn decide(&self, symbols: &[Symbol], condition: &Value) -> Option<bool> {
        match condition {
            Value::AtLeastZero(form) => {
                let range = self.range(symbols, form);
                (range.lo >= 0 || range.hi < 0).then_some(range.lo >= 0)
            }
            Value::IsZero(form, zero) => match self.range(symbols, form) {
                range if range.as_point() == Some(0) => Some(*zero),
                range => (range.lo > 0 || range.hi < 0).then_some(!zero),
            },
            Value::Both(parts) => match [&parts[0], &parts[1]].map(|part| self.decide(symbols, part)) {
                [Some(false), _] | [_, Some(false)] => Some(false),
                [first, second] => first.and(second),
            },
            Value::Unknown | Value::Int(_) => None,
        }
    }

    pub fn assume(&mut self, symbols: &[Symbol], condition: &Value) {
        match condition {
            Value::AtLeastZero(form) => self.assume_not_negative(symbols, form.clone()),
            Value::IsZero(form, true) => {
                [form.clone(), form.negated()].into_iter().for_each(|form| self.assume_not_negative(symbols, form))
            }
            Value::IsZero(form, false) => match self.range(symbols, form) {
                range if range.lo == 0 => self.assume_not_negative(symbols, form.clone().shifted(-1)),
                range if range.hi == 0 => self.assume_not_negative(symbols, form.negated().shifted(-1)),
                _ => {}
            },
            Value::Both(parts) => parts.iter().for_each(|part| self.assume(symbols, part)),
            Value::Unknown | Value::Int(_) => {}
        }
    }

    fn assume_not_negative(&mut self, symbols: &[Symbol], form: Form) {
        if let [(symbol, coefficient)] = form.terms[..] {
            let (old, limit) = (self.bound(symbols, symbol), form.constant.div_euclid(coefficient.abs()));
            let new =
                old.meet(if coefficient > 0 { Interval::new(-limit, old.hi) } else { Interval::new(old.lo, limit) });
            if !new.is_empty() {
                self.bounds.retain(|bound| bound.0 != symbol);
                self.bounds.push((symbol, new));
            }
        } else if !form.terms.is_empty() {
            if self.facts.len() == MOST_FACTS {
                self.facts.remove(0);
            }
            self.facts.push(form);
        }
    }

    /// What holds on both of two paths. `fresh` makes a symbol for a variable on which they differ.
    pub fn join(
        self,
        other: &Self,
        symbols: &mut Vec<Symbol>,
        fresh: impl Fn(&mut Vec<Symbol>, VarId, Interval) -> Option<Form>,
    ) -> Self {
        let mut vars = Vec::new();
        for (var, mine) in &self.vars {
            let Some((_, theirs)) = other.vars.iter().find(|known| known.0 == *var) else { continue };
            let either = self.range(symbols, mine).hull(other.range(symbols, theirs));
            vars.extend(
                if mine == theirs { Some(mine.clone()) } else { fresh(symbols, *var, either) }.map(|form| (*var, form)),
            );
        }
        let both = |&(symbol, mine): &(SymbolId, Interval)| {
            Some((symbol, mine.hull(other.bound(symbols, symbol)))).filter(|bound| bound.1 != symbols[symbol].range)
        };
        let bounds = self.bounds.iter().filter_map(both).collect();
        Self { bounds, facts: self.facts.into_iter().filter(|fact| other.facts.contains(fact)).collect(), vars }
    }
}
