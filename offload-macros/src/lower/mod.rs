//! Lowers syn's tree to the surface IR.
//!
//! The same walk resolves names, refuses what is outside the subset, and notes the edits that make the type witness and
//! the host's closure. The macro never guesses a type: wherever one matters, it leaves a slot that a probe fills.

mod call;
mod captures;
mod contest;
mod contribution;
mod expr;
mod lookalikes;
mod loops;
mod macros;
mod passing;
mod pattern;
mod probes;
mod providers;
mod rivals;
mod sharing;
mod statements;
mod target;
mod update;

use crate::bindings::{Bindings, Name, Path};
use crate::edits::{Edits, Node, Nodes};
use crate::errors::Errors;
use crate::names;
use crate::recursion::Callees;
pub use call::is_associated;
pub use captures::{Capture, Context, Mention};
pub use expr::operator;
pub use lookalikes::names_variant;
use offload_compiler::syntax::{self as ir, Kind, LabelId, LocalId, SlotId, TargetId};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::collections::{BTreeSet, HashMap};
use syn::Expr;
use syn::visit::Visit;
pub use target::{Target, spec_name, state_name};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Loop,
    Region,
    Routine,
}

struct Local {
    name: Name,
    ident: Ident,
    is_iterator: bool,
    /// Whether it is surely a primitive, so that its operators need no probes.
    is_primitive: bool,
    is_mut_ref: bool,
}

/// Something that `break` or `continue` might name or cross.
enum Enclosing {
    Loop {
        name: Option<Ident>,
        id: LabelId,
        is_parallel: bool,
    },
    Block {
        name: Ident,
        id: LabelId,
    },
    /// With the number of locals declared before it, and those of them that it uses.
    Closure {
        first: usize,
        captured: Vec<LocalId>,
    },
}

/// A variable or a field of one.
#[derive(Clone, PartialEq)]
pub struct Key {
    root: Root,
    fields: Vec<String>,
}

#[derive(Clone, PartialEq)]
enum Root {
    Local(LocalId),
    Outer(Name),
}

impl Key {
    pub fn starts_with(&self, other: &Self) -> bool {
        self.root == other.root && self.fields.starts_with(&other.fields)
    }
}

pub struct Lowering<'a> {
    mode: Mode,
    function: String,
    outer: &'a Bindings,
    pub nodes: Nodes<'a>,
    pub errors: &'a mut Errors,
    pub rt: TokenStream,
    locals: Vec<Local>,
    scope: Vec<LocalId>,
    /// The same locals, by their text.
    named: HashMap<String, Vec<LocalId>>,
    enclosing: Vec<Enclosing>,
    labels: LabelId,
    pub mentions: Vec<Mention>,
    pub targets: Vec<Target>,
    /// The targets of the loops around this point.
    active: Vec<TargetId>,
    /// The variables that the loops around this point make private, with the names of their copies on the host.
    private: Vec<(Key, Ident)>,
    /// Each with the passage that declares it, if one does.
    probes: Vec<(Ident, Option<Node>)>,
    /// The nodes whose values have a probe already.
    tied: HashMap<Node, Ident>,
    /// The mentions that are passed to calls, each with a probe of the parameter.
    lent: Vec<(usize, Ident)>,
    /// The variables from outside that are passed as the `&mut` that they hold.
    reborrowed: Vec<Key>,
    /// The expression that is the latest statement.
    statement: Option<Node>,
    /// Probes of the subscripts of captures, one for each variable that starts some.
    pub subscripts: Vec<(Key, Ident)>,
    /// The locals in scope where an unknown name is mentioned.
    nearby: BTreeSet<LocalId>,
    slots: SlotId,
    /// The statements that fill the slots, in order, among others that only check something.
    answers: Vec<TokenStream>,
    /// The items that the open blocks declare, which its constants may name.
    items: Vec<TokenStream>,
    /// The scope witness of each open block, and the macro contexts seen.
    scope_witness: Vec<TokenStream>,
    contexts: Vec<String>,
    pub witness: Edits,
    pub host: Edits,
    /// Whether an iteration has no loops and no calls of routines.
    pub is_light: bool,
    pub callees: Callees,
    /// Whether the expression is the arithmetic of an index.
    in_subscript: bool,
}

/// A token that stands for `expr`. Asking syn for the span would print the whole expression each time.
pub fn anchor(expr: &Expr) -> Span {
    use syn::spanned::Spanned;
    match expr {
        Expr::Assign(inner) => inner.eq_token.span,
        Expr::Binary(inner) => inner.op.span(),
        Expr::Block(inner) => inner.block.brace_token.span.open(),
        Expr::Call(inner) => anchor(&inner.func),
        Expr::Cast(inner) => inner.as_token.span,
        Expr::Closure(inner) => inner.inputs_begin.span,
        Expr::Field(inner) => inner.member.span(),
        Expr::ForLoop(inner) => inner.for_token.span,
        Expr::If(inner) => inner.if_token.span,
        Expr::Index(inner) => inner.bracket_token.span.join(),
        Expr::Loop(inner) => inner.loop_token.span,
        Expr::Match(inner) => inner.match_token.span,
        Expr::MethodCall(inner) => inner.method.span(),
        Expr::Paren(inner) => inner.paren_token.span.join(),
        Expr::Path(inner) if let Some(last) = inner.path.segments.last() => last.ident.span(),
        Expr::While(inner) => inner.while_token.span,
        other => other.span(),
    }
}

impl<'a> Lowering<'a> {
    pub fn new(mode: Mode, function: &str, outer: &'a Bindings, code: &'a Expr, errors: &'a mut Errors) -> Self {
        let mut lowering = Self {
            mode,
            function: function.into(),
            outer,
            nodes: Nodes::of(code),
            errors,
            rt: names::runtime(),
            locals: Vec::new(),
            scope: Vec::new(),
            named: HashMap::new(),
            enclosing: Vec::new(),
            labels: 0,
            mentions: Vec::new(),
            targets: Vec::new(),
            active: Vec::new(),
            private: Vec::new(),
            probes: Vec::new(),
            tied: HashMap::new(),
            lent: Vec::new(),
            reborrowed: Vec::new(),
            statement: None,
            subscripts: Vec::new(),
            nearby: BTreeSet::new(),
            slots: 0,
            answers: Vec::new(),
            items: Vec::new(),
            scope_witness: vec![TokenStream::new()],
            contexts: Vec::new(),
            witness: Edits::default(),
            host: Edits::default(),
            is_light: true,
            callees: Callees::default(),
            in_subscript: false,
        };
        lookalikes::Lookalikes { lowering: &mut lowering, statement: 0, macros: Vec::new() }.visit_expr(code);
        lowering
    }

    /// The IR, once the captures are known.
    pub fn source(&self, params: Vec<ir::Pat>, body: ir::Expr, captures: &[Capture]) -> ir::Source {
        ir::Source {
            function: self.function.clone(),
            is_region: self.is_region(),
            fast_math: false,
            locals: self.locals.iter().map(|local| names::shown(&local.ident)).collect(),
            captures: captures.iter().map(|capture| self.described(capture)).collect(),
            mentions: self.mentions.iter().map(|mention| mention.within(captures)).collect(),
            targets: self.targets.iter().map(|target| target.ir.clone()).collect(),
            borrows_receiver: false,
            mutates_receiver: false,
            params,
            body,
        }
    }

    pub fn is_region(&self) -> bool {
        self.mode == Mode::Region
    }

    fn at(&self, expr: &Expr, kind: Kind) -> ir::Expr {
        ir::Expr { node: self.nodes.number(expr), line: anchor(expr).start().line as u32, kind }
    }

    /// Reports an error, and returns something to carry on with.
    fn refuse(&mut self, tokens: impl quote::ToTokens, message: impl AsRef<str>, help: impl AsRef<str>) -> Kind {
        self.errors.report(tokens, message, [help]);
        Kind::Discard
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, items, answers) = (self.scope.len(), self.items.len(), self.answers.len());
        let callees = self.callees.free.len();
        self.scope_witness.push(TokenStream::new());
        let result = lower(self);
        for id in self.scope.drain(outer..) {
            self.named.get_mut(&self.locals[id as usize].name.text).and_then(Vec::pop);
        }
        if self.items.len() > items {
            let (items, answers) = (self.items.split_off(items), self.answers.split_off(answers));
            self.answers.push(quote!({ #(#items)* #(#answers)* }));
            // Outside the block, their paths may mean something else.
            self.callees.free.truncate(callees);
        }
        let inner = self.scope_witness.pop();
        self.note_scope(quote!({ #inner }));
        result
    }

    fn note_scope(&mut self, tokens: TokenStream) {
        if let Some(witness) = self.scope_witness.last_mut() {
            witness.extend(tokens);
        }
    }

    fn note_context(&mut self, name: &Name) {
        if !self.contexts.contains(&name.context) && !name.text.starts_with("__offload") {
            self.contexts.push(name.context.clone());
        }
    }

    pub fn declare(&mut self, ident: &Ident) -> LocalId {
        let (id, name, rt) = (self.locals.len() as LocalId, Name::of(ident), self.rt.clone());
        self.note_context(&name);
        self.named.entry(name.text.clone()).or_default().push(id);
        self.locals.push(Local {
            name,
            ident: ident.clone(),
            is_iterator: false,
            is_primitive: false,
            is_mut_ref: false,
        });
        self.scope.push(id);
        if ident != "self" {
            self.note_scope(quote!(let #ident = #rt::Tag::<#id>;));
        }
        id
    }

    /// The local that `ident` names. One of another macro context counts unless the function has a variable of this one.
    fn find_local(&self, ident: &Ident) -> Option<LocalId> {
        let name = Name::of(ident);
        let namesakes = self.named.get(&name.text)?;
        let own = namesakes.iter().rfind(|&&id| self.locals[id as usize].name == name);
        own.or_else(|| namesakes.last().filter(|_| self.outer.0.iter().all(|outer| outer.name != name))).copied()
    }

    fn use_local(&mut self, ident: &Ident, id: LocalId) -> Kind {
        self.note_context(&Name::of(ident));
        if ident != "self" {
            let rt = self.rt.clone();
            self.note_scope(quote!(#rt::resolves::<#id>(&#ident);));
        }
        for enclosing in &mut self.enclosing {
            if let Enclosing::Closure { first, captured } = enclosing
                && (id as usize) < *first
                && !captured.contains(&id)
            {
                captured.push(id);
            }
        }
        Kind::Local(id)
    }

    /// What `path` names, unless that is a constant.
    fn key(&self, path: &Path) -> Option<Key> {
        let name = Name::of(&path.root);
        let root = match self.find_local(&path.root) {
            Some(id) => Root::Local(id),
            None if self.mode == Mode::Routine || name.is_capitalised() && self.outer.find(&name).is_none() => {
                return None;
            }
            None => Root::Outer(name),
        };
        Some(Key { root, fields: path.fields() })
    }

    fn key_of(&self, expr: &Expr) -> Option<Key> {
        self.key(&Path::of(expr)?)
    }

    fn node(&self, expr: &Expr) -> Node {
        self.nodes.number(expr)
    }
}
