//! The forms in which a loop may update a `reduce` or `scan` target. Any other use of a `reduce` target is an error.

use super::{Context, Key, Lowering, Mode, Root, anchor, operator};
use crate::bindings::{Path, bare, member_name};
use crate::clause::{self, Operator};
use crate::edits::Node;
use crate::names;
use offload_compiler::syntax::{self as ir, BinOp, Kind, Reduction, TargetId};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Expr, Stmt};

pub struct Target {
    pub ir: ir::Target,
    pub key: Key,
    /// Whether the clause is on the loop that the host launches.
    pub is_outermost: bool,
    pub is_updated: bool,
    pub companions: Vec<Key>,
    operator: Operator,
    /// As the clause spells it.
    place: Expr,
    is_refused: bool,
    /// Whether the updates of a `min` or `max` are comparisons, once one has been seen.
    compares: Option<bool>,
    /// The mentions from before its loop, and those of its companions.
    first_mention: usize,
    companion_mentions: Vec<usize>,
}

/// The host's variable for a target's state.
pub fn state_name(target: TargetId) -> Ident {
    names::generated(format!("target{target}"))
}

/// The constant that describes a target to the host.
pub fn spec_name(target: TargetId) -> Ident {
    Ident::new(&format!("__OFFLOAD_TARGET_{target}"), proc_macro2::Span::call_site())
}

/// The part of a target that an update names.
#[derive(Clone)]
struct Updated<'a> {
    id: TargetId,
    place: &'a Expr,
    /// The target itself within `place`, and the index and field expressions around it, innermost first.
    base: &'a Expr,
    path: Vec<&'a Expr>,
}

/// One contribution.
struct Term<'a> {
    value: &'a Expr,
    subtracts: bool,
    /// How the host applies `value` to `*total`.
    apply: TokenStream,
}

fn same(a: &Expr, b: &Expr) -> bool {
    bare(a) == bare(b)
        || Path::of(a).zip(Path::of(b)).is_some_and(|(a, b)| a.root == b.root && a.fields() == b.fields())
}

fn has_effects(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::Assign(_) | Expr::Macro(_) | Expr::Continue(_) | Expr::Break(_) => true,
                Expr::Binary(binary) => operator(&binary.op).is_some_and(|(_, assigns)| assigns),
                Expr::Reference(reference) => reference.mutability.is_some(),
                Expr::MethodCall(call) => call.method == "push" || call.method.to_string().starts_with("fetch_"),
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

impl Target {
    /// How an update of it is written.
    fn example(&self) -> String {
        let (name, op) = (&self.ir.name, &self.operator.text);
        match self.ir.op {
            Reduction::Min | Reduction::Max => format!("{name} = {name}.{op}(x);"),
            Reduction::Routine => format!("{name} = {op}({name}, x);"),
            _ if op.len() == 2 => format!("{name} = {name} {op} x;"),
            _ => format!("{name} {op}= x;"),
        }
    }

    fn clause(&self) -> String {
        format!("{}({}: {})", if self.ir.is_scan { "scan" } else { "reduce" }, self.operator.text, self.ir.name)
    }

    /// Whether a plain assignment offers its value.
    fn takes_offers(&self) -> bool {
        matches!(self.operator.text.as_str(), "min" | "max" | "&&" | "||")
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn open_target(&mut self, site: &'a Expr, clause: &clause::Target) -> Option<TargetId> {
        let path = Path::of(&clause.place)?;
        let Some(key) = self.key(&path) else {
            self.refuse(
                &clause.place,
                format!("`{}` is not a variable of this function", path.shown()),
                "declare it with `let mut` before the loop",
            );
            return None;
        };
        if let Some(other) = self.target_near(&key).map(|id| &self.targets[id as usize]) {
            // An inner loop may repeat its outer loop's clause.
            if other.key != key
                || other.ir.op != clause.operator.reduction
                || other.ir.is_scan != clause.is_scan
                || other.ir.place.node == self.node(site)
            {
                self.refuse(
                    &clause.place,
                    format!("`{}` is already under `{}`", path.shown(), other.clause()),
                    "give each variable one clause",
                );
            }
            return None;
        }
        let place = self.variable(site, &path, key.clone(), Context::Named);
        let ir = ir::Target {
            name: path.shown(),
            place: self.at(site, place),
            op: clause.operator.reduction,
            is_scan: clause.is_scan,
            is_array: false,
            by_fields: false,
            wraps: false,
            replaces_nan: true,
            last_wins: false,
            companions: Vec::new(),
            combiner: None,
            combiner_assigns: false,
        };
        self.targets.push(Target {
            ir,
            key,
            is_outermost: self.mode == Mode::Loop && self.node(site) == 0,
            is_updated: false,
            companions: Vec::new(),
            operator: clause.operator.clone(),
            place: clause.place.clone(),
            is_refused: false,
            compares: None,
            first_mention: self.mentions.len(),
            companion_mentions: Vec::new(),
        });
        self.active.push(self.targets.len() as TargetId - 1);
        self.active.last().copied()
    }

    /// Ends the targets from position `first` of the active ones on.
    pub(super) fn close_targets(&mut self, first: usize) {
        for id in self.active.split_off(first) {
            let target = &self.targets[id as usize];
            let stray = (target.first_mention..self.mentions.len()).find(|at| {
                !target.companion_mentions.contains(at)
                    && target.companions.iter().any(|companion| self.mentions[*at].key.starts_with(companion))
            });
            if let Some(mention) = stray.map(|at| &self.mentions[at]) {
                self.refuse_companion(self.nodes.all[mention.node as usize], mention.path.shown(), id);
            } else if !target.is_updated && !target.is_refused {
                let (place, name, example) = (target.place.clone(), target.ir.name.clone(), target.example());
                self.refuse(
                    place,
                    format!("the loop never updates `{name}`"),
                    format!("update it like `{example}`, or remove it from the clause"),
                );
            }
        }
    }

    fn refuse_companion(&mut self, tokens: &Expr, name: String, id: TargetId) -> Kind {
        let winner = &self.targets[id as usize].ir.name;
        let message = format!("`{name}` travels with the winner of `{winner}`, so it has a value only after the loop");
        self.refuse(
            tokens,
            message,
            format!("use `{name}` only in the `if` that assigns `{winner}`, and only on the left of `=`"),
        )
    }

    fn target_near(&self, key: &Key) -> Option<TargetId> {
        self.active.iter().rev().copied().find(|&id| {
            key.starts_with(&self.targets[id as usize].key) || self.targets[id as usize].key.starts_with(key)
        })
    }

    /// Reports at most one error about each target.
    fn refuse_use(&mut self, id: TargetId, tokens: impl ToTokens, message: String, help: Vec<String>) -> Kind {
        if !std::mem::replace(&mut self.targets[id as usize].is_refused, true) {
            self.errors.report(tokens, message, help);
        }
        Kind::Discard
    }

    /// What a mention of `key` outside any update means, if a clause covers it.
    pub(super) fn read_of_target(&mut self, expr: &'a Expr, path: &Path, key: &Key) -> Option<Kind> {
        if let Root::Local(_) = key.root
            && let Some(&id) = self
                .active
                .iter()
                .find(|&&id| self.targets[id as usize].companions.iter().any(|companion| key.starts_with(companion)))
        {
            return Some(self.refuse_companion(expr, path.shown(), id));
        }
        let id = self.target_near(key)?;
        let target = &self.targets[id as usize];
        let (name, op, own_fields) = (target.ir.name.clone(), target.operator.text.clone(), target.key.fields.len());
        if !target.ir.is_scan || !key.starts_with(&target.key) {
            let message = format!(
                "`{name}` is read here, but under `{}` it has a value only after the loop: each thread holds just its own part",
                target.clause()
            );
            let own = format!(
                "to act on this iteration's own value, keep that in a variable, `let mine = ..;`, then write `{}` and use `mine` here",
                target.example().replace('x', "\0").replace("\0)", "mine)").replace("\0;", "mine;").replace('\0', "x")
            );
            return Some(self.refuse_use(
                id,
                expr,
                message,
                vec![
                    own,
                    format!("to see what the earlier iterations have made of it, write `scan({op}: {name})` instead"),
                ],
            ));
        }
        if target.is_outermost {
            let state = state_name(id);
            let tokens = path.rest(own_fields, quote!(#state.value));
            self.host.wrap(self.node(expr), move |_| tokens.clone());
        } else {
            self.variable(expr, path, key.clone(), Context::Value);
        }
        Some(
            key.fields[own_fields..]
                .iter()
                .fold(Kind::Running(id), |base, field| Kind::Field(self.at(expr, base).into(), field.clone())),
        )
    }

    /// Refuses a target within a destructuring assignment.
    pub(super) fn assignment_to_target(&mut self, place: &'a Expr) -> Option<Kind> {
        let id = self.updated(place).map(|updated| updated.id).or_else(|| self.target_near(&self.key_of(place)?))?;
        Some(self.refuse_form(id, place))
    }

    fn refuse_form(&mut self, id: TargetId, tokens: impl ToTokens) -> Kind {
        let target = &self.targets[id as usize];
        let message = format!(
            "this is not an update of `{}` that `{}` can regroup, so the result would depend on the order of the iterations",
            target.ir.name,
            target.clause()
        );
        self.refuse_use(
            id,
            tokens,
            message,
            vec![format!("write it as `{}`, or change the operator in the clause", target.example())],
        )
    }

    fn updated(&self, place: &'a Expr) -> Option<Updated<'a>> {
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
        let (total, value) = (names::generated("total"), names::generated("value"));
        match expr {
            Expr::Binary(binary) if let Some((op, true)) = operator(&binary.op) => {
                let updated = self.updated(&binary.left)?;
                if !applies(op, self.targets[updated.id as usize].ir.op) {
                    return Some(self.refuse_form(updated.id, expr));
                }
                let (symbol, terms) = (binary.op, &mut Vec::new());
                terms.push(Term {
                    value: &binary.right,
                    subtracts: op == BinOp::Sub,
                    apply: quote!(*#total #symbol #value),
                });
                let kind = self.contribute(expr, &updated, terms, &[], false);
                self.note_combiner(&updated, binary, op, true);
                Some(kind)
            }
            Expr::Assign(assign) => {
                let updated = self.updated(&assign.left)?;
                let (mut terms, mut repeats, mut operators) = (Vec::new(), Vec::new(), Vec::new());
                let target = &self.targets[updated.id as usize];
                let (is_extreme, takes_offers) =
                    (matches!(target.ir.op, Reduction::Min | Reduction::Max), target.takes_offers());
                if let Some((value, mentions, last_wins)) = self.choice(&updated, &assign.right).filter(|_| is_extreme)
                {
                    self.note_form(&updated, expr, true, last_wins);
                    return Some(self.contribute(
                        expr,
                        &updated,
                        &[Term { value, subtracts: false, apply: TokenStream::new() }],
                        &mentions,
                        false,
                    ));
                }
                let is_offer = !self.terms(&updated, &assign.right, &mut terms, &mut repeats, &mut operators);
                match (is_offer, takes_offers) {
                    (true, true) => {
                        terms =
                            vec![Term { value: &assign.right, subtracts: false, apply: quote!(::core::unreachable!()) }]
                    }
                    (true, false) => return Some(self.refuse_form(updated.id, expr)),
                    (false, _) if is_extreme => self.note_form(&updated, expr, false, false),
                    _ => {}
                }
                let kind = self.contribute(expr, &updated, &terms, if is_offer { &[] } else { &repeats }, is_offer);
                operators
                    .into_iter()
                    .filter(|_| !is_offer)
                    .for_each(|combining| self.check_operator(&updated, combining));
                Some(kind)
            }
            Expr::If(code) => self.comparison(expr, code),
            _ => None,
        }
    }

    fn note_combiner(&mut self, updated: &Updated, binary: &syn::ExprBinary, op: BinOp, assigns: bool) {
        let slot = self.binary_slot(binary, op, assigns);
        let target = &mut self.targets[updated.id as usize].ir;
        (target.combiner, target.combiner_assigns) = (slot, assigns);
    }

    /// Has rustc confirm that the operator of an update is the one that the clause names.
    fn check_operator(&mut self, updated: &Updated, combining: &'a Expr) {
        let is_routine = self.targets[updated.id as usize].ir.op == Reduction::Routine;
        let slot = match combining {
            Expr::Binary(binary) => {
                return operator(&binary.op)
                    .into_iter()
                    .for_each(|(op, _)| self.note_combiner(updated, binary, op, false));
            }
            Expr::MethodCall(call) if is_routine => {
                let probe = self.see(&call.receiver);
                self.callee(combining, &call.method, &[&call.args[0]], |_, _| quote!(#probe))
            }
            Expr::Call(call)
                if let Expr::Path(function) = bare(&call.func)
                    && (is_routine || function.path.get_ident().is_some()) =>
            {
                let owner = function
                    .path
                    .segments
                    .iter()
                    .rev()
                    .nth(1)
                    .is_some_and(|owner| owner.ident.to_string().starts_with(char::is_uppercase));
                if owner {
                    self.associated(combining, function, &[&call.args[0], &call.args[1]])
                } else {
                    self.free_as(combining, call, function, !is_routine)
                }
            }
            Expr::MethodCall(call) if call.method.to_string().starts_with("wrapping") => return,
            _ => {
                let (probe, rt) = (self.tie(combining), names::placed(&self.rt, anchor(combining)));
                return self.answers.push(quote::quote_spanned!(probe.span()=> #rt::has_extremes(#probe);));
            }
        };
        self.targets[updated.id as usize].ir.combiner = Some(slot);
    }

    /// Whether `expr` is the updated place combined with other values, which it adds to `terms`.
    fn terms(
        &mut self,
        updated: &Updated<'a>,
        expr: &'a Expr,
        terms: &mut Vec<Term<'a>>,
        repeats: &mut Vec<&'a Expr>,
        operators: &mut Vec<&'a Expr>,
    ) -> bool {
        if same(expr, updated.place) {
            repeats.push(expr);
            return true;
        }
        let (target, total, value) =
            (&mut self.targets[updated.id as usize], names::generated("total"), names::generated("value"));
        let named = |name: &Ident| match &target.operator.routine {
            Some(routine) => routine.segments.last().is_some_and(|last| last.ident == *name),
            None => *name == target.operator.text,
        };
        let (a, b, subtracts, apply): (&Expr, &Expr, _, Box<dyn Fn(TokenStream, TokenStream) -> TokenStream>) =
            match bare(expr) {
                Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
                    let lazy = matches!(
                        (op, target.ir.op),
                        (syn::BinOp::And(_), Reduction::And) | (syn::BinOp::Or(_), Reduction::Or)
                    );
                    if !lazy && !operator(op).is_some_and(|(op, assigns)| !assigns && applies(op, target.ir.op))
                        || lazy && has_effects(expr)
                    {
                        return false;
                    }
                    (left, right, matches!(op, syn::BinOp::Sub(_)), Box::new(move |a, b| quote!(#a #op #b)))
                }
                Expr::MethodCall(syn::ExprMethodCall { receiver, method, args, .. }) if args.len() == 1 => {
                    let wraps = [BinOp::Add, BinOp::Sub, BinOp::Mul]
                        .into_iter()
                        .any(|op| applies(op, target.ir.op) && *method == format!("wrapping_{}", op.spelling().1));
                    if !wraps && !named(method) {
                        return false;
                    }
                    target.ir.wraps |= wraps;
                    (receiver, &args[0], method == "wrapping_sub", Box::new(move |a, b| quote!((#a).#method(#b))))
                }
                Expr::Call(syn::ExprCall { func, args, .. })
                    if args.len() == 2
                        && matches!(bare(func), Expr::Path(path) if path.path.segments.last().is_some_and(|last| named(&last.ident))) =>
                {
                    (&args[0], &args[1], false, Box::new(move |a, b| quote!(#func(#a, #b))))
                }
                _ => return false,
            };
        let commutes = !subtracts && target.ir.op != Reduction::Routine;
        let (other, applied) = match () {
            () if self.terms(updated, a, terms, repeats, operators) => (b, apply(quote!(*#total), quote!(#value))),
            () if commutes && self.terms(updated, b, terms, repeats, operators) => {
                (a, apply(quote!(#value), quote!(*#total)))
            }
            () => return false,
        };
        terms.push(Term { value: other, subtracts, apply: quote!(*#total = #applied) });
        operators.push(bare(expr));
        true
    }

    /// The candidate in `candidate > best`, where `best` is under `max`, and whether equal ones win too.
    fn contest(&self, condition: &'a Expr) -> Option<(Updated<'a>, &'a Expr, bool)> {
        let Expr::Binary(syn::ExprBinary { left, op, right, .. }) = bare(condition) else { return None };
        let (greater, or_equal) = match operator(op)?.0 {
            BinOp::Gt => (true, false),
            BinOp::Ge => (true, true),
            BinOp::Lt => (false, false),
            BinOp::Le => (false, true),
            _ => return None,
        };
        [(right, left, greater), (left, right, !greater)].into_iter().find_map(|(best, candidate, maximises)| {
            let updated = self.updated(best).filter(|updated| {
                self.targets[updated.id as usize].ir.op == if maximises { Reduction::Max } else { Reduction::Min }
            })?;
            (!has_effects(candidate)).then_some((updated, &**candidate, or_equal))
        })
    }

    /// `if e > m { e } else { m }`: the candidate, the other mentions of `m`, and whether equal ones win.
    fn choice(&self, updated: &Updated<'a>, value: &'a Expr) -> Option<(&'a Expr, Vec<&'a Expr>, bool)> {
        let Expr::If(code) = bare(value) else { return None };
        let (best, candidate, or_equal) =
            self.contest(&code.cond).filter(|contest| same(contest.0.place, updated.place))?;
        let ([Stmt::Expr(then, None)], Expr::Block(otherwise)) =
            (&code.then_branch.stmts[..], &*code.else_branch.as_ref()?.1)
        else {
            return None;
        };
        let [Stmt::Expr(otherwise, None)] = &otherwise.block.stmts[..] else { return None };
        (same(then, candidate) && same(otherwise, updated.place))
            .then(|| (candidate, vec![best.place, otherwise], or_equal))
    }

    fn note_form(&mut self, updated: &Updated, expr: &Expr, compares: bool, last_wins: bool) {
        let target = &mut self.targets[updated.id as usize];
        let differs = target.compares.replace(compares).is_some_and(|earlier| {
            earlier != compares || target.ir.last_wins != last_wins && !target.companions.is_empty()
        });
        (target.ir.replaces_nan, target.ir.last_wins) = (!compares, last_wins);
        if differs {
            let message = format!("`{}` is updated in two ways, which differ on a tie or a NaN", target.ir.name);
            self.refuse_use(updated.id, expr, message, vec!["write all of its updates in the same form".into()]);
        }
    }

    /// `if [guard &&] e > m { m = e; [companion = value;].. }`
    fn comparison(&mut self, expr: &'a Expr, code: &'a syn::ExprIf) -> Option<Kind> {
        let (guard, last) = match bare(&code.cond) {
            Expr::Binary(both) if matches!(both.op, syn::BinOp::And(_)) => (Some(&*both.left), &*both.right),
            condition => (None, condition),
        };
        let (updated, candidate, or_equal) = self.contest(last)?;
        let assignment =
            |statement: &'a Stmt| if let Stmt::Expr(Expr::Assign(assign), _) = statement { Some(assign) } else { None };
        let assignments: Vec<_> = code.then_branch.stmts.iter().filter_map(assignment).collect();
        let (winner, companions): (Vec<_>, Vec<_>) =
            assignments.iter().copied().partition(|assign| same(&assign.left, updated.place));
        let companion_keys: Option<Vec<_>> = companions
            .iter()
            .map(|assign| {
                self.key_of(&assign.left).filter(|key| self.target_near(key).is_none() && !has_effects(&assign.right))
            })
            .collect();
        let (id, is_plain) =
            (updated.id, code.else_branch.is_none() && assignments.len() == code.then_branch.stmts.len());
        let target = &self.targets[id as usize];
        let keys = match companion_keys {
            Some(keys)
                if is_plain
                    && matches!(winner[..], [winner] if same(&winner.right, candidate))
                    && (keys.is_empty() || updated.path.is_empty() && !target.ir.is_scan) =>
            {
                keys
            }
            _ if target.ir.is_scan || winner.is_empty() => return None,
            _ => {
                let name = &target.ir.name;
                let message = format!(
                    "this `if` does more than keep the best `{name}`, and what it does would depend on the order of the iterations"
                );
                let help = format!(
                    "write `if x > {name} {{ {name} = x; }}`, with the same `x` twice and no `else`; it may also assign plain variables, such as `at = i;`"
                );
                return Some(self.refuse_use(
                    id,
                    &code.cond,
                    message,
                    vec![if target.ir.op == Reduction::Min { help.replace('>', "<") } else { help }],
                ));
            }
        };
        if target.is_updated && keys != target.companions {
            return Some(self.refuse_use(
                id,
                &code.cond,
                format!("each update of `{}` must assign the same other variables, in the same order", target.ir.name),
                vec!["assign them here too, or merge the updates into one".into()],
            ));
        }
        self.note_form(&updated, &code.cond, true, or_equal);
        let mut places = Vec::new();
        for (assign, key) in companions.iter().zip(&keys) {
            self.targets[id as usize].companion_mentions.push(self.mentions.len());
            let kind = self.variable(&assign.left, &Path::of(&assign.left)?, key.clone(), Context::Assigned);
            self.targets[id as usize].companion_mentions.retain(|&at| at < self.mentions.len());
            places.push(self.at(&assign.left, kind));
        }
        let target = &mut self.targets[id as usize];
        (target.companions, target.ir.companions, target.is_updated) = (keys, places, false);

        let (guard_code, term) = self.scoped(|this| {
            let guard = guard.map(|guard| this.boxed(guard));
            let term = Term { value: candidate, subtracts: false, apply: TokenStream::new() };
            let mut kind = this.lower_terms(expr, &updated, &[term], &[&winner[0].left]);
            if let Kind::Update(update) = &mut kind {
                update.companions = this.exprs(companions.iter().map(|assign| &*assign.right));
            }
            (guard, kind)
        });
        if self.targets[id as usize].is_outermost {
            let (guard, candidate) = (guard.map(|guard| self.node(guard)), self.node(candidate));
            let sides: Vec<_> =
                companions.iter().flat_map(|assign| [self.node(&assign.left), self.node(&assign.right)]).collect();
            let (rt, state, spec, (indices, place)) =
                (self.rt.clone(), state_name(id), spec_name(id), self.host_place(&updated));
            let wanted = [&indices[..], &sides, &[candidate], guard.as_slice()].concat();
            self.host.change(self.node(expr), wanted, move |_, parts| {
                let (guard, candidate, place) = (guard.iter().map(|guard| &parts[guard]), &parts[&candidate], place(parts));
                let (left, right) = (sides.iter().step_by(2).map(|side| &parts[side]), sides.iter().skip(1).step_by(2).map(|side| &parts[side]));
                Expr::Verbatim(match sides.is_empty() {
                    true => quote!(if #(#guard &&)* true { #rt::host::offer(#candidate, &mut #place, &#spec) }),
                    false => quote!(if #(#guard &&)* #rt::host::wins(&mut #state, &#spec, #candidate) { #(#left = #right;)* }),
                })
            });
        } else {
            // The host keeps this `if` as it is, with the candidate in it twice.
            self.expr(&winner[0].right);
        }
        Some(match guard_code {
            Some(guard) => Kind::If(guard, self.at(expr, term).into(), None),
            None => term,
        })
    }

    /// The indices within an updated place, and how the host spells it once they are rewritten.
    fn host_place(&self, updated: &Updated) -> (Vec<Node>, impl Fn(&crate::edits::Parts) -> TokenStream + use<>) {
        let steps: Vec<_> = updated
            .path
            .iter()
            .map(|step| match step {
                Expr::Index(index) => Ok(self.node(&index.index)),
                Expr::Field(field) => Err(field.member.clone()),
                _ => unreachable!("a path has only indices and fields"),
            })
            .collect();
        let state = state_name(updated.id);
        (steps.iter().flatten().copied().collect(), move |parts: &crate::edits::Parts| {
            let start = match steps.first() {
                None => quote!(#state.value),
                Some(Ok(_)) => quote!(#state.view),
                Some(Err(_)) => quote!(#state.view[0]),
            };
            steps.iter().fold(start, |base, step| match step {
                Ok(index) => parts.get(index).map_or(base.clone(), |index| quote!(#base[#index])),
                Err(member) => quote!(#base.#member),
            })
        })
    }

    /// The IR of the contributions. `repeats` are the update's other mentions of its place.
    fn lower_terms(&mut self, expr: &'a Expr, updated: &Updated<'a>, terms: &[Term<'a>], repeats: &[&'a Expr]) -> Kind {
        let path: Vec<_> = updated
            .path
            .iter()
            .map(|step| match step {
                Expr::Index(index) => ir::Projection::Index(self.subscript(&index.index)),
                Expr::Field(field) => ir::Projection::Field(member_name(&field.member)),
                _ => unreachable!("a path has only indices and fields"),
            })
            .collect();
        let target = &mut self.targets[updated.id as usize];
        let (is_array, is_outermost) = (matches!(path.first(), Some(ir::Projection::Index(_))), target.is_outermost);
        let mixed = target.is_updated
            && (!target.companions.is_empty() || path.is_empty() == (target.ir.is_array || target.ir.by_fields));
        let nested = !is_array && path.iter().any(|step| matches!(step, ir::Projection::Index(_)));
        (target.is_updated, target.ir.is_array) = (true, is_array || nested && !is_outermost);
        target.ir.by_fields |= path.iter().any(|step| matches!(step, ir::Projection::Field(_)));
        if mixed
            || nested
            || !path.is_empty() && (target.ir.is_scan || target.ir.op == Reduction::Routine && !is_array)
            || updated.path.iter().any(|step| has_effects(step))
        {
            let message = format!(
                "`{}` cannot take this update of `{}` beside its others, or of only a part of it",
                target.clause(),
                target.ir.name
            );
            return self.refuse_use(
                updated.id,
                updated.place,
                message,
                vec!["name each field in the clause by itself; a `scan` takes whole variables".into()],
            );
        }
        // The host keeps an inner loop's update as it is, so the variables in it must be known.
        for place in std::iter::once(updated.place).chain(repeats.iter().copied()).filter(|_| !is_outermost) {
            let Some(Updated { base, path, .. }) = self.updated(place) else { continue };
            if let Some((key, path)) = Path::of(base).and_then(|path| Some((self.key(&path)?, path))) {
                self.variable(base, &path, key, if is_array { Context::Indexed } else { Context::Assigned });
            }
            for step in path.into_iter().filter(|_| !std::ptr::eq(place, updated.place)) {
                if let Expr::Index(index) = step {
                    self.subscript(&index.index);
                }
            }
        }
        let update = |term: &Term<'a>| {
            let update = ir::Update {
                target: updated.id,
                path: path.clone(),
                value: self.expr(term.value),
                subtracts: term.subtracts,
                companions: Vec::new(),
            };
            self.at(expr, Kind::Update(update.into()))
        };
        let mut statements: Vec<_> = terms.iter().map(update).collect();
        if statements.len() == 1 {
            statements.remove(0).kind
        } else {
            Kind::Block { label: None, statements, tail: None }
        }
    }

    fn contribute(
        &mut self,
        expr: &'a Expr,
        updated: &Updated<'a>,
        terms: &[Term<'a>],
        repeats: &[&'a Expr],
        is_offer: bool,
    ) -> Kind {
        let kind = self.lower_terms(expr, updated, terms, repeats);
        let (rt, state, spec, target) =
            (self.rt.clone(), state_name(updated.id), spec_name(updated.id), &self.targets[updated.id as usize]);
        let (op, is_part, (indices, place)) = (target.ir.op, !updated.path.is_empty(), self.host_place(updated));
        let terms: Vec<_> =
            terms.iter().map(|term| (self.node(term.value), term.subtracts, term.apply.clone())).collect();
        if !target.is_outermost {
            if is_offer {
                let (value, place) = (terms[0].0, self.node(updated.place));
                self.host.change(self.node(expr), vec![value, place], move |_, parts| {
                    let (value, place) = (&parts[&value], &parts[&place]);
                    Expr::Verbatim(quote!(#rt::host::offer(#value, &mut #place, &#spec)))
                });
            }
            return kind;
        }
        let wanted = indices.into_iter().chain(terms.iter().map(|term| term.0)).collect();
        self.host.change(self.node(expr), wanted, move |_, parts| {
            let (total, value, place) = (names::generated("total"), names::generated("value"), place(parts));
            // All values come first, since each may read a scan's value from before the update.
            let (values, held): (Vec<_>, Vec<_>) = terms.iter().enumerate().map(|(at, term)| (&parts[&term.0], names::generated(format!("term{at}")))).unzip();
            let calls = terms.iter().zip(&held).map(|((_, subtracts, apply), held)| match op {
                _ if is_offer || matches!(op, Reduction::Min | Reduction::Max) => quote!(#rt::host::offer(#held, &mut #place, &#spec)),
                _ if is_part => quote!(#rt::host::contribute_to(#held, &mut #place, &mut #state.tally, &#spec, #subtracts, |#total, #value| #apply)),
                Reduction::Routine => quote!(#rt::host::compose(&mut #state, #held, |#total, #value| #apply)),
                _ => quote!(#rt::host::contribute(&mut #state, &#spec, #subtracts, #held, |#total, #value| #apply)),
            });
            Expr::Verbatim(quote!(({ #(let #held = #values;)* #(#calls;)* })))
        });
        kind
    }
}
