//! Checks that a method with a built-in one's name is that one, and not that of a user's trait.
//!
//! Method lookup tries `R`, `&R` and `&mut R` for the receiver's type and for each that it dereferences to, and takes the
//! first method whose `self` has that type. So the macro declares a trait with a method of the same name for the type
//! that [`Precedes`] the built-in method's `self`, and calls it. A user's trait that comes earlier gives another result
//! than [`Unrivalled`], and one that comes at the same step is ambiguous.

use super::{BuiltIn, Call, Probe, never};
use std::marker::PhantomData;

/// The built-in methods of this class take `self`.
pub struct ByValue<Class>(PhantomData<Class>);
/// They take `&self`.
pub struct ByReference<Class>(PhantomData<Class>);
/// They take one or the other, so only the lookup's steps before both are checked.
pub struct ByEither<Class>(PhantomData<Class>);
/// They take `&mut self`.
pub struct ByMutable<Class>(PhantomData<Class>);
/// They take `&self`, and belong to a trait of the prelude that references implement too.
pub struct InPrelude<Class>(PhantomData<Class>);
/// They are not an array's own; if `REACH` is 1 or more, nor a vector's; and if it is 2, nor a slice's.
pub struct Inherited<const REACH: u8>;

/// The last type that lookup tries before it finds the built-in method.
pub trait Precedes<How, Via> {}

/// A receiver for which lookup tries something else before the built-in method.
pub trait Exposed<How, Via> {
    /// Where the check starts.
    type Start: ?Sized;
}

/// `T` has the built-in methods itself, and `Q` has them behind any references. The numbers tell the impls apart.
macro_rules! steps {
    ($($how:ident: $($a:literal $direct:ty),*; $($b:literal $behind:ty),* => $($c:literal $last:ty),*;)*) => {$(
        $(impl<T: Call<BuiltIn<N>, 0, Class, (), ()> + ?Sized, Class, const N: u8>
            Exposed<$how<Class>, [BuiltIn<N>; $a]> for $direct { type Start = Self; })*
        $(impl<Q: Call<Via, 0, Class, (), ()> + ?Sized, Class, Via>
            Exposed<$how<Class>, [Via; $b]> for $behind { type Start = Self; })*
        $(impl<T: Call<BuiltIn<N>, 0, Class, (), ()> + ?Sized, Class, const N: u8>
            Precedes<$how<Class>, [BuiltIn<N>; $c]> for $last {})*
    )*};
}

steps! {
    ByValue: ; 0 &Q, 1 &mut Q => 0 &mut &T, 1 &mut &mut T;
    ByReference: 0 T; 1 &mut Q, 2 &&Q, 3 &&mut Q => 0 T, 1 &mut &&T, 2 &mut &mut &T;
    ByEither: ; 0 &mut Q, 1 &&Q, 2 &&mut Q => 0 &mut &mut T, 1 &mut &&T, 2 &mut &mut &T;
    ByMutable: 0 T; 1 &Q, 2 &mut &Q, 3 &mut &mut Q => 0 &T, 1 &mut &&mut T, 2 &mut &mut &mut T;
    InPrelude: 0 T, 1 &mut T; => 0 T, 1 &mut T;
}

macro_rules! inheritors {
    ($([$($generics:tt)*] $type:ty, $reach:tt;)*) => {$(
        impl<$($generics)*> Exposed<Inherited<$reach>, ()> for $type {
            type Start = Self;
        }
        impl<$($generics)*> Precedes<Inherited<$reach>, ()> for &mut $type {}
    )*};
}

inheritors! {
    [T, const N: usize, const REACH: u8] [T; N], REACH;
    [T, const REACH: u8] Box<[T]>, REACH;
    [T] Vec<T>, 1;
    [T] Vec<T>, 2;
    [T] [T], 2;
}

impl<T: Exposed<Inherited<REACH>, ()> + ?Sized, const REACH: u8> Exposed<Inherited<REACH>, ()> for &T {
    type Start = T::Start;
}

impl<T: Exposed<Inherited<REACH>, ()> + ?Sized, const REACH: u8> Exposed<Inherited<REACH>, ()> for &mut T {
    type Start = T::Start;
}

/// The result of the macro's own method, and the receiver where there is nothing to check.
pub struct Unrivalled;

impl<How> Precedes<How, Unrivalled> for Unrivalled {}

/// The receiver of a call.
pub struct Receiver<R: ?Sized, How>(pub Probe<R>, pub PhantomData<How>);

/// For an [`Exposed`] receiver.
pub trait IsExposed<Via>: Sized {
    /// Where the check starts.
    type Start: ?Sized;

    /// The place on which to look the method up.
    fn start<'a>(self) -> &'a mut Self::Start {
        never()
    }

    /// A receiver that has no rivals.
    fn unless<P>(self, _: P) -> Probe<Unrivalled> {
        never()
    }
}

impl<R: Exposed<How, Via> + ?Sized, How, Via> IsExposed<Via> for Receiver<R, How> {
    type Start = R::Start;
}

/// For any other receiver.
pub trait NotExposed {
    /// Something that has no rivals.
    fn start<'a>(&self) -> &'a mut Unrivalled {
        never()
    }

    /// `receiver`.
    fn unless<P>(&self, receiver: P) -> P {
        receiver
    }
}

impl<R: ?Sized, How> NotExposed for Receiver<R, How> {}

/// `Signed` and `ComplexFloat` come before some inherent methods, and mean the same. A call of one of their other methods
/// falls through to these unless the trait is in scope.
pub trait Scout {
    /// As `Signed` has.
    fn abs_sub(&mut self, _: &i8) -> Unrivalled {
        Unrivalled
    }

    /// As `ComplexFloat` has.
    fn expf(&mut self, _: f32) -> Unrivalled {
        Unrivalled
    }
}

impl Scout for i8 {}
impl Scout for f32 {}

/// What a [`Scout`]'s call returns.
pub trait Scouted {
    /// `R`, unless the trait is in scope.
    type Checked<R: ?Sized>: ?Sized;
}

impl Scouted for Unrivalled {
    type Checked<R: ?Sized> = R;
}

impl<T: Scout> Scouted for T {
    type Checked<R: ?Sized> = Unrivalled;
}

/// The receiver, unless the scout found its trait.
pub fn unless_in_scope<S: Scouted, R: ?Sized>(_scout: S, _: Probe<R>) -> Probe<S::Checked<R>> {
    Probe(PhantomData)
}
