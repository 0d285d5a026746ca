//! A user's trait that method lookup finds before a built-in method, at each step where it can.
use num_complex::Complex64;
use offload::{Offload, offload};

/// A trait with this method for this type, and a loop that calls it.
macro_rules! case {
    ($name:ident: $method:item for $owner:ty; $function:item) => {
        mod $name {
            use super::*;
            trait Own: Sized { $method }
            impl Own for $owner {}
            #[offload]
            $function
        }
    };
}

case!(on_a_reference: fn abs(self) -> f64 { 1.0 } for &f64;
    fn run(v: &[f64]) { #[offload] for x in v { x.abs(); } });
case!(by_reference: fn abs(&self) -> f64 { 1.0 } for f64;
    fn run(v: &[f64]) { #[offload] for x in v { x.abs(); } });
case!(borrowing_a_reference: fn abs(&self) -> f64 { 1.0 } for &f64;
    fn run(v: &[f64]) { #[offload] for x in v { x.abs(); } });
case!(on_a_mutable_reference: fn max(self, _: f64) -> f64 { 1.0 } for &mut f64;
    fn run(v: &mut [f64]) { #[offload] for x in v.iter_mut() { x.max(0.0); } });
case!(on_two_references: fn pow(self, _: u32) -> i32 { 1 } for &&i32;
    fn run(v: &[i32]) { #[offload] for x in v { (&x).pow(2); } });
case!(before_a_borrow: fn conj(self) -> f64 { 1.0 } for Complex64;
    fn run(v: &[Complex64]) { #[offload] for &z in v { z.conj(); } });
case!(before_the_prelude: fn cmp(self, _: i32) -> bool { true } for i32;
    fn run(v: &[i32]) { #[offload] for &x in v { x.cmp(0); } });
case!(on_an_option: fn is_some(self) -> bool { true } for Option<u8>;
    fn run(v: &[Option<u8>]) { #[offload] for &x in v { x.is_some(); } });
case!(on_a_slice: fn first(self) -> f64 { 1.0 } for &mut [f64];
    fn run(v: &mut [f64]) { #[offload] for row in v.chunks_mut(2) { row.first(); } });
case!(in_a_reduction: fn mul_add(self, _: f64, _: f64) -> f64 { 1.0 } for &f64;
    fn run(v: &[f64], mut s: f64) { #[offload(reduce(+: s))] for x in v { s = x.mul_add(2.0, s); } });
case!(in_an_extreme: fn max(self, _: f64) -> f64 { 1.0 } for &f64;
    fn run(v: &[f64], mut m: f64) { #[offload(reduce(max: m))] for x in v { m = x.max(m); } });

trait Root {
    fn sqrt(&self) -> f64;
}

#[offload]
fn through_a_bound<T: Root + num_traits::Float + Offload>(v: &[T]) {
    #[offload]
    for x in v { x.sqrt(); }
}

fn main() {}
