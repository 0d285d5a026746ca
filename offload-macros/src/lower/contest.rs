//! Updates of a `min` or `max` by comparison, and the variables that travel with the winner.

use super::update::{Term, Updated, has_effects};
use super::{Context, Lowering, operator, spec_name, state_name};
use crate::bindings::{Path, bare};
use offload_compiler::syntax::{BinOp, Kind, Reduction};
use quote::quote;
use syn::{Expr, Stmt};

impl<'a> Lowering<'a> {
    /// The candidate in `candidate > best`, where `best` is under `max`, and whether equal ones win too.
    /// With `reversed`, where it is under `min`.
    fn contest(&self, condition: &'a Expr, reversed: bool) -> Option<(Updated<'a>, &'a Expr, bool)> {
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
                self.targets[updated.id as usize].ir.op
                    == if maximises != reversed { Reduction::Max } else { Reduction::Min }
            })?;
            (!has_effects(candidate)).then_some((updated, &**candidate, or_equal))
        })
    }

    /// `if e > m { e } else { m }`: the candidate, the other mentions of `m`, and whether equal ones win.
    pub(super) fn choice(&self, updated: &Updated<'a>, value: &'a Expr) -> Option<(&'a Expr, Vec<&'a Expr>, bool)> {
        let Expr::If(code) = bare(value) else { return None };
        let (best, candidate, or_equal) =
            self.contest(&code.cond, false).filter(|contest| self.same(contest.0.place, updated.place))?;
        let ([Stmt::Expr(then, None)], Expr::Block(otherwise)) =
            (&code.then_branch.stmts[..], &*code.else_branch.as_ref()?.1)
        else {
            return None;
        };
        let [Stmt::Expr(otherwise, None)] = &otherwise.block.stmts[..] else { return None };
        (self.same(then, candidate) && self.same(otherwise, updated.place))
            .then(|| (candidate, vec![best.place, otherwise], or_equal))
    }

    pub(super) fn note_form(&mut self, updated: &Updated, expr: &Expr, compares: bool, last_wins: bool) {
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

    /// `if e < m { m = e; }` under `max`.
    fn refuse_reversed(&mut self, condition: &'a Expr, then: &syn::Block) -> Option<Kind> {
        let (updated, ..) = self.contest(condition, true)?;
        let updates = |statement: &Stmt| matches!(statement, Stmt::Expr(Expr::Assign(assign), _) if self.same(&assign.left, updated.place));
        let target = &self.targets[updated.id as usize];
        let (name, meant) = (&target.ir.name, if target.ir.op == Reduction::Max { "min" } else { "max" });
        let message = format!("this `if` finds the `{meant}`, but the clause says `{}`", target.clause());
        let help = format!("write `{meant}: {name}` in the clause, or turn the comparison round");
        then.stmts.iter().any(updates).then(|| self.refuse_use(updated.id, condition, message, vec![help]))
    }

    /// `if [guard &&] e > m { m = e; [companion = value;].. }`
    pub(super) fn comparison(&mut self, expr: &'a Expr, code: &'a syn::ExprIf) -> Option<Kind> {
        let (guard, last) = match bare(&code.cond) {
            Expr::Binary(both) if matches!(both.op, syn::BinOp::And(_)) => (Some(&*both.left), &*both.right),
            condition => (None, condition),
        };
        let Some((updated, candidate, or_equal)) = self.contest(last, false) else {
            return self.refuse_reversed(last, &code.then_branch);
        };
        let assignment =
            |statement: &'a Stmt| if let Stmt::Expr(Expr::Assign(assign), _) = statement { Some(assign) } else { None };
        let assignments: Vec<_> = code.then_branch.stmts.iter().filter_map(assignment).collect();
        let (winner, companions): (Vec<_>, Vec<_>) =
            assignments.iter().copied().partition(|assign| self.same(&assign.left, updated.place));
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
                    && matches!(winner[..], [winner] if self.same(&winner.right, candidate))
                    && (keys.is_empty() || updated.path.is_empty() && !target.ir.is_scan) =>
            {
                keys
            }
            _ if target.ir.is_scan || winner.is_empty() => return None,
            _ => {
                let name = &target.ir.name;
                let message = format!(
                    "this `if` does more than update `{name}`, and what it does would depend on the order of the iterations"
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
        self.check_order(&updated);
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
            let term = Term::offered(candidate);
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
}
