//! Appends statements, folding constants and reusing results that are in scope.

use super::Elaborator;
use super::value::Value;
use crate::ir::{
    BinOp, Block, For, Label, Message, MessageId, Op, Operand, Origin, Place, Statement, Stmt, Text, VarId,
};
use crate::ty::{Prim, Ty};

pub(super) const SIZE: Ty = Ty::Prim(Prim::U64);
pub(super) const BOOL: Ty = Ty::Prim(Prim::Bool);
pub(super) const ZERO: Operand = Operand::Const(Prim::U64, 0);
pub(super) const ONE: Operand = Operand::Const(Prim::U64, 1);

impl<'a> Elaborator<'a> {
    pub fn emit(&mut self, stmt: Stmt) {
        self.block.push(Statement { at: self.at, stmt });
    }

    /// Runs `build` with a new block, whose definitions go out of scope afterwards.
    pub fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let (outer, known) = (std::mem::take(&mut self.block), self.history.len());
        let result = build(self);
        for key in self.history.drain(known..) {
            self.computed.remove(&key);
        }
        (std::mem::replace(&mut self.block, outer), result)
    }

    /// As [`Self::nested`], for code that runs elsewhere and so can use no result from here.
    pub fn detached(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.computed);
        let (mut block, ()) = self.nested(build);
        self.computed = outer;
        self.fill_holes(&mut block);
        block
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        if condition != Operand::FALSE {
            let (then, ()) = self.nested(then);
            self.emit(Stmt::If(condition, then, Vec::new()));
        }
    }

    pub fn exit_unless(&mut self, condition: Operand, label: Label) {
        let fails = self.not(condition);
        self.when(fails, |this| this.emit(Stmt::Exit(label)));
    }

    /// Emits what `build` makes, within a scope if it jumps to `label`.
    pub fn scope(&mut self, label: Label, build: impl FnOnce(&mut Self)) {
        let (body, ()) = self.nested(build);
        if crate::walk::any(&body, &mut |stmt| matches!(stmt, Stmt::Exit(to) if *to == label)) {
            self.emit(Stmt::Scope(label, body));
        } else {
            self.block.extend(body);
        }
    }

    pub fn counter(&mut self) -> VarId {
        self.program.add_var("k", SIZE, false, Origin::Local)
    }

    /// A serial loop over `0..count`.
    pub fn repeat(&mut self, count: Operand, body: impl FnOnce(&mut Self, Operand)) {
        let counter = self.counter();
        let (body, ()) = self.nested(|this| body(this, Operand::Var(counter)));
        self.emit(Stmt::For(Box::new(For { counter, count, body, parallel: None, is_sunk: false })));
    }

    pub fn declare(&mut self, name: &str, ty: Ty) -> VarId {
        let var = self.program.add_var(name, ty, true, Origin::Local);
        self.emit(Stmt::Declare(var));
        var
    }

    pub fn define(&mut self, ty: Ty, op: Op) -> Operand {
        let key = (op, ty);
        if let Some(&var) = self.computed.get(&key) {
            return Operand::Var(var);
        }
        let var = self.program.add_var("", key.1.clone(), false, Origin::Local);
        self.emit(Stmt::Let(var, key.0.clone()));
        let frozen = |place: &Place| place.root_var().is_some_and(|root| !self.program[root].mutable);
        if key.0.is_pure() || matches!(&key.0, Op::Load(place) if frozen(place)) {
            self.computed.insert(key.clone(), var);
            self.history.push(key);
        }
        Operand::Var(var)
    }

    /// A value about which nothing is known, which differs in each iteration.
    pub fn unknown(&mut self) -> Value<'a> {
        let var = self.declare("", Ty::Unknown);
        Value::Data(self.define(Ty::Unknown, Op::Load(var.into())))
    }

    /// A wrapping operation on primitives.
    pub fn binary(&mut self, op: BinOp, a: Operand, b: Operand) -> Operand {
        let ty = match self.program.type_of(a) {
            _ if op.is_comparison() => BOOL,
            _ if !self.typed => Ty::Unknown,
            ty => ty,
        };
        let int = |prim: Prim, value: i128| Operand::int(prim, value);
        match (op, a.as_int(), b.as_int(), a) {
            (BinOp::Add, Some(x), Some(y), Operand::Const(prim, _)) => int(prim, x.wrapping_add(y)),
            (BinOp::Sub, Some(x), Some(y), Operand::Const(prim, _)) => int(prim, x.wrapping_sub(y)),
            (BinOp::Mul, Some(x), Some(y), Operand::Const(prim, _)) => int(prim, x.wrapping_mul(y)),
            (BinOp::Lt, Some(x), Some(y), _) => int(Prim::Bool, (x < y).into()),
            (BinOp::Le, Some(x), Some(y), _) => int(Prim::Bool, (x <= y).into()),
            (BinOp::Eq, Some(x), Some(y), _) => int(Prim::Bool, (x == y).into()),
            (BinOp::Ne, Some(x), Some(y), _) => int(Prim::Bool, (x != y).into()),
            (BinOp::Add | BinOp::Sub, _, Some(0), _) | (BinOp::Mul | BinOp::Div, _, Some(1), _) => a,
            (BinOp::Add, Some(0), ..) | (BinOp::Mul, Some(1), ..) => b,
            (BinOp::BitAnd, .., Operand::TRUE) | (BinOp::BitOr, .., Operand::FALSE) => b,
            _ => self.define(ty, Op::Binary(op, a, b)),
        }
    }

    pub fn not(&mut self, a: Operand) -> Operand {
        match a {
            Operand::Const(Prim::Bool, bit) => Operand::Const(Prim::Bool, bit ^ 1),
            _ => self.define(self.program.type_of(a), Op::Not(a)),
        }
    }

    pub fn cast(&mut self, a: Operand, to: Ty) -> Operand {
        match (a.as_int(), to.prim()) {
            _ if self.program.type_of(a) == to => a,
            (Some(value), Some(prim)) if prim.is_int() => Operand::int(prim, value),
            (Some(_), None) => a,
            _ => self.define(to, Op::Cast(a)),
        }
    }

    pub fn min(&mut self, a: Operand, b: Operand) -> Operand {
        match (a.as_int(), b.as_int()) {
            (Some(x), Some(y)) => [b, a][usize::from(x < y)],
            _ => self.define(self.program.type_of(a), Op::Min(a, b)),
        }
    }

    pub fn count(&mut self, start: Operand, end: Operand, inclusive: bool) -> Operand {
        match (start.as_int(), end.as_int()) {
            (Some(start), Some(end)) => Operand::int(
                Prim::U64,
                end.saturating_sub(start).saturating_add(inclusive.into()).clamp(0, u64::MAX.into()),
            ),
            (Some(0), _) if !inclusive && self.program.type_of(end) == SIZE => end,
            _ => self.define(SIZE, Op::Count { start, end, inclusive }),
        }
    }

    pub fn message(&mut self, text: Text, args: &[Operand]) -> MessageId {
        let args = args.iter().map(|&arg| self.program.type_of(arg)).collect();
        self.program.messages.push(Message { at: self.at, text, args });
        MessageId(self.program.messages.len() - 1)
    }

    /// Panics unless `holds`. `text` has a `{}` for each argument.
    pub fn check(&mut self, holds: Operand, text: &str, args: &[Operand]) {
        // Filed among the results in scope, so that a condition is checked once.
        let key = (Op::Within(holds), Ty::Atomic(Prim::Bool));
        if holds != Operand::TRUE && self.computed.insert(key.clone(), VarId(0)).is_none() {
            self.history.push(key);
            let message = self.message(Text::Plain(text.into()), args);
            self.emit(Stmt::Check { holds, message, args: args.into() });
        }
    }

    pub fn check_that(&mut self, a: Operand, op: BinOp, b: Operand, text: &str, args: &[Operand]) {
        let holds = self.binary(op, a, b);
        self.check(holds, text, args);
    }
}
