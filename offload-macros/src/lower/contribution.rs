//! What a recognised update becomes, in the IR and in the host's closure.

use super::update::{Term, Updated, has_effects};
use super::{Context, Lowering, spec_name, state_name};
use crate::bindings::{Path, member_name};
use crate::edits::{Node, Parts};
use crate::names;
use offload_compiler::syntax::{self as ir, Kind, Reduction};
use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

/// A [`Term`] as the host's closure needs it.
struct HostTerm {
    operands: Vec<Node>,
    is_fused: bool,
    is_receiver: bool,
    subtracts: bool,
    apply: TokenStream,
}

impl<'a> Lowering<'a> {
    fn host_term(&self, term: &Term) -> HostTerm {
        let operands = [&term.value].into_iter().chain(&term.chained).chain(&term.factor);
        HostTerm {
            operands: operands.map(|operand| self.node(operand)).collect(),
            is_fused: term.factor.is_some(),
            is_receiver: term.is_receiver,
            subtracts: term.subtracts,
            apply: term.apply.clone(),
        }
    }

    /// The indices within an updated place, and how the host spells it once they are rewritten.
    pub(super) fn host_place(&self, updated: &Updated) -> (Vec<Node>, impl Fn(&Parts) -> TokenStream + use<>) {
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
        (steps.iter().flatten().copied().collect(), move |parts: &Parts| {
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
    pub(super) fn lower_terms(
        &mut self,
        expr: &'a Expr,
        updated: &Updated<'a>,
        terms: &[Term<'a>],
        repeats: &[&'a Expr],
    ) -> Kind {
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
        let (name, clause) = (&target.ir.name, target.clause());
        let refusal = if !path.is_empty() && (target.ir.is_scan || target.ir.op == Reduction::Routine && !is_array) {
            Some((
                format!("`{clause}` takes `{name}` as a whole, and this updates a part of it"),
                "keep that part in a variable of its own",
            ))
        } else if nested {
            Some((
                format!("`{clause}` cannot reach an array within `{name}`"),
                "name that field in the clause, as in `reduce(+: totals.bins)`",
            ))
        } else if mixed {
            Some((
                format!("this update of `{name}` is of another kind than the one before it"),
                "update it either as a whole or by its parts, and assign the same other variables each time",
            ))
        } else if updated.path.iter().any(|step| has_effects(step)) {
            Some((format!("this index into `{name}` has an effect"), "compute the index first, in a `let`"))
        } else {
            None
        };
        if let Some((message, help)) = refusal {
            return self.refuse_use(updated.id, updated.place, message, vec![help.into()]);
        }
        let chain = if target.ir.op == Reduction::And { Kind::And } else { Kind::Or };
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
            let first = self.expr(term.value);
            let value = term.chained.iter().fold(first, |so_far, next| {
                let next = self.boxed(next);
                self.at(expr, chain(so_far.into(), next))
            });
            let update = ir::Update {
                target: updated.id,
                path: path.clone(),
                value,
                factor: term.factor.map(|factor| self.expr(factor)),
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

    pub(super) fn contribute(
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
        let terms: Vec<_> = terms.iter().map(|term| self.host_term(term)).collect();
        if !target.is_outermost {
            if is_offer {
                let (value, place) = (terms[0].operands[0], self.node(updated.place));
                self.host.change(self.node(expr), vec![value, place], move |_, parts| {
                    let (value, place) = (&parts[&value], &parts[&place]);
                    Expr::Verbatim(quote!(#rt::host::offer(#value, &mut #place, &#spec)))
                });
            }
            return kind;
        }
        let wanted = indices.into_iter().chain(terms.iter().flat_map(|term| term.operands.clone())).collect();
        self.host.change(self.node(expr), wanted, move |_, parts| {
            let (total, value, place) = (names::generated("total"), names::generated("value"), place(parts));
            // All values come first, since each may read a scan's value from before the update.
            let held: Vec<_> = (0..terms.len()).map(|at| names::generated(format!("term{at}"))).collect();
            let values = terms.iter().map(|term| {
                let operands = term.operands.iter().map(|operand| &parts[operand]);
                match op {
                    Reduction::And => quote!(#((#operands))&&*),
                    Reduction::Min | Reduction::Max if term.is_receiver => quote!(*::core::borrow::Borrow::borrow(&(#(#operands)*))),
                    _ if term.is_fused => quote!((#(#operands),*)),
                    _ => quote!(#((#operands))||*),
                }
            });
            let calls = terms.iter().zip(&held).map(|(HostTerm { is_fused, subtracts, apply, .. }, held)| match op {
                _ if *is_fused => quote!({ let (#value, #total) = (#held, &mut #place); #apply; }),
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
