//! Expressions, by kind.

use super::Elaborator;
use super::builder::ZERO;
use super::value::Value;
use crate::ir::{Op, Operand, Step, Stmt, Storage, Text};
use crate::syntax::{BindMode, Expr, Kind, Literal, LiteralType, Pat, SlotId};
use crate::ty::{Prim, Ty};
use crate::unit::Slot;

impl<'a> Elaborator<'a> {
    pub fn value(&mut self, expr: &'a Expr) -> Value<'a> {
        self.located(expr, |this| {
            let value = this.by_kind(expr);
            this.load(value)
        })
    }

    /// Evaluates `expr` without reading it, if it is a place.
    pub fn lazy(&mut self, expr: &'a Expr) -> Value<'a> {
        self.located(expr, |this| match this.by_kind(expr) {
            value @ (Value::Data(_) | Value::Place(_) | Value::Tuple(_) | Value::Option(_))
                if this.written_temporary.is_some_and(|temporary| std::ptr::eq(temporary, expr)) =>
            {
                let value = this.load(value);
                this.variable("", value)
            }
            value => value,
        })
    }

    /// Runs `evaluate` on a place that is about to be written. A constant or a computed value that it lies in is copied.
    pub fn writing<T>(&mut self, place: &'a Expr, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let mut whole = place;
        while let Kind::Field(base, _) | Kind::Index(base, _) = &whole.kind {
            whole = base;
        }
        let is_temporary = self.typed && !matches!(whole.kind, Kind::Local(_) | Kind::Mention(_) | Kind::Deref(_));
        let outer = std::mem::replace(&mut self.written_temporary, is_temporary.then_some(whole));
        let result = evaluate(self);
        self.written_temporary = outer;
        result
    }

    /// As [`Self::lazy`], for what `patterns` are matched against.
    pub fn matched(&mut self, expr: &'a Expr, patterns: impl IntoIterator<Item = &'a Pat>) -> Value<'a> {
        let writes = patterns.into_iter().flat_map(Pat::bindings).any(|(_, mode)| mode == BindMode::RefMut);
        if writes { self.writing(expr, |this| this.lazy(expr)) } else { self.lazy(expr) }
    }

    pub fn scalar(&mut self, expr: &'a Expr) -> Operand {
        let value = self.value(expr);
        self.operand(value)
    }

    pub fn located<T>(&mut self, expr: &Expr, run: impl FnOnce(&mut Self) -> T) -> T {
        let at = crate::problem::Location { file: self.frame.file, line: expr.line, node: expr.node };
        let outer = std::mem::replace(&mut self.at, at);
        let result = run(self);
        self.at = outer;
        result
    }

    pub fn values(&mut self, exprs: &'a [Expr]) -> Vec<Value<'a>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn by_kind(&mut self, expr: &'a Expr) -> Value<'a> {
        match &expr.kind {
            Kind::Literal(Literal::Text(text), _) => Value::Text(text),
            Kind::Literal(literal, ty) => Value::Data(self.literal(literal, ty, None)),
            Kind::Local(local) => self.frame.locals.get(local).cloned().unwrap_or(Value::Never),
            Kind::Mention(mention) => {
                let mention = &self.frame.unit.source.mentions[*mention as usize];
                let capture = self.mentioned(mention.capture);
                mention.fields.iter().fold(capture, |base, name| self.field(base, name))
            }
            Kind::Constant(slot, name) => match self.slot(*slot) {
                Slot::Constant(ty, bytes) => self.constant(name, ty, bytes),
                _ => Value::Data(self.define(Ty::Unknown, Op::Builtin(name.clone(), Vec::new()))),
            },
            Kind::Running(target) => self.running(*target),
            Kind::Neg(operand, slot) => self.unary("neg", operand, *slot),
            Kind::Not(operand, slot) => self.unary("not", operand, *slot),
            Kind::Binary(op, left, right, slot) => {
                let (left, right) = (self.value(left), self.value(right));
                self.operator(*op, left, right, *slot)
            }
            Kind::Compound(op, target, value, slot) => {
                let value = self.value(value);
                let place = self.writing(target, |this| this.lazy(target));
                self.located(target, |this| this.compound(*op, place, value, *slot));
                Value::UNIT
            }
            Kind::Assign(target, value) => {
                let value = self.value(value);
                self.assign_to(target, value);
                Value::UNIT
            }
            Kind::Update(update) => self.update(update),
            Kind::Discard => Value::UNIT,
            Kind::Cast(operand, slot) => match self.value(operand) {
                Value::Data(operand) => Value::Data(self.cast(operand, self.slot_type(*slot))),
                reference => reference,
            },
            Kind::Field(base, name) => {
                let base = self.lazy(base);
                self.field(base, name)
            }
            Kind::Index(base, index) => self.indexed(base, index, Some(true)),
            Kind::Range { start, end, inclusive } => {
                let [start, end] = [start, end].map(|bound| bound.as_ref().map(|bound| self.scalar(bound)));
                Value::Range { start, end, inclusive: *inclusive }
            }
            Kind::Borrow { place, mutable } => {
                let mut place = self.borrowed(place, *mutable);
                if *mutable {
                    self.borrow_mut(&place);
                    place = self.temporary(place);
                }
                Value::reference(place, *mutable)
            }
            Kind::Deref(reference) => match self.lazy(reference) {
                Value::Ref(referent, _) => Value::clone(&referent),
                pointer @ Value::Pointer { .. } => self.peel(pointer),
                other => other,
            },
            Kind::Tuple(parts) => Value::Tuple(self.values(parts)),
            Kind::Array(elements, slot) => {
                let parts = self
                    .values(elements)
                    .into_iter()
                    .enumerate()
                    .map(|(at, value)| (Step::Index(Operand::size(at)), value));
                self.aggregate(self.slot_type(*slot), parts.collect(), None)
            }
            Kind::Repeat(element, slot) => {
                let (element, ty) = (self.value(element), self.slot_type(*slot));
                let len = if let Ty::Array(_, len) = ty { Operand::size(len) } else { ZERO };
                self.build_array(ty, len, |_, _| element)
            }
            Kind::Scratch { value, len, element } => {
                let (value, len) = (self.value(value), self.scalar(len));
                self.scratch("scratch", self.slot_type(*element), vec![len], |_, _| value)
            }
            Kind::Struct { ty, fields, rest } => {
                let parts = fields.iter().map(|(name, value)| (Step::Field(name.clone()), self.value(value))).collect();
                let rest = rest.as_ref().map(|rest| self.value(rest));
                self.aggregate(self.slot_type(*ty), parts, rest)
            }
            Kind::Present(held) => Value::option(Operand::TRUE, self.value(held)),
            Kind::Absent(slot) => self.absent(&self.slot_type(*slot)),
            Kind::Let { pat, value, otherwise } => self.let_statement(pat, value, otherwise.as_deref()),
            Kind::Declare(local, slot) => {
                let storage = self.storage_for(&self.frame.unit.source.locals[*local as usize], &self.slot_type(*slot));
                self.frame.locals.insert(*local, storage);
                Value::UNIT
            }
            Kind::Closure(code) => self.closure(code),
            Kind::CallClosure(closure, args) => {
                let (closure, args) = (self.lazy(closure), self.values(args));
                self.apply(&closure, args)
            }
            Kind::Call(call) => self.call(call),
            Kind::Print { format, args, to_stderr } => {
                let (message, args) = self.formatted(*format, args);
                self.emit(Stmt::Print { message, args, to_stderr: *to_stderr });
                Value::UNIT
            }
            Kind::Panic { format, args } => {
                let (message, args) = self.formatted(*format, args);
                self.emit(Stmt::Check { holds: Operand::FALSE, message, args });
                Value::Never
            }
            Kind::DebugOnly(check) if self.frame.unit.debug => self.value(check),
            Kind::DebugOnly(_) => Value::UNIT,
            _ => self.control(expr),
        }
    }

    /// An index. `[i, j]` stays in its parts, so that the analysis sees each.
    pub fn subscript(&mut self, index: &'a Expr) -> Value<'a> {
        if let Kind::Array(positions, _) = &index.kind {
            Value::Tuple(self.values(positions))
        } else {
            self.value(index)
        }
    }

    /// Somewhere to keep `value` while it is borrowed exclusively.
    pub fn temporary(&mut self, value: Value<'a>) -> Value<'a> {
        if matches!(value, Value::Data(_)) && self.typed { self.variable("", value) } else { value }
    }

    /// `matched` is the type of the value that a literal in a pattern is compared with.
    pub fn literal(&mut self, literal: &Literal, ty: &LiteralType, matched: Option<Prim>) -> Operand {
        use Prim::*;
        let is_float = matches!(literal, Literal::Float(_));
        let prim = match ty {
            LiteralType::Named(suffix) => match suffix.as_str() {
                "usize" => Some(U64),
                "isize" => Some(I64),
                _ => [I8, I16, I32, I64, I128, U8, U16, U32, U64, U128, F32, F64]
                    .into_iter()
                    .find(|prim| prim.name() == suffix)
                    .or(matched),
            },
            LiteralType::Inferred(slot) => self.slot_type(*slot).prim(),
            LiteralType::CastTo(slot) => self.slot_type(*slot).prim().map(|to| match to {
                Char => U8,
                _ if to.is_float() == is_float => to,
                _ if is_float => F64,
                _ => I32,
            }),
        };
        match (literal, prim) {
            (Literal::Int(digits) | Literal::Float(digits), Some(F32)) => {
                Operand::Const(F32, digits.parse().unwrap_or(0f32).to_bits().into())
            }
            (Literal::Int(digits), Some(F64)) | (Literal::Float(digits), _) => {
                Operand::Const(F64, digits.parse().unwrap_or(0f64).to_bits().into())
            }
            (Literal::Int(digits), _) => {
                let magnitude = digits.trim_start_matches('-').parse::<u128>().unwrap_or(0) as i128;
                Operand::int(
                    prim.unwrap_or(I128),
                    if digits.starts_with('-') { magnitude.wrapping_neg() } else { magnitude },
                )
            }
            (Literal::Bool(value), _) => Operand::int(Bool, (*value).into()),
            (Literal::Char(code), _) => Operand::int(Char, (*code).into()),
            (Literal::Text(_), _) => ZERO,
        }
    }

    pub fn aggregate(&mut self, ty: Ty, parts: Vec<(Step, Value<'a>)>, rest: Option<Value<'a>>) -> Value<'a> {
        if !self.typed {
            return self.opaque(parts.into_iter().map(|(_, part)| part).chain(rest).collect());
        }
        Value::Data(self.build(ty, |this, place| {
            rest.into_iter().for_each(|rest| this.assign(Value::Place(place.clone()), rest));
            parts.into_iter().for_each(|(step, part)| this.assign(Value::Place(place.clone().then(step)), part));
        }))
    }

    /// An array of this thread's own, with `element(k)` at each position.
    pub fn scratch(
        &mut self,
        name: &str,
        ty: Ty,
        extents: Vec<Operand>,
        element: impl FnOnce(&mut Self, Operand) -> Value<'a>,
    ) -> Value<'a> {
        let array = self.add_array(name, ty, extents, Storage::Scratch);
        self.emit(Stmt::Allocate(array));
        let slice = self.as_slice(Value::Array(array));
        self.repeat(slice.len, |this, k| {
            let (value, target) = (element(this, k), this.element(&slice, k));
            let value = this.load(value);
            this.assign(target, value);
        });
        Value::Array(array)
    }

    /// `None`. What it holds is never read, but gives a variable that starts as `None` its type.
    pub fn absent(&mut self, ty: &Ty) -> Value<'a> {
        let held = self.storage_for("", &ty.field("value").map_or(Ty::Unknown, |field| field.ty));
        Value::option(
            Operand::FALSE,
            if ty.contains(&|ty| matches!(ty, Ty::Ref(_))) { Value::Never } else { self.load(held) },
        )
    }

    fn assign_to(&mut self, target: &'a Expr, value: Value<'a>) {
        match &target.kind {
            Kind::Discard => {}
            Kind::Tuple(targets) | Kind::Array(targets, _) => {
                for (at, part) in targets.iter().enumerate() {
                    let held = match target.kind {
                        Kind::Tuple(_) => self.field(value.clone(), &at.to_string()),
                        _ => self.index(value.clone(), Value::Data(Operand::size(at))),
                    };
                    let held = self.load(held);
                    self.assign_to(part, held);
                }
            }
            _ => self.located(target, |this| {
                let place = this.writing(target, |this| this.by_kind(target));
                // One store shows the analyses that nothing of the old value is left.
                let value = match (&place, &value) {
                    (Value::Place(_), Value::Tuple(_) | Value::Option(_)) if this.typed => {
                        Value::Data(this.operand_as(value, &this.type_of(&place)))
                    }
                    _ => value,
                };
                this.assign(place, value);
            }),
        }
    }

    fn let_statement(&mut self, pat: &'a Pat, value: &'a Expr, otherwise: Option<&'a Expr>) -> Value<'a> {
        let matched = self.matched(value, [pat]);
        if let Pat::Bind { local, mode, inner: None } = pat {
            let name = &self.frame.unit.source.locals[*local as usize];
            match (&value.kind, &matched) {
                (Kind::Scratch { .. }, Value::Array(array)) => self.program[*array].name = name.clone(),
                // A large array is built where it will live.
                (Kind::Repeat(..), Value::Data(Operand::Var(var))) if *mode == BindMode::Mutable => {
                    (self.program[*var].mutable, self.program[*var].name) = (true, name.clone());
                    self.frame.locals.insert(*local, Value::Place((*var).into()));
                    return Value::UNIT;
                }
                (_, Value::Never) => return Value::Never,
                _ => {}
            }
        }
        if let Some(otherwise) = otherwise {
            let matches = self.test(pat, matched.clone());
            let fails = self.not(matches);
            self.when(fails, |this| drop(this.value(otherwise)));
        }
        self.located(value, |this| this.bind(pat, matched, None));
        Value::UNIT
    }

    fn formatted(&mut self, format: SlotId, args: &'a [Expr]) -> (crate::ir::MessageId, Vec<Operand>) {
        let (formatter, types) = match self.slot(format) {
            Slot::Format(formatter, types) => (Some(*formatter), &types[..]),
            _ => (None, &[][..]),
        };
        let (mut recorded, mut quotes) = (Vec::new(), Vec::new());
        for (at, value) in self.values(args).into_iter().enumerate() {
            match self.peel(value) {
                Value::Quote(quote) => quotes.push((at, quote)),
                value => recorded.push(self.operand_as(value, types.get(at).unwrap_or(&Ty::Unknown))),
            }
        }
        let text = formatter.map_or(Text::Plain(String::new()), |formatter| Text::Formatted(formatter, quotes));
        (self.message(text, &recorded), recorded)
    }
}
