//! Seeded data.

use super::*;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % limit
    }
}

/// Numbers below 1000.
pub fn noise(len: usize) -> Vec<u32> {
    let mut random = Random(len as u64);
    (0..len).map(|_| random.below(1000) as u32).collect()
}

/// Eighths between -63 and 63, so that a sum is exact however it is grouped.
pub fn reals(len: usize) -> Vec<f64> {
    noise(len).into_iter().map(|v| (f64::from(v) - 500.0) / 8.0).collect()
}

pub fn elements<T: Element>(len: usize) -> Vec<T> {
    noise(len).into_iter().map(T::from_noise).collect()
}

/// It has padding, and rustc reorders its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Offload)]
pub struct Particle {
    pub alive: bool,
    pub mass: f64,
    pub cell: u16,
    pub at: [f32; 3],
}

/// A type that generic cases move about.
pub trait Element: Offload + Debug + Default {
    fn from_noise(v: u32) -> Self;
}

macro_rules! element {
    ($v:ident: $($ty:ty = $value:expr),*) => {
        $(impl Element for $ty {
            fn from_noise($v: u32) -> Self {
                $value
            }
        })*
    };
}

element!(v:
    u8 = v as u8,
    i16 = -(v as i16),
    [u8; 3] = [v as u8, (v >> 8) as u8, 7],
    f32 = v as f32,
    u64 = u64::from(v) << 31,
    [f32; 3] = [v as f32, 0.5, -(v as f32)],
    (f64, f64) = (v.into(), -f64::from(v)),
    Particle = Particle { alive: v % 3 != 1, mass: v.into(), cell: v as u16, at: Element::from_noise(v) }
);

/// Compares generic twins for elements of 1 to 24 bytes.
macro_rules! for_each_element {
    ($cases:expr, $annotated:ident, $plain:ident) => {
        for_each_element!($cases, $annotated, $plain: u8, i16, [u8; 3], f32, u64, [f32; 3], (f64, f64), Particle)
    };
    ($cases:expr, $annotated:ident, $plain:ident: $($ty:ty),*) => {{
        $(println!("elements of {}", stringify!($ty));
        $cases.compare($annotated::<$ty>, $plain::<$ty>);)*
    }};
}
pub(super) use for_each_element;

/// Stands for an answer that is too long to print.
pub fn digest(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(1, |digest, word| (digest ^ word).wrapping_mul(0x100_0000_01b3).rotate_left(7))
}
