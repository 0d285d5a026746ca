//! What every generated loop can use: random inputs, and some types and routines from another module.

use std::fmt::Debug;

use fastrand::Rng;
pub use num_complex::Complex;
pub use offload::{Offload, offload};
pub use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Each result's name and text. `Debug` tells all floats apart except NaNs, which is the comparison wanted.
pub type Results = Vec<(&'static str, String)>;

pub fn show<T: Debug>(items: &[T]) -> String {
    format!("{items:?}")
}

#[derive(Clone, Copy, Debug, PartialEq, Offload)]
pub enum Kind {
    Low = -3,
    Middle,
    High = 100,
}

/// Its fields have different sizes, so rustc reorders them.
#[derive(Clone, Copy, Debug, Offload)]
pub struct Body {
    pub hits: u8,
    pub mass: f64,
    pub kind: Kind,
    pub cell: [i16; 4],
}

#[offload(routine)]
impl Body {
    pub fn at_rest(mass: f64) -> Self {
        Self { hits: 0, mass, kind: Kind::Middle, cell: [-1; 4] }
    }

    pub fn weight(&self) -> f64 {
        if self.kind == Kind::Low {
            return -self.mass;
        }
        self.mass * f64::from(self.hits)
    }

    pub fn strike(&mut self, force: i16) {
        self.hits = self.hits.wrapping_add(1);
        self.cell[usize::from(self.hits % 4)] ^= force;
    }
}

#[offload(routine)]
impl std::ops::Add for Body {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { hits: self.hits | other.hits, mass: self.mass + other.mass, ..self }
    }
}

/// Its operators are componentwise, and each is written in another way.
#[derive(Clone, Copy, Debug, Offload)]
pub struct Force {
    pub along: [f32; 2],
    pub count: i32,
}

#[offload(routine)]
impl Force {
    pub fn new(a: i8, b: i8) -> Self {
        Self { along: [a as f32 / 4.0, b as f32], count: a as i32 }
    }
}

#[offload(routine)]
impl std::ops::Add for Force {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { along: std::array::from_fn(|k| self.along[k] + other.along[k]), count: other.count + self.count }
    }
}

#[offload(routine)]
impl std::ops::AddAssign for Force {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[offload(routine)]
impl std::ops::SubAssign for Force {
    fn sub_assign(&mut self, other: Self) {
        for k in 0..2 {
            self.along[k] -= other.along[k];
        }
        self.count -= other.count;
    }
}

#[offload(routine)]
pub fn blend<T: num_traits::Float + Offload>(from: T, to: T, share: T) -> T {
    from * (T::one() - share) + to * share
}

#[offload(routine)]
pub fn rotate<T: Offload, const N: usize>(items: &mut [T; N]) {
    for k in 1..N {
        items.swap(k - 1, k);
    }
}

#[offload(routine)]
pub fn overwrite<T: Copy + Offload>(items: &mut [T], value: T) {
    for item in items.iter_mut().step_by(2) {
        *item = value;
    }
}

/// Composes two affine maps: associative, but not commutative.
#[offload(routine)]
pub fn compose(f: (u32, u32), g: (u32, u32)) -> (u32, u32) {
    (f.0.wrapping_mul(g.0), f.1.wrapping_mul(g.0).wrapping_add(g.1))
}

#[offload(routine)]
pub fn stir(a: u64, b: u64) -> u64 {
    a.wrapping_mul(3).wrapping_add(b)
}

pub const PRIMES: [u16; 4] = [2, 3, 251, 65521];
pub static WEIGHTS: [[f32; 2]; 2] = [[0.1, -0.0], [1e30, 3.0]];

/// Gives both twins the same values.
pub struct Inputs {
    rng: Rng,
    /// About how many iterations a loop is to have.
    size: usize,
    /// The extents that were last given out.
    pub shape: Vec<usize>,
    /// Whether the plain twin ran an iteration.
    pub ran: bool,
}

impl Inputs {
    /// The second round is long enough for CPU threads to share, and the fourth spans many tiles of a real GPU.
    pub fn new(seed: u64, round: u64) -> Self {
        let mut rng = Rng::with_seed(seed ^ round << 48);
        let size = match round % 4 {
            1 => rng.usize(9000..20000),
            3 => rng.usize(40000..150000),
            _ => [0, 1, 6, 32, 64, 128, 256, 512, 700, 1024, 1500, 2048, 3000, 4096, 6000, 8192][rng.usize(..16)],
        };
        Self { rng, size, shape: Vec::new(), ran: false }
    }

    /// Extents whose product is near the size: often short, and often on either side of a power of two.
    pub fn extents<const RANK: usize>(&mut self) -> [usize; RANK] {
        let mut rest = self.size;
        let mut extents = std::array::from_fn(|axis| {
            let even = (rest as f64).powf(1.0 / (RANK - axis) as f64) as usize;
            let extent = match self.rng.u8(..6) {
                _ if axis + 1 == RANK => (rest + self.rng.usize(..3)).saturating_sub(1),
                0 => 1,
                1 => self.rng.usize(2..6),
                2 => even.next_power_of_two(),
                _ => self.rng.usize(1..=2 * even + 1),
            };
            rest = rest.div_ceil(extent.max(1));
            extent
        });
        self.rng.shuffle(&mut extents);
        self.shape = extents.to_vec();
        extents
    }

    pub fn one<T: Sample>(&mut self) -> T {
        T::sample(&mut self.rng)
    }

    /// Sampling is slow without optimisation, so a long vector repeats itself, with a prime period.
    pub fn many<T: Sample + Copy>(&mut self, len: usize) -> Vec<T> {
        let period: Vec<T> = (0..len.min(1009)).map(|_| self.one()).collect();
        let mut items = period.repeat(len / 1009 + 1);
        items.truncate(len);
        items
    }

    pub fn permutation(&mut self, len: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..len).collect();
        self.rng.shuffle(&mut order);
        order
    }
}

/// A mixture of edge values, small values and random bits.
pub trait Sample {
    fn sample(rng: &mut Rng) -> Self;
}

macro_rules! sample {
    ($($($t:ty),* => |$rng:ident| $value:expr;)*) => {$($(
        impl Sample for $t {
            fn sample($rng: &mut Rng) -> Self {
                $value
            }
        }
    )*)*};
}

sample! {
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |rng| match rng.u8(..8) {
        0 => [Self::MIN, Self::MIN + 1, Self::MAX - 1, Self::MAX, 0, !0][rng.usize(..6)],
        1 => ((1 as Self) << rng.u32(..Self::BITS)).wrapping_add(rng.i8(-1..=1) as Self),
        2 | 3 => rng.u128(..) as Self,
        _ => rng.i8(if Self::MIN == 0 { 0..20 } else { -10..10 }) as Self,
    };
    f32, f64 => |rng| (if rng.bool() { 1.0 } else { -1.0 }) * match rng.u8(..10) {
        0 => [0.0, Self::from_bits(1), Self::MIN_POSITIVE, Self::MAX, Self::INFINITY, Self::NAN][rng.usize(..6)],
        1 => (1u128 << rng.u32(..66)) as Self - rng.u8(..3) as Self / 2.0,
        2 => Self::from_bits(rng.u64(..) as _),
        3 | 4 => rng.u8(..8) as Self / 2.0,
        _ => rng.f64() as Self * 300.0,
    };
    Complex<f32>, Complex<f64> => |rng| Self::new(Sample::sample(rng), Sample::sample(rng));
    bool => |rng| rng.bool();
    char => |rng| if rng.u8(..4) == 0 { rng.char(..) } else { rng.char('\0'..='\x7f') };
    Kind => |rng| [Kind::Low, Kind::Middle, Kind::High][rng.usize(..3)];
    Body => |rng| {
        Body { hits: rng.u8(..), mass: Sample::sample(rng), kind: Sample::sample(rng), cell: Sample::sample(rng) }
    };
}

impl<A: Sample, B: Sample> Sample for (A, B) {
    fn sample(rng: &mut Rng) -> Self {
        (A::sample(rng), B::sample(rng))
    }
}

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn sample(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::sample(rng))
    }
}
