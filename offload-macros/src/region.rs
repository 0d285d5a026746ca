//! What a region expands to: one launch, or else its own code on the host, where each of its loops is launched in turn.

use crate::bindings::{Bindings, Name, Path, bare};
use crate::clause::Clauses;
use crate::edits::Nodes;
use crate::expand::{Launch, Refused, Surroundings, launch, review};
use crate::function::Expander;
use crate::lower::{Capture, Context, Lowering, Mention, Mode};
use crate::prepare::{self, Prepare};
use crate::{data, names, sparing};
use offload_compiler::syntax::Usage;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::collections::{BTreeMap, HashMap};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, Stmt, parse_quote};

pub fn expand(
    code: &Expr,
    clauses: &Clauses,
    surroundings: &Surroundings,
    expander: &mut Expander,
) -> Result<TokenStream, Refused> {
    let (mut code, errors_before, on_gpu, fallback) =
        (code.clone(), expander.errors.len(), names::generated("on_gpu"), names::generated("region"));
    let attributes = crate::clause::attributes(&mut code).map(std::mem::take).unwrap_or_default();
    let written = code.clone();
    Prepare { bindings: surroundings.bindings.clone() }.visit_expr_mut(&mut code);
    crate::aliases::resolve(&mut code, &surroundings.bindings, Mode::Region);
    let mut lowering =
        Lowering::new(Mode::Region, &surroundings.function, &surroundings.bindings, &code, expander.errors);
    let body = lowering.expr(&code);
    let mut captures = lowering.captures(&surroundings.discarded);
    let review = match review(&mut lowering, body, &mut captures, clauses, errors_before) {
        Ok(review) => review,
        Err(refused) => {
            // Its loops report their own mistakes.
            if refused.0.is_empty() {
                on_host(written, Vec::new(), clauses, expander);
            }
            return Err(refused);
        }
    };
    let Launch { preamble, launch } = launch(&mut lowering, &code, &captures, &review, surroundings.in_region);
    let gate = names::gate();
    let (rt, unlinted, exchanges, exchange) =
        (lowering.rt.clone(), names::unlinted(), names::generated("exchanges"), names::generated("exchange"));
    let condition = clauses.condition.as_ref().map_or(quote!(true), ToTokens::to_token_stream);
    let swaps = repeatable_swaps(&lowering, &review.exchanges);
    let nodes = swaps.keys();
    let swaps = swaps.iter().map(|(node, [a, b])| quote!(#node => ::core::mem::swap(&mut #a, &mut #b),));
    let (runs, can_repeat) = (names::generated("runs"), !may_consume(&lowering, &surroundings.bindings));
    let containers = if can_repeat { containers(&lowering, &captures) } else { Vec::new() };
    let on_host = on_host(written, containers, clauses, expander);
    if expander.errors.len() > errors_before {
        return Err(Refused::default());
    }
    let step = quote! {
        #unlinted
        let (#gate, #exchanges) = { #preamble (#gate, #launch.next_step(&mut #runs, &[#(#nodes),*], #can_repeat)) };
        match #exchanges {
            #unlinted
            #rt::Step::Exchange(#exchanges) => for #exchange in #exchanges { match #exchange { #(#swaps)* _ => {} } },
            #rt::Step::OnHost(#fallback) => {
                let _: &#rt::RegionOnHost = &#fallback;
                #[allow(unused_parens, unused_braces, clippy::explicit_auto_deref)]
                let (): () = #on_host;
            }
        }
    };
    let steps = if can_repeat { quote!(loop { #step if #runs.are_over() { break; } }) } else { step };
    Ok(quote!(#(#attributes)* {
        let #on_gpu: bool = #condition;
        let mut #runs = #rt::Runs::new(#on_gpu);
        #steps
    }))
}

/// The places that the calls at `nodes` exchange, which the host exchanges after the launch to the same effect. That takes
/// each to be spelt one way: `swap(&mut u, &mut v)` moves two references, and `swap(u, v)` what they refer to.
fn repeatable_swaps(lowering: &Lowering, nodes: &[u32]) -> BTreeMap<u32, [Path; 2]> {
    let place = |argument: &Expr| {
        let (spelt, is_borrowed) = match bare(argument) {
            Expr::Reference(reference) => (bare(&reference.expr), true),
            argument => (argument, false),
        };
        let mention = lowering
            .mentions
            .iter()
            .find(|mention| std::ptr::eq(bare(lowering.nodes.all[mention.node as usize]), spelt))?;
        let mut path = mention.path.clone();
        path.steps.extend((!is_borrowed).then_some(None));
        Some(path)
    };
    let mut spellings = HashMap::new();
    let repeat = |&node: &u32| {
        let Expr::Call(call) = bare(lowering.nodes.all[node as usize]) else { return None };
        let places = [place(call.args.first()?)?, place(call.args.last()?)?];
        let mut is_as_before = |path: &Path| {
            let stars = path.steps.iter().rev().take_while(|step| step.is_none()).count();
            *spellings.entry((Name::of(&path.root), path.fields())).or_insert(stars) == stars
        };
        places.iter().all(&mut is_as_before).then_some((node, places))
    };
    nodes.iter().filter_map(repeat).collect()
}

/// The region as ordinary code, under `data` for `containers` so that they are not copied for each loop.
fn on_host(mut code: Expr, containers: Vec<(Path, bool)>, clauses: &Clauses, expander: &mut Expander) -> syn::Block {
    let (has_guards, fallback) = (!containers.is_empty(), names::generated("region"));
    let guards = data::guard_all(&mut code, containers, &expander.bindings, expander.errors);
    Printing.visit_expr_mut(&mut code);
    let outer = expander.on_gpu.replace((parse_quote!(#fallback.on_gpu), clauses.fast_math));
    syn::visit_mut::visit_expr_mut(expander, &mut code);
    expander.on_gpu = outer;
    let mut block: syn::Block = parse_quote!({ #guards });
    block.stmts.push(Stmt::Expr(code, None));
    if has_guards {
        sparing::spare_transfers(&mut block);
    }
    block
}

/// The captures that are surely containers and have no guard yet, each with whether it is written.
fn containers(lowering: &Lowering, captures: &[Capture]) -> Vec<(Path, bool)> {
    let is_iterated = |mention: &Mention| {
        lowering.nodes.all.iter().any(|expr| match expr {
            Expr::MethodCall(call)
                if ["iter", "chunks", "chunks_exact", "windows"].iter().any(|name| call.method == name) =>
            {
                std::ptr::eq(bare(&call.receiver), bare(lowering.nodes.all[mention.node as usize]))
            }
            _ => false,
        })
    };
    let is_container = |capture: &&Capture| {
        // A guard stands in only where its container is spelled as it is here.
        let mut mentions = lowering.mentions.iter().filter(|mention| mention.key.starts_with(&capture.key));
        let is_plain = mentions.clone().all(|mention| mention.path.steps.len() == capture.path.steps.len());
        let is_indexed = mentions.any(|mention| mention.context == Context::Indexed || is_iterated(mention));
        is_plain
            && !names::is_guard(&capture.path.root)
            && (capture.usage == Usage::Elements || capture.usage == Usage::Read && is_indexed)
    };
    captures
        .iter()
        .filter(is_container)
        .map(|capture| (capture.path.clone(), capture.usage == Usage::Elements))
        .collect()
}

/// Whether a region may move a variable from outside, so that rustc may not let it run twice.
fn may_consume(lowering: &Lowering, bindings: &Bindings) -> bool {
    const BY_VALUE: &[&str] = &["into_iter", "rev", "step_by", "enumerate", "zip", "skip", "take", "map", "filter"];
    /// What is taken by value. An argument only reborrows a `&mut`.
    #[derive(Default)]
    struct Moves<'a> {
        operands: Vec<&'a Expr>,
        arguments: Vec<&'a Expr>,
    }
    impl<'a> Visit<'a> for Moves<'a> {
        fn visit_stmt(&mut self, statement: &'a Stmt) {
            match statement {
                Stmt::Local(local) => self.operands.extend(local.init.as_ref().map(|init| &*init.expr)),
                Stmt::Expr(expr, _) => self.operands.push(expr),
                _ => {}
            }
            syn::visit::visit_stmt(self, statement);
        }

        fn visit_expr(&mut self, expr: &'a Expr) {
            match expr {
                Expr::ForLoop(code) => {
                    self.operands.push(&code.expr);
                    // What a loop's body takes by value can only be `Copy`.
                    return self.visit_expr(&code.expr);
                }
                Expr::While(_) | Expr::Loop(_) => return,
                Expr::Call(call) if prepare::opened(call).is_none() => self.arguments.extend(&call.args),
                Expr::MethodCall(call) if names::is_among(&call.method, &[BY_VALUE]) => {
                    self.operands.extend(call.args.iter().chain([&*call.receiver]))
                }
                Expr::MethodCall(call) => self.arguments.extend(&call.args),
                Expr::Assign(syn::ExprAssign { right: value, .. })
                | Expr::Let(syn::ExprLet { expr: value, .. })
                | Expr::Break(syn::ExprBreak { expr: Some(value), .. }) => self.operands.push(value),
                Expr::Match(code) => self.operands.extend(code.arms.iter().map(|arm| &*arm.body).chain([&*code.expr])),
                Expr::Tuple(tuple) => self.operands.extend(&tuple.elems),
                Expr::Closure(closure) if closure.capture.is_some() => {
                    self.operands.extend(Nodes::of(&closure.body).all)
                }
                _ => {}
            }
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut moves = Moves::default();
    moves.visit_expr(lowering.nodes.all[0]);
    let is_moved = |mention: &Mention| {
        let is_among = |exprs: &[&Expr]| exprs.iter().any(|expr| lowering.nodes.number(bare(expr)) == mention.node);
        let is_mut_ref = bindings.find(&Name::of(&mention.path.root)).is_some_and(|binding| binding.is_mut_ref);
        let is_whole = mention.path.steps.is_empty();
        // Nothing can be moved from behind a reference.
        !lowering.is_copy(mention)
            && (is_whole || !is_mut_ref)
            && (is_among(&moves.operands) || !is_mut_ref && is_among(&moves.arguments))
    };
    lowering.mentions.iter().any(is_moved)
}

/// Sends the prints of a region's own statements the way of its loops', which `OFFLOAD_VERIFY` can hold back.
struct Printing;

impl VisitMut for Printing {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if matches!(statement, Stmt::Macro(invocation) if prints(&invocation.mac)) {
            prepare::statement_to_expression(statement);
        }
        syn::visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::ForLoop(code) if code.attrs.iter().any(crate::clause::is_directive) => {}
            Expr::Macro(syn::ExprMacro { attrs, mac }) if prints(mac) => {
                let (rt, name, args) = (names::runtime(), prepare::macro_name(mac), &mac.tokens);
                let (to_stderr, end) = (name.starts_with('e'), if name.ends_with("ln") { "\n" } else { "" });
                let text = if args.is_empty() { quote!("") } else { quote!(::core::format_args!(#args)) };
                *expr =
                    parse_quote!(#(#attrs)* #rt::host::print(#to_stderr, ::core::format_args!("{}{}", #text, #end)));
            }
            _ => syn::visit_mut::visit_expr_mut(self, expr),
        }
    }
}

fn prints(mac: &syn::Macro) -> bool {
    matches!(&*prepare::macro_name(mac), "print" | "println" | "eprint" | "eprintln")
}
