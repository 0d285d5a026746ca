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
    pub definition: Option<Definition>,
}

impl Symbol {
    pub fn within(range: Interval, level: usize) -> Self {
        Self { range, level, limit: None, is_counter: false, definition: None }
    }
}

/// The exact value of a symbol, from forms over earlier symbols. A divisor is positive, and a quotient is rounded down.
#[derive(Clone, Debug)]
pub(crate) enum Definition {
    Quotient(Form, i128),
    Remainder(Form, i128),
    Least([Form; 2]),
    Greatest([Form; 2]),
}

pub(crate) fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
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

    pub fn times(&self, factor: i128) -> Option<Self> {
        Self::default().plus(self, factor)
    }

    /// The greatest divisor of its coefficients, or 0 if it has none.
    pub fn divisor(&self) -> i128 {
        self.terms.iter().fold(0, |divisor, term| if divisor == 1 { 1 } else { gcd(term.1, divisor) })
    }

    /// Divides the coefficients, rounding towards zero, and the constant, rounding down.
    pub fn divide(&mut self, divisor: i128) {
        if divisor > 1 {
            self.constant = self.constant.div_euclid(divisor);
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.terms.retain(|term| term.1 != 0);
        }
    }

    /// The two forms that are not negative where this one lies within `range`.
    pub fn confined_to(&self, range: Interval) -> [Self; 2] {
        [self.clone().shifted(-range.lo), self.negated().shifted(range.hi)]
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
