//! Loops, their directives, and jumps.

use super::{Context, Enclosing, Lowering, Mode};
use crate::bindings::{Name, Path, bare};
use crate::clause::Clauses;
use crate::names;
use offload_compiler::syntax::{self as ir, Kind, LabelId};
use quote::{ToTokens, quote};
use syn::Expr;

impl<'a> Lowering<'a> {
    fn label(&mut self) -> LabelId {
        self.labels += 1;
        self.labels
    }

    fn in_loop<T>(
        &mut self,
        label: &Option<syn::Label>,
        is_parallel: bool,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (LabelId, T) {
        let id = self.label();
        self.enclosing.push(Enclosing::Loop {
            name: label.as_ref().map(|label| label.name.ident.clone()),
            id,
            is_parallel,
        });
        let result = self.scoped(lower);
        self.enclosing.pop();
        (id, result)
    }

    pub(super) fn labelled_block(&mut self, site: &Expr, block: &'a syn::ExprBlock) -> Kind {
        self.refuse_directives(&block.attrs);
        let id = block.label.as_ref().map(|label| {
            let id = self.label();
            self.enclosing.push(Enclosing::Block { name: label.name.ident.clone(), id });
            id
        });
        let mut kind = self.block(site, &block.block).kind;
        if let (Kind::Block { label, .. }, Some(_)) = (&mut kind, id) {
            self.enclosing.pop();
            *label = id;
        }
        kind
    }

    pub(super) fn flow(&mut self, expr: &'a Expr) -> Kind {
        match expr {
            Expr::ForLoop(code) => {
                self.is_light = false;
                let clauses = Clauses::of(&code.attrs, self.errors);
                self.refuse_directives(
                    &code
                        .attrs
                        .iter()
                        .filter(|attribute| !crate::clause::is_directive(attribute))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
                let misplaced = clauses
                    .iter()
                    .flat_map(|clauses| &clauses.written)
                    .find(|name| ["data", "region", "if", "fast_math"].contains(&&*name.to_string()));
                if self.mode == Mode::Routine && clauses.is_some() {
                    self.refuse(
                        &code.attrs[0],
                        "a routine cannot hold offloaded loops",
                        "remove the directive, or move the loop into the code that calls the routine",
                    );
                } else if let Some(name) = misplaced {
                    self.refuse(
                        name,
                        format!("`{name}` applies to a whole launch, and this loop is within one"),
                        "move it to the outermost directive",
                    );
                }
                self.for_loop(expr, code, clauses.as_ref())
            }
            Expr::While(syn::ExprWhile { attrs, label, body, .. })
            | Expr::Loop(syn::ExprLoop { attrs, label, body, .. }) => {
                self.is_light = false;
                self.refuse_directives(attrs);
                let condition = if let Expr::While(code) = expr { Some(&*code.cond) } else { None };
                let (label, (condition, body)) = self.in_loop(label, false, |this| {
                    (condition.map(|condition| this.boxed(condition)), this.block(expr, body))
                });
                Kind::Loop { label, condition, body: body.into() }
            }
            Expr::Break(jump) => {
                let value = jump.expr.as_ref().map(|value| self.boxed(value));
                self.jump(expr, &jump.label, "break").map_or(Kind::Discard, |label| Kind::Break(label, value))
            }
            Expr::Continue(jump) => self.jump(expr, &jump.label, "continue").map_or(Kind::Discard, Kind::Continue),
            _ if self.mode != Mode::Routine
                && !self.enclosing.iter().any(|enclosing| matches!(enclosing, Enclosing::Closure { .. })) =>
            {
                let (word, tokens) = if let Expr::Try(attempt) = expr {
                    ("?", attempt.question_token.to_token_stream())
                } else {
                    ("return", expr.to_token_stream())
                };
                self.refuse_leaving(tokens, word)
            }
            Expr::Try(attempt) => Kind::Try(self.boxed(&attempt.expr)),
            Expr::Return(exit) => Kind::Return(exit.expr.as_ref().map(|value| self.boxed(value))),
            _ => unreachable!("not a loop or a jump"),
        }
    }

    fn refuse_leaving(&mut self, tokens: impl ToTokens, word: &str) -> Kind {
        if self.enclosing.iter().any(|enclosing| matches!(enclosing, Enclosing::Loop { is_parallel: true, .. })) {
            let help = [
                "to skip the rest of one iteration, write `continue`",
                "to find the first iteration that meets a condition, write `first = first.min(i);` under `reduce(min: first)`, and act on it after the loop",
            ];
            self.errors.report(
                tokens,
                format!("`{word}` would stop an offloaded loop, whose later iterations may have run already"),
                help,
            );
            return Kind::Discard;
        }
        self.refuse(
            tokens,
            format!("`{word}` would leave a region from the GPU"),
            "set a flag and `break` out of the region's own loop, then act on the flag after the region",
        )
    }

    fn jump(&mut self, expr: &Expr, label: &Option<syn::Lifetime>, word: &str) -> Option<LabelId> {
        let is = |name: &syn::Ident, label: &syn::Lifetime| Name::of(name) == Name::of(&label.ident);
        for enclosing in self.enclosing.iter().rev() {
            match (enclosing, label) {
                (Enclosing::Loop { name, id, is_parallel }, _)
                    if label.as_ref().is_none_or(|label| name.as_ref().is_some_and(|name| is(name, label)))
                        && !(*is_parallel && word == "break") =>
                {
                    return Some(*id);
                }
                (Enclosing::Block { name, id }, Some(label)) if is(name, label) => return Some(*id),
                (Enclosing::Loop { is_parallel: true, .. } | Enclosing::Closure { .. }, _) => break,
                _ => {}
            }
        }
        self.refuse_leaving(expr, &label.as_ref().map_or(word.into(), |label| format!("{word} {label}")));
        None
    }

    pub fn for_loop(&mut self, expr: &'a Expr, code: &'a syn::ExprForLoop, clauses: Option<&Clauses>) -> Kind {
        let iterator = self.expr_in(&code.expr, Context::Receiver);
        let counts = matches!(bare(&code.expr), Expr::Range(_));
        let (active, private) = (self.active.len(), self.private.len());
        let mut directive = clauses.map(|clauses| self.directive(expr, clauses));
        let (label, (pat, body)) = self.in_loop(&code.label, clauses.is_some(), |this| {
            let pat = this.pattern(&code.pat, false);
            if let (ir::Pat::Bind { local, .. }, true) = (&pat, counts) {
                this.locals[*local as usize].is_primitive = true;
            }
            (pat, this.block(expr, &code.body))
        });
        self.close_targets(active);
        self.private.truncate(private);
        directive
            .iter_mut()
            .for_each(|directive| directive.targets.retain(|&target| self.targets[target as usize].is_updated));
        Kind::For(ir::For { label, pat, iterator, body, directive }.into())
    }

    /// The outermost loop of the code, whose attributes have been read already.
    pub fn outermost(&mut self, expr: &'a Expr, clauses: &Clauses) -> ir::Expr {
        let Expr::ForLoop(code) = expr else { unreachable!("only a `for` is offloaded") };
        let kind = self.for_loop(expr, code, Some(clauses));
        self.at(expr, kind)
    }

    fn directive(&mut self, site: &'a Expr, clauses: &Clauses) -> ir::Directive {
        let targets = clauses.targets.iter().filter_map(|target| self.open_target(site, target)).collect();
        let (mut private, mut copies, mut refills) = (Vec::new(), Vec::new(), Vec::new());
        for place in &clauses.private {
            let Some((key, path)) = Path::of(place).and_then(|path| Some((self.key(&path)?, path))) else {
                self.refuse(place, "`private` takes variables, and this is a constant", "copy it to a variable first");
                continue;
            };
            let kind = self.variable(site, &path, key.clone(), Context::Named);
            private.push(self.at(site, kind));
            let original = self
                .private
                .iter()
                .rev()
                .find(|outer| outer.0 == key)
                .map_or(path.to_token_stream(), |outer| outer.1.to_token_stream());
            let copy = names::generated(format!("private{}", self.private.len()));
            copies.push(quote!(let mut #copy = #original.to_owned();));
            refills.push(quote!(#original.clone_into(&mut #copy);));
            self.private.push((key, copy));
        }
        self.is_light &= private.is_empty();
        if !copies.is_empty() {
            self.host.change(self.node(site), Vec::new(), move |mut code, _| {
                let statement = |tokens| syn::Stmt::Expr(Expr::Verbatim(tokens), Some(Default::default()));
                if let Expr::ForLoop(code) = &mut code {
                    code.body.stmts.insert(0, statement(quote!(#(#refills)*)));
                }
                // The copies are made outside the loop, so that its iterations reuse their memory.
                let stmts = vec![statement(quote!(#(#copies)*)), syn::Stmt::Expr(code, None)];
                Expr::Block(syn::ExprBlock {
                    attrs: Vec::new(),
                    label: None,
                    block: syn::Block { brace_token: Default::default(), stmts },
                })
            });
        }
        ir::Directive { targets, private, collapse: clauses.collapse, independence: clauses.independence }
    }
}
