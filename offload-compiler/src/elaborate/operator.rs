//! Operators, with the checks that Rust makes.

use super::Elaborator;
use super::builder::BOOL;
use super::value::Value;
use crate::ir::{BinOp, Op, Operand};
use crate::syntax::{Expr, SlotId};
use crate::ty::{Prim, RecordKind, Ty};
use crate::unit::{Slot, Unit};

impl<'a> Elaborator<'a> {
    /// The user's routine for an operator: the one that rustc resolved, or in generic code the type's own.
    fn overload(&self, name: &str, slot: Option<SlotId>, operand: &Value<'a>) -> Option<fn() -> Unit> {
        match (slot.map(|slot| self.slot(slot)), self.type_of(operand)) {
            (Some(Slot::Routine(routine)), _) => Some(*routine),
            (_, Ty::Record(record)) => record.operators.find(name),
            _ => None,
        }
    }

    pub fn unary(&mut self, name: &str, operand: &'a Expr, slot: Option<SlotId>) -> Value<'a> {
        let operand = self.value(operand);
        if let Some(routine) = self.overload(name, slot, &operand) {
            return self.inline(routine, vec![operand]);
        }
        let a = self.operand(operand);
        let ty = self.program.type_of(a);
        Value::Data(match ty.prim() {
            _ if name == "not" => self.not(a),
            Some(prim) if prim.is_int() => {
                self.check_overflow(BinOp::Sub, Operand::int(prim, 0), a, "negate");
                self.binary(BinOp::Sub, Operand::int(prim, 0), a)
            }
            Some(Prim::F32 | Prim::F64) => self.define(ty, Op::Neg(a)),
            _ if !self.typed => self.binary(BinOp::Sub, Operand::int(Prim::I128, 0), a),
            _ => return self.builtin(name, &ty, vec![Value::Data(a)], &ty),
        })
    }

    pub fn operator(&mut self, op: BinOp, left: Value<'a>, right: Value<'a>, slot: Option<SlotId>) -> Value<'a> {
        if matches!(left, Value::Never) || matches!(right, Value::Never) {
            return Value::Never;
        }
        if op.is_comparison() {
            return Value::Data(self.compare_by(op, left, right, slot));
        }
        if let Some(routine) = self.overload(op.spelling().1, slot, &left) {
            return self.inline(routine, vec![left, right]);
        }
        let (a, b) = (self.operand(left), self.operand(right));
        if self.program.prim_of(a).is_some_and(Prim::is_int) && self.typed {
            self.check_integer(op, a, b);
        }
        self.wrapping(op, op.spelling().1, a, b)
    }

    /// An operator on numbers, with no checks. `name` is its method, for the types that the built-in table serves.
    pub fn wrapping(&mut self, op: BinOp, name: &str, a: Operand, b: Operand) -> Value<'a> {
        match (self.program.type_of(a), self.program.type_of(b)) {
            (Ty::Prim(prim), Ty::Prim(_)) if prim != Prim::F16 && !(prim.is_float() && op == BinOp::Rem) => {
                Value::Data(self.binary(op, a, b))
            }
            (Ty::Unknown, _) | (_, Ty::Unknown) => Value::Data(self.binary(op, a, b)),
            (left, right) => {
                let result = if matches!(right, Ty::Complex(_)) { right } else { left.clone() };
                let name = if matches!(result, Ty::Complex(_)) { name } else { op.spelling().1 };
                self.builtin(name, &left, vec![Value::Data(a), Value::Data(b)], &result)
            }
        }
    }

    pub fn compound(&mut self, op: BinOp, target: Value<'a>, value: Value<'a>, slot: Option<SlotId>) {
        let name = format!("{}_assign", op.spelling().1);
        if let Some(routine) = self.overload(&name, slot, &target) {
            self.note_loan(&target, true);
            return drop(self.inline(routine, vec![Value::reference(target, true), value]));
        }
        let target = self.peel(target);
        let old = self.load(target.clone());
        let new = if matches!(self.type_of(&old), Ty::Complex(_)) {
            let (a, b) = (self.operand(old), self.operand(value));
            self.wrapping(op, &name, a, b)
        } else {
            self.operator(op, old, value, None)
        };
        self.assign(target, new);
    }

    fn check_integer(&mut self, op: BinOp, a: Operand, b: Operand) {
        let prim = self.program.prim_of(a).unwrap_or(Prim::U64);
        match op {
            BinOp::Add => self.check_overflow(op, a, b, "add"),
            BinOp::Sub => self.check_overflow(op, a, b, "subtract"),
            BinOp::Mul => self.check_overflow(op, a, b, "multiply"),
            BinOp::Shl => self.check_overflow(op, a, b, "shift left"),
            BinOp::Shr => self.check_overflow(op, a, b, "shift right"),
            BinOp::Div | BinOp::Rem => {
                let (by_zero, verb) = match op {
                    BinOp::Div => ("attempt to divide by zero", "divide"),
                    _ => ("attempt to calculate the remainder with a divisor of zero", "calculate the remainder"),
                };
                self.check_that(b, BinOp::Ne, Operand::int(prim, 0), by_zero, &[]);
                if prim.is_signed() && b.as_int().is_none_or(|divisor| divisor == -1) {
                    self.refuse_overflow(BinOp::Div, a, b, verb);
                }
            }
            _ => {}
        }
    }

    fn check_overflow(&mut self, op: BinOp, a: Operand, b: Operand, verb: &str) {
        if self.frame.unit.debug && self.typed {
            self.refuse_overflow(op, a, b, verb);
        }
    }

    fn refuse_overflow(&mut self, op: BinOp, a: Operand, b: Operand, verb: &str) {
        let overflows = self.define(BOOL, Op::Overflows(op, a, b));
        let fits = self.not(overflows);
        self.check(fits, &format!("attempt to {verb} with overflow"), &[]);
    }

    pub fn compare(&mut self, op: BinOp, left: Value<'a>, right: Value<'a>) -> Operand {
        self.compare_by(op, left, right, None)
    }

    fn compare_by(&mut self, op: BinOp, left: Value<'a>, right: Value<'a>, slot: Option<SlotId>) -> Operand {
        let (left, right) = (self.peel(left), self.peel(right));
        let equality = matches!(op, BinOp::Eq | BinOp::Ne);
        if op == BinOp::Ne && self.type_of(&left).prim().is_none() {
            let equal = self.compare_by(BinOp::Eq, left, right, slot);
            return self.not(equal);
        }
        if let Some(routine) = self.overload(if equality { "eq" } else { "partial_cmp" }, slot, &left) {
            let result = self.inline(routine, [left, right].map(|side| Value::reference(side, false)).into());
            if equality {
                return self.operand(result);
            }
            let (ordered, ordering) = self.as_option(result);
            let ordering = self.operand(ordering);
            let holds = self.binary(op, ordering, Operand::int(Prim::I8, 0));
            return self.binary(BinOp::BitAnd, ordered, holds);
        }
        let ty = self.type_of(&left);
        let result = match (&left, &right, &ty) {
            (Value::Never, ..) | (_, Value::Never, _) => return Operand::FALSE,
            _ if !self.typed => self.opaque_named(op.spelling().0, vec![left, right]),
            (Value::Tuple(parts), ..) | (_, Value::Tuple(parts), _) => {
                return self.compare_tuples(op, parts.len(), &left, &right);
            }
            _ if ty.is(RecordKind::Tuple) => return self.compare_tuples(op, ty.fields().len(), &left, &right),
            _ if equality && (matches!(left, Value::Option(_)) || ty.is(RecordKind::Option)) => {
                let ((a_some, a), (b_some, b)) = (self.as_option(left), self.as_option(right));
                let (both, same) = (self.binary(BinOp::BitAnd, a_some, b_some), self.binary(BinOp::Eq, a_some, b_some));
                self.choose(both, |this| Value::Data(this.compare(op, a, b)), |_| Value::Data(same))
            }
            (Value::Slice(_) | Value::Array(_) | Value::Fixed(_), ..) | (.., Ty::Array(..)) if equality => {
                self.equal_elements(left, right)
            }
            (.., Ty::Enum(layout)) if !if equality { layout.plain_equality } else { layout.plain_order } => {
                self.refuse("this enum has a comparison of its own", "use `match`, or compare the values `as i32`")
            }
            (.., Ty::Complex(_) | Ty::Prim(Prim::F16)) => self.builtin(op.spelling().1, &ty, vec![left, right], &BOOL),
            (.., Ty::Prim(_) | Ty::Enum(_) | Ty::Unknown) => {
                let (a, b) = (self.operand(left), self.operand(right));
                return self.binary(op, a, b);
            }
            _ => self.refuse(
                format!("`{}` is not available for these values in offloaded code", op.spelling().0),
                "compare their fields, or write the comparison in an `impl` marked `#[offload(routine)]`",
            ),
        };
        self.operand(result)
    }

    /// Lexicographic, as std's is.
    fn compare_tuples(&mut self, op: BinOp, len: usize, left: &Value<'a>, right: &Value<'a>) -> Operand {
        let when_equal = Operand::int(Prim::Bool, matches!(op, BinOp::Eq | BinOp::Le | BinOp::Ge).into());
        (0..len).rev().fold(when_equal, |rest, at| {
            let [a, b] = [left, right].map(|side| self.field(side.clone(), &at.to_string()));
            let (equal, decides) = (self.compare(BinOp::Eq, a.clone(), b.clone()), self.compare(op, a, b));
            self.define(BOOL, Op::Select(equal, rest, decides))
        })
    }

    fn equal_elements(&mut self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        let (a, b) = (self.as_slice(left), self.as_slice(right));
        self.join(|this, end| {
            let leave_if = |this: &mut Self, differs| {
                this.when(differs, |this| drop(this.leave(end, Value::Data(Operand::FALSE))))
            };
            let differs = this.binary(BinOp::Ne, a.len, b.len);
            leave_if(this, differs);
            this.repeat(a.len, |this, k| {
                let (a, b) = (this.element(&a, k), this.element(&b, k));
                let differs = this.compare(BinOp::Ne, a, b);
                leave_if(this, differs);
            });
            Value::Data(Operand::TRUE)
        })
    }
}
