//! Printing, assertions, panics and `vec!`. The device records the arguments, and the host formats them with Rust's own
//! `format!`, so the text is exactly Rust's.

use super::{Lowering, anchor};
use crate::bindings::bare;
use crate::{names, prepare};
use offload_compiler::syntax::{self as ir, BinOp, BindMode, Kind, SlotId};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, ExprCall, Macro};

/// A message under construction: the values that the device records, and a probe of each.
#[derive(Default)]
struct Message {
    args: Vec<ir::Expr>,
    probes: Vec<(Ident, Ident)>,
}

impl<'a> Lowering<'a> {
    pub(super) fn other_macro(&mut self, expr: &Expr, mac: &Macro) -> Kind {
        match prepare::macro_name(mac).as_str() {
            "cfg" | "line" | "column" => self.constant(expr),
            "vec" => self.refuse(
                expr,
                "offloaded code cannot make a vector from a list",
                "write an array, `[a, b, c]`, or `vec![value; len]`",
            ),
            name => self.refuse(
                &mac.path,
                format!("`#[offload]` cannot see what `{name}!` expands to"),
                "write it out, or make it a function with `#[offload(routine)]`",
            ),
        }
    }

    pub(super) fn opened_macro(&mut self, expr: &'a Expr, call: &'a ExprCall, mac: &Macro) -> Kind {
        let (full_name, args) = (prepare::macro_name(mac), call.args.iter().collect::<Vec<_>>());
        let name = full_name.trim_start_matches("debug_");
        let mut message = Message::default();
        let kind = match (name, &args[..]) {
            ("vec", [value, len]) => {
                self.is_light = false;
                Kind::Scratch {
                    value: self.boxed(value),
                    len: self.boxed(len),
                    element: self.slot_of(expr, quote!(element)),
                }
            }
            ("print" | "println" | "eprint" | "eprintln", _) => {
                let (text, end, to_stderr) = (
                    self.text(&args, &mut message),
                    if name.ends_with("ln") { "\n" } else { "" },
                    name.starts_with('e'),
                );
                let rt = self.rt.clone();
                self.host.wrap(self.node(expr), move |printing| {
                    let args =
                        if let Expr::Macro(printing) = printing { printing.mac.tokens } else { TokenStream::new() };
                    let text = if args.is_empty() { quote!("") } else { quote!(::core::format_args!(#args)) };
                    quote!(#rt::host::print(#to_stderr, ::core::format_args!("{}{}", #text, #end)))
                });
                Kind::Print {
                    format: self.format_slot(expr, quote!(#text + #end), &message),
                    args: message.args,
                    to_stderr,
                }
            }
            ("panic" | "unreachable" | "todo" | "unimplemented", _) => {
                let lead = match (name, args.is_empty()) {
                    ("panic", true) => "explicit panic",
                    ("panic", false) => "",
                    ("unreachable", _) => "internal error: entered unreachable code",
                    ("todo", _) => "not yet implemented",
                    _ => "not implemented",
                };
                let (text, colon) =
                    (self.text(&args, &mut message), if args.is_empty() || lead.is_empty() { "" } else { ": " });
                self.panic(expr, quote!(::std::format!("{}{}{}", #lead, #colon, #text)), message).kind
            }
            ("assert", [condition, rest @ ..]) => {
                let holds = self.boxed(condition);
                let text = self.text(rest, &mut message);
                let fails = self.panic(expr, text, message);
                Kind::If(holds, self.at(expr, Kind::Tuple(Vec::new())).into(), Some(fails.into()))
            }
            ("assert_eq" | "assert_ne", [left, right, rest @ ..]) => self.assert_comparison(
                expr,
                if name == "assert_eq" { BinOp::Eq } else { BinOp::Ne },
                [left, right],
                rest,
            ),
            _ => {
                return self.refuse(
                    &mac.path,
                    format!("`{name}!` needs the host"),
                    "offloaded code can use `println!`, `eprintln!`, `panic!` and the assertions",
                );
            }
        };
        if full_name == name { kind } else { Kind::DebugOnly(self.at(expr, kind).into()) }
    }

    fn assert_comparison(&mut self, expr: &'a Expr, op: BinOp, sides: [&'a Expr; 2], rest: &[&'a Expr]) -> Kind {
        let (mut statements, mut message) = (Vec::new(), Message::default());
        let values = sides.map(|side| self.boxed(side));
        let [(left, a, shown_a), (right, b, shown_b)] = [0, 1].map(|at| {
            let local = self.declare(&names::generated(["0_left", "1_right"][at]));
            statements.push(self.at(
                expr,
                Kind::Let {
                    pat: ir::Pat::Bind { local, mode: BindMode::Ref, inner: None },
                    value: values[at].clone(),
                    otherwise: None,
                },
            ));
            let (value, probe) = (self.at(expr, Kind::Local(local)), self.see(sides[at]));
            (value.clone(), probe.clone(), self.record(value, probe, &mut message))
        });
        let slot = self.operator_slot(anchor(expr), "eq", &a, b);
        let (text, symbol, colon) =
            (self.text(rest, &mut message), op.spelling().0, if rest.is_empty() { "" } else { ": " });
        let text = quote!(
            ::std::format!("assertion `left {} right` failed{}{}\n  left: {:?}\n right: {:?}", #symbol, #colon, #text, #shown_a, #shown_b)
        );
        let (holds, fails) =
            (self.at(expr, Kind::Binary(op, left.into(), right.into(), Some(slot))), self.panic(expr, text, message));
        statements.push(
            self.at(expr, Kind::If(holds.into(), self.at(expr, Kind::Tuple(Vec::new())).into(), Some(fails.into()))),
        );
        Kind::Block { label: None, statements, tail: None }
    }

    fn panic(&mut self, expr: &Expr, text: TokenStream, message: Message) -> ir::Expr {
        let format = self.format_slot(expr, text, &message);
        self.at(expr, Kind::Panic { format, args: message.args })
    }

    /// Adds a value to `message`, and returns how the formatter reads it back.
    fn record(&mut self, value: ir::Expr, probe: Ident, message: &mut Message) -> TokenStream {
        let (recorded, at, bytes) = (self.probe(probe.span()), message.args.len(), names::generated("bytes"));
        message.args.push(value);
        message.probes.push((probe, recorded.clone()));
        let rt = &self.rt;
        // SAFETY: the device recorded this argument with the type that the probe has.
        quote!(unsafe { #rt::answer::argument(#bytes[#at], #recorded) })
    }

    /// The `String` that a format string and its arguments make.
    fn text(&mut self, args: &[&'a Expr], message: &mut Message) -> TokenStream {
        let Some((format, args)) = args.split_first() else { return quote!(::std::string::String::new()) };
        let mut argument = |arg: &'a Expr| {
            let (name, value) =
                if let Expr::Assign(named) = arg { (Some(&named.left), &*named.right) } else { (None, arg) };
            let value = match bare(value) {
                Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }) | Expr::Macro(_) => value.to_token_stream(),
                _ => {
                    let (lowered, probe) = (self.expr(value), self.see(value));
                    self.record(lowered, probe, message)
                }
            };
            name.map_or(value.clone(), |name| quote!(#name = #value))
        };
        let args: Vec<_> = args.iter().map(|arg| argument(arg)).collect();
        quote!(::std::format!(#format #(, #args)*))
    }

    fn format_slot(&mut self, expr: &Expr, text: TokenStream, message: &Message) -> SlotId {
        let bytes = names::generated("bytes");
        let slot = self.slot(anchor(expr), quote!(format), quote!(move |#bytes| #text));
        message
            .probes
            .iter()
            .for_each(|(probe, recorded)| self.answer(probe.span(), quote!(printed), quote!(#probe, #recorded)));
        slot
    }
}
