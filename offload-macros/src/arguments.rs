//! Puts a loop's arguments in braces, so that one of the wrong type is reported once.
//!
//! rustc words a mismatch by the call around it, which in the witness is a probe's. At the end of a block it is worded
//! alike in each copy of the loop, and rustc drops the repeats.

use crate::bindings::{Name, Path, bare};
use crate::edits::Nodes;
use crate::names;
use offload_compiler::builtins::families;
use quote::{ToTokens, quote_spanned};
use syn::Expr;
use syn::visit_mut::VisitMut;

/// For each argument, if `call` is a call, whether it goes in braces.
pub fn choose(call: &Expr) -> Vec<bool> {
    let (Expr::Call(syn::ExprCall { args, .. }) | Expr::MethodCall(syn::ExprMethodCall { args, .. })) = call else {
        return Vec::new();
    };
    let is_hidden = crate::methods::passed_through(call).is_some();
    args.iter().map(|arg| !is_hidden && takes_braces(call, arg)).collect()
}

/// Whether `expr` calls a method or an associated function, whose arguments and result the witness probes.
pub fn is_probed(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Call(call) => matches!(bare(&call.func), Expr::Path(path) if crate::lower::is_associated(path)),
        other => matches!(other, Expr::MethodCall(_)),
    }
}

/// It must borrow no temporary, whose life the braces would end.
fn takes_braces(call: &Expr, arg: &Expr) -> bool {
    let is_probed = is_probed(call);
    match bare(arg) {
        Expr::Lit(_) => true,
        place if Path::of(place).is_some() => is_place(place),
        Expr::Binary(_) | Expr::Cast(_) | Expr::Index(_) | Expr::Unary(_) | Expr::Field(_) => is_probed,
        Expr::Reference(reference) => is_probed && is_place(&reference.expr),
        Expr::MethodCall(_) | Expr::Call(_) => is_probed && Nodes::of(arg).all.iter().all(borrows_nothing),
        _ => false,
    }
}

fn is_place(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Index(syn::ExprIndex { expr: base, .. }) | Expr::Field(syn::ExprField { base, .. }) => is_place(base),
        other => Path::of(other).is_some_and(|path| !Name::of(&path.root).is_capitalised()),
    }
}

fn borrows_nothing(expr: &&Expr) -> bool {
    match expr {
        Expr::MethodCall(call) => is_place(&call.receiver) || families(&call.method.to_string()).float,
        Expr::Reference(reference) => is_place(&reference.expr),
        Expr::Macro(_) | Expr::Closure(_) => false,
        _ => true,
    }
}

pub fn braced(arg: Expr) -> Expr {
    let [first, _] = names::ends(&arg.to_token_stream());
    Expr::Verbatim(quote_spanned!(proc_macro2::Span::mixed_site().located_at(first)=> { #arg }))
}

/// Does so in the loop as written.
pub struct Brace;

impl VisitMut for Brace {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let chosen = choose(expr);
        syn::visit_mut::visit_expr_mut(self, expr);
        brace_chosen(expr, &chosen);
    }
}

pub fn brace_chosen(call: &mut Expr, chosen: &[bool]) {
    let (Expr::Call(syn::ExprCall { args, .. }) | Expr::MethodCall(syn::ExprMethodCall { args, .. })) = call else {
        return;
    };
    for (arg, _) in args.iter_mut().zip(chosen).filter(|(_, is_chosen)| **is_chosen) {
        *arg = braced(std::mem::replace(arg, Expr::PLACEHOLDER));
    }
}
