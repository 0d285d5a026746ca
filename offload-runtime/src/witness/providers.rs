//! Checks that a built-in method which is not a number's own comes from its *provider*, the trait that the GPU copies.
//!
//! `rivals` rules out a method that lookup finds before the provider's. A user's call compiles only if there is none at
//! the same step either, provided that lookup sees the provider:
//!
//! - On a type parameter, bounds come before the traits in scope, so the provider must be a bound. `Float` or `PrimInt`
//!   always is, and [`Bounded`] asks for any other.
//! - On any other type, the provider must be in scope. The macro looks the method up with the provider imported, which
//!   makes a rival at its step ambiguous. It looks again without, but with a method one step later that needs [`Provided`].
//!
//! A function that is called by its path has a type, whose name says where it is from.

use super::{Behind, BuiltIn, Call, Exposed, Probe, Unrivalled};
use num_complex::Complex;
use std::marker::PhantomData;

/// The traits that give numbers built-in methods.
pub mod provider {
    pub use num_complex::ComplexFloat;
    pub use num_traits::{AsPrimitive, Float, Inv, MulAdd, One, Pow, PrimInt, Saturating, Signed, ToPrimitive, Zero};
    pub use std::ops::{Add, Div, Mul, Neg, Rem, Sub};
}

/// Starts a check at the number itself, if one of this class is behind the receiver's references.
pub struct Peeled<Class>(PhantomData<Class>);

impl<T: Call<BuiltIn<N>, 0, Class, (), ()>, Class, const N: u8> Exposed<Peeled<Class>, BuiltIn<N>> for T {
    type Start = T;
}

impl<T: Exposed<Peeled<Class>, Via>, Class, Via> Exposed<Peeled<Class>, Behind<Via>> for &T {
    type Start = T::Start;
}

impl<T: Exposed<Peeled<Class>, Via>, Class, Via> Exposed<Peeled<Class>, Behind<Via>> for &mut T {
    type Start = T::Start;
}

/// The class of `f16` alone.
pub struct Halves;

#[cfg(feature = "half")]
impl Exposed<Peeled<Halves>, ()> for half::f16 {
    type Start = Self;
}

/// Holds only where there is nothing to check.
#[diagnostic::on_unimplemented(
    message = "this calls a trait's own method of this name, but offloaded code would call the built-in one of `{Self}`",
    label = "this is not the method of std or num-traits",
    note = "to call the trait's, rename it and put `#[offload(routine)]` on its `impl`"
)]
pub trait Provided {}

#[diagnostic::do_not_recommend]
impl Provided for Unrivalled {}

#[diagnostic::do_not_recommend]
impl Provided for &Unrivalled {}

/// Holds if `Self` has this one of [`bound`], with `P` as its parameter.
#[diagnostic::on_unimplemented(
    message = "offloaded code would call the built-in method of this name, but `{Self}` has it from another trait",
    label = "this is not the built-in method",
    note = "a type parameter has the methods of `Float`, and those that `PrimInt` takes by value",
    note = "call this one on a concrete type, or write it as a function with `#[offload(routine)]`"
)]
pub trait Bounded<Bound, P, Via> {}

#[diagnostic::do_not_recommend]
impl<Bound, P> Bounded<Bound, P, Unrivalled> for Unrivalled {}

/// Checks one call.
pub fn is_bounded<Bound, T: Bounded<Bound, P, Via>, P, Via>(_: &T, _: Probe<P>) {}

/// A number that is no type parameter.
pub trait Concrete {}

impl<T> Concrete for Complex<T> {}

macro_rules! concrete {
    ($($type:ty)*) => {$(impl Concrete for $type {})*};
}
concrete!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64 bool char std::cmp::Ordering);
#[cfg(feature = "half")]
concrete!(half::f16);

macro_rules! bounds {
    ($($name:ident: $bound:path $(where [$($condition:tt)*])?;)*) => {
        /// A type for each trait that only some numbers implement.
        pub mod bound {$(
            #[doc = concat!("Stands for `", stringify!($name), "`.")]
            pub struct $name;
        )*}
        $(
            #[diagnostic::do_not_recommend]
            impl<T: $bound, P> Bounded<bound::$name, P, ()> for T $(where $($condition)*)? {}
        )*
    };
}

bounds! {
    Concrete: Concrete;
    AsPrimitive: provider::AsPrimitive<P> where [P: 'static + Copy];
    Into: Into<P>;
    Inv: provider::Inv;
    Neg: provider::Neg;
    Pow: provider::Pow<P>;
    Signed: provider::Signed;
}

/// Whether the function with this `type_name` is from a crate whose functions are built in.
pub(super) fn is_provided(function: &str) -> bool {
    // A trait's function is `<Type as Trait>::name`.
    let path = function.strip_prefix('<').and_then(|rest| rest.split_once(" as ")).map_or(function, |(_, path)| path);
    let home = path.split("::").next().unwrap_or(path);
    ["core", "alloc", "std", "num_traits", "num_complex", "half", "ndarray", "offload_runtime"].contains(&home)
}
