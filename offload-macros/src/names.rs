//! The names that generated code uses.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

const PREFIX: &str = "__offload_";

/// The path of the runtime's hidden module, under whatever name the user's manifest gives the crate.
pub fn runtime() -> TokenStream {
    thread_local! {
        static NAME: String = match crate_name("offload-loops") {
            Ok(FoundCrate::Name(name)) if name != "offload_loops" => name,
            _ => "offload".into(),
        };
    }
    let name = NAME.with(|name| Ident::new(name, Span::call_site()));
    quote!(::#name::__private)
}

/// A variable of the generated code.
pub fn generated(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("{PREFIX}{name}"), Span::mixed_site())
}

/// A generated variable that rustc's errors should blame on the user's tokens at `span`.
pub fn blaming(name: impl std::fmt::Display, span: Span) -> Ident {
    Ident::new(&format!("{PREFIX}{name}"), span)
}

/// The guard that stands for `name` within `data(..)`.
pub fn guard(number: usize, name: &str) -> Ident {
    generated(format!("data{number}_{}", name.replace("r#", "").replace('.', "_")))
}

pub fn is_guard(ident: &Ident) -> bool {
    ident.to_string().starts_with("__offload_data")
}

/// A variable's name as messages give it.
pub fn shown(ident: &Ident) -> String {
    let name = ident.to_string();
    match name.strip_prefix(PREFIX) {
        Some(generated) => generated.split_once('_').map_or(generated, |(_, own)| own).into(),
        None => name,
    }
}

/// Stands for a method's name in a const generic. FNV-1a.
pub fn hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// Silences every lint on generated code. The user's own code is linted in the copy that stays as written.
pub fn unlinted() -> TokenStream {
    quote!(#[allow(warnings, unused, nonstandard_style, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)])
}

/// `tokens`, all reported at `span`.
pub fn placed(tokens: &TokenStream, span: Span) -> TokenStream {
    tokens
        .clone()
        .into_iter()
        .map(|mut token| {
            token.set_span(span);
            token
        })
        .collect()
}

/// The built-in function of std that has this name, and a type that settles its generic arguments.
///
/// A call by such a name passes that function along, to be compared with what the name means there.
pub fn std_function(name: &Ident) -> Option<(TokenStream, TokenStream)> {
    let (module, ty) = match name.to_string().as_str() {
        "min" | "max" => (quote!(cmp), quote!(fn(u8, u8) -> u8)),
        "swap" => (quote!(mem), quote!(fn(&mut u8, &mut u8))),
        "replace" => (quote!(mem), quote!(fn(&mut u8, u8) -> u8)),
        "black_box" => (quote!(hint), quote!(fn(u8) -> u8)),
        "from_fn" => (quote!(array), quote!(fn(fn(usize) -> u8) -> [u8; 0])),
        _ => return None,
    };
    Some((quote!(::core::#module::#name), ty))
}
