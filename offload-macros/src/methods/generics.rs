//! Inlines a method that has type parameters or `impl Trait`, which its caller cannot name.
//!
//! Each argument of such a type, and the result, passes through a hidden function that has the method's own generics and
//! returns it. So rustc infers what it would for the call, the types of a closure's parameters included.
//!
//! On a type parameter a name means its bound's method, but once inlined it means the type's own. So only bounds are
//! accepted for which the two agree.

use crate::names::{self, has_word};
use crate::routine::{for_each_bound, parameters, result_type};
use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, GenericParam, Generics, ImplItem, ImplItemFn, Lifetime, Type, TypeParamBound, parse_quote};

/// Bounds of closures and iterators, which are never a user's own types.
const OF_CODE: &str = "Fn FnMut FnOnce Iterator IntoIterator ExactSizeIterator DoubleEndedIterator";
/// Bounds that any type may meet, as long as the body calls none of [`THEIR_METHODS`] by name.
const OF_ANY_TYPE: &str = "Copy Clone Send Sync Sized Debug Display Offload PartialEq PartialOrd \
    Add Sub Mul Div Rem Neg Not BitAnd BitOr BitXor Shl Shr AddAssign SubAssign MulAssign DivAssign RemAssign \
    BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign";
const THEIR_METHODS: &str = "clone eq ne lt le gt ge partial_cmp add sub mul div rem neg not bitand bitor bitxor shl shr \
    add_assign sub_assign mul_assign div_assign rem_assign bitand_assign bitor_assign bitxor_assign shl_assign shr_assign";
/// Bounds that a number must meet.
const OF_NUMBERS: &str = "Float FloatConst PrimInt Num Zero One ToPrimitive AsPrimitive Into From Default Eq Ord";
const TYPED: &str = "typed";
const PROBE: &str = "generics";

fn is_listed(list: &str, name: &Ident) -> bool {
    list.split_whitespace().any(|listed| name == listed)
}

/// What a call of a hidden function stands for: its last argument, or nothing.
pub fn passed_through(expr: &Expr) -> Option<Option<&Expr>> {
    let Expr::Call(call) = crate::bindings::bare(expr) else { return None };
    let name = crate::bindings::last_name(&call.func)?.to_string();
    [TYPED, PROBE].iter().any(|kind| name.starts_with(&names::generated(kind).to_string())).then(|| call.args.last())
}

/// A method's signature with a name for each of its types.
pub struct Generic<'a> {
    method: &'a ImplItemFn,
    generics: Generics,
    /// Those of the parameters, and then the result's.
    types: Vec<Type>,
}

impl<'a> Generic<'a> {
    pub fn of(method: &'a ImplItemFn) -> Option<Self> {
        let (signature, mut namer) = (&method.sig, Namer(method.sig.generics.clone()));
        let result = result_type(signature);
        let mut types: Vec<Type> =
            parameters(signature).map(|it| (*it.ty).clone()).chain([parse_quote!(#result)]).collect();
        types.iter_mut().for_each(|ty| namer.visit_type_mut(ty));
        namer.0.params.insert(0, parse_quote!('__offload));
        let generic = Self { method, generics: namer.0, types };
        Some(generic).filter(|generic| generic.names().next().is_some())
    }

    fn names(&self) -> impl Iterator<Item = &Ident> + use<'_> {
        self.generics.params.iter().filter_map(|param| match param {
            GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
                Some(ident)
            }
            GenericParam::Lifetime(_) => None,
        })
    }

    /// Each trait that bounds a type, with that type.
    fn bounds(&self) -> Vec<(Type, syn::PathSegment)> {
        let mut found = Vec::new();
        for_each_bound(&mut self.generics.clone(), |ty, path| {
            found.extend(path.segments.last().map(|last| (ty, last.clone())))
        });
        found
    }

    /// Whether the type at `position` has one of the parameters.
    pub fn is_generic(&self, position: usize) -> bool {
        self.names().any(|name| has_word(self.types[position].to_token_stream(), &name.to_string()))
    }

    /// How many arguments the parameter at `position` takes, if it is a function.
    pub fn arity(&self, position: usize) -> Option<usize> {
        self.bounds().into_iter().find_map(|(ty, bound)| match bound.arguments {
            syn::PathArguments::Parenthesized(call) if ty == self.types[position] => Some(call.inputs.len()),
            _ => None,
        })
    }

    /// `body` with the parameters that it names replaced by those `given`, or else why not and the remedy.
    pub fn instantiate(&self, body: &Block, given: &[TokenStream]) -> Result<Block, (String, String)> {
        if let Some((_, unknown)) = self
            .bounds()
            .iter()
            .find(|(_, it)| ![OF_CODE, OF_ANY_TYPE, OF_NUMBERS].iter().any(|list| is_listed(list, &it.ident)))
        {
            let help =
                "write the method for a concrete type; its bounds can be those of closures, iterators and numbers";
            return Err((format!("the methods of its bound `{}` could mean others", unknown.ident), help.into()));
        }
        let (mut tokens, mut named) = (body.to_token_stream(), Vec::new());
        let declares = ["const", "type", "use"].iter().any(|word| has_word(tokens.clone(), word));
        for (at, name) in self.names().enumerate().filter(|(_, name)| has_word(tokens.clone(), &name.to_string())) {
            let Some(argument) = given.get(at).filter(|argument| !has_word((*argument).clone(), "_")) else {
                let help = format!("give it in the call, as in `self.{}::<..>(..)`", self.method.sig.ident);
                return Err((format!("its `{name}` has no name"), help));
            };
            if declares && argument.clone().into_iter().any(|it| matches!(&it, TokenTree::Ident(word) if word != name && has_word(tokens.clone(), &word.to_string()))) {
                return Err((format!("`{argument}` could mean another thing"), "rename one of them".into()));
            }
            named.push((name, argument));
        }
        tokens = substitute(tokens, &named);
        syn::parse2(tokens).map_err(|error| (error.to_string(), "write the method for a concrete type".into()))
    }

    fn hidden(&self, kind: impl std::fmt::Display, span: Span) -> Ident {
        format_ident!("{}_{}", names::generated(kind), self.method.sig.ident, span = span)
    }

    fn turbofish(&self, given: &[TokenStream]) -> TokenStream {
        let inferred = self.names().skip(given.len()).map(|_| quote!(_));
        quote!(::<#(#given,)* #(#inferred,)*>)
    }

    /// A probe of the parameters of one call.
    pub fn probe(&self, given: &[TokenStream], span: Span) -> TokenStream {
        let (function, turbofish) = (self.hidden(PROBE, span), self.turbofish(given));
        quote_spanned!(span=> Self::#function #turbofish())
    }

    /// `value`, with the type at `position` for the parameters of `probe`.
    pub fn typed(&self, position: usize, given: &[TokenStream], probe: &Ident, value: TokenStream) -> TokenStream {
        let (function, turbofish) = (self.hidden(format!("{TYPED}{position}"), probe.span()), self.turbofish(given));
        quote_spanned!(probe.span()=> Self::#function #turbofish(#probe, #value))
    }

    /// The hidden functions.
    pub fn functions(&self) -> ImplItem {
        let (rt, unlinted, span) = (names::runtime(), names::unlinted(), Span::call_site());
        let sizes = self.generics.const_params().filter(|param| param.ty.to_token_stream().to_string() == "usize");
        let (sizes, types) = (sizes.map(|param| &param.ident), self.generics.type_params().map(|param| &param.ident));
        let probe = quote!(#rt::Probe<(#(*const #types,)* #([(); #sizes],)*)>);
        let (parameters, _, conditions) = self.generics.split_for_impl();
        let typed = (0..self.types.len()).filter(|&position| self.is_generic(position)).map(|position| {
            let (function, ty) = (self.hidden(format!("{TYPED}{position}"), span), &self.types[position]);
            quote!(#unlinted #[inline(always)] fn #function #parameters(_: #probe, value: #ty) -> #ty #conditions { value })
        });
        // The bounds must imply the ones that they are spelt like.
        let (mut known, mut numeric) = (self.generics.clone(), self.generics.clone());
        for_each_bound(&mut known, |_, path| {
            let last = path.segments.last().cloned();
            *path = parse_quote!(#rt::known_bounds);
            path.segments.extend(last);
        });
        let names_methods =
            THEIR_METHODS.split_whitespace().any(|name| has_word(self.method.block.to_token_stream(), name));
        for (ty, bound) in self.bounds() {
            let is_code = self.bounds().iter().any(|(other, bound)| *other == ty && is_listed(OF_CODE, &bound.ident));
            if is_listed(OF_NUMBERS, &bound.ident) || names_methods && !is_code {
                numeric.make_where_clause().predicates.push(parse_quote!(#ty: #rt::Arithmetic));
            }
        }
        let ((known, _, known_conditions), numeric) = (known.split_for_impl(), &numeric.where_clause);
        let (function, check, names) = (self.hidden(PROBE, span), self.hidden("known", span), self.names());
        ImplItem::Verbatim(quote! {
            #(#typed)*
            #unlinted
            fn #check #known() #known_conditions {}
            #unlinted
            #[inline(always)]
            fn #function #parameters() -> #probe #numeric {
                Self::#check::<#(#names),*>();
                #rt::probe()
            }
        })
    }
}

/// Writes each parameter as its argument, but not a field or an associated item of the same name.
fn substitute(tokens: TokenStream, arguments: &[(&Ident, &TokenStream)]) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let replace = |(at, token): (usize, &TokenTree)| match token {
        TokenTree::Group(group) => {
            let mut copy = Group::new(group.delimiter(), substitute(group.stream(), arguments));
            copy.set_span(group.span());
            copy.into_token_stream()
        }
        TokenTree::Ident(name) if let Some((_, argument)) = arguments.iter().find(|known| known.0 == name) => {
            let before = &tokens[at.saturating_sub(2)..at];
            let dots = before.iter().rev().take_while(|token| token.to_string() == ".").count();
            match () {
                () if dots == 1 || names::begin_with_path_separator(before) => token.to_token_stream(),
                () if names::begin_with_path_separator(&tokens[at + 1..]) => quote!(<#argument>),
                () => TokenStream::clone(argument),
            }
        }
        _ => token.to_token_stream(),
    };
    tokens.iter().enumerate().map(replace).collect()
}

/// Adds a parameter for each `impl Trait`, and writes `'__offload` for each lifetime that is left out.
struct Namer(Generics);

impl VisitMut for Namer {
    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut syn::ParenthesizedGenericArguments) {}

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = parse_quote!('__offload);
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        syn::visit_mut::visit_type_mut(self, ty);
        match ty {
            Type::Reference(reference) if reference.lifetime.is_none() => reference.lifetime = parse_quote!('__offload),
            Type::ImplTrait(opaque) => {
                let name = format_ident!("__Offload{}", self.0.params.len());
                let bounds = opaque.bounds.iter().filter(|bound| matches!(bound, TypeParamBound::Trait(_)));
                self.0.params.push(parse_quote!(#name: #(#bounds)+*));
                *ty = parse_quote!(#name);
            }
            _ => {}
        }
    }
}
