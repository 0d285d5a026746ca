//! Blocks, branches, loops and jumps.

use super::Elaborator;
use super::value::Value;
use crate::ir::{Label, Operand, Stmt};
use crate::syntax::{Arm, Expr, Kind, LabelId};

impl<'a> Elaborator<'a> {
    pub fn control(&mut self, expr: &'a Expr) -> Value<'a> {
        match &expr.kind {
            Kind::Block { label: None, statements, tail } => self.sequence(statements, tail.as_deref()),
            Kind::Block { label: Some(label), statements, tail } => self.join(|this, end| {
                this.frame.labels.insert(*label, (end, Label(0)));
                this.sequence(statements, tail.as_deref())
            }),
            Kind::And(..) | Kind::Matches(..) => {
                self.conditional(expr, |_| Value::Data(Operand::TRUE), |_| Value::Data(Operand::FALSE))
            }
            Kind::Or(left, right) => {
                let left = self.scalar(left);
                self.choose(left, |_| Value::Data(Operand::TRUE), |this| this.value(right))
            }
            Kind::If(condition, then, otherwise) => {
                self.conditional(condition, |this| this.value(then), |this| this.value_or_unit(otherwise.as_deref()))
            }
            Kind::Match(matched, arms) => self.match_arms(matched, arms),
            Kind::Loop { label, condition, body } => self.uncounted_loop(*label, condition.as_deref(), body),
            Kind::For(code) => self.for_loop(code),
            Kind::Break(label, value) => {
                let value = self.value_or_unit(value.as_deref());
                self.leave(self.frame.labels[label].0, value)
            }
            Kind::Continue(label) => {
                self.emit(Stmt::Exit(self.frame.labels[label].1));
                Value::Never
            }
            Kind::Return(value) => {
                let value = self.value_or_unit(value.as_deref());
                self.return_with(value)
            }
            Kind::Try(option) => {
                let option = self.value(option);
                let (is_some, held) = self.as_option(option);
                let is_none = self.not(is_some);
                self.when(is_none, |this| drop(this.return_with(Value::option(Operand::FALSE, Value::Never))));
                held
            }
            _ => unreachable!("not control flow"),
        }
    }

    fn value_or_unit(&mut self, expr: Option<&'a Expr>) -> Value<'a> {
        expr.map_or(Value::UNIT, |expr| self.value(expr))
    }

    fn return_with(&mut self, value: Value<'a>) -> Value<'a> {
        self.leave(self.frame.returns.expect("every frame can return"), value)
    }

    fn sequence(&mut self, statements: &'a [Expr], tail: Option<&'a Expr>) -> Value<'a> {
        let diverges = statements.iter().any(|statement| matches!(self.lazy(statement), Value::Never));
        if diverges { Value::Never } else { self.value_or_unit(tail) }
    }

    fn conditional(
        &mut self,
        condition: &'a Expr,
        then: impl FnOnce(&mut Self) -> Value<'a>,
        otherwise: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        if !matches!(condition.kind, Kind::And(..) | Kind::Or(..) | Kind::Matches(..)) {
            let condition = self.scalar(condition);
            return self.choose(condition, then, otherwise);
        }
        self.join(|this, end| {
            let fails = this.label();
            this.scope(fails, |this| {
                this.require(condition, fails);
                let value = then(this);
                this.leave(end, value);
            });
            otherwise(this)
        })
    }

    /// Goes on if `condition` holds, with its patterns bound, and otherwise jumps to `fails`.
    fn require(&mut self, condition: &'a Expr, fails: Label) {
        match &condition.kind {
            Kind::And(left, right) => {
                self.require(left, fails);
                self.require(right, fails);
            }
            Kind::Or(left, right) => {
                let left = self.scalar(left);
                let undecided = self.not(left);
                self.when(undecided, |this| this.require(right, fails));
            }
            Kind::Matches(pat, matched) => {
                let matched = self.matched(matched, [pat]);
                let matches = self.test(pat, matched.clone());
                self.exit_unless(matches, fails);
                self.bind(pat, matched, None);
            }
            _ => {
                let holds = self.scalar(condition);
                self.exit_unless(holds, fails);
            }
        }
    }

    fn match_arms(&mut self, matched: &'a Expr, arms: &'a [Arm]) -> Value<'a> {
        let matched = self.matched(matched, arms.iter().map(|arm| &arm.pat));
        let Some((last, earlier)) = arms.split_last() else { return Value::Never };
        self.join(|this, end| {
            for arm in earlier {
                let next = this.label();
                this.scope(next, |this| {
                    let matches = this.test(&arm.pat, matched.clone());
                    this.exit_unless(matches, next);
                    this.bind(&arm.pat, matched.clone(), None);
                    arm.guard.iter().for_each(|guard| this.require(guard, next));
                    let value = this.value(&arm.body);
                    this.leave(end, value);
                });
            }
            // rustc has checked that the arms are exhaustive.
            this.bind(&last.pat, matched, None);
            this.value(&last.body)
        })
    }

    fn uncounted_loop(&mut self, label: LabelId, condition: Option<&'a Expr>, body: &'a Expr) -> Value<'a> {
        self.join(|this, end| {
            let (next, done) = (this.label(), this.label());
            this.frame.labels.insert(label, (end, next));
            this.scope(done, |this| {
                let (body, ()) = this.nested(|this| {
                    this.scope(next, |this| {
                        condition.into_iter().for_each(|condition| this.require(condition, done));
                        this.value(body);
                    });
                });
                this.emit(Stmt::Loop(body));
            });
            if condition.is_some() { Value::UNIT } else { Value::Never }
        })
    }

    fn for_loop(&mut self, code: &'a crate::syntax::For) -> Value<'a> {
        let iterable = self.lazy(&code.iterator);
        let iterator = self.located(&code.iterator, |this| this.iterate(iterable));
        self.join(|this, end| {
            let body = |this: &mut Self, item, next| {
                this.frame.labels.insert(code.label, (end, next));
                this.bind(&code.pat, item, None);
                this.value(&code.body);
            };
            match &code.directive {
                Some(directive) => this.parallel_loop(directive, &iterator, body),
                None => this.for_each(&iterator, body),
            }
            Value::UNIT
        })
    }
}
