//! The methods of `Option`, and those of `bool` that make one.

use super::Elaborator;
use super::value::Value;
use crate::ir::Operand;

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
            ("copied" | "cloned", []) => {
                self.choose(is_some, |this| Value::option(Operand::TRUE, this.peel_load(held)), none)
            }
            ("unwrap_or", [default]) => self.choose(is_some, |_| held, |_| default.clone()),
            ("unwrap_or_else", [default]) => self.choose(is_some, |_| held, |this| this.apply(default, Vec::new())),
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
