//! Affine forms and intervals.

/// Larger coefficients, constants or forms than these could overflow an `i128` when a form is bounded.
const LARGEST_COEFFICIENT: i128 = 1 << 56;
const LARGEST_CONSTANT: i128 = 1 << 100;
const MOST_TERMS: usize = 24;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub lo: i128,
    pub hi: i128,
}

impl Interval {
    pub fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn as_point(self) -> Option<i128> {
        (self.lo == self.hi).then_some(self.lo)
    }

    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    pub fn within(self, outer: Self) -> bool {
        outer.lo <= self.lo && self.hi <= outer.hi
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    /// The values of `op` over two intervals, if it takes its extremes at their ends.
    pub fn corners(self, other: Self, op: impl Fn(i128, i128) -> i128) -> Self {
        let values = [op(self.lo, other.lo), op(self.lo, other.hi), op(self.hi, other.lo), op(self.hi, other.hi)];
        values.into_iter().map(Self::point).reduce(Self::hull).unwrap_or(self)
    }
}

pub(crate) type SymbolId = usize;

/// A loop's counter, or an integer about which only bounds are known.
#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub range: Interval,
    /// The depth of the innermost loop in whose iterations it can differ.
    pub level: usize,
    /// A form over earlier symbols. A counter never exceeds it, and a count is it or else 0.
    pub limit: Option<Form>,
    pub is_counter: bool,
}

/// A constant plus a multiple of each symbol, in the symbols' order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Form {
    pub constant: i128,
    pub terms: Vec<(SymbolId, i128)>,
}

impl Form {
    pub fn constant(constant: i128) -> Self {
        Self { constant, terms: Vec::new() }
    }

    pub fn symbol(symbol: SymbolId) -> Self {
        Self { constant: 0, terms: vec![(symbol, 1)] }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, symbol: SymbolId) -> i128 {
        self.terms.iter().find(|term| term.0 == symbol).map_or(0, |term| term.1)
    }

    pub fn shifted(mut self, by: i128) -> Self {
        self.constant += by;
        self
    }

    /// `self + factor * other`, unless that is too large to keep.
    pub fn plus(&self, other: &Self, factor: i128) -> Option<Self> {
        let mut sum = Self {
            constant: self.constant.checked_add(other.constant.checked_mul(factor)?)?,
            terms: self.terms.clone(),
        };
        for &(symbol, coefficient) in &other.terms {
            let scaled = coefficient.checked_mul(factor)?;
            match sum.terms.binary_search_by_key(&symbol, |term| term.0) {
                Ok(at) => sum.terms[at].1 = sum.terms[at].1.checked_add(scaled)?,
                Err(at) => sum.terms.insert(at, (symbol, scaled)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        let small = sum.terms.iter().all(|term| term.1.unsigned_abs() <= LARGEST_COEFFICIENT as u128);
        (small && sum.terms.len() <= MOST_TERMS && sum.constant.unsigned_abs() <= LARGEST_CONSTANT as u128)
            .then_some(sum)
    }

    pub fn negated(&self) -> Self {
        Self {
            constant: -self.constant,
            terms: self.terms.iter().map(|&(symbol, coefficient)| (symbol, -coefficient)).collect(),
        }
    }

    /// Its values when each symbol lies within `bounds`.
    pub fn range(&self, bounds: impl Fn(SymbolId) -> Interval) -> Interval {
        self.terms.iter().fold(Interval::point(self.constant), |sum, &(symbol, coefficient)| {
            let term = bounds(symbol).corners(Interval::point(coefficient), |a, b| a * b);
            Interval::new(sum.lo + term.lo, sum.hi + term.hi)
        })
    }
}
