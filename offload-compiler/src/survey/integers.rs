//! The value of each operation, as a form where it has one and otherwise as a symbol with bounds.

use super::form::{Definition, Form, Interval, Symbol};
use super::interpret::Interpreter;
use super::state::Value;
use crate::ir::{BinOp, Op, Operand, Origin, Place, Root, VarId};
use crate::ty::Prim;

/// No loop lives to run more iterations than this.
pub(super) const MOST_ITERATIONS: i128 = 1 << 56;

pub(super) fn whole_type(prim: Prim) -> Option<Interval> {
    prim.bounds().map(|(lo, hi)| Interval::new(lo, hi))
}

impl Interpreter<'_, '_> {
    pub fn range(&self, form: &Form) -> Interval {
        self.state.range(&self.facts.symbols, form)
    }

    pub fn fresh(&mut self, range: Interval, level: usize) -> Form {
        if let Some(value) = range.as_point() {
            return Form::constant(value);
        }
        self.facts.symbols.push(Symbol::within(range, level));
        Form::symbol(self.facts.symbols.len() - 1)
    }

    pub fn value(&self, operand: Operand) -> Value {
        match operand {
            Operand::Const(Prim::Bool, bit) => Value::truth(bit == 1),
            Operand::Const(prim, bits) => {
                prim.bounds().map_or(Value::Unknown, |_| Value::Int(Form::constant(prim.value(bits))))
            }
            Operand::Var(var) => self.values[var.0].clone(),
        }
    }

    /// A form that equals `operand` modulo the size of its type.
    pub fn congruent(&self, operand: Operand) -> Option<Form> {
        if let Value::Int(form) = self.value(operand) { Some(form) } else { None }
    }

    /// A form that equals `operand`. One that may have wrapped gives way to a new symbol.
    pub fn exact(&mut self, operand: Operand) -> Option<Form> {
        let (form, whole) = (self.congruent(operand)?, whole_type(self.program.prim_of(operand)?)?);
        if self.range(&form).within(whole) {
            return Some(form);
        }
        if let Some(constant) = form.as_constant() {
            return Some(Form::constant(self.program.prim_of(operand)?.value(constant as u128)));
        }
        let var = operand.var()?;
        if self.wrapped[var.0].is_none() {
            self.wrapped[var.0] = Some(self.fresh(whole, self.levels[var.0]));
        }
        self.wrapped[var.0].clone()
    }

    pub fn define(&mut self, var: VarId, op: &Op) {
        let used = op.operands().into_iter().chain(if let Op::Load(place) = op {
            place.operands().collect()
        } else {
            Vec::new()
        });
        let (mut level, mut from_data) = used.filter_map(Operand::var).fold((0, false), |(level, from_data), used| {
            (level.max(self.levels[used.0]), from_data || self.from_data[used.0])
        });
        match op {
            Op::Load(Place { root: Root::Element(array, _), .. }) if !self.inputs.written[array.0] => from_data = true,
            Op::Load(place) if let Some(root) = place.root_var() => {
                (level, from_data) = (level.max(self.levels[root.0]), from_data || self.from_data[root.0]);
                if self.program[root].mutable {
                    level = self.depth;
                }
            }
            Op::Running(..) | Op::Stamp(_) => level = self.depth,
            _ if !op.is_pure() => (level, from_data) = (self.depth, true),
            _ => {}
        }
        (self.levels[var.0], self.from_data[var.0]) = (level, from_data);
        let Some(prim) = self.program[var].ty.prim() else { return };
        let Some(whole) = whole_type(prim) else { return };
        let known = match self.inputs.of_var.get(var.0).copied().flatten() {
            Some(input) => Some(self.known(prim, self.input_values[input])),
            None if prim == Prim::Bool => self.condition(op),
            None => self.integer(var, op, prim).map(Value::Int),
        };
        let value = match known {
            Some(value) => value,
            None if prim == Prim::Bool => Value::Unknown,
            None => {
                let range = self.bounds(op).filter(|range| range.within(whole) && !range.is_empty()).unwrap_or(whole);
                let (form, definition) = (self.fresh(range, level), self.definition(op));
                form.terms.iter().for_each(|term| self.facts.symbols[term.0].definition = definition.clone());
                Value::Int(form)
            }
        };
        if let Value::Int(form) = &value {
            self.facts.ranges[var.0] = Some(self.range(form)).filter(|range| range.within(whole));
        }
        self.values[var.0] = value;
    }

    pub fn known(&self, prim: Prim, value: i128) -> Value {
        if prim == Prim::Bool { Value::truth(value != 0) } else { Value::Int(Form::constant(value)) }
    }

    fn integer(&mut self, var: VarId, op: &Op, prim: Prim) -> Option<Form> {
        let form = match *op {
            Op::Binary(BinOp::Add, a, b) => self.congruent(a)?.plus(&self.congruent(b)?, 1)?,
            Op::Binary(BinOp::Sub, a, b) => self.congruent(a)?.plus(&self.congruent(b)?, -1)?,
            Op::Binary(BinOp::Mul, a, b) => {
                let (a, b) = (self.congruent(a)?, self.congruent(b)?);
                let (form, factor) =
                    if let Some(factor) = b.as_constant() { (a, factor) } else { (b, a.as_constant()?) };
                form.times(factor)?
            }
            Op::Binary(BinOp::Shl, a, b) => {
                self.congruent(a)?.times(1 << (self.congruent(b)?.as_constant()? & i128::from(prim.bits() - 1)))?
            }
            Op::Binary(op, a, b) => {
                let (a, b) = (self.exact(a)?, self.exact(b)?.as_constant()?);
                match (op, a.as_constant()) {
                    (BinOp::Div, _) if b == 1 => a,
                    (BinOp::Rem, _) if self.range(&a).within(Interval::new(0, b - 1)) => a,
                    (BinOp::Div, Some(a)) => Form::constant(a.checked_div(b)?),
                    (BinOp::Rem, Some(a)) => Form::constant(a.checked_rem(b)?),
                    (BinOp::BitAnd, Some(a)) => Form::constant(a & b),
                    (BinOp::BitOr, Some(a)) => Form::constant(a | b),
                    (BinOp::BitXor, Some(a)) => Form::constant(a ^ b),
                    (BinOp::Shr, Some(a)) => Form::constant(a >> (b & i128::from(prim.bits() - 1))),
                    _ => return None,
                }
            }
            Op::Not(a) => self.congruent(a)?.negated().shifted(-1),
            Op::Cast(a) if self.program.prim_of(a)?.bits() >= prim.bits() => self.congruent(a)?,
            Op::Cast(a) => self.exact(a)?,
            Op::Min(a, b) | Op::Max(a, b) => {
                let (a, b) = (self.exact(a)?, self.exact(b)?);
                let difference = self.range(&a.plus(&b, -1)?);
                let first_is_greater = if difference.lo >= 0 { true } else { (difference.hi <= 0).then_some(false)? };
                if first_is_greater == matches!(op, Op::Max(..)) { a } else { b }
            }
            Op::Select(condition, a, b) => {
                self.congruent(if self.state.decide(&self.facts.symbols, &self.value(condition))? { a } else { b })?
            }
            Op::Count { start, end, inclusive } => {
                let length = self.exact(end)?.plus(&self.exact(start)?, -1)?.shifted(inclusive.into());
                let range = self.range(&length);
                if range.within(Interval::new(0, u64::MAX.into())) {
                    return Some(length);
                }
                let count = self.fresh(Interval::new(0, range.hi.clamp(0, u64::MAX.into())), self.levels[var.0]);
                if let [(symbol, _)] = count.terms[..] {
                    let symbol = &mut self.facts.symbols[symbol];
                    symbol.limit = Some(length.clone());
                    symbol.definition =
                        (range.hi <= u64::MAX.into()).then(|| Definition::Greatest([length, Form::default()]));
                }
                count
            }
            Op::Running(fold, _) => {
                let reach = *self.reaches.get(&fold)?;
                let ahead = self.steps_ahead.iter().find(|read| read.0 == var).map_or(0, |read| read.1);
                self.fresh(Interval::new(reach.lo, reach.lo.max(reach.hi - ahead)), self.depth)
            }
            Op::Load(ref place) if let Origin::Constant(bytes) = &self.program[place.root_var()?].origin => {
                Form::constant(prim.read(&bytes[super::inputs::leaf(self.program, place)?.0..]))
            }
            Op::Load(ref place) if place.path.is_empty() => {
                self.state.vars.iter().find(|known| Some(known.0) == place.root_var())?.1.clone()
            }
            _ => return None,
        };
        Some(form.as_constant().map_or(form, |constant| Form::constant(prim.value(constant as u128))))
    }

    /// What an operation that has no form is, if linear constraints can say that.
    fn definition(&mut self, op: &Op) -> Option<Definition> {
        let (op, a, b) = match *op {
            Op::Min(a, b) => return Some(Definition::Least([self.exact(a)?, self.exact(b)?])),
            Op::Max(a, b) => return Some(Definition::Greatest([self.exact(a)?, self.exact(b)?])),
            Op::Binary(op, a, b) => (op, a, self.exact(b)?.as_constant().filter(|&b| b > 0)?),
            _ => return None,
        };
        let (bits, a) = (self.program.prim_of(a)?.bits(), self.exact(a)?);
        // `/` and `%` round towards zero, and so down only where nothing is negative.
        let is_natural = self.range(&a).lo >= 0;
        match op {
            BinOp::Div if is_natural => Some(Definition::Quotient(a, b)),
            BinOp::Rem if is_natural => Some(Definition::Remainder(a, b)),
            BinOp::Shr if b < bits.into() => Some(Definition::Quotient(a, 1 << b)),
            BinOp::BitAnd if b & (b + 1) == 0 => Some(Definition::Remainder(a, b + 1)),
            _ => None,
        }
    }

    /// Bounds on an operation that has no form, if it does not wrap.
    fn bounds(&mut self, op: &Op) -> Option<Interval> {
        let (a, b) = match *op {
            Op::Cast(a) if self.program.prim_of(a) == Some(Prim::Bool) => return Some(Interval::new(0, 1)),
            Op::Binary(_, a, b) | Op::Min(a, b) | Op::Max(a, b) | Op::Select(_, a, b) => {
                (self.exact(a)?, self.exact(b)?)
            }
            _ => return None,
        };
        let (a, b) = (self.range(&a), self.range(&b));
        let natural = a.lo >= 0 && b.lo >= 0;
        let all_ones = |value: i128| (value as u128 + 1).next_power_of_two() as i128 - 1;
        Some(match *op {
            Op::Min(..) => a.corners(b, i128::min),
            Op::Max(..) => a.corners(b, i128::max),
            Op::Select(..) => a.hull(b),
            Op::Binary(BinOp::Mul, ..) => a.corners(b, i128::saturating_mul),
            Op::Binary(BinOp::Div, ..) if b.lo >= 0 => a.corners(b, |a, b| a / b.max(1)),
            Op::Binary(BinOp::Rem, ..) if b.lo >= 0 => {
                Interval::new(a.lo.max(1 - b.hi).min(0), a.hi.min(b.hi - 1).max(0))
            }
            Op::Binary(BinOp::BitAnd, ..) => {
                Interval::new(0, [a, b].iter().filter(|side| side.lo >= 0).map(|side| side.hi).min()?)
            }
            Op::Binary(BinOp::BitOr | BinOp::BitXor, ..) if natural => Interval::new(0, all_ones(a.hi.max(b.hi))),
            Op::Binary(op @ (BinOp::Shl | BinOp::Shr), shifted, _)
                if b.within(Interval::new(0, i128::from(self.program.prim_of(shifted)?.bits()) - 1)) =>
            {
                a.corners(b, |a, by| if op == BinOp::Shr { a >> by } else { a.saturating_mul(1 << by) })
            }
            _ => return None,
        })
    }

    fn condition(&mut self, op: &Op) -> Option<Value> {
        Some(match *op {
            Op::Not(a) => self.value(a).negated(),
            Op::Binary(BinOp::BitAnd, a, b) => Value::Both(Box::new([self.value(a), self.value(b)])),
            Op::Binary(op, a, b) if op.is_comparison() => {
                let difference = self.exact(a)?.plus(&self.exact(b)?, -1)?;
                match op {
                    BinOp::Ge => Value::AtLeastZero(difference),
                    BinOp::Gt => Value::AtLeastZero(difference.shifted(-1)),
                    BinOp::Le => Value::AtLeastZero(difference.negated()),
                    BinOp::Lt => Value::AtLeastZero(difference.negated().shifted(-1)),
                    _ => Value::IsZero(difference, op == BinOp::Eq),
                }
            }
            Op::Overflows(op, a, b) => {
                let prim = self.program.prim_of(a)?;
                let (whole, a, b) = (whole_type(prim)?, self.exact(a)?, self.exact(b)?);
                let (left, right) = (self.range(&a), self.range(&b));
                let result = match op {
                    BinOp::Add => a.plus(&b, 1)?,
                    BinOp::Sub => a.plus(&b, -1)?,
                    BinOp::Mul => {
                        return left.corners(right, i128::saturating_mul).within(whole).then(|| Value::truth(false));
                    }
                    BinOp::Div => {
                        return (left.lo > whole.lo || right.lo >= 0 || right.hi < -1).then(|| Value::truth(false));
                    }
                    _ => {
                        return right
                            .within(Interval::new(0, i128::from(prim.bits()) - 1))
                            .then(|| Value::truth(false));
                    }
                };
                // With one side out of reach, passing the check is a fact that later code can use.
                match self.range(&result) {
                    range if range.hi <= whole.hi => Value::AtLeastZero(result.negated().shifted(whole.lo - 1)),
                    range if range.lo >= whole.lo => Value::AtLeastZero(result.shifted(-whole.hi - 1)),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}
