//! The names that generated code uses.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};

/// How the name of every guard of `data` begins.
const GUARD: &str = "__offload_data";

const PREFIX: &str = "__offload_";
/// Stands for the `.` of a field in a generated name.
const DOT: &str = "__offload_dot_";

/// The path of the runtime's hidden module.
pub fn runtime() -> TokenStream {
    let facade = facade();
    quote!(#facade::__private)
}

/// The path of the crate, under whatever name the user's manifest gives it.
pub fn facade() -> TokenStream {
    thread_local! {
        static NAME: String = match crate_name("offload-loops") {
            Ok(FoundCrate::Name(name)) if name != "offload_loops" => name,
            _ => "offload".into(),
        };
    }
    let name = NAME.with(|name| Ident::new(name, Span::call_site()));
    quote!(::#name)
}

/// A variable of the generated code.
pub fn generated(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("{PREFIX}{name}"), Span::mixed_site())
}

/// A generated variable that rustc's errors should blame on the user's tokens at `span`.
pub fn blaming(name: impl std::fmt::Display, span: Span) -> Ident {
    Ident::new(&format!("{PREFIX}{name}"), span)
}

/// The variable that holds the runtime's `Gate`.
pub fn gate() -> Ident {
    generated("gate")
}

/// The receiver of a generated method.
pub fn own_self() -> Ident {
    Ident::new("self", Span::mixed_site())
}

/// The guard that stands for `name` within `data(..)`.
pub fn guard(number: usize, name: &str) -> Ident {
    generated(format!("data{number}_{}", name.replace("r#", "").replace('.', DOT)))
}

pub fn is_generated(ident: &Ident) -> bool {
    ident.to_string().starts_with(PREFIX)
}

pub fn is_guard(name: &impl ToString) -> bool {
    name.to_string().starts_with(GUARD)
}

/// Whether `code` names such a guard anywhere.
pub fn mentions_guard(code: &impl quote::ToTokens) -> bool {
    code.to_token_stream().to_string().contains(GUARD)
}

/// A variable's name as messages give it.
pub fn shown(ident: &Ident) -> String {
    let name = ident.to_string();
    match name.strip_prefix(PREFIX) {
        Some(generated) => generated.split_once('_').map_or(generated, |(_, own)| own).replace(DOT, "."),
        None => name,
    }
}

/// Whether one of `lists` has `name`.
pub fn is_among(name: impl ToString, lists: &[&[&str]]) -> bool {
    let name = name.to_string();
    lists.iter().any(|list| list.contains(&name.as_str()))
}

pub fn has_word(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| {
        if let TokenTree::Group(group) = &token {
            has_word(group.stream(), word)
        } else {
            token.to_string().trim_start_matches("r#") == word
        }
    })
}

pub fn begin_with_path_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(first), TokenTree::Punct(second), ..]
        if first.as_char() == ':' && first.spacing() == Spacing::Joint && second.as_char() == ':')
}

/// Replaces each `self` that is a value by what `write` makes of it and the tokens after it.
pub fn replace_self(tokens: TokenStream, write: &impl Fn(&Ident, &[TokenTree]) -> TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let replace = |(at, token): (usize, &TokenTree)| match (token, &tokens[at + 1..]) {
        (TokenTree::Ident(ident), after) if ident == "self" && !begin_with_path_separator(after) => write(ident, after),
        (TokenTree::Group(group), _) => {
            let mut copy = Group::new(group.delimiter(), replace_self(group.stream(), write));
            copy.set_span(group.span());
            copy.into_token_stream()
        }
        _ => token.to_token_stream(),
    };
    tokens.iter().enumerate().map(replace).collect()
}

/// Stands for a method's name in a const generic. FNV-1a.
pub fn hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// Silences every lint on generated code. The user's own code is linted in the copy that stays as written.
///
/// The group `unused` is spelt out, as allowing it is an error in a crate that forbids `unused_must_use`.
pub fn unlinted() -> TokenStream {
    quote! {
        #[allow(warnings, nonstandard_style, dead_code, unreachable_code, unreachable_patterns, path_statements)]
        #[allow(unused_assignments, unused_braces, unused_imports, unused_labels, unused_mut, unused_parens)]
        #[allow(unused_unsafe, unused_variables, redundant_semicolons, dangerous_implicit_autorefs)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::undocumented_unsafe_blocks)]
    }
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

/// The spans of the first and the last of `tokens`.
pub fn ends(tokens: &TokenStream) -> [Span; 2] {
    let mut spans = tokens.clone().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    [first, spans.last().unwrap_or(first)]
}

/// A call that reaches from one span to another.
pub fn call_between([first, last]: [Span; 2], function: TokenStream, args: TokenStream) -> TokenStream {
    let function = placed(&function, first);
    quote_spanned!(last=> #function(#args))
}

/// A call with the span of its last argument, so that an error about it repeats one about `value`, and rustc drops it.
pub fn call_around(function: TokenStream, leading: TokenStream, value: impl ToTokens) -> TokenStream {
    let value = value.into_token_stream();
    call_between(ends(&value), function, quote!(#leading #value))
}

/// The associated `item` of the struct that the function at `path` has if it is a routine, and otherwise of `fallback`.
pub fn linked(path: &syn::Path, fallback: TokenStream, item: TokenStream, span: Span) -> TokenStream {
    let link = blaming("link", span);
    // With this, the import of a misspelt name succeeds, and only the call is an error.
    let stand_in = path.get_ident().map(|name| quote!(fn #name() {}));
    quote_spanned!(span=> ({ use #fallback as #link; #stand_in { use #path as #link; #link::#item } }))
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

/// The attribute that inlines a function or a closure, except in a build that may be debugged.
pub fn inlined() -> TokenStream {
    quote!(#[cfg_attr(not(debug_assertions), inline(always))])
}
