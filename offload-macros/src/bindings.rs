//! Variables and the paths through their fields.

use crate::names;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Expr, FnArg, Member, Pat, ReceiverKind, Signature, Type, UnOp};

pub const PRIMITIVES: &[&str] = &[
    "bool", "char", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize", "f16",
    "f32", "f64",
];

/// An identifier's text and its macro context.
///
/// Only a span's debug text shows the context. If that ever changes, names are told apart less well here, and the scope
/// witness turns any wrong guess into a compile error.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub text: String,
    pub context: String,
}

impl Name {
    pub fn of(ident: &Ident) -> Self {
        let span = format!("{:?}", ident.span());
        let context = span.split_once(' ').map_or(&*span, |(context, _)| context).into();
        Self { text: ident.to_string().replace("r#", ""), context }
    }

    pub fn is_capitalised(&self) -> bool {
        self.text.starts_with(char::is_uppercase)
    }
}

#[derive(Clone)]
pub struct Binding {
    pub name: Name,
    pub is_mut: bool,
    /// Whether it is seen to hold a `&mut`.
    pub is_mut_ref: bool,
    /// Whether it is seen to be a shared reference, or an array without `mut`.
    pub is_frozen: bool,
    /// Whether it is seen to be a primitive or a shared reference.
    pub is_copy: bool,
    /// Whether it is seen to be a range, or comes from a call that may make one.
    pub may_be_range: bool,
    /// Its pattern and type, while it has been declared but not yet assigned.
    pub unassigned: Option<Pat>,
}

/// The variables in scope, innermost last.
#[derive(Clone, Default)]
pub struct Bindings(pub Vec<Binding>);

impl Bindings {
    pub fn of(signature: &Signature) -> Self {
        let mut bindings = Self::default();
        for input in &signature.inputs {
            match input {
                FnArg::Typed(typed) => {
                    bindings.bind(&typed.pat, is_mut_ref(&typed.ty));
                    bindings.classify(&typed.pat, Some(&typed.ty), None);
                }
                FnArg::Receiver(receiver) => bindings.0.push(Binding {
                    name: Name::of(&Ident::new("self", receiver.self_token.span)),
                    is_mut: receiver.mutability.is_some(),
                    is_mut_ref: matches!(receiver.kind, ReceiverKind::Reference(_, _, Some(_))),
                    is_frozen: matches!(receiver.kind, ReceiverKind::Reference(_, _, None)),
                    is_copy: matches!(receiver.kind, ReceiverKind::Reference(_, _, None)),
                    may_be_range: false,
                    unassigned: None,
                }),
            }
        }
        bindings
    }

    pub fn bind(&mut self, pat: &Pat, holds_mut_ref: bool) {
        struct Binder<'a>(&'a mut Bindings, bool);
        impl Visit<'_> for Binder<'_> {
            fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
                let is_mut = pat.mutability.is_some() && pat.by_ref.is_none();
                self.0.0.push(Binding {
                    name: Name::of(&pat.ident),
                    is_mut,
                    is_mut_ref: self.1,
                    is_frozen: false,
                    is_copy: false,
                    may_be_range: false,
                    unassigned: None,
                });
                syn::visit::visit_pat_ident(self, pat);
            }

            fn visit_expr(&mut self, _: &Expr) {}
        }
        Binder(self, holds_mut_ref || matches!(pat, Pat::Type(typed) if is_mut_ref(&typed.ty))).visit_pat(pat);
    }

    /// Notes what its type or its value shows about the variable that `pat` has just bound.
    fn classify(&mut self, pat: &Pat, ty: Option<&Type>, value: Option<&Expr>) {
        match (pat, self.0.last_mut()) {
            (Pat::Type(typed), _) => self.classify(&typed.pat, Some(&typed.ty), value),
            (Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, .. }), Some(binding)) => {
                binding.may_be_range = match (ty, value.map(bare)) {
                    (Some(Type::Path(ty)), _) => ty.path.segments.last().is_some_and(|last| last.ident == "Range"),
                    (None, Some(Expr::MethodCall(call))) => !names::is_among(&call.method, &[&["collect", "to_vec"]]),
                    (_, value) => matches!(value, Some(Expr::Range(_) | Expr::Call(_))),
                };
                (binding.is_frozen, binding.is_copy) = match (ty, value.map(bare)) {
                    (Some(Type::Reference(syn::TypeReference { mutability: None, .. })), _)
                    | (None, Some(Expr::Reference(syn::ExprReference { mutability: None, .. }))) => (true, true),
                    (Some(Type::Array(_)), _) | (_, Some(Expr::Array(_) | Expr::Repeat(_))) => (!binding.is_mut, false),
                    (Some(Type::Path(ty)), _) => (false, PRIMITIVES.iter().any(|name| ty.path.is_ident(name))),
                    (None, Some(Expr::MethodCall(call))) => (false, call.method == "len"),
                    (None, Some(Expr::Lit(_) | Expr::Cast(_) | Expr::Binary(_))) => (false, true),
                    _ => (false, false),
                }
            }
            _ => {}
        }
    }

    pub fn bind_local(&mut self, local: &syn::Local) {
        let first = self.0.len();
        self.bind(&local.pat, local.init.as_ref().is_some_and(|init| is_mut_borrow(&init.expr)));
        self.classify(&local.pat, None, local.init.as_ref().map(|init| &*init.expr));
        if let ([binding], None) = (&mut self.0[first..], &local.init) {
            binding.unassigned = Some(local.pat.clone());
        }
    }

    /// The binding that `name` means: one of its own context, if there is one.
    pub fn position(&self, name: &Name) -> Option<usize> {
        self.0
            .iter()
            .rposition(|binding| binding.name == *name)
            .or_else(|| self.0.iter().rposition(|binding| binding.name.text == name.text))
    }

    pub fn find(&self, name: &Name) -> Option<&Binding> {
        self.position(name).map(|at| &self.0[at])
    }
}

pub fn is_mut_ref(ty: &Type) -> bool {
    matches!(ty, Type::Reference(reference) if reference.mutability.is_some())
}

pub fn is_mut_borrow(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Reference(reference) if reference.mutability.is_some())
}

/// `expr` without its parentheses.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        expr => expr,
    }
}

/// The last name of `expr`, if it is a path.
pub fn last_name(expr: &Expr) -> Option<&Ident> {
    if let Expr::Path(path) = bare(expr) { path.path.segments.last().map(|last| &last.ident) } else { None }
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => ident.to_string().replace("r#", ""),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// A variable, or a field within one, through any `*`.
#[derive(Clone)]
pub struct Path {
    pub root: Ident,
    /// A field, or `None` for a `*`.
    pub steps: Vec<Option<Member>>,
}

impl Path {
    pub fn of(expr: &Expr) -> Option<Self> {
        let (base, step) = match bare(expr) {
            Expr::Path(path) if path.qself.is_none() => {
                return path.path.get_ident().map(|root| Self { root: root.clone(), steps: Vec::new() });
            }
            Expr::Field(field) => (&field.base, Some(field.member.clone())),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => (&unary.expr, None),
            _ => return None,
        };
        let mut path = Self::of(base)?;
        path.steps.push(step);
        Some(path)
    }

    pub fn fields(&self) -> Vec<String> {
        self.steps.iter().flatten().map(member_name).collect()
    }

    /// As messages give it.
    pub fn shown(&self) -> String {
        std::iter::once(names::shown(&self.root)).chain(self.fields()).collect::<Vec<_>>().join(".")
    }

    /// The steps that follow its first `fields` fields, applied to `base`. A `*` among them adds nothing to a value.
    pub fn rest(&self, fields: usize, base: TokenStream) -> TokenStream {
        let members = self.steps.iter().flatten().skip(fields);
        quote!(#base #(.#members)*)
    }
}

impl ToTokens for Path {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let span = self.root.span();
        tokens.extend(self.steps.iter().fold(self.root.to_token_stream(), |base, step| match step {
            Some(member) => quote::quote_spanned!(span=> #base.#member),
            None => quote::quote_spanned!(span=> (*#base)),
        }));
    }
}

/// Gives a `VisitMut` the methods that keep its `bindings` in step with Rust's scopes. Without `and blocks`, it visits
/// blocks in its own way.
macro_rules! track_scopes {
    (and blocks) => {
        track_scopes!();

        fn visit_block_mut(&mut self, block: &mut syn::Block) {
            let outer = self.bindings.0.len();
            syn::visit_mut::visit_block_mut(self, block);
            self.bindings.0.truncate(outer);
        }
    };
    () => {
        fn visit_item_mut(&mut self, _: &mut syn::Item) {}

        fn visit_local_mut(&mut self, local: &mut syn::Local) {
            local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
            self.bindings.bind_local(local);
        }

        fn visit_expr_let_mut(&mut self, condition: &mut syn::ExprLet) {
            self.visit_expr_mut(&mut condition.expr);
            self.bindings.bind(&condition.pat, false);
        }

        fn visit_expr_if_mut(&mut self, code: &mut syn::ExprIf) {
            let outer = self.bindings.0.len();
            self.visit_expr_mut(&mut code.cond);
            self.visit_block_mut(&mut code.then_branch);
            self.bindings.0.truncate(outer);
            code.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        }

        fn visit_expr_while_mut(&mut self, code: &mut syn::ExprWhile) {
            let outer = self.bindings.0.len();
            syn::visit_mut::visit_expr_while_mut(self, code);
            self.bindings.0.truncate(outer);
        }

        fn visit_expr_for_loop_mut(&mut self, code: &mut syn::ExprForLoop) {
            let outer = self.bindings.0.len();
            self.visit_expr_mut(&mut code.expr);
            self.bindings.bind(&code.pat, false);
            self.visit_block_mut(&mut code.body);
            self.bindings.0.truncate(outer);
        }

        fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
            let outer = self.bindings.0.len();
            closure.inputs.iter().for_each(|input| self.bindings.bind(input, false));
            self.visit_expr_mut(&mut closure.body);
            self.bindings.0.truncate(outer);
        }

        fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
            let outer = self.bindings.0.len();
            self.bindings.bind(&arm.pat, false);
            syn::visit_mut::visit_arm_mut(self, arm);
            self.bindings.0.truncate(outer);
        }
    };
}
pub(crate) use track_scopes;
