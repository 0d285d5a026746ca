//! `#[offload]` on an item: finds the directives in its functions, and expands each.

use crate::bindings::{Bindings, Name, track_scopes};
use crate::clause::{self, Clauses};
use crate::errors::Errors;
use crate::expand::{self, Refused, Surroundings};
use crate::prepare::{self, CalleesAsValues, Parenthesise};
use crate::{conditional, data, exchanges, methods, names, routine, sparing};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::HashMap;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ImplItem, Item, Signature, Stmt, TraitItem, parse_quote};

pub fn expand(arguments: TokenStream, tokens: TokenStream) -> TokenStream {
    // Half-typed code goes back as it is, so that rustc reports the one mistake and the editor keeps working.
    let Ok(mut item) = syn::parse2::<Item>(tokens.clone()) else { return without_directives(tokens) };
    if let Some(both) = conditional::split(&arguments, &item, &tokens) {
        return both;
    }
    Parenthesise.visit_item_mut(&mut item);
    let mut errors = Errors::default();
    let is_routine = arguments.to_string() == "routine";
    if !is_routine && !arguments.is_empty() {
        errors.report(
            &arguments,
            "these clauses belong on a loop",
            ["write plain `#[offload]` on the function, and the clauses on the loops inside it"],
        );
    }
    let linkage = if is_routine { routine::expand(&mut item, &mut errors) } else { TokenStream::new() };
    match &mut item {
        Item::Fn(function) => expand_body(&function.sig, &mut function.block, &[], &mut errors),
        Item::Impl(block) => {
            let (changing, copies) = (methods::changing(block), methods::inline_calls(block, &mut errors));
            for item in &mut block.items {
                if let ImplItem::Fn(method) = item {
                    method.attrs.retain(|attribute| !clause::is_directive(attribute));
                    expand_body(&method.sig, &mut method.block, &changing, &mut errors);
                }
            }
            block.items.extend(copies);
        }
        Item::Trait(block) if !is_routine => block.items.iter_mut().for_each(|item| {
            if let TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(body), .. }) = item {
                attrs.retain(|attribute| !clause::is_directive(attribute));
                expand_body(sig, body, &[], &mut errors);
            }
        }),
        Item::Struct(holder) if !is_routine => holder.attrs.insert(0, crate::holder::attribute()),
        other => errors.report(
            other.to_token_stream().into_iter().find(|token| matches!(token, TokenTree::Ident(_))),
            "`#[offload]` goes on a function or an `impl`, and with no clauses on a struct that holds vectors",
            ["for an enum or a plain struct, write `#[derive(Offload)]`"],
        ),
    }
    let errors = errors.into_tokens();
    quote!(#item #linkage #errors)
}

pub fn without_directives(tokens: TokenStream) -> TokenStream {
    let is_directive = |inside: &TokenStream| {
        syn::parse2(inside.clone()).is_ok_and(|meta: syn::Meta| clause::names_directive(meta.path()))
    };
    conditional::replace_attributes(tokens, &|inside| is_directive(inside).then(TokenStream::new))
}

/// An empty `unsafe` block at each `unsafe(independent)`, so that `#![forbid(unsafe_code)]` forbids the clause too.
fn declare_unsafety(body: &mut Block) {
    struct Finder(Vec<Ident>);
    impl Visit<'_> for Finder {
        fn visit_item(&mut self, _: &Item) {}

        fn visit_attribute(&mut self, attribute: &syn::Attribute) {
            let clauses = Clauses::of(std::slice::from_ref(attribute), &mut Errors::default());
            self.0.extend(clauses.into_iter().flat_map(|clauses| clauses.written).filter(|name| name == "unsafe"));
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_block(body);
    let blocks = finder.0.iter().map(|word| quote_spanned!(word.span()=> #word {}));
    let unlinted = names::unlinted();
    let first = body.stmts.iter().take_while(|statement| matches!(statement, Stmt::Item(_))).count();
    body.stmts.splice(first..first, blocks.map(|block| parse_quote!(#unlinted #block;)));
}

fn expand_body(signature: &Signature, body: &mut Block, changing: &[Ident], errors: &mut Errors) {
    declare_unsafety(body);
    exchanges::spell_as_swaps(signature, body);
    let guards = data::introduce_guards(signature, body, changing, errors);
    Expander {
        function: signature.ident.to_string(),
        bindings: Bindings::of(signature),
        errors,
        discarded: Vec::new(),
        on_gpu: None,
    }
    .visit_block_mut(body);
    if guards > 0 {
        sparing::spare_transfers(body);
    }
}

pub struct Expander<'a> {
    pub function: String,
    pub bindings: Bindings,
    pub errors: &'a mut Errors,
    /// The variables that nothing uses after the statement that is being expanded.
    discarded: Vec<Name>,
    /// Within a region that runs on the host: whether its loops may use the GPU, and whether it says `fast_math`.
    pub on_gpu: Option<(Expr, bool)>,
}

/// Notes the last statement in which each word occurs, format strings included.
fn note_words(tokens: TokenStream, statement: usize, last: &mut HashMap<String, usize>) {
    for token in tokens {
        match token {
            TokenTree::Group(group) => note_words(group.stream(), statement, last),
            TokenTree::Punct(_) => {}
            word => last.extend(
                word.to_string().split(|c: char| !c.is_alphanumeric() && c != '_').map(|word| (word.into(), statement)),
            ),
        }
    }
}

fn has_directive(statement: &mut Stmt) -> bool {
    let Stmt::Expr(expr, _) = statement else { return false };
    clause::attributes(expr).is_some_and(|attributes| attributes.iter().any(clause::is_directive))
}

impl Expander<'_> {
    fn directive(&mut self, expr: &mut Expr, mut clauses: Clauses) {
        if let Some((on_gpu, fast_math)) = &self.on_gpu {
            clauses.fast_math |= fast_math;
            clauses.condition = Some(on_gpu.clone());
        }
        let surroundings = Surroundings {
            function: self.function.clone(),
            bindings: self.bindings.clone(),
            discarded: std::mem::take(&mut self.discarded),
            in_region: self.on_gpu.is_some(),
        };
        CalleesAsValues.visit_expr_mut(expr);
        let misplaced =
            clauses.written.iter().find(|name| !["data", "region", "if", "fast_math"].contains(&&*name.to_string()));
        let expanded = match (&*expr, misplaced) {
            _ if clauses.broken => Err(Refused::default()),
            (Expr::Block(_) | Expr::While(_) | Expr::Loop(_) | Expr::ForLoop(_), None) if clauses.region => {
                crate::region::expand(expr, &clauses, &surroundings, self)
            }
            (_, Some(name)) if clauses.region => {
                self.errors.report(
                    name,
                    format!("`{name}` belongs on a loop, and a region's own statements run in order"),
                    ["put it on a `for` loop inside the region"],
                );
                Err(Refused::default())
            }
            (Expr::ForLoop(code), _) => expand::parallel_loop(code, &clauses, &surroundings, self.errors),
            (other, _) => {
                let help = [
                    "write it as `for i in 0..n`, whose trip count is known",
                    "to run a block or a `while` that holds such loops in one launch, write `#[offload(region)]`",
                ];
                self.errors.report(
                    other.to_token_stream().into_iter().next(),
                    "only a `for` loop can run in parallel",
                    help,
                );
                Err(Refused::default())
            }
        };
        *expr = Expr::Verbatim(expanded.unwrap_or_else(|Refused(before)| {
            let plain = without_directives(expr.to_token_stream());
            if before.is_empty() { plain } else { quote!({ #before #plain }) }
        }));
    }
}

impl VisitMut for Expander<'_> {
    track_scopes!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        let (outer, mut last_use) = (self.bindings.0.len(), HashMap::new());
        let marked: Vec<_> = block.stmts.iter_mut().map(has_directive).collect();
        if marked.contains(&true) {
            block
                .stmts
                .iter()
                .enumerate()
                .for_each(|(at, statement)| note_words(statement.to_token_stream(), at, &mut last_use));
        }
        for (at, statement) in block.stmts.iter_mut().enumerate() {
            let own = if marked[at] { &self.bindings.0[outer..] } else { &[] };
            self.discarded = own
                .iter()
                .map(|binding| &binding.name)
                .filter(|name| last_use.get(&name.text) == Some(&at))
                .cloned()
                .collect();
            if let Stmt::Local(local) = statement
                && let Some(at) = local.attrs.iter().position(clause::is_directive)
            {
                self.errors.report(
                    local.attrs.remove(at),
                    "a directive cannot go on a `let`",
                    ["put it on the `for` loop"],
                );
            }
            self.visit_stmt_mut(statement);
        }
        self.bindings.0.truncate(outer);
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        // As where a method that holds loops was inlined into an argument.
        if prepare::is_plain_macro(mac) && names::has_word(mac.tokens.clone(), "offload") {
            prepare::visit_arguments(mac, self);
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let clauses = clause::attributes(expr).and_then(|attributes| {
            let clauses = Clauses::of(attributes, self.errors)?;
            attributes.retain(|attribute| !clause::is_directive(attribute));
            Some(clauses)
        });
        match (clauses.filter(|clauses| clauses.offloads), &*expr) {
            (Some(clauses), _) => return self.directive(expr, clauses),
            (None, Expr::Path(path))
                if let Some(at) = path.path.get_ident().and_then(|ident| self.bindings.position(&Name::of(ident))) =>
            {
                self.bindings.0[at].unassigned = None;
            }
            _ => self.discarded.clear(),
        }
        syn::visit_mut::visit_expr_mut(self, expr);
    }
}
