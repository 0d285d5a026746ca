//! The arithmetic of a reduction on one primitive, where the type is known only as a [`Prim`].
//!
//! Generic code need prove nothing but `Offload` this way, and with a constant `Prim` all the choices fold away.

use offload_compiler::syntax::Reduction;
use offload_compiler::ty::Prim;

/// What the macro knows about a target.
#[derive(Clone, Copy)]
pub struct Spec {
    /// Its name.
    pub name: &'static str,
    /// Its operator.
    pub op: Reduction,
    /// Whether an integer total must be checked for overflow.
    pub checked: bool,
    /// Whether `min` and `max` replace a NaN.
    pub replaces_nan: bool,
    /// Whether the last of equal values wins.
    pub last_wins: bool,
    /// Whether the updates go to fields.
    pub by_fields: bool,
}

/// Shows whether a total fits its type, as the compiler's folds do: by its carries, or by a float twin of a product.
#[derive(Clone, Copy)]
pub struct Audit {
    pub(super) carries: u64,
    pub(super) twin: f64,
}

impl Audit {
    pub(super) const CLEAN: Self = Self { carries: 0, twin: 1.0 };

    pub(super) fn absorb(&mut self, other: Self) {
        *self = Self {
            carries: self.carries.wrapping_add(other.carries),
            twin: (self.twin * other.twin).clamp(-1e100, 1e100),
        };
    }
}

macro_rules! by_prim {
    ($prim:expr, $T:ident => $int:expr, $float:expr) => {
        by_prim!(@arms $prim, $T, [Bool u8 I8 i8 I16 i16 I32 i32 I64 i64 I128 i128 U8 u8 U16 u16 U32 u32 Char u32 U64 u64 U128 u128] $int, [F32 f32 F64 f64] $float)
    };
    (@arms $prim:expr, $T:ident, [$($int_prim:ident $int_type:ty)*] $int:expr, [$($float_prim:ident $float_type:ty)*] $float:expr) => {
        match $prim {
            $(Prim::$int_prim => { type $T = $int_type; $int })*
            $(Prim::$float_prim => { type $T = $float_type; $float })*
            Prim::F16 => unreachable!("`f16` is combined by its own operators"),
        }
    };
}

/// Writes the identity of a sum, a product or `^`.
///
/// # Safety
/// `at` is valid for a write of `prim`.
#[inline(always)]
pub(super) unsafe fn write_identity(prim: Prim, op: Reduction, at: *mut u8) {
    let product = op == Reduction::Product;
    // SAFETY: the caller's.
    unsafe {
        by_prim!(prim, T => at.cast::<T>().write(product as T), at.cast::<T>().write(if product { 1.0 } else { -0.0 }))
    }
}

/// # Safety
/// `at` points to a `prim`.
#[inline(always)]
pub(super) unsafe fn to_f64(prim: Prim, at: *const u8) -> f64 {
    // SAFETY: the caller's.
    #[allow(clippy::unnecessary_cast)]
    unsafe {
        by_prim!(prim, T => *at.cast::<T>() as f64, *at.cast::<T>() as f64)
    }
}

/// `*at = *at op *value`, wrapping. Returns the carry of a sum: 1, -1 or 0.
///
/// # Safety
/// Both point to a `prim`, and `at` may be written.
#[inline(always)]
#[allow(unused_comparisons, clippy::absurd_extreme_comparisons)]
pub(super) unsafe fn combine(prim: Prim, spec: &Spec, subtracts: bool, at: *mut u8, value: *const u8) -> i64 {
    // SAFETY: the caller's.
    unsafe {
        by_prim!(prim, T => {
            let (a, b) = (*at.cast::<T>(), *value.cast::<T>());
            let (result, overflows) = match spec.op {
                Reduction::Sum if subtracts => a.overflowing_sub(b),
                Reduction::Sum | Reduction::Routine => a.overflowing_add(b),
                Reduction::Product => (a.wrapping_mul(b), false),
                Reduction::Min => (a.min(b), false),
                Reduction::Max => (a.max(b), false),
                Reduction::And => (a & b, false),
                Reduction::Or => (a | b, false),
                Reduction::Xor => (a ^ b, false),
            };
            at.cast::<T>().write(result);
            if !overflows || !spec.checked { 0 } else if (b < 0) != subtracts { -1 } else { 1 }
        }, {
            let (a, b) = (*at.cast::<T>(), *value.cast::<T>());
            at.cast::<T>().write(match spec.op {
                Reduction::Min if spec.replaces_nan => a.min(b),
                Reduction::Max if spec.replaces_nan => a.max(b),
                Reduction::Min => if b < a { b } else { a },
                Reduction::Max => if b > a { b } else { a },
                Reduction::Product => a * b,
                _ if subtracts => a - b,
                _ => a + b,
            });
            0
        })
    }
}
