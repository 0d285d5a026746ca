//! Lets offloaded code in an `#[offload] impl` call that impl's other methods, as `self.index(i, j)` or `Self::weight(q)`,
//! and so the host too, where `data` has borrowed fields of `self`.
//!
//! A routine would take all of `self`, which may hold a `String` or a vector that the loop is writing. So each such call
//! is replaced by the method's body before anything else is expanded, and the later passes see the fields that it uses.
//! A hidden copy of the caller keeps its calls, so that rustc still checks it as written.

mod generics;
mod scope;
mod splice;

use crate::bindings::{Bindings, Path, bare, track_scopes};
use crate::clause::{self, Clauses};
use crate::errors::Errors;
use crate::function::without_directives;
use crate::{names, prepare, recursion, routine};
use generics::Generic;
pub use generics::passed_through;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use scope::Declared;
pub use splice::result_of;
use splice::{Call, Receiver};
use std::collections::{BTreeMap, BTreeSet};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ImplItem, ImplItemFn, ItemImpl};

/// Inlines the calls in each method of `block`. Returns the hidden copies of those that it changed, and what else it needs.
pub fn inline_calls(block: &mut ItemImpl, errors: &mut Errors) -> Vec<ImplItem> {
    if block.trait_.is_some() {
        return Vec::new();
    }
    let (written, mut copies, mut generic) = (block.clone(), Vec::new(), BTreeMap::new());
    for pair in block.items.iter_mut().zip(&written.items) {
        let (ImplItem::Fn(method), ImplItem::Fn(caller)) = pair else { continue };
        let mut needs = Needs::default();
        let mut inliner = Inliner::new(&written, vec![caller], Place::Host, &mut needs, errors);
        inliner.visit_block_mut(&mut method.block);
        if inliner.has_inlined {
            copies.push(as_written(caller, &needs.checks));
            method.block.stmts.splice(..0, needs.arities.into_iter().map(splice::caller_of_closures));
            generic.append(&mut needs.generic);
        }
    }
    copies.into_iter().chain(generic.into_values()).collect()
}

/// The names of the methods of `block` that take `&mut self`.
pub fn changing(block: &ItemImpl) -> Vec<Ident> {
    let name = |item: &ImplItem| match item {
        ImplItem::Fn(method) if Receiver::of(&method.sig) == Some(Receiver::Exclusive) => {
            Some(method.sig.ident.clone())
        }
        _ => None,
    };
    block.items.iter().filter_map(name).collect()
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
    /// The hidden functions of each generic method.
    generic: BTreeMap<Ident, ImplItem>,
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
    fn function<'e>(&self, path: &'e Expr) -> Option<(&'a ImplItemFn, &'e syn::PathSegment)> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = bare(path) else { return None };
        let [owner, name] = Vec::from_iter(&path.segments)[..] else { return None };
        let spelt = owner.to_token_stream().to_string();
        let is_own_name = spelt == self.block.self_ty.to_token_stream().to_string()
            && self.declared.iter().all(|block| !block.names.contains(&spelt));
        if self.place != Place::Offloaded || !(spelt == "Self" || is_own_name) {
            return None;
        }
        let method = self.method(&name.ident).filter(|method| method.sig.receiver().is_none())?;
        Some((method, name))
    }

    /// The method that `expr` calls if it is to be inlined, and the call.
    fn callee(&self, expr: &Expr) -> Option<(&'a ImplItemFn, Call)> {
        let (method, name, turbofish, args) = match expr {
            Expr::MethodCall(call) if matches!(bare(&call.receiver), Expr::Path(path) if path.path.is_ident("self")) => {
                let method = self.method(&call.method)?;
                let receivers = [Receiver::of(&self.caller().sig)?, Receiver::of(&method.sig)?];
                // Through `&self`, the name can only mean a trait's method.
                let is_reached = receivers != [Receiver::Shared, Receiver::Exclusive];
                (Some(method).filter(|_| is_reached)?, &call.method, call.turbofish.as_ref(), &call.args)
            }
            Expr::Call(call) => {
                let (method, syn::PathSegment { ident, arguments }) = self.function(&call.func)?;
                let turbofish =
                    if let syn::PathArguments::AngleBracketed(given) = arguments { Some(given) } else { None };
                (method, ident, turbofish, &call.args)
            }
            _ => return None,
        };
        let given = turbofish
            .iter()
            .flat_map(|given| &given.args)
            .filter(|it| !matches!(it, syn::GenericArgument::Lifetime(_)));
        let call = Call {
            name: name.clone(),
            given: given.map(ToTokens::to_token_stream).collect(),
            args: args.iter().cloned().collect(),
        };
        (routine::parameters(&method.sig).count() == args.len()).then_some((method, call))
    }

    /// What replaces a call. The host keeps one that cannot be inlined.
    fn inline(&mut self, method: &'a ImplItemFn, mut call: Call) -> Option<Expr> {
        let (caller, is_offloaded, name) = (&self.caller().sig, self.place == Place::Offloaded, &call.name.clone());
        if self.callers.iter().any(|caller| caller.sig.ident == *name) {
            return is_offloaded.then(|| {
                recursion::refuse(&caller.ident, name, self.errors);
                splice::stand_in(method, name)
            });
        }
        let mut body = method.block.clone();
        let callers = self.callers.iter().copied().chain([method]).collect();
        Inliner::new(self.block, callers, self.place, self.needs, self.errors).visit_block_mut(&mut body);
        let generic = Generic::of(method);
        let body = match (scope::clash(method, &body, &self.bindings, &self.declared), &generic) {
            (Some((why, help)), _) => Err((why, help.into())),
            (None, Some(generic)) => generic.instantiate(&body, &call.given),
            (None, None) => Ok(body),
        };
        let body = match body {
            Ok(body) => body,
            Err((why, help)) => {
                return is_offloaded.then(|| {
                    self.errors.report(
                        name,
                        format!("`{name}` is inlined into `{}`, where {why}", caller.ident),
                        [help],
                    );
                    splice::stand_in(method, name)
                });
            }
        };
        self.refuse_rivals(method, name, call.args.len());
        if let Some(generic) = generic {
            self.needs.generic.insert(name.clone(), generic.functions());
            for (at, arg) in call.args.iter_mut().enumerate() {
                if let Some(arity) = generic.arity(at).filter(|_| prepare::names_function(arg, &self.bindings)) {
                    prepare::write_as_closure(arg, arity);
                }
            }
        }
        if is_offloaded {
            return Some(splice::block(method, body, caller, &call));
        }
        self.needs.arities.insert(call.args.len());
        Some(splice::closure(method, body, caller, &call))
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
        if let Some(mut inlined) = self.callee(expr).and_then(|(method, call)| self.inline(method, call))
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
        let is_open = match self.place {
            Place::Host => false,
            Place::Guarded => prepare::takes_values(mac),
            Place::Offloaded => prepare::is_plain_macro(mac),
        };
        if is_open {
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
