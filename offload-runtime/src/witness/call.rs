//! Finds what a call means, as rustc resolves it, with no registry.
//!
//! A routine's method implements [`Call`] for its type under the hash of its name, with a private `Via`, which inference
//! finds. The built-in methods are a few blanket impls, chosen by the class that the macro gives the name.

use super::answer::{Answers, constant_of};
use super::{Offload, Probe, Typed};
use num_complex::Complex;
use num_traits::{Float, One, PrimInt, Zero};
use offload_compiler::ty::{Operators, Ty};
use offload_compiler::unit::{Slot, Unit};
use std::marker::PhantomData;

/// A function of `Self` that offloaded code can call.
#[diagnostic::on_unimplemented(
    message = "this function or operator of `{Self}` is not available in offloaded code",
    label = "neither built in nor a routine",
    note = "if it is yours, put `#[offload(routine)]` on its `impl`; the manual's page on the Rust subset lists the built-in ones"
)]
pub trait Call<Via, const NAME: u64, Class, Args, Ret> {
    /// What the compiler needs to know about it.
    fn slot() -> Slot;
}

/// A free function that offloaded code can call.
pub trait Linked {
    /// What the compiler needs to know about it.
    fn slot() -> Slot;
}

/// The class of a name, by the kinds of type that have a built-in method of that name.
pub struct Known<
    const INT: bool,
    const FLOAT: bool,
    const COMPLEX: bool,
    const OTHER: bool,
    const CONTAINER: bool,
    const OPTION: bool,
    const ATOMIC: bool,
>;

/// A class whose receiver may be behind references.
pub trait Method {}

impl<const I: bool, const F: bool, const C: bool, const O: bool, const S: bool, const P: bool, const A: bool> Method
    for Known<I, F, C, O, S, P, A>
{
}

macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident)*) => {$(
        $(#[$doc])*
        pub struct $class;
        impl Method for $class {}
    )*};
}

classes! {
    /// `min`, `max` and `clamp`.
    Extremes
    /// `map`.
    Maps
    /// `clone`.
    Clones
    /// `zero`.
    Zeroes
    /// `one`.
    Ones
    /// `default`.
    Defaults
}

/// Tells the built-in impls apart.
pub struct BuiltIn<const N: u8>;

/// A call through a reference.
pub struct Behind<Via>(PhantomData<Via>);

/// A container itself, and not a reference to one.
pub trait HasElements {}

impl<T> HasElements for std::ops::Range<T> {}

/// The types besides numbers that have built-in methods.
pub trait Other: Offload {}

impl Other for bool {}
impl Other for char {}
impl Other for std::cmp::Ordering {}

/// `std::sync::atomic`'s types.
pub trait Atomic {}

macro_rules! atomics {
    ($($type:ident)*) => {$(impl Atomic for std::sync::atomic::$type {})*};
}
atomics!(AtomicBool AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize);

/// The floats, whose methods are std's or num-traits'.
pub trait Real: Offload {}

impl<T: Float + Offload> Real for T {}

fn builtin<T: Typed, R: Typed>() -> Slot {
    Slot::Builtin { owner: T::ty(), result: R::ty() }
}

macro_rules! built_in {
    ($($via:literal [$($generics:tt)*] [$($flag:ident)*] $class:ty, $owner:ty, [$($result:tt)*] => $slot:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*, const NAME: u64, $(const $flag: bool,)* Args, R: $($result)*> Call<BuiltIn<$via>, NAME, $class, Args, R> for $owner {
            fn slot() -> Slot {
                $slot
            }
        }
    )*};
}

built_in! {
    0 [T: PrimInt + Offload] [F C O S P A] Known<true, F, C, O, S, P, A>, T, [Typed] => builtin::<T, R>();
    1 [T: Real] [I C O S P A] Known<I, true, C, O, S, P, A>, T, [Typed] => builtin::<T, R>();
    2 [T: Real] [I F O S P A] Known<I, F, true, O, S, P, A>, Complex<T>, [Typed] => builtin::<Self, R>();
    3 [T: Other] [I F C S P A] Known<I, F, C, true, S, P, A>, T, [Typed] => builtin::<T, R>();
    4 [T: HasElements + ?Sized] [I F C O P A] Known<I, F, C, O, true, P, A>, T, [] => Slot::Plain;
    5 [T] [I F C O S A] Known<I, F, C, O, S, true, A>, Option<T>, [] => Slot::Plain;
    6 [T: Atomic] [I F C O S P] Known<I, F, C, O, S, P, true>, T, [] => Slot::Plain;
    7 [T: Ord + Offload] [] Extremes, T, [Typed] => builtin::<T, R>();
    8 [T: Real] [] Extremes, T, [Typed] => builtin::<T, R>();
    9 [T, const N: usize] [] Maps, [T; N], [Offload] => Slot::Type(R::ty());
    10 [T] [] Maps, Option<T>, [] => Slot::Plain;
    11 [T: Offload] [] Clones, T, [] => Slot::Plain;
    12 [T] [] Clones, std::ops::Range<T>, [] => Slot::Plain;
    13 [T: Zero + Offload] [] Zeroes, T, [] => constant_of(&T::zero());
    14 [T: One + Offload] [] Ones, T, [] => constant_of(&T::one());
    15 [T: Default + Offload] [] Defaults, T, [] => constant_of(&T::default());
}

macro_rules! references {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Call<Via, NAME, Class, Args, R> + ?Sized, Via, const NAME: u64, Class: Method, Args, R> Call<Behind<Via>, NAME, Class, Args, R> for $type {
            fn slot() -> Slot {
                T::slot()
            }
        }
        impl<T: Derived<COMPARES> + ?Sized, const COMPARES: bool> Derived<COMPARES> for $type {}
    )*};
}
references!(&T, &mut T);

/// A user's type, whose comparisons or other operators must be routines.
pub trait Derived<const COMPARES: bool> {}

/// A type whose operators are built in.
pub trait Arithmetic {}

/// The operands of an operator. Method lookup picks the first `answer` that applies, which is the only way to tell a
/// user's type, whose operator must be a routine, from a generic one, whose operator is found at the first launch.
pub struct Operands<L: ?Sized, R: ?Sized, const NAME: u64, const COMPARES: bool>(pub Probe<L>, pub Probe<R>);

/// For two operands of a user's type, or one on the left.
impl<L: Derived<COMPARES> + ?Sized, R: ?Sized, const NAME: u64, const COMPARES: bool> Operands<L, R, NAME, COMPARES> {
    /// Adds the operator's slot.
    pub fn answer<Via>(self, answers: &mut Answers)
    where
        (Probe<L>, Probe<R>): Overloaded<Via, NAME, COMPARES>,
    {
        answers.slots.push(<(Probe<L>, Probe<R>)>::slot());
    }
}

/// For a user's type on the right.
pub trait RightIsDerived<const NAME: u64, const COMPARES: bool>: Sized {
    /// The two probes.
    type Pair;

    /// Adds the operator's slot.
    fn answer<Via>(self, answers: &mut Answers)
    where
        Self::Pair: Overloaded<Via, NAME, COMPARES>,
    {
        answers.slots.push(Self::Pair::slot());
    }
}

impl<L: ?Sized, R: Derived<COMPARES> + ?Sized, const NAME: u64, const COMPARES: bool> RightIsDerived<NAME, COMPARES>
    for Operands<L, R, NAME, COMPARES>
{
    type Pair = (Probe<L>, Probe<R>);
}

/// For any other operands.
pub trait NeitherIsDerived {
    /// Adds the operator's slot.
    fn answer(&self, answers: &mut Answers) {
        answers.slots.push(Slot::Plain);
    }
}

impl<L: ?Sized, R: ?Sized, const NAME: u64, const COMPARES: bool> NeitherIsDerived for Operands<L, R, NAME, COMPARES> {}

/// An operator between two probes' types.
#[diagnostic::on_unimplemented(
    message = "this operator is not available in offloaded code",
    label = "its `impl` is not a routine",
    note = "put `#[offload(routine)]` on the operator's `impl`; a derived comparison is not a routine, so compare the fields"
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

/// An operand whose type was still open when the lookup ran, and turned out to be a number.
#[diagnostic::do_not_recommend]
impl<L: Arithmetic + ?Sized, R: Arithmetic + ?Sized, const NAME: u64, const COMPARES: bool>
    Overloaded<(), NAME, COMPARES> for (Probe<L>, Probe<R>)
{
    fn slot() -> Slot {
        Slot::Plain
    }
}

macro_rules! arithmetic {
    ($($type:ty)*) => {$(impl Arithmetic for $type {})*};
}
arithmetic!(() bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
impl<T> Arithmetic for Complex<T> {}
impl<T: Arithmetic> Arithmetic for &T {}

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

    /// It has no such routine.
    fn routine(&self) -> Option<fn() -> Unit> {
        None
    }
}

impl<T, R, const NAME: u64> Lacks<T> for Whether<T, R, NAME> {}

/// The answer for a type whose operator is a routine.
pub trait Has<Via> {
    /// That routine.
    fn routine(self) -> Option<fn() -> Unit>;
}

impl<T: Overload<Via, NAME, R>, R, Via, const NAME: u64> Has<Via> for Whether<T, R, NAME> {
    fn routine(self) -> Option<fn() -> Unit> {
        Some(T::unit)
    }
}

/// Gives any type a probe of itself, so that the macro need not spell out its generic arguments.
pub trait Owner {
    /// A probe of `Self`.
    fn __offload_owner() -> Probe<Self> {
        Probe(PhantomData)
    }
}

impl<T: ?Sized> Owner for T {}

/// What a function's name means as a type when it is not a routine.
pub struct HostFunction {}

/// Holds for no function.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a routine, so offloaded code cannot call it",
    label = "this runs only on the host",
    note = "put `#[offload(routine)]` on its definition; it stays an ordinary function"
)]
pub trait IsRoutine<Std = ()> {}

impl HostFunction {
    /// Refuses the call.
    pub fn __offload_link<F: IsRoutine>(_: Probe<Unlinked>, function: F) -> F {
        function
    }
}

/// A function that is built in, or that was refused.
pub struct Unlinked;

impl Linked for Unlinked {
    fn slot() -> Slot {
        Slot::Plain
    }
}

/// As [`HostFunction`], for a name that one of std's built-in functions has.
pub struct StdFunction {}

#[diagnostic::do_not_recommend]
impl<F> IsRoutine<(F,)> for F {}

impl StdFunction {
    /// Refuses the call unless `function` is `std`.
    pub fn __offload_link<F: IsRoutine<(G,)>, G>(_: Probe<Unlinked>, function: F, _std: G) -> F {
        function
    }
}

/// The probe of an empty list of arguments.
pub const NO_ARGUMENTS: Probe<()> = Probe(PhantomData);

/// The probe of a longer list.
pub fn arguments<A, Rest>(_: Probe<A>, _: Probe<Rest>) -> Probe<(A, Rest)> {
    Probe(PhantomData)
}

/// Checks that `min` and `max` of the probe's type are the built-in ones.
pub fn has_extremes<const VIA: u8, T: Call<BuiltIn<VIA>, 0, Extremes, (), T>>(_: Probe<T>) {}

/// The constructor of the tuple struct `T`.
pub struct Constructor<T>(PhantomData<T>);

impl<T: Typed> Linked for Constructor<T> {
    fn slot() -> Slot {
        Slot::Construct(T::ty())
    }
}

/// Those of a struct's operators that are routines.
pub fn operators<const N: usize>(all: [(&'static str, Option<fn() -> Unit>); N]) -> Operators {
    Operators(all.into_iter().filter_map(|(name, routine)| Some((name, routine?))).collect())
}

/// The description of a field.
pub fn stored<T: Offload>() -> Ty {
    T::ty()
}
