//! The types that offloaded code can hold, and their layouts.

use super::answer::Printable;
use super::{Derived, HasElements, Subscripted};
use crate::memory::{Array, Buffer, Container, Data};
use num_complex::Complex;
use offload_compiler::ty::{Enum, Field, Operators, Prim, Record, RecordKind, Ty};
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic;

/// A type that can live on the GPU.
///
/// It is implemented for the primitives, `Complex`, `Ordering`, `Option` of a number, and tuples and arrays of such
/// types. `#[derive(Offload)]` implements it for a struct of them, of any layout, and for a fieldless enum.
///
/// ```
/// # use offload_runtime::Offload;
/// fn total<T: Offload + std::ops::Add<Output = T>>(values: &[T]) {}
/// ```
///
/// # Safety
/// The type is plain data, and its hidden description is its true layout. Use the derive.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot live on the GPU",
    label = "it is not `Offload`",
    note = "numbers, `bool`, `char`, `Complex`, and tuples and arrays of them can; so can a `Copy` struct or fieldless enum with `#[derive(Offload)]`",
    note = "a struct that holds vectors takes `#[offload]` instead of the derive"
)]
pub unsafe trait Offload: Element + Copy + Send + Sync + 'static {
    /// What kind of number it is, if it is one.
    #[doc(hidden)]
    const NUMBER: Option<Number> = None;
}

/// A type whose arithmetic the runtime can do itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    /// An integer or `bool`, `f32` or `f64`.
    Real(Prim),
    /// A complex number of those floats.
    Complex(Prim),
}

/// What a variable in offloaded code can hold.
#[diagnostic::on_unimplemented(
    message = "offloaded code cannot use the type `{Self}`, which exists only on the host",
    label = "it cannot be copied to the GPU",
    note = "it can use numbers, types with `#[derive(Offload)]`, and arrays, slices and vectors of them",
    note = "to use a struct that holds vectors as a whole, put `#[offload]` on the struct",
    note = "a type parameter needs the bound `offload::Offload`"
)]
pub trait Typed {
    /// The compiler's description of the type.
    fn ty() -> Ty;
}

/// What offloaded code can use from outside.
///
/// # Safety
/// The buffer holds what [`Typed::ty`] describes, behind any references.
#[diagnostic::on_unimplemented(
    message = "offloaded code cannot use the type `{Self}`, which exists only on the host",
    label = "it cannot be copied to the GPU",
    note = "it can use numbers, types with `#[derive(Offload)]`, and arrays, slices and vectors of them",
    note = "to use a struct that holds vectors as a whole, put `#[offload]` on the struct",
    note = "a type parameter needs the bound `offload::Offload`"
)]
pub unsafe trait Capture: Typed {
    /// Whether a copy of the bytes serves as well as the value.
    const COPIES: bool = true;

    /// Where the value or its elements lie.
    #[inline]
    fn captured(&self) -> Buffer<'_> {
        Buffer::of_bytes(std::ptr::from_ref(self).cast(), size_of_val(self))
    }

    /// The same for the member that `path` leads to, if this is a holder.
    fn member(&self, _path: &[usize]) -> Buffer<'_> {
        self.captured()
    }
}

/// What a container in offloaded code can hold: an [`Offload`] type, or atomics.
///
/// # Safety
/// [`Typed::ty`] is its true layout.
#[diagnostic::on_unimplemented(
    message = "offloaded code cannot use elements of type `{Self}`, which exists only on the host",
    label = "these cannot be copied to the GPU",
    note = "elements can be numbers, tuples, fixed-size arrays and types with `#[derive(Offload)]`; keep rows in one flat vector or an `offload::Array`",
    note = "a type parameter needs the bound `offload::Offload`"
)]
pub unsafe trait Element: Capture + Sync + Sized {}

/// Describes a type with fields.
pub fn record(kind: RecordKind, size: usize, fields: Vec<(&'static str, usize, Ty)>, operators: Operators) -> Ty {
    let fields = fields.into_iter().map(|(name, offset, ty)| Field { name, offset, ty }).collect();
    Ty::Record(Record { kind, size, fields, operators }.into())
}

/// Describes a fieldless enum from its variants' discriminants. `equal` and `less` are its own `==` and `<`, by position.
pub fn fieldless(
    size: usize,
    discriminants: &[i128],
    equal: impl Fn(usize, usize) -> Option<bool>,
    less: impl Fn(usize, usize) -> Option<bool>,
) -> Ty {
    let signed = [Prim::I8, Prim::I16, Prim::I32, Prim::I64, Prim::I128].into_iter().find(|prim| prim.size() == size);
    let repr = signed.filter(|_| discriminants.iter().any(|value| *value < 0)).unwrap_or(Prim::unsigned(size));
    let pairs = || (0..discriminants.len()).flat_map(|a| (0..discriminants.len()).map(move |b| (a, b)));
    let plain_equality = pairs().all(|(a, b)| equal(a, b) == Some(a == b));
    let plain_order = pairs().all(|(a, b)| less(a, b) == Some(discriminants[a] < discriminants[b]));
    Ty::Enum(Enum { repr, plain_equality, plain_order }.into())
}

macro_rules! plain {
    ($([$($generics:tt)*] $type:ty => $ty:expr $(, $number:expr)?;)*) => {$(
        impl<$($generics)*> Typed for $type {
            fn ty() -> Ty {
                $ty
            }
        }
        plain!(@marks [$($generics)*] $type $(, $number)?);
    )*};
    (@marks [$($generics:tt)*] $type:ty $(, $number:expr)?) => {
        #[diagnostic::do_not_recommend]
        // SAFETY: it is plain data, with the layout that its description gives.
        unsafe impl<$($generics)*> Capture for $type {}
        #[diagnostic::do_not_recommend]
        // SAFETY: as above.
        unsafe impl<$($generics)*> Element for $type {}
        #[diagnostic::do_not_recommend]
        // SAFETY: as above.
        unsafe impl<$($generics)*> Offload for $type {
            $(const NUMBER: Option<Number> = Some($number);)?
        }
    };
}

macro_rules! numbers {
    ($($type:ty => $prim:ident),*) => {$(
        plain!([] $type => Ty::Prim(Prim::$prim), Number::Real(Prim::$prim););
        plain!(@marks [] Option<$type>);
    )*};
}

numbers!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128, isize => I64, f32 => F32, f64 => F64);
numbers!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, u128 => U128, usize => U64);
const _: () =
    assert!(size_of::<usize>() == 8 && cfg!(target_endian = "little"), "offload needs a 64-bit little-endian target");

plain! {
    [] bool => Ty::Prim(Prim::Bool), Number::Real(Prim::Bool);
    [] char => Ty::Prim(Prim::Char);
    [] std::cmp::Ordering => fieldless(1, &[-1, 0, 1], |a, b| Some(a == b), |a, b| Some(a < b));
    [] () => record(RecordKind::Tuple, 0, Vec::new(), Operators::default());
}
#[cfg(feature = "half")]
plain!([] half::f16 => Ty::Prim(Prim::F16););

impl<T: Offload> Typed for Complex<T> {
    fn ty() -> Ty {
        match T::ty() {
            Ty::Prim(part @ (Prim::F32 | Prim::F64)) => Ty::Complex(part),
            part => record(
                RecordKind::Struct("Complex"),
                size_of::<Self>(),
                vec![("re", 0, part.clone()), ("im", size_of::<T>(), part)],
                Operators::default(),
            ),
        }
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: `Complex` is `repr(C)`.
unsafe impl<T: Offload> Capture for Complex<T> {}
#[diagnostic::do_not_recommend]
// SAFETY: as above.
unsafe impl<T: Offload> Element for Complex<T> {}
#[diagnostic::do_not_recommend]
// SAFETY: as above.
unsafe impl<T: Offload> Offload for Complex<T> {
    const NUMBER: Option<Number> = match T::NUMBER {
        Some(Number::Real(part)) if part.is_float() => Some(Number::Complex(part)),
        _ => None,
    };
}

/// Only an option of a number is ever in memory. Its tag is then as wide as the number and comes first.
impl<T: Typed> Typed for Option<T> {
    fn ty() -> Ty {
        let (held, width) = (T::ty(), size_of::<T>());
        let tag = Ty::Prim(Prim::unsigned(width));
        record(RecordKind::Option, 2 * width, vec![("some", 0, tag), ("value", width, held)], Operators::default())
    }
}

// Rust does not promise that layout, so a compiler that chooses another must not build this crate.
macro_rules! check_option_layout {
    ($($type:ty)*) => {$(
        // SAFETY: this is evaluated at compile time, where reading uninitialised bytes is an error.
        const _: () = unsafe {
            let some = std::mem::transmute::<Option<$type>, [$type; 2]>(Some(7));
            assert!(some[0] == 1 && some[1] == 7 && *std::ptr::from_ref(&None::<$type>).cast::<$type>() == 0);
        };
    )*};
}
check_option_layout!(u8 u16 u32 u64 u128);

macro_rules! tuples {
    ($(($($part:ident $at:tt)*))*) => {$(
        impl<$($part: Typed),*> Typed for ($($part,)*) {
            fn ty() -> Ty {
                let fields = vec![$((stringify!($at), offset_of!(Self, $at), $part::ty())),*];
                record(RecordKind::Tuple, size_of::<Self>(), fields, Operators::default())
            }
        }
        plain!(@marks [$($part: Offload),*] ($($part,)*));
    )*};
}
tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5));
tuples!((A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8));
tuples!((A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10));
tuples!((A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11));

impl<T: Offload> Typed for Range<T> {
    fn ty() -> Ty {
        let fields = vec![("start", offset_of!(Self, start), T::ty()), ("end", offset_of!(Self, end), T::ty())];
        record(RecordKind::Range, size_of::<Self>(), fields, Operators::default())
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: the description gives the offsets of its two fields.
unsafe impl<T: Offload> Capture for Range<T> {}

macro_rules! atomics {
    ($($type:ident => $prim:ident),*) => {$(
        impl Typed for atomic::$type {
            fn ty() -> Ty {
                Ty::Atomic(Prim::$prim)
            }
        }
        #[diagnostic::do_not_recommend]
        // SAFETY: an atomic has the layout of its integer.
        unsafe impl Capture for atomic::$type {
            const COPIES: bool = false;
        }
        #[diagnostic::do_not_recommend]
        // SAFETY: as above.
        unsafe impl Element for atomic::$type {}
    )*};
}
atomics!(AtomicBool => Bool, AtomicI8 => I8, AtomicI16 => I16, AtomicI32 => I32, AtomicI64 => I64, AtomicIsize => I64);
atomics!(AtomicU8 => U8, AtomicU16 => U16, AtomicU32 => U32, AtomicU64 => U64, AtomicUsize => U64);

macro_rules! containers {
    ($([$($generics:tt)*] $type:ty $(=> $ty:expr)?;)*) => {$(
        impl<$($generics)*> Typed for $type {
            fn ty() -> Ty {
                None$(.or(Some($ty)))?.unwrap_or_else(|| Ty::Buffer(T::ty().into(), <Self as Container>::RANK))
            }
        }
        // SAFETY: `Container` describes the elements.
        unsafe impl<$($generics)*> Capture for $type {
            const COPIES: bool = false;

            #[inline]
            fn captured(&self) -> Buffer<'_> {
                <Self as Container>::buffer(self)
            }
        }
        impl<$($generics)*> Subscripted for $type {}
    )*};
}

containers! {
    [T: Element] [T];
    [T: Element] Vec<T>;
    [T: Element] Box<[T]>;
    [T: Element, const N: usize] [T; N] => Ty::Array(T::ty().into(), N);
    [T: Offload, const RANK: usize] Array<T, RANK>;
    [T: Offload] crate::OnDevice<T>;
}

impl<T: Offload, const RANK: usize> HasElements for Array<T, RANK> {}
impl<T> HasElements for crate::cudarc::driver::CudaSlice<T> {}
#[cfg(feature = "ndarray")]
impl<T, D> HasElements for ndarray::ArrayRef<T, D> {}
#[cfg(feature = "ndarray")]
impl<T, S: ndarray::RawData<Elem = T>, D> HasElements for ndarray::ArrayBase<S, D, T> {}

// SAFETY: an array of elements has no other bytes.
unsafe impl<T: Element, const N: usize> Element for [T; N] {}
// SAFETY: as above.
unsafe impl<T: Offload, const N: usize> Offload for [T; N] {}

#[cfg(feature = "ndarray")]
macro_rules! ndarrays {
    ($($rank:literal)*) => {$(
        containers! {
            [T: Element] ndarray::ArrayRef<T, ndarray::Dim<[usize; $rank]>>;
            [T: Element, S: ndarray::Data<Elem = T>] ndarray::ArrayBase<S, ndarray::Dim<[usize; $rank]>, T>;
        }
    )*};
}
#[cfg(feature = "ndarray")]
ndarrays!(1 2 3 4 5 6);

macro_rules! references {
    ($($type:ty),*) => {$(
        impl<T: Typed + ?Sized> Typed for $type {
            fn ty() -> Ty {
                Ty::Ref(T::ty().into())
            }
        }
        // SAFETY: as for `T`.
        unsafe impl<T: Capture + ?Sized> Capture for $type {
            const COPIES: bool = false;

            #[inline]
            fn captured(&self) -> Buffer<'_> {
                T::captured(self)
            }

            fn member(&self, path: &[usize]) -> Buffer<'_> {
                T::member(self, path)
            }
        }
    )*};
}
references!(&T, &mut T);

impl<C: Container + Typed + ?Sized, const EXCLUSIVE: bool> Typed for Data<'_, C, EXCLUSIVE> {
    fn ty() -> Ty {
        C::ty()
    }
}

// SAFETY: the guard's buffer is that of its container.
unsafe impl<C: Container + Capture + ?Sized, const EXCLUSIVE: bool> Capture for Data<'_, C, EXCLUSIVE> {
    const COPIES: bool = false;

    #[inline]
    fn captured(&self) -> Buffer<'_> {
        self.buffer()
    }

    fn member(&self, path: &[usize]) -> Buffer<'_> {
        Data::guard_member(self, path, Data::peek(self).member(path))
    }
}

macro_rules! texts {
    ($($type:ty),*) => {$(
        impl Typed for $type {
            fn ty() -> Ty {
                Ty::Text
            }
        }
        #[diagnostic::do_not_recommend]
        // SAFETY: the buffer holds the string's bytes.
        unsafe impl Capture for $type {
            const COPIES: bool = false;

            fn captured(&self) -> Buffer<'_> {
                self.as_bytes().buffer()
            }
        }
        #[diagnostic::do_not_recommend]
        impl Printable<String> for $type {
            type Value = String;
        }
        // No operator of theirs is built in.
        #[diagnostic::do_not_recommend]
        impl<const COMPARES: bool> Derived<COMPARES> for $type {}
    )*};
}
texts!(str, String, Box<str>, std::sync::Arc<str>, std::borrow::Cow<'_, str>);
