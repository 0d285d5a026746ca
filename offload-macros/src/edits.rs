//! Copies of the user's code with some expressions replaced.
//!
//! Lowering reads the code once, and notes what the witness and the host's closure each need instead of a node. A node
//! is known by its number in a walk, which a clone shares.

use crate::{clause, prepare};
use proc_macro2::TokenStream;
use std::collections::HashMap;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, Local, Stmt};

pub type Node = u32;

/// The expressions of one piece of code, in walking order.
#[derive(Default)]
pub struct Nodes<'a> {
    pub all: Vec<&'a Expr>,
    numbers: HashMap<*const Expr, Node>,
    /// The `let`s that have no value.
    declarations: Vec<*const Local>,
}

impl<'a> Nodes<'a> {
    pub fn of(code: &'a Expr) -> Self {
        let mut nodes = Self::default();
        nodes.visit_expr(code);
        nodes
    }

    pub fn number(&self, expr: &Expr) -> Node {
        self.numbers[&std::ptr::from_ref(expr)]
    }

    pub fn declaration(&self, local: &Local) -> usize {
        self.declarations.iter().position(|known| std::ptr::eq(*known, local)).expect("it is part of the code")
    }
}

impl<'a> Visit<'a> for Nodes<'a> {
    fn visit_expr(&mut self, expr: &'a Expr) {
        self.numbers.insert(expr, self.all.len() as Node);
        self.all.push(expr);
        syn::visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &'a Local) {
        self.declarations.extend(local.init.is_none().then_some(std::ptr::from_ref(local)));
        syn::visit::visit_local(self, local);
    }
}

/// The rewritten forms of the nodes that an edit asked for.
pub type Parts = HashMap<Node, Expr>;
type Edit = Box<dyn Fn(Expr, &Parts) -> Expr>;

#[derive(Default)]
pub struct Edits {
    edits: HashMap<Node, Vec<Edit>>,
    wanted: Vec<Node>,
    after_declarations: HashMap<usize, TokenStream>,
}

impl Edits {
    /// Replaces `node`, whose children have been rewritten already. The tokens must be one operand.
    pub fn wrap(&mut self, node: Node, edit: impl Fn(Expr) -> TokenStream + 'static) {
        self.change(node, Vec::new(), move |expr, _| Expr::Verbatim(edit(expr)));
    }

    /// As [`Self::wrap`], given the rewritten forms of `parts`, which lie within `node`.
    pub fn change(&mut self, node: Node, parts: Vec<Node>, edit: impl Fn(Expr, &Parts) -> Expr + 'static) {
        self.wanted.extend(parts);
        self.edits.entry(node).or_default().push(Box::new(edit));
    }

    /// Adds statements after a `let` that has no value.
    pub fn after_declaration(&mut self, declaration: usize, statements: TokenStream) {
        self.after_declarations.insert(declaration, statements);
    }

    /// `code`, which is the node `first`, with the edits made, its directives gone and its macros restored.
    pub fn apply(&self, code: &Expr, first: Node) -> Expr {
        let mut copy = code.clone();
        Rewriter {
            edits: self,
            next: first,
            declarations: 0,
            parts: self.wanted.iter().map(|&node| (node, Expr::PLACEHOLDER)).collect(),
        }
        .visit_expr_mut(&mut copy);
        copy
    }
}

struct Rewriter<'a> {
    edits: &'a Edits,
    next: Node,
    declarations: usize,
    parts: Parts,
}

impl VisitMut for Rewriter<'_> {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        syn::visit_mut::visit_stmt_mut(self, statement);
        if let Stmt::Local(local @ Local { init: None, .. }) = statement {
            if let Some(added) = self.edits.after_declarations.get(&self.declarations) {
                *statement = Stmt::Expr(Expr::Verbatim(quote::quote!(#local #added)), Some(Default::default()));
            }
            self.declarations += 1;
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let node = self.next;
        self.next += 1;
        syn::visit_mut::visit_expr_mut(self, expr);
        clause::attributes(expr)
            .into_iter()
            .for_each(|attributes| attributes.retain(|attribute| !clause::is_directive(attribute)));
        prepare::restore_macro(expr);
        for edit in self.edits.edits.get(&node).into_iter().flatten() {
            *expr = edit(std::mem::replace(expr, Expr::PLACEHOLDER), &self.parts);
        }
        if let Some(part) = self.parts.get_mut(&node) {
            part.clone_from(expr);
        }
    }
}
