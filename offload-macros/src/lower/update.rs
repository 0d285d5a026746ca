//! The forms in which a loop may update a `reduce` or `scan` target.

use super::call::is_associated;
use super::{Lowering, anchor, operator};
use crate::bindings::{Path, bare, last_name};
use crate::names;
use offload_compiler::syntax::{BinOp, Kind, Reduction, TargetId};
use offload_compiler::vocabulary::is_atomic_update;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;
use syn::visit::Visit;

/// The part of a target that an update names.
#[derive(Clone)]
pub(super) struct Updated<'a> {
    pub id: TargetId,
    pub place: &'a Expr,
    /// The target itself within `place`, and the index and field expressions around it, innermost first.
    pub base: &'a Expr,
    pub path: Vec<&'a Expr>,
}

/// One contribution.
pub(super) struct Term<'a> {
    pub value: &'a Expr,
    /// The further operands of a chain of `&&` or `||`, each evaluated only if those before it leave the result open.
    pub chained: Vec<&'a Expr>,
    /// What `mul_add` multiplies `value` by.
    pub factor: Option<&'a Expr>,
    pub subtracts: bool,
    /// Whether `value` is the receiver of a method, and so may be a reference.
    pub is_receiver: bool,
    /// How the host applies `value` to `*total`.
    pub apply: TokenStream,
}

impl<'a> Term<'a> {
    /// A value that the runtime compares or combines itself.
    pub fn offered(value: &'a Expr) -> Self {
        Self {
            value,
            chained: Vec::new(),
            factor: None,
            subtracts: false,
            is_receiver: false,
            apply: TokenStream::new(),
        }
    }
}

/// A right side that combines the updated place with other values.
#[derive(Default)]
struct Combination<'a> {
    terms: Vec<Term<'a>>,
    /// Its mentions of the place.
    repeats: Vec<&'a Expr>,
    /// Each operator, and whether the place is on its right.
    operators: Vec<(&'a Expr, bool)>,
}

/// `*total` and `value` as the host's closure spells them, with the spans of what they stand for.
fn operands(total: &Expr, value: &Expr) -> [TokenStream; 2] {
    let ([first, last], ends) = (names::ends(&total.to_token_stream()), names::ends(&value.to_token_stream()));
    let (total, value) = (names::generated("total"), names::generated("value"));
    let total = names::call_between([first, last], quote!(::core::convert::identity), quote!(&mut *#total));
    [
        quote::quote_spanned!(first=> *#total),
        names::call_between(ends, quote!(::core::convert::identity), quote!(#value)),
    ]
}

/// If `expr` calls `mul_add`: its product, and what that is added to.
fn fused(expr: &Expr) -> Option<(Term<'_>, &Expr)> {
    let (total, value) = (names::generated("total"), names::generated("value"));
    let (operands, applied): (Vec<_>, _) = match bare(expr) {
        Expr::MethodCall(syn::ExprMethodCall { receiver, method, args, .. }) if method == "mul_add" => {
            ([&**receiver].into_iter().chain(args).collect(), quote!(#value.0.#method(#value.1, *#total)))
        }
        Expr::Call(syn::ExprCall { func, args, .. })
            if last_name(func).is_some_and(|name| name == "mul_add")
                && matches!(bare(func), Expr::Path(path) if is_associated(path)) =>
        {
            (args.iter().collect(), quote!(#func(#value.0, #value.1, *#total)))
        }
        _ => return None,
    };
    let [first, factor, rest] = operands[..] else { return None };
    Some((Term { factor: Some(factor), apply: quote!(*#total = #applied), ..Term::offered(first) }, rest))
}

fn is_lazy(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Binary(binary) if matches!(binary.op, syn::BinOp::And(_) | syn::BinOp::Or(_)))
}

pub(super) fn has_effects(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::Assign(_) | Expr::Macro(_) | Expr::Continue(_) | Expr::Break(_) => true,
                Expr::Binary(binary) => operator(&binary.op).is_some_and(|(_, assigns)| assigns),
                Expr::Reference(reference) => reference.mutability.is_some(),
                Expr::MethodCall(call) => call.method == "push" || is_atomic_update(&call.method.to_string()),
                _ => false,
            };
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}

fn applies(op: BinOp, reduction: Reduction) -> bool {
    use Reduction::*;
    matches!(
        (op, reduction),
        (BinOp::Add | BinOp::Sub, Sum)
            | (BinOp::Mul, Product)
            | (BinOp::BitAnd, And)
            | (BinOp::BitOr, Or)
            | (BinOp::BitXor, Xor)
    )
}

impl<'a> Lowering<'a> {
    /// Whether two expressions are spelt alike, and name the same variables.
    pub(super) fn same(&self, a: &Expr, b: &Expr) -> bool {
        struct Names<'e>(Vec<&'e Expr>);
        impl<'e> Visit<'e> for Names<'e> {
            fn visit_expr(&mut self, expr: &'e Expr) {
                self.0.extend(matches!(expr, Expr::Path(_)).then_some(expr));
                syn::visit::visit_expr(self, expr);
            }
        }
        let keys = |expr| {
            let mut names = Names(Vec::new());
            names.visit_expr(expr);
            names.0.into_iter().map(|name| self.key_of(name))
        };
        let are_one_path =
            Path::of(a).zip(Path::of(b)).is_some_and(|(a, b)| a.root == b.root && a.fields() == b.fields());
        (bare(a) == bare(b) || are_one_path) && keys(a).eq(keys(b))
    }

    pub(super) fn updated(&self, place: &'a Expr) -> Option<Updated<'a>> {
        let (mut base, mut path) = (place, Vec::new());
        loop {
            if let Some(id) = self
                .key_of(base)
                .and_then(|key| self.active.iter().copied().find(|&id| self.targets[id as usize].key == key))
            {
                path.reverse();
                return Some(Updated { id, place, base, path });
            }
            path.push(bare(base));
            base = match bare(base) {
                Expr::Index(index) => &index.expr,
                Expr::Field(field) => &field.base,
                _ => return None,
            };
        }
    }

    pub(super) fn update(&mut self, expr: &'a Expr) -> Option<Kind> {
        if self.active.is_empty() {
            return None;
        }
        match expr {
            Expr::Binary(binary) if let Some((op, true)) = operator(&binary.op) => {
                let updated = self.updated(&binary.left)?;
                if !applies(op, self.targets[updated.id as usize].ir.op) {
                    return Some(self.refuse_form(updated.id, expr));
                }
                let (symbol, [total, value]) = (binary.op, operands(&binary.left, &binary.right));
                let term = Term {
                    subtracts: op == BinOp::Sub,
                    apply: quote!(#total #symbol #value),
                    ..Term::offered(&binary.right)
                };
                let kind = self.contribute(expr, &updated, &[term], &[], false);
                self.check_binary(&updated, binary, false);
                Some(kind)
            }
            Expr::Assign(assign) => Some(self.assignment(expr, &self.updated(&assign.left)?, &assign.right)),
            Expr::If(code) => self.comparison(expr, code),
            _ => None,
        }
    }

    fn assignment(&mut self, expr: &'a Expr, updated: &Updated<'a>, value: &'a Expr) -> Kind {
        let target = &self.targets[updated.id as usize];
        let (is_extreme, takes_offers) =
            (matches!(target.ir.op, Reduction::Min | Reduction::Max), target.takes_offers());
        if let Some((candidate, mentions, last_wins)) = self.choice(updated, value) {
            self.note_form(updated, expr, true, last_wins);
            self.check_order(updated);
            return self.contribute(expr, updated, &[Term::offered(candidate)], &mentions, false);
        }
        let mut found = Combination::default();
        if !self.combines(updated, value, &mut found) {
            if !takes_offers {
                return self.refuse_form(updated.id, expr);
            }
            self.check_order(updated);
            return self.contribute(expr, updated, &[Term::offered(value)], &[], true);
        }
        if is_extreme {
            self.note_form(updated, expr, false, false);
        }
        let lazy = found.operators.iter().filter(|(combining, _)| is_lazy(combining)).count();
        if lazy > 0 && (has_effects(value) || lazy < found.operators.len()) {
            let name = &self.targets[updated.id as usize].ir.name;
            let message =
                format!("whether the rest of this runs depends on `{name}`, which has a value only after the loop");
            let help = "do that work first, in a `let`, and combine only its result".into();
            return self.refuse_use(updated.id, value, message, vec![help]);
        }
        if lazy > 1 {
            found.terms.sort_by_key(|term| self.node(term.value));
            found.terms[0].chained = found.terms.drain(1..).map(|term| term.value).collect();
        }
        let kind = self.contribute(expr, updated, &found.terms, &found.repeats, false);
        found.operators.into_iter().for_each(|(combining, flipped)| self.check_operator(updated, combining, flipped));
        kind
    }

    /// Has rustc confirm that offloaded code can compare the values of a `min` or `max`.
    pub(super) fn check_order(&mut self, updated: &Updated) {
        let probe = self.see(updated.place);
        self.operator_slot(probe.span(), "partial_cmp", &probe, &probe);
    }

    /// A user's type has no identity and no inverse that are known, so its values can only be added or multiplied.
    fn check_regrouping(&mut self, combining: proc_macro2::Span, total: &Ident, value: Option<&Ident>, or_enum: bool) {
        let rt = &self.rt;
        let value = value.map_or(quote!(#rt::NO_ARGUMENTS), ToTokens::to_token_stream);
        let pair = self.if_derived(total, or_enum, quote!((#total, #value)), quote!(()));
        self.require(combining, quote!(regroups), names::placed(&pair, combining));
    }

    fn check_binary(&mut self, updated: &Updated, binary: &syn::ExprBinary, flipped: bool) {
        let Some((op, assigns)) = operator(&binary.op) else { return };
        let (slot, span) = (self.binary_slot(binary, op, assigns), syn::spanned::Spanned::span(&binary.op));
        let target = &mut self.targets[updated.id as usize].ir;
        (target.combiner, target.combiner_assigns) = (slot, assigns);
        let total = self.see(updated.place);
        if flipped && op == BinOp::Mul {
            return self.require(span, quote!(commutes), names::placed(&quote!(#total), span));
        }
        // An array's elements are either summed number by number or updated in order, and both allow `-`.
        let regroups = matches!(op, BinOp::Add | BinOp::Mul) || op == BinOp::Sub && !updated.path.is_empty();
        let value = regroups.then(|| self.tie(if flipped { &binary.left } else { &binary.right }));
        self.check_regrouping(span, &total, value.as_ref(), true);
    }

    /// Has rustc confirm that the operator of an update is the one that the clause names.
    fn check_operator(&mut self, updated: &Updated, combining: &'a Expr, flipped: bool) {
        let is_routine = self.targets[updated.id as usize].ir.op == Reduction::Routine;
        let slot = match combining {
            Expr::Binary(binary) => return self.check_binary(updated, binary, flipped),
            Expr::MethodCall(call) if is_routine => {
                let probe = self.see(&call.receiver);
                Some(self.callee(combining, &call.method, &[&call.args[0]], false, |_, _| quote!(#probe)))
            }
            Expr::MethodCall(call) => {
                let probe = self.see(&call.receiver);
                self.refuse_rivals(call, &probe);
                self.require_provider(combining, call, &probe);
                if let [factor, total] = Vec::from_iter(&call.args)[..] {
                    self.callee(combining, &call.method, &[factor, total], false, |_, _| quote!(#probe));
                    self.check_regrouping(anchor(combining), &probe, None, true);
                }
                None
            }
            Expr::Call(call) if let Expr::Path(function) = bare(&call.func) => Some(if is_associated(function) {
                self.associated(combining, call, function, &Vec::from_iter(&call.args))
            } else {
                self.free_as(combining, call, function, !is_routine)
            }),
            _ => None,
        };
        if is_routine {
            self.targets[updated.id as usize].ir.combiner = slot;
            return;
        }
        let (total, span) = (self.see(updated.place), anchor(combining));
        let is_extreme = matches!(self.targets[updated.id as usize].ir.op, Reduction::Min | Reduction::Max);
        self.check_regrouping(span, &total, None, !is_extreme);
        if is_extreme {
            let rt = &self.rt;
            let unrefused = self.if_derived(&total, false, quote!(#rt::NO_ARGUMENTS), quote!(#total));
            self.require(span, quote!(has_extremes), unrefused);
        }
        if let Expr::Call(call) = combining
            && let Expr::Path(function) = bare(&call.func)
            && let Some(owner) = super::call::named_owner(function)
        {
            self.require(span, quote!(same), quote!(#owner, #total));
        }
    }

    /// Whether `expr` is the updated place combined with other values, which it adds to `found`.
    fn combines(&mut self, updated: &Updated<'a>, expr: &'a Expr, found: &mut Combination<'a>) -> bool {
        if self.same(expr, updated.place) {
            found.repeats.push(expr);
            return true;
        }
        if self.targets[updated.id as usize].ir.op == Reduction::Sum
            && let Some((term, rest)) = fused(expr)
            && self.combines(updated, rest, found)
        {
            found.terms.push(term);
            found.operators.push((bare(expr), true));
            return true;
        }
        let target = &mut self.targets[updated.id as usize];
        let named = |name: &Ident| match &target.operator.routine {
            Some(routine) => routine.segments.last().is_some_and(|last| last.ident == *name),
            None => *name == target.operator.text,
        };
        let (a, b, subtracts): (&Expr, &Expr, _) = match bare(expr) {
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
                let is_own = match op {
                    syn::BinOp::And(_) => target.ir.op == Reduction::And,
                    syn::BinOp::Or(_) => target.ir.op == Reduction::Or,
                    _ => operator(op).is_some_and(|(op, assigns)| !assigns && applies(op, target.ir.op)),
                };
                if !is_own {
                    return false;
                }
                (left, right, matches!(op, syn::BinOp::Sub(_)))
            }
            Expr::MethodCall(syn::ExprMethodCall { receiver, method, args, .. }) if args.len() == 1 => {
                let wraps = [BinOp::Add, BinOp::Sub, BinOp::Mul]
                    .into_iter()
                    .any(|op| applies(op, target.ir.op) && *method == format!("wrapping_{}", op.spelling().1));
                if !wraps && !named(method) {
                    return false;
                }
                target.ir.wraps |= wraps;
                (receiver, &args[0], method == "wrapping_sub")
            }
            Expr::Call(syn::ExprCall { func, args, .. }) if args.len() == 2 && last_name(func).is_some_and(named) => {
                (&args[0], &args[1], false)
            }
            _ => return false,
        };
        let commutes = !subtracts && target.ir.op != Reduction::Routine;
        let flipped = !self.combines(updated, a, found);
        if flipped && !(commutes && self.combines(updated, b, found)) {
            return false;
        }
        let (own, other) = if flipped { (b, a) } else { (a, b) };
        let [total, value] = operands(own, other);
        let (a, b) = if flipped { (&value, &total) } else { (&total, &value) };
        let applied = match bare(expr) {
            Expr::Binary(syn::ExprBinary { op, .. }) => quote!(#a #op #b),
            Expr::MethodCall(syn::ExprMethodCall { method, .. }) => quote!((#a).#method(#b)),
            Expr::Call(syn::ExprCall { func, .. }) => quote!(#func(#a, #b)),
            _ => unreachable!("nothing else combines"),
        };
        let total = names::generated("total");
        let is_receiver = flipped && matches!(bare(expr), Expr::MethodCall(_));
        found.terms.push(Term { subtracts, is_receiver, apply: quote!(*#total = #applied), ..Term::offered(other) });
        found.operators.push((bare(expr), flipped));
        true
    }
}
