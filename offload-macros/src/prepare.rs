//! Puts code in a form in which every part of it is an expression that later passes can see.

use crate::bindings::{Bindings, Name, last_name, track_scopes};
use crate::names;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprCall, ExprLit, ExprMacro, Lit, Macro, Pat, Stmt, Token, parse_quote};

/// The macros that take a format string, and how many arguments come before it.
pub const FORMATTING: &[(&str, usize)] = &[
    ("print", 0),
    ("println", 0),
    ("eprint", 0),
    ("eprintln", 0),
    ("panic", 0),
    ("unreachable", 0),
    ("todo", 0),
    ("unimplemented", 0),
    ("format", 0),
    ("write", 1),
    ("writeln", 1),
    ("assert", 1),
    ("debug_assert", 1),
    ("assert_eq", 2),
    ("assert_ne", 2),
    ("debug_assert_eq", 2),
    ("debug_assert_ne", 2),
];

const LOGGERS: &[&str] = &["trace", "debug", "info", "warn", "error"];

/// Gives a macro fragment's invisible delimiters real parentheses, as rustc ignores them once they pass through here.
pub struct Parenthesise;

impl VisitMut for Parenthesise {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        syn::visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr {
            let mut inner = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
            // As in `#[offload] $code`.
            if let Some(attributes) = crate::clause::attributes(&mut inner) {
                attributes.splice(..0, group.attrs.drain(..));
            }
            let stands_alone = matches!(
                inner,
                Expr::Lit(_)
                    | Expr::Path(_)
                    | Expr::Block(_)
                    | Expr::ForLoop(_)
                    | Expr::While(_)
                    | Expr::Loop(_)
                    | Expr::Paren(_)
            );
            *expr = if stands_alone {
                inner
            } else {
                Expr::Paren(syn::ExprParen {
                    attrs: std::mem::take(&mut group.attrs),
                    paren_token: syn::token::Paren(group.group_token.span),
                    expr: inner.into(),
                })
            };
        }
    }
}

/// Writes `f(x)` as `(f)(x)`. The witness names `f` as a value, and rustc drops a repeated error only if it is worded alike.
pub struct CalleesAsValues;

impl VisitMut for CalleesAsValues {
    fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
        syn::visit_mut::visit_expr_call_mut(self, call);
        if let Some(name) = last_name(&call.func).filter(|name| !Name::of(name).is_capitalised())
            && matches!(&*call.func, Expr::Path(path) if !crate::lower::is_associated(path))
        {
            let (paren_token, expr) = (syn::token::Paren(name.span()), call.func.clone());
            *call.func = Expr::Paren(syn::ExprParen { attrs: Vec::new(), paren_token, expr });
        }
    }
}

/// A macro's path, without a leading `std` or `core`.
pub fn macro_name(mac: &Macro) -> String {
    let names: Vec<_> = mac.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    match &names[..] {
        [home, name] if ["std", "core", "alloc"].contains(&home.as_str()) => name.clone(),
        _ => names.join("::"),
    }
}

/// Whether `mac` is one of std's or a logger's, which declare nothing.
pub fn is_plain_macro(mac: &Macro) -> bool {
    const OTHERS: &[&str] = &["vec", "matches", "dbg", "cfg", "line", "column"];
    mac.path.segments.last().is_some_and(|last| {
        names::is_among(&last.ident, &[OTHERS, LOGGERS]) || FORMATTING.iter().any(|known| last.ident == known.0)
    })
}

/// Whether `mac` is a logger's, and begins with a format string that has a placeholder.
fn logs_by_format(mac: &Macro) -> bool {
    mac.path.segments.last().is_some_and(|last| names::is_among(&last.ident, &[LOGGERS]))
        && matches!(mac.tokens.clone().into_iter().next(), Some(TokenTree::Literal(text)) if text.to_string().contains('{'))
}

/// Whether `mac` is known to evaluate its arguments, whatever their spelling, and [`open_macro`] can read them.
pub fn takes_values(mac: &Macro) -> bool {
    let name = macro_name(mac);
    let is_known =
        ["vec", "matches", "format_args"].contains(&&*name) || FORMATTING.iter().any(|known| known.0 == name);
    (is_known || logs_by_format(mac)) && arguments(mac).is_ok()
}

fn arguments(mac: &Macro) -> syn::Result<Punctuated<Expr, Token![,]>> {
    let repetition = |input: ParseStream| {
        Ok([input.parse::<Expr>()?, input.parse::<Token![;]>().and(input.parse())?].into_iter().collect())
    };
    if macro_name(mac) == "vec" {
        mac.parse_body_with(repetition)
    } else {
        mac.parse_body_with(Punctuated::parse_terminated)
    }
}

/// The text between a macro's brackets, on one line, unless another macro filled it in. Printed tokens lose their spacing.
fn as_written(mac: &Macro) -> Option<String> {
    let text = mac.delimiter.span().join().source_text().filter(|text| !text.contains('$') && !text.contains("//"))?;
    let words: Vec<_> = text.strip_prefix('(')?.strip_suffix(')')?.split_whitespace().collect();
    Some(words.join(" ").trim_end_matches(',').into())
}

/// Gives an `assert!` with no message the one that it would print, before its condition is rewritten.
pub fn pin_message(mac: &mut Macro) {
    if ["assert", "debug_assert"].contains(&macro_name(mac).as_str())
        && let Ok(args) = mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        && args.len() == 1
    {
        let message = format!("assertion failed: {}", as_written(mac).unwrap_or_else(|| mac.tokens.to_string()));
        let comma = (!args.trailing_punct()).then(|| quote!(,));
        mac.tokens.extend(quote!(#comma "{}", #message));
    }
}

/// The macro that `call` stands for.
pub fn opened(call: &ExprCall) -> Option<&Macro> {
    if let Expr::Macro(function) = &*call.func { Some(&function.mac) } else { None }
}

/// Writes a macro whose arguments are expressions as a call of it. Each name that a format string captures becomes an argument.
pub fn open_macro(expr: &mut Expr) {
    let Expr::Macro(ExprMacro { attrs, mac }) = expr else { return };
    pin_message(mac);
    let name = macro_name(mac);
    let Ok(mut args) = arguments(mac) else { return };
    let format = FORMATTING
        .iter()
        .find(|known| name.rsplit("::").next() == Some(known.0))
        .map(|known| known.1)
        .or((name == "format_args" || logs_by_format(mac)).then_some(0))
        .and_then(|at| args.iter().nth(at));
    if let Some(Expr::Lit(ExprLit { lit: Lit::Str(format), .. })) = format.map(crate::bindings::bare) {
        let span = format.span();
        for captured in captured_names(&format.value()) {
            let given =
                |arg: &Expr| matches!(arg, Expr::Assign(named) if named.left.to_token_stream().to_string() == captured);
            if !args.iter().any(given) && syn::parse_str::<Ident>(&captured).is_ok() {
                let captured = Ident::new(&captured, span);
                args.push(parse_quote!(#captured = #captured));
            }
        }
    }
    let function =
        Expr::Macro(ExprMacro { attrs: Vec::new(), mac: Macro { tokens: TokenStream::new(), ..mac.clone() } });
    *expr = Expr::Call(ExprCall { attrs: attrs.clone(), func: function.into(), paren_token: Default::default(), args });
    Parenthesise.visit_expr_mut(expr);
}

/// Undoes [`open_macro`].
pub fn restore_macro(expr: &mut Expr) {
    if let Expr::Call(call) = expr
        && let Some(mac) = opened(call)
    {
        let args = call.args.iter();
        let tokens = if macro_name(mac) == "vec" { quote!(#(#args);*) } else { quote!(#(#args),*) };
        *expr = Expr::Macro(ExprMacro { attrs: call.attrs.clone(), mac: Macro { tokens, ..mac.clone() } });
    }
}

/// Visits the expressions among the arguments of any macro, which may also hold patterns.
pub fn visit_arguments(mac: &mut Macro, visitor: &mut impl VisitMut) {
    let visit = |input: ParseStream| {
        let mut output = TokenStream::new();
        while !input.is_empty() {
            let ahead = input.fork();
            match ahead.parse::<Expr>() {
                Ok(mut argument) if ahead.is_empty() || ahead.peek(Token![,]) || ahead.peek(Token![;]) => {
                    input.advance_to(&ahead);
                    Parenthesise.visit_expr_mut(&mut argument);
                    visitor.visit_expr_mut(&mut argument);
                    argument.to_tokens(&mut output);
                }
                _ => output.extend([input.parse::<TokenTree>()?]),
            }
        }
        Ok(output)
    };
    if let Ok(tokens) = visit.parse2(mac.tokens.clone()) {
        mac.tokens = tokens;
    }
}

pub fn statement_to_expression(statement: &mut Stmt) {
    if let Stmt::Macro(invocation) = statement {
        *statement = Stmt::Expr(
            Expr::Macro(ExprMacro { attrs: invocation.attrs.clone(), mac: invocation.mac.clone() }),
            invocation.semi_token,
        );
    }
}

/// The `name` of each `{name}` and `name$` in a format string.
pub fn captured_names(format: &str) -> Vec<String> {
    let format = format.replace("{{", "");
    let placeholders = format
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'))
        .map(|(inside, _)| inside.split_once(':').unwrap_or((inside, "")));
    let names = placeholders.flat_map(|(name, options)| {
        let counts = options
            .split_inclusive('$')
            .filter_map(|piece| piece.strip_suffix('$')?.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
        std::iter::once(name.trim()).chain(counts.map(|count| count.trim_start_matches('0')))
    });
    names.filter(|name| name.starts_with(|c: char| !c.is_ascii_digit())).map(String::from).collect()
}

fn expand_matches(input: ParseStream) -> syn::Result<Expr> {
    let (matched, _) = (input.parse::<Expr>()?, input.parse::<Token![,]>()?);
    let pat = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?.into_iter();
    input.parse::<Option<Token![,]>>()?;
    syn::parse2(quote!((match (#matched) { #pat #(if #guard)* => true, _ => false })))
}

/// Whether `found` has the arms that `matches!` is expanded to.
pub fn may_be_matches(found: &syn::ExprMatch) -> bool {
    let gives = |arm: &syn::Arm, value: bool| matches!(&*arm.body, Expr::Lit(ExprLit { lit: Lit::Bool(own), .. }) if own.value == value);
    matches!(&found.arms[..], [first, last] if gives(first, true) && gives(last, false))
}

/// Whether `expr` is the path of a function, and of no constant and none of `variables`.
pub fn names_function(expr: &Expr, variables: &Bindings) -> bool {
    let Expr::Path(path) = expr else { return false };
    last_name(expr).map(Name::of).is_some_and(|name| {
        !name.is_capitalised() && (path.path.get_ident().is_none() || variables.find(&name).is_none())
    })
}

pub fn write_as_closure(function: &mut Expr, arity: usize) {
    let params: Vec<_> = (0..arity).map(|at| names::generated(format!("{at}_item"))).collect();
    *function = parse_quote!(|#(#params),*| #function(#(#params),*));
}

/// Prepares offloaded code: opens its macros, expands `matches!`, and writes a function that is passed by name as a closure.
pub struct Prepare {
    pub bindings: Bindings,
}

impl Prepare {
    fn close_over(&self, method: &str, function: &mut Expr) {
        let arity = match method {
            "unwrap_or_else" | "then" => 0,
            "fold" | "reduce" | "min_by" | "max_by" => 2,
            "map" | "map_or" | "and_then" | "filter" | "filter_map" | "take_while" | "any" | "all" | "for_each"
            | "position" | "find" | "is_some_and" | "min_by_key" | "max_by_key" | "from_fn" => 1,
            _ => return,
        };
        if names_function(function, &self.bindings) {
            write_as_closure(function, arity);
        }
    }
}

impl VisitMut for Prepare {
    track_scopes!();

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = self.bindings.0.len();
        block.stmts.iter_mut().for_each(statement_to_expression);
        syn::visit_mut::visit_block_mut(self, block);
        self.bindings.0.truncate(outer);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Macro(invocation) if macro_name(&invocation.mac) == "matches" => {
                if let Ok(expanded) = invocation.mac.parse_body_with(expand_matches) {
                    *expr = expanded;
                    Parenthesise.visit_expr_mut(expr);
                }
            }
            Expr::Macro(invocation)
                if macro_name(&invocation.mac) == "vec"
                    || FORMATTING.iter().any(|known| known.0 == macro_name(&invocation.mac)) =>
            {
                open_macro(expr)
            }
            Expr::MethodCall(call) => call
                .args
                .last_mut()
                .into_iter()
                .for_each(|function| self.close_over(&call.method.to_string(), function)),
            Expr::Call(call) if last_name(&call.func).is_some_and(|name| name == "from_fn") => {
                call.args.last_mut().into_iter().for_each(|function| self.close_over("from_fn", function));
            }
            _ => {}
        }
        match expr {
            Expr::Call(call) if opened(call).is_some() => call.args.iter_mut().for_each(|arg| self.visit_expr_mut(arg)),
            _ => syn::visit_mut::visit_expr_mut(self, expr),
        }
    }
}
