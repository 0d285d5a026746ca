//! Routines are inlined, so none may reach itself through others.

use crate::errors::Errors;
use crate::names;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

/// What one routine calls, as far as its spelling tells.
#[derive(Default)]
pub struct Callees {
    pub free: Vec<syn::Path>,
    /// Those called on `self` or `Self`.
    pub own: Vec<Ident>,
}

/// Reports one call of each cycle among the methods of an `impl`.
pub fn refuse_among(methods: &[(Ident, Callees)], errors: &mut Errors) {
    let callees =
        |name: &Ident| methods.iter().find(|method| method.0 == *name).map_or(&[][..], |method| &method.1.own);
    let mut reported = Vec::new();
    for (name, own) in methods {
        for first in &own.own {
            let (mut pending, mut seen) = (vec![first], reported.clone());
            while let Some(next) = pending.pop() {
                if !seen.contains(&next) {
                    seen.push(next);
                    pending.extend(callees(next));
                }
            }
            if seen.contains(&name) && !reported.contains(&name) {
                reported.push(name);
                refuse(name, first, errors);
            }
        }
    }
}

/// Reports that the routine `name` comes back to itself by calling `callee`.
pub fn refuse(name: &Ident, callee: &Ident, errors: &mut Errors) {
    let through = if name == callee { String::new() } else { format!(" through `{callee}`") };
    errors.report(
        callee,
        format!("`{name}` calls itself{through}, and routines are inlined"),
        ["write the recursion as a loop, with a small array as its stack if it needs one"],
    );
}

/// A constant of the free routine `name` that needs those of its callees, in which rustc finds any cycle.
pub fn acyclic(name: &Ident, callees: &[syn::Path]) -> TokenStream {
    let (rt, constant) = (names::runtime(), Ident::new("ROUTINES_CANNOT_BE_RECURSIVE", name.span()));
    let uses = callees.iter().filter_map(|path| {
        let span = path.segments.last()?.ident.span();
        let constant = Ident::new(&constant.to_string(), span);
        Some(names::linked(path, quote!(#rt::HostFunction), quote!(#constant), span))
    });
    let declared =
        quote_spanned!(name.span().resolved_at(Span::call_site())=> pub const #constant: () = { #(#uses;)* };);
    quote!(impl #name { #[doc(hidden)] #declared } const _: () = #name::#constant;)
}
