//! Lowering knows some things by their spelling alone, such as `None`, `assert!` and `v[i]`. Here the witness has rustc
//! confirm that each is std's, so that a user's own is a compile error and never a wrong answer.

use super::Lowering;
use crate::bindings::bare;
use crate::edits::Node;
use crate::{names, prepare};
use proc_macro2::Ident;
use quote::{quote, quote_spanned};
use syn::visit::Visit;
use syn::{Attribute, Expr, Pat, Path, Stmt};

/// Whether `path` is spelt like this variant of `Option` or `Result`.
pub fn names_variant(path: &Path, variant: &str) -> bool {
    let home = if matches!(variant, "Ok" | "Err") { "Result" } else { "Option" };
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    names.next().is_some_and(|last| last == variant) && names.next().is_none_or(|owner| owner == home)
}

pub(super) struct Lookalikes<'l, 'a> {
    pub lowering: &'l mut Lowering<'a>,
    /// The first node of the innermost statement.
    pub statement: Node,
    /// Those that have been checked.
    pub macros: Vec<Ident>,
}

impl Lookalikes<'_, '_> {
    fn variant(&mut self, path: &Path) {
        let (check, value) = match path.segments.last() {
            Some(last) if !last.arguments.is_none() || path.segments.len() > 1 => return,
            _ if names_variant(path, "None") => (quote!(is_option), quote!(#path)),
            _ if names_variant(path, "Some") => (quote!(is_option), quote!(#path(()))),
            _ if names_variant(path, "Ok") || names_variant(path, "Err") => (quote!(is_result), quote!(#path(()))),
            _ => return,
        };
        let rt = names::placed(&self.lowering.rt, path.segments[0].ident.span());
        self.lowering.witness.before_statement(self.statement, quote!(#rt::#check(#value);));
    }

    /// A name from a glob import is ambiguous with any other macro of that name.
    fn macro_name(&mut self, name: &Ident) {
        if self.macros.contains(name) {
            return;
        }
        self.macros.push(name.clone());
        let args = match name.to_string().trim_start_matches("debug_") {
            "vec" => quote!(0u8; 0),
            "matches" => quote!((), ()),
            "assert" => quote!(true),
            "assert_eq" | "assert_ne" => quote!((), ()),
            _ => quote!(""),
        };
        let rt = names::placed(&self.lowering.rt, name.span());
        let import = quote_spanned!(name.span()=> use #rt::std_macros::*;);
        self.lowering.witness.before_statement(self.statement, quote!(if false { #import let _ = #name!(#args); }));
    }

    /// A user can implement `Index` for a container, with a subscript of a type of their own.
    fn subscript(&mut self, index: &Expr) {
        match bare(index) {
            Expr::Lit(_) | Expr::Cast(_) => {}
            Expr::Binary(binary) => [&binary.left, &binary.right].into_iter().for_each(|side| self.subscript(side)),
            Expr::Range(range) => range.start.iter().chain(&range.end).for_each(|bound| self.subscript(bound)),
            Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                elems.iter().for_each(|part| self.subscript(part))
            }
            _ => {
                let rt = self.lowering.rt.clone();
                let node = self.lowering.node(index);
                self.lowering
                    .witness
                    .wrap(node, move |index| names::call_around(quote!(#rt::subscript), quote!(), index));
            }
        }
    }
}

impl Visit<'_> for Lookalikes<'_, '_> {
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_attribute(&mut self, attribute: &Attribute) {
        let is_condition = |token: proc_macro2::TokenTree| token.to_string() == "cfg";
        let hides_one = attribute.path().is_ident("cfg_attr")
            && attribute.meta.require_list().is_ok_and(|list| list.tokens.clone().into_iter().any(is_condition));
        if attribute.path().is_ident("cfg") || hides_one {
            let help = "write `if cfg!(..) { .. }`, which costs nothing";
            self.lowering.refuse(attribute, "offloaded code cannot hold `#[cfg]`", help);
        }
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        let outer = std::mem::replace(&mut self.statement, self.lowering.nodes.within(statement).start);
        syn::visit::visit_stmt(self, statement);
        self.statement = outer;
    }

    fn visit_pat(&mut self, pat: &Pat) {
        match pat {
            Pat::Ident(name) if name.ident == "None" => self.variant(&Ident::clone(&name.ident).into()),
            Pat::TupleStruct(variant) => self.variant(&variant.path),
            _ => {}
        }
        syn::visit::visit_pat(self, pat);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Path(path) => self.variant(&path.path),
            Expr::Index(index) => self.subscript(&index.index),
            Expr::Match(found) if prepare::may_be_matches(found) => {
                self.macro_name(&Ident::new("matches", syn::spanned::Spanned::span(bare(&found.expr))))
            }
            Expr::Call(call) if let Some(name) = prepare::opened(call).and_then(|mac| mac.path.get_ident()) => {
                self.macro_name(name)
            }
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
    }
}
