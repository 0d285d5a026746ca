//! Calls: routines are inlined, and the rest are built in.

use super::builder::BOOL;
use super::value::Value;
use super::{Elaborator, Frame, vocabulary};
use crate::builtins;
use crate::ir::{Op, Operand, Step, Stmt, Storage};
use crate::syntax::{BinOp, Call, Expr, Pat};
use crate::ty::{Prim, RecordKind, Ty};
use crate::unit::{Slot, Unit};

/// Deeper nesting of routines than this is taken for recursion.
const DEEPEST_CALL: usize = 64;

impl<'a> Elaborator<'a> {
    pub fn call(&mut self, call: &'a Call) -> Value<'a> {
        let slot = call.callee.map_or(&Slot::Plain, |slot| self.slot(slot));
        let (receiver, rest) = call.args.split_at(usize::from(call.is_method));
        let routine = if let Slot::Routine(routine) = slot { Some(self.routine(*routine)) } else { None };
        let mutates = routine.map_or_else(|| vocabulary::mutates(&call.name), |unit| unit.source.mutates_receiver);
        let measures = routine.is_none() && vocabulary::LENGTH.contains(&&*call.name);
        let evaluate = |receiver| if measures { self.measured(receiver) } else { self.borrowed(receiver, mutates) };
        let mut args: Vec<_> = receiver.iter().map(evaluate).collect();
        if call.is_method {
            // A receiver that is taken by value is read before the arguments are evaluated.
            let by_value = match routine {
                Some(unit) => !unit.source.borrows_receiver,
                None => self.type_of(&args[0]).prim().is_some() && !vocabulary::ATOMIC.contains(&&*call.name),
            };
            let receiver = args.remove(0);
            args.push(match routine {
                _ if by_value => self.peel_load(receiver),
                Some(_) => {
                    let receiver = self.peel(receiver);
                    Value::reference(self.temporary(receiver), mutates)
                }
                None if call.writes_receiver && !self.typed => Value::reference(receiver, true),
                None => receiver,
            });
        }
        args.extend(self.values(rest));
        if args.iter().any(|arg| matches!(arg, Value::Never)) {
            return Value::Never;
        }
        if let Some(unit) = routine {
            return self.inline_unit(unit, args);
        }
        let (owner, result) = match slot {
            Slot::Constant(ty, bytes) => return self.constant(&call.name, ty, bytes),
            Slot::Construct(ty) => {
                let fields = args.into_iter().enumerate().map(|(at, arg)| (Step::Field(at.to_string()), arg));
                return self.aggregate(ty.clone(), fields.collect(), None);
            }
            Slot::Builtin { owner, result } => (owner.peeled().clone(), result.clone()),
            Slot::Type(result) => (Ty::Unknown, result.clone()),
            _ => (Ty::Unknown, Ty::Unknown),
        };
        let structural = if call.is_method {
            self.method(&call.name, &args, &result)
        } else {
            // A method may be called by its path, as in `<[f64]>::len(v)`.
            let may_be_method = self.typed && !args.is_empty();
            (self.function(&call.name, &args, &result))
                .or_else(|| may_be_method.then(|| self.method(&call.name, &args, &result))?)
        };
        structural.unwrap_or_else(|| self.builtin(&call.name, &owner, args, &result))
    }

    fn method(&mut self, name: &str, args: &[Value<'a>], result: &Ty) -> Option<Value<'a>> {
        let receiver = self.peel(args[0].clone());
        let (ty, rest) = (self.type_of(&receiver), &args[1..]);
        let unknown = !self.typed && matches!(receiver, Value::Data(_) | Value::Place(_));
        match (&receiver, name) {
            (Value::Iter(iterator), "clone") => Some(Value::Iter(self.clone_iterator(iterator))),
            (_, "clone") => Some(self.load(receiver)),
            (Value::Iter(_) | Value::Range { .. }, _) => self.iterator_method(name, receiver, rest, result),
            _ if ty.is(RecordKind::Range) => self.iterator_method(name, receiver, rest, result),
            (Value::Option(_), _) => self.option_method(name, receiver, rest),
            _ if ty.is(RecordKind::Option) => self.option_method(name, receiver, rest),
            (Value::Slice(_) | Value::Array(_) | Value::Fixed(_), _) => {
                self.container_method(name, args[0].clone(), rest, result)
            }
            _ if matches!(ty, Ty::Array(..)) || unknown && name != "map" && !name.starts_with("wrapping_") => {
                self.container_method(name, args[0].clone(), rest, result)
            }
            (_, "then" | "then_some") if ty == BOOL => self.bool_method(name, receiver, &rest[0]),
            (_, "then_with") if matches!(ty, Ty::Enum(_)) => {
                let first = self.operand(receiver);
                let sign = self.cast(first, Ty::Prim(Prim::I8));
                let is_tie = self.binary(BinOp::Eq, sign, Operand::int(Prim::I8, 0));
                Some(self.choose(is_tie, |this| this.apply(&rest[0], Vec::new()), |_| Value::Data(first)))
            }
            (Value::Tuple(outcome), "is_ok" | "is_err") if self.typed => {
                let is_ok = self.operand(outcome[0].clone());
                Some(Value::Data(if name == "is_ok" { is_ok } else { self.not(is_ok) }))
            }
            (Value::Place(place), "compare_exchange" | "compare_exchange_weak") if let Ty::Atomic(prim) = ty => {
                let operands: Vec<_> = rest.iter().map(|arg| self.operand(arg.clone())).collect();
                let (expected, code) = (operands[0], "rt::atomic_compare_exchange($0, $1, $2)".into());
                let old = self.define(Ty::Prim(prim), Op::Atomic(code, place.clone(), operands));
                Some(Value::Tuple(vec![Value::Data(self.binary(BinOp::Eq, old, expected)), Value::Data(old)]))
            }
            (Value::Place(place), _) if let Ty::Atomic(prim) = ty => {
                let operands = rest.iter().map(|arg| self.operand(arg.clone())).collect();
                let code = format!("rt::atomic_{name}($0{})", if name == "load" { "" } else { ", $1" });
                let old = self.define(Ty::Prim(prim), Op::Atomic(code, place.clone(), operands));
                Some(if name == "store" { Value::UNIT } else { Value::Data(old) })
            }
            _ => self.function(name, args, result),
        }
    }

    fn function(&mut self, name: &str, args: &[Value<'a>], result: &Ty) -> Option<Value<'a>> {
        Some(match (name, args) {
            ("black_box", [value]) => value.clone(),
            ("min" | "max", [a, b]) if self.typed => self.extreme(name == "max", a.clone(), b.clone()),
            ("swap", [a @ Value::Ref(..), b @ Value::Ref(..)]) => self.swap(a.clone(), b.clone()),
            // Without types, a `&mut` from outside looks like what it refers to.
            ("swap", [a, b])
                if !self.typed && self.enclosing.is_empty() && [a, b].iter().any(|side| self.is_indexed(side)) =>
            {
                self.swap(a.clone(), b.clone())
            }
            ("replace", [Value::Ref(target, _), new]) => {
                let old = self.load(Value::clone(target));
                self.assign(Value::clone(target), new.clone());
                old
            }
            ("from_fn", [element @ Value::Closure(_)]) if let Ty::Array(_, len) = result => {
                self.build_array(result.clone(), Operand::size(*len), |this, k| {
                    this.apply(element, vec![Value::Data(k)])
                })
            }
            // One `sincos` gives both.
            ("sin_cos", [angle]) if let Ty::Prim(prim @ (Prim::F32 | Prim::F64)) = self.type_of(angle) => {
                let turn = self.builtin("cis", &Ty::Complex(prim), vec![angle.clone()], &Ty::Complex(prim));
                let parts = Value::Tuple(["im", "re"].map(|name| self.field(turn.clone(), name)).into());
                self.load(parts)
            }
            // As operators, these stay visible to the analysis of indices.
            ("wrapping_add" | "wrapping_sub" | "wrapping_mul", [a, b]) => {
                let op = [BinOp::Add, BinOp::Sub, BinOp::Mul].into_iter().find(|op| name.ends_with(op.spelling().1))?;
                let (a, b) = (self.operand(a.clone()), self.operand(b.clone()));
                Value::Data(self.binary(op, a, b))
            }
            ("from" | "into", [a])
                if !self.typed
                    || [&self.type_of(a), result].iter().all(|ty| matches!(ty, Ty::Prim(prim) if prim.is_int())) =>
            {
                let a = self.operand(a.clone());
                Value::Data(self.cast(a, result.clone()))
            }
            _ => return None,
        })
    }

    /// `a.max(b)` or `a.min(b)`.
    pub fn extreme(&mut self, greatest: bool, a: Value<'a>, b: Value<'a>) -> Value<'a> {
        let ty = self.type_of(&a);
        match ty.prim() {
            Some(prim) if prim.is_float() => self.builtin(if greatest { "max" } else { "min" }, &ty, vec![a, b], &ty),
            _ if matches!(ty, Ty::Prim(_)) || !self.typed => {
                let (a, b) = (self.operand(a), self.operand(b));
                Value::Data(self.define(ty, if greatest { Op::Max(a, b) } else { Op::Min(a, b) }))
            }
            _ => {
                let (a, b) = (self.peel_load(a), self.peel_load(b));
                let second = self.compare(if greatest { BinOp::Le } else { BinOp::Gt }, a.clone(), b.clone());
                self.choose(second, |_| b, |_| a)
            }
        }
    }

    pub fn swap(&mut self, a: Value<'a>, b: Value<'a>) -> Value<'a> {
        let [a, b] = [a, b].map(|side| if let Value::Ref(referent, _) = side { Value::clone(&referent) } else { side });
        let (whole_a, whole_b) = (self.peel(a.clone()), self.peel(b.clone()));
        let is_between_loops = self.program.is_region && self.enclosing.is_empty();
        if is_between_loops && !self.typed {
            self.note_exchange((0, 0), false, Vec::new());
        }
        let refuse = |this: &mut Self| {
            this.refuse(
                "whole vectors cannot be exchanged within an offloaded loop",
                "exchange them between the loops, or exchange their elements",
            )
        };
        if let (Value::Holder(first), Value::Holder(second)) = (&whole_a, &whole_b) {
            return if is_between_loops { self.swap_holders(*first, *second) } else { refuse(self) };
        }
        if !matches!(a, Value::Pointer { .. })
            && let (Some(first), Some(second)) = (self.as_array(&whole_a), self.as_array(&whole_b))
            // Arrays of a fixed size exchange their elements, and references to them their addresses.
            && !matches!(a, Value::Fixed(_))
        {
            let (Storage::Capture(a), Storage::Capture(b), true) =
                (self.program[first].storage, self.program[second].storage, is_between_loops)
            else {
                return refuse(self);
            };
            if self.typed {
                self.note_exchange((a, b), false, Vec::new());
            }
            self.emit(Stmt::Swap(first, second));
            return Value::UNIT;
        }
        self.swap_values(a, b);
        Value::UNIT
    }

    pub fn swap_values(&mut self, a: Value<'a>, b: Value<'a>) {
        let (old_a, old_b) = (self.load(a.clone()), self.load(b.clone()));
        self.assign(a, old_b);
        self.assign(b, old_a);
    }

    pub fn builtin(&mut self, name: &str, owner: &Ty, args: Vec<Value<'a>>, result: &Ty) -> Value<'a> {
        if !self.typed {
            return self.opaque_named(name, args);
        }
        let operands: Vec<_> = args.into_iter().map(|arg| self.operand(arg)).collect();
        let types: Vec<_> = operands.iter().map(|&operand| self.program.type_of(operand)).collect();
        let Some(found) = builtins::call(name, owner, &types, result, self.program.fast_math) else {
            return self.refuse(
                format!("`{name}` is not available for this type in offloaded code"),
                "write it as a function or an `impl` marked `#[offload(routine)]`",
            );
        };
        let debug = self.frame.unit.debug;
        for guard in found.checks.into_iter().filter(|guard| debug || !guard.overflow) {
            let holds = self.define(BOOL, Op::Builtin(format!("!({})", guard.fails_if), operands.clone()));
            self.check(holds, guard.message, &[]);
        }
        let mut types = match result {
            Ty::Record(_) => result.fields().into_iter().map(|field| field.ty).collect(),
            _ => vec![result.clone()],
        };
        if result.is(RecordKind::Option) {
            types[0] = Ty::Prim(Prim::Bool);
        }
        let mut parts: Vec<_> = found
            .parts
            .into_iter()
            .zip(types)
            .map(|(code, ty)| self.define(ty, Op::Builtin(code, operands.clone())))
            .collect();
        match result {
            _ if result.is(RecordKind::Option) => Value::option(parts[0], Value::Data(parts[1])),
            Ty::Record(_) => Value::Tuple(parts.into_iter().map(Value::Data).collect()),
            _ => Value::Data(parts.remove(0)),
        }
    }

    /// Without types: some function of `args`, which reads all that they lend and writes all that they lend exclusively.
    pub fn opaque(&mut self, args: Vec<Value<'a>>) -> Value<'a> {
        self.opaque_named("?", args)
    }

    pub fn opaque_named(&mut self, name: &str, args: Vec<Value<'a>>) -> Value<'a> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        args.into_iter().for_each(|arg| self.lend(arg, false, &mut inputs, &mut outputs));
        let result = Value::Data(self.define(Ty::Unknown, Op::Builtin(name.into(), inputs)));
        self.program.lending_calls.extend((!outputs.is_empty()).then_some(self.at));
        for output in outputs {
            self.borrow_mut(&output);
            self.each_place(output, |this, place| this.assign(place, result.clone()));
        }
        result
    }

    fn lend(&mut self, arg: Value<'a>, mutable: bool, inputs: &mut Vec<Operand>, outputs: &mut Vec<Value<'a>>) {
        match arg {
            Value::Ref(referent, mutable) => self.lend(Value::clone(&referent), mutable, inputs, outputs),
            Value::Tuple(parts) => parts.into_iter().for_each(|part| self.lend(part, mutable, inputs, outputs)),
            Value::Option(parts) => parts.iter().for_each(|part| self.lend(part.clone(), mutable, inputs, outputs)),
            Value::Closure(ref closure) => {
                let args = closure.code.params.iter().map(|_| self.unknown()).collect();
                let result = self.apply(&arg, args);
                self.lend(result, false, inputs, outputs);
            }
            Value::Data(_) | Value::Place(_) | Value::Slice(_) | Value::Array(_) => {
                let read = matches!(arg, Value::Slice(_) | Value::Array(_)).then(|| self.declare("", Ty::Unknown));
                self.each_place(arg.clone(), |this, place| {
                    let value = this.operand(place);
                    read.into_iter().for_each(|read| this.emit(Stmt::Store(read.into(), value)));
                    inputs.push(read.map_or(value, Operand::Var));
                });
                outputs.extend(mutable.then_some(arg));
            }
            _ => {}
        }
    }

    fn each_place(&mut self, value: Value<'a>, visit: impl FnOnce(&mut Self, Value<'a>)) {
        if !matches!(value, Value::Slice(_) | Value::Array(_)) {
            return visit(self, value);
        }
        let slice = self.as_slice(value);
        self.repeat(slice.len, |this, k| {
            let element = this.element(&slice, k);
            visit(this, element);
        });
    }

    fn routine(&mut self, describe: fn() -> Unit) -> &'a Unit {
        // A program is compiled once and kept for good, and so are the routines in it.
        self.routines.entry(describe as usize).or_insert_with(|| Box::leak(Box::new(describe())))
    }

    pub fn inline(&mut self, routine: fn() -> Unit, args: Vec<Value<'a>>) -> Value<'a> {
        let unit = self.routine(routine);
        self.inline_unit(unit, args)
    }

    fn inline_unit(&mut self, unit: &'a Unit, args: Vec<Value<'a>>) -> Value<'a> {
        if self.inlining.contains(&(unit as _)) || self.inlining.len() > DEEPEST_CALL {
            return self.refuse(
                format!("the routine `{}` is recursive", unit.source.function),
                "write the recursion as a loop",
            );
        }
        let file = self.program.files.iter().position(|file| *file == unit.file).unwrap_or_else(|| {
            self.program.files.push(unit.file);
            self.program.files.len() - 1
        });
        self.inlining.push(unit);
        let result = self.invoke(Frame::new(unit, file as u32), &unit.source.params, &unit.source.body, args);
        self.inlining.pop();
        result
    }

    pub fn invoke(&mut self, frame: Frame<'a>, params: &'a [Pat], body: &'a Expr, args: Vec<Value<'a>>) -> Value<'a> {
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = self.join(|this, end| {
            this.frame.returns = Some(end);
            params.iter().zip(args).for_each(|(param, arg)| this.bind(param, arg, None));
            this.value(body)
        });
        self.frame = caller;
        result
    }
}
