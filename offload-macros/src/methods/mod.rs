//! Lets offloaded code in an `#[offload] impl` call that impl's other methods, as `self.index(i, j)` or `Self::weight(q)`,
//! and so the host too, where `data` has borrowed fields of `self`.
//!
//! A routine would take all of `self`, which may hold a `String` or a vector that the loop is writing. So each such call
//! is replaced by the method's body before anything else is expanded, and the later passes see the fields that it uses.
//! A hidden copy of the caller keeps its calls, so that rustc still checks it as written.

mod scope;
mod splice;

use crate::bindings::{Bindings, Path, bare, track_scopes};
use crate::clause::{self, Clauses};
use crate::errors::Errors;
use crate::function::without_directives;
use crate::{names, prepare, recursion, routine};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use scope::Declared;
use splice::Receiver;
pub use splice::result_of;
use std::collections::BTreeSet;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ImplItem, ImplItemFn, ItemImpl};

/// Inlines the calls in each method of `block`. Returns the hidden copies of those that it changed.
pub fn inline_calls(block: &mut ItemImpl, errors: &mut Errors) -> Vec<ImplItem> {
    if block.trait_.is_some() {
        return Vec::new();
    }
    let (written, mut copies) = (block.clone(), Vec::new());
    for pair in block.items.iter_mut().zip(&written.items) {
        let (ImplItem::Fn(method), ImplItem::Fn(caller)) = pair else { continue };
        let mut needs = Needs::default();
        let mut inliner = Inliner::new(&written, vec![caller], Place::Host, &mut needs, errors);
        inliner.visit_block_mut(&mut method.block);
        if inliner.has_inlined {
            copies.push(as_written(caller, &needs.checks));
            method.block.stmts.splice(..0, needs.arities.into_iter().map(splice::caller_of_closures));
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

/// What the inlined calls of one method need around them.
#[derive(Default)]
struct Needs {
    /// Statements for its hidden copy.
    checks: Vec<TokenStream>,
    /// The numbers of arguments in the host's calls.
    arities: BTreeSet<usize>,
}

/// Where code runs.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Host,
    /// On the host, under `data` for a field of `self`.
    Guarded,
    Offloaded,
}

struct Inliner<'a> {
    block: &'a ItemImpl,
    /// The method that is being visited, after those into which it is being inlined.
    callers: Vec<&'a ImplItemFn>,
    bindings: Bindings,
    declared: Vec<Declared>,
    place: Place,
    has_inlined: bool,
    needs: &'a mut Needs,
    errors: &'a mut Errors,
}

impl<'a> Inliner<'a> {
    fn new(
        block: &'a ItemImpl,
        callers: Vec<&'a ImplItemFn>,
        place: Place,
        needs: &'a mut Needs,
        errors: &'a mut Errors,
    ) -> Self {
        let signature = &callers[callers.len() - 1].sig;
        let (bindings, declared) = (Bindings::of(signature), vec![Declared::in_signature(signature)]);
        Self { block, callers, bindings, declared, place, has_inlined: false, needs, errors }
    }

    fn caller(&self) -> &'a ImplItemFn {
        self.callers[self.callers.len() - 1]
    }

    fn method(&self, name: &Ident) -> Option<&'a ImplItemFn> {
        let method = self.block.items.iter().find_map(|item| match item {
            ImplItem::Fn(method) if method.sig.ident == *name => Some(method),
            _ => None,
        });
        method.filter(|method| self.place != Place::Host && splice::is_possible(method, self.place == Place::Offloaded))
    }

    /// The function with no receiver that `path` names in offloaded code, and its name there.
    fn function(&self, path: &Expr) -> Option<(&'a ImplItemFn, Ident)> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = bare(path) else { return None };
        let [owner, name] = Vec::from_iter(&path.segments)[..] else { return None };
        let spelt = owner.to_token_stream().to_string();
        let is_own_name = spelt == self.block.self_ty.to_token_stream().to_string()
            && self.declared.iter().all(|block| !block.names.contains(&spelt));
        if self.place != Place::Offloaded || !(spelt == "Self" || is_own_name) || !name.arguments.is_none() {
            return None;
        }
        let method = self.method(&name.ident).filter(|method| method.sig.receiver().is_none())?;
        Some((method, name.ident.clone()))
    }

    /// The method that `expr` calls if it is to be inlined, its name there, and the arguments.
    fn callee(&self, expr: &Expr) -> Option<(&'a ImplItemFn, Ident, Vec<Expr>)> {
        let ((method, name), args) = match expr {
            Expr::MethodCall(call)
                if matches!(bare(&call.receiver), Expr::Path(path) if path.path.is_ident("self"))
                    && call.turbofish.is_none() =>
            {
                let method = self.method(&call.method)?;
                let receivers = [Receiver::of(&self.caller().sig)?, Receiver::of(&method.sig)?];
                // Through `&self`, the name can only mean a trait's method.
                let is_reached = receivers != [Receiver::Shared, Receiver::Exclusive];
                ((Some(method).filter(|_| is_reached)?, call.method.clone()), &call.args)
            }
            Expr::Call(call) => (self.function(&call.func)?, &call.args),
            _ => return None,
        };
        let fits = routine::parameters(&method.sig).count() == args.len();
        fits.then(|| (method, name, args.iter().cloned().collect()))
    }

    /// What replaces a call. The host keeps one that cannot be inlined.
    fn inline(&mut self, method: &'a ImplItemFn, name: &Ident, args: &[Expr]) -> Option<Expr> {
        let (caller, is_offloaded) = (&self.caller().sig, self.place == Place::Offloaded);
        if self.callers.iter().any(|caller| caller.sig.ident == *name) {
            return is_offloaded.then(|| {
                recursion::refuse(&caller.ident, name, self.errors);
                splice::stand_in(method, name)
            });
        }
        let mut body = method.block.clone();
        let callers = self.callers.iter().copied().chain([method]).collect();
        Inliner::new(self.block, callers, self.place, self.needs, self.errors).visit_block_mut(&mut body);
        if let Some((why, help)) = scope::clash(method, &body, &self.bindings, &self.declared) {
            return is_offloaded.then(|| {
                self.errors.report(name, format!("`{name}` is inlined into `{}`, where {why}", caller.ident), [help]);
                splice::stand_in(method, name)
            });
        }
        self.refuse_rivals(method, name, args.len());
        if is_offloaded {
            return Some(splice::block(method, body, caller, name, args));
        }
        self.needs.arities.insert(args.len());
        Some(splice::closure(method, body, caller, name, args))
    }

    /// Writes `Self::f`, where it is passed as a function, as a closure that calls it.
    fn close_over(&self, argument: &mut Expr) {
        if let Some((method, _)) = self.function(argument) {
            prepare::write_as_closure(argument, method.sig.inputs.len());
        }
    }

    fn visit_call(&mut self, expr: &mut Expr) {
        if let Expr::MethodCall(syn::ExprMethodCall { args, .. }) | Expr::Call(syn::ExprCall { args, .. }) = expr {
            args.iter_mut().for_each(|argument| self.close_over(argument));
        }
        syn::visit_mut::visit_expr_mut(self, expr);
        if let Some(mut inlined) = self.callee(expr).and_then(|(method, name, args)| self.inline(method, &name, &args))
            && let (Some(old), Some(new)) = (clause::attributes(expr), clause::attributes(&mut inlined))
        {
            new.append(old);
            (*expr, self.has_inlined) = (inlined, true);
        }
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
        self.needs.checks.push(quote_spanned!(name.span()=> if false {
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
        self.declared.push(Declared::in_block(block));
        syn::visit_mut::visit_block_mut(self, block);
        self.declared.pop();
        self.bindings.0.truncate(outer);
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        if self.place != Place::Host && prepare::is_plain_macro(mac) {
            prepare::pin_message(mac);
            prepare::visit_arguments(mac, self);
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let clauses = Clauses::on(expr);
        let Some(clauses) = clauses.filter(|_| self.place != Place::Offloaded) else { return self.visit_call(expr) };
        let outer = self.place;
        if clauses.data.iter().filter_map(Path::of).any(|path| path.root == "self") {
            self.place = Place::Guarded;
        }
        // The host evaluates an outermost loop's header.
        let header = match expr {
            Expr::ForLoop(code) if !clauses.region => {
                self.visit_expr_mut(&mut code.expr);
                Some(std::mem::replace(&mut *code.expr, Expr::PLACEHOLDER))
            }
            _ => None,
        };
        if clauses.offloads {
            self.place = Place::Offloaded;
        }
        self.visit_call(expr);
        self.place = outer;
        if let (Expr::ForLoop(code), Some(header)) = (expr, header) {
            *code.expr = header;
        }
    }
}
