//! A number has some built-in methods only from a trait, and a type parameter has them only from its bounds. Here rustc
//! is asked whether a call means that trait's method, as the runtime's `providers` explains.

use super::Lowering;
use super::call::Owner;
use super::rivals::{OF_PRELUDE, OPERATORS, Takes, takes};
use crate::bindings::bare;
use crate::names;
use offload_compiler::builtins::is_conversion;
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprMethodCall};

const OF_FLOAT: &str = "abs abs_sub signum copysign floor ceil round trunc fract sqrt cbrt recip mul_add powi powf \
    min max clamp exp exp2 exp_m1 ln ln_1p log log2 log10 hypot sin cos tan sin_cos asin acos atan atan2 \
    sinh cosh tanh asinh acosh atanh to_degrees to_radians \
    is_nan is_finite is_infinite is_normal is_subnormal is_sign_positive is_sign_negative";
const OF_PRIM_INT: &str = "pow count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones \
    rotate_left rotate_right reverse_bits swap_bytes to_be to_le";
const OF_COMPLEX_FLOAT: &str = "re im abs recip exp2 log2 log10";
/// The built-ins of these names take no `self`.
const FUNCTIONS: &str = "new cis zero one default";
/// The table has these for integers that lack them, as it does the ASCII tests.
const OF_SOME_INTEGERS: &str = "saturating_neg cast_signed cast_unsigned";

/// Where a built-in method comes from.
#[derive(Clone, PartialEq)]
enum Provider {
    /// The trait of this name in the runtime's `provider`, which all of the owner's types implement.
    Trait(String),
    /// As `Trait`, but only some do.
    Bound(&'static str),
    /// All of the owner's concrete types have it themselves.
    Inherent,
    /// Only some do.
    SomeInherent,
}

fn provider(owner: Owner, name: &str) -> Option<Provider> {
    let among = |list: &str| list.split(' ').any(|listed| listed == name);
    let of = |name: &str| Provider::Trait(name.into());
    Some(match (owner, name) {
        (Owner::Container | Owner::Option | Owner::Atomic, _) => return None,
        _ if name.starts_with("from") || name.ends_with("_assign") || among(FUNCTIONS) => Provider::SomeInherent,
        (_, "as_") => Provider::Bound("AsPrimitive"),
        (Owner::Int | Owner::Float, "into") => Provider::Bound("Into"),
        (Owner::Other, _) | (_, "into") | (Owner::Int, "min" | "max" | "clamp") => return None,
        _ if OF_PRELUDE.contains(&name) => return None,
        (_, "neg") => Provider::Bound("Neg"),
        _ if OPERATORS.contains(&name) => of(&(name[..1].to_uppercase() + &name[1..])),
        (_, "is_zero") => of("Zero"),
        (_, "is_one") => of("One"),
        _ if is_conversion(name) => of("ToPrimitive"),
        (Owner::Int, "saturating_add" | "saturating_sub") => of("Saturating"),
        (Owner::Int, _) if among(OF_PRIM_INT) => of("PrimInt"),
        (Owner::Int, _) if among(OF_SOME_INTEGERS) || name.contains("ascii") => Provider::SomeInherent,
        (Owner::Int, _) => Provider::Inherent,
        (_, "pow") => Provider::Bound("Pow"),
        (_, "inv") => Provider::Bound("Inv"),
        (Owner::Float, "is_positive" | "is_negative") => Provider::Bound("Signed"),
        (Owner::Float, _) if among(OF_FLOAT) => of("Float"),
        // `f16` lacks most of them.
        (Owner::Float, _) => Provider::SomeInherent,
        (Owner::Complex, "mul_add") => of("MulAdd"),
        (Owner::Complex, _) if among(OF_COMPLEX_FLOAT) => of("ComplexFloat"),
        (Owner::Complex, _) => return None,
    })
}

impl Lowering<'_> {
    /// `receiver` is a probe, and `expr` is the call.
    pub(super) fn require_provider(&mut self, expr: &Expr, call: &ExprMethodCall, receiver: &Ident) {
        let (name, span) = (call.method.to_string(), call.method.span());
        let (rt, place) = (names::placed(&self.rt, span), names::blaming("number", span));
        let how = |owner: Owner| {
            let borrows =
                takes(owner, &name) == Some(Takes::Reference) || name.starts_with("to_") && is_conversion(&name);
            (provider(owner, &name), borrows)
        };
        for alike in Owner::all_with(&name).chunk_by(|a, b| how(*a) == how(*b)) {
            let (Some(provider), borrows) = how(alike[0]) else { continue };
            let (bound, traits) = match &provider {
                Provider::Trait(name) => (None, Some(name.as_str())),
                Provider::Bound(name) => (Some(*name), Some(*name)),
                Provider::Inherent | Provider::SomeInherent => (Some("Concrete"), None),
            };
            // The probes of the types that choose among the impls of a generic trait.
            let is_generic = OPERATORS.contains(&&*name) || matches!(traits, Some("Pow" | "MulAdd"));
            let args: Vec<_> = (call.args.iter())
                .map(|arg| (is_generic && !matches!(bare(arg), Expr::Closure(_))).then(|| self.tie(arg)))
                .collect();
            let result = matches!(traits, Some("AsPrimitive" | "Into")).then(|| self.tie(expr));
            let bound = bound.map(|bound| {
                let bound = Ident::new(bound, span);
                let parameter = result.as_ref().or(args.iter().flatten().next());
                let parameter = parameter.map_or(quote!(#rt::NO_ARGUMENTS), |probe| quote!(#probe));
                quote_spanned!(span=> #rt::is_bounded::<#rt::bound::#bound, _, _, _>(#place, #parameter);)
            });
            let lookups = (provider != Provider::Inherent && traits != Some("Into"))
                .then(|| lookups(&rt, &call.method, &place, traits, borrows, &args, result.as_ref()));
            let class = self.class_of(alike);
            self.answers.push(quote_spanned!(span=> if false {
                use #rt::{IsExposed as _, NotExposed as _};
                loop {}
                let #place = #rt::Receiver::<_, #rt::Peeled<#class>>(#receiver, ::core::marker::PhantomData).start();
                #bound
                #lookups
            }));
        }
    }
}

/// Looks `method` up on `place` as the user's code does, and again with the `provider` in scope.
fn lookups(
    rt: &TokenStream,
    method: &Ident,
    place: &Ident,
    provider: Option<&str>,
    borrows: bool,
    args: &[Option<Ident>],
    result: Option<&Ident>,
) -> TokenStream {
    let (span, this) = (method.span(), names::own_self());
    let value =
        |probe: Option<&Ident>| probe.map_or(quote!(#rt::never()), |probe| quote!(#rt::tie(#probe, #rt::never())));
    let params =
        args.iter().map(|arg| if arg.is_some() { quote!(_: impl ::core::marker::Sized) } else { quote!(_: ()) });
    let args: Vec<_> = args.iter().map(|arg| value(arg.as_ref())).collect();
    let call = |receiver: TokenStream| {
        let call = quote_spanned!(span=> (#receiver).#method(#(#args),*));
        result.map_or(quote!(let _ = #call;), |result| quote!(#rt::tie(#result, #call);))
    };
    let (generics, output) = result.map(|_| (quote!(<R>), quote!(-> R))).unzip();
    // An inherent method wins at its own step, but a trait's would be ambiguous there.
    let mode =
        [quote!(), quote!(&), quote!(&mut)].into_iter().nth(usize::from(borrows) + usize::from(provider.is_some()));
    let (as_written, borrow) = (call(quote_spanned!(span=> *#place)), borrows.then(|| quote!(&)));
    let imported = provider.map(|provider| {
        let (provider, call) = (Ident::new(provider, span), call(quote_spanned!(span=> #borrow *#place)));
        quote_spanned!(span=> { use #rt::provider::#provider as _; #call })
    });
    quote_spanned!(span=>
        trait ProvidedMethod: ::core::marker::Sized {
            fn #method #generics(#mode #this #(, #params)*) #output where Self: #rt::Provided { loop {} }
        }
        impl<T> ProvidedMethod for T {}
        #as_written
        #imported
    )
}
