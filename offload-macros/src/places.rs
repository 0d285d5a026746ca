//! Indexes a written container on the host without making references that the loop as written does not keep.
//!
//! `Index` would lend all of `v[i]` for `v[i].x`, and all of `v[a..]` for `v[a..][..n]`, while other threads write the rest.
//! The launch test counts only the references that remain.

use crate::bindings::bare;
use crate::edits::{Edits, Node, Nodes};
use crate::names;
use offload_compiler::syntax::Independence;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use std::collections::HashSet;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{BinOp, Expr, Pat};

/// Rewrites the indexing of the containers at `mentions`. For a part of an element under a checked claim, `Index` and
/// `IndexMut` still make the last step, as only they know for sure whether it writes.
pub fn index_directly(nodes: &Nodes, mentions: &[Node], claim: Independence, edits: &mut Edits) {
    let containers = mentions.iter().map(|&node| nodes.number(bare(nodes.all[node as usize]))).collect();
    let (written, taken_apart) = Default::default();
    Finder { nodes, edits, claim, containers, written, taken_apart }.visit_expr(nodes.all[0]);
}

struct Finder<'a, 'b> {
    nodes: &'a Nodes<'b>,
    edits: &'a mut Edits,
    claim: Independence,
    containers: HashSet<Node>,
    /// The places that are assigned or borrowed exclusively, wholly or in part.
    written: HashSet<Node>,
    /// The places of which only a part may be used.
    taken_apart: HashSet<Node>,
}

impl Finder<'_, '_> {
    fn node(&self, expr: &Expr) -> Node {
        self.nodes.number(bare(expr))
    }

    fn take_apart(&mut self, whole: &Expr, writes: bool) {
        self.taken_apart.insert(self.node(whole));
        self.written.extend(writes.then_some(self.node(whole)));
    }
}

impl Visit<'_> for Finder<'_, '_> {
    fn visit_local(&mut self, local: &syn::Local) {
        let pat = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
        if let (Some(init), false) = (&local.init, matches!(pat, Pat::Ident(_))) {
            self.take_apart(&init.expr, borrows_exclusively(pat));
        }
        syn::visit::visit_local(self, local);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let node = self.nodes.number(expr);
        let writes = self.written.contains(&node);
        let chain: Vec<_> = std::iter::successors(Some(expr), |step| base_of(step)).collect();
        if let Some(steps @ 2..) = chain.iter().position(|step| self.containers.contains(&self.nodes.number(step)))
            && matches!(chain[steps - 1], Expr::Index(_))
            && chain[1..steps].iter().any(|step| range_step(step).is_none())
            && self.claim != Independence::Unclaimed
        {
            let writes = (writes || self.claim == Independence::Trusted).then_some(writes);
            self.edits.change_first(node, move |expr| Expr::Verbatim(claimed_part(&expr, steps, writes)));
            return chain[..steps].iter().for_each(|step| {
                if let Expr::Index(step) = step {
                    self.visit_expr(&step.index)
                }
            });
        }
        match expr {
            Expr::Assign(syn::ExprAssign { left: place, .. })
            | Expr::Reference(syn::ExprReference { expr: place, mutability: Some(_), .. }) => {
                _ = self.written.insert(self.node(place))
            }
            Expr::Binary(binary) if assigns(&binary.op) => _ = self.written.insert(self.node(&binary.left)),
            Expr::Field(field) => self.take_apart(&field.base, writes),
            Expr::Match(code) => self.take_apart(&code.expr, code.arms.iter().any(|arm| borrows_exclusively(&arm.pat))),
            Expr::Let(condition) => self.take_apart(&condition.expr, borrows_exclusively(&condition.pat)),
            Expr::Index(index) => {
                let steps: Vec<_> = std::iter::successors(Some(index), |step| range_step(&step.expr)).collect();
                if self.containers.contains(&self.node(&steps[steps.len() - 1].expr)) {
                    let is_raw = self.taken_apart.contains(&node);
                    if is_raw || steps.len() > 1 {
                        self.edits.change_first(node, move |expr| Expr::Verbatim(place(&expr, is_raw, writes)));
                    }
                    return steps.iter().for_each(|step| self.visit_expr(&step.index));
                }
                self.take_apart(&index.expr, writes);
            }
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
    }
}

/// An element holds no references, so only a `ref mut` can write to it through a pattern.
fn borrows_exclusively(pat: &Pat) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
            self.0 |= pat.by_ref.is_some() && pat.mutability.is_some();
            syn::visit::visit_pat_ident(self, pat);
        }
    }
    let mut finder = Finder(false);
    finder.visit_pat(pat);
    finder.0
}

fn assigns(op: &BinOp) -> bool {
    let text = op.to_token_stream().to_string();
    text.ends_with('=') && !["==", "!=", "<=", ">="].contains(&&*text)
}

/// `expr`, if it is `base[a..b]`.
fn range_step(expr: &Expr) -> Option<&syn::ExprIndex> {
    match bare(expr) {
        Expr::Index(index) if matches!(bare(&index.index), Expr::Range(_)) => Some(index),
        _ => None,
    }
}

/// What `expr` is a field or an element of.
fn base_of(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Field(syn::ExprField { base, .. }) | Expr::Index(syn::ExprIndex { expr: base, .. }) => Some(bare(base)),
        _ => None,
    }
}

/// The place `expr`, which lies `steps` fields and indices into a view, claimed without the rest of its element.
/// Unless `writes` says how, rustc decides.
fn claimed_part(expr: &Expr, steps: usize, writes: Option<bool>) -> TokenStream {
    let ([first, last], at) = (names::ends(&expr.to_token_stream()), names::generated("place"));
    let rt = names::placed(&names::runtime(), first);
    let chain: Vec<_> = std::iter::successors(Some(expr), |step| base_of(step)).take(steps).collect();
    let part = chain.into_iter().rev().zip(0..).map(|step| match step {
        (Expr::Index(syn::ExprIndex { expr, index, .. }), 0) => {
            quote_spanned!(first=> #rt::host::part_at(&#expr, #index))
        }
        (Expr::Index(syn::ExprIndex { index, .. }), _) => quote_spanned!(first=> .item(#index)),
        (Expr::Field(syn::ExprField { member, .. }), _) => {
            quote_spanned!(first=> .field(|#at| &raw mut (*#at).#member))
        }
        _ => unreachable!("only fields and indices are steps"),
    });
    if let Some(writes) = writes {
        return quote_spanned!(first=> (*#(#part)*.claimed(#writes)));
    }
    let brackets = quote_spanned!(last=> [#(#part)*]);
    quote_spanned!(first=> #rt::host::lender() #brackets)
}

/// The view at the root of the indexing `expr`, and one position for all of its steps.
fn flatten(expr: &Expr) -> (&Expr, TokenStream) {
    let Expr::Index(index) = bare(expr) else { unreachable!("only indexing is flattened") };
    let position = &index.index;
    if range_step(&index.expr).is_none() {
        return (&index.expr, position.to_token_stream());
    }
    let ((view, run), rt) = (flatten(&index.expr), names::placed(&names::runtime(), position.span()));
    (view, quote_spanned!(position.span()=> #rt::host::Within(#run, #position)))
}

fn place(expr: &Expr, is_raw: bool, writes: bool) -> TokenStream {
    let ((view, position), [first, last]) = (flatten(expr), names::ends(&expr.to_token_stream()));
    if !is_raw {
        return quote_spanned!(last=> #view[#position]);
    }
    let rt = names::placed(&names::runtime(), first);
    let (cells, brackets) =
        (quote_spanned!(first=> #rt::host::cells(&#view, #writes)), quote_spanned!(last=> [#position]));
    quote_spanned!(first=> (*#cells #brackets.get()))
}
