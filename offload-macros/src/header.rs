//! The header of an outermost offloaded loop, which the host evaluates once.

use crate::bindings::{Path, bare};
use crate::errors::Errors;
use crate::names::{self, is_among};
use offload_compiler::vocabulary::{CLOSURE_ADAPTORS, INDEXED_ADAPTORS, SOURCES};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, parse_quote};

/// Moves the numbers and the temporaries of a header into variables, so that they can be any Rust at all.
#[derive(Default)]
pub struct Hoisted {
    pub lets: Vec<TokenStream>,
}

impl Hoisted {
    fn hoist(&mut self, expr: &mut Expr, role: &str, borrow: TokenStream) {
        let name = names::blaming(format!("{}_{role}", self.lets.len()), expr.span());
        let value = bare(expr);
        self.lets.push(quote!(#[allow(unused_mut)] let mut #name = #borrow #value;));
        *expr = parse_quote!(#name);
    }

    fn number(&mut self, expr: &mut Expr, role: &str) {
        let literal = |expr: &Expr| matches!(bare(expr), Expr::Lit(_));
        if !literal(expr)
            && !matches!(bare(expr), Expr::Unary(negated) if matches!(negated.op, syn::UnOp::Neg(_)) && literal(&negated.expr))
        {
            self.hoist(expr, role, TokenStream::new());
        }
    }

    fn range(&mut self, range: &mut syn::ExprRange) {
        range.start.iter_mut().for_each(|start| self.number(start, "start"));
        range.end.iter_mut().for_each(|end| self.number(end, "end"));
    }

    pub fn iterator(&mut self, expr: &mut Expr, errors: &mut Errors) {
        match expr {
            Expr::Paren(inner) => self.iterator(&mut inner.expr, errors),
            Expr::Range(range) => self.range(range),
            Expr::Reference(reference) => self.container(&mut reference.expr, reference.mutability.is_some()),
            Expr::MethodCall(call) if is_among(&call.method, &[SOURCES, INDEXED_ADAPTORS]) => {
                let name = call.method.to_string();
                if SOURCES.contains(&&*name) && name != "into_iter" {
                    self.container(&mut call.receiver, name.ends_with("_mut"));
                } else {
                    self.iterator(&mut call.receiver, errors);
                }
                call.args
                    .iter_mut()
                    .for_each(|arg| if name == "zip" { self.iterator(arg, errors) } else { self.number(arg, "size") });
            }
            Expr::MethodCall(call)
                if is_iterator(&call.receiver) && !is_among(&call.method, &[&["clone", "collect"]]) =>
            {
                let name = &call.method;
                let help = if is_among(name, &[CLOSURE_ADAPTORS]) {
                    "move what the closure does into the loop's body, with `if .. { continue; }` for a filter"
                } else {
                    "write nested or separate loops, or `collect` the items into a vector first"
                };
                let message = format!(
                    "`{name}` cannot be part of an offloaded loop's header, where each item must be reachable by its position"
                );
                errors.report(name, message, [help]);
                // The rest of the loop is checked without it.
                *expr = (*call.receiver).clone();
                self.iterator(expr, errors);
            }
            _ if Path::of(expr).is_some() => {}
            _ => self.hoist(expr, "items", TokenStream::new()),
        }
    }

    fn container(&mut self, expr: &mut Expr, mutable: bool) {
        match expr {
            _ if Path::of(expr).is_some() => {}
            Expr::Paren(inner) => self.container(&mut inner.expr, mutable),
            Expr::Index(index) if Path::of(&index.expr).is_some() && matches!(*index.index, Expr::Range(_)) => {
                if let Expr::Range(range) = &mut *index.index {
                    self.range(range);
                }
            }
            Expr::MethodCall(call) if is_flattening(call) && Path::of(&call.receiver).is_some() => {}
            Expr::Index(_) | Expr::Field(_) | Expr::Unary(_) => {
                self.hoist(expr, "items", if mutable { quote!(&mut) } else { quote!(&) })
            }
            _ => self.hoist(expr, "items", TokenStream::new()),
        }
    }
}

/// Whether `expr` is seen to be an iterator.
fn is_iterator(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Range(_) => true,
        Expr::MethodCall(call) => {
            call.method != "collect" && (is_among(&call.method, &[SOURCES]) || is_iterator(&call.receiver))
        }
        _ => false,
    }
}

fn is_flattening(call: &syn::ExprMethodCall) -> bool {
    call.method == "as_slice" || call.method == "as_mut_slice"
}

/// Writes a hoisted header again with the runtime's sources.
pub struct Sources<'a> {
    /// The view of a container.
    pub view: &'a mut dyn FnMut(&Expr) -> TokenStream,
    /// A number or a range, with the types that it has in the witness.
    pub typed: &'a dyn Fn(&Expr) -> Expr,
    /// Whether a variable is one that the loop writes.
    pub is_written: &'a dyn Fn(&Expr) -> bool,
}

impl Sources<'_> {
    pub fn iterator(&mut self, expr: &Expr) -> TokenStream {
        let span = expr.span();
        let rt = names::placed(&names::runtime(), span);
        match bare(expr) {
            Expr::Reference(reference) => {
                let run = self.run(&reference.expr);
                if reference.mutability.is_some() {
                    quote!(#rt::host::iter_mut(#run))
                } else {
                    quote!(#rt::host::iter(#run))
                }
            }
            Expr::MethodCall(call) if call.method == "into_iter" => self.iterator(&call.receiver),
            Expr::MethodCall(call) => {
                let method = &call.method;
                let inner = if SOURCES.contains(&&*method.to_string()) {
                    self.run(&call.receiver)
                } else {
                    self.iterator(&call.receiver)
                };
                let args: Vec<_> = call
                    .args
                    .iter()
                    .map(|arg| {
                        if method == "zip" {
                            self.iterator(arg)
                        } else {
                            quote::ToTokens::into_token_stream((self.typed)(arg))
                        }
                    })
                    .collect();
                quote_spanned!(span=> #rt::host::#method(#inner #(, #args)*))
            }
            place if (self.is_written)(place) => {
                let run = self.run(place);
                quote!(#rt::host::iter_mut(#run))
            }
            iterable => {
                let iterable = (self.typed)(iterable);
                let gate = names::gate();
                quote_spanned!(span=> #rt::Iterating(#gate.pass(&(#iterable))).admit())
            }
        }
    }

    fn view(&mut self, place: &Expr) -> TokenStream {
        if (self.is_written)(bare(place)) {
            return (self.view)(place);
        }
        let gate = names::gate();
        (self.view)(&Expr::Verbatim(quote_spanned!(place.span()=> (*#gate.pass(&#place)))))
    }

    fn run(&mut self, expr: &Expr) -> TokenStream {
        let rt = names::placed(&names::runtime(), expr.span());
        match bare(expr) {
            Expr::MethodCall(call) => self.run(&call.receiver),
            Expr::Index(index) => {
                let (view, range) = (self.view(&index.expr), (self.typed)(&index.index));
                quote_spanned!(index.bracket_token.span.join()=> #rt::host::part(#view, #range))
            }
            place => {
                let view = self.view(place);
                quote!(#rt::host::whole(#view))
            }
        }
    }
}
