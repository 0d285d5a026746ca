//! How the generated code asks rustc for types.
//!
//! The macro emits a copy of the user's code that never runs, in which each literal, cast and call passes through a
//! [`Probe`]. Inference gives each probe the type that the real code has there. At the first launch, the functions of
//! [`answer`] turn the probes into the compiler's slots. Their bounds are what refuses a host-only type or function.

pub mod answer;
mod call;
mod gate;
mod holder;
mod lookalikes;
mod operator;
mod providers;
mod regrouping;
mod rivals;
mod typed;

pub use call::*;
pub use gate::*;
pub use holder::*;
pub use lookalikes::*;
pub use operator::*;
pub use providers::*;
pub use regrouping::*;
pub use rivals::*;
use std::marker::PhantomData;
pub use typed::{Capture, Element, Number, Offload, Typed, fieldless, record};

/// Takes on the type of what it is shown.
pub struct Probe<T: ?Sized>(pub PhantomData<fn(*mut T) -> *mut T>);

impl<T: ?Sized> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Probe<T> {}

/// A new probe. It leaves rustc less to keep track of than the constructor does.
#[inline(always)]
pub fn probe<T: ?Sized>() -> Probe<T> {
    Probe(PhantomData)
}

/// Shows a value to a probe.
pub fn tie<T>(_: Probe<T>, value: T) -> T {
    value
}

/// Shows a place to a probe, and stands for that place.
pub fn see<'a, T: ?Sized>(_: Probe<T>, _: &T) -> &'a mut T {
    never()
}

/// Gives two probes one type.
pub fn same<T: ?Sized>(_: Probe<T>, _: Probe<T>) {}

/// A value of any type, in code that never runs.
pub fn never<T>() -> T {
    unreachable!("a witness never runs")
}

/// Stands for one variable in the scope witness, which checks that the macro resolved each name as rustc does.
pub struct Tag<const N: u32>;

/// Holds when a name means the variable that the macro took it for.
#[diagnostic::on_unimplemented(
    message = "two variables of this name differ only by macro hygiene, which `#[offload]` cannot see",
    label = "rename one of them"
)]
pub trait Resolves<const N: u32> {}

impl<const N: u32> Resolves<N> for Tag<N> {}

/// Checks one use of a name.
pub fn resolves<const N: u32>(_: &impl Resolves<N>) {}

/// What can stand before `[..]` in offloaded code.
#[diagnostic::on_unimplemented(
    message = "offloaded code cannot index the type `{Self}`",
    label = "its own `Index` runs only on the host",
    note = "it can index arrays, slices, `Vec` and `offload::Array`; index the field that holds the elements"
)]
pub trait Subscripted {}

impl<T: Subscripted + ?Sized> Subscripted for &T {}
impl<T: Subscripted + ?Sized> Subscripted for &mut T {}

/// Checks the base of an index.
pub fn subscripted<T: Subscripted + ?Sized>(_: Probe<T>) {}
