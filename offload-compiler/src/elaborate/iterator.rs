//! Iterators. Each is a count and a way to make the item at a position, so that every loop is a counted loop.

use super::Elaborator;
use super::builder::{ONE, SIZE, ZERO};
use super::value::{Slice, Value};
use crate::ir::{BinOp, Label, Op, Operand, Stmt};
use crate::ty::{Prim, Ty};
use std::rc::Rc;

pub(super) struct Iter<'a> {
    /// The number of positions. Those that a filter rejects have no item.
    pub count: Operand,
    items: Items<'a>,
}

pub(super) enum Items<'a> {
    From(Operand),
    /// By reference, exclusive or not, or else by value.
    Elements(Slice, Option<bool>),
    Pieces {
        slice: Slice,
        size: Operand,
        step: Operand,
        ragged: bool,
        mutable: bool,
    },
    /// The item at `first + k * step`, or at `first - k`.
    Strided {
        inner: Rc<Iter<'a>>,
        first: Operand,
        step: Option<Operand>,
    },
    Zip(Rc<Iter<'a>>, Rc<Iter<'a>>),
    Enumerate(Rc<Iter<'a>>),
    Copied(Rc<Iter<'a>>),
    Map(Rc<Iter<'a>>, Value<'a>),
    Filter(Rc<Iter<'a>>, Value<'a>),
    FilterMap(Rc<Iter<'a>>, Value<'a>),
    TakeWhile(Rc<Iter<'a>>, Value<'a>),
}

impl<'a> Iter<'a> {
    pub fn value(count: Operand, items: Items<'a>) -> Value<'a> {
        Value::Iter(Rc::new(Self { count, items }))
    }

    /// Whether every position has an item.
    fn is_dense(&self) -> bool {
        match &self.items {
            Items::Filter(..) | Items::FilterMap(..) | Items::TakeWhile(..) => false,
            Items::Copied(inner) | Items::Map(inner, _) | Items::Strided { inner, .. } => inner.is_dense(),
            _ => true,
        }
    }
}

impl<'a> Elaborator<'a> {
    /// `IntoIterator`.
    pub fn iterate(&mut self, value: Value<'a>) -> Rc<Iter<'a>> {
        let by_reference = match value {
            Value::Iter(iterator) => return iterator,
            Value::Ref(_, mutable) | Value::Pointer { mutable, .. } => Some(mutable),
            // Without types this may be a reference, through which the body may write.
            Value::Place(_) | Value::Data(_) if !self.typed => Some(false),
            _ => None,
        };
        let (count, items) = if let Some((start, end, inclusive)) = self.as_range(&value) {
            let start = start.unwrap_or(ZERO);
            (end.map_or(Operand::size(usize::MAX), |end| self.count(start, end, inclusive)), Items::From(start))
        } else {
            // An array that is iterated by value is a copy, which the body cannot change.
            let value =
                if by_reference.is_none() && matches!(value, Value::Place(_)) { self.load(value) } else { value };
            let slice = self.as_slice(value);
            if by_reference == Some(true) {
                self.borrow_mut(&Value::Slice(slice.clone()));
            }
            (slice.len, Items::Elements(slice, by_reference))
        };
        Rc::new(Iter { count, items })
    }

    /// The item at position `k`. A filter jumps to `next`, and `take_while` to `done`.
    pub fn item(&mut self, iterator: &Iter<'a>, k: Operand, next: Label, done: Label) -> Value<'a> {
        match &iterator.items {
            Items::From(start) => {
                let offset = if self.typed { self.cast(k, self.program.type_of(*start)) } else { k };
                Value::Data(self.binary(BinOp::Add, *start, offset))
            }
            Items::Elements(slice, by_reference) => {
                let element = self.element(slice, k);
                by_reference
                    .map_or_else(|| self.load(element.clone()), |mutable| Value::reference(element.clone(), mutable))
            }
            Items::Pieces { slice, size, step, ragged, mutable } => {
                let offset = self.binary(BinOp::Mul, k, *step);
                let rest = self.binary(BinOp::Sub, slice.len, offset);
                let len = if *ragged { self.min(*size, rest) } else { *size };
                Value::reference(Value::Slice(self.sub_slice(slice, offset, len)), *mutable)
            }
            Items::Strided { inner, first, step } => {
                let offset = step.map_or(k, |step| self.binary(BinOp::Mul, k, step));
                let position = self.binary(if step.is_some() { BinOp::Add } else { BinOp::Sub }, *first, offset);
                self.item(inner, position, next, done)
            }
            Items::Zip(a, b) => Value::Tuple(vec![self.item(a, k, next, done), self.item(b, k, next, done)]),
            Items::Enumerate(inner) => Value::Tuple(vec![Value::Data(k), self.item(inner, k, next, done)]),
            Items::Copied(inner) => {
                let item = self.item(inner, k, next, done);
                self.peel_load(item)
            }
            Items::Map(inner, f) | Items::FilterMap(inner, f) => {
                let item = self.item(inner, k, next, done);
                let mapped = self.apply(f, vec![item]);
                if matches!(iterator.items, Items::Map(..)) {
                    return mapped;
                }
                let (is_some, held) = self.as_option(mapped);
                self.exit_unless(is_some, next);
                self.load(held)
            }
            Items::Filter(inner, f) | Items::TakeWhile(inner, f) => {
                let item = self.item(inner, k, next, done);
                let keeps = self.holds_for(f, Value::reference(item.clone(), false));
                self.exit_unless(keeps, if matches!(iterator.items, Items::Filter(..)) { next } else { done });
                item
            }
        }
    }

    fn holds_for(&mut self, predicate: &Value<'a>, item: Value<'a>) -> Operand {
        let holds = self.apply(predicate, vec![item]);
        self.operand(holds)
    }

    /// A serial loop. `body` gets each item, and the label that skips to the next.
    pub fn for_each(&mut self, iterator: &Iter<'a>, body: impl FnOnce(&mut Self, Value<'a>, Label)) {
        let (next, done) = (self.label(), self.label());
        self.scope(done, |this| {
            this.repeat(iterator.count, |this, k| {
                this.scope(next, |this| {
                    let item = this.item(iterator, k, next, done);
                    body(this, item, next);
                });
            });
        });
    }

    pub fn div_ceil(&mut self, len: Operand, step: Operand) -> Operand {
        let (whole, rest) = (self.binary(BinOp::Div, len, step), self.binary(BinOp::Rem, len, step));
        let partial = self.min(rest, ONE);
        self.binary(BinOp::Add, whole, partial)
    }

    pub fn iterator_method(
        &mut self,
        name: &str,
        receiver: Value<'a>,
        args: &[Value<'a>],
        result: &Ty,
    ) -> Option<Value<'a>> {
        if let ("contains", [wanted], Some((start, end, inclusive))) = (name, args, self.as_range(&receiver)) {
            let bounds = [(start, BinOp::Ge), (end, if inclusive { BinOp::Le } else { BinOp::Lt })];
            return Some(Value::Data(bounds.into_iter().fold(Operand::TRUE, |inside, (bound, op)| {
                let holds = bound.map_or(Operand::TRUE, |bound| self.compare(op, wanted.clone(), Value::Data(bound)));
                self.binary(BinOp::BitAnd, inside, holds)
            })));
        }
        let inner = self.iterate(receiver);
        let count = inner.count;
        if !inner.is_dense() && matches!(name, "zip" | "enumerate" | "skip" | "take" | "step_by") {
            return Some(self.refuse(
                format!("`{name}` cannot follow a filter in offloaded code"),
                format!("put `{name}` before the filter, or count the items in a variable"),
            ));
        }
        let amount = |this: &mut Self| this.operand(args[0].clone());
        let (count, items) = match (name, args) {
            ("into_iter", []) => return Some(Value::Iter(inner)),
            ("enumerate", []) => (count, Items::Enumerate(inner)),
            ("copied" | "cloned", []) => (count, Items::Copied(inner)),
            ("map", [f]) => (count, Items::Map(inner, f.clone())),
            ("filter", [f]) => (count, Items::Filter(inner, f.clone())),
            ("filter_map", [f]) => (count, Items::FilterMap(inner, f.clone())),
            ("take_while", [f]) => (count, Items::TakeWhile(inner, f.clone())),
            ("rev", []) => (count, Items::Strided { inner, first: self.binary(BinOp::Sub, count, ONE), step: None }),
            ("skip", [_]) => {
                let first = amount(self);
                (self.count(first, count, false), Items::Strided { inner, first, step: Some(ONE) })
            }
            ("take", [_]) => {
                let most = amount(self);
                (self.min(count, most), Items::Strided { inner, first: ZERO, step: Some(ONE) })
            }
            ("step_by", [_]) => {
                let step = amount(self);
                self.check_that(step, BinOp::Ne, ZERO, "assertion failed: step != 0", &[]);
                (self.div_ceil(count, step), Items::Strided { inner, first: ZERO, step: Some(step) })
            }
            ("zip", [other]) => {
                let other = self.iterate(other.clone());
                if !other.is_dense() {
                    return Some(
                        self.refuse(
                            "`zip` cannot take a filtered iterator in offloaded code",
                            "filter after the `zip`",
                        ),
                    );
                }
                (self.min(count, other.count), Items::Zip(inner, other))
            }
            _ => return self.consume(name, &inner, args, result),
        };
        Some(Iter::value(count, items))
    }

    fn consume(&mut self, name: &str, iterator: &Iter<'a>, args: &[Value<'a>], result: &Ty) -> Option<Value<'a>> {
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
            ("reduce", [f]) => self.reduce_items(iterator, |this, so_far, item| this.apply(f, vec![so_far, item])),
            ("min" | "max" | "min_by" | "max_by" | "min_by_key" | "max_by_key", [] | [_]) => {
                self.reduce_items(iterator, |this, best, item| {
                    let [a, b] = [&best, &item].map(|side| Value::reference(side.clone(), false));
                    let (a, b) = match args {
                        [key] if name.ends_with("key") => (this.apply(key, vec![a]), this.apply(key, vec![b])),
                        [compare] => {
                            let ordering = this.apply(compare, vec![a, b]);
                            let ordering = this.operand(ordering);
                            (
                                Value::Data(this.cast(ordering, Ty::Prim(Prim::I8))),
                                Value::Data(Operand::int(Prim::I8, 0)),
                            )
                        }
                        _ => (a, b),
                    };
                    // Of equal items, std's `max` keeps the last and its `min` the first.
                    let later = this.compare(if name.starts_with("max") { BinOp::Le } else { BinOp::Gt }, a, b);
                    this.choose(later, |_| item, |_| best)
                })
            }
            _ => return None,
        })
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

    /// A fold that starts from the first item, whose shape is known only once the loop's body is built.
    fn reduce_items(
        &mut self,
        iterator: &Iter<'a>,
        step: impl FnOnce(&mut Self, Value<'a>, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let started = self.variable("started", Value::Data(Operand::FALSE));
        let (mut total, mut declarations) = (Value::Never, Vec::new());
        let (body, ()) = self.nested(|this| {
            this.for_each(iterator, |this, item, _| {
                let item = this.copy_referents(item);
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
