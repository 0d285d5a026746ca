//! The methods of `Option`, and those of `bool` that make one.

use super::Elaborator;
use super::value::Value;
use crate::ir::{BinOp, Operand};
use crate::ty::{RecordKind, Ty};

impl<'a> Elaborator<'a> {
    pub fn option_method(&mut self, name: &str, option: Value<'a>, args: &[Value<'a>]) -> Option<Value<'a>> {
        let (is_some, held) = self.as_option(option);
        let held = self.load(held);
        let none = |_: &mut Self| Value::option(Operand::FALSE, Value::Never);
        let mapped = |this: &mut Self, closure: &Value<'a>| match held {
            Value::Never => Value::Never,
            _ => this.apply(closure, vec![held.clone()]),
        };
        Some(match (name, args) {
            ("is_some", []) => Value::Data(is_some),
            ("is_none", []) => Value::Data(self.not(is_some)),
            ("unwrap", []) => {
                self.check(is_some, "called `Option::unwrap()` on a `None` value", &[]);
                held
            }
            ("expect", [Value::Text(text)]) => {
                self.check(is_some, text, &[]);
                held
            }
            ("expect", [_]) if self.typed => self.refuse_text(),
            ("copied" | "cloned", []) => {
                self.choose(is_some, |this| Value::option(Operand::TRUE, this.peel_load(held)), none)
            }
            ("unwrap_or", [default]) => self.choose(is_some, |_| held, |_| default.clone()),
            ("unwrap_or_else", [default]) => self.choose(is_some, |_| held, |this| this.apply(default, Vec::new())),
            ("unwrap_or_default", []) => self.choose(is_some, |_| held.clone(), |this| this.default_like(&held)),
            ("or_else", [f]) => {
                self.choose(is_some, |_| Value::option(Operand::TRUE, held), |this| this.apply(f, Vec::new()))
            }
            ("map_or_else", [default, f]) => {
                self.choose(is_some, |this| mapped(this, f), |this| this.apply(default, Vec::new()))
            }
            ("or", [other]) => self.choose(is_some, |_| Value::option(Operand::TRUE, held), |_| other.clone()),
            ("map", [f]) => self.choose(is_some, |this| Value::option(Operand::TRUE, mapped(this, f)), none),
            ("and_then", [f]) => self.choose(is_some, |this| mapped(this, f), none),
            ("map_or", [default, f]) => self.choose(is_some, |this| mapped(this, f), |_| default.clone()),
            ("is_some_and", [f]) => self.choose(is_some, |this| mapped(this, f), |_| Value::Data(Operand::FALSE)),
            ("is_none_or", [f]) => self.choose(is_some, |this| mapped(this, f), |_| Value::Data(Operand::TRUE)),
            ("filter", [f]) => {
                let kept = |this: &mut Self| {
                    let keeps = this.apply(f, vec![Value::reference(held.clone(), false)]);
                    Value::option(this.operand(keeps), held)
                };
                self.choose(is_some, kept, none)
            }
            _ => return None,
        })
    }

    fn default_like(&mut self, model: &Value<'a>) -> Value<'a> {
        match (model, self.type_of(model)) {
            (Value::Tuple(parts), _) => Value::Tuple(parts.iter().map(|part| self.default_like(part)).collect()),
            (Value::Data(_), ty) => self.default_of(&ty),
            _ => self.default_of(&Ty::Unknown),
        }
    }

    fn default_of(&mut self, ty: &Ty) -> Value<'a> {
        match ty {
            Ty::Prim(_) | Ty::Complex(_) => self.identity(ty, BinOp::Add, false),
            Ty::Array(element, len) => {
                self.build_array(ty.clone(), Operand::size(*len), |this, _| this.default_of(element))
            }
            _ if ty.is(RecordKind::Tuple) => {
                Value::Tuple(ty.fields().iter().map(|field| self.default_of(&field.ty)).collect())
            }
            _ if !self.typed => self.unknown(),
            _ => self.refuse("offloaded code cannot see this type's default", "write `unwrap_or(Default::default())`"),
        }
    }

    pub fn bool_method(&mut self, name: &str, condition: Value<'a>, arg: &Value<'a>) -> Option<Value<'a>> {
        let condition = self.operand(condition);
        Some(match name {
            "then_some" => Value::option(condition, arg.clone()),
            _ => self.choose(
                condition,
                |this| Value::option(Operand::TRUE, this.apply(arg, Vec::new())),
                |_| Value::option(Operand::FALSE, Value::Never),
            ),
        })
    }
}
