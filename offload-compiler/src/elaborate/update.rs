//! What a loop's body does with a target: it contributes to it, and under `scan` it reads the value so far.

use super::Elaborator;
use super::builder::{SIZE, ZERO};
use super::fold::{Accumulator, operator};
use super::value::Value;
use crate::ir::{BinOp, FoldId, Op, Operand, Reduction, Step, Stmt, VarId};
use crate::syntax::{Projection, Target, TargetId, Update};
use crate::ty::{Prim, Ty};

impl<'a> Elaborator<'a> {
    pub fn running(&mut self, id: TargetId) -> Value<'a> {
        let Accumulator { fold, state, .. } = self.targets[&id].clone();
        let value = self.load(state.value);
        self.mark_running(fold, value)
    }

    /// Tells the analyses that `value` is a scan's value so far.
    pub fn mark_running(&mut self, fold: FoldId, value: Value<'a>) -> Value<'a> {
        match value {
            Value::Data(value) => Value::Data(self.define(self.program.type_of(value), Op::Running(fold, value))),
            Value::Tuple(parts) => Value::Tuple(parts.into_iter().map(|part| self.mark_running(fold, part)).collect()),
            value => value,
        }
    }

    pub fn update(&mut self, update: &'a Update) -> Value<'a> {
        let spec = &self.frame.unit.source.targets[update.target as usize];
        let Accumulator { fold, counter, target, bins, state } = self.targets[&update.target].clone();
        let value = self.value(&update.value);
        let is_borrowed = matches!(value, Value::Ref(..));
        let mut value = self.peel_load(value);
        let factor = update.factor.as_ref().map(|factor| self.value(factor));
        let (mut place, mut position) = (if bins.is_some() { target } else { state.value.clone() }, ZERO);
        for projection in &update.path {
            (place, position) = match projection {
                Projection::Field(name) => (self.field(place, name), self.mix_name(position, name)),
                Projection::Index(index) => {
                    let index = self.subscript(index);
                    let element = self.index(place, index);
                    let at = if let Value::Place(place) = &element
                        && let Some(Step::Index(at)) = place.path.last()
                    {
                        *at
                    } else {
                        ZERO
                    };
                    (element, self.mix(position, at))
                }
            };
        }
        if let Some(factor) = factor {
            let ty = self.type_of(&place);
            if self.typed && (self.type_of(&value) != ty || state.filled.is_some()) {
                return self.refuse(
                    format!("only a number's own `mul_add` can add to `{}`", spec.name),
                    "compute the contribution first, and add it with `+=`",
                );
            }
            if self.typed && bins.is_none() {
                let old = self.load(place.clone());
                let new = self.builtin("mul_add", &ty, vec![value, factor, old], &ty);
                self.assign(place, new);
                return Value::UNIT;
            }
            // Atomics cannot fuse, and a sum that starts afresh would round this product too.
            let (a, b) = (self.operand(value), self.operand(factor));
            value = self.wrapping(BinOp::Mul, "mul", a, b);
        }
        if let Some(stamp) = state.stamp {
            let op = match (operator(spec.op), spec.last_wins) {
                (BinOp::Lt, true) => BinOp::Le,
                (BinOp::Gt, true) => BinOp::Ge,
                (op, _) => op,
            };
            let wins = self.compare(op, value.clone(), place.clone());
            self.when(wins, |this| {
                this.assign(place, value);
                for (companion, value) in state.companions.iter().zip(&update.companions) {
                    let value = this.value(value);
                    this.assign(companion.clone(), value);
                }
                let now = this.define(SIZE, Op::Stamp(counter));
                this.set(stamp, now);
            });
        } else if spec.is_array && state.filled.is_none() && matches!(self.type_of(&place), Ty::Record(_)) {
            bins.into_iter().for_each(|array| self.program[array].borrowed_mut = true);
            // Only the operators between two of the struct's own values are known to be componentwise.
            if is_borrowed || spec.by_fields || self.type_of(&value) != self.type_of(&place) {
                self.program.obstacle = Some(format!("the elements of `{}` are combined by a routine", spec.name));
                return Value::UNIT;
            }
            self.each_leaf(spec, [place, value], position, &|this, [leaf, value], position| match leaf {
                Value::Place(leaf) if bins.is_some() => {
                    this.accumulate(spec, leaf, value, update.subtracts, state.audit)
                }
                leaf => this.combine(spec, leaf, value, update.subtracts, state.audit.map(|audit| (audit, position))),
            });
        } else if let (Some(array), Value::Place(place)) = (bins, &place) {
            self.program[array].borrowed_mut = true;
            if self.program.obstacle.is_none() {
                self.accumulate(spec, place.clone(), value, update.subtracts, state.audit);
            }
        } else if state.filled.is_some() {
            if self.typed
                && (update.subtracts
                    || self.type_of(&value).size() != self.type_of(&place).size() && matches!(value, Value::Data(_)))
                && matches!(place, Value::Place(_))
            {
                return self.refuse(
                    format!("`{}` can only take in values of its own type", spec.name),
                    "add or multiply by a value of that type",
                );
            }
            self.combine_by_routine(spec, &state, place, value);
        } else {
            if let (Some(audit), Reduction::Product) = (state.audit, spec.op) {
                let factor = self.real_of(value.clone());
                self.grow_audit(spec, audit, factor);
            }
            let carries = state.audit.filter(|_| spec.op == Reduction::Sum).map(|audit| (audit, position));
            self.combine(spec, place, value.clone(), update.subtracts, carries);
            if spec.is_scan {
                let forward = spec.op == Reduction::Sum && !update.subtracts && update.path.is_empty();
                let step = if forward { self.operand(value) } else { Operand::int(Prim::I64, -1) };
                self.emit(Stmt::Advance(fold, step));
            }
        }
        Value::UNIT
    }

    fn accumulate(
        &mut self,
        spec: &Target,
        place: crate::ir::Place,
        value: Value<'a>,
        subtracts: bool,
        carry: Option<VarId>,
    ) {
        match self.program.type_at(&place) {
            Ty::Complex(_) if spec.op == Reduction::Sum => {
                let real = !matches!(self.type_of(&value), Ty::Complex(_));
                for name in if real { &["re"][..] } else { &["re", "im"] } {
                    let part = if real { value.clone() } else { self.field(value.clone(), name) };
                    self.accumulate(spec, place.clone().then(Step::Field((*name).into())), part, subtracts, None);
                }
            }
            Ty::Prim(Prim::F16 | Prim::I128 | Prim::U128)
            | Ty::Complex(_)
            | Ty::Record(_)
            | Ty::Array(..)
            | Ty::Enum(_) => {
                self.program.obstacle =
                    Some(format!("the GPU has no atomic operation for the elements of `{}`", spec.name));
            }
            ty => {
                let (value, carry) = (self.operand(value), carry.filter(|_| ty.prim().is_some_and(Prim::is_int)));
                self.emit(Stmt::Accumulate {
                    place,
                    op: spec.op,
                    value,
                    subtracts,
                    keeps_nan: !spec.replaces_nan,
                    carry,
                });
            }
        }
    }
}
