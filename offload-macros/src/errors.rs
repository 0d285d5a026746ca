//! Gathers all of a function's errors, so that they come at once.

use proc_macro2::TokenStream;
use quote::ToTokens;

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

    pub fn into_tokens(self) -> TokenStream {
        self.0.into_iter().map(syn::Error::into_compile_error).collect()
    }
}
