//! Finds what an operator means: the built-in one, or a routine of a user's type.

use super::answer::Answers;
use super::{Offload, Probe};
use num_complex::Complex;
use offload_compiler::ty::Operators;
use offload_compiler::unit::{Slot, Unit};
use std::marker::PhantomData;

type Routine = fn() -> Unit;

/// A user's type, whose comparisons or other operators must be routines.
#[diagnostic::on_unimplemented(
    message = "`#[offload]` needs the type of this operand before rustc has settled that it is `{Self}`",
    label = "its type is inferred from later code, or from a literal",
    note = "name it where the variable is made, as in `Array::<{Self}, 2>::zeros(..)`, or give the literal a suffix, as in `x.pow(2i32)`"
)]
pub trait Derived<const COMPARES: bool> {}

impl<T: Derived<COMPARES> + ?Sized, const COMPARES: bool> Derived<COMPARES> for &T {}
impl<T: Derived<COMPARES> + ?Sized, const COMPARES: bool> Derived<COMPARES> for &mut T {}

/// Chooses by whether `T` is a user's type, through method lookup. With `ONLY_STRUCTS`, an enum does not count.
pub struct Subject<T: ?Sized, const ONLY_STRUCTS: bool>(pub Probe<T>);

impl<T: Derived<ONLY_STRUCTS> + ?Sized, const ONLY_STRUCTS: bool> Subject<T, ONLY_STRUCTS> {
    /// The first.
    pub fn pick<A, B>(self, derived: A, _other: B) -> A {
        derived
    }
}

/// For any other type.
pub trait NotDerived {
    /// The second.
    fn pick<A, B>(&self, _derived: A, other: B) -> B {
        other
    }
}

impl<T: ?Sized, const ONLY_STRUCTS: bool> NotDerived for Subject<T, ONLY_STRUCTS> {}

/// A type whose operators are built in.
#[diagnostic::on_unimplemented(
    message = "this method is inlined, so its type parameter must be a number, and not `{Self}`",
    label = "that type's own methods could hide those of the bounds",
    note = "write the method for this type"
)]
pub trait Arithmetic {}

/// The operands of an operator. Method lookup picks the first `answer` that applies, which is the only way to tell a
/// user's type, whose operator must be a routine, from a generic one, whose operator is found at the first launch.
pub struct Operands<L: ?Sized, R: ?Sized, const NAME: u64, const COMPARES: bool>(pub Probe<L>, pub Probe<R>);

/// A number or a user's type, and no type parameter.
#[diagnostic::on_unimplemented(
    message = "`#[offload]` needs the type of this operand before rustc has settled that it is `{Self}`",
    label = "its type is inferred from later code",
    note = "name it where the variable is made, as in `Array::<{Self}, 2>::zeros(..)`"
)]
pub trait Nameable<const COMPARES: bool> {}

#[diagnostic::do_not_recommend]
impl<T: Nameable<COMPARES> + ?Sized, const COMPARES: bool> Nameable<COMPARES> for &T {}
#[diagnostic::do_not_recommend]
impl<T: Nameable<COMPARES> + ?Sized, const COMPARES: bool> Nameable<COMPARES> for &mut T {}
#[diagnostic::do_not_recommend]
impl<T: Nameable<COMPARES>, const COMPARES: bool> Nameable<COMPARES> for Complex<T> {}

/// For numbers and users' types. Lookup also comes here while a type is still open, and either may then follow.
impl<L, R, const NAME: u64, const COMPARES: bool> Operands<L, R, NAME, COMPARES>
where
    L: Nameable<COMPARES> + ?Sized,
    R: Nameable<COMPARES> + ?Sized,
{
    /// Adds the operator's slot.
    pub fn answer<Via>(self, answers: &mut Answers)
    where
        (Probe<L>, Probe<R>): Overloaded<Via, NAME, COMPARES>,
    {
        answers.slots.push(<(Probe<L>, Probe<R>)>::slot());
    }
}

macro_rules! one_is_derived {
    ($($(#[$doc:meta])* $name:ident($($receiver:tt)*): $side:ident;)*) => {$(
        $(#[$doc])*
        pub trait $name<const NAME: u64, const COMPARES: bool>: Sized {
            /// The two probes.
            type Pair;

            /// Adds the operator's slot.
            fn answer<Via>($($receiver)*, answers: &mut Answers)
            where
                Self::Pair: Overloaded<Via, NAME, COMPARES>,
            {
                answers.slots.push(Self::Pair::slot());
            }
        }

        impl<L: ?Sized, R: ?Sized, const NAME: u64, const COMPARES: bool> $name<NAME, COMPARES> for Operands<L, R, NAME, COMPARES>
        where
            $side: Derived<COMPARES>,
        {
            type Pair = (Probe<L>, Probe<R>);
        }
    )*};
}

one_is_derived! {
    /// For a user's type on the left.
    LeftIsDerived(self): L;
    /// For a user's type on the right.
    RightIsDerived(&self): R;
}

/// For any other operands.
pub trait NeitherIsDerived {
    /// Adds the operator's slot.
    fn answer(&mut self, answers: &mut Answers) {
        answers.slots.push(Slot::Plain);
    }
}

impl<L: ?Sized, R: ?Sized, const NAME: u64, const COMPARES: bool> NeitherIsDerived for Operands<L, R, NAME, COMPARES> {}

/// An operator between two probes' types.
#[diagnostic::on_unimplemented(
    message = "this operator is not available in offloaded code",
    label = "its `impl` is not a routine",
    note = "put `#[offload(routine)]` on the operator's `impl`; a derived comparison is not a routine, so compare the fields; compare strings before the loop"
)]
pub trait Overloaded<Via, const NAME: u64, const COMPARES: bool> {
    /// What the compiler needs to know about it.
    fn slot() -> Slot;
}

/// An operator's routine, by the types of its operands. A unary operator has `()` on its right.
pub trait Overload<Via, const NAME: u64, R: ?Sized> {
    /// Its code.
    fn unit() -> Unit;
}

#[diagnostic::do_not_recommend]
impl<L: Overload<Via, NAME, R> + ?Sized, R: ?Sized, Via, const NAME: u64, const COMPARES: bool>
    Overloaded<(Via,), NAME, COMPARES> for (Probe<L>, Probe<R>)
{
    fn slot() -> Slot {
        Slot::Routine(L::unit)
    }
}

#[diagnostic::do_not_recommend]
impl<L: Arithmetic + ?Sized, R: Arithmetic + ?Sized, const NAME: u64, const COMPARES: bool>
    Overloaded<(), NAME, COMPARES> for (Probe<L>, Probe<R>)
{
    fn slot() -> Slot {
        Slot::Plain
    }
}

macro_rules! arithmetic {
    ($($type:ty)*) => {$(
        impl Arithmetic for $type {}
        #[diagnostic::do_not_recommend]
        impl<const COMPARES: bool> Nameable<COMPARES> for $type {}
    )*};
}
arithmetic!(() bool char i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
#[cfg(feature = "half")]
arithmetic!(half::f16);
impl<T: Arithmetic> Arithmetic for &mut T {}
impl<T> Arithmetic for Complex<T> {}
impl<T: Arithmetic> Arithmetic for &T {}

/// A user's struct whose `PartialOrd` is a routine, or `()` for any other type. `NAME` stands for `partial_cmp`.
#[diagnostic::on_unimplemented(
    message = "offloaded code cannot compare values of the type `{Self}`",
    label = "its `PartialOrd` is not a routine",
    note = "compare a field, as in `max_by_key(|p| p.x)`, or write `impl PartialOrd` with `#[offload(routine)]`; a derived one is not a routine"
)]
pub trait Ordered<Via, const NAME: u64> {}

#[diagnostic::do_not_recommend]
impl<const NAME: u64> Ordered<(), NAME> for () {}

#[diagnostic::do_not_recommend]
impl<T: Overload<Via, NAME, T>, Via, const NAME: u64> Ordered<(Via,), NAME> for T {}

#[diagnostic::do_not_recommend]
impl<T: Ordered<Via, NAME>, Via, const NAME: u64> Ordered<[Via; 0], NAME> for &T {}

#[diagnostic::do_not_recommend]
impl<T: Ordered<Via, NAME>, Via, const NAME: u64> Ordered<[Via; 1], NAME> for &mut T {}

/// An operand whose type was still open when the lookup ran, and turned out to be a number.
#[diagnostic::do_not_recommend]
impl<T: Offload + num_traits::PrimInt, const NAME: u64> Ordered<bool, NAME> for T {}

/// Checks what a `min` or a `max` compares.
pub fn is_ordered<const NAME: u64, Via, T: Ordered<Via, NAME>>(_: Probe<T>) {}

/// A probe of what an option holds.
pub fn held<T>(_: Probe<Option<T>>) -> Probe<T> {
    Probe(PhantomData)
}

/// Asks whether a user's type has a trait, by method lookup.
pub struct Whether<T, R = T, const NAME: u64 = 0>(pub PhantomData<(T, R)>);

impl<T: PartialEq> Whether<T> {
    /// `a == b`.
    pub fn equal(&self, a: T, b: T) -> Option<bool> {
        Some(a == b)
    }
}

impl<T: PartialOrd> Whether<T> {
    /// `a < b`.
    pub fn less(&self, a: T, b: T) -> Option<bool> {
        Some(a < b)
    }
}

/// The answers for a type that lacks the trait.
pub trait Lacks<T> {
    /// It has no `==`.
    fn equal(&self, _: T, _: T) -> Option<bool> {
        None
    }

    /// It has no `<`.
    fn less(&self, _: T, _: T) -> Option<bool> {
        None
    }

    /// It has no `Deref`.
    fn deref_target(&self) {}

    /// It has no such routine.
    fn routine(&self) -> Option<Routine> {
        None
    }
}

impl<T, R, const NAME: u64> Lacks<T> for Whether<T, R, NAME> {}

/// The answer for a type whose operator is a routine.
pub trait Has<Via> {
    /// That routine.
    fn routine(self) -> Option<Routine>;
}

impl<T: Overload<Via, NAME, R>, R, Via, const NAME: u64> Has<Via> for Whether<T, R, NAME> {
    fn routine(self) -> Option<Routine> {
        Some(T::unit)
    }
}

/// Those of a struct's operators that are routines.
pub fn operators<const N: usize>(all: [(&'static str, Option<Routine>); N]) -> Operators {
    Operators(all.into_iter().filter_map(|(name, routine)| Some((name, routine?))).collect())
}
