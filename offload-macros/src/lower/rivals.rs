//! A user's trait can hide a built-in method. Here rustc is asked whether one does, as the runtime's `rivals` explains.

use super::Lowering;
use super::call::Owner;
use crate::names;
use offload_compiler::builtins::is_conversion;
use offload_compiler::vocabulary::{OUTCOME, SHAPE};
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::ExprMethodCall;

pub(super) const OPERATORS: &[&str] = &["add", "sub", "mul", "div", "rem", "neg"];
pub(super) const OF_PRELUDE: &[&str] = &["clone", "cmp", "partial_cmp", "eq", "ne", "lt", "le", "gt", "ge"];
const OF_SIGNED: &[&str] = &["abs", "abs_sub", "signum", "is_positive", "is_negative"];
const OF_COMPLEX_FLOAT: &[&str] = &["conj", "powi", "l1_norm"];

/// How a built-in method takes its receiver.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Value,
    Reference,
    Either,
    Mutable,
    /// By value, or by reference where `Signed` is in scope.
    ValueUnlessSigned,
    /// By reference, or by value where `ComplexFloat` is in scope.
    ReferenceUnlessComplexFloat,
    /// By reference, or by value for `f16`.
    ReferenceUnlessHalf,
}

pub(super) fn takes(owner: Owner, name: &str) -> Option<Takes> {
    Some(match (owner, name) {
        // Lookup finds these at its first step.
        (_, "into" | "into_iter") => return None,
        // These are implemented for shared references too.
        _ if OPERATORS.contains(&name) => Takes::Either,
        (Owner::Container, "swap" | "fill" | "copy_from_slice" | "reverse" | "push") => Takes::Mutable,
        (Owner::Container, _) if name.contains("_mut") => Takes::Mutable,
        // `Inherited` covers the steps between the two.
        (Owner::Container, _) => Takes::Either,
        (Owner::Atomic, _) | (Owner::Option, "is_some" | "is_none") => Takes::Reference,
        (Owner::Option, _) => Takes::Value,
        // `Ord` is implemented for references.
        (Owner::Int | Owner::Other, "min" | "max" | "clamp") => return None,
        (Owner::Float, "to_f32" | "to_f64") => Takes::ReferenceUnlessHalf,
        (Owner::Float | Owner::Complex, "pow" | "inv") => Takes::Either,
        (Owner::Complex, "norm_sqr" | "scale" | "unscale" | "powu") => Takes::Reference,
        (Owner::Complex, _) if OF_COMPLEX_FLOAT.contains(&name) => Takes::ReferenceUnlessComplexFloat,
        (Owner::Float, "is_positive" | "is_negative") | (_, "total_cmp" | "is_zero" | "is_one") => Takes::Reference,
        (Owner::Int | Owner::Float, _) if OF_SIGNED.contains(&name) => Takes::ValueUnlessSigned,
        _ if name.contains("ascii") || name.starts_with("to_") && is_conversion(name) => Takes::Reference,
        _ => Takes::Value,
    })
}

/// How far up from arrays, through vectors, to slices, a method of containers is not their own.
fn reach(name: &str) -> Option<u8> {
    match name {
        "map" | "into_iter" | "as_slice" | "as_mut_slice" => None,
        "len" | "is_empty" | "push" => Some(0),
        _ if SHAPE.contains(&name) => Some(2),
        _ => Some(1),
    }
}

impl Lowering<'_> {
    /// `receiver` is a probe.
    pub(super) fn refuse_rivals(&mut self, call: &ExprMethodCall, receiver: &Ident) {
        let (name, rt) = (call.method.to_string(), names::placed(&self.rt, call.method.span()));
        let (owners, receiver) = (Owner::all_with(&name), quote!(#receiver));
        let for_all_owners = match &*name {
            "map" => Some(quote!(ByValue)),
            name if OUTCOME.contains(&name) => Some(quote!(ByReference)),
            name => OF_PRELUDE.contains(&name).then(|| quote!(InPrelude)),
        };
        if let Some(how) = for_all_owners {
            let class = self.class(&name);
            return self.look_up(call, quote!(#rt::#how<#class>), &receiver);
        }
        if let Some(reach) = reach(&name).filter(|_| owners.contains(&Owner::Container)) {
            self.look_up(call, quote!(#rt::Inherited<#reach>), &receiver);
        }
        for alike in owners.chunk_by(|a, b| takes(*a, &name) == takes(*b, &name)) {
            let in_scope = |scout| Some(quote!(#rt::unless_in_scope(#scout, #receiver)));
            let (how, checked) = match takes(alike[0], &name) {
                None => continue,
                Some(Takes::Value) => (quote!(ByValue), None),
                Some(Takes::Reference) => (quote!(ByReference), None),
                Some(Takes::Either) => (quote!(ByEither), None),
                Some(Takes::Mutable) => (quote!(ByMutable), None),
                Some(Takes::ValueUnlessSigned) => (quote!(ByValue), in_scope(quote!(0i8.abs_sub(&0)))),
                Some(Takes::ReferenceUnlessComplexFloat) => (quote!(ByReference), in_scope(quote!(0f32.expf(0.0)))),
                Some(Takes::ReferenceUnlessHalf) => {
                    let half =
                        quote!(#rt::Receiver::<_, #rt::Peeled<#rt::Halves>>(#receiver, ::core::marker::PhantomData));
                    (quote!(ByReference), Some(quote!(#half.unless(#receiver))))
                }
            };
            let class = self.class_of(alike);
            self.look_up(call, quote!(#rt::#how<#class>), checked.as_ref().unwrap_or(&receiver));
            if checked.is_some() {
                self.look_up(call, quote!(#rt::ByEither<#class>), &receiver);
            }
        }
    }

    fn look_up(&mut self, call: &ExprMethodCall, how: TokenStream, receiver: &TokenStream) {
        let (method, span) = (&call.method, call.method.span());
        let rt = names::placed(&self.rt, span);
        let (params, args): (Vec<_>, Vec<_>) = call.args.iter().map(|_| (quote!(_: ()), quote!(#rt::never()))).unzip();
        let (unrivalled, this) = (quote!(#rt::Unrivalled), names::own_self());
        self.answers.push(quote_spanned!(span=> if false {
            use #rt::{IsExposed as _, NotExposed as _, Scout as _};
            trait BuiltInMethod<Via>: ::core::marker::Sized {
                fn #method(#this #(, #params)*) -> #unrivalled { #unrivalled }
            }
            impl<T: #rt::Precedes<#how, Via>, Via> BuiltInMethod<Via> for T {}
            loop {}
            #rt::is_unrivalled((*#rt::Receiver::<_, #how>(#receiver, ::core::marker::PhantomData).start()).#method(#(#args),*));
        }));
    }
}
