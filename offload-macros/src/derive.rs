//! `#[derive(Offload)]`. Layouts come from `offset_of!` and `size_of`, so no `repr(C)` is needed.

use crate::bindings::member_name;
use crate::names;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, parse_quote};

/// The operators that generic code can find through a struct's own description.
const BINARY: &[&str] =
    &["add", "sub", "mul", "div", "add_assign", "sub_assign", "mul_assign", "div_assign", "eq", "partial_cmp"];

/// Why the type cannot live on the GPU, as far as its spelling shows.
fn refusal(item: &DeriveInput) -> Option<syn::Error> {
    let mut reprs = item.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let (tokens, message) = match &item.data {
        Data::Struct(_) => (
            reprs.find(|repr| repr.to_token_stream().to_string().contains("packed"))?.to_token_stream(),
            "the GPU cannot read fields that are not aligned\nhelp: remove `packed`",
        ),
        Data::Enum(data) if let Some(variant) = data.variants.iter().find(|variant| variant.fields != Fields::Unit) => {
            (
                variant.fields.to_token_stream(),
                "only an enum with no fields can live on the GPU\nhelp: use a struct that holds a fieldless enum beside the fields",
            )
        }
        Data::Enum(data) if data.variants.len() < 2 && reprs.next().is_none() => (
            item.ident.to_token_stream(),
            "an enum with fewer than two variants has no bytes to put on the GPU\nhelp: add `#[repr(u8)]`",
        ),
        Data::Enum(_) => return None,
        Data::Union(data) => (
            data.union_token.to_token_stream(),
            "a union cannot live on the GPU\nhelp: use a struct, with `to_bits` and `from_bits`",
        ),
    };
    Some(syn::Error::new_spanned(tokens, message))
}

/// A statement that does not compile if `Self`, which has this `name`, implements `Deref`.
pub fn refuse_deref(name: &syn::Ident) -> TokenStream {
    let rt = names::placed(&names::runtime(), name.span());
    let subject = quote_spanned!(name.span()=> #rt::Whether::<Self>(::core::marker::PhantomData));
    quote_spanned!(name.span()=> #rt::is_direct(#subject.deref_target());)
}

/// Says that the operators of `this` must be routines: its comparisons, or the others.
pub fn mark_derived(compares: bool, parameters: &syn::ImplGenerics, this: &TokenStream) -> TokenStream {
    let rt = names::runtime();
    quote! {
        impl #parameters #rt::Derived<#compares> for #this {}
        impl #parameters #rt::Nameable<#compares> for #this {}
    }
}

pub fn expand(item: &DeriveInput) -> TokenStream {
    let (rt, name, unlinted) = (names::runtime(), &item.ident, names::unlinted());
    let mut generics = item.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(#rt::Offload)));
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let this = quote!(#name #arguments);
    let own_operators = |compares| mark_derived(compares, &parameters, &quote!(#this #conditions));
    let (ty, extra) = match &item.data {
        // With the impls in place, the type's uses raise no further errors.
        _ if let Some(error) = refusal(item) => (error.into_compile_error(), TokenStream::new()),
        Data::Struct(data) => {
            let fields = data.fields.iter().zip(data.fields.members()).map(|(field, member)| {
                let (ty, text, rt) = (&field.ty, member_name(&member), names::placed(&rt, field.ty.span()));
                quote_spanned!(ty.span()=> (#text, ::core::mem::offset_of!(Self, #member), #rt::stored::<#ty>()))
            });
            let operators =
                BINARY.iter().map(|name| (name, quote!(Self))).chain([(&"neg", quote!(()))]).map(|(name, right)| {
                    let hash = names::hash(name);
                    quote!((#name, #rt::Whether::<Self, #right, #hash>(::core::marker::PhantomData).routine()))
                });
            let (text, types) = (name.to_string(), data.fields.iter().map(|field| &field.ty));
            let link = matches!(data.fields, Fields::Unnamed(_)).then(|| quote! {
                impl #parameters #this #conditions {
                    #[doc(hidden)]
                    pub fn __offload_link<__OffloadFn: ::core::ops::Fn(#(#types),*) -> Self>(_: #rt::Probe<#rt::Constructor<Self>>, function: __OffloadFn) -> __OffloadFn {
                        function
                    }
                }
            });
            let ty = quote!(#rt::record(#rt::RecordKind::Struct(#text), ::core::mem::size_of::<Self>(), ::std::vec![#(#fields),*], #rt::operators([#(#operators),*])));
            (ty, [link.unwrap_or_default(), own_operators(true)].into_iter().collect())
        }
        Data::Enum(data) => {
            let (variants, whether) = (
                data.variants.iter().map(|variant| &variant.ident),
                quote!(#rt::Whether::<Self>(::core::marker::PhantomData)),
            );
            let ty = quote! {{
                let all = [#(Self::#variants),*];
                #rt::fieldless(::core::mem::size_of::<Self>(), &all.map(|variant| variant as i128), |a, b| #whether.equal(all[a], all[b]), |a, b| #whether.less(all[a], all[b]))
            }};
            (ty, TokenStream::new())
        }
        Data::Union(_) => unreachable!("it is refused"),
    };
    let (is_direct, marks) = (refuse_deref(name), own_operators(false));
    // SAFETY: each field is `Offload`, which `stored` checks, and the description is made from rustc's own layout.
    quote! {
        #unlinted
        const _: () = {
            use #rt::{Has as _, Lacks as _};
            impl #parameters #rt::Typed for #this #conditions {
                fn ty() -> #rt::Ty {
                    #is_direct
                    #ty
                }
            }
            unsafe impl #parameters #rt::Capture for #this #conditions {}
            unsafe impl #parameters #rt::Element for #this #conditions {}
            unsafe impl #parameters #rt::Offload for #this #conditions {}
            #marks
            #extra
        };
    }
}
