//! Under `data` and in a region, writes `(a, b) = (b, a)` or a longer permutation as `mem::swap`s, which is how
//! their passes know an exchange.

use crate::bindings::{Bindings, Name, bare, track_scopes};
use crate::clause::Clauses;
use proc_macro2::{Ident, Span};
use quote::quote_spanned;
use std::collections::HashSet;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ExprAssign, Signature, parse_quote_spanned};

pub fn spell_as_swaps(signature: &Signature, body: &mut Block) {
    Exchanges { bindings: Bindings::of(signature), outside: 0 }.visit_block_mut(body);
}

struct Exchanges {
    bindings: Bindings,
    /// How many of the bindings are from outside the innermost `data` or region.
    outside: usize,
}

impl Exchanges {
    /// The variables from outside that make up the tuple or array `expr`.
    fn variables<'a>(&self, expr: &'a Expr) -> Option<Vec<&'a Ident>> {
        let variable = |part: &'a Expr| {
            let ident = if let Expr::Path(path) = bare(part) { path.path.get_ident()? } else { return None };
            self.bindings.position(&Name::of(ident)).filter(|&at| at < self.outside).and(Some(ident))
        };
        let (Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. })) = bare(expr) else {
            return None;
        };
        elems.iter().map(variable).collect()
    }

    /// The exchanges that make `assign`, if it permutes variables.
    fn swaps<'a>(&self, assign: &'a ExprAssign) -> Option<Vec<[&'a Ident; 2]>> {
        let (targets, wanted) = (self.variables(&assign.left)?, self.variables(&assign.right)?);
        let mut held: Vec<_> = targets.iter().map(|target| Name::of(target)).collect();
        if wanted.len() != held.len() || HashSet::<&Name>::from_iter(&held).len() != held.len() {
            return None;
        }
        let mut swaps = Vec::new();
        for (at, wanted) in wanted.into_iter().map(Name::of).enumerate() {
            let from = (at..held.len()).find(|&from| held[from] == wanted)?;
            held.swap(at, from);
            swaps.extend((from != at).then_some([targets[at], targets[from]]));
        }
        Some(swaps).filter(|swaps| !swaps.is_empty())
    }
}

impl VisitMut for Exchanges {
    track_scopes!(and blocks);

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Assign(assign) = expr
            && let Some(swaps) = self.swaps(assign)
        {
            let (attributes, span) = (&assign.attrs, assign.eq_token.span);
            let swaps = swaps.iter().map(|[a, b]| quote_spanned!(span=> ::core::mem::swap(&mut #a, &mut #b);));
            return *expr = parse_quote_spanned!(Span::mixed_site().located_at(span)=> #(#attributes)* { #(#swaps)* });
        }
        let outer = self.outside;
        match Clauses::on(expr) {
            Some(clauses) if clauses.offloads && !clauses.region => return,
            Some(_) => self.outside = self.bindings.0.len(),
            None => {}
        }
        syn::visit_mut::visit_expr_mut(self, expr);
        self.outside = outer;
    }
}
