//! `data(a, b)`: a guard borrows each container, and every mention of the container goes through it.
//!
//! The guard has another name than the container, or `mem::swap` would swap the guards.

use crate::bindings::{Bindings, Name, Path, bare, last_name, track_scopes};
use crate::clause::{self, Clauses};
use crate::errors::Errors;
use crate::{names, prepare};
use offload_compiler::vocabulary;
use proc_macro2::Ident;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Signature, parse_quote};

/// The methods that surely change a container, and those that surely do not.
const CHANGING: &[&str] =
    &["push", "fill", "swap", "clear", "copy_from_slice", "reverse", "sort", "truncate", "resize", "extend", "pop"];
const READING: &[&str] = &[
    "iter",
    "get",
    "first",
    "last",
    "to_vec",
    "clone",
    "windows",
    "chunks",
    "chunks_exact",
    "as_slice",
    "contains",
    "row",
];

struct Guard {
    binding: Option<usize>,
    path: Path,
    name: Ident,
    /// Whether the variable is a `&mut`, whose referent the guard holds.
    reborrows: bool,
}

struct Guarding<'a> {
    bindings: Bindings,
    guards: Vec<Guard>,
    count: usize,
    /// The runtime's `Gate`: in a region, the one that its captures give.
    gate: proc_macro2::TokenStream,
    changing: &'a [Ident],
    /// Within an offloaded loop: whether it has no private copies, and so can lend nothing whole as `&mut`.
    is_shared_out: Option<bool>,
    errors: &'a mut Errors,
}

/// Returns how many guards it made. `changing` are the `&mut self` methods of the same `impl`.
pub fn introduce_guards(signature: &Signature, body: &mut Block, changing: &[Ident], errors: &mut Errors) -> usize {
    if !body.to_token_stream().to_string().contains("data") {
        return 0;
    }
    let rt = names::runtime();
    let mut guarding = Guarding {
        bindings: Bindings::of(signature),
        guards: Vec::new(),
        count: 0,
        gate: quote!(#rt::Gate),
        changing,
        is_shared_out: None,
        errors,
    };
    guarding.visit_block_mut(body);
    guarding.count
}

/// Puts `code` under `data` for `containers`, each with whether it is written. Returns the guards' declarations.
pub fn guard_all(
    code: &mut Expr,
    containers: Vec<(Path, bool)>,
    bindings: &Bindings,
    errors: &mut Errors,
) -> proc_macro2::TokenStream {
    // The numbers of the user's own guards are lower.
    let mut guarding = Guarding {
        bindings: bindings.clone(),
        guards: Vec::new(),
        count: 1000,
        gate: names::gate().into_token_stream(),
        changing: &[],
        is_shared_out: None,
        errors,
    };
    let guards = containers.into_iter().map(|(path, is_written)| guarding.open_as(path, is_written)).collect();
    guarding.visit_inside(code);
    guards
}

/// Whether code surely changes a container, and whether it may.
struct Changes<'a> {
    path: &'a Path,
    surely: bool,
    possibly: bool,
}

impl Changes<'_> {
    fn holds(&self, place: &Expr) -> bool {
        match bare(place) {
            place if Path::of(place).is_some_and(|path| path.shown() == self.path.shown()) => true,
            Expr::Index(index) => self.holds(&index.expr),
            Expr::Field(field) => self.holds(&field.base),
            Expr::Tuple(tuple) => tuple.elems.iter().any(|part| self.holds(part)),
            _ => false,
        }
    }
}

impl Visit<'_> for Changes<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Assign(assign) => self.surely |= self.holds(&assign.left),
            Expr::Binary(binary) if crate::lower::operator(&binary.op).is_some_and(|(_, assigns)| assigns) => {
                self.surely |= self.holds(&binary.left)
            }
            Expr::Reference(reference) if reference.mutability.is_some() => self.surely |= self.holds(&reference.expr),
            Expr::Call(call) if last_name(&call.func).is_some_and(|name| name == "swap") => {
                self.surely |= call.args.iter().any(|arg| self.holds(arg))
            }
            Expr::MethodCall(call) if self.holds(&call.receiver) => {
                let name = call.method.to_string();
                self.surely |= name.ends_with("_mut") || CHANGING.contains(&&*name);
                self.possibly |= !READING.contains(&&*name) && !vocabulary::SHAPE.contains(&&*name);
            }
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, _: &syn::Macro) {
        self.possibly = true;
    }
}

/// The calls in `code` of methods on a struct that has the field `path`, unless a variable there may hide that struct.
fn calls_on_owners<'a>(path: &Path, code: &'a Expr) -> Vec<&'a syn::ExprMethodCall> {
    struct Finder<'a, 'p>(&'p Path, Vec<&'a syn::ExprMethodCall>, bool);
    impl<'a> Visit<'a> for Finder<'a, '_> {
        fn visit_item(&mut self, _: &syn::Item) {}

        fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
            self.2 |= pat.ident == self.0.root;
        }

        fn visit_expr_method_call(&mut self, call: &'a syn::ExprMethodCall) {
            let owns = |owner: Path| self.0.shown().starts_with(&(owner.shown() + "."));
            self.1.extend(Path::of(&call.receiver).is_some_and(owns).then_some(call));
            syn::visit::visit_expr_method_call(self, call);
        }
    }
    let mut finder = Finder(path, Vec::new(), false);
    finder.visit_expr(code);
    let Finder(_, calls, is_hidden) = finder;
    if is_hidden { Vec::new() } else { calls }
}

impl Guarding<'_> {
    fn guard_of(&self, expr: &Expr) -> Option<&Guard> {
        let path = Path::of(expr)?;
        let binding = self.bindings.position(&Name::of(&path.root));
        self.guards.iter().find(|guard| {
            guard.binding == binding
                && guard.path.shown() == path.shown()
                && (guard.reborrows || guard.path.steps.len() == path.steps.len())
        })
    }

    /// Rewrites `expr` if it is a guarded container. `is_base` says that it is only looked into.
    fn redirect(&self, expr: &mut Expr, is_base: bool) -> bool {
        let Some(Guard { name, reborrows, path, .. }) = self.guard_of(expr) else { return false };
        let (span, is_reference) =
            Path::of(expr).map_or((name.span(), false), |own| (own.root.span(), own.steps.len() == path.steps.len()));
        let name = Ident::new(&name.to_string(), name.span().located_at(span));
        *expr = if *reborrows && is_reference && !is_base {
            syn::parse_quote_spanned!(span=> (&mut *#name))
        } else {
            syn::parse_quote_spanned!(span=> (*#name))
        };
        true
    }

    /// Writes a guarded `&mut` as the `&` that rustc would coerce it to.
    fn lend_shared(&self, arg: &mut Expr) {
        if self.guard_of(arg).is_some_and(|guard| guard.reborrows) && last_name(arg).is_some() {
            self.redirect(arg, true);
            *arg = syn::parse_quote_spanned!(crate::lower::anchor(arg)=> &#arg);
        }
    }

    fn open(&mut self, place: &Expr, code: &Expr) -> Option<proc_macro2::TokenStream> {
        let path = Path::of(place).filter(|_| self.guard_of(place).is_none())?;
        let binding = self.bindings.position(&Name::of(&path.root));
        let (is_mut, is_mut_ref) =
            binding.map_or((false, false), |at| (self.bindings.0[at].is_mut, self.bindings.0[at].is_mut_ref));
        let mut changes = Changes { path: &path, surely: false, possibly: false };
        changes.visit_expr(code);
        let calls = calls_on_owners(&path, code);
        let is_changing = |call: &&syn::ExprMethodCall| {
            changes.surely
                || Path::of(&call.receiver).is_some_and(|it| it.shown() == "self")
                    && self.changing.contains(&call.method)
        };
        if let Some(call) = calls.iter().copied().find(is_changing) {
            self.refuse_call(call, &path);
            return None;
        }
        // Beside such a call, only a shared borrow can compile.
        changes.possibly &= calls.is_empty();
        let exclusive =
            changes.surely || is_mut && changes.possibly || is_mut_ref && (changes.possibly || path.steps.is_empty());
        Some(self.open_as(path, exclusive))
    }

    fn refuse_call(&mut self, call: &syn::ExprMethodCall, guarded: &Path) {
        let (method, field) = (&call.method, guarded.shown());
        let owner = Path::of(&call.receiver).map_or_else(String::new, |owner| owner.shown());
        let inlined = format!(
            "`{method}` is inlined here if it is in this `#[offload] impl`, is not generic or recursive, declares no function, \
             and has no macros but std's"
        );
        let help =
            format!("move the call out of `data`, or keep `{field}` in an `offload::Array`, which needs no `data`");
        let help = [help].into_iter().chain((owner == "self").then_some(inlined));
        self.errors.report(method, format!("this call borrows all of `{owner}`, while `data` holds `{field}`"), help);
    }

    fn open_as(&mut self, path: Path, exclusive: bool) -> proc_macro2::TokenStream {
        let binding = self.bindings.position(&Name::of(&path.root));
        let (place, is_mut) = (&path, binding.is_some_and(|at| self.bindings.0[at].is_mut));
        let (name, span) = (names::guard(self.count, &path.shown()), path.root.span());
        let rt = names::placed(&names::runtime(), span);
        let reborrows = exclusive && !is_mut && path.steps.is_empty();
        let (kind, borrow) = match (exclusive, reborrows) {
            (false, _) => (quote_spanned!(span=> shared), quote_spanned!(span=> &#place)),
            (true, false) => (quote_spanned!(span=> exclusive), quote_spanned!(span=> &mut #place)),
            (true, true) => (quote_spanned!(span=> exclusive), quote_spanned!(span=> &mut *#place)),
        };
        let (outer, gate, unlinted) = (&self.gate, names::gate(), names::unlinted());
        let guard = quote_spanned!(span=> {
            use #rt::NotKept as _;
            let #gate = #outer.pass(*#rt::Keeping(#outer.pass(&#place)).admit());
            #gate.pass(#rt::Data::#kind(#gate.pass(#borrow)))
        });
        self.count += 1;
        self.guards.push(Guard { binding, path, name: name.clone(), reborrows });
        quote!(#unlinted let mut #name = #guard;)
    }

    /// The variables that clauses name are mentions too.
    fn redirect_clauses(&self, tokens: proc_macro2::TokenStream) -> proc_macro2::TokenStream {
        use syn::parse::Parser;
        let redirect = |input: syn::parse::ParseStream| {
            let mut output = proc_macro2::TokenStream::new();
            while !input.is_empty() {
                let ahead = input.fork();
                match ahead.parse::<Expr>() {
                    Ok(mut place) if self.guard_of(&place).is_some() => {
                        self.redirect(&mut place, true);
                        syn::parse::discouraged::Speculative::advance_to(input, &ahead);
                        place.to_tokens(&mut output);
                    }
                    _ => output.extend([input.parse::<proc_macro2::TokenTree>()?]),
                }
            }
            Ok(output)
        };
        redirect.parse2(tokens.clone()).unwrap_or(tokens)
    }

    fn visit_directive(&mut self, attribute: &mut syn::Attribute) {
        let syn::Meta::List(list) = &mut attribute.meta else { return };
        let mut tokens: Vec<_> = list.tokens.clone().into_iter().collect();
        for at in 1..tokens.len() {
            let (name, proc_macro2::TokenTree::Group(group)) = (tokens[at - 1].to_string(), &tokens[at]) else {
                continue;
            };
            let stream = match (name.as_str(), syn::parse2::<Expr>(group.stream())) {
                ("data", _) => continue,
                ("if", Ok(mut condition)) => {
                    self.visit_expr_mut(&mut condition);
                    condition.into_token_stream()
                }
                _ => self.redirect_clauses(group.stream()),
            };
            let mut copy = proc_macro2::Group::new(group.delimiter(), stream);
            copy.set_span(group.span());
            tokens[at] = copy.into();
        }
        list.tokens = tokens.into_iter().collect();
    }

    fn visit_inside(&mut self, expr: &mut Expr) {
        if self.guards.is_empty() {
            return syn::visit_mut::visit_expr_mut(self, expr);
        }
        clause::attributes(expr)
            .into_iter()
            .flatten()
            .filter(|attribute| clause::is_directive(attribute))
            .for_each(|attribute| self.visit_directive(attribute));
        if self.redirect(expr, false) {
            return;
        }
        let original = matches!(expr, Expr::Macro(_)).then(|| expr.clone());
        prepare::open_macro(expr);
        if let Expr::Call(syn::ExprCall { args, .. }) | Expr::MethodCall(syn::ExprMethodCall { args, .. }) = expr
            && self.is_shared_out == Some(true)
        {
            args.iter_mut().for_each(|arg| self.lend_shared(arg));
        }
        match expr {
            Expr::Index(syn::ExprIndex { expr: base, .. })
            | Expr::Field(syn::ExprField { base, .. })
            | Expr::MethodCall(syn::ExprMethodCall { receiver: base, .. }) => drop(self.redirect(base, true)),
            Expr::Await(wait) => {
                let help = ["end the `data` block before the `.await`, or keep the data in an `offload::Array`"];
                self.errors.report(wait.await_token, "`.await` inside `data` could leave the GPU's copy behind, if the future is dropped or forgotten here", help);
            }
            Expr::Struct(literal) => literal
                .fields
                .iter_mut()
                .filter(|field| self.guard_of(&field.expr).is_some())
                .for_each(|field| field.colon_token = Some(Default::default())),
            // The name of a format argument is not a mention.
            Expr::Call(call) if prepare::opened(call).is_some() => {
                call.args.iter_mut().for_each(|arg| {
                    self.visit_expr_mut(if let Expr::Assign(named) = arg { &mut named.right } else { arg })
                });
                let mentions_guard = call.args.to_token_stream().to_string().contains("__offload_data");
                return match original.filter(|_| !mentions_guard) {
                    Some(original) => *expr = original,
                    None => prepare::restore_macro(expr),
                };
            }
            _ => {}
        }
        syn::visit_mut::visit_expr_mut(self, expr);
    }
}

impl VisitMut for Guarding<'_> {
    track_scopes!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer = self.bindings.0.len();
        if !self.guards.is_empty() {
            block
                .stmts
                .iter_mut()
                .filter(
                    |statement| !matches!(statement, syn::Stmt::Macro(invocation) if invocation.semi_token.is_none()),
                )
                .for_each(prepare::statement_to_expression);
        }
        syn::visit_mut::visit_block_mut(self, block);
        self.bindings.0.truncate(outer);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let (clauses, outer, was_shared_out) = (Clauses::on(expr), self.guards.len(), self.is_shared_out);
        let guards: Vec<_> =
            clauses.iter().flat_map(|it| &it.data).filter_map(|place| self.open(place, expr)).collect();
        let has_copies = |code: &dyn ToTokens| names::has_word(code.to_token_stream(), "private");
        // The host evaluates an outermost loop's header.
        let header = match expr {
            Expr::ForLoop(code) if was_shared_out.is_none() && clauses.is_some_and(|it| it.offloads && !it.region) => {
                self.visit_expr_mut(&mut code.expr);
                self.is_shared_out = Some(!has_copies(code));
                Some(std::mem::replace(&mut *code.expr, Expr::PLACEHOLDER))
            }
            _ => None,
        };
        self.visit_inside(expr);
        if let (Expr::ForLoop(code), Some(header)) = (&mut *expr, header) {
            *code.expr = header;
        }
        self.guards.truncate(outer);
        self.is_shared_out = was_shared_out;
        if !guards.is_empty() {
            let conditions: Vec<_> = clause::attributes(expr)
                .into_iter()
                .flatten()
                .filter(|attribute| attribute.path().is_ident("cfg"))
                .map(|attribute| attribute.to_token_stream())
                .collect();
            let mut block: syn::ExprBlock = parse_quote!(#(#conditions)* #[allow(unused_braces, unused_parens, clippy::explicit_auto_deref)] { #(#guards)* });
            block.block.stmts.push(syn::Stmt::Expr(std::mem::replace(expr, Expr::PLACEHOLDER), None));
            *expr = Expr::Block(block);
        }
    }
}
