//! The procedural macros behind `#[offload]`. Use them through the `offload-loops` crate.

mod aliases;
mod arguments;
mod bindings;
mod clause;
mod conditional;
mod data;
mod derive;
mod edits;
mod errors;
mod exchanges;
mod expand;
mod first_pass;
mod function;
mod header;
mod holder;
mod host;
mod lower;
mod methods;
mod names;
mod pieces;
mod places;
mod prepare;
mod recursion;
mod region;
mod routine;
mod sparing;

use proc_macro::TokenStream;

#[doc = include_str!("offload.md")]
#[proc_macro_attribute]
pub fn offload(arguments: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(arguments.into(), item.into()).into()
}

/// Lets a `Copy` struct of `Offload` fields, or a fieldless enum, live on the GPU. It needs no `repr(C)`.
#[proc_macro_derive(Offload)]
pub fn derive_offload(item: TokenStream) -> TokenStream {
    syn::parse(item).map_or_else(syn::Error::into_compile_error, |item| derive::expand(&item)).into()
}

/// What `#[offload]` on a struct derives.
#[doc(hidden)]
#[proc_macro_derive(__Holder)]
pub fn derive_holder(item: TokenStream) -> TokenStream {
    syn::parse(item).map_or_else(syn::Error::into_compile_error, |item| holder::expand(&item)).into()
}
