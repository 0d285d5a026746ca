//! Indexes a written container on the host without making references that the loop as written does not keep.
//!
//! `Index` would lend all of `v[i]` for `v[i].x`, and all of `v[a..]` for `v[a..][..n]`, while other threads write the rest.
//! The launch test counts only the references that remain.

use crate::bindings::bare;
use crate::edits::{Edits, Node, Nodes};
use crate::{names, pieces};
use offload_compiler::syntax::Independence;
use offload_compiler::vocabulary::LENGTH;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use std::collections::{HashMap, HashSet};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{BinOp, Expr, Pat};

/// Rewrites the indexing of the containers at `mentions`. For a part of an element under a checked claim, `Index` and
/// `IndexMut` still make the last step, as only they know for sure whether it writes.
pub fn index_directly(nodes: &Nodes, mentions: &[Node], claim: Independence, edits: &mut Edits) {
    let mut containers: HashSet<_> =
        mentions.iter().map(|&node| nodes.number(bare(nodes.all[node as usize]))).collect();
    // On a view, these give a view.
    let is_view = |expr: &&&Expr| {
        matches!(expr, Expr::MethodCall(call) if names::is_among(&call.method, &[&["as_slice", "as_mut_slice"]])
            && containers.contains(&nodes.number(bare(&call.receiver))))
    };
    containers.extend(Vec::from_iter(nodes.all.iter().filter(is_view).map(|view| nodes.number(view))));
    let (written, taken_apart, uses) = Default::default();
    Finder { nodes, edits, claim, containers, written, taken_apart, uses }.visit_expr(nodes.all[0]);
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
    uses: HashMap<Node, Use>,
}

/// What the code does with a place, if that needs less than all of it.
enum Use {
    /// It asks for its length.
    Measured,
    /// Patterns take it apart.
    Matched(Vec<pieces::Piece>),
}

impl Finder<'_, '_> {
    fn node(&self, expr: &Expr) -> Node {
        self.nodes.number(bare(expr))
    }

    fn take_apart(&mut self, whole: &Expr, writes: bool) {
        self.taken_apart.insert(self.node(whole));
        self.written.extend(writes.then_some(self.node(whole)));
    }

    fn match_against(&mut self, whole: &Expr, patterns: &[&Pat]) {
        let pieces: Vec<_> = patterns.iter().flat_map(|pat| pieces::of(pat)).collect();
        self.take_apart(whole, pieces.iter().any(|piece| piece.writes));
        // A run may be shorter than the pattern.
        if self.claim != Independence::Unclaimed && range_step(whole).is_none() {
            self.uses.insert(self.node(whole), Use::Matched(pieces));
        }
    }
}

impl Visit<'_> for Finder<'_, '_> {
    fn visit_local(&mut self, local: &syn::Local) {
        let pat = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
        if let (Some(init), false) = (&local.init, matches!(pat, Pat::Ident(_))) {
            self.match_against(&init.expr, &[pat]);
        }
        syn::visit::visit_local(self, local);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let node = self.nodes.number(expr);
        let writes = self.written.contains(&node);
        let chain: Vec<_> = std::iter::successors(Some(expr), |step| base_of(step)).collect();
        if let Some(steps @ 1..) = chain.iter().position(|step| self.containers.contains(&self.nodes.number(step)))
            && matches!(chain[steps - 1], Expr::Index(_))
            && let used = self.uses.remove(&node)
            && (used.is_some()
                || self.claim != Independence::Unclaimed && chain[1..steps].iter().any(|it| range_step(it).is_none()))
        {
            let writes = (writes || self.claim == Independence::Trusted).then_some(writes);
            self.edits.change_first(node, move |expr| Expr::Verbatim(claimed_part(&expr, steps, writes, &used)));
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
            Expr::Match(code) => self.match_against(&code.expr, &Vec::from_iter(code.arms.iter().map(|arm| &arm.pat))),
            Expr::Let(condition) => self.match_against(&condition.expr, &[&condition.pat]),
            Expr::MethodCall(call) if call.args.is_empty() && names::is_among(&call.method, &[LENGTH]) => {
                _ = self.uses.insert(self.node(&call.receiver), Use::Measured)
            }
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
fn claimed_part(expr: &Expr, steps: usize, writes: Option<bool>, used: &Option<Use>) -> TokenStream {
    let [first, last] = names::ends(&expr.to_token_stream());
    let rt = names::placed(&names::runtime(), first);
    let chain: Vec<_> = std::iter::successors(Some(expr), |step| base_of(step)).take(steps).collect();
    let part = chain.into_iter().rev().zip(0..).map(|step| match step {
        (Expr::Index(syn::ExprIndex { expr, index, .. }), 0) => {
            quote_spanned!(first=> #rt::host::part_at(&#expr, #index))
        }
        (Expr::Index(syn::ExprIndex { index, .. }), _) => quote_spanned!(first=> .item(#index)),
        (Expr::Field(syn::ExprField { member, .. }), _) => pieces::field(member, first),
        _ => unreachable!("only fields and indices are steps"),
    });
    match (used, writes) {
        (Some(Use::Measured), _) => quote_spanned!(first=> ({ use #rt::host::NotMeasured as _; #(#part)*.measured() })),
        (Some(Use::Matched(pieces)), _) => {
            let whole = names::generated("whole");
            let claims = pieces
                .iter()
                .map(|pieces::Piece { steps, writes }| quote_spanned!(first=> #whole.again() #steps.claimed(#writes);));
            quote_spanned!(first=> (*{ let #whole = #(#part)*; #(#claims)* #whole.unclaimed() }))
        }
        (None, Some(writes)) => quote_spanned!(first=> (*#(#part)*.claimed(#writes))),
        (None, None) => {
            let brackets = quote_spanned!(last=> [#(#part)*]);
            quote_spanned!(first=> #rt::host::lender() #brackets)
        }
    }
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
