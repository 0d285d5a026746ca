//! A user's trait that gives a number, or a type parameter, a method that it would otherwise have from num-traits.
use half::f16;
use num_complex::Complex64;
use num_traits::{Float, PrimInt};
use offload::{Offload, offload};

/// A trait with this method for this type, and a loop that calls it. Only the listed traits are in scope.
macro_rules! case {
    ($name:ident $(with $import:path)?: $method:item for $owner:ty; $function:item) => {
        mod $name {
            $(use $import;)?
            pub trait Own: Sized { $method }
            impl Own for $owner {}
            #[offload::offload]
            $function
        }
    };
}

case!(before_the_provider with num_traits::ToPrimitive: fn to_f64(self) -> f64 { 1.0 } for f64;
    fn run(v: &[f64]) { #[offload] for &x in v { x.to_f64(); } });
case!(at_the_provider_s_step: fn is_zero(&self) -> bool { true } for i32;
    fn run(v: &[i32]) { #[offload] for x in v { x.is_zero(); } });
case!(after_the_provider: fn inv(&self) -> f64 { 1.0 } for f64;
    fn run(v: &[f64]) { #[offload] for &x in v { x.inv(); } });
case!(last_of_all: fn re(&mut self) -> f64 { 1.0 } for crate::Complex64;
    fn run(v: &[crate::Complex64]) { #[offload] for &z in v { let mut z = z; z.re(); } });
case!(a_cast: fn as_(self) -> f32 { 1.0 } for u8;
    fn run(v: &[u8]) { #[offload] for &x in v { x.as_(); } });
case!(an_operator: fn add(self, _: f64) -> f64 { 1.0 } for f64;
    fn run(v: &[f64]) { #[offload] for &x in v { x.add(1.0); } });
case!(without_the_provider_s_impl: fn neg(self) -> u32 { 1 } for u32;
    fn run(v: &[u32]) { #[offload] for &x in v { x.neg(); } });
case!(of_another_integer: fn is_ascii_digit(&self) -> bool { true } for u32;
    fn run(v: &[u32]) { #[offload] for &x in v { x.is_ascii_digit(); } });
case!(of_a_half: fn sqrt(self) -> Self { self } for crate::f16;
    fn run(v: &[crate::f16]) { #[offload] for &x in v { x.sqrt(); } });

trait Real: Float + Offload {
    fn rem_euclid(self, other: Self) -> Self;
    fn to_f64(self) -> f64;
    fn as_(self) -> f32;
    fn inv(self) -> Self;
}

#[offload]
fn of_a_float_parameter<T: Real>(v: &[T]) {
    #[offload]
    for &x in v {
        x.rem_euclid(x);
        x.to_f64();
        x.as_();
        x.inv();
    }
}

trait Whole: PrimInt + Offload {
    fn checked_add(self, other: Self) -> Option<Self>;
}

#[offload]
fn of_an_integer_parameter<T: Whole>(v: &[T]) {
    #[offload]
    for &x in v { x.checked_add(x); }
}

trait Model {
    type Number: Float + Offload + of_an_associated_type::Own;
}

case!(of_an_associated_type: fn exp(self) -> Self { self } for f64;
    fn run<M: crate::Model>(v: &[M::Number]) { #[offload] for &x in v { x.exp(); } });

fn main() {}
