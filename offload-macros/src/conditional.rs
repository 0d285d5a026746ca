//! `#[cfg_attr(condition, offload(..))]` on a loop, with which a crate can make its use of the GPU a feature.
//!
//! A macro cannot evaluate the condition. So the item is written twice, for rustc to choose and to expand again.

use crate::{clause, names};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Attribute, Item, Meta, Token};

/// The condition of a `cfg_attr` that holds a directive, and all that it holds.
fn parts(meta: &Meta) -> Option<(TokenStream, Vec<Meta>)> {
    let list = meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"))?;
    let parse = |input: ParseStream| {
        let mut condition = TokenStream::new();
        while input.parse::<Option<Token![,]>>()?.is_none() {
            condition.extend([input.parse::<TokenTree>()?]);
        }
        Ok((condition, Vec::from_iter(Punctuated::<Meta, Token![,]>::parse_terminated(input)?)))
    };
    list.parse_args_with(parse).ok().filter(|(_, held)| held.iter().any(|meta| clause::names_directive(meta.path())))
}

/// Both forms of `item`, whose tokens are `tokens`, if one of its directives has a condition.
pub fn split(arguments: &TokenStream, item: &Item, tokens: &TokenStream) -> Option<TokenStream> {
    struct Finder(Option<TokenStream>);
    impl Visit<'_> for Finder {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            self.0 = self.0.take().or_else(|| Some(parts(&attribute.meta)?.0));
        }
    }
    let mut finder = Finder(None);
    finder.visit_item(item);
    let (condition, facade) = (finder.0?, names::facade());
    let [with, without] = [true, false].map(|holds| {
        replace_attributes(tokens.clone(), &|inside| {
            let (own, held) = parts(&syn::parse2(inside.clone()).ok()?)?;
            (own.to_string() == condition.to_string()).then(|| if holds { quote!(#(#[#held])*) } else { quote!() })
        })
    });
    Some(quote! {
        #[cfg(#condition)] #[#facade::offload(#arguments)] #with
        #[cfg(not(#condition))] #[#facade::offload(#arguments)] #without
    })
}

/// Replaces each attribute for whose inside `replacement` has something. The tokens need not parse.
pub fn replace_attributes(
    tokens: TokenStream,
    replacement: &impl Fn(&TokenStream) -> Option<TokenStream>,
) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            kept.push(token);
            continue;
        };
        let is_attribute = group.delimiter() == Delimiter::Bracket
            && matches!(kept.last(), Some(TokenTree::Punct(last)) if last.as_char() == '#');
        if is_attribute && let Some(replaced) = replacement(&group.stream()) {
            kept.pop();
            kept.extend(replaced);
        } else {
            let mut copy = Group::new(group.delimiter(), replace_attributes(group.stream(), replacement));
            copy.set_span(group.span());
            kept.push(copy.into());
        }
    }
    kept.into_iter().collect()
}
