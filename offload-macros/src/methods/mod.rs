//! Lets offloaded code in an `#[offload] impl` call that impl's other methods, as `self.index(i, j)` or `Self::weight(q)`.
//!
//! A routine would take all of `self`, which may hold a `String` or a vector that the loop is writing. So each such call
//! is replaced by the method's body before anything else is expanded, and the later passes see the fields that it uses.
//! A hidden copy of the caller keeps its calls, so that rustc still checks it as written.

mod scope;
mod splice;

use crate::bindings::{Bindings, bare, track_scopes};
use crate::clause::{self, Clauses};
use crate::errors::Errors;
use crate::function::without_directives;
use crate::{names, prepare, recursion};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use splice::Receiver;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ImplItem, ImplItemFn, ItemImpl};

/// Inlines the calls in each method of `block`. Returns the hidden copies of those that it changed.
pub fn inline_calls(block: &mut ItemImpl, errors: &mut Errors) -> Vec<ImplItem> {
    if block.trait_.is_some() {
        return Vec::new();
    }
    let (written, mut copies) = (block.clone(), Vec::new());
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let (caller, mut checks) = (method.clone(), Vec::new());
        let mut inliner = Inliner::new(&written, vec![&caller], &mut checks, errors);
        inliner.visit_block_mut(&mut method.block);
        if inliner.has_inlined {
            copies.push(as_written(&caller, &checks));
        }
    }
    copies
}

fn as_written(method: &ImplItemFn, checks: &[TokenStream]) -> ImplItem {
    let conditions = method.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let signature =
        syn::Signature { ident: format_ident!("__offload_written_{}", method.sig.ident), ..method.sig.clone() };
    let statements = &method.block.stmts;
    let (body, unlinted) = (without_directives(quote!(#(#statements)*)), names::unlinted());
    ImplItem::Verbatim(quote!(#(#conditions)* #unlinted #signature { #(#checks)* #body }))
}

struct Inliner<'a> {
    block: &'a ItemImpl,
    /// The method that is being visited, after those into which it is being inlined.
    callers: Vec<&'a ImplItemFn>,
    bindings: Bindings,
    is_offloaded: bool,
    has_inlined: bool,
    checks: &'a mut Vec<TokenStream>,
    errors: &'a mut Errors,
}

impl<'a> Inliner<'a> {
    fn new(
        block: &'a ItemImpl,
        callers: Vec<&'a ImplItemFn>,
        checks: &'a mut Vec<TokenStream>,
        errors: &'a mut Errors,
    ) -> Self {
        let (bindings, is_offloaded) = (Bindings::of(&callers[callers.len() - 1].sig), callers.len() > 1);
        Self { block, callers, bindings, is_offloaded, has_inlined: false, checks, errors }
    }

    fn caller(&self) -> &'a ImplItemFn {
        self.callers[self.callers.len() - 1]
    }

    /// The method that `expr` calls if it can be inlined, its name there, and the arguments.
    fn callee(&self, expr: &Expr) -> Option<(&'a ImplItemFn, Ident, Vec<Expr>)> {
        let (name, args, has_receiver) = match expr {
            Expr::MethodCall(call)
                if matches!(bare(&call.receiver), Expr::Path(path) if path.path.is_ident("self"))
                    && call.turbofish.is_none()
                    && Receiver::of(&self.caller().sig).is_some() =>
            {
                (&call.method, &call.args, true)
            }
            Expr::Call(call)
                if let Expr::Path(function) = bare(&call.func)
                    && let [owner, name] = Vec::from_iter(&function.path.segments)[..]
                    && owner.ident == "Self"
                    && name.arguments.is_none() =>
            {
                (&name.ident, &call.args, false)
            }
            _ => return None,
        };
        let method = self.block.items.iter().find_map(|item| match item {
            ImplItem::Fn(method) if method.sig.ident == *name => Some(method),
            _ => None,
        })?;
        let fits = method.sig.receiver().is_some() == has_receiver
            && method.sig.inputs.len() == args.len() + usize::from(has_receiver);
        (fits && splice::is_possible(method)).then(|| (method, name.clone(), args.iter().cloned().collect()))
    }

    fn inline(&mut self, method: &'a ImplItemFn, name: &Ident, args: &[Expr]) -> Expr {
        self.has_inlined = true;
        if self.callers.iter().any(|caller| caller.sig.ident == *name) {
            recursion::refuse(&self.caller().sig.ident, name, self.errors);
            return splice::stand_in(method, name);
        }
        let mut body = method.block.clone();
        let callers = self.callers.iter().copied().chain([method]).collect();
        Inliner::new(self.block, callers, self.checks, self.errors).visit_block_mut(&mut body);
        if let Some((message, help)) = scope::clash(method, &body, self.caller(), &self.bindings) {
            self.errors.report(name, message, [help]);
            return splice::stand_in(method, name);
        }
        self.refuse_rivals(method, name, args.len());
        splice::block(method, body, &self.caller().sig, name, args)
    }

    /// Lookup may try traits before it borrows `self` as `method` takes it. This is checked as for the built-in methods.
    fn refuse_rivals(&mut self, method: &ImplItemFn, name: &Ident, arity: usize) {
        let owner = &self.block.self_ty;
        let (start, last) = match [self.caller(), method].map(|function| Receiver::of(&function.sig)) {
            [Some(Receiver::Exclusive), Some(Receiver::Shared)] => (quote!(&mut Self), quote!(#owner)),
            [Some(Receiver::Value), Some(Receiver::Shared)] => (quote!(Self), quote!(#owner)),
            [Some(Receiver::Value), Some(Receiver::Exclusive)] => (quote!(Self), quote!(&#owner)),
            _ => return,
        };
        let (rt, this) = (names::placed(&names::runtime(), name.span()), names::own_self());
        let (params, args) = (vec![quote!(_: ()); arity], vec![quote!(#rt::never()); arity]);
        let (generics, _, conditions) = self.block.generics.split_for_impl();
        self.checks.push(quote_spanned!(name.span()=> if false {
            trait InherentMethod: ::core::marker::Sized {
                fn #name(#this #(, #params)*) -> #rt::Unrivalled { #rt::Unrivalled }
            }
            impl #generics InherentMethod for #last #conditions {}
            loop {}
            #rt::is_inherent(#rt::never::<#start>().#name(#(#args),*));
        }));
    }
}

impl VisitMut for Inliner<'_> {
    track_scopes!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer = self.bindings.0.len();
        syn::visit_mut::visit_block_mut(self, block);
        self.bindings.0.truncate(outer);
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        if self.is_offloaded && mac.to_token_stream().to_string().to_lowercase().contains("self") {
            prepare::visit_arguments(mac, self);
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let clauses = clause::attributes(expr).and_then(|attributes| Clauses::of(attributes, &mut Errors::default()));
        let Some(clauses) = clauses.filter(|clauses| clauses.offloads && !self.is_offloaded) else {
            syn::visit_mut::visit_expr_mut(self, expr);
            if let Some((method, name, args)) = self.callee(expr).filter(|_| self.is_offloaded) {
                let attributes = clause::attributes(expr).map(std::mem::take).unwrap_or_default();
                *expr = self.inline(method, &name, &args);
                clause::attributes(expr).into_iter().for_each(|own| own.extend(attributes.clone()));
            }
            return;
        };
        // The host evaluates an outermost loop's header.
        let header = match expr {
            Expr::ForLoop(code) if !clauses.region => Some(std::mem::replace(&mut *code.expr, Expr::PLACEHOLDER)),
            _ => None,
        };
        self.is_offloaded = true;
        syn::visit_mut::visit_expr_mut(self, expr);
        self.is_offloaded = false;
        if let (Expr::ForLoop(code), Some(header)) = (expr, header) {
            *code.expr = header;
        }
    }
}
