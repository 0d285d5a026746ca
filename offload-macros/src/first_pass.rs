//! The first pass of a scan on CPU threads: the loop's body, without what needs a running value or has an effect.
//!
//! A statement that is left out stays in the text, where it cannot run, because it may be what settles a type.

use crate::edits::{Edits, Node, Nodes};
use crate::names;
use offload_compiler::host::FirstPass;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::HashSet;
use std::ops::Range;
use syn::visit::Visit;
use syn::{Block, Expr, Local, Stmt};

/// Something that can be left out.
enum Site {
    /// An expression whose value is not used.
    Unused(Node),
    /// A `let` in the block of a node, by its distance from the block's end.
    Let(Node, usize),
}

struct Slicer<'a, 'b> {
    nodes: &'a Nodes<'b>,
    pass: &'a FirstPass,
    left_out: Vec<Site>,
    /// The variables in scope that have no value in this pass.
    missing: HashSet<String>,
    /// Those that were declared with no value.
    deferred: HashSet<String>,
    has_failed: bool,
}

/// Adds the edits that turn the loop `code` into its first pass. Returns false, and adds none, if it has no such form.
pub fn leave_out(code: &Expr, nodes: &Nodes, pass: &FirstPass, edits: &mut Edits) -> bool {
    let Expr::ForLoop(header) = code else { unreachable!("only a `for` is offloaded") };
    let (left_out, missing, deferred) = Default::default();
    let mut slicer = Slicer { nodes, pass, left_out, missing, deferred, has_failed: false };
    slicer.block(code, &header.body);
    // What is unwanted and lies in no statement would run.
    let unplaced = |node: &Node| *node == 0 || span(nodes, &header.expr).contains(node);
    if slicer.has_failed || pass.unwanted.iter().any(unplaced) {
        return false;
    }
    for site in slicer.left_out {
        match site {
            Site::Unused(node) => edits.wrap(node, |expr| unreached(quote!(#expr;))),
            Site::Let(node, from_end) => edits.change_first(node, move |mut owner| {
                if let Some(statement) =
                    block_of(&mut owner).and_then(|block| block.stmts.iter_mut().nth_back(from_end))
                    && let Stmt::Local(local) = statement
                {
                    *statement = Stmt::Expr(Expr::Verbatim(without_value(local)), Some(Default::default()));
                }
                owner
            }),
        }
    }
    true
}

/// Unreachable code is type-checked but not borrow-checked, so it may use variables that have no value.
fn unreached(code: TokenStream) -> TokenStream {
    quote!(if false { loop {} #code })
}

fn without_value(local: &Local) -> TokenStream {
    let (bound, values) = (bound_by(&local.pat), names::generated("values"));
    let (made, given) =
        (unreached(quote!(#local #values = (#(#bound,)*);)), unreached(quote!((#(#bound,)*) = #values;)));
    quote!(let #values; #made #(let mut #bound;)* #given)
}

fn block_of(owner: &mut Expr) -> Option<&mut Block> {
    match owner {
        Expr::Block(code) => Some(&mut code.block),
        Expr::If(code) => Some(&mut code.then_branch),
        Expr::ForLoop(syn::ExprForLoop { body, .. })
        | Expr::While(syn::ExprWhile { body, .. })
        | Expr::Loop(syn::ExprLoop { body, .. }) => Some(body),
        _ => None,
    }
}

fn bound_by(pat: &syn::Pat) -> Vec<Ident> {
    struct Binders(Vec<Ident>);
    impl Visit<'_> for Binders {
        fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
            if !crate::bindings::Name::of(&pat.ident).is_capitalised() && !self.0.contains(&pat.ident) {
                self.0.push(pat.ident.clone());
            }
            syn::visit::visit_pat_ident(self, pat);
        }
    }
    let mut binders = Binders(Vec::new());
    binders.visit_pat(pat);
    binders.0
}

/// The nodes within `expr`, itself included.
fn span(nodes: &Nodes, expr: &Expr) -> Range<Node> {
    nodes.number(expr)..nodes.number(expr) + Nodes::of(expr).all.len() as Node
}

fn variable(expr: &Expr) -> Option<String> {
    if let Expr::Path(path) = expr { path.path.get_ident().map(Ident::to_string) } else { None }
}

impl Slicer<'_, '_> {
    fn block(&mut self, owner: &Expr, block: &Block) {
        let outer = self.missing.clone();
        for (at, statement) in block.stmts.iter().enumerate() {
            match statement {
                Stmt::Local(local) => {
                    self.local(local, Site::Let(self.nodes.number(owner), block.stmts.len() - 1 - at))
                }
                Stmt::Expr(expr, semicolon) => self.unused(expr, semicolon.is_none()),
                _ => {}
            }
        }
        self.missing.retain(|name| self.deferred.contains(name));
        self.missing.extend(outer);
    }

    fn local(&mut self, local: &Local, site: Site) {
        let names = bound_by(&local.pat).into_iter().map(|name| name.to_string());
        let Some(init) = &local.init else { return self.deferred.extend(names) };
        let last = init.diverge.as_ref().map_or(&init.expr, |otherwise| &otherwise.1);
        let within = self.nodes.number(&init.expr)..span(self.nodes, last).end;
        if self.cannot_run(within.clone()) {
            self.drop_site(site, within);
            self.missing.extend(names);
        } else {
            names.for_each(|name| _ = self.missing.remove(&name));
        }
    }

    /// `is_unit` says that `expr` surely has no value, so that its branches have none either.
    fn unused(&mut self, expr: &Expr, is_unit: bool) {
        let (node, within) = (self.nodes.number(expr), span(self.nodes, expr));
        let (head, block, branches): (Option<&Expr>, _, Vec<&Expr>) = match expr {
            Expr::If(code) if is_unit || code.else_branch.is_none() => {
                (Some(&code.cond), Some(&code.then_branch), code.else_branch.iter().map(|branch| &*branch.1).collect())
            }
            Expr::Match(code) if is_unit => (None, None, code.arms.iter().map(|arm| &*arm.body).collect()),
            Expr::Block(code) if is_unit => (None, Some(&code.block), Vec::new()),
            Expr::ForLoop(code) => (Some(&code.expr), Some(&code.body), Vec::new()),
            Expr::While(code) => (Some(&code.cond), Some(&code.body), Vec::new()),
            Expr::Loop(code) if is_unit => (None, Some(&code.body), Vec::new()),
            _ => (None, None, Vec::new()),
        };
        let spans: Vec<_> = branches.iter().map(|branch| span(self.nodes, branch)).collect();
        let end = if block.is_some() { head.map_or(node + 1, |head| span(self.nodes, head).end) } else { within.end };
        if (node..end).any(|own| spans.iter().all(|branch| !branch.contains(&own)) && self.cannot_run(own..own + 1)) {
            return self.drop_site(Site::Unused(node), within);
        }
        block.into_iter().for_each(|block| self.block(expr, block));
        branches.into_iter().for_each(|branch| self.unused(branch, true));
    }

    fn variables(&self, within: Range<Node>) -> impl Iterator<Item = String> {
        within.filter_map(|node| variable(self.nodes.all[node as usize]))
    }

    fn cannot_run(&self, within: Range<Node>) -> bool {
        self.pass.unwanted.iter().any(|node| within.contains(node))
            || self.variables(within).any(|name| self.missing.contains(&name))
    }

    fn drop_site(&mut self, site: Site, within: Range<Node>) {
        self.has_failed |=
            self.pass.wanted.iter().any(|(node, owner)| within.contains(node) && !within.contains(owner));
        let assigned = within.filter_map(|node| {
            if let Expr::Assign(assign) = self.nodes.all[node as usize] { Some(&*assign.left) } else { None }
        });
        let unassigned: Vec<_> = assigned
            .flat_map(|left| self.variables(span(self.nodes, left)))
            .filter(|name| self.deferred.contains(name))
            .collect();
        self.missing.extend(unassigned);
        self.left_out.push(site);
    }
}
