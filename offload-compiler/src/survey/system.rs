//! Whether linear equations and inequalities have a solution in integers.
//!
//! This is the part of Pugh's Omega test that can say "no". Equations are solved exactly, by Euclid's algorithm. Unknowns
//! then leave the inequalities one by one, by Fourier and Motzkin's method, and each result is rounded to what integers
//! can reach. Every step keeps all solutions, and so does dropping a form that grows too large.

use super::form::{Form, Interval, SymbolId, gcd};
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct System {
    pub zero: Vec<Form>,
    pub not_negative: Vec<Form>,
}

/// There is no solution.
struct Contradiction;

/// The values of each unknown that is known to have few enough.
struct Bounds(BTreeMap<SymbolId, Interval>);

impl Bounds {
    fn range(&self, form: &Form) -> Option<Interval> {
        form.terms.iter().all(|term| self.0.contains_key(&term.0)).then(|| form.range(|unknown| self.0[&unknown]))
    }

    /// Two equations for one, if its small terms can make up for only one value of its large ones.
    fn split(&self, equation: &Form) -> Option<[Form; 2]> {
        equation.terms.iter().find_map(|&(_, threshold)| {
            let (large, small): (Vec<_>, Vec<_>) =
                equation.terms.iter().partition(|term| term.1.abs() >= threshold.abs());
            let (large, small) =
                (Form { constant: 0, terms: large }, Form { constant: equation.constant, terms: small });
            let (sums, unit) = (self.range(&small).filter(|_| !small.terms.is_empty())?, large.divisor());
            let multiple = sums.hi - sums.hi.rem_euclid(unit);
            (multiple - unit < sums.lo).then(|| [small.shifted(-multiple), large.shifted(multiple)])
        })
    }
}

impl System {
    /// False only if there is no solution. Each inequality that it derives takes a step, and with none left it is true.
    pub fn may_hold(mut self, steps: &mut usize) -> bool {
        self.reduce(steps).is_ok()
    }

    fn reduce(&mut self, steps: &mut usize) -> Result<(), Contradiction> {
        while *steps > 0 {
            while let Some(equation) = self.zero.pop() {
                self.solve(equation)?;
            }
            self.tighten()?;
            // A projection can gain false solutions, so only the equations that it shows are kept.
            let mut shadow = self.clone();
            while shadow.zero.is_empty() {
                let Some(unknown) = shadow.easiest_unknown().filter(|_| *steps > 0) else { return Ok(()) };
                shadow.project(unknown, steps);
                shadow.tighten()?;
            }
            self.zero = shadow.zero;
        }
        Ok(())
    }

    /// Removes an unknown by `equation`, or else changes unknowns so that its coefficients shrink.
    fn solve(&mut self, mut equation: Form) -> Result<(), Contradiction> {
        let divisor = equation.divisor();
        if equation.constant.checked_rem(divisor).unwrap_or(equation.constant) != 0 {
            return Err(Contradiction);
        }
        equation.divide(divisor);
        let bounds = self.bounds();
        if let Some(digits) = bounds.split(&equation) {
            self.zero.extend(digits);
            return Ok(());
        }
        // A number goes before its digits do, whose bounds say more.
        let width = |unknown| bounds.0.get(&unknown).map_or(i128::MAX, |bounds| bounds.hi - bounds.lo);
        let easiest = equation.terms.iter().min_by_key(|term| (term.1.abs(), -width(term.0)));
        let Some(&(unknown, least)) = easiest else { return Ok(()) };
        let mut change = if least > 0 { equation.negated() } else { equation.clone() };
        if least.abs() > 1 {
            change.terms.retain(|term| term.0 != unknown);
            change.divide(least.abs());
            self.zero.push(equation);
        }
        for forms in [&mut self.zero, &mut self.not_negative] {
            forms.retain_mut(|form| match form.coefficient(unknown) {
                0 => true,
                factor => form.plus(&change, factor).map(|changed| *form = changed).is_some(),
            });
        }
        Ok(())
    }

    /// The bounds that inequalities with one unknown give.
    fn bounds(&self) -> Bounds {
        let mut bounds = BTreeMap::new();
        for form in &self.not_negative {
            let [(unknown, sign @ (1 | -1))] = form.terms[..] else { continue };
            let own = bounds.entry(unknown).or_insert(Interval::new(i128::MIN, i128::MAX));
            *own = own.meet(if sign > 0 {
                Interval::new(-form.constant, own.hi)
            } else {
                Interval::new(own.lo, form.constant)
            });
        }
        // Larger ones could overflow a sum.
        bounds.retain(|_, own| [own.lo, own.hi].iter().all(|end| end.unsigned_abs() < 1 << 64));
        Bounds(bounds)
    }

    /// Rounds each inequality, drops those that others imply, and makes an equation of two that meet.
    fn tighten(&mut self) -> Result<(), Contradiction> {
        let mut strongest = BTreeMap::new();
        for mut form in self.not_negative.drain(..) {
            form.divide(form.divisor());
            let constant = strongest.entry(form.terms).or_insert(form.constant);
            *constant = form.constant.min(*constant);
        }
        while let Some((terms, constant)) = strongest.pop_first() {
            let form = Form { constant, terms };
            let opposite = strongest.remove_entry(&form.negated().terms);
            match opposite.map(|(terms, constant)| Form { constant, terms }) {
                None if form.terms.is_empty() && constant < 0 => return Err(Contradiction),
                Some(opposite) if constant + opposite.constant < 0 => return Err(Contradiction),
                Some(opposite) if constant + opposite.constant == 0 => self.zero.push(form),
                opposite => self.not_negative.extend(opposite.into_iter().chain([form])),
            }
        }
        let bounds = self.bounds();
        self.not_negative.retain(|form| form.terms.len() == 1 || bounds.range(form).is_none_or(|range| range.lo < 0));
        Ok(())
    }

    /// The unknown whose removal makes the fewest inequalities, from among those that leave no false solutions behind.
    fn easiest_unknown(&self) -> Option<SymbolId> {
        let mut sides: BTreeMap<SymbolId, [(i64, i128); 2]> = BTreeMap::new();
        for &(unknown, coefficient) in self.not_negative.iter().flat_map(|form| &form.terms) {
            let (count, largest) = &mut sides.entry(unknown).or_default()[usize::from(coefficient < 0)];
            (*count, *largest) = (*count + 1, coefficient.abs().max(*largest));
        }
        let cost = |[below, above]: [(i64, i128); 2]| (below.1.min(above.1), below.0 * above.0 - below.0 - above.0);
        sides.into_iter().min_by_key(|&(_, sides)| cost(sides)).map(|(unknown, _)| unknown)
    }

    /// Replaces the bounds on `unknown` by saying that each lower one is at most each upper one.
    fn project(&mut self, unknown: SymbolId, steps: &mut usize) {
        let bounds = self.not_negative.extract_if(.., |form| form.coefficient(unknown) != 0);
        let (lower, upper): (Vec<_>, Vec<_>) = bounds.partition(|form| form.coefficient(unknown) > 0);
        for (lower, upper) in lower.iter().flat_map(|lower| upper.iter().map(move |upper| (lower, upper))).take(*steps)
        {
            let (up, down) = (lower.coefficient(unknown), -upper.coefficient(unknown));
            let common = gcd(up, down);
            self.not_negative.extend(lower.times(down / common).and_then(|lower| lower.plus(upper, up / common)));
            *steps -= 1;
        }
    }
}
