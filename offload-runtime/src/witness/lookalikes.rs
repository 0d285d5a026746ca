//! Checks that what the macro knows by its spelling is std's, and not a user's of the same name.

use super::{Probe, Unrivalled, Whether};
use std::ops::{Deref, Range};

/// The macros that offloaded code can use. A glob import of them makes any other of their names ambiguous.
pub mod std_macros {
    pub use std::{assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne};
    pub use std::{eprint, eprintln, matches, panic, print, println, todo, unimplemented, unreachable, vec};
}

/// Declares a trait that only refuses, and a function with that bound.
macro_rules! checks {
    ($($(#[$attribute:meta])* $check:ident: $name:ident for $type:ty;)*) => {$(
        $(#[$attribute])*
        pub trait $name {}

        #[diagnostic::do_not_recommend]
        impl $name for $type {}

        #[doc = concat!("Requires [`", stringify!($name), "`].")]
        pub fn $check(_: impl $name) {}
    )*};
}

checks! {
    /// What a bare `None` or `Some` must be.
    #[diagnostic::on_unimplemented(
        message = "offloaded code takes this name for a variant of `Option`, but it is one of `{Self}`",
        label = "write the name of its enum before it"
    )]
    is_option: StdOption for Option<()>;

    /// What a bare `Ok` or `Err` must be.
    #[diagnostic::on_unimplemented(
        message = "offloaded code takes this name for a variant of `Result`, but it makes a `{Self}`",
        label = "rename it"
    )]
    is_result: StdResult for Result<(), ()>;

    /// What the last argument of an atomic operation must be.
    #[diagnostic::on_unimplemented(
        message = "offloaded code takes this for an atomic operation's ordering, but its type is `{Self}`",
        label = "bind it to a variable first"
    )]
    is_ordering: StdOrdering for std::sync::atomic::Ordering;

    /// What the lookup of a built-in method gives when no trait has a rival.
    #[diagnostic::on_unimplemented(
        message = "this calls a trait's own method of this name, but offloaded code would call the built-in one",
        label = "a trait hides the built-in method here",
        note = "to call the trait's, rename it and put `#[offload(routine)]` on its `impl`",
        note = "to call the built-in one on a reference, dereference that first, as in `(*x).abs()`"
    )]
    is_unrivalled: BuiltInMethod for Unrivalled;

    /// What the lookup of an `impl`'s own method gives when no trait has a rival.
    #[diagnostic::on_unimplemented(
        message = "this calls a trait's method of this name, but offloaded code would call the one in this `impl`",
        label = "rename one of them"
    )]
    is_inherent: InherentMethod for Unrivalled;

    /// What a type with no `Deref` has for a target.
    #[diagnostic::on_unimplemented(
        message = "a type that implements `Deref` cannot live on the GPU",
        label = "offloaded code would not call its `deref`",
        note = "remove the `impl Deref`, and name the field instead"
    )]
    is_direct: Direct for ();
}

/// What can be part of the arithmetic within `[..]`.
#[diagnostic::on_unimplemented(
    message = "offloaded code cannot index by the type `{Self}`",
    label = "only integers and their ranges can be here",
    note = "a type's own `Index` runs only on the host; compute the position as a `usize`, in a `let`"
)]
pub trait Subscript {}

/// Checks one operand of a subscript.
pub fn subscript<T: Subscript>(operand: T) -> T {
    operand
}

macro_rules! subscripts {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Subscript for $type {}
    )*};
}

// A user cannot implement `Index` for a container by one of std's types. Floats are left to rustc's own error.
subscripts! {
    [T: Subscript] &T;
    [T] Range<T>;
    [T] std::ops::RangeInclusive<T>;
    [T] std::ops::RangeFrom<T>;
    [T] std::ops::RangeTo<T>;
    [T, const N: usize] [T; N];
    [A, B] (A, B);
    [A, B, C] (A, B, C);
    [A, B, C, D] (A, B, C, D);
    [] i8; [] i16; [] i32; [] i64; [] i128; [] isize; [] u8; [] u16; [] u32; [] u64; [] u128; [] usize; [] f32; [] f64;
}

impl<T: Deref> Whether<T> {
    /// A probe of what it dereferences to.
    pub fn deref_target(&self) -> Probe<T::Target> {
        Probe(std::marker::PhantomData)
    }
}

/// The bounds that an inlined method may have.
pub mod known_bounds {
    pub use crate::Offload;
    pub use num_traits::{AsPrimitive, Float, FloatConst, Num, One, PrimInt, ToPrimitive, Zero};
    pub use std::fmt::{Debug, Display};
    pub use std::ops::*;
    pub use std::prelude::v1::*;
}
