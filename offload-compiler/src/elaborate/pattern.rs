//! Patterns: one pass tests a value, and another binds its parts.

use super::Elaborator;
use super::value::Value;
use crate::ir::{BinOp, Operand};
use crate::syntax::{BindMode, Expr, Kind, Pat};
use crate::ty::Ty;

impl<'a> Elaborator<'a> {
    /// Whether `value` matches.
    pub fn test(&mut self, pat: &'a Pat, value: Value<'a>) -> Operand {
        match pat {
            Pat::Wild | Pat::Bind { inner: None, .. } => Operand::TRUE,
            Pat::Bind { inner: Some(inner), .. } | Pat::Deref(inner) => self.test(inner, value),
            Pat::Equals(expected) => self.compare_with(BinOp::Eq, value, expected),
            Pat::Range { start, end, inclusive } => {
                let above =
                    start.as_ref().map_or(Operand::TRUE, |start| self.compare_with(BinOp::Ge, value.clone(), start));
                let op = if *inclusive { BinOp::Le } else { BinOp::Lt };
                let below = end.as_ref().map_or(Operand::TRUE, |end| self.compare_with(op, value, end));
                self.binary(BinOp::BitAnd, above, below)
            }
            Pat::Either(cases) => cases.iter().fold(Operand::FALSE, |any, case| {
                let matches = self.test(case, value.clone());
                self.binary(BinOp::BitOr, any, matches)
            }),
            Pat::Absent => {
                let (is_some, _) = self.as_option(value);
                self.not(is_some)
            }
            Pat::Present(_) | Pat::Fields(_) | Pat::Elements(..) => {
                let (has_parts, parts) = self.parts(pat, value);
                if parts.iter().all(|(pat, _)| matches!(pat, Pat::Wild | Pat::Bind { inner: None, .. })) {
                    return has_parts;
                }
                let all = |this: &mut Self| {
                    Value::Data(parts.into_iter().fold(Operand::TRUE, |all, (pat, part)| {
                        let matches = this.test(pat, part);
                        this.binary(BinOp::BitAnd, all, matches)
                    }))
                };
                // The parts may lie out of bounds unless they exist.
                let matches = if has_parts == Operand::TRUE {
                    all(self)
                } else {
                    self.choose(has_parts, all, |_| Value::Data(Operand::FALSE))
                };
                self.operand(matches)
            }
        }
    }

    fn compare_with(&mut self, op: BinOp, value: Value<'a>, bound: &'a Expr) -> Operand {
        let value = self.peel_load(value);
        let bound = match &bound.kind {
            Kind::Literal(literal, ty) => Value::Data(self.literal(literal, ty, self.type_of(&value).prim())),
            _ => self.value(bound),
        };
        match (&value, &bound) {
            (Value::Never, _) => Operand::FALSE,
            // A pattern compares discriminants, whatever `PartialEq` does.
            (Value::Data(a), Value::Data(b)) if matches!(self.type_of(&value), Ty::Enum(_)) => self.binary(op, *a, *b),
            _ => self.compare(op, value, bound),
        }
    }

    /// Whether `value` has the parts that `pat` names, and each part with its pattern.
    fn parts(&mut self, pat: &'a Pat, value: Value<'a>) -> (Operand, Vec<(&'a Pat, Value<'a>)>) {
        match pat {
            Pat::Present(inner) => {
                let (is_some, held) = self.as_option(value);
                (is_some, vec![(inner, held)])
            }
            Pat::Fields(fields) => {
                (Operand::TRUE, fields.iter().map(|(name, pat)| (pat, self.field(value.clone(), name))).collect())
            }
            Pat::Elements(first, last) => {
                let slice = self.as_slice(value);
                let named = Operand::size(first.len() + last.as_ref().map_or(0, Vec::len));
                let fits = self.binary(if last.is_some() { BinOp::Le } else { BinOp::Eq }, named, slice.len);
                let mut parts: Vec<_> =
                    first.iter().enumerate().map(|(at, pat)| (pat, self.element(&slice, Operand::size(at)))).collect();
                for (back, pat) in last.iter().flatten().rev().enumerate() {
                    let at = self.binary(BinOp::Sub, slice.len, Operand::size(back + 1));
                    parts.push((pat, self.element(&slice, at)));
                }
                (fits, parts)
            }
            _ => (Operand::TRUE, Vec::new()),
        }
    }

    fn bind_first_match(&mut self, cases: &'a [Pat], value: &Value<'a>, through: Option<bool>) {
        let bindings = cases[0].bindings();
        if bindings.is_empty() {
            return;
        }
        let bound = self.join(|this, end| {
            for (at, case) in cases.iter().enumerate() {
                let matches = if at + 1 == cases.len() { Operand::TRUE } else { this.test(case, value.clone()) };
                this.when(matches, |this| {
                    this.bind(case, value.clone(), through);
                    let parts =
                        Value::Tuple(bindings.iter().map(|(local, _)| this.frame.locals[local].clone()).collect());
                    let parts = this.load(parts);
                    this.leave(end, parts);
                });
            }
            Value::Never
        });
        for (at, (local, mode)) in bindings.into_iter().enumerate() {
            let mut part = self.field(bound.clone(), &at.to_string());
            if mode == BindMode::Mutable {
                part = self.variable(&self.frame.unit.source.locals[local as usize], part);
            }
            self.frame.locals.insert(local, part);
        }
    }

    /// Binds the parts of `value`, which matches. `through` is the kind of reference that the match has looked through.
    pub fn bind(&mut self, pat: &'a Pat, value: Value<'a>, mut through: Option<bool>) {
        match pat {
            Pat::Bind { local, mode, inner } => {
                inner.iter().for_each(|inner| self.bind(inner, value.clone(), through));
                let name = &self.frame.unit.source.locals[*local as usize];
                let bound = match (mode, through) {
                    (BindMode::Ref, _) | (BindMode::Value, Some(false)) => {
                        self.note_loan(&value, false);
                        Value::reference(value, false)
                    }
                    (BindMode::RefMut, _) | (BindMode::Value, Some(true)) => {
                        self.borrow_mut(&value);
                        self.note_loan(&value, true);
                        Value::reference(value, true)
                    }
                    (BindMode::Value, None) => self.load(value),
                    (BindMode::Mutable, _) => {
                        let value = self.load(value);
                        self.variable(name, value)
                    }
                };
                if let Value::Data(Operand::Var(var)) = bound
                    && matches!(self.program[var].name.as_str(), "" | "k")
                {
                    self.program[var].name = name.clone();
                }
                self.frame.locals.insert(*local, bound);
            }
            Pat::Either(cases) => self.bind_first_match(cases, &value, through),
            Pat::Deref(inner) => {
                let referent = match value {
                    Value::Ref(referent, _) => Value::clone(&referent),
                    value => self.peel(value),
                };
                self.bind(inner, referent, None);
            }
            _ => {
                if let Value::Ref(_, mutable) | Value::Pointer { mutable, .. } = value {
                    through = Some(mutable && through != Some(false));
                }
                for (pat, part) in self.parts(pat, value).1 {
                    self.bind(pat, part, through);
                }
            }
        }
    }
}
