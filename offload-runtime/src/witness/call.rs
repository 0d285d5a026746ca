//! Finds what a call means, as rustc resolves it, with no registry.
//!
//! A routine's method implements [`Call`] for its type under the hash of its name, with a private `Via`, which inference
//! finds. The built-in methods are a few blanket impls, chosen by the class that the macro gives the name.

use super::{Offload, Probe, Typed};
use num_complex::Complex;
use num_traits::{Float, One, PrimInt, Zero};
use offload_compiler::ty::Ty;
use offload_compiler::unit::Slot;
use std::marker::PhantomData;

/// A function of `Self` that offloaded code can call.
#[diagnostic::on_unimplemented(
    message = "this function or operator of `{Self}` is not available in offloaded code",
    label = "neither built in nor a routine",
    note = "if it is yours, put `#[offload(routine)]` on its `impl`; the manual's page on the Rust subset lists the built-in ones"
)]
pub trait Call<Via, const NAME: u64, Class, Args, Ret> {
    /// [`Written`], which says whether it takes `&mut self`.
    type Receiver;

    /// What the compiler needs to know about it.
    fn slot() -> Slot;
}

/// Whether a method may change its receiver.
pub struct Written<const WRITTEN: bool>;

/// Holds unless a method changes a receiver that the macro took to be only read.
#[diagnostic::on_unimplemented(
    message = "this method takes `&mut self`, and `#[offload]` cannot see that it writes a variable from outside",
    label = "this changes its receiver",
    note = "for an element, show the write: `let item = &mut items[i];`, then call the method on `item`",
    note = "for a single variable, declare it inside the loop, so that each iteration has its own",
    note = "for a struct that holds vectors, write its field by name, as in `mesh.area[i] = ..`",
    note = "in a region's own statements, show the write: `State::advance(&mut state)`"
)]
pub trait Foreseen<const MAY_WRITE: bool> {}

#[diagnostic::do_not_recommend]
impl<const MAY_WRITE: bool> Foreseen<MAY_WRITE> for Written<false> {}
#[diagnostic::do_not_recommend]
impl Foreseen<true> for Written<true> {}

/// The parameter that a capture is passed as.
pub struct Lent<T>(pub Probe<T>);

impl<T: ?Sized> Lent<&mut T> {
    /// It may be written.
    pub fn access(self) -> Written<true> {
        Written
    }
}

/// For any other parameter.
pub trait NotExclusive {
    /// It is only read.
    fn access(&self) -> Written<false> {
        Written
    }
}

impl<T> NotExclusive for Lent<T> {}

/// Holds unless a call may change a capture that the macro took to be only read.
#[diagnostic::on_unimplemented(
    message = "this passes all of a variable from outside as `&mut`, so every iteration could write the same elements",
    label = "the call may change it",
    note = "pass this iteration's part, as in `&mut v[i]` or `&mut v[start..end]`",
    note = "in a region's own statements, show the write: `&mut v[..]`"
)]
pub trait OnlyRead {}

#[diagnostic::do_not_recommend]
impl OnlyRead for Written<false> {}

/// Checks one argument.
pub fn is_only_read(_: impl OnlyRead) {}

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
    /// A name that can only be a routine's.
    Own
    /// `min`, `max` and `clamp`.
    Extremes
    /// `map`.
    Maps
    /// `row` and `row_mut`.
    Rows
    /// `is_ok` and `is_err`.
    Outcomes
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
impl<T> HasElements for [T] {}
impl<T> HasElements for Vec<T> {}
impl<T> HasElements for Box<[T]> {}
impl<T, const N: usize> HasElements for [T; N] {}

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
            type Receiver = Written<false>;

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
    13 [T: Zero + Offload] [] Zeroes, T, [] => Slot::Plain;
    14 [T: One + Offload] [] Ones, T, [] => Slot::Plain;
    15 [T: Default + Offload] [] Defaults, T, [] => Slot::Plain;
    16 [T] [] Outcomes, Result<T, T>, [] => Slot::Plain;
    17 [T: Offload, const RANK: usize] [] Rows, crate::Array<T, RANK>, [] => Slot::Plain;
}

macro_rules! references {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Call<Via, NAME, Class, Args, R> + ?Sized, Via, const NAME: u64, Class: Method, Args, R> Call<Behind<Via>, NAME, Class, Args, R> for $type {
            type Receiver = T::Receiver;

            fn slot() -> Slot {
                T::slot()
            }
        }
    )*};
}
references!(&T, &mut T);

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
pub trait IsRoutine {}

impl HostFunction {
    /// It calls no routine.
    pub const ROUTINES_CANNOT_BE_RECURSIVE: () = ();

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

impl Probe<Unlinked> {
    /// `probe`, since the function is std's.
    pub fn if_std<T>(self, probe: Probe<T>) -> Probe<T> {
        probe
    }
}

/// For a routine.
pub trait NotStd {
    /// A probe that passes every check.
    fn if_std<T>(&self, _: Probe<T>) -> Probe<()> {
        NO_ARGUMENTS
    }
}

impl<L> NotStd for Probe<L> {}

/// As [`HostFunction`], for a name that one of std's built-in functions has.
pub struct StdFunction {}

/// Holds when a function is `Std`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has the name of a built-in function, but is not that function",
    label = "this is not std's",
    note = "to call it, put `#[offload(routine)]` on its definition; to reduce by it, also give its path in the clause"
)]
pub trait IsStd<Std, Via> {}

#[diagnostic::do_not_recommend]
impl<F> IsStd<F, ()> for F {}

/// Never applies. With only the other impl, rustc would infer that the two are one, and report a mismatch instead.
#[diagnostic::do_not_recommend]
impl<F> IsStd<Unlinked, Unlinked> for F {}

impl StdFunction {
    /// Refuses the call unless `function` is `std`.
    pub fn __offload_link<F: IsStd<G, Via>, G, Via>(_: Probe<Unlinked>, function: F, _std: G) -> F {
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

/// The description of a field.
pub fn stored<T: Offload>() -> Ty {
    T::ty()
}
