//! The parts of an element that a pattern looks at, so that `independent` claims only those.

use crate::names;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Member, Pat};

pub struct Piece {
    /// The calls that lead from the runtime's `Part` for the whole to the one for this piece.
    pub steps: TokenStream,
    pub writes: bool,
}

/// The step to a field.
pub fn field(member: &Member, span: Span) -> TokenStream {
    let at = names::generated("place");
    quote::quote_spanned!(span=> .field(|#at| &raw mut (*#at).#member))
}

/// Pieces that cover all that `pat` tests or binds.
pub fn of(pat: &Pat) -> Vec<Piece> {
    let is_rest = |pat: &Pat| matches!(pat, Pat::Rest(_));
    let within = |step: TokenStream, inner: &Pat| {
        of(inner).into_iter().map(move |Piece { steps, writes }| Piece { steps: quote!(#step #steps), writes })
    };
    match pat {
        Pat::Wild(_) | Pat::Rest(_) => Vec::new(),
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Type(syn::PatType { pat, .. })
        | Pat::Guard(syn::PatGuard { pat, .. }) => of(pat),
        Pat::Or(cases) => cases.cases.iter().flat_map(of).collect(),
        // One with no fields may be an enum's variant.
        Pat::Struct(fields) if !fields.fields.is_empty() => {
            fields.fields.iter().flat_map(|it| within(field(&it.member, pat.span()), &it.pat)).collect()
        }
        Pat::TupleStruct(variant) if variant.elems.iter().all(is_rest) || is_some(&variant.path) => whole(pat),
        // The positions after a `..` depend on the type.
        Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
            if !elems.iter().rev().skip(1).any(is_rest) =>
        {
            elems.iter().enumerate().flat_map(|(at, inner)| within(field(&at.into(), pat.span()), inner)).collect()
        }
        Pat::Slice(syn::PatSlice { elems, .. }) => {
            let rest = elems.iter().position(is_rest).unwrap_or(elems.len());
            let step = |at: usize| match elems.len() - at {
                _ if at <= rest => quote!(.item(#at)),
                back => quote!(.item_from_end(#back)),
            };
            elems.iter().enumerate().flat_map(|(at, inner)| within(step(at), inner)).collect()
        }
        _ => whole(pat),
    }
}

fn is_some(path: &syn::Path) -> bool {
    crate::lower::names_variant(path, "Some")
}

/// An element holds no references, so only a `ref mut` can write to it through a pattern.
fn whole(pat: &Pat) -> Vec<Piece> {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
            self.0 |= pat.by_ref.is_some() && pat.mutability.is_some();
            syn::visit::visit_pat_ident(self, pat);
        }
    }
    let mut finder = Finder(false);
    finder.visit_pat(pat);
    vec![Piece { steps: TokenStream::new(), writes: finder.0 }]
}
