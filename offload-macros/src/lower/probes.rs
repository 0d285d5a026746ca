//! The probes that take types from rustc, and the slots that they fill.

use super::{Lowering, anchor};
use crate::names;
use offload_compiler::syntax::SlotId;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::BTreeMap;
use syn::Expr;

impl Lowering<'_> {
    /// The statements that declare the probes, give them their types, and bind `describe`.
    ///
    /// rustc goes through all of its open types at each operator, which in a long body would take quadratic time. So
    /// the probes of a passage are declared only where it starts, as the parts of a single probe.
    pub fn describe(&self, witness: TokenStream, describe: &Ident) -> TokenStream {
        let (rt, answers, list) = (&self.rt, &self.answers, names::generated("answers"));
        let mut passages: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.probes.iter().for_each(|(probe, passage)| passages.entry(*passage).or_default().push(probe));
        let probes = passages.remove(&None).unwrap_or_default();
        let (wholes, parts): (Vec<_>, Vec<_>) = passages
            .into_iter()
            .map(|(start, parts)| (passage_name(start.unwrap_or(0)), quote!((#(#parts,)*))))
            .unzip();
        let scopes = self.scope_witness.iter().filter(|_| self.contexts.len() > 1);
        // Unreachable code is type-checked but not borrow-checked, and a probe of a `&mut` would fail the borrow check.
        quote! {
            use #rt::{NeitherIsDerived as _, NotDerived as _, Owner as _, RightIsDerived as _};
            #(let #probes = #rt::Probe(::core::marker::PhantomData);)*
            #(let #wholes = #rt::Probe(::core::marker::PhantomData);)*
            if false {
                loop {}
                #witness;
                { #(#scopes)* }
            }
            let #describe = #rt::answer::describer(move |#list| {
                #(let #parts = #rt::answer::parts(#wholes);)*
                #(#answers)*
            });
        }
    }

    pub fn probe(&mut self, span: Span) -> Ident {
        self.probes.push((names::blaming(format!("probe{}", self.probes.len()), span), None));
        self.probes[self.probes.len() - 1].0.clone()
    }

    /// A probe that the witness names only at `expr`.
    pub(super) fn probe_at(&mut self, expr: &Expr) -> Ident {
        let (probe, passage) = (self.probe(anchor(expr)), self.nodes.passage(self.node(expr)));
        if let (Some(start), Some(last)) = (passage, self.probes.last_mut()) {
            last.1 = passage;
            self.witness.declare_probe(start, passage_name(start), probe.clone());
        }
        probe
    }

    /// A probe of the value of `expr`.
    pub(super) fn tie(&mut self, expr: &Expr) -> Ident {
        let (probe, rt) = (self.probe_at(expr), self.rt.clone());
        let copy = probe.clone();
        self.witness.wrap(self.node(expr), move |value| names::call_around(quote!(#rt::tie), quote!(#copy,), value));
        probe
    }

    /// A probe of `expr` as a place, which it leaves a place.
    pub(super) fn see(&mut self, expr: &Expr) -> Ident {
        let (probe, rt) = (self.probe_at(expr), self.rt.clone());
        let copy = probe.clone();
        self.witness.wrap(self.node(expr), move |place| {
            let place = quote!(#place);
            let ends @ [first, _] = names::ends(&place);
            let seen = names::call_between(ends, quote!(#rt::see), quote_spanned!(first=> #copy, &(#place)));
            quote_spanned!(first=> (*#seen))
        });
        probe
    }

    /// Calls `function` of the runtime's `answer` module, with its errors at `span`.
    pub fn answer(&mut self, span: Span, function: TokenStream, args: TokenStream) {
        let (rt, function, list) =
            (names::placed(&self.rt, span), names::placed(&function, span), names::generated("answers"));
        self.answers.push(quote_spanned!(span=> #rt::answer::#function(#list, #args);));
    }

    /// Has rustc check the bounds of the runtime's `function`, with its errors at `span`.
    pub(super) fn require(&mut self, span: Span, function: TokenStream, args: TokenStream) {
        let rt = &self.rt;
        let call = names::call_between([span; 2], quote!(#rt::#function), args);
        self.answers.push(quote!(#call;));
    }

    /// `derived` if the type of `probe` is a user's struct, or with `or_enum` a user's enum, and otherwise `other`.
    pub(super) fn if_derived(
        &self,
        probe: &Ident,
        or_enum: bool,
        derived: TokenStream,
        other: TokenStream,
    ) -> TokenStream {
        let (rt, only_structs) = (names::placed(&self.rt, probe.span()), !or_enum);
        quote_spanned!(probe.span()=> #rt::Subject::<_, #only_structs>(#probe).pick(#derived, #other))
    }

    pub(super) fn next_slot(&mut self) -> SlotId {
        self.slots += 1;
        self.slots - 1
    }

    pub(super) fn slot(&mut self, span: Span, function: TokenStream, args: TokenStream) -> SlotId {
        self.answer(span, function, args);
        self.next_slot()
    }

    /// A slot that `function` fills from the type of `expr`.
    pub(super) fn slot_of(&mut self, expr: &Expr, function: TokenStream) -> SlotId {
        let probe = self.tie(expr);
        self.slot(probe.span(), function, quote!(#probe))
    }
}

fn passage_name(start: u32) -> Ident {
    names::generated(format!("passage{start}"))
}
