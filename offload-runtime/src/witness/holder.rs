//! Structs with `#[offload]`, which hold containers. A launch reaches each member that it uses by a path of positions.

use super::{Behind, Call, Capture, Method, Offload, Probe, Typed};
use crate::memory::{Array, Buffer, Container, ContainerMut};
use offload_compiler::ty::{Member, Ty};
use offload_compiler::unit::Slot;
use std::sync::Arc;

/// A struct with `#[offload]`.
pub trait Holder: Capture + Container {}

/// Describes a holder by each field's name, its type unless only the host has it, and whether it is [`Changeable`].
pub fn holder<const N: usize>(members: [(&'static str, Option<Ty>, bool); N]) -> Ty {
    Ty::Holder(members.map(|(name, ty, is_writable)| Member { name, ty, is_writable }).into())
}

/// A holder's own buffer, which has no elements. A kernel that exchanges it starts a variable from the zero here.
pub fn no_elements() -> Buffer<'static> {
    static ZERO: [i32; 1] = [0];
    ZERO[..0].buffer()
}

/// What a region can change as a whole: by assigning it, exchanging it, or writing its members.
///
/// # Safety
/// The buffer may be written through, and is otherwise as [`Capture::member`] gives it.
#[diagnostic::on_unimplemented(
    message = "a region cannot assign, exchange or lend the type `{Self}`",
    label = "the region changes this",
    note = "it can change numbers, types with `#[derive(Offload)]`, vectors, and structs with `#[offload]`",
    note = "for structs in boxes, name their contents: `swap(&mut *a, &mut *b)`"
)]
pub unsafe trait Changeable<Via>: Capture {
    /// The buffer of the member that `path` leads to, or its own. This borrows no other member.
    ///
    /// # Safety
    /// `this` is borrowed exclusively for `'a`, and no other buffer of that member is in use.
    unsafe fn member_mut<'a>(this: *mut Self, path: &[usize]) -> Buffer<'a>
    where
        Self: 'a;
}

#[diagnostic::do_not_recommend]
// SAFETY: the value is its own bytes, and the pointer is exclusive.
unsafe impl<T: Offload> Changeable<()> for T {
    unsafe fn member_mut<'a>(this: *mut Self, _: &[usize]) -> Buffer<'a> {
        // SAFETY: the caller's.
        unsafe { &*this }.captured().at(this.cast())
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: as for `T`.
unsafe impl<T: Changeable<Via> + ?Sized, Via> Changeable<Behind<Via>> for &mut T {
    unsafe fn member_mut<'a>(this: *mut Self, path: &[usize]) -> Buffer<'a>
    where
        Self: 'a,
    {
        // SAFETY: the caller's. The reference is read as a pointer, since a reborrow would cover every member.
        unsafe { T::member_mut(this.cast::<*mut T>().read(), path) }
    }
}

/// Tells the impls for containers and holders from that for values.
pub struct InPlace;

macro_rules! containers {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: as for `ContainerMut`.
        unsafe impl<$($generics)*> Changeable<InPlace> for $type where Self: Capture + ContainerMut {
            unsafe fn member_mut<'a>(this: *mut Self, _: &[usize]) -> Buffer<'a> where Self: 'a {
                // SAFETY: the caller's.
                unsafe { &mut *this }.buffer_mut()
            }
        }
    )*};
}

containers! {
    [T] [T];
    [T] Vec<T>;
    [T] Box<[T]>;
    [T] crate::OnDevice<T>;
    [T: Offload, const RANK: usize] Array<T, RANK>;
}
#[cfg(feature = "ndarray")]
containers! {
    [T, D] ndarray::ArrayRef<T, D>;
    [T, S: ndarray::RawData<Elem = T>, D] ndarray::ArrayBase<S, D, T>;
}

/// Asks about a field's type by method lookup.
pub struct Held<T: ?Sized>(pub Probe<T>);

impl<T: Capture + ?Sized> Held<T> {
    /// Its description.
    pub fn ty(self) -> Option<Ty> {
        Some(T::ty())
    }

    /// See [`Capture::member`].
    #[inline]
    pub fn member<'a>(self, field: &'a T, path: &[usize]) -> Buffer<'a> {
        field.member(path)
    }
}

/// For a field that exists only on the host.
pub trait HostOnly<T: ?Sized> {
    /// It has no description.
    fn ty(&self) -> Option<Ty> {
        None
    }

    /// No launch asks for this.
    fn member<'a>(&self, _: &'a T, _: &[usize]) -> Buffer<'a> {
        unreachable!("code that uses a host-only field is refused")
    }
}

impl<T: ?Sized> HostOnly<T> for Held<T> {}

/// For a field that is [`Changeable`].
pub trait IsWritable<T: Changeable<Via> + ?Sized, Via>: Sized {
    /// It is.
    fn writable(self) -> bool {
        true
    }

    /// # Safety
    /// As for [`Changeable::member_mut`].
    unsafe fn member_mut<'a>(self, field: *mut T, path: &[usize]) -> Option<Buffer<'a>>
    where
        T: 'a,
    {
        // SAFETY: the caller's.
        Some(unsafe { T::member_mut(field, path) })
    }
}

impl<T: Changeable<Via> + ?Sized, Via> IsWritable<T, Via> for Held<T> {}

/// For any other field, of which only atomics are ever written.
pub trait NotWritable<T: ?Sized> {
    /// It is not.
    fn writable(&self) -> bool {
        false
    }

    /// It has no such buffer.
    fn member_mut<'a>(&self, _: *mut T, _: &[usize]) -> Option<Buffer<'a>> {
        None
    }
}

impl<T: ?Sized> NotWritable<T> for Held<T> {}

/// A holder behind one of these is only read, as if behind a reference.
macro_rules! pointers {
    ($($pointer:ident)*) => {$(
        impl<T: Holder> Typed for $pointer<T> {
            fn ty() -> Ty {
                Ty::Ref(T::ty().into())
            }
        }
        #[diagnostic::do_not_recommend]
        // SAFETY: as for `T`.
        unsafe impl<T: Holder> Capture for $pointer<T> {
            const COPIES: bool = false;

            fn captured(&self) -> Buffer<'_> {
                T::captured(self)
            }

            fn member(&self, path: &[usize]) -> Buffer<'_> {
                T::member(self, path)
            }
        }
        #[diagnostic::do_not_recommend]
        // SAFETY: as for `T`.
        unsafe impl<T: Holder> Container for $pointer<T> {
            type Element = T::Element;
            const RANK: usize = T::RANK;

            fn buffer(&self) -> Buffer<'_> {
                T::buffer(self)
            }
        }
        #[diagnostic::do_not_recommend]
        impl<T, Via, const NAME: u64, Class: Method, Args, R> Call<$pointer<Via>, NAME, Class, Args, R> for $pointer<T>
        where
            T: Holder + Call<Via, NAME, Class, Args, R>,
        {
            type Receiver = T::Receiver;

            fn slot() -> Slot {
                T::slot()
            }
        }
    )*};
}
pointers!(Box Arc);
