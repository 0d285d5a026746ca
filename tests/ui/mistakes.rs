//! Ordinary mistakes get rustc's own error, once.
use offload::offload;

#[offload]
fn mismatch(v: &[f32], out: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { out[i] = v[i]; }
}

#[offload]
fn mixed_arithmetic(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = v[i] * i; }
}

#[offload]
fn mixed_total(v: &[f32]) -> f64 {
    let mut total = 0.0f64;
    #[offload(reduce(+: total))]
    for i in 0..v.len() { total += v[i]; }
    total
}

#[offload]
fn wrong_index(v: &mut [f64], n: i32) {
    #[offload]
    for i in 0..n { v[i] = 0.0; }
}

#[offload]
fn misspelt_variable(v: &mut [f64], scale: f64) {
    #[offload]
    for i in 0..v.len() { v[i] *= scael; }
}

#[offload]
fn misspelt_method(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = v[i].sqr(); }
}

#[offload]
fn misspelt_function(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = nowhere(v[i]); }
}

#[offload(routine)]
fn half(x: f64) -> f64 { x / 2.0 }

#[offload]
fn wrong_arguments(v: &mut [f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = half(i); }
}

#[offload(routine)]
fn wrong_result(x: f32) -> f64 { x }

#[offload]
fn not_mutable(v: &[f64]) -> f64 {
    let (total, out) = (0.0, vec![0.0; 9]);
    #[offload(reduce(+: total))]
    for i in 0..v.len() {
        total += v[i];
        out[i] = v[i];
    }
    total
}

#[offload]
fn shared_slice(v: &[f64]) {
    #[offload]
    for i in 0..v.len() { v[i] = 0.0; }
}

#[offload]
fn wrong_condition(v: &mut [f64]) {
    #[offload(if(v.len()))]
    for i in 0..v.len() { v[i] = 0.0; }
}

#[offload]
fn in_a_region(v: &mut [f64]) {
    #[offload(region)]
    for step in 0..9 {
        #[offload]
        for i in 0..v.len() { v[i] = step > 2; }
    }
}

fn main() {}
