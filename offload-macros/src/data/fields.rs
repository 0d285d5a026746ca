//! Lets one expression borrow several fields of a guarded struct, as in `swap(&mut m.v, &mut m.w)`.
//!
//! Each mention would borrow all of the guard. Through one reference, rustc sees that the fields are apart.

use super::{Changes, Guard};
use crate::bindings::Path;
use crate::names;
use proc_macro2::Ident;
use quote::ToTokens;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, parse_quote};

/// `expr` is host code, whose mentions have been redirected.
pub fn borrow_once(expr: &mut Expr, guard: &Guard) {
    let may_hold_borrows = match expr {
        Expr::Binary(binary) => crate::lower::operator(&binary.op).is_some_and(|(_, assigns)| assigns),
        _ => matches!(expr, Expr::Call(_) | Expr::MethodCall(_) | Expr::Assign(_) | Expr::Tuple(_) | Expr::Struct(_)),
    };
    if !guard.is_exclusive || !may_hold_borrows {
        return;
    }
    let path = Path { root: guard.name.clone(), steps: Vec::new() };
    let mut changes = Changes { path: &path, surely: false, possibly: false };
    changes.visit_expr(expr);
    let whole = names::generated(format!("whole{}", guard.number));
    let (mut copy, mut fields) = (expr.clone(), Fields { guard: &guard.name, whole, count: 0 });
    fields.visit_expr_mut(&mut copy);
    let still_needs = |word: &str| names::has_word(copy.to_token_stream(), word);
    if changes.surely && fields.count > 1 && !still_needs(&guard.name.to_string()) && !still_needs("offload") {
        let Fields { guard, whole, .. } = fields;
        *expr = parse_quote!(match &mut *#guard { #whole => #copy });
    }
}

/// Takes the guard's fields from `whole`.
struct Fields<'a> {
    guard: &'a Ident,
    whole: Ident,
    count: usize,
}

impl VisitMut for Fields<'_> {
    fn visit_expr_field_mut(&mut self, field: &mut syn::ExprField) {
        match Path::of(&field.base) {
            Some(Path { root, steps }) if root == *self.guard && matches!(steps[..], [None]) => {
                let whole = Ident::new(&self.whole.to_string(), self.whole.span().located_at(root.span()));
                (*field.base, self.count) = (parse_quote!(#whole), self.count + 1);
            }
            _ => self.visit_expr_mut(&mut field.base),
        }
    }
}
