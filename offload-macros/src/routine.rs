//! `#[offload(routine)]`: the function stays as it is, and its IR is attached where a call can find it by type.
//!
//! A free function's rides on a braced struct of the function's name, so `use m::f as g` brings both. A method's is an
//! impl of the runtime's `Call` for its type.

use crate::bindings::{Bindings, Name};
use crate::errors::Errors;
use crate::expand::report;
use crate::lower::{Lowering, Mode};
use crate::names::{self, has_word};
use crate::prepare::{CalleesAsValues, Prepare};
use crate::recursion::{self, Callees};
use offload_compiler::syntax as ir;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{
    Block, Expr, FnArg, GenericParam, Generics, ImplItem, Item, ItemFn, ItemImpl, ReceiverKind, ReturnType, Signature,
    Type, parse_quote,
};

const OPERATORS: &[&str] =
    &["add", "sub", "mul", "div", "rem", "bitand", "bitor", "bitxor", "shl", "shr", "neg", "not", "eq", "partial_cmp"];

pub fn expand(item: &mut Item, errors: &mut Errors) -> TokenStream {
    let unlinted = names::unlinted();
    match item {
        Item::Fn(function) if function.sig.receiver().is_some() || has_word(function.sig.to_token_stream(), "Self") => {
            errors.report(
                &function.sig.ident,
                "a method cannot be a routine by itself",
                ["put `#[offload(routine)]` on its `impl`; methods that need the host can have an `impl` of their own"],
            );
            TokenStream::new()
        }
        Item::Fn(function) => {
            let linked = free(function, errors);
            inline_on_host(&mut function.attrs);
            linked
        }
        Item::Impl(block) => {
            let header = ItemImpl {
                items: block.items.iter().filter(|item| matches!(item, ImplItem::Type(_))).cloned().collect(),
                ..block.clone()
            };
            let (mut linked, mut calls) = (TokenStream::new(), Vec::new());
            for item in &mut block.items {
                let ImplItem::Fn(own) = item else { continue };
                let mut callees = Callees::default();
                let impls = method(&header, &own.sig, &mut own.block, &mut callees, errors);
                let conditions = own.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
                linked.extend(quote!(#(#conditions)* #unlinted const _: () = { #impls };));
                calls.push((own.sig.ident.clone(), callees));
                inline_on_host(&mut own.attrs);
            }
            // In a trait's impl, a method's own name more likely means the inherent method.
            if header.trait_.is_none() {
                recursion::refuse_among(&calls, errors);
            }
            linked
        }
        _ => TokenStream::new(),
    }
}

/// Only what is inlined gets its loop's vector instructions. An attribute that may say otherwise has the last word.
fn inline_on_host(attributes: &mut Vec<syn::Attribute>) {
    let is_neutral =
        |path: &syn::Path| ["doc", "allow", "expect", "must_use", "cfg"].iter().any(|name| path.is_ident(name));
    if attributes.iter().all(|attribute| is_neutral(attribute.path())) {
        let inlined = names::inlined();
        attributes.push(syn::parse_quote!(#inlined));
    }
}

/// The receiver as a variable, since the witness is no method.
fn rename_self(tokens: TokenStream) -> TokenStream {
    names::replace_self(tokens, &|this, _| {
        let is_receiver = Name::of(this) != Name::of(&names::own_self());
        if is_receiver { names::blaming("self", this.span()) } else { this.clone() }.into_token_stream()
    })
}

pub fn parameters(signature: &Signature) -> impl Iterator<Item = &syn::PatType> {
    signature.inputs.iter().filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None })
}

fn parameter_types(signature: &Signature) -> impl Iterator<Item = &Type> {
    parameters(signature).map(|param| &*param.ty)
}

/// Calls `visit` on each trait that bounds a type.
pub fn for_each_bound(generics: &mut Generics, mut visit: impl FnMut(Type, &mut syn::Path)) {
    let declared = generics.params.iter_mut().filter_map(|param| match param {
        GenericParam::Type(syn::TypeParam { ident, bounds, .. }) => Some((parse_quote!(#ident), bounds)),
        _ => None,
    });
    let predicates = generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates);
    let required = predicates.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(bounded) => Some((bounded.bounded_ty.clone(), &mut bounded.bounds)),
        _ => None,
    });
    for (ty, bounds) in declared.chain(required) {
        for bound in bounds {
            if let syn::TypeParamBound::Trait(bound) = bound {
                visit(Type::clone(&ty), &mut bound.path);
            }
        }
    }
}

pub fn result_type(signature: &Signature) -> TokenStream {
    if let ReturnType::Type(_, ty) = &signature.output { ty.to_token_stream() } else { quote!(()) }
}

/// The first of the signature's types that has no name.
fn opaque_type(signature: &Signature) -> Option<TokenStream> {
    let mut types = parameter_types(signature).map(ToTokens::to_token_stream).chain([result_type(signature)]);
    types.find(|ty| has_word(ty.clone(), "impl") || has_word(ty.clone(), "dyn"))
}

fn check_signature(signature: &Signature, errors: &mut Errors) {
    if let Some(ty) = opaque_type(signature) {
        errors.report(
            ty,
            "a routine's types must have names",
            ["write a type parameter, such as `<F: Fn(f64) -> f64>`; there are no trait objects on the GPU"],
        );
    }
    if signature.asyncness.is_some() {
        errors.report(signature.asyncness, "a routine cannot be `async`", ["remove `async`"]);
    }
    for input in &signature.inputs {
        let (FnArg::Typed(syn::PatType { attrs, .. }) | FnArg::Receiver(syn::Receiver { attrs, .. })) = input;
        if let Some(condition) = attrs.iter().find(|attribute| attribute.path().is_ident("cfg")) {
            let help = ["write the routine twice, each with a `#[cfg]` of its own"];
            errors.report(condition, "a routine's parameter cannot have `#[cfg]`", help);
        }
    }
}

/// The body of a function that returns the routine's `Unit`. It also puts the routine's prints in order on CPU threads.
fn unit(signature: &Signature, block: &mut Block, callees: &mut Callees, errors: &mut Errors) -> TokenStream {
    let (rt, errors_before, refused) = (names::runtime(), errors.len(), quote!(::core::unreachable!()));
    check_signature(signature, errors);
    CalleesAsValues.visit_block_mut(block);
    let mut code = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block: block.clone() });
    Prepare { bindings: Bindings::of(signature) }.visit_expr_mut(&mut code);
    let outside = Bindings::default();
    let mut lowering = Lowering::new(Mode::Routine, &signature.ident.to_string(), &outside, &code, errors);
    let (mut params, mut declarations) = (Vec::new(), Vec::new());
    for input in &signature.inputs {
        let (pat, ty): (syn::Pat, TokenStream) = match input {
            FnArg::Typed(typed) => ((*typed.pat).clone(), typed.ty.to_token_stream()),
            FnArg::Receiver(receiver) => {
                let name = syn::PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability: receiver.mutability,
                    ident: Ident::new("self", receiver.self_token.span),
                    subpat: None,
                };
                (
                    syn::Pat::Ident(name),
                    match &receiver.kind {
                        ReceiverKind::Reference(_, lifetime, mutability) => quote!(&#lifetime #mutability Self),
                        ReceiverKind::Typed(_, ty) => ty.to_token_stream(),
                        _ => quote!(Self),
                    },
                )
            }
        };
        params.push(lowering.pattern(&pat, false));
        declarations.push(quote!(let #pat: #ty = #rt::never();));
    }
    let body = lowering.expr(&code);
    let borrows_receiver = signature.receiver().is_some_and(|receiver| !matches!(receiver.kind, ReceiverKind::Value));
    let mutates_receiver = borrows_receiver
        && !signature.receiver().is_some_and(|receiver| matches!(receiver.kind, ReceiverKind::Reference(_, _, None)));
    let review = offload_compiler::review(ir::Source {
        borrows_receiver,
        mutates_receiver,
        ..lowering.source(params, body, &[])
    });
    report(&mut lowering, review.problems);
    *callees = std::mem::take(&mut lowering.callees);
    if lowering.errors.len() > errors_before {
        return refused;
    }
    if has_word(block.to_token_stream(), "!")
        && signature.constness.is_none()
        && block.to_token_stream().to_string().contains("print")
    {
        let printing = lowering.host.apply(&code, 0);
        *block = syn::parse2(printing.into_token_stream()).unwrap_or(block.clone());
    }
    let (witness, result, describe) =
        (lowering.witness.apply(&code, 0), result_type(signature), names::generated("describe"));
    let (witness, gate) = (quote!(#(#declarations)* let _ = || -> #result { loop {}; #witness }), names::gate());
    let described = lowering.describe(witness, quote!(let #gate = #rt::Gate;), &describe);
    let (encoded, file) =
        (Literal::byte_string(&review.source.encode()), quote_spanned!(signature.ident.span()=> ::core::file!()));
    rename_self(quote!(#described #rt::answer::unit(#encoded, #file, ::core::cfg!(debug_assertions), #describe)))
}

/// A struct that carries the type and const parameters of `generics`, and how to name it.
fn carrier(generics: &Generics) -> (TokenStream, TokenStream) {
    let (mut declared, mut named, mut held) = (Vec::new(), Vec::new(), Vec::new());
    for param in &generics.params {
        match param {
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                declared.push(quote!(#ident: ?::core::marker::Sized));
                named.push(ident);
                held.push(ident);
            }
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                declared.push(quote!(const #ident: #ty));
                named.push(ident);
            }
            GenericParam::Lifetime(_) => {}
        }
    }
    (
        quote!(pub struct __OffloadVia<#(#declared),*>(::core::marker::PhantomData<(#(fn(*mut #held),)*)>);),
        quote!(__OffloadVia<#(#named),*>),
    )
}

fn free(function: &mut ItemFn, errors: &mut Errors) -> TokenStream {
    let (rt, unlinted, mut callees) = (names::runtime(), names::unlinted(), Callees::default());
    let unit = unit(&function.sig, &mut function.block, &mut callees, errors);
    for call in callees.free.extract_if(.., |path| path.is_ident(&function.sig.ident)) {
        recursion::refuse(&function.sig.ident, &call.segments[0].ident, errors);
    }
    let (signature, visibility) = (&function.sig, &function.vis);
    let (name, (carrier, via), (parameters, _, conditions)) =
        (&signature.ident, carrier(&signature.generics), signature.generics.split_for_impl());
    let (generics, types, output) = (signature.generics.params.iter(), parameter_types(signature), &signature.output);
    let bound = opaque_type(signature).is_none().then(|| quote!(::core::ops::Fn(#(#types),*) #output));
    let acyclic = recursion::acyclic(name, &callees.free);
    let std = names::std_function(name).map(|(_, ty)| quote!(_: #ty));
    quote! {
        #[doc(hidden)]
        #unlinted
        #visibility struct #name {}

        #unlinted
        const _: () = {
            #carrier
            #acyclic
            impl #name {
                #[doc(hidden)]
                pub fn __offload_link<#(#generics,)* __OffloadFn: #bound>(_: #rt::Probe<#via>, function: __OffloadFn, #std) -> __OffloadFn #conditions {
                    function
                }
            }
            impl #parameters #rt::Linked for #via #conditions {
                fn slot() -> #rt::Slot {
                    #rt::Slot::Routine(|| { #unit })
                }
            }
        };
    }
}

/// Spells out `Self::Output`, which only the trait's own impl can resolve, and in a header also `Self`.
struct Unabbreviate<'a> {
    block: &'a ItemImpl,
    in_header: bool,
}

impl VisitMut for Unabbreviate<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if let Type::Path(path) = ty
            && path.path.segments.first().is_some_and(|first| first.ident == "Self")
        {
            let associated = self.block.items.iter().find_map(|item| match (item, path.path.segments.iter().nth(1)) {
                (ImplItem::Type(own), Some(wanted)) if own.ident == wanted.ident => Some(own.ty.clone()),
                _ => None,
            });
            match associated {
                Some(associated) => *ty = associated,
                None if self.in_header && path.path.segments.len() == 1 => return *ty = (*self.block.self_ty).clone(),
                None => {}
            }
            if !matches!(ty, Type::Path(path) if path.path.segments.len() > 1) && self.in_header {
                return self.visit_type_mut(ty);
            }
        }
        syn::visit_mut::visit_type_mut(self, ty);
    }
}

/// A closure in a method's call has no probe. So its place among `types` takes anything, and a function pointer stands in
/// for its type, unless only the closure could settle another type parameter.
fn free_closures(signature: &Signature, types: &mut [Type], generics: &mut Generics) {
    let (rt, mut calls) = (names::runtime(), Vec::new());
    for_each_bound(&mut signature.generics.clone(), |ty, path| {
        if let Some(syn::PathArguments::Parenthesized(call)) = path.segments.last().map(|last| &last.arguments) {
            calls.push((ty.to_token_stream().to_string(), ty, call.clone()));
        }
    });
    for (name, ty, call) in calls {
        let others =
            types.iter().map(ToTokens::to_token_stream).chain([result_type(signature)]).collect::<TokenStream>();
        let is_settled = |param: &syn::TypeParam| {
            !has_word(call.to_token_stream(), &param.ident.to_string())
                || has_word(others.clone(), &param.ident.to_string())
        };
        if !signature.generics.type_params().all(is_settled) || has_word(result_type(signature), &name) {
            continue;
        }
        generics.make_where_clause().predicates.push(parse_quote!((): #rt::Inferred<fn #call, Then = #ty>));
        for (at, own) in types.iter_mut().enumerate().filter(|(_, own)| has_word(own.to_token_stream(), &name)) {
            let free = quote::format_ident!("__OffloadClosure{at}");
            generics.params.push(parse_quote!(#free));
            *own = parse_quote!(#free);
        }
    }
}

fn method(
    block: &ItemImpl,
    signature: &Signature,
    body: &mut Block,
    callees: &mut Callees,
    errors: &mut Errors,
) -> TokenStream {
    let (name, trait_name) = (
        signature.ident.to_string(),
        block.trait_.as_ref().and_then(|(path, _)| path.segments.last()).map(|last| last.ident.to_string()),
    );
    // The host evaluates these, or they mean a copy.
    if matches!(
        (trait_name.as_deref(), &*name),
        (Some("Zero"), "zero") | (Some("One"), "one") | (Some("Default"), "default") | (Some("Clone"), "clone")
    ) {
        return TokenStream::new();
    }
    let [mut inner, mut header] = [signature.clone(), signature.clone()];
    Unabbreviate { block, in_header: false }.visit_signature_mut(&mut inner);
    Unabbreviate { block, in_header: true }.visit_signature_mut(&mut header);
    let (rt, unit, owner, hash) =
        (names::runtime(), unit(&inner, body, callees, errors), &block.self_ty, names::hash(&name));

    let mut generics = block.generics.clone();
    generics.params.extend(header.generics.params.iter().cloned());
    generics
        .make_where_clause()
        .predicates
        .extend(header.generics.where_clause.iter().flat_map(|clause| clause.predicates.iter().cloned()));
    let ((carrier, via), types) = (carrier(&generics), parameter_types(&header).collect::<Vec<_>>());
    let is_operator =
        trait_name.is_some() && signature.receiver().is_some() && OPERATORS.contains(&name.trim_end_matches("_assign"));
    // Where nothing has to be inferred from them, the arguments may be whatever coerces to the parameters.
    let is_plain = generics.type_params().count() + generics.const_params().count() == 0
        && !is_operator
        && block
            .trait_
            .as_ref()
            .is_none_or(|(path, _)| path.segments.iter().all(|segment| segment.arguments.is_none()));
    let (mut open, mut types) = (generics.clone(), Vec::from_iter(types.into_iter().cloned()));
    free_closures(&header, &mut types, &mut open);
    let (args, result) = if is_plain {
        (quote!(__OffloadArgs), quote!(__OffloadResult))
    } else {
        (types.iter().rev().fold(quote!(()), |rest, ty| quote!((#ty, #rest))), result_type(&header))
    };
    open.params.extend::<Vec<GenericParam>>(if is_plain {
        vec![parse_quote!(__OffloadClass), parse_quote!(#args), parse_quote!(#result)]
    } else {
        vec![parse_quote!(__OffloadClass)]
    });
    let ((parameters, _, conditions), (open, _, required)) = (generics.split_for_impl(), open.split_for_impl());
    let (slot, overload) = if is_operator {
        let right = match types.first() {
            Some(Type::Reference(reference)) if matches!(&*name, "eq" | "partial_cmp") => {
                reference.elem.to_token_stream()
            }
            other => other.map_or(quote!(()), ToTokens::to_token_stream),
        };
        let overload = quote!(#rt::Overload<#via, #hash, #right>);
        (
            quote!(<Self as #overload>::unit),
            quote!(impl #parameters #overload for #owner #conditions { fn unit() -> #rt::Unit { #unit } }),
        )
    } else {
        (quote!(|| { #unit }), TokenStream::new())
    };
    let writes = signature.receiver().is_some_and(|receiver| match &receiver.kind {
        ReceiverKind::Typed(_, ty) => crate::bindings::is_mut_ref(ty),
        kind => matches!(kind, ReceiverKind::Reference(_, _, Some(_))),
    });
    // A call on a struct that lacks its attribute is then an error there, and not only at the launch.
    let is_bare = matches!(&**owner, Type::Path(ty) if ty.path.segments.iter().all(|it| it.arguments.is_none()));
    let described =
        (is_plain && is_bare && signature.receiver().is_some() && conditions.is_none_or(|it| it.predicates.is_empty()))
            .then(|| quote!(where for<'__offload> #owner: #rt::Typed));
    let required = described.unwrap_or(required.to_token_stream());
    quote! {
        #carrier
        #overload
        impl #open #rt::Call<#via, #hash, __OffloadClass, #args, #result> for #owner #required {
            type Receiver = #rt::Written<#writes>;

            fn slot() -> #rt::Slot {
                #rt::Slot::Routine(#slot)
            }
        }
    }
}
