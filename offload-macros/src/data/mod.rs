//! `data(a, b)`: a guard borrows each container, and every mention of the container goes through it.
//!
//! The guard has another name than the container, or `mem::swap` would swap the guards.

mod fields;
mod macros;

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
    is_exclusive: bool,
    number: usize,
    /// The expression that makes it.
    take: proc_macro2::TokenStream,
    /// How many closures lie around it.
    closures: usize,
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
    /// Whether this is within an offloaded loop's body or a region.
    is_offloaded: bool,
    /// How many closures lie around this.
    closures: usize,
    /// Whether a variable or a loop around this is seen to borrow from a guard.
    may_be_borrowed: bool,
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
        is_offloaded: false,
        closures: 0,
        may_be_borrowed: false,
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
        is_offloaded: true,
        closures: 0,
        may_be_borrowed: false,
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

/// What code does with all of a struct, one of whose fields is guarded.
#[derive(Default)]
struct OwnerUses<'a> {
    calls: Vec<&'a syn::ExprMethodCall>,
    /// The places where it is passed as `&mut`.
    changes: Vec<&'a Expr>,
}

/// The uses in `code` of a struct that has the field `path`, unless a variable there may hide that struct.
fn uses_of_owners<'a>(path: &Path, code: &'a Expr) -> OwnerUses<'a> {
    struct Finder<'a, 'p>(&'p Path, OwnerUses<'a>, bool);
    impl<'a> Visit<'a> for Finder<'a, '_> {
        fn visit_item(&mut self, _: &syn::Item) {}

        fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
            self.2 |= pat.ident == self.0.root;
        }

        fn visit_expr(&mut self, expr: &'a Expr) {
            let owns =
                |place: &&Expr| Path::of(place).is_some_and(|it| self.0.shown().starts_with(&(it.shown() + ".")));
            let lent = |arg: &'a Expr| match bare(arg) {
                Expr::Reference(reference) => reference.mutability.map(|_| &*reference.expr),
                _ => None,
            };
            match expr {
                Expr::MethodCall(call) if owns(&&*call.receiver) => self.1.calls.push(call),
                Expr::Call(call) => self.1.changes.extend(call.args.iter().filter_map(lent).filter(owns)),
                _ => {}
            }
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(path, OwnerUses::default(), false);
    finder.visit_expr(code);
    let Finder(_, uses, is_hidden) = finder;
    if is_hidden { OwnerUses::default() } else { uses }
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
        let OwnerUses { calls, changes: replaced } = uses_of_owners(&path, code);
        if let Some(owner) = replaced.first() {
            self.refuse_borrow(owner, &path);
            return None;
        }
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

    fn refuse_borrow(&mut self, place: &Expr, guarded: &Path) {
        let (owner, field) = (Path::of(place).map_or_else(String::new, |owner| owner.shown()), guarded.shown());
        let help = [
            format!("pass or swap its fields one by one, as in `&mut {field}`"),
            format!("or keep `{field}` in an `offload::Array`, which needs no `data`"),
        ];
        self.errors.report(place, format!("this borrows all of `{owner}`, while `data` holds `{field}`"), help);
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
        let (number, take, closures) = (self.count, guard.clone(), self.closures);
        self.count += 1;
        self.guards.push(Guard {
            binding,
            path,
            name: name.clone(),
            reborrows,
            is_exclusive: exclusive,
            number,
            take,
            closures,
        });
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
        if matches!(expr, Expr::Macro(invocation) if !self.can_redirect_in(&invocation.mac)) {
            return self.admit_operand(expr);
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
                let mentions_guard = names::mentions_guard(&call.args);
                return match original.filter(|_| !mentions_guard) {
                    Some(original) => *expr = original,
                    None => prepare::restore_macro(expr),
                };
            }
            Expr::ForLoop(syn::ExprForLoop { expr: header, .. }) => {
                let mut names = self.guards.iter().map(|guard| Name::of(&guard.path.root).text);
                self.may_be_borrowed |= !matches!(bare(header), Expr::Range(_))
                    && names.any(|name| names::has_word(header.to_token_stream(), &name));
            }
            _ => {}
        }
        syn::visit_mut::visit_expr_mut(self, expr);
        if !self.is_offloaded {
            self.guards.iter().for_each(|guard| fields::borrow_once(expr, guard));
        }
    }
}

impl VisitMut for Guarding<'_> {
    track_scopes!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer = self.bindings.0.len();
        let (count, was_borrowed) = (block.stmts.len(), self.may_be_borrowed);
        for (at, mut statement) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
            if !self.guards.is_empty() {
                if let Some(statements) = self.admit_statement(&statement, at + 1 == count) {
                    block.stmts.extend(statements);
                    continue;
                }
                prepare::statement_to_expression(&mut statement);
            }
            self.visit_stmt_mut(&mut statement);
            if let syn::Stmt::Local(syn::Local { init: Some(init), .. }) = &statement {
                self.may_be_borrowed |= macros::may_borrow(&init.expr);
            }
            block.stmts.push(statement);
        }
        self.may_be_borrowed = was_borrowed;
        self.bindings.0.truncate(outer);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let (clauses, outer, was_shared_out) = (Clauses::on(expr), self.guards.len(), self.is_shared_out);
        let around = (self.is_offloaded, self.closures, self.may_be_borrowed);
        let offloads = clauses.as_ref().is_some_and(|it| it.offloads);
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
        self.is_offloaded |= offloads;
        self.closures += usize::from(matches!(expr, Expr::Closure(_)));
        self.visit_inside(expr);
        (self.is_offloaded, self.closures, self.may_be_borrowed) = around;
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
