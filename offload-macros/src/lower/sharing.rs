//! Whether the iterations share a place, and what the code could do to it, as far as its spelling shows.

use super::{Enclosing, Key, Lowering, Root};
use crate::bindings::{Path, bare};
use crate::names;
use syn::Expr;

impl Lowering<'_> {
    pub(super) fn is_in_loop(&self) -> bool {
        self.enclosing.iter().any(|around| matches!(around, Enclosing::Loop { is_parallel: true, .. }))
    }

    /// The variable or field that holds `place`.
    fn key_around(&self, place: &Expr) -> Option<Key> {
        self.key_of(place).or_else(|| match bare(place) {
            Expr::Index(syn::ExprIndex { expr: base, .. }) | Expr::Field(syn::ExprField { base, .. }) => {
                self.key_around(base)
            }
            _ => None,
        })
    }

    /// Whether the variable that holds `place` is declared so that it can be changed.
    pub(super) fn may_be_written(&self, place: &Expr) -> bool {
        self.key_around(place).is_some_and(|key| match key.root {
            Root::Outer(name) => {
                self.outer.find(&name).is_some_and(|binding| binding.is_mut || binding.is_mut_ref)
                    || names::is_guard(&name.text)
            }
            Root::Local(_) => true,
        })
    }

    /// Whether a region's own statement names `place`, a struct whose fields the region assigns. To take a call on it as
    /// a write then asks no more of the variable.
    pub(super) fn is_changed_by_region(&self, place: &Expr) -> bool {
        self.key_of(place).filter(|_| self.is_region() && !self.is_in_loop() && self.is_shared(place)).is_some_and(
            |key| {
                let mut assigned = self.nodes.all.iter().filter_map(|expr| match expr {
                    Expr::Assign(assign) => self.key_around(&assign.left),
                    Expr::Binary(binary) if super::operator(&binary.op)?.1 => self.key_around(&binary.left),
                    _ => None,
                });
                assigned.any(|field| field != key && field.starts_with(&key))
            },
        )
    }

    /// Two shared variables, all of either of which an `if` or a `match` gives as `&mut`.
    pub(super) fn wholes_chosen(&self, choice: &Expr) -> Option<[String; 2]> {
        fn outcomes(expr: &Expr) -> Vec<&Expr> {
            fn of_block(block: &syn::Block) -> Vec<&Expr> {
                if let [syn::Stmt::Expr(tail, None)] = &block.stmts[..] { outcomes(tail) } else { Vec::new() }
            }
            match bare(expr) {
                Expr::If(code) => of_block(&code.then_branch)
                    .into_iter()
                    .chain(code.else_branch.iter().flat_map(|(_, it)| outcomes(it)))
                    .collect(),
                Expr::Match(code) => code.arms.iter().flat_map(|arm| outcomes(&arm.body)).collect(),
                Expr::Block(code) => of_block(&code.block),
                other => vec![other],
            }
        }
        let whole = |outcome: &Expr| {
            let Expr::Reference(syn::ExprReference { mutability: Some(_), expr, .. }) = outcome else { return None };
            let place = match bare(expr) {
                Expr::Index(index) if crate::aliases::is_all(&index.index) => &*index.expr,
                place => place,
            };
            Path::of(place).filter(|_| self.is_in_loop() && self.is_shared(place)).map(|path| path.shown())
        };
        let mut wholes = outcomes(choice).into_iter().filter_map(whole);
        let first = wholes.next()?;
        let second = wholes.find(|other| *other != first)?;
        Some([first, second])
    }

    /// Whether all iterations share the whole of `place` and none assigns it, so that no call can rightly change it.
    pub(super) fn is_read_by_all(&self, place: &Expr) -> bool {
        self.key_of(place).is_some_and(|key| {
            let assigns = |expr: &&Expr| {
                matches!(expr, Expr::Assign(assign) if self.key_of(&assign.left).is_some_and(|left| key.starts_with(&left)))
            };
            self.is_in_loop() && self.is_shared(place) && !self.nodes.all.iter().any(assigns)
        })
    }

    /// Whether `place` lies in a capture that is not private.
    pub(super) fn is_shared(&self, place: &Expr) -> bool {
        self.key_around(place).is_some_and(|key| {
            matches!(key.root, Root::Outer(_)) && !self.private.iter().any(|private| key.starts_with(&private.0))
        })
    }
}
