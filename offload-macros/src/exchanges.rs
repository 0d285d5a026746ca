//! Under `data` and in a region, writes `(a, b) = (b, a)` as `mem::swap`, which is how their passes know an exchange.

use crate::bindings::{Bindings, Name, bare, track_scopes};
use crate::clause::{self, Clauses};
use crate::errors::Errors;
use proc_macro2::Ident;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Signature, parse_quote_spanned};

pub fn spell_as_swaps(signature: &Signature, body: &mut Block) {
    Exchanges { bindings: Bindings::of(signature), outside: 0 }.visit_block_mut(body);
}

struct Exchanges {
    bindings: Bindings,
    /// How many of the bindings are from outside the innermost `data` or region.
    outside: usize,
}

impl Exchanges {
    /// The two variables from outside that make up the tuple `expr`.
    fn pair<'a>(&self, expr: &'a Expr) -> Option<[&'a Ident; 2]> {
        let variable = |part: &'a Expr| {
            let ident = if let Expr::Path(path) = bare(part) { path.path.get_ident()? } else { return None };
            self.bindings.position(&Name::of(ident)).filter(|&at| at < self.outside).and(Some(ident))
        };
        let Expr::Tuple(tuple) = bare(expr) else { return None };
        let [a, b] = Vec::from_iter(&tuple.elems)[..] else { return None };
        Some([variable(a)?, variable(b)?])
    }
}

impl VisitMut for Exchanges {
    track_scopes!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer = self.bindings.0.len();
        syn::visit_mut::visit_block_mut(self, block);
        self.bindings.0.truncate(outer);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Assign(assign) = expr
            && let (Some([a, b]), Some([c, d])) = (self.pair(&assign.left), self.pair(&assign.right))
            && let [first, second, third, fourth] = [a, b, c, d].map(Name::of)
            && (first != second && first == fourth && second == third)
        {
            let attributes = &assign.attrs;
            return *expr =
                parse_quote_spanned!(assign.eq_token.span=> #(#attributes)* ::core::mem::swap(&mut #a, &mut #b));
        }
        let outer = self.outside;
        match clause::attributes(expr).and_then(|attributes| Clauses::of(attributes, &mut Errors::default())) {
            Some(clauses) if clauses.offloads && !clauses.region => return,
            Some(_) => self.outside = self.bindings.0.len(),
            None => {}
        }
        syn::visit_mut::visit_expr_mut(self, expr);
        self.outside = outer;
    }
}
