//! Turns a method's body into an expression that does what the call did.

use super::generics::{Generic, passed_through};
use crate::bindings::{last_name, member_name};
use crate::names::{self, has_word};
use crate::prepare;
use crate::routine::{parameters, result_type};
use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::BTreeMap;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ImplItemFn, Item, Lifetime, ReceiverKind, Signature, Stmt, parse_quote_spanned};

/// The attributes that leave a method's meaning alone.
const INERT: &[&str] = &[
    "doc",
    "inline",
    "cold",
    "must_use",
    "allow",
    "expect",
    "warn",
    "deny",
    "forbid",
    "deprecated",
    "offload",
    "skip",
];

/// A call of a method of the same `impl`.
pub struct Call {
    pub name: Ident,
    /// The generic arguments that it spells out.
    pub given: Vec<TokenStream>,
    pub args: Vec<Expr>,
}

/// How a method takes `self`.
#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Value,
    Shared,
    Exclusive,
}

impl Receiver {
    pub fn of(signature: &Signature) -> Option<Self> {
        match signature.receiver()?.kind {
            ReceiverKind::Value => Some(Self::Value),
            ReceiverKind::Reference(_, _, None) => Some(Self::Shared),
            ReceiverKind::Reference(_, _, Some(_)) => Some(Self::Exclusive),
            _ => None,
        }
    }
}

/// Whether the body is surely all that the method does. The host's closure must also be able to write its types.
pub fn is_possible(method: &ImplItemFn, is_offloaded: bool) -> bool {
    let signature = &method.sig;
    let is_inert = |attribute: &syn::Attribute| {
        attribute.path().segments.last().is_some_and(|last| names::is_among(&last.ident, &[INERT]))
    };
    method.attrs.iter().all(is_inert)
        && !may_declare_static(&method.block, is_offloaded)
        && (is_offloaded || Generic::of(method).is_none())
        && !["async", "unsafe", "cfg"].iter().any(|word| has_word(signature.to_token_stream(), word))
        && (signature.receiver().is_none() || Receiver::of(signature).is_some_and(|kind| kind != Receiver::Value))
}

/// Whether `body` may declare a static, of which each copy would have its own. Offloaded code can hold no macro that does.
fn may_declare_static(body: &Block, is_offloaded: bool) -> bool {
    struct Finder {
        is_offloaded: bool,
        found: bool,
    }
    impl VisitMut for Finder {
        fn visit_item_mut(&mut self, item: &mut Item) {
            let is_harmless = matches!(item, Item::Const(_) | Item::Use(_) | Item::Type(_));
            self.found |= matches!(item, Item::Static(_)) || !is_harmless && !self.is_offloaded;
        }

        fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
            self.found |= !self.is_offloaded && !prepare::is_plain_macro(mac);
            prepare::visit_arguments(mac, self);
        }
    }
    let mut finder = Finder { is_offloaded, found: false };
    finder.visit_block_mut(&mut body.clone());
    finder.found
}

fn unnamed(method: &ImplItemFn) -> Signature {
    let mut signature = method.sig.clone();
    Unname(&method.sig).visit_signature_mut(&mut signature);
    signature
}

/// Leaves to inference the lifetimes that only the method with this signature can name.
struct Unname<'a>(&'a Signature);

impl VisitMut for Unname<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if self.0.generics.lifetimes().any(|own| own.lifetime == *lifetime) {
            *lifetime = Lifetime::new("'_", lifetime.span());
        }
    }
}

/// The expression that gives an inlined call its value, if `block` is one and its method ends in that expression.
pub fn result_of(block: &Block) -> Option<&Expr> {
    fn tail(expr: &Expr) -> &Expr {
        match expr {
            Expr::Block(inner) if let Some(Stmt::Expr(last, None)) = inner.block.stmts.last() => tail(last),
            _ if let Some(Some(value)) = passed_through(expr) => tail(value),
            _ => expr,
        }
    }
    let [.., Stmt::Local(result), Stmt::Expr(name, None)] = &block.stmts[..] else { return None };
    last_name(name).filter(|name| names::is_generated(name)).and(result.init.as_ref()).map(|init| tail(&init.expr))
}

/// `body`, which is `method`'s, as `caller` can hold it.
fn adapted(method: &ImplItemFn, mut body: Block, caller: &Signature) -> TokenStream {
    Unname(&method.sig).visit_block_mut(&mut body);
    let (Some(receiver), Some(held)) = (Receiver::of(&method.sig), caller.receiver()) else {
        return body.into_token_stream();
    };
    if receiver == Receiver::Shared && Receiver::of(caller) != Some(Receiver::Shared) {
        let mut moved = MovedFields::default();
        moved.visit_block_mut(&mut body);
        body.stmts.splice(..0, moved.borrows.into_values());
    }
    let mutability = (receiver == Receiver::Exclusive).then(|| quote!(mut));
    let star = (Receiver::of(caller) != Some(Receiver::Value)).then(|| quote!(*));
    with_receiver(body.into_token_stream(), held.self_token.span, &quote!(&#mutability #star))
}

/// `body`, which is `method`'s, in place of a call in offloaded code, where nothing has a destructor.
pub fn block(method: &ImplItemFn, mut body: Block, caller: &Signature, Call { name, given, args }: &Call) -> Expr {
    let (span, signature) = (Span::mixed_site().located_at(name.span()), unnamed(method));
    // The analyses follow a block's last expression more closely than a `break`.
    if let Some(last) = body.stmts.last_mut()
        && let Stmt::Expr(Expr::Return(syn::ExprReturn { expr: Some(value), attrs, .. }), _) = last
        && attrs.is_empty()
    {
        *last = Stmt::Expr((**value).clone(), None);
    }
    let mut returns = Returns { label: Lifetime::new("'__offload_return", span), are_any: false };
    returns.visit_block_mut(&mut body);
    let (label, body) = (returns.are_any.then_some(returns.label).into_iter(), adapted(method, body, caller));
    let (generic, probe) = (Generic::of(method), names::blaming("0_generics", span));
    let typed = |position: usize, ty: TokenStream, value: TokenStream| match &generic {
        Some(generic) if generic.is_generic(position) => (quote!(), generic.typed(position, given, &probe, value)),
        _ => (quote!(: #ty), value),
    };
    let (types, args): (Vec<_>, Vec<_>) = (parameters(&signature).zip(args).enumerate())
        .map(|(at, (param, arg))| typed(at, param.ty.to_token_stream(), arg.to_token_stream()))
        .unzip();
    let (patterns, generics) =
        (parameters(&signature).map(|it| &it.pat), generic.iter().map(|it| it.probe(given, span)));
    // All arguments are evaluated before a parameter can hide one of their variables.
    let values: Vec<_> = (0..args.len()).map(|at| names::generated(format!("{at}_argument"))).collect();
    let (result, unlinted) = (names::generated("0_result"), names::unlinted());
    let body = quote_spanned!(span=> { #(let #patterns #types = #values;)* #(#label:)* #body });
    let (ty, body) = typed(args.len(), result_type(&signature), body);
    parse_quote_spanned!(span=> ({
        #(let #probe = #generics;)*
        #(let #values #types = #args;)*
        #unlinted
        let #result #ty = #body;
        #result
    }))
}

/// The same on the host, where only a call drops the arguments and their temporaries as the method's did. The closure
/// comes last, so that the arguments can read what it borrows.
pub fn closure(method: &ImplItemFn, body: Block, caller: &Signature, Call { name, args, .. }: &Call) -> Expr {
    let (signature, body, unlinted) = (unnamed(method), adapted(method, body, caller), names::unlinted());
    let (params, types): (Vec<_>, Vec<_>) = parameters(&signature).map(|param| (param, &param.ty)).unzip();
    let (span, ty) = (Span::mixed_site().located_at(name.span()), result_type(&signature));
    let call = format_ident!("__offload_call{}", args.len(), span = span);
    parse_quote_spanned!(span=> #call::<#(#types,)* _>(#(#args,)* #unlinted |#(#params),*| -> #ty #body))
}

/// The function through which [`closure`] is called with `arity` arguments. Its bound lets the result borrow from `self`.
pub fn caller_of_closures(arity: usize) -> Stmt {
    let names = |stem: &str| Vec::from_iter((0..arity).map(|at| names::generated(format!("{at}_{stem}"))));
    let (values, types, unlinted) = (names("argument"), names("type"), names::unlinted());
    let call = format_ident!("__offload_call{arity}");
    syn::parse_quote! {
        #unlinted
        fn #call<#(#types,)* R>(#(#values: #types,)* body: impl ::core::ops::FnOnce(#(#types),*) -> R) -> R {
            body(#(#values),*)
        }
    }
}

/// Has the type of a call that was refused, so that the code around it raises no further errors.
pub fn stand_in(method: &ImplItemFn, name: &Ident) -> Expr {
    let signature = unnamed(method);
    let is_generic = Generic::of(method).is_some_and(|it| it.is_generic(parameters(&signature).count()));
    let ty = if is_generic { quote!(_) } else { result_type(&signature) };
    parse_quote_spanned!(Span::mixed_site().located_at(name.span())=> ::core::option::Option::None::<#ty>.unwrap())
}

/// Writes each `self` as the caller's, which is declared at `held`. Unless a field follows, `borrow` restores its type.
fn with_receiver(tokens: TokenStream, held: Span, borrow: &TokenStream) -> TokenStream {
    let begins_call = |tokens: &[TokenTree]| match tokens.first() {
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Parenthesis,
        _ => names::begin_with_path_separator(tokens),
    };
    names::replace_self(tokens, &|own, after| {
        let this = Ident::new("self", own.span().resolved_at(held));
        match after {
            [TokenTree::Punct(dot), _, rest @ ..] if dot.as_char() == '.' && !begins_call(rest) => quote!(#this),
            _ => quote_spanned!(this.span()=> (#borrow #this)),
        }
    })
}

/// Has each `move` closure take references to the fields that it uses. It copied a `&self`, but would move the caller's.
#[derive(Default)]
struct MovedFields {
    is_within: bool,
    borrows: BTreeMap<String, Stmt>,
}

impl VisitMut for MovedFields {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        prepare::visit_arguments(mac, self);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Field(field) = expr
            && self.is_within
            && last_name(&field.base).is_some_and(|base| base == "self")
        {
            let (name, span) = (member_name(&field.member), crate::lower::anchor(&field.base));
            let reference = names::generated(format!("field_{name}"));
            self.borrows.insert(name, parse_quote_spanned!(span=> let #reference = &#field;));
            return *expr = parse_quote_spanned!(span=> (*#reference));
        }
        let outer = self.is_within;
        self.is_within |= matches!(expr, Expr::Closure(closure) if closure.capture.is_some());
        syn::visit_mut::visit_expr_mut(self, expr);
        self.is_within = outer;
    }
}

/// rustc warns of a label that hides another, and that cannot be silenced.
fn set_apart(label: &mut Lifetime) {
    label.ident = format_ident!("{}_inlined", label.ident);
}

/// Writes `return` and an `Option`'s `?` as a `break` from the labelled block.
struct Returns {
    label: Lifetime,
    are_any: bool,
}

impl VisitMut for Returns {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_expr_closure_mut(&mut self, _: &mut syn::ExprClosure) {}

    fn visit_label_mut(&mut self, label: &mut syn::Label) {
        set_apart(&mut label.name);
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        prepare::visit_arguments(mac, self);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        syn::visit_mut::visit_expr_mut(self, expr);
        let (label, held) = (&self.label, names::generated("0_held"));
        *expr = match expr {
            Expr::Return(syn::ExprReturn { attrs, return_token, expr: value }) => {
                parse_quote_spanned!(return_token.span=> #(#attrs)* break #label #value)
            }
            Expr::Try(syn::ExprTry { expr: tried, question_token, .. }) => {
                parse_quote_spanned!(question_token.span=> (match (#tried) {
                    ::core::option::Option::Some(#held) => #held,
                    ::core::option::Option::None => break #label ::core::option::Option::None,
                }))
            }
            Expr::Break(syn::ExprBreak { label: Some(own), .. })
            | Expr::Continue(syn::ExprContinue { label: Some(own), .. }) => return set_apart(own),
            _ => return,
        };
        self.are_any = true;
    }
}
