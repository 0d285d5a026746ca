//! The probes that take types from rustc, and the slots that they fill.

use super::{Lowering, anchor};
use crate::edits::Node;
use crate::names;
use offload_compiler::problem::Problem;
use offload_compiler::syntax::SlotId;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::{BTreeMap, BTreeSet};
use syn::Expr;

/// The answers in one closure.
const BATCH: usize = 256;

impl Lowering<'_> {
    /// The statements that declare the probes, give them their types, and bind the gate and `describe`.
    ///
    /// rustc goes through all of its open types at each operator, which in a long body would take quadratic time. So
    /// the probes of a passage are declared only where it starts, as the parts of a single probe. Some of its passes are
    /// quadratic in a function's variables too, so the witness and each batch of answers is a closure of its own.
    pub fn describe(&self, witness: TokenStream, admissions: TokenStream, describe: &Ident) -> TokenStream {
        let (rt, list, gate) = (&self.rt, names::generated("answers"), names::gate());
        let mut passages: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.probes.iter().for_each(|(probe, passage)| passages.entry(*passage).or_default().push(probe));
        let probes = passages.remove(&None).unwrap_or_default();
        let wholes = passages.keys().flatten().map(|&start| passage_name(start));
        let answers = self.answers.chunks(BATCH).map(|batch| {
            let batch = quote!(let #list = #gate.pass(#list); #(#batch)*);
            if passages.is_empty() {
                return quote!({ #batch });
            }
            let parts = self.passages_of(&batch).into_iter().map(|start| {
                let (parts, whole) = (&passages[&Some(start)], passage_name(start));
                quote!(let (#(#parts,)*) = #rt::answer::parts(#whole);)
            });
            quote!((|#list: &mut #rt::answer::Answers| { #(#parts)* #batch })(#list);)
        });
        let scopes = self.scope_witness.iter().filter(|_| self.contexts.len() > 1);
        // Unreachable code is type-checked but not borrow-checked, and a probe of a `&mut` would fail the borrow check.
        quote! {
            use #rt::{NeitherIsDerived as _, NotCaptured as _, NotDerived as _, NotIndexed as _, NotIterated as _};
            use #rt::{LeftIsDerived as _, NotReceived as _, Owner as _, RightIsDerived as _};
            #(let #probes = #rt::probe();)*
            #(let #wholes = #rt::probe();)*
            if false {
                loop {}
                let _ = || {
                    loop {}
                    #witness;
                    { #(#scopes)* }
                };
            }
            #admissions
            let #describe = #rt::answer::describer(move |#list| { #(#answers)* });
        }
    }

    /// The passages whose probes `tokens` name.
    fn passages_of(&self, tokens: &TokenStream) -> BTreeSet<Node> {
        let (text, prefix) = (tokens.to_string(), names::generated("probe").to_string());
        let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok();
        text.split(&prefix).skip(1).filter_map(|rest| self.probes.get(number(rest)?)?.1).collect()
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
        if let Some(probe) = self.tied.get(&self.node(expr)) {
            return probe.clone();
        }
        let probe = self.probe_at(expr);
        self.tie_to(expr, &probe);
        probe
    }

    pub(super) fn tie_to(&mut self, expr: &Expr, probe: &Ident) {
        let (probe, rt) = (probe.clone(), self.rt.clone());
        self.tied.insert(self.node(expr), probe.clone());
        self.witness.wrap(self.node(expr), move |value| names::call_around(quote!(#rt::tie), quote!(#probe,), value));
    }

    /// A probe of `ty`, unless it leaves something to inference.
    pub(super) fn spelt(&self, ty: &syn::Type) -> Option<TokenStream> {
        let rt = &self.rt;
        let is_whole = matches!(ty, syn::Type::Path(ty) if ty.path.get_ident().is_some());
        is_whole.then(|| quote!(#rt::Probe::<#ty>(::core::marker::PhantomData)))
    }

    /// A probe of the result of the call `expr`. If rustc finds no such function, not even the context gives it a type.
    pub(super) fn result(&mut self, expr: &Expr) -> Ident {
        let (probe, rt, result) = (self.probe_at(expr), self.rt.clone(), names::generated("result"));
        let copy = probe.clone();
        self.witness.wrap(self.node(expr), move |call| {
            let [first, last] = names::ends(&quote!(#call));
            let shown = quote!(match (#call) { #result => { #rt::see(#copy, &#result); #result } });
            let (tuple, field) = (quote_spanned!(first=> (#shown,)), names::placed(&quote!(.0), last));
            quote!(#tuple #field)
        });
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

    /// Calls `function` of the runtime's `Answers`, with its errors at `span`.
    pub fn answer(&mut self, span: Span, function: TokenStream, args: TokenStream) {
        let (function, list) = (names::placed(&function, span), names::generated("answers"));
        self.answers.push(quote_spanned!(span=> #list.#function(#args);));
    }

    /// Has rustc check the bounds of the runtime's `function`, with its errors at `span`.
    pub(super) fn require(&mut self, span: Span, function: TokenStream, args: TokenStream) {
        let rt = &self.rt;
        let call = names::call_between([span; 2], quote!(#rt::#function), args);
        self.answers.push(quote!(#call;));
    }

    /// Has rustc report `problem` unless the type of `probe` is a range.
    pub fn require_range(&mut self, probe: &Ident, Problem { at, message, help, .. }: &Problem) {
        let (rt, span) = (&self.rt, anchor(self.nodes.all[at.node as usize]));
        let probe = quote_spanned!(span=> (#probe));
        self.answers.push(quote_spanned!(span=> {
            #[diagnostic::on_unimplemented(message = #message, label = "it comes from data" #(, note = #help)*)]
            trait Counts {}
            #[diagnostic::do_not_recommend]
            impl<T> Counts for ::core::ops::Range<T> {}
            fn is_range<T: Counts + ?::core::marker::Sized>(_: #rt::Probe<T>) {}
            is_range(#probe);
        }));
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
