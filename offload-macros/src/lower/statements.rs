//! Blocks and their statements.

use super::Lowering;
use crate::bindings::is_mut_borrow;
use crate::clause;
use offload_compiler::syntax::{self as ir, Kind};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, Item, Pat, Stmt};

impl<'a> Lowering<'a> {
    pub(super) fn refuse_directives(&mut self, attributes: &[syn::Attribute]) {
        for attribute in attributes {
            if clause::is_directive(attribute) {
                self.refuse(
                    attribute,
                    "within offloaded code, only a `for` loop can have a directive",
                    "remove it: this code is on the GPU already",
                );
            }
        }
    }

    /// `site` is the expression that holds `block`.
    pub(super) fn block(&mut self, site: &Expr, block: &'a syn::Block) -> ir::Expr {
        let kind = self.scoped(|this| {
            let (mut statements, mut tail) = (Vec::new(), None);
            for (at, statement) in block.stmts.iter().enumerate() {
                match statement {
                    Stmt::Local(local) => statements.extend(this.local(site, local)),
                    Stmt::Expr(expr, None) if at + 1 == block.stmts.len() => {
                        tail = Some(this.statement(expr, false).into())
                    }
                    Stmt::Expr(expr, _) => statements.push(this.statement(expr, true)),
                    Stmt::Item(Item::Static(item)) if item.ty.to_token_stream().to_string().contains("Atomic") => {
                        drop(this.refuse(
                            &item.ident,
                            "offloaded code cannot declare a static atomic",
                            "declare it outside the loop",
                        ))
                    }
                    Stmt::Item(item @ (Item::Const(_) | Item::Use(_) | Item::Type(_) | Item::Static(_))) => {
                        this.items.push(item.to_token_stream())
                    }
                    other => drop(this.refuse(
                        other,
                        "offloaded code cannot declare this",
                        "move it out of the loop; a function then needs `#[offload(routine)]`",
                    )),
                }
            }
            Kind::Block { label: None, statements, tail }
        });
        self.at(site, kind)
    }

    fn statement(&mut self, expr: &'a Expr, is_unused: bool) -> ir::Expr {
        let attributes = match expr {
            Expr::Call(syn::ExprCall { attrs, .. })
            | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
            | Expr::Match(syn::ExprMatch { attrs, .. }) => &attrs[..],
            Expr::Assign(_) | Expr::Binary(_) if expr.to_token_stream().to_string().starts_with('#') => {
                &syn::parse::Parser::parse2(leading_attributes, expr.to_token_stream()).unwrap_or_default()
            }
            _ => &[],
        };
        self.refuse_directives(attributes);
        self.statement = Some(self.node(expr));
        match expr {
            Expr::MethodCall(call) if is_unused => {
                let kind = self.method_call(expr, call, true);
                self.at(expr, kind)
            }
            _ => self.expr(expr),
        }
    }

    fn local(&mut self, site: &Expr, local: &'a syn::Local) -> Vec<ir::Expr> {
        self.refuse_directives(&local.attrs);
        let Some(init) = &local.init else { return self.declarations(site, local) };
        let declared = |this: &mut Self| if let Pat::Type(typed) = &local.pat { this.spelt(&typed.ty) } else { None };
        let (value, otherwise) =
            (self.stored(&init.expr, declared), init.diverge.as_ref().map(|(_, otherwise)| self.boxed(otherwise)));
        let (is_iterator, is_primitive) = (self.is_iterator(&init.expr), self.is_primitive(&init.expr));
        let (first, pat) = (self.locals.len(), self.pattern(&local.pat, otherwise.is_some()));
        if let (ir::Pat::Bind { .. }, [local]) = (&pat, &mut self.locals[first..]) {
            (local.is_iterator, local.is_primitive, local.is_mut_ref) =
                (is_iterator, is_primitive, is_mut_borrow(&init.expr));
        }
        vec![self.at(&init.expr, Kind::Let { pat, value, otherwise })]
    }

    /// `let x;`, whose type the witness sees in a statement of its own just after it.
    fn declarations(&mut self, site: &Expr, local: &'a syn::Local) -> Vec<ir::Expr> {
        let mut bindings = Vec::new();
        let mut pending = vec![&local.pat];
        while let Some(pat) = pending.pop() {
            match pat {
                Pat::Ident(binding) => bindings.push(binding.ident.clone()),
                Pat::Type(typed) => pending.push(&typed.pat),
                Pat::Tuple(tuple) => pending.extend(&tuple.elems),
                other => drop(self.refuse(
                    other,
                    "offloaded code cannot declare this pattern without a value",
                    "declare each variable with its own `let`",
                )),
            }
        }
        let (rt, mut shown) = (self.rt.clone(), TokenStream::new());
        let mut declare = |ident: &Ident| {
            let probe = self.probe(ident.span());
            shown.extend(quote!(#rt::see(#probe, &#ident);));
            let kind = Kind::Declare(self.declare(ident), self.slot(ident.span(), quote!(ty), quote!(#probe)));
            self.at(site, kind)
        };
        let declared = bindings.iter().map(&mut declare).collect();
        self.witness.after_declaration(self.nodes.declaration(local), shown);
        declared
    }
}

fn leading_attributes(input: syn::parse::ParseStream) -> syn::Result<Vec<syn::Attribute>> {
    let attributes = syn::Attribute::parse_outer(input)?;
    input.parse::<TokenStream>().and(Ok(attributes))
}
