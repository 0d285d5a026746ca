//! Within offloaded code, writes the uses of `let next = &mut self.next;` as uses of `self.next` itself.
//!
//! A CPU thread never holds a reference to all of a written array, and a struct is captured field by field. Rust lets
//! nothing change the place while the reference lives, so each use can as well borrow it anew.

use crate::bindings::{Bindings, Name, Path, bare, last_name, track_scopes};
use crate::lower::Mode;
use crate::names::{self, has_word};
use crate::prepare;
use offload_compiler::vocabulary::{CONTAINER, SHAPE, mutates};
use proc_macro2::Ident;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Pat, Stmt, Type, TypeReference, parse_quote_spanned};

/// `code` has been prepared, and `outside` are the variables around it.
pub fn resolve(code: &mut Expr, outside: &Bindings, mode: Mode) {
    Resolver { bindings: outside.clone(), outside: outside.0.len(), mode }.visit_expr_mut(code);
}

/// Whether `index` is `..`.
pub fn is_all(index: &Expr) -> bool {
    matches!(index, Expr::Range(syn::ExprRange { start: None, end: None, .. }))
}

#[derive(Clone)]
struct Alias {
    name: Ident,
    /// The variable that it lies in.
    root: Ident,
    /// What stands for it before an index or a field, and anywhere else.
    place: Expr,
    value: Expr,
    /// Whether its type may not be that of `value`.
    is_coerced: bool,
    /// Whether it is a `&mut [T]`, where `value` may be another container.
    is_mut_slice: bool,
}

impl Alias {
    fn of(name: &Ident, value: &Expr, ty: Option<&TypeReference>, mode: Mode) -> Option<Self> {
        let is_mut_slice = ty.is_some_and(|ty| ty.mutability.is_some() && matches!(*ty.elem, Type::Slice(_)));
        let alias = |whole: &Expr, place: &Expr, value: &Expr| {
            let (name, root, is_coerced) = (name.clone(), Path::of(whole)?.root, ty.is_some());
            Some(Self { name, root, place: place.clone(), value: value.clone(), is_coerced, is_mut_slice })
        };
        match value {
            Expr::Reference(reference) => match bare(&reference.expr) {
                Expr::Index(syn::ExprIndex { expr, index, .. }) if is_all(index) && reference.mutability.is_some() => {
                    let whole = Expr::Reference(syn::ExprReference { expr: expr.clone(), ..reference.clone() });
                    Some(Self { is_coerced: true, is_mut_slice: true, ..alias(expr, expr, &whole)? })
                }
                place => alias(place, place, value),
            },
            // In a region's own statements it could be a routine, which must be called once.
            Expr::MethodCall(call) if call.method == "as_mut_slice" && mode == Mode::Loop => {
                alias(&call.receiver, value, value)
            }
            _ => alias(value, value, value).filter(|_| ty.is_some()),
        }
    }
}

struct Resolver {
    bindings: Bindings,
    outside: usize,
    mode: Mode,
}

impl Resolver {
    /// The aliases that a `let` declares, if it declares nothing else.
    fn aliases(&self, pat: &Pat, value: &Expr, ty: Option<&TypeReference>) -> Option<Vec<Alias>> {
        match (pat, bare(value)) {
            (Pat::Type(typed), _) if let Type::Reference(ty) = &*typed.ty => self.aliases(&typed.pat, value, Some(ty)),
            (Pat::Tuple(parts), Expr::Tuple(values)) if parts.elems.len() == values.elems.len() => {
                let each = parts.elems.iter().zip(&values.elems).map(|(pat, value)| self.aliases(pat, value, None));
                Some(each.collect::<Option<Vec<_>>>()?.concat())
            }
            (Pat::Struct(parts), Expr::Reference(syn::ExprReference { mutability: Some(_), expr: whole, .. }))
                if parts.path.segments.len() == 1
                    && ty.is_none()
                    && Path::of(whole).is_some_and(|it| it.steps.iter().all(Option::is_some)) =>
            {
                let each = parts.fields.iter().filter(|part| !matches!(*part.pat, Pat::Wild(_))).map(|part| {
                    let (member, span) = (&part.member, crate::lower::anchor(whole));
                    self.aliases(&part.pat, &parse_quote_spanned!(span=> &mut #whole.#member), None)
                        .filter(|_| part.attrs.is_empty())
                });
                Some(each.collect::<Option<Vec<_>>>()?.concat())
            }
            (Pat::Ident(syn::PatIdent { ident, by_ref: None, mutability: None, subpat: None, .. }), value) => {
                let alias = Alias::of(ident, value, ty, self.mode)?;
                let root = self.bindings.position(&Name::of(&alias.root));
                (root.map_or(names::is_guard(&alias.root), |at| at < self.outside) && !Name::of(ident).is_capitalised())
                    .then(|| vec![alias])
            }
            _ => None,
        }
    }

    /// `rest` without the aliases that `statement` declares, if all of their uses can do without them.
    fn without_aliases(&self, statement: &Stmt, rest: &[Stmt]) -> Option<Vec<Stmt>> {
        let Stmt::Local(syn::Local { attrs, pat, init: Some(syn::LocalInit { expr, diverge: None, .. }), .. }) =
            statement
        else {
            return None;
        };
        let aliases = self.aliases(pat, expr, None).filter(|_| attrs.is_empty())?;
        // One after the other, the second would take the first's place for a use of its own.
        let hides = |alias: &Alias| aliases.iter().any(|other| other.name != alias.name && other.root == alias.name);
        let mut rest = Block { brace_token: Default::default(), stmts: rest.into() };
        for alias in &aliases {
            let mut substitution =
                Substitution { alias, bindings: Bindings::default(), is_stuck: hides(alias), checks: Vec::new() };
            substitution.visit_block_mut(&mut rest);
            if substitution.is_stuck {
                return None;
            }
            rest.stmts.splice(..0, substitution.checks);
        }
        Some(rest.stmts)
    }
}

impl VisitMut for Resolver {
    track_scopes!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        let (outer, mut at) = (self.bindings.0.len(), 0);
        while let Some((statement, rest)) = block.stmts[at..].split_first() {
            if let Some(rest) = self.without_aliases(statement, rest) {
                block.stmts.splice(at.., rest);
            } else {
                self.visit_stmt_mut(&mut block.stmts[at]);
                at += 1;
            }
        }
        self.bindings.0.truncate(outer);
    }
}

struct Substitution<'a> {
    alias: &'a Alias,
    /// Those declared after the alias.
    bindings: Bindings,
    is_stuck: bool,
    /// Calls on the alias's own type, where the witness sees whether a user's trait hides a method.
    checks: Vec<Stmt>,
}

impl Substitution<'_> {
    fn is_alias(&self, expr: &Expr) -> bool {
        Path::of(expr).is_some_and(|Path { root, steps }| {
            steps.is_empty() && root == self.alias.name && self.bindings.0.iter().all(|it| it.name != Name::of(&root))
        })
    }

    /// Replaces `expr` by `with` if it is the alias.
    fn replace(&mut self, expr: &mut Expr, with: impl ToTokens) -> bool {
        let Some(used) = last_name(expr).filter(|_| self.is_alias(expr)) else { return false };
        let is_hidden = self.bindings.find(&Name::of(&self.alias.root)).is_some();
        self.is_stuck |= is_hidden || Name::of(used) != Name::of(&self.alias.name);
        *expr = parse_quote_spanned!(used.span()=> (#with));
        true
    }
}

impl VisitMut for Substitution<'_> {
    track_scopes!(and blocks);

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        // As for the parameters of an inlined method.
        if let Stmt::Local(local @ syn::Local { pat: Pat::Type(_), .. }) = statement
            && matches!(&local.pat, Pat::Type(typed) if matches!(*typed.ty, Type::Reference(_)))
            && let Some(init) = &mut local.init
            && self.replace(&mut init.expr, &self.alias.value)
        {
            return self.bindings.bind_local(local);
        }
        syn::visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Alias { name, root, place, value, is_coerced, is_mut_slice } = self.alias;
        let mentions = |code: &dyn ToTokens| has_word(code.to_token_stream(), &Name::of(name).text);
        let is_moved = !matches!(value, Expr::Reference(syn::ExprReference { mutability: None, .. }))
            || Path::of(place).is_none_or(|path| path.steps.contains(&None))
            || names::is_guard(root);
        if self.replace(expr, value) {
            return self.is_stuck |= is_coerced;
        }
        match expr {
            // It would take the place itself. The host has a copy only of one that is read and reached by fields.
            Expr::Closure(closure) if closure.capture.is_some() => self.is_stuck |= is_moved && mentions(closure),
            Expr::Macro(_) | Expr::Verbatim(_) => self.is_stuck |= mentions(expr),
            Expr::ForLoop(code) => self.is_stuck |= code.attrs.iter().any(|clauses| mentions(clauses)),
            _ => {}
        }
        match expr {
            Expr::Index(index) => {
                if !self.replace(&mut index.expr, place) {
                    self.visit_expr_mut(&mut index.expr);
                }
                self.visit_expr_mut(&mut index.index);
            }
            Expr::Field(field) if !is_coerced && self.is_alias(&field.base) => _ = self.replace(&mut field.base, place),
            Expr::Unary(unary)
                if matches!(unary.op, syn::UnOp::Deref(_)) && !is_coerced && self.is_alias(&unary.expr) =>
            {
                self.replace(&mut unary.expr, place);
                *expr = (*unary.expr).clone();
            }
            Expr::MethodCall(call)
                if names::is_among(&call.method, &[CONTAINER])
                    && call.method != "into_iter"
                    && self.is_alias(&call.receiver) =>
            {
                let method = call.method.clone();
                if names::is_among(&method, &[SHAPE]) {
                    // It may be within the index of a write, where nothing can be borrowed as `&mut`.
                    self.replace(&mut call.receiver, place);
                    let reference = if *is_mut_slice { quote!(&mut #place[..0]) } else { quote!(#value) };
                    self.checks
                        .push(parse_quote_spanned!(method.span()=> if false { let _ = (#reference).#method(); }));
                    self.is_stuck |= !call.args.is_empty();
                } else {
                    self.replace(&mut call.receiver, value);
                    self.is_stuck |= *is_mut_slice && !mutates(&method.to_string());
                }
                call.args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
            }
            // The name of a format argument is not a use.
            Expr::Call(call) if prepare::opened(call).is_some() => (call.args.iter_mut()).for_each(|arg| {
                self.visit_expr_mut(if let Expr::Assign(named) = arg { &mut named.right } else { arg })
            }),
            _ => syn::visit_mut::visit_expr_mut(self, expr),
        }
    }
}
