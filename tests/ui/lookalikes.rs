//! The user's own definitions of names that mean something built in. None may be taken for the built-in one.
use offload::{Offload, offload};

mod own_option {
    use Boundary::*;

    #[derive(Clone, Copy, offload::Offload)]
    pub enum Boundary { Periodic, None }

    #[offload::offload]
    fn wraps(kinds: &[Boundary], out: &mut [bool]) {
        #[offload]
        for i in 0..out.len() { out[i] = match kinds[i] { None => false, Periodic => true }; }
    }
}

mod own_macro {
    macro_rules! assert { ($holds:expr $(, $message:expr)*) => { if !$holds { println!("suspect") } }; }

    #[offload::offload]
    fn lenient(v: &[f64]) {
        #[offload]
        for x in v { assert!(*x > 0.0); }
    }
}

mod magnitudes {
    pub fn max(a: i32, b: i32) -> i32 { if a.abs() > b.abs() { a } else { b } }
}

#[offload]
fn own_max(v: &[i32]) -> i32 {
    let mut top = 0;
    #[offload(reduce(max: top))]
    for &x in v { top = magnitudes::max(top, x); }
    top
}

mod own_methods {
    trait Matrix {
        fn ncols(&self) -> usize { 3 }
        fn first(&self) -> Option<&f64> { None }
    }

    impl Matrix for [f64; 9] {}

    #[offload::offload]
    fn columns(m: [f64; 9], out: &mut [usize]) {
        #[offload]
        for i in 0..out.len() {
            out[i] = m.ncols();
            out[i] += usize::from(m.first().is_some());
        }
    }
}

#[derive(Clone, Copy, Offload)]
enum Build { Debug, Release }

impl From<Build> for i32 {
    fn from(build: Build) -> Self { match build { Build::Debug => 7, Build::Release => 9 } }
}

#[derive(Clone, Copy, Offload)]
struct Costs([i32; 2]);

#[offload(routine)]
impl Costs {
    fn load(&self, build: Build) -> i32 { self.0[build as usize] }
}

#[offload]
fn own_enum(costs: Costs, out: &mut [i32]) {
    use Build::Release;
    #[offload]
    for x in out.iter_mut() { *x = costs.load(Release) + i32::from(Build::Debug); }
}

#[derive(Clone, Copy, Offload)]
enum Axis { Up, East }

impl std::ops::Index<Axis> for [f64; 2] {
    type Output = f64;
    fn index(&self, axis: Axis) -> &f64 { match axis { Axis::East => &self[0], Axis::Up => &self[1] } }
}

#[offload]
fn own_subscript(v: &[[f64; 2]], out: &mut [f64]) {
    #[offload]
    for i in 0..out.len() { out[i] = v[i][Axis::Up]; }
}

#[derive(Clone, Copy, Offload)]
struct Ring([u32; 3]);

impl std::ops::Index<usize> for Ring {
    type Output = u32;
    fn index(&self, at: usize) -> &u32 { &self.0[at % 3] }
}

#[offload]
fn own_indexing(rings: &[Ring], out: &mut [u32]) {
    #[offload]
    for i in 0..out.len() { out[i] = rings[i][7]; }
}

#[offload]
fn own_indexing_of_a_variable(ring: Ring, out: &mut [u32]) {
    #[offload]
    for i in 0..out.len() { out[i] = ring[i]; }
}

#[derive(Clone, Copy, Offload, PartialEq, PartialOrd)]
struct Affine { scale: f64, shift: f64 }

#[offload(routine)]
impl std::ops::Mul for Affine {
    type Output = Self;
    fn mul(self, inner: Self) -> Self {
        Self { scale: self.scale * inner.scale, shift: self.scale * inner.shift + self.shift }
    }
}

#[offload(routine)]
impl std::ops::MulAssign<f64> for Affine {
    fn mul_assign(&mut self, factor: f64) { self.scale *= factor; }
}

#[offload]
fn own_operators(maps: &[Affine], mut all: Affine) -> Affine {
    #[offload(reduce(*: all))]
    for &map in maps { all = map * all; }
    #[offload(reduce(*: all))]
    for &map in maps { all *= map.scale; }
    #[offload(reduce(max: all))]
    for &map in maps { if map > all { all = map; } }
    all
}

fn main() {}

mod own_matches {
    macro_rules! matches { ($value:expr, $pattern:pat) => { true }; }

    #[offload::offload]
    fn always(v: &[u8], out: &mut [bool]) {
        #[offload]
        for i in 0..v.len() { out[i] = matches!(v[i], 0); }
    }
}
