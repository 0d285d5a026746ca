//! What a region expands to: one launch, or else its own code on the host, where each of its loops is launched in turn.

use crate::bindings::{Path, bare};
use crate::clause::Clauses;
use crate::expand::{Launch, Surroundings, launch, review};
use crate::function::Expander;
use crate::lower::{Capture, Context, Lowering, Mention, Mode};
use crate::prepare::{self, Prepare};
use crate::{data, names};
use offload_compiler::syntax::Usage;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Expr, parse_quote};

pub fn expand(
    code: &Expr,
    clauses: &Clauses,
    surroundings: &Surroundings,
    expander: &mut Expander,
) -> Option<TokenStream> {
    let (mut code, errors_before, on_gpu, fallback) =
        (code.clone(), expander.errors.len(), names::generated("on_gpu"), names::generated("region"));
    let attributes = crate::clause::attributes(&mut code).map(std::mem::take).unwrap_or_default();
    let written = code.clone();
    Prepare { bindings: surroundings.bindings.clone() }.visit_expr_mut(&mut code);
    let mut lowering =
        Lowering::new(Mode::Region, &surroundings.function, &surroundings.bindings, &code, expander.errors);
    let body = lowering.expr(&code);
    let mut captures = lowering.captures(&surroundings.discarded);
    let Some(review) = review(&mut lowering, body, &mut captures, clauses, errors_before) else {
        // Its loops report their own mistakes.
        on_host(written, Vec::new(), clauses, expander);
        return None;
    };
    let Launch { preamble, launch } = launch(&mut lowering, &code, &captures, &review.source);
    let (rt, unlinted, exchanges, exchange) =
        (lowering.rt.clone(), names::unlinted(), names::generated("exchanges"), names::generated("exchange"));
    let condition = clauses.condition.as_ref().map_or(quote!(true), ToTokens::to_token_stream);
    let pairs = review.swaps.iter().map(|(a, b)| quote!((#a, #b)));
    let swaps = review.swaps.iter().enumerate().map(|(number, &(a, b))| {
        let (a, b) = (&captures[a].path, &captures[b].path);
        quote!(#number => ::core::mem::swap(&mut #a, &mut #b),)
    });
    let (runs, can_repeat) = (names::generated("runs"), !may_consume(&lowering));
    let containers = if can_repeat { containers(&lowering, &captures) } else { Vec::new() };
    let on_host = on_host(written, containers, clauses, expander);
    if expander.errors.len() > errors_before {
        return None;
    }
    let step = quote! {
        #unlinted
        let #exchanges = { #preamble #launch.next_step(&mut #runs, &[#(#pairs),*], #can_repeat) };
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
    Some(quote!(#(#attributes)* {
        let #on_gpu: bool = #condition;
        let mut #runs = #rt::Runs::new(#on_gpu);
        #steps
    }))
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
    block.stmts.push(syn::Stmt::Expr(code, None));
    if has_guards {
        data::spare_transfers(&mut block);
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

/// Whether a region iterates over a variable from outside by value, so that rustc may not let it run twice.
fn may_consume(lowering: &Lowering) -> bool {
    const BY_VALUE: &[&str] = &["into_iter", "rev", "step_by", "enumerate", "zip", "skip", "take", "map", "filter"];
    let is_outer = |expr: &Expr| {
        let is_mention = |node: &Expr| std::ptr::eq(bare(node), bare(expr));
        lowering.mentions.iter().any(|mention| is_mention(lowering.nodes.all[mention.node as usize]))
    };
    lowering.nodes.all.iter().any(|expr| match expr {
        Expr::ForLoop(code) => is_outer(&code.expr),
        Expr::MethodCall(call) if BY_VALUE.contains(&&*call.method.to_string()) => {
            is_outer(&call.receiver) || call.method == "zip" && call.args.iter().any(is_outer)
        }
        _ => false,
    })
}

/// Sends the prints of a region's own statements the way of its loops', which `OFFLOAD_VERIFY` can hold back.
struct Printing;

impl VisitMut for Printing {
    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        if matches!(statement, syn::Stmt::Macro(invocation) if prints(&invocation.mac)) {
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
