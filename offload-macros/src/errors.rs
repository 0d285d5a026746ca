//! Gathers all of a function's errors, so that they come at once.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    /// `message` says what would go wrong at `tokens`, and each of `help` what to write instead.
    pub fn report<H: AsRef<str>>(
        &mut self,
        tokens: impl ToTokens,
        message: impl AsRef<str>,
        help: impl IntoIterator<Item = H>,
    ) {
        let help: String = help.into_iter().map(|help| format!("\nhelp: {}", help.as_ref())).collect();
        self.push(syn::Error::new_spanned(tokens, format!("{}{help}", message.as_ref())));
    }

    pub fn push(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Takes back all but the `first` errors. The statement raises them when the crate is built, if rustc has none by then.
    pub fn defer(&mut self, first: usize) -> TokenStream {
        let errors = self.0.drain(first..).map(|error| {
            let message = error.to_string();
            quote_spanned!(error.span()=> const { ::core::panic!("{}", #message) };)
        });
        let unlinted = crate::names::unlinted();
        quote::quote!(#unlinted { fn refused<T>() { #(#errors)* } refused::<()>(); })
    }

    /// In the order of the source. A region's loops are lowered twice, so repeats are dropped.
    pub fn into_tokens(self) -> TokenStream {
        let errors = self.0.into_iter().flatten().map(|error| ((error.span().start(), error.to_string()), error));
        errors.collect::<BTreeMap<_, _>>().into_values().map(syn::Error::into_compile_error).collect()
    }
}
