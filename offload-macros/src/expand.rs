//! What a loop expands to, and the parts of that which a region shares.
//!
//! ```text
//! let header's numbers = ..;
//! if false { the code as written, for rustc's borrow check and lints } else {
//!     probes; if false { the type witness }
//!     the captures' borrows
//!     launch, or else run on the host
//! }
//! ```

use crate::bindings::{Bindings, Name};
use crate::clause::Clauses;
use crate::edits::Edits;
use crate::errors::Errors;
use crate::header::Hoisted;
use crate::lower::{Capture, Context, Lowering, Mention, Mode, anchor};
use crate::prepare::Prepare;
use crate::{host, names};
use offload_compiler::Review;
use offload_compiler::problem::Problem;
use offload_compiler::syntax::{self as ir, Usage};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, parse_quote};

/// What the function around the code tells about it.
pub struct Surroundings {
    pub function: String,
    pub bindings: Bindings,
    pub discarded: Vec<Name>,
    /// Whether it is part of a region that runs on the host.
    pub in_region: bool,
}

/// The part of an expansion that loops and regions share.
pub struct Launch {
    /// Declares the site, the probes and the borrows.
    pub preamble: TokenStream,
    /// The runtime's `Launch`.
    pub launch: TokenStream,
}

pub fn report(lowering: &mut Lowering, problems: Vec<Problem>) {
    for Problem { at, message, help, other } in problems {
        let [first, last] = [Some(at), other.as_ref().map(|other| other.0).filter(|other| other.line == at.line)]
            .map(|at| at.map(|at| at.node as usize));
        let (first, last) = (first.unwrap_or(0), last.or(first).unwrap_or(0));
        let [first, last] = [first.min(last), first.max(last)].map(|node| match lowering.nodes.all[node] {
            Expr::ForLoop(code) => code.for_token.into_token_stream(),
            Expr::Block(code) => TokenStream::from_iter(code.to_token_stream().into_iter().take(1)),
            expr => Edits::default().apply(expr, 0).into_token_stream(),
        });
        let note = other.map_or(String::new(), |(_, what)| format!("\nnote: {what}"));
        lowering.errors.report(quote!(#first #last), message + &note, help);
    }
}

/// Code that is left as it is written, with these statements before it.
#[derive(Default)]
pub struct Refused(pub TokenStream);

/// Reviews the lowered code, and fills in what it does to each capture.
///
/// Where rustc is sure to report the mistake in the code as written, anything more would repeat or obscure its error.
pub fn review(
    lowering: &mut Lowering,
    body: ir::Expr,
    captures: &mut [Capture],
    clauses: &Clauses,
    errors_before: usize,
) -> Result<Review, Refused> {
    let mut review = offload_compiler::review(ir::Source {
        fast_math: clauses.fast_math,
        ..lowering.source(Vec::new(), body, captures)
    });
    captures.iter_mut().zip(&review.source.captures).for_each(|(capture, reviewed)| capture.usage = reviewed.usage);
    if let Some(write) = lowering.write_to_guarded_holder(captures) {
        let (whole, field) = (names::shown(&write.root), write.shown());
        let message =
            format!("`data({whole})` keeps a struct on the GPU only for loops that read it, and this one writes it");
        let help = [
            format!("name its vectors in the clause instead, as in `data({field})`"),
            "or keep them in `offload::Array`s, which need no `data`".into(),
        ];
        lowering.errors.report(&write, message, help);
        return Err(Refused::default());
    }
    report(lowering, std::mem::take(&mut review.problems));
    if lowering.errors.len() > errors_before {
        let unknown = lowering.unknown_variables();
        let deferred = (!unknown.is_empty()).then(|| lowering.errors.defer(errors_before));
        let nearby = lowering.nearby();
        return Err(Refused(
            deferred.map_or_else(TokenStream::new, |errors| quote!({ #nearby #(let _ = &#unknown;)* } #errors)),
        ));
    }
    match captures.iter().enumerate().find(|(_, capture)| lowering.is_immutable(capture)) {
        Some((at, Capture { path, usage: Usage::Elements, .. }))
            if let Some((_, swap)) = review.swaps.iter().find(|(pair, _)| pair.contains(&at)) =>
        {
            let message =
                format!("a region can exchange only arrays that it may write, and `{}` is not one", path.shown());
            let help = ["choose between them where they are read, as in `if step % 2 == 0 { a[i] } else { b[i] }`"];
            lowering.errors.report(lowering.nodes.all[swap.node as usize], message, help);
            Err(Refused::default())
        }
        Some((_, Capture { path, .. })) => {
            let message = format!("offloaded code writes `{}`", path.shown());
            lowering.errors.report(path, message, ["declare it with `mut`"]);
            Err(Refused(lowering.errors.defer(errors_before)))
        }
        None => Ok(review),
    }
}

pub fn launch(lowering: &mut Lowering, code: &Expr, captures: &[Capture], review: &Review, in_region: bool) -> Launch {
    let (rt, witness, describe) = (lowering.rt.clone(), lowering.witness.apply(code, 0), names::generated("describe"));
    let (mut shown, mut borrows, mut variables) = (TokenStream::new(), TokenStream::new(), Vec::new());
    let gate = names::gate();
    // The loops of a region carry on from its gate, so that they do not report its captures again.
    let mut admissions = if in_region { TokenStream::new() } else { quote!(let #gate = #rt::Gate;) };
    for (_, probe) in &lowering.subscripts {
        admissions.extend(quote!(let #gate = #gate.pass(*#rt::Indexing(#probe).admit());));
    }
    lowering.refuse_hidden_writes(captures);
    for (number, capture @ Capture { path, usage, .. }) in captures.iter().enumerate() {
        let (span, variable) = (path.root.span(), host::capture_name(number, path));
        let (probe, rt) = (lowering.probe(span), names::placed(&rt, span));
        shown.extend(quote!(#rt::see(#probe, &#path);));
        let admit = proc_macro2::Ident::new(if path.shown() == "self" { "admit_self" } else { "admit" }, span);
        admissions.extend(quote_spanned!(span=> let #gate = #gate.pass(*#rt::Capturing(#gate.pass(#probe)).#admit());));
        lowering.answer(span, quote!(capture), quote!(#probe));
        if let Some((_, problem)) = review.unless_range.as_ref().filter(|(capture, _)| *capture == number) {
            lowering.require_range(&probe, problem);
        }
        let guard = names::is_guard(&path.root).then_some(&path.root);
        let shared = guard.map_or(quote_spanned!(span=> &#path), |guard| quote!(&#guard));
        let exclusive = guard.map_or(quote_spanned!(span=> #path.__offload_mut()), |guard| quote!(&mut #guard));
        let assigned = if lowering.is_region() { quote!(changed) } else { quote!(variable) };
        let is_indexed = |it: &Mention| it.key == capture.key && it.context == Context::Indexed;
        let may_be_holder = lowering.is_region() && guard.is_none() && !lowering.mentions.iter().any(is_indexed);
        let (function, borrow) = match usage {
            Usage::Read => (quote!(read), shared),
            Usage::Assigned if lowering.assigns_referent(capture) => (assigned, quote_spanned!(span=> &mut *#path)),
            Usage::Assigned => (assigned, quote_spanned!(span=> &mut #path)),
            // A holder with a method such as `len` looks like a container.
            Usage::Elements if may_be_holder => (assigned, exclusive),
            Usage::Elements | Usage::Bins => (quote!(write), exclusive),
            Usage::Pushed => (quote!(pushes), exclusive),
        };
        let function = names::placed(&function, span);
        borrows.extend(quote_spanned!(span=> let #variable = #rt::#function(#gate.pass(#borrow));));
        variables.push(quote_spanned!(span=> &#variable));
    }
    let (described, encoded) = (
        lowering.describe(quote!(#witness; #shown), admissions, &describe),
        Literal::byte_string(&review.source.encode()),
    );
    let (line, is_light, list, count) =
        (anchor(code).start().line as u32, lowering.is_light, names::generated("captures"), captures.len());
    let file = quote_spanned!(anchor(code)=> ::core::file!());
    let nearby = lowering.nearby();
    Launch {
        preamble: quote! {
            use #rt::Writable as _;
            static __OFFLOAD_SITE: #rt::Site = #rt::Site::new(#encoded, #file, #line, ::core::cfg!(debug_assertions), #is_light);
            #nearby
            #described
            #borrows
            let #list: [&dyn #rt::Captured; #count] = [#(#variables),*];
        },
        // SAFETY: the site, the description and the captures were all made from this code.
        launch: quote!(unsafe { #rt::Launch::new(&__OFFLOAD_SITE, #describe, &#list) }),
    }
}

/// The code as written, in a branch that never runs. Indexing by the counter is this crate's idiom, whatever clippy says.
fn as_written(code: &Expr) -> TokenStream {
    let mut code = Edits::default().apply(code, 0);
    crate::arguments::Brace.visit_expr_mut(&mut code);
    quote!(#[allow(clippy::needless_range_loop, clippy::explicit_counter_loop, clippy::manual_memcpy, clippy::same_item_push)] #code;)
}

/// A variable that is declared with no value and first assigned in the loop belongs to the iteration.
fn adopt_unassigned(code: &mut syn::ExprForLoop, bindings: &Bindings) {
    struct Mentions(Vec<String>);
    impl Visit<'_> for Mentions {
        fn visit_expr_path(&mut self, path: &syn::ExprPath) {
            self.0.extend(path.path.get_ident().map(|ident| Name::of(ident).text));
        }
    }
    let mut mentions = Mentions(Vec::new());
    mentions.visit_block(&code.body);
    for (at, binding) in bindings.0.iter().enumerate() {
        if let Some(pat) = binding
            .unassigned
            .as_ref()
            .filter(|_| mentions.0.contains(&binding.name.text) && bindings.position(&binding.name) == Some(at))
        {
            code.body.stmts.insert(0, parse_quote!(let #pat;));
        }
    }
}

pub fn parallel_loop(
    code: &syn::ExprForLoop,
    clauses: &Clauses,
    surroundings: &Surroundings,
    errors: &mut Errors,
) -> Result<TokenStream, Refused> {
    let (mut code, mut hoisted, errors_before) = (code.clone(), Hoisted::default(), errors.len());
    let attributes = std::mem::take(&mut code.attrs);
    hoisted.iterator(&mut code.expr, errors);
    let written = as_written(&Expr::ForLoop(code.clone()));
    adopt_unassigned(&mut code, &surroundings.bindings);
    let mut code = Expr::ForLoop(code);
    Prepare { bindings: surroundings.bindings.clone() }.visit_expr_mut(&mut code);
    crate::aliases::resolve(&mut code, &surroundings.bindings, Mode::Loop);

    let mut lowering = Lowering::new(Mode::Loop, &surroundings.function, &surroundings.bindings, &code, errors);
    let body = lowering.outermost(&code, clauses);
    let mut captures = lowering.captures(&surroundings.discarded);
    let review = review(&mut lowering, body, &mut captures, clauses, errors_before)?;
    let host = names::generated("host");
    let on_host = host::closure(&mut lowering, &code, &captures, clauses.independence, &review.first_pass, &host)
        .ok_or_else(Refused::default)?;
    let Launch { preamble, launch } = launch(&mut lowering, &code, &captures, &review, surroundings.in_region);
    let (rt, runs) = (&lowering.rt, names::generated("runs"));
    let (lets, unlinted, on_gpu) = (&hoisted.lets, names::unlinted(), names::generated("on_gpu"));
    let condition = clauses.condition.as_ref().map_or(quote!(true), ToTokens::to_token_stream);
    Ok(quote!(#(#attributes)* {
        let #on_gpu: bool = #condition;
        #(#lets)*
        if false { #written } else {
            #unlinted
            {
                #preamble
                let mut #runs = #rt::Runs::new(#on_gpu);
                while let ::core::option::Option::Some(#host) = #launch.next_host(&mut #runs) { #on_host }
            }
        }
    }))
}
