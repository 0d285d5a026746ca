//! Compiles a function twice, with its directives and with them deleted, so that a test can compare the two.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// `#[twins] fn f` declares `f` under `#[offload]`, and `plain_f` with no directives.
///
/// `#[twins] mod m` declares `m`, and `plain_m` with no directives.
///
/// `#[twins(cases)] fn f` declares the test `f`, which calls `cases.compare(f, plain_f)`.
#[proc_macro_attribute]
pub fn twins(cases: proc_macro::TokenStream, function: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let (cases, function) = (TokenStream::from(cases), TokenStream::from(function));
    let mut plain: Vec<_> = without_directives(function.clone()).into_iter().collect();
    let keyword = plain.iter().position(|token| is_word(token, "fn") || is_word(token, "mod"));
    let at = 1 + keyword.expect("`twins` goes on a function or a module");
    let attribute = is_word(&plain[at - 1], "fn").then(|| quote!(#[::offload::offload]));
    let name = Ident::new(&plain[at].to_string(), plain[at].span());
    let plain_name = format_ident!("plain_{name}");
    plain[at] = plain_name.clone().into();
    let both = quote! {
        #attribute
        #function
        #[allow(clippy::all, unused)]
        #(#plain)*
    };
    if cases.is_empty() {
        return both.into();
    }
    quote! {
        #[test]
        fn #name() {
            #both
            #cases.compare(#name, #plain_name);
        }
    }
    .into()
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_directive(group: &Group) -> bool {
    group.delimiter() == Delimiter::Bracket
        && group.stream().into_iter().next().is_some_and(|first| is_word(&first, "offload"))
}

fn without_directives(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::new();
    for token in tokens {
        match token {
            // What goes is its `#`.
            TokenTree::Group(group) if is_directive(&group) => drop(kept.pop()),
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), without_directives(group.stream()));
                inner.set_span(group.span());
                kept.push(inner.into());
            }
            other => kept.push(other),
        }
    }
    TokenStream::from_iter(kept)
}
