//! The host's closure over a stretch of iterations, which serves CPU threads, the serial device and the fallback alike.

use crate::bindings::{Name, Path, bare, last_name};
use crate::header::Sources;
use crate::lower::{Capture, Context, Key, Lowering, spec_name, state_name};
use crate::{first_pass, names, places};
use offload_compiler::host::FirstPass;
use offload_compiler::syntax::{Independence, Reduction, TargetId, Usage};
use offload_compiler::vocabulary::SHAPE;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::HashSet;
use syn::{Expr, Stmt};

/// The variable that holds a capture's borrow.
pub fn capture_name(number: usize, path: &Path) -> Ident {
    names::blaming(format!("capture{number}"), path.root.span())
}

/// The pieces of the code around the closure, in the order in which they run.
#[derive(Default)]
struct Pieces {
    /// The most stretches that each array target allows.
    limits: Vec<TokenStream>,
    before: TokenStream,
    /// At the start of a stretch, and of each iteration.
    start: TokenStream,
    each: TokenStream,
    /// What a stretch returns, and the same variables' names for a later stretch's.
    states: Vec<(Ident, Ident)>,
    merge: TokenStream,
    after: TokenStream,
    /// The states of the scans, and how their first pass merges them.
    scans: Vec<(Ident, Ident)>,
    merge_scans: TokenStream,
    /// Gives a debugger the user's names, at the start of a stretch.
    shown: TokenStream,
}

struct Builder<'a, 'b> {
    lowering: &'a mut Lowering<'b>,
    captures: &'a [Capture],
    pieces: Pieces,
    host: &'a Ident,
    independence: Independence,
    /// The first node of the loop's body.
    body: u32,
}

fn view_name(number: usize, path: &Path) -> Ident {
    names::blaming(format!("view{number}"), path.root.span())
}

/// The statements that run the loop `code` on `host`.
pub fn closure(
    lowering: &mut Lowering,
    code: &Expr,
    captures: &[Capture],
    independence: Independence,
    pass: &FirstPass,
    host: &Ident,
) -> Option<TokenStream> {
    let Expr::ForLoop(header) = code else { unreachable!("only a `for` is offloaded") };
    let [count, source, stretch, cuts, division, prefixes] =
        ["count", "source", "stretch", "cuts", "division", "prefixes"].map(names::generated);
    let body = lowering.nodes.number(&header.expr) + crate::edits::Nodes::of(&header.expr).all.len() as u32;
    let (rt, errors_before) = (lowering.rt.clone(), lowering.errors.len());
    let mut builder = Builder { lowering, captures, pieces: Pieces::default(), host, independence, body };
    let specs: TokenStream =
        (0..builder.lowering.targets.len()).map(|target| builder.spec(target as TargetId)).collect();
    let views: TokenStream =
        captures.iter().enumerate().map(|(number, capture)| builder.view(number, capture)).collect();
    let iterator = builder.source(&header.expr);
    captures.iter().enumerate().for_each(|(number, capture)| builder.capture(number, capture));
    let inner = builder.share_inner_loops(header);

    let Pieces { limits, mut before, start, each, states, merge, after, scans, merge_scans, shown } = builder.pieces;
    let (earlier, later): (Vec<_>, Vec<_>) = states.into_iter().unzip();
    let (running, later_running): (Vec<_>, Vec<_>) = scans.into_iter().unzip();
    let (mut whole, mut first, mut resume) =
        (iterations(lowering, code, &each), TokenStream::new(), TokenStream::new());
    if independence == Independence::Trusted && !each.is_empty() {
        // Only verification makes claims here, and even a test for them would slow each access.
        let (unclaimed, verifies) = (iterations(lowering, code, &TokenStream::new()), names::generated("verifies"));
        before.extend(quote!(let #verifies = #host.is_rehearsal();));
        whole = quote!(if #verifies { #whole } else { #unclaimed });
    }
    let (rationed, (cursors, rations)): (Vec<_>, (Vec<_>, Vec<_>)) = (lowering.targets.iter().zip(0..))
        .filter(|(target, _)| target.is_outermost && pass.rationed.contains(&target.ir.name))
        .map(|(target, id)| (target.ir.name.clone(), (state_name(id), names::generated(format!("ration{id}")))))
        .unzip();
    // The runtime compiles a closure once for each kind of processor, by inlining it.
    let inlined = names::inlined();
    let scans = if running.is_empty() {
        quote!(Absent)
    } else if first_pass::leave_out(code, &lowering.nodes, pass, &mut lowering.host) {
        let contributions = iterations(lowering, code, &quote!(#each #(#rt::host::ration(&mut #cursors, #rations);)*));
        first = quote! {
            #(let #rations = #host.ration(&#division, #rationed);)*
            let #prefixes = #host.prefixes(&mut #division, #inlined |#stretch| {
                let #source = #source;
                #start
                #contributions
                (#(#running,)*)
            }, |(#(#running,)*), (#(#later_running,)*)| { #merge_scans });
        };
        resume = quote! {
            if let ::core::option::Option::Some((#(#later_running,)*)) = #rt::host::earlier(&#prefixes, &#stretch) {
                #(#running = #later_running; #rt::host::ration(&mut #running, ::core::option::Option::None);)*
            }
        };
        let lines = || lowering.nodes.all.iter().map(|node| crate::lower::anchor(node).start().line as u32);
        let (first_line, last_line) = (lines().min(), lines().max());
        quote!(Separated(#first_line..=#last_line))
    } else {
        quote!(Inseparable)
    };
    (lowering.errors.len() == errors_before).then(|| {
        quote! {
            #specs
            #views
            let #source = #iterator;
            let #count = #rt::host::count(&#source);
            let #cuts = const { &#rt::host::Cuts { inner: &[#(#inner),*], scans: #rt::host::Scans::#scans, rationed: &[#(#rationed),*] } };
            let mut #division = #host.divide(#count, #cuts, || #rt::host::MOST_STRETCHES #(.min(#limits))*);
            #before
            #first
            let (#(#earlier,)*) = #host.run(&#division, #cuts, #inlined |#stretch| {
                let #source = #source;
                #start
                #resume
                #shown
                #whole
                (#(#earlier,)*)
            }, |(#(#earlier,)*), (#(#later,)*)| { #merge });
            #after
        }
    })
}

/// The loop over one stretch, with the edits that have been noted so far.
fn iterations(lowering: &Lowering, code: &Expr, each: &TokenStream) -> TokenStream {
    let ([source, stretch, at], rt) = (["source", "stretch", "at"].map(names::generated), &lowering.rt);
    // `private` puts a block around the loop.
    let mut statements = match lowering.host.apply(code, 0) {
        Expr::Block(around) => around.block.stmts,
        code => vec![Stmt::Expr(code, None)],
    };
    let Some(Stmt::Expr(Expr::ForLoop(syn::ExprForLoop { label, pat, body, .. }), _)) = statements.pop() else {
        unreachable!("no edit replaces the loop")
    };
    quote! {
        #(#statements)*
        // SAFETY: the stretches divide `0..count` among them, and repeat a position only if its item is not exclusive.
        // The body dereferences only the cells of views, and rustc has seen it as written outside this block.
        unsafe {
            #label for #at in #stretch.iterations.clone() {
                let #pat = #rt::host::item(&#source, #at);
                #each
                #body
            }
        }
    }
}

/// The `b` of `a..b`.
fn end_of_range(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Range(syn::ExprRange { start: Some(_), end, limits: syn::RangeLimits::HalfOpen(_), .. }) => {
            end.as_deref()
        }
        _ => None,
    }
}

fn is_constant(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Lit(_)) || last_name(expr).is_some_and(|name| Name::of(name).is_capitalised())
}

/// The declaration of a variable that has the user's name for `path`, where only a debugger finds it.
fn for_debugger(path: &Path, value: TokenStream) -> TokenStream {
    let name = path.shown().replace("r#", "").replace('.', "__").replace('*', "");
    let Ok(mut name) = syn::parse_str::<Ident>(&name) else { return TokenStream::new() };
    name.set_span(Span::mixed_site());
    quote!(#[cfg(debug_assertions)] let #name = #value;)
}

impl Builder<'_, '_> {
    fn spec(&self, id: TargetId) -> TokenStream {
        let (rt, name, target) = (&self.lowering.rt, spec_name(id), &self.lowering.targets[id as usize].ir);
        let op = Ident::new(&format!("{:?}", target.op), proc_macro2::Span::call_site());
        let (text, wraps, replaces_nan, last_wins, by_fields) =
            (&target.name, target.wraps, target.replaces_nan, target.last_wins, target.by_fields);
        quote! {
            const #name: #rt::host::Spec = #rt::host::Spec {
                name: #text, op: #rt::host::Reduction::#op, checked: ::core::cfg!(debug_assertions) && !#wraps,
                replaces_nan: #replaces_nan, last_wins: #last_wins, by_fields: #by_fields,
            };
        }
    }

    /// Lets several stretches share the ranges of the loops that each end the body of the last, and returns their nodes.
    ///
    /// Each stretch repeats what comes before such a loop, so that must borrow nothing that is written.
    fn share_inner_loops(&mut self, mut outer: &syn::ExprForLoop) -> Vec<u32> {
        let (mut shared, mut depth) = (Vec::new(), 0);
        while let Some((Stmt::Expr(code @ Expr::ForLoop(inner), _), before)) = outer.body.stmts.split_last() {
            let node = self.lowering.nodes.number(code);
            let is_written = |key: &Key| {
                self.captures.iter().any(|capture| capture.usage != Usage::Read && key.starts_with(&capture.key))
            };
            let borrows = self
                .lowering
                .mentions
                .iter()
                .any(|mention| (1..node).contains(&mention.node) && is_written(&mention.key));
            if borrows || !before.iter().all(|statement| matches!(statement, Stmt::Local(_))) {
                break;
            }
            // A constant count is worth more to the optimiser than a deeper level is to the threads.
            if end_of_range(&inner.expr).is_some_and(|end| depth == 0 || !is_constant(end)) {
                let (rt, stretch, level) = (self.lowering.rt.clone(), names::generated("stretch"), shared.len());
                let range = self.lowering.nodes.number(&inner.expr);
                self.lowering.host.wrap(range, move |range| quote!(#rt::host::share(#range, &#stretch, #level)));
                shared.push(node);
            }
            (outer, depth) = (inner, depth + 1);
        }
        shared
    }

    /// The mentions of a capture within the loop's body: each one's node, path and context.
    fn mentions(&self, key: &Key) -> Vec<(u32, Path, Context)> {
        let mentions = self.lowering.mentions.iter().filter(|mention| {
            mention.node >= self.body && mention.context != Context::Named && mention.key.starts_with(key)
        });
        mentions.map(|mention| (mention.node, mention.path.clone(), mention.context)).collect()
    }

    fn replace(&mut self, node: u32, tokens: TokenStream) {
        self.lowering.host.wrap(node, move |_| tokens.clone());
    }

    fn view(&self, number: usize, capture: &Capture) -> TokenStream {
        let (borrow, view, span) =
            (capture_name(number, &capture.path), view_name(number, &capture.path), capture.path.root.span());
        let rt = names::placed(&self.lowering.rt, span);
        let indexed = || {
            self.mentions(&capture.key)
                .iter()
                .any(|(_, path, context)| *context == Context::Indexed && path.fields() == capture.path.fields())
        };
        match capture.usage {
            // SAFETY: only this launch's iterations use it, and `Host::run` tests that they may run together.
            Usage::Elements | Usage::Bins => quote!(let #view = unsafe { #rt::host::view_mut(&#borrow) };),
            Usage::Assigned
                if self
                    .lowering
                    .targets
                    .iter()
                    .any(|it| it.is_outermost && it.key == capture.key && it.ir.by_fields) =>
            {
                quote!(let #view = #rt::host::view_of_one(&#borrow);)
            }
            Usage::Read if indexed() => quote_spanned!(span=> let #view = #rt::host::view(&#borrow);),
            _ => TokenStream::new(),
        }
    }

    fn source(&mut self, header: &Expr) -> TokenStream {
        let (lowering, captures) = (&*self.lowering, self.captures);
        let written = |place: &Expr| {
            let key = lowering
                .mentions
                .iter()
                .find(|mention| std::ptr::eq(bare(lowering.nodes.all[mention.node as usize]), place))
                .map(|mention| &mention.key)?;
            captures.iter().enumerate().find(|(_, capture)| capture.key == *key && capture.usage == Usage::Elements)
        };
        let rt = &lowering.rt;
        let mut view = |place: &Expr| match written(bare(place)) {
            Some((number, capture)) => view_name(number, &capture.path).into_token_stream(),
            None => quote_spanned!(crate::lower::anchor(place)=> #rt::host::view(&#rt::read(&#place))),
        };
        let typed = |expr: &Expr| {
            if Path::of(expr).is_some() {
                expr.clone()
            } else {
                lowering.witness.apply(expr, lowering.nodes.number(expr))
            }
        };
        Sources { view: &mut view, typed: &typed, is_written: &|place| written(place).is_some() }.iterator(header)
    }

    fn capture(&mut self, number: usize, capture: &Capture) {
        let (rt, borrow, view, mentions) = (
            self.lowering.rt.clone(),
            capture_name(number, &capture.path),
            view_name(number, &capture.path),
            self.mentions(&capture.key),
        );
        let target = self.lowering.targets.iter().position(|target| target.is_outermost && target.key == capture.key);
        let fields = capture.path.fields().len();
        match (capture.usage, target) {
            (_, Some(id)) => self.target(id as TargetId, number, capture, &mentions),
            (Usage::Read, _) => {
                let near = names::blaming(format!("near{number}"), capture.path.root.span());
                let is_near = |path: &Path| {
                    path.steps.iter().chain(&capture.path.steps).all(Option::is_some) && !names::is_guard(&path.root)
                };
                let (mut is_indexed, mut is_used) = (false, false);
                for (node, path, context) in mentions {
                    if context == Context::Indexed && path.fields().len() == fields {
                        is_indexed = true;
                        self.replace(node, quote!(#view));
                    } else if is_near(&path) {
                        is_used = true;
                        // It has the extent and the precedence of what it replaces, so that rustc drops a repeated error.
                        let [first, last] = names::ends(&self.lowering.nodes.all[node as usize].to_token_stream());
                        let (near, value) =
                            (Ident::new(&near.to_string(), near.span().located_at(first)), Ident::new("value", last));
                        self.replace(node, path.rest(fields, quote_spanned!(first=> #near.#value)));
                    }
                }
                let path = &capture.path;
                self.pieces.shown.extend(match (is_indexed, is_used) {
                    (true, _) => for_debugger(path, quote!(#rt::host::shown(&#view))),
                    // A debugger shows what a closure captures by value and by name.
                    (false, true) => quote!(#[cfg(debug_assertions)] let _ = &#path;),
                    (false, false) => TokenStream::new(),
                });
                self.pieces.start.extend(is_indexed.then(|| quote!(let #view = #view;)));
                self.pieces
                    .start
                    .extend(is_used.then(|| quote_spanned!(near.span()=> let #near = #rt::host::near(#borrow.0);)));
            }
            (Usage::Elements | Usage::Bins, _) => self.written(number, capture, mentions),
            (Usage::Pushed, _) => {
                let ((state, later), empty) =
                    (self.state(format!("pushed{number}")), names::generated(format!("empty{number}")));
                mentions.into_iter().for_each(|(node, ..)| self.replace(node, quote!(#state.items)));
                self.pieces.before.extend(quote!(let #empty = #rt::host::nothing_pushed(&#borrow);));
                self.pieces.start.extend(quote!(let mut #state = #empty();));
                self.pieces.merge.extend(quote!(#rt::host::merge_pushed(#state, #later);));
                self.pieces.after.extend(quote!(#rt::host::finish_pushed(&#borrow, #state);));
            }
            (Usage::Assigned, _) => {
                let ((state, later), before) =
                    (self.state(format!("last{number}")), names::generated(format!("before{number}")));
                for (node, path, context) in mentions {
                    self.replace(
                        node,
                        path.rest(
                            fields,
                            if context == Context::Assigned {
                                quote!((*#rt::host::assigned(&mut #state)))
                            } else {
                                quote!(#state.value)
                            },
                        ),
                    );
                }
                self.pieces.before.extend(quote!(let #before = #rt::host::before(&#borrow);));
                self.pieces.start.extend(quote!(let mut #state = #rt::host::unwritten(#before);));
                self.pieces.shown.extend(for_debugger(&capture.path, quote!(&raw const #state.value)));
                if !self
                    .lowering
                    .targets
                    .iter()
                    .any(|target| target.is_outermost && target.companions.contains(&capture.key))
                {
                    self.pieces.merge.extend(quote!(#rt::host::merge_last(#state, #later);));
                }
                self.pieces.after.extend(quote!(#rt::host::leave(&#borrow, #state);));
            }
        }
    }

    fn state(&mut self, name: String) -> (Ident, Ident) {
        let names = (names::generated(&name), names::generated(format!("later_{name}")));
        self.pieces.states.push(names.clone());
        names
    }

    fn written(&mut self, number: usize, capture: &Capture, mentions: Vec<(u32, Path, Context)>) {
        let (rt, view, name) = (self.lowering.rt.clone(), view_name(number, &capture.path), capture.path.shown());
        if let Some((node, ..)) =
            mentions.iter().find(|mention| !matches!(mention.2, Context::Indexed | Context::Receiver))
        {
            let message = format!("this uses all of `{name}`, while other iterations write their parts of it");
            self.lowering.errors.report(
                self.lowering.nodes.all[*node as usize],
                message,
                [format!("use this iteration's part, such as `{name}[i]` or `&{name}[start..end]`")],
            );
        }
        let mentions: Vec<_> = mentions.into_iter().map(|(node, ..)| node).collect();
        // A slice allows `v[v.len() - 1] = ..`, and a view only if the length is asked of a copy.
        let shape = names::blaming(format!("shape{number}"), view.span());
        let measured = self.lowering.nodes.all.iter().filter_map(|expr| match expr {
            Expr::MethodCall(call) if names::is_among(&call.method, &[SHAPE]) => {
                Some(self.lowering.nodes.number(&call.receiver))
            }
            _ => None,
        });
        let measured: HashSet<_> = measured.collect();
        mentions.iter().for_each(|node| {
            self.replace(*node, if measured.contains(node) { &shape } else { &view }.to_token_stream())
        });
        self.pieces
            .start
            .extend(mentions.iter().any(|node| measured.contains(node)).then(|| quote!(let #shape = #view;)));
        if capture.usage == Usage::Elements {
            places::index_directly(&self.lowering.nodes, &mentions, self.independence, &mut self.lowering.host);
        }
        self.pieces.start.extend(quote!(let mut #view = #view;));
        self.pieces.shown.extend(for_debugger(&capture.path, quote!(#rt::host::shown(&#view))));
        if self.independence != Independence::Unclaimed {
            let is_trusted = self.independence == Independence::Trusted;
            let (claims, at, host, borrow) = (
                names::generated(format!("claims{number}")),
                names::generated("at"),
                self.host,
                capture_name(number, &capture.path),
            );
            self.pieces
                .before
                .extend(quote!(let #claims = #rt::host::claims(&#host, #number, #is_trusted, &#borrow, #name);));
            self.pieces.each.extend(quote!(let mut #view = #rt::host::claiming(#view, &#claims, #at);));
        }
    }

    fn target(&mut self, id: TargetId, number: usize, capture: &Capture, mentions: &[(u32, Path, Context)]) {
        let (rt, borrow, view, spec) = (
            self.lowering.rt.clone(),
            capture_name(number, &capture.path),
            view_name(number, &capture.path),
            spec_name(id),
        );
        let [count, division, stretch, before] =
            ["count", "division", "stretch", &format!("before{number}")].map(names::generated);
        let (state, later) = self.state(format!("target{id}"));
        debug_assert_eq!(state, state_name(id));
        mentions.iter().for_each(|(node, ..)| self.replace(*node, quote!(#view)));
        let (target, pieces) = (&self.lowering.targets[id as usize], &mut self.pieces);
        if target.ir.is_array || target.ir.by_fields {
            pieces.limits.push(quote!(#rt::host::most_stretches(&#view, &#spec, #count)));
            pieces.before.extend(quote!(let #before = #rt::host::starting_bins(&#view, &#spec, &#division);));
            pieces.start.extend(quote!(let mut #state = #rt::host::begin_bins(#view, &#before, &#spec, &#stretch);));
            pieces.shown.extend(for_debugger(&capture.path, quote!(#rt::host::shown(&#state.view))));
            pieces.merge.extend(quote!(#rt::host::merge_bins(#state, #later, &#spec);));
            return pieces.after.extend(quote!(#rt::host::finish_bins(#state, &#spec);));
        }
        pieces.before.extend(quote!(let #before = #rt::host::before(&#borrow);));
        pieces.shown.extend(for_debugger(&capture.path, quote!(&raw const #state.value)));
        pieces.start.extend(quote!(let mut #state = #rt::host::begin(#before, &#spec, &#stretch);));
        let companions =
            self.captures.iter().enumerate().filter(|(_, capture)| target.companions.contains(&capture.key));
        let (mine, theirs): (Vec<_>, Vec<_>) = companions
            .map(|(number, _)| {
                (names::generated(format!("last{number}")), names::generated(format!("later_last{number}")))
            })
            .unzip();
        let merge = match target.ir.op {
            _ if !mine.is_empty() => {
                quote!(if #rt::host::merge_winner(#state, #later, &#spec) { #(*#mine = #theirs;)* })
            }
            Reduction::Min | Reduction::Max => quote!(#rt::host::merge_extreme(#state, #later, &#spec);),
            _ => quote!(#rt::host::merge(#state, #later, &#spec);),
        };
        if target.ir.is_scan {
            pieces.merge_scans.extend(merge);
            pieces.merge.extend(quote!(#rt::host::merge_running(#state, #later);));
            pieces.scans.push((state.clone(), later));
        } else {
            pieces.merge.extend(merge);
        }
        pieces.after.extend(quote!(#rt::host::finish(&#borrow, #state, &#spec);));
    }
}
