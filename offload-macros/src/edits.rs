//! Copies of the user's code with some expressions replaced.
//!
//! Lowering reads the code once, and notes what the witness and the host's closure each need instead of a node. A node
//! is known by its number in a walk, which a clone shares.

use crate::lower::anchor;
use crate::{clause, names, prepare};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Local, Stmt};

pub type Node = u32;

/// A long block is divided into passages of statements, each with at least this many nodes.
const PASSAGE: Node = 100;

/// The expressions of one piece of code, in walking order.
#[derive(Default)]
pub struct Nodes<'a> {
    pub all: Vec<&'a Expr>,
    numbers: HashMap<*const Expr, Node>,
    /// The `let`s that have no value.
    declarations: HashMap<*const Local, usize>,
    statements: HashMap<*const Stmt, Range<Node>>,
    /// For each node, the first node of the innermost passage that holds it.
    passages: Vec<Option<Node>>,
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
        self.declarations[&std::ptr::from_ref(local)]
    }

    pub fn within(&self, statement: &Stmt) -> Range<Node> {
        self.statements[&std::ptr::from_ref(statement)].clone()
    }

    pub fn passage(&self, node: Node) -> Option<Node> {
        self.passages[node as usize]
    }
}

impl<'a> Visit<'a> for Nodes<'a> {
    fn visit_expr(&mut self, expr: &'a Expr) {
        self.numbers.insert(expr, self.all.len() as Node);
        self.all.push(expr);
        self.passages.push(None);
        syn::visit::visit_expr(self, expr);
    }

    fn visit_block(&mut self, block: &'a Block) {
        let mut passage = self.all.len() as Node;
        for statement in &block.stmts {
            let start = self.all.len() as Node;
            self.visit_stmt(statement);
            let end = self.all.len() as Node;
            self.statements.insert(statement, start..end);
            if end - passage >= PASSAGE {
                self.passages[passage as usize..].iter_mut().for_each(|inner| *inner = inner.or(Some(passage)));
                passage = end;
            }
        }
    }

    fn visit_local(&mut self, local: &'a Local) {
        let number = self.declarations.len();
        self.declarations.extend(local.init.is_none().then_some((std::ptr::from_ref(local), number)));
        syn::visit::visit_local(self, local);
    }
}

/// The rewritten forms of the nodes that an edit asked for.
pub type Parts = HashMap<Node, Expr>;
type Edit = Box<dyn Fn(Expr, &Parts) -> Expr>;

#[derive(Default)]
pub struct Edits {
    edits: HashMap<Node, Vec<Edit>>,
    wanted: HashSet<Node>,
    /// By the first node of a statement: what goes before it, and the probe whose parts are declared there.
    before_statements: HashMap<Node, TokenStream>,
    probes: HashMap<Node, (Ident, Vec<Ident>)>,
    after_declarations: HashMap<usize, TokenStream>,
}

impl Edits {
    /// Replaces `node`, whose children have been rewritten already. The tokens must be one operand.
    pub fn wrap(&mut self, node: Node, edit: impl Fn(Expr) -> TokenStream + 'static) {
        self.change(node, Vec::new(), move |expr, _| {
            let span = matches!(expr, Expr::Path(_) | Expr::Paren(_)).then(|| anchor(&expr));
            let tokens = edit(expr);
            // A generated variable takes the place of what it replaces, so that rustc drops a repeated error.
            match span
                .filter(|_| matches!(Vec::from_iter(tokens.clone().into_iter().take(2))[..], [TokenTree::Ident(_)]))
            {
                Some(span) => Expr::Verbatim(quote_spanned!(span=> (#tokens))),
                None => Expr::Verbatim(tokens),
            }
        });
    }

    /// As [`Self::wrap`], given the rewritten forms of `parts`, which lie within `node`.
    pub fn change(&mut self, node: Node, parts: Vec<Node>, edit: impl Fn(Expr, &Parts) -> Expr + 'static) {
        self.wanted.extend(parts);
        self.edits.entry(node).or_default().push(Box::new(edit));
    }

    /// Adds statements before the one that starts at `node`.
    pub fn before_statement(&mut self, node: Node, statements: TokenStream) {
        self.before_statements.entry(node).or_default().extend(statements);
    }

    /// Declares `probe`, as the next part of `whole`, before the statement that starts at `node`.
    pub fn declare_probe(&mut self, node: Node, whole: Ident, probe: Ident) {
        self.probes.entry(node).or_insert((whole, Vec::new())).1.push(probe);
    }

    /// Changes `node` before any other edit does.
    pub fn change_first(&mut self, node: Node, edit: impl Fn(Expr) -> Expr + 'static) {
        self.edits.entry(node).or_default().insert(0, Box::new(move |expr, _| edit(expr)));
    }

    /// Adds statements after a `let` that has no value.
    pub fn after_declaration(&mut self, declaration: usize, statements: TokenStream) {
        self.after_declarations.insert(declaration, statements);
    }

    /// `code`, which is the node `first`, with the edits made, its directives gone and its macros restored.
    pub fn apply(&self, code: &Expr, first: Node) -> Expr {
        let mut copy = code.clone();
        Rewriter { edits: self, next: first, declarations: 0, parts: Parts::new() }.visit_expr_mut(&mut copy);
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
    fn visit_block_mut(&mut self, block: &mut Block) {
        for mut statement in std::mem::take(&mut block.stmts) {
            let start = self.next;
            self.visit_stmt_mut(&mut statement);
            let probes = self.edits.probes.get(&start).map(|(whole, parts)| {
                let rt = names::runtime();
                quote!(let (#(#parts,)*) = #rt::answer::parts(#whole);)
            });
            let added = self.edits.before_statements.get(&start);
            if self.next > start && (probes.is_some() || added.is_some()) {
                block.stmts.push(Stmt::Expr(Expr::Verbatim(quote!(#probes #added)), Some(Default::default())));
            }
            block.stmts.push(statement);
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        syn::visit_mut::visit_stmt_mut(self, statement);
        if let Stmt::Local(local @ Local { init: None, .. }) = statement {
            if let Some(added) = self.edits.after_declarations.get(&self.declarations) {
                *statement = Stmt::Expr(Expr::Verbatim(quote!(#local #added)), Some(Default::default()));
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
        if self.edits.wanted.contains(&node) {
            self.parts.insert(node, expr.clone());
        }
    }
}
