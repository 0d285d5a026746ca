//! Calls. What each one means is left to rustc, which the runtime's `Call` and `Linked` traits ask.

use super::lookalikes::names_variant;
use super::{Context, Key, Lowering, Mode, Root, anchor};
use crate::bindings::{Name, PRIMITIVES, Path, bare};
use crate::names::{self, is_among};
use offload_compiler::builtins::families;
use offload_compiler::syntax::{self as ir, Kind, Literal, LiteralType, SlotId};
use offload_compiler::vocabulary::{
    ATOMIC, BOOL, CLOSURE_ADAPTORS, CONSUMERS, CONTAINER, INDEXED_ADAPTORS, OPTION, OUTCOME, SHAPE, SOURCES,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath};

/// Paths through these do not name their type, which is then that of the result or of the first argument.
const TRAITS: &[&str] = &[
    "Complex",
    "Option",
    "Float",
    "FloatConst",
    "PrimInt",
    "Ord",
    "PartialOrd",
    "Default",
    "Zero",
    "One",
    "From",
    "Into",
    "Clone",
    "ToPrimitive",
];
const CONSTRUCTORS: &[&str] = &["new", "from", "from_polar", "cis"];
const ORDERINGS: &[&str] = &["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"];
const ALLOCATING: &[&str] =
    &["Vec", "Box", "String", "HashMap", "BTreeMap", "HashSet", "VecDeque", "Rc", "Arc", "Array"];

/// Whether `expr` is spelt like one of the atomics' orderings.
fn is_ordering(expr: &Expr) -> bool {
    let Expr::Path(path) = bare(expr) else { return false };
    let mut names = path.path.segments.iter().rev().map(|segment| &segment.ident);
    names.next().is_some_and(|last| is_among(last, &[ORDERINGS]))
        && names.next().is_none_or(|owner| owner.to_string().ends_with("Ordering"))
}

/// Whether `function` is spelt like one of a type or a trait.
pub fn is_associated(function: &ExprPath) -> bool {
    let owner = function.path.segments.iter().rev().nth(1).map(|owner| owner.ident.to_string());
    function.qself.is_some()
        || owner.is_some_and(|owner| owner.starts_with(char::is_uppercase) || PRIMITIVES.contains(&&*owner))
}

/// A probe of the type that an associated function's path names, if it names one.
pub(super) fn named_owner(function: &ExprPath) -> Option<TokenStream> {
    if let Some(syn::QSelf { ty, .. }) = &function.qself {
        return Some(quote!(<#ty>::__offload_owner()));
    }
    let mut path = function.path.clone();
    let name = path.segments.pop()?.ident;
    let is_open = path.segments.last().is_some_and(|last| last.arguments.is_none() && is_among(&last.ident, &[TRAITS]));
    path.segments.push(Ident::new("__offload_owner", name.span()).into());
    (is_associated(function) && !is_open).then(|| quote!(#path()))
}

/// A kind of type that has built-in methods.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Int,
    Float,
    Complex,
    Other,
    Container,
    Option,
    Atomic,
}

impl Owner {
    /// In the order of the runtime's `Known`.
    const ALL: [Self; 7] =
        [Self::Int, Self::Float, Self::Complex, Self::Other, Self::Container, Self::Option, Self::Atomic];

    pub fn all_with(method: &str) -> Vec<Self> {
        let known = families(method);
        let has = |owner: &Self| match owner {
            Self::Int => known.int,
            Self::Float => known.float,
            Self::Complex => known.complex,
            Self::Other => known.other || BOOL.contains(&method),
            Self::Container => CONTAINER.contains(&method),
            Self::Option => OPTION.contains(&method),
            Self::Atomic => ATOMIC.contains(&method),
        };
        Self::ALL.into_iter().filter(has).collect()
    }
}

pub(super) fn is_built_in(name: &str) -> bool {
    name == "clone" || OUTCOME.contains(&name) || !Owner::all_with(name).is_empty()
}

impl<'a> Lowering<'a> {
    /// The marker that selects the built-in methods of these owners.
    pub(super) fn class_of(&self, owners: &[Owner]) -> TokenStream {
        let (rt, flags) = (&self.rt, Owner::ALL.map(|owner| owners.contains(&owner)));
        quote!(#rt::Known<#(#flags),*>)
    }

    /// The marker that selects the built-in methods of this name.
    pub(super) fn class(&self, name: &str) -> TokenStream {
        let rt = &self.rt;
        match name {
            "min" | "max" | "clamp" => quote!(#rt::Extremes),
            "map" => quote!(#rt::Maps),
            "row" | "row_mut" => quote!(#rt::Rows),
            "clone" => quote!(#rt::Clones),
            _ if OUTCOME.contains(&name) => quote!(#rt::Outcomes),
            "zero" => quote!(#rt::Zeroes),
            "one" => quote!(#rt::Ones),
            "default" => quote!(#rt::Defaults),
            _ => self.class_of(&Owner::all_with(name)),
        }
    }

    pub(super) fn is_iterator(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Range(_) => true,
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                SOURCES.contains(&&*name)
                    || is_among(name, &[&["clone"], INDEXED_ADAPTORS, CLOSURE_ADAPTORS])
                        && self.is_iterator(&call.receiver)
            }
            Expr::Path(path) => path
                .path
                .get_ident()
                .and_then(|ident| self.find_local(ident))
                .is_some_and(|id| self.locals[id as usize].is_iterator),
            Expr::Block(block) => {
                crate::methods::result_of(&block.block).is_some_and(|result| self.is_iterator(result))
            }
            other => crate::methods::passed_through(other).flatten().is_some_and(|value| self.is_iterator(value)),
        }
    }

    /// The slot of the method or associated function `name`. `owner` picks its type from the probes of the arguments and the result.
    pub(super) fn callee(
        &mut self,
        expr: &Expr,
        name: &Ident,
        args: &[&Expr],
        may_write: bool,
        owner: impl FnOnce(&[TokenStream], &Ident) -> TokenStream,
    ) -> SlotId {
        let (rt, text) = (self.rt.clone(), name.to_string());
        // A closure's parameters take their types from the method, which a probe between them would prevent.
        let probes: Vec<_> = args
            .iter()
            .map(|arg| {
                if matches!(bare(arg), Expr::Closure(_)) {
                    quote!(#rt::NO_ARGUMENTS)
                } else {
                    self.tie(arg).into_token_stream()
                }
            })
            .collect();
        let (result, class, hash) = (self.result(expr), self.class(&text), names::hash(&text));
        let (owner, list) = (
            owner(&probes, &result),
            probes.iter().rev().fold(quote!(#rt::NO_ARGUMENTS), |rest, probe| quote!(#rt::arguments(#probe, #rest))),
        );
        self.is_light &= is_built_in(&text);
        // A receiver's probe that is reported at the method's name.
        let blamed = names::blaming("owner", name.span());
        let [own, class] =
            [quote!(#rt::Own), class].map(|class| quote!(#rt::Probe::<#class>(::core::marker::PhantomData)));
        // std has these for a user's type too, but only through impls that must be routines.
        let class = match (text.as_str(), probes.first().and_then(|first| syn::parse2(first.clone()).ok())) {
            ("min" | "max" | "clamp", _) => self.if_derived(&blamed, false, own, class),
            ("from", Some(source)) => self.if_derived(&source, true, own, class),
            ("into", _) => self.if_derived(&result, true, own, class),
            _ => class,
        };
        let slot = self.slot(
            name.span(),
            quote!(call::<#hash, #may_write, _, _, _, _, _, _>),
            quote!(#result, #list, #class, #blamed),
        );
        let answer = self.answers.pop();
        self.answers.push(quote!({ let #blamed = #owner; #answer }));
        slot
    }

    pub(super) fn method_call(&mut self, expr: &'a Expr, call: &'a ExprMethodCall, is_unused: bool) -> Kind {
        self.brace_arguments(expr, &call.args);
        let name = call.method.to_string();
        let mut args: Vec<_> = call.args.iter().collect();
        let mut is_atomic = false;
        while let Some(ordering) = args.pop_if(|last| ATOMIC.contains(&&*name) && is_ordering(last)) {
            self.require(anchor(ordering), quote!(is_ordering), quote!(#ordering));
            is_atomic = true;
        }
        let writes_receiver = (is_unused || self.is_changed_by_region(&call.receiver))
            && !is_built_in(&name)
            && self.may_be_written(&call.receiver)
            && !self.is_read_by_all(&call.receiver);
        if Path::of(&call.receiver).is_some_and(|path| path.shown() == "self") {
            self.callees.own.push(call.method.clone());
        }
        let (receiver, callee) = if self.is_iterator(&call.receiver) {
            if !is_among(&name, &[&["clone", "into_iter"], INDEXED_ADAPTORS, CLOSURE_ADAPTORS, CONSUMERS]) {
                let help = if name == "collect" {
                    "fill an array, or `vec![value; len]`, in a loop"
                } else {
                    "write it as a `for` loop, or with `map`, `filter` and `fold`"
                };
                return self.refuse(&call.method, format!("iterators have no `{name}` in offloaded code"), help);
            }
            self.is_light &= !CONSUMERS.contains(&&*name);
            match (&*name, args.first().map(|key| bare(key))) {
                ("min" | "max", None) => {
                    let (result, rt) = (self.result(expr), &self.rt);
                    self.require_order(call.method.span(), quote!(#rt::held(#result)));
                }
                ("min_by_key" | "max_by_key", Some(Expr::Closure(key))) => {
                    let key = self.tie(&key.body);
                    self.require_order(call.method.span(), quote!(#key));
                }
                _ => {}
            }
            (self.expr(&call.receiver), matches!(&*name, "sum" | "product").then(|| self.slot_of(expr, quote!(ty))))
        } else {
            self.is_light &= !["fill", "copy_from_slice", "contains", "reverse"].contains(&&*name);
            let receiver = match Path::of(&call.receiver).map(|path| (self.key(&path), path)) {
                // The shape of a target is no secret.
                Some((Some(key), path)) if SHAPE.contains(&&*name) => {
                    self.variable(&call.receiver, &path, key, Context::Receiver)
                }
                _ if is_atomic && self.mode != Mode::Routine => self.atomic(&call.receiver),
                _ => {
                    self.expr_in(
                        &call.receiver,
                        if CONTAINER.contains(&&*name) { Context::Receiver } else { Context::Value },
                    )
                    .kind
                }
            };
            let probe = self.see(&call.receiver);
            self.refuse_rivals(call, &probe);
            self.require_provider(expr, call, &probe);
            let may_write = writes_receiver || !self.is_shared(&call.receiver);
            (
                self.at(&call.receiver, receiver),
                Some(self.callee(expr, &call.method, &args, may_write, |_, _| quote!(#probe))),
            )
        };
        let mut argument = |arg: &'a Expr| match bare(arg) {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) if name == "expect" => {
                self.at(arg, Kind::Literal(Literal::Text(text.value()), LiteralType::Named(String::new())))
            }
            _ => self.argument(&name, arg),
        };
        let args = std::iter::once(receiver).chain(args.into_iter().map(&mut argument)).collect();
        Kind::Call(ir::Call { name, callee, is_method: true, writes_receiver, args }.into())
    }

    /// Has rustc confirm that offloaded code can compare the type of `probe`, as std's `min` and `max` do.
    fn require_order(&mut self, span: Span, probe: TokenStream) {
        let (rt, compared, hash) =
            (names::placed(&self.rt, span), names::blaming("compared", span), names::hash("partial_cmp"));
        let checked = self.if_derived(&compared, false, quote!(#compared), quote!(#rt::NO_ARGUMENTS));
        self.answers.push(quote_spanned!(span=> {
            use #rt::NotStd as _;
            let #compared = #probe;
            #rt::is_ordered::<#hash, _, _>(#checked);
        }));
    }

    /// An atomic, or an element of an array of them. A static one is a capture like any other, not a constant.
    fn atomic(&mut self, place: &'a Expr) -> Kind {
        match (Path::of(place).filter(|path| self.key(path).is_none()), bare(place)) {
            (Some(path), _) => {
                let key = Key { root: Root::Outer(Name::of(&path.root)), fields: path.fields() };
                self.variable(place, &path, key, Context::Named)
            }
            (None, Expr::Index(index)) if Path::of(&index.expr).is_some_and(|path| self.key(&path).is_none()) => {
                let base = self.atomic(&index.expr);
                Kind::Index(self.at(&index.expr, base).into(), self.subscript(&index.index).into())
            }
            _ => self.expr(place).kind,
        }
    }

    pub(super) fn call(&mut self, expr: &'a Expr, call: &'a ExprCall) -> Kind {
        self.brace_arguments(expr, &call.args);
        let function = match (bare(&call.func), self.key_of(&call.func).map(|key| key.root)) {
            (Expr::Path(path), None) => path,
            (Expr::Path(path), Some(Root::Outer(name))) if self.outer.find(&name).is_none() => path,
            (Expr::Closure(_), _) | (_, Some(Root::Local(_))) => {
                return Kind::CallClosure(self.boxed(&call.func), self.exprs(&call.args));
            }
            _ => {
                let help =
                    "move the closure into the loop's body, or write it as a function with `#[offload(routine)]`";
                return self.refuse(
                    &call.func,
                    "this closure or function pointer is made outside the loop, so its body cannot be seen",
                    help,
                );
            }
        };
        let segments: Vec<_> = function.path.segments.iter().map(|segment| &segment.ident).collect();
        let (name, prefix) =
            (segments[segments.len() - 1], segments.len().checked_sub(2).map(|at| segments[at].to_string()));
        let args: Vec<_> = call.args.iter().collect();
        let callee = match (name.to_string().as_str(), prefix.as_deref(), &args[..]) {
            (_, _, [held]) if names_variant(&function.path, "Some") => return Kind::Present(self.boxed(held)),
            ("size_of" | "align_of", _, []) => return self.constant(expr),
            ("Ok" | "Err", ..) => {
                return self.refuse(
                    name,
                    "offloaded code cannot make a `Result`",
                    "use an `Option`, or raise a flag under `reduce(max: ..)`",
                );
            }
            ("cast", Some("num_traits"), _) => {
                return self.refuse(
                    function,
                    "offloaded code cannot call `cast`",
                    "write `NumCast::from(x)`, which is the same",
                );
            }
            ("Self", None, _) => {
                let fields = args.iter().enumerate().map(|(at, arg)| (at.to_string(), self.expr(arg))).collect();
                return Kind::Struct { ty: self.slot_of(expr, quote!(stored)), fields, rest: None };
            }
            (method, Some(owner), [_, ..]) if ALLOCATING.contains(&owner) && CONTAINER.contains(&method) => {
                let message = format!("offloaded code cannot call the methods of `{owner}` by their paths");
                return self.refuse(function, message, format!("write it as `v.{method}(..)`"));
            }
            (_, Some(owner), _) if ALLOCATING.contains(&owner) => {
                return self.refuse(
                    function,
                    format!("a `{owner}` needs the host's allocator"),
                    "use an array such as `[0.0; 8]`, or `vec![0.0; len]` for a length that is known at launch",
                );
            }
            _ if is_associated(function) => self.associated(expr, call, function, &args),
            _ => self.free_as(expr, call, function, false),
        };
        // A routine of that name may take values, but is then called for its result.
        let exchanges = name == "swap"
            && args.len() == 2
            && (prefix.as_deref() == Some("mem") || self.statement == Some(self.node(expr)));
        let name = name.to_string();
        let argument = |arg| if exchanges { self.exchanged(arg) } else { self.argument(&name, arg) };
        let args = call.args.iter().map(argument).collect();
        Kind::Call(ir::Call { name, callee: Some(callee), is_method: false, writes_receiver: false, args }.into())
    }

    pub(super) fn associated(&mut self, expr: &Expr, call: &ExprCall, function: &ExprPath, args: &[&Expr]) -> SlotId {
        let mut names = function.path.segments.iter().rev().map(|segment| &segment.ident);
        let name = names.next().expect("a path has a last segment");
        if names.next().is_some_and(|owner| owner == "Self") {
            self.callees.own.push(name.clone());
        }
        let slot =
            self.callee(expr, name, args, true, |probes, result| match (named_owner(function), probes.first()) {
                (Some(owner), _) => owner,
                (None, Some(first)) if !is_among(name, &[CONSTRUCTORS]) => first.clone(),
                _ => quote!(#result),
            });
        // The host evaluates the likes of `T::epsilon()`, so it does not matter whose trait they are from.
        if args.is_empty() && name != "new" && is_built_in(&name.to_string()) {
            let result = self.tie(expr);
            self.answer(name.span(), quote!(or_value), quote!(#result, || #function()));
        } else if is_built_in(&name.to_string()) {
            let function = self.tie(&call.func);
            self.answer(name.span(), quote!(provided), quote!(#function));
        }
        slot
    }

    /// A routine has a struct of its own name, which `use` brings along. Any other function leaves the outer one in place.
    ///
    /// With `only_std`, not even a routine will do.
    pub(super) fn free_as(&mut self, expr: &Expr, call: &ExprCall, function: &ExprPath, only_std: bool) -> SlotId {
        let (mut import, span) = (function.path.clone(), anchor(&call.func));
        let last = import.segments.last_mut().expect("a path has a last segment");
        let (name, generics) = (last.ident.clone(), std::mem::take(&mut last.arguments));
        // A name in upper case is a constructor's.
        if !Name::of(&name).is_capitalised() && !self.callees.free.contains(&import) {
            self.callees.free.push(import.clone());
        }
        let (rt, probe, function) = (names::placed(&self.rt, span), self.probe_at(&call.func), function.clone());
        let std = names::std_function(&name).map(|(path, _)| names::placed(&quote!(, #path), span));
        let fallback = if std.is_some() { quote!(#rt::StdFunction) } else { quote!(#rt::HostFunction) };
        let generics = match generics {
            syn::PathArguments::AngleBracketed(generics) if std.is_none() => {
                let generics = generics.args.iter();
                quote!(::<#(#generics,)* _>)
            }
            _ => TokenStream::new(),
        };
        let link = quote_spanned!(span=> __offload_link #generics);
        let link = if only_std { quote!(#fallback::#link) } else { names::linked(&import, fallback, link, span) };
        let linked = quote_spanned!(span=> #link(#probe, #function #std));
        self.witness.wrap(self.node(&call.func), move |_| linked.clone());
        let slot = self.slot(span, quote!(function), quote!(#probe));
        self.is_light &= std.is_some();
        if !only_std && (name == "min" || name == "max") {
            let result = self.result(expr);
            self.require_order(span, quote_spanned!(span=> #probe.if_std(#result)));
        }
        if name == "from_fn" {
            // Through the link, rustc no longer knows that the closure takes an index.
            if let Some(element @ Expr::Closure(_)) = call.args.first() {
                self.witness.change(self.nodes.number(element), Vec::new(), |mut element, _| {
                    if let Expr::Closure(closure) = &mut element
                        && let Some(index) =
                            closure.inputs.first_mut().filter(|index| !matches!(index, syn::Pat::Type(_)))
                    {
                        *index = syn::Pat::Type(syn::parse_quote!(#index: ::core::primitive::usize));
                    }
                    element
                });
            }
            let result = self.tie(expr);
            self.answer(span, quote!(or_result), quote!(#result));
        }
        slot
    }
}
