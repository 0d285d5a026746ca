//! Keeps one host-only type from being reported at each of its uses.
//!
//! rustc says nothing about an expression whose type is unknown because of an earlier error. So a value first goes
//! through `admit`. Method lookup finds the inherent one if the bound may hold, and otherwise the trait's, which reports
//! the bound and leaves its result unknown. All that is generated for a loop depends on the [`Gate`] that its captures give.

use super::{Capture, Probe, never};
use crate::host::{self, Iterable, Position};
use crate::memory::Container;

/// Has a type only if all captures so far can be copied to the GPU.
#[derive(Clone, Copy)]
pub struct Gate;

impl Gate {
    /// `value`, whose type is then known only if the gate's is.
    #[inline(always)]
    pub fn pass<T>(self, value: T) -> T {
        value
    }
}

/// A variable from outside.
pub struct Capturing<T: ?Sized>(pub Probe<T>);

impl<T: Capture + ?Sized> Capturing<T> {
    /// The gate.
    #[inline(always)]
    pub fn admit(self) -> &'static Gate {
        &Gate
    }

    /// The same, for all of `self`.
    #[inline(always)]
    pub fn admit_self(self) -> &'static Gate {
        &Gate
    }
}

/// For a host-only type.
pub trait NotCaptured<T: ?Sized> {
    /// Refuses it.
    fn admit<Unknown>(&self) -> Unknown
    where
        T: Capture,
    {
        never()
    }
}

impl<T: ?Sized> NotCaptured<T> for Capturing<T> {}

/// What all of a method's receiver must be for a loop to use it. It holds for no type, as for [`Kept`].
#[diagnostic::on_unimplemented(
    message = "this uses all of `self`, and the type `{Self}` exists only on the host",
    label = "offloaded code can use its fields one by one",
    note = "to call a method, put it and this loop in one inherent `impl`, with `#[offload]` on that `impl`",
    note = "such a method takes `&self` or `&mut self`, and has no `#[cfg]` or attribute macros",
    note = "or, if the loop writes none of its fields, put `#[offload]` on the struct and `#[offload(routine)]` on the method's `impl`"
)]
pub trait Received {}

/// For a host-only `self`.
pub trait NotReceived<T: ?Sized> {
    /// Refuses it.
    fn admit_self<Unknown>(&self) -> Unknown
    where
        T: Received,
    {
        never()
    }
}

impl<T: ?Sized> NotReceived<T> for Capturing<T> {}

/// What a loop's header iterates over.
pub struct Iterating<T>(pub T);

impl<T: Iterable> Iterating<T> {
    /// Its source.
    #[inline(always)]
    pub fn admit(self) -> T::Source {
        host::into_iter(self.0)
    }
}

/// For items that cannot be reached by position.
pub trait NotIterated<T> {
    /// Refuses them.
    fn admit<Unknown>(&self) -> Unknown
    where
        T: Iterable,
    {
        never()
    }
}

impl<T> NotIterated<T> for Iterating<T> {}

/// What `data(..)` names.
pub struct Keeping<'a, T: ?Sized>(pub &'a T);

impl<T: Container + ?Sized> Keeping<'_, T> {
    /// The gate.
    #[inline(always)]
    pub fn admit(self) -> &'static Gate {
        &Gate
    }
}

/// What `data(..)` can name. It holds for no type, since a [`Container`] is admitted without it.
#[diagnostic::on_unimplemented(
    message = "`data` keeps the elements of a container on the GPU, and `{Self}` is not one",
    label = "remove this from the clause",
    note = "it takes slices, arrays, `Vec`, `Box<[T]>` and structs with `#[offload]`; a scalar or a plain struct is passed to each loop by value"
)]
pub trait Kept {}

/// For anything else.
pub trait NotKept<T: ?Sized> {
    /// Refuses it.
    fn admit<Unknown>(&self) -> Unknown
    where
        T: Kept,
    {
        never()
    }
}

impl<T: ?Sized> NotKept<T> for Keeping<'_, T> {}

/// A subscript.
pub struct Indexing<T>(pub Probe<T>);

impl<T: Position<()>> Indexing<T> {
    /// The gate.
    #[inline(always)]
    pub fn admit(self) -> &'static Gate {
        &Gate
    }
}

/// For a type that indexes no container.
pub trait NotIndexed {
    /// Says nothing, since the witness has reported it.
    fn admit<Unknown>(&self) -> Unknown {
        never()
    }
}

impl<T> NotIndexed for Indexing<T> {}

/// Holds for any type, but rustc does not look at it until it has inferred `Self`.
pub trait Inferred<T: ?Sized> {
    /// `T`.
    type Then: ?Sized;
}

impl<S, T: ?Sized> Inferred<T> for S {
    type Then = T;
}
