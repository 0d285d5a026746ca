//! Compares two copies of a variable, primitive by primitive.

use super::snapshot::Bytes;
use offload_compiler::exactness::Compared;
use offload_compiler::ty::{Prim, RecordKind, Ty};

/// A device's sums may stray this many times as far as the rehearsals do from each other.
const SPREADS: f64 = 1000.0;
/// How many units in the last place of 1 survive when approximated functions cancel, as in `x.exp() - 1.0`.
const CANCELLED_ULPS: f64 = 256.0;

/// The first primitive that differs.
pub(super) struct Difference {
    element: usize,
    path: String,
    pub expected: Leaf,
    pub found: Leaf,
    differing: usize,
    elements: usize,
}

/// One primitive's type and bits.
#[derive(Clone, Copy)]
pub(super) struct Leaf(Prim, i128);

/// Where a primitive lies within an element.
struct Position {
    path: String,
    offset: usize,
    prim: Prim,
    /// The offsets of the flags of the `Option`s around it, outermost first.
    flags: Vec<usize>,
}

impl Leaf {
    fn number(self) -> f64 {
        match self.0 {
            Prim::F64 => f64::from_bits(self.1 as u64),
            Prim::F32 => f32::from_bits(self.1 as u32).into(),
            Prim::F16 => {
                let (exponent, fraction) = ((self.1 >> 10 & 31) as i32, (self.1 & 1023) as f64);
                let magnitude = match exponent {
                    0 => fraction * 2f64.powi(-24),
                    31 if fraction == 0.0 => f64::INFINITY,
                    31 => f64::NAN,
                    _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
                };
                if self.1 >> 15 == 0 { magnitude } else { -magnitude }
            }
            _ => self.1 as f64,
        }
    }

    /// NaN payloads and the sign of zero are no part of the promise.
    fn equals(self, other: Self) -> bool {
        let (a, b) = (self.number(), other.number());
        self.1 == other.1 || self.0.is_float() && (a == b || a.is_nan() && b.is_nan())
    }

    fn distance(self, other: Self) -> f64 {
        match (self.number() - other.number()).abs() {
            _ if self.equals(other) => 0.0,
            distance if distance.is_nan() => f64::INFINITY,
            distance => distance.max(f64::MIN_POSITIVE),
        }
    }

    fn epsilon(self) -> f64 {
        match self.0 {
            Prim::F64 => f64::EPSILON,
            Prim::F32 => f32::EPSILON.into(),
            Prim::F16 => 2f64.powi(-10),
            _ => 0.0,
        }
    }
}

impl std::fmt::Display for Leaf {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.0 {
            Prim::F64 => write!(f, "{:?}", self.number()),
            Prim::F32 | Prim::F16 => write!(f, "{:?}", self.number() as f32),
            Prim::Bool if self.1 < 2 => write!(f, "{}", self.1 == 1),
            Prim::U128 => write!(f, "{}", self.1 as u128),
            _ => write!(f, "{}", self.1),
        }
    }
}

fn positions(ty: &Ty, path: String, offset: usize, flags: &[usize], found: &mut Vec<Position>) {
    match ty {
        Ty::Array(element, len) => (0..*len)
            .for_each(|at| positions(element, format!("{path}[{at}]"), offset + at * element.size(), flags, found)),
        _ if let Some(prim) = ty.prim() => found.push(Position { path, offset, prim, flags: flags.into() }),
        _ => {
            let flag = ty.field("some").filter(|_| ty.is(RecordKind::Option)).map(|flag| offset + flag.offset);
            for field in ty.fields() {
                let flags = [flags, flag.filter(|_| field.name != "some").as_slice()].concat();
                positions(&field.ty, format!("{path}.{}", field.name), offset + field.offset, &flags, found);
            }
        }
    }
}

/// The primitives of each element of a variable.
struct Layout {
    size: usize,
    positions: Vec<Position>,
}

impl Layout {
    fn of(ty: &Ty) -> Self {
        let mut found = Vec::new();
        positions(ty, String::new(), 0, &[], &mut found);
        Self { size: ty.size().max(1), positions: found }
    }

    /// Each primitive of each element, or `None` for one within an absent `Option`.
    fn leaves<'a>(&'a self, bytes: &'a Bytes) -> impl Iterator<Item = Option<Leaf>> + 'a {
        bytes.chunks_exact(self.size).flat_map(|element| {
            // SAFETY: a primitive has no padding, and one within an `Option` is read only if that is present.
            let read =
                |prim: Prim, offset: usize| prim.read(unsafe { element[offset..][..prim.size()].assume_init_ref() });
            self.positions.iter().map(move |Position { offset, prim, flags, .. }| {
                flags.iter().all(|&flag| read(Prim::Bool, flag) != 0).then(|| Leaf(*prim, read(*prim, *offset)))
            })
        })
    }

    /// The primitives that are in both, each with its number.
    fn pairs<'a>(&'a self, a: &'a Bytes, b: &'a Bytes) -> impl Iterator<Item = (usize, Leaf, Leaf)> + 'a {
        self.leaves(a).zip(self.leaves(b)).enumerate().filter_map(|(at, (a, b))| Some((at, a?, b?)))
    }

    fn difference(&self, expected: &Bytes, found: &Bytes, agree: impl Fn(Leaf, Leaf) -> bool) -> Option<Difference> {
        let (each, elements) = (self.positions.len(), expected.len() / self.size);
        let mut differing = self.pairs(expected, found).filter(|&(_, expected, found)| !agree(expected, found));
        let (first, expected, found) = differing.next()?;
        let (_, differing) = differing
            .fold((first / each, 1), |(last, count), (at, ..)| (at / each, count + usize::from(at / each != last)));
        Some(Difference {
            element: first / each,
            path: self.positions[first % each].path.clone(),
            expected,
            found,
            differing,
            elements,
        })
    }
}

pub(super) fn exactly(ty: &Ty, expected: &Bytes, found: &Bytes) -> Option<Difference> {
    Layout::of(ty).difference(expected, found, Leaf::equals)
}

/// Allows half the digits of the variable's largest float to differ, and more where the rehearsals differ among themselves.
pub(super) fn within_rounding(
    ty: &Ty,
    before: &Bytes,
    rehearsed: &[&Bytes],
    found: &Bytes,
    approximates: bool,
) -> Option<Difference> {
    let layout = Layout::of(ty);
    let floats = layout.leaves(before).chain(layout.leaves(rehearsed[0])).flatten().filter(|leaf| leaf.0.is_float());
    let scale = floats.map(|leaf| leaf.number().abs()).filter(|number| number.is_finite()).fold(0.0, f64::max);
    let others = rehearsed[1..].iter().flat_map(|other| layout.pairs(rehearsed[0], other));
    let spread = others.map(|(_, a, b)| a.distance(b)).fold(0.0, f64::max);
    let floor = if approximates { CANCELLED_ULPS } else { 0.0 };
    layout.difference(rehearsed[0], found, |a, b| {
        a.distance(b) <= a.epsilon().sqrt() * scale + a.epsilon() * floor + SPREADS * spread
    })
}

impl Difference {
    /// As the user would write it. The comparison began at element `first`.
    pub fn place(&self, variable: &Compared, shape: &[usize], first: usize) -> String {
        let (Compared { name, is_array, .. }, path, mut rest) = (variable, &self.path, first + self.element);
        let mut index = vec![0; shape.len()];
        for (at, &len) in index.iter_mut().zip(shape).skip(1).rev() {
            (*at, rest) = (rest % len, rest / len);
        }
        index[0] = rest;
        match index[..] {
            _ if !is_array => format!("{name}{path}"),
            [at] => format!("{name}[{at}]{path}"),
            _ => format!("{name}[{index:?}]{path}"),
        }
    }

    pub fn extent(&self) -> String {
        format!("{} of {} {}", self.differing, self.elements, if self.differing == 1 { "differs" } else { "differ" })
    }
}
