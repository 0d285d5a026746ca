//! The methods that turn an iterator into a value.

use super::Elaborator;
use super::builder::{ONE, SIZE, ZERO};
use super::iterator::Iter;
use super::value::Value;
use crate::ir::{BinOp, Op, Operand, Stmt};
use crate::ty::{Prim, Ty};

impl<'a> Elaborator<'a> {
    pub fn consume(&mut self, name: &str, iterator: &Iter<'a>, args: &[Value<'a>], result: &Ty) -> Option<Value<'a>> {
        let none = Value::option(Operand::FALSE, Value::Never);
        Some(match (name, args) {
            ("len", []) => Value::Data(iterator.count),
            ("is_empty", []) => Value::Data(self.binary(BinOp::Eq, iterator.count, ZERO)),
            ("for_each", [f]) => {
                self.for_each(iterator, |this, item, _| drop(this.apply(f, vec![item])));
                Value::UNIT
            }
            ("count", []) => self.fold_items(iterator, Value::Data(ZERO), |this, n, _| {
                this.operator(BinOp::Add, n, Value::Data(ONE), None)
            }),
            ("fold", [start, f]) => {
                self.fold_items(iterator, start.clone(), |this, so_far, item| this.apply(f, vec![so_far, item]))
            }
            ("sum" | "product", []) => {
                let op = if name == "sum" { BinOp::Add } else { BinOp::Mul };
                // std's sum of floats starts from -0.0, and num-complex's from 0.0.
                let start = self.identity(result, op, !matches!(result, Ty::Complex(_)));
                self.fold_items(iterator, start, |this, so_far, item| this.operator(op, so_far, item, None))
            }
            ("any" | "all" | "find" | "position", [f]) => self.join(|this, end| {
                let seen = this.variable("position", Value::Data(ZERO));
                this.for_each(iterator, |this, item, _| {
                    let holds = this.holds_for(
                        f,
                        if name == "find" { Value::reference(item.clone(), false) } else { item.clone() },
                    );
                    let position = this.operand(seen.clone());
                    let (stops, answer) = match name {
                        "any" => (holds, Value::Data(Operand::TRUE)),
                        "all" => (this.not(holds), Value::Data(Operand::FALSE)),
                        "find" => (holds, Value::option(Operand::TRUE, item)),
                        _ => (holds, Value::option(Operand::TRUE, Value::Data(position))),
                    };
                    this.when(stops, |this| drop(this.leave(end, answer)));
                    let position = this.binary(BinOp::Add, position, ONE);
                    this.assign(seen, Value::Data(position));
                });
                if matches!(name, "any" | "all") {
                    Value::Data(Operand::int(Prim::Bool, (name == "all").into()))
                } else {
                    none
                }
            }),
            ("next", []) => self.join(|this, end| {
                this.for_each(iterator, |this, item, _| drop(this.leave(end, Value::option(Operand::TRUE, item))));
                none
            }),
            ("last", []) => self.reduce_items(iterator, None, |_, _, item| item),
            ("reduce", [f]) => {
                self.reduce_items(iterator, None, |this, so_far, item| this.apply(f, vec![so_far, item]))
            }
            ("min" | "max" | "min_by" | "max_by", [] | [_]) => self.reduce_items(iterator, None, |this, best, item| {
                let [a, b] = [&best, &item].map(|side| Value::reference(side.clone(), false));
                let sides = args.first().map_or([a.clone(), b.clone()], |compare| {
                    let ordering = this.apply(compare, vec![a, b]);
                    let ordering = this.operand(ordering);
                    [this.cast(ordering, Ty::Prim(Prim::I8)), Operand::int(Prim::I8, 0)].map(Value::Data)
                });
                this.keep_extreme(name, sides, [best, item])
            }),
            ("min_by_key" | "max_by_key", [key]) => {
                let keyed = self.reduce_items(iterator, Some(key), |this, best, item| {
                    let keys = [&best, &item].map(|side| this.field(side.clone(), "0"));
                    this.keep_extreme(name, keys, [best, item])
                });
                let (is_some, keyed) = self.as_option(keyed);
                Value::option(is_some, if matches!(keyed, Value::Never) { keyed } else { self.field(keyed, "1") })
            }
            _ => return None,
        })
    }

    /// Of equal items, std's `max` keeps the last and its `min` the first.
    fn keep_extreme(&mut self, name: &str, [a, b]: [Value<'a>; 2], [best, item]: [Value<'a>; 2]) -> Value<'a> {
        let later = self.compare(if name.starts_with("max") { BinOp::Le } else { BinOp::Gt }, a, b);
        self.choose(later, |_| item, |_| best)
    }

    fn fold_items(
        &mut self,
        iterator: &Iter<'a>,
        start: Value<'a>,
        step: impl FnOnce(&mut Self, Value<'a>, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let total = self.variable("total", start);
        self.for_each(iterator, |this, item, _| {
            let so_far = this.load(total.clone());
            let next = step(this, so_far, item);
            this.assign(total.clone(), next);
        });
        self.load(total)
    }

    /// A fold that starts from the first item, whose shape is known only once the loop's body is built. With `key`, each
    /// item comes after its key in a pair.
    fn reduce_items(
        &mut self,
        iterator: &Iter<'a>,
        key: Option<&Value<'a>>,
        step: impl FnOnce(&mut Self, Value<'a>, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let started = self.variable("started", Value::Data(Operand::FALSE));
        let (mut total, mut declarations) = (Value::Never, Vec::new());
        let (body, ()) = self.nested(|this| {
            this.for_each(iterator, |this, item, _| {
                let key = key.map(|key| this.apply(key, vec![Value::reference(item.clone(), false)]));
                let item = this.copy_referents(key.map_or(item.clone(), |key| Value::Tuple(vec![key, item])));
                (declarations, total) = this.nested(|this| this.storage_like("best", &item));
                let has_started = this.operand(started.clone());
                let combine = |this: &mut Self| {
                    let so_far = this.load(total.clone());
                    step(this, so_far, item.clone())
                };
                let next = this.choose(has_started, combine, |_| item.clone());
                let next = this.copy_referents(next);
                this.assign(total.clone(), next);
                this.assign(started.clone(), Value::Data(Operand::TRUE));
            });
        });
        declarations.retain(|statement| matches!(statement.stmt, Stmt::Declare(_)));
        self.block.extend(declarations.into_iter().chain(body));
        Value::option(self.operand(started), self.load(total))
    }

    /// `value` with each shared reference to a datum replaced by a copy, which serves as well and needs no pointer.
    fn copy_referents(&mut self, value: Value<'a>) -> Value<'a> {
        match value {
            Value::Tuple(parts) => Value::Tuple(parts.into_iter().map(|part| self.copy_referents(part)).collect()),
            Value::Ref(ref referent, false) if matches!(**referent, Value::Data(_) | Value::Place(_)) => {
                self.peel_load(value)
            }
            value => value,
        }
    }

    /// The value that `op` leaves unchanged, or an unknown one if `ty` is not a number.
    pub fn identity(&mut self, ty: &Ty, op: BinOp, negative_zero: bool) -> Value<'a> {
        let real = |prim: Prim, value: f64| match prim {
            Prim::F64 => Operand::Const(prim, value.to_bits().into()),
            Prim::F32 => Operand::Const(prim, (value as f32).to_bits().into()),
            Prim::F16 => {
                Operand::Const(prim, if value == 1.0 { 0x3c00 } else { u128::from(value.is_sign_negative()) << 15 })
            }
            _ => Operand::int(prim, value as i128),
        };
        let value = if op == BinOp::Mul {
            1.0
        } else if negative_zero {
            -0.0
        } else {
            0.0
        };
        match ty {
            Ty::Prim(prim) => Value::Data(real(*prim, value)),
            Ty::Complex(part) => {
                let parts = vec![real(*part, value), real(*part, if op == BinOp::Mul { 0.0 } else { value })];
                Value::Data(self.define(ty.clone(), Op::Builtin(format!("Complex<{}>{{$0, $1}}", part.name()), parts)))
            }
            Ty::Unknown => Value::Data(self.define(SIZE, Op::Builtin("?".into(), Vec::new()))),
            _ => self.refuse("only numbers can be summed or multiplied like this in offloaded code", "use `fold`"),
        }
    }
}
