//! `#[offload]` on a struct, which makes it a *holder*: offloaded code can use it as a whole, and gets the fields that it reaches.
//!
//! Method lookup tells, for each field, whether its type can be captured and whether it can be changed.

use crate::bindings::member_name;
use crate::{derive, names};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, parse_quote};

/// Has the struct derive the impls, since only a derive sees its fields after `#[cfg]`.
pub fn attribute() -> syn::Attribute {
    let facade = names::facade();
    parse_quote!(#[derive(#facade::__Holder)])
}

pub fn expand(item: &DeriveInput) -> TokenStream {
    let Data::Struct(data) = &item.data else { return TokenStream::new() };
    let (rt, name, unlinted) = (names::runtime(), &item.ident, names::unlinted());
    let mut generics = item.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(#rt::Offload)));
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let (this, is_direct) = (quote!(#name #arguments #conditions), derive::refuse_deref(name));
    let (members, positions) = (Vec::from_iter(data.fields.members()), Vec::from_iter(0..data.fields.len()));
    let texts = members.iter().map(member_name);
    let held: Vec<_> = data.fields.iter().map(|syn::Field { ty, .. }| quote!(#rt::Held::<#ty>(#rt::probe()))).collect();
    let marks = [false, true].map(|compares| derive::mark_derived(compares, &parameters, &this));
    let [this_one, path, rest] = ["this", "path", "rest"].map(names::generated);
    // SAFETY: each member's description and buffers are those of its own type, and `member_mut` reaches it by pointers.
    // As a container it has no elements, which lets `data` guard it.
    quote! {
        #unlinted
        const _: () = {
            use #rt::{HostOnly as _, IsWritable as _, Lacks as _, NotWritable as _};
            impl #parameters #rt::Typed for #this {
                fn ty() -> #rt::Ty {
                    #is_direct
                    #rt::holder([#((#texts, #held.ty(), #held.writable())),*])
                }
            }
            unsafe impl #parameters #rt::Capture for #this {
                const COPIES: bool = false;

                fn captured(&self) -> #rt::Buffer<'_> {
                    #rt::no_elements()
                }

                fn member(&self, #path: &[usize]) -> #rt::Buffer<'_> {
                    match #path {
                        #([#positions, #rest @ ..] => #held.member(&self.#members, #rest),)*
                        _ => #rt::no_elements(),
                    }
                }
            }
            unsafe impl #parameters #rt::Changeable<#rt::InPlace> for #this {
                unsafe fn member_mut<'__offload>(#this_one: *mut Self, #path: &[usize]) -> #rt::Buffer<'__offload> where Self: '__offload {
                    unsafe {
                        match #path {
                            #([#positions, #rest @ ..] => #held.member_mut(&raw mut (*#this_one).#members, #rest),)*
                            _ => ::core::option::Option::None,
                        }
                        .unwrap_or_else(|| #rt::Capture::member(&*#this_one, #path))
                    }
                }
            }
            unsafe impl #parameters #rt::Container for #this {
                type Element = i32;
                const RANK: usize = 1;

                fn buffer(&self) -> #rt::Buffer<'_> {
                    #rt::no_elements()
                }
            }
            impl #parameters #rt::Holder for #this {}
            impl #parameters #rt::Writable for #this {}
            #(#marks)*
        };
    }
}
