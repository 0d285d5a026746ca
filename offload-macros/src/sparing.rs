//! Rewrites what the host does with a `data` guard, so that it moves no more than it must.

use crate::bindings::{Path, bare, last_name};
use crate::{names, prepare};
use offload_compiler::vocabulary;
use proc_macro2::Ident;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr};

pub fn spare_transfers(body: &mut Block) {
    Sparing.visit_block_mut(body);
}

struct Sparing;

/// The guard that `expr` dereferences.
fn guard(expr: &Expr) -> Option<Ident> {
    Path::of(expr).filter(|path| matches!(path.steps[..], [None]) && names::is_guard(&path.root)).map(|path| path.root)
}

impl Sparing {
    /// `guard[index]`, as a place that is read or written.
    fn element(&mut self, expr: &mut Expr, writes: bool) -> bool {
        let Expr::Index(syn::ExprIndex { expr: base, index, bracket_token, .. }) = expr else { return false };
        let Some(guard) = guard(base) else { return false };
        // With the span of the original, a type error here repeats the one there, and rustc drops it.
        let (first, last) = (crate::lower::anchor(base), bracket_token.span.join());
        self.visit_expr_mut(index);
        let (rt, at) = (names::runtime(), names::generated("at"));
        let element = if writes {
            quote!(let #at = #index; &mut #rt::Data::at_mut(&mut #guard, &#at)[#at])
        } else {
            quote!(let #at = #index; &#rt::Data::at(&#guard, &#at)[#at])
        };
        let block = quote_spanned!(last=> { #element });
        *expr = Expr::Verbatim(quote_spanned!(first=> (*#block)));
        true
    }

    fn place(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Index(index) if guard(&index.expr).is_some() => drop(self.element(expr, true)),
            Expr::Index(index) => {
                self.place(&mut index.expr);
                self.visit_expr_mut(&mut index.index);
            }
            Expr::Field(syn::ExprField { base: inner, .. }) | Expr::Paren(syn::ExprParen { expr: inner, .. }) => {
                self.place(inner)
            }
            Expr::Tuple(tuple) => tuple.elems.iter_mut().for_each(|part| self.place(part)),
            _ => self.visit_expr_mut(expr),
        }
    }

    /// A method's receiver may be written, which only the plain place leaves open.
    fn receiver(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Index(index) => {
                self.receiver(&mut index.expr);
                self.visit_expr_mut(&mut index.index);
            }
            Expr::Field(syn::ExprField { base: inner, .. }) | Expr::Paren(syn::ExprParen { expr: inner, .. }) => {
                self.receiver(inner)
            }
            _ => self.visit_expr_mut(expr),
        }
    }
}

impl VisitMut for Sparing {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let rt = names::runtime();
        let borrowed =
            |arg: &Expr| if let Expr::Reference(reference) = bare(arg) { guard(&reference.expr) } else { None };
        match expr {
            // What expansion made of the loops and regions holds host code too.
            Expr::Verbatim(tokens)
                if crate::names::mentions_guard(tokens)
                    && let Ok(mut parsed) = syn::parse2::<Expr>(tokens.clone()) =>
            {
                syn::visit_mut::visit_expr_mut(self, &mut parsed);
                *expr = parsed;
            }
            Expr::Macro(invocation)
                if crate::names::mentions_guard(&invocation.mac.tokens)
                    && prepare::macro_name(&invocation.mac) != "stringify" =>
            {
                prepare::open_macro(expr);
                if let Expr::Call(call) = expr {
                    call.args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
                }
                prepare::restore_macro(expr);
            }
            Expr::MethodCall(call) => {
                call.args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
                let Some(guard) = guard(&call.receiver) else { return self.receiver(&mut call.receiver) };
                if vocabulary::SHAPE.contains(&&*call.method.to_string()) {
                    *call.receiver = Expr::Verbatim(quote!(#rt::Data::peek(&#guard)));
                } else if call.args.to_token_stream().to_string().contains(&guard.to_string()) {
                    // As in `v.push(v[0])`, which Rust allows for the container itself.
                    let args: Vec<_> =
                        (0..call.args.len()).map(|at| names::generated(format!("argument{at}"))).collect();
                    let (values, method, turbofish) = (call.args.iter(), &call.method, &call.turbofish);
                    *expr = Expr::Verbatim(
                        quote!((match (#(#values,)*) { (#(#args,)*) => (*#guard).#method #turbofish(#(#args),*) })),
                    );
                }
            }
            // The guards check that it is std's, and otherwise bring the containers back for it.
            Expr::Call(call)
                if last_name(&call.func).is_some_and(|name| name == "swap")
                    && let [Some(a), Some(b)] = &call.args.iter().map(borrowed).collect::<Vec<_>>()[..] =>
            {
                let function = &call.func;
                *expr = Expr::Verbatim(quote!(#rt::Data::swap_by(&mut #a, &mut #b, #function)));
            }
            Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                self.place(left);
                self.visit_expr_mut(right);
            }
            Expr::Binary(binary) if crate::lower::operator(&binary.op).is_some_and(|(_, assigns)| assigns) => {
                self.place(&mut binary.left);
                self.visit_expr_mut(&mut binary.right);
            }
            Expr::Reference(reference) if reference.mutability.is_some() => self.place(&mut reference.expr),
            Expr::Index(index) if guard(&index.expr).is_some() => drop(self.element(expr, false)),
            _ => syn::visit_mut::visit_expr_mut(self, expr),
        }
    }
}
