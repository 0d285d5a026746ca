//! Offloaded code that calls the other methods of its own `impl`.

use super::*;

#[twins]
mod basin {
    use super::*;

    const GRAVITY: f64 = 9.81;

    type Log = std::cell::RefCell<Vec<u32>>;

    /// Notes its number when it is dropped.
    struct Noted<'a>(&'a Log, u32);

    impl Drop for Noted<'_> {
        fn drop(&mut self) {
            self.0.borrow_mut().push(self.1);
        }
    }

    #[derive(Clone, Copy, Debug, PartialEq, Offload)]
    enum Cell {
        Land,
        Shallow,
        Deep,
    }

    #[derive(Debug)]
    pub struct Basin {
        name: String,
        width: usize,
        cells: Vec<Cell>,
        height: Vec<f64>,
        next: Vec<f64>,
        speed: Array<f64>,
        wet: usize,
    }

    #[offload]
    impl Basin {
        pub fn new(n: usize) -> Self {
            let (width, len) = (37, n / 37 * 37);
            let cells = noise(len).iter().map(|v| [Cell::Land, Cell::Shallow, Cell::Deep][*v as usize % 3]).collect();
            let (next, speed) = (vec![0.0; len], Array::zeros([len]));
            Self { name: "basin".into(), width, cells, height: reals(len), next, speed, wet: 0 }
        }

        /// Only the host can run it.
        fn rows(&self) -> usize {
            assert_eq!(self.name.to_uppercase(), "BASIN");
            self.height.len() / self.width
        }

        #[inline]
        fn at(&self, i: usize, j: usize) -> usize {
            j * self.width + i
        }

        fn cell(&self, i: usize, j: usize) -> Cell {
            self.cells[self.at(i, j)]
        }

        fn depth(&self, i: usize, j: usize) -> f64 {
            if matches!(self.cell(i, j), Cell::Land) {
                return 0.0;
            }
            self.height[self.at(i, j)]
        }

        fn slope(&self, i: usize, j: usize) -> Option<f64> {
            Some(self.depth(i, j) - self.depth(i.checked_sub(1)?, j))
        }

        fn row(&self, j: usize) -> &[f64] {
            &self.height[self.at(0, j)..][..self.width]
        }

        fn damped(mut value: f64, (low, high): (f64, f64)) -> f64 {
            value *= GRAVITY;
            value.clamp(low, high)
        }

        fn total(values: &[f64]) -> f64 {
            values.iter().sum()
        }

        fn set(&mut self, i: usize, j: usize, value: f64) {
            let at = self.at(i, j);
            self.next[at] = value;
            self.wet += usize::from(value != 0.0);
        }

        pub fn smooth(&mut self) {
            #[offload(reduce(+: self.wet))]
            for i in 0..self.rows() {
                // The names are the other way round in the methods.
                for j in 0..self.width {
                    let slope = self.slope(j, i).unwrap_or(1.0) + self.row(i)[0];
                    assert!(self.at(j, i) < self.next.len(), "{} is outside", self.at(j, i));
                    self.set(j, i, Self::damped(slope * self.depth(j, i), (-900.0, 900.0)));
                }
            }
        }

        pub fn row_totals(self) -> Vec<f64> {
            let mut totals = vec![0.0; self.rows()];
            #[offload]
            for (j, total) in totals.iter_mut().enumerate() {
                *total = Self::total(self.row(j)) + (0..3).map(|i| self.depth(i, j)).sum::<f64>();
            }
            totals
        }

        fn accelerate(&mut self, dt: f64) {
            if dt == 0.0 {
                return;
            }
            #[offload]
            for k in 1..self.height.len() {
                self.speed[k] += dt * (self.height[k] - self.height[k - 1]);
            }
        }

        fn raise(&mut self) -> f64 {
            let mut peak = 0.0f64;
            #[offload(reduce(max: peak))]
            for k in 0..self.height.len() - 1 {
                self.next[k] = self.height[k] + 0.1 * (self.speed[k + 1] - self.speed[k]);
                peak = peak.max(self.next[k]);
            }
            std::mem::swap(&mut self.height, &mut self.next);
            peak
        }

        pub fn run(&mut self) -> f64 {
            let mut peaks = 0.0;
            #[offload(region)]
            for step in 0..3 {
                self.accelerate(0.25 * f64::from(step));
                peaks += self.raise();
            }
            peaks
        }

        pub fn fill(&mut self) {
            #[offload(data(self.height, self.next))]
            for _ in 0..2 {
                #[offload]
                for k in 0..self.next.len() {
                    self.next[k] = self.depth(k % self.width, k / self.width);
                }
                std::mem::swap(&mut self.height, &mut self.next);
            }
        }

        fn around(&self, k: usize) -> std::ops::Range<usize> {
            k.saturating_sub(1)..self.height.len().min(k + 2)
        }

        fn pick<'a>(&'a self, k: usize, _other: &f64) -> &'a f64 {
            let heights: &'a [f64] = &self.height;
            &heights[k]
        }

        fn squared(x: f64) -> f64 {
            x * x
        }

        #[allow(clippy::needless_return)]
        fn mirrored(&self, k: usize) -> usize {
            return self.next.len() - 1 - k;
        }

        pub fn blur(&mut self) {
            #[offload]
            for k in 0..self.next.len() {
                let to = self.mirrored(k);
                self.next[to] = self.around(k).map(|near| *self.pick(near, &0.0)).map(Self::squared).sum::<f64>()
                    + Basin::squared(2.0);
            }
        }

        fn checked_step(&mut self, limit: &str) -> Result<f64, Box<dyn std::error::Error>> {
            let limit: f64 = limit.parse()?;
            self.blur();
            std::mem::swap(&mut self.height, &mut self.next);
            Ok(self.depth(1, 0).min(limit))
        }

        fn height_mut(&mut self, k: usize) -> &mut f64 {
            &mut self.height[k]
        }

        pub fn steps_under_data(&mut self) -> Vec<Option<f64>> {
            let mut outcomes = Vec::new();
            #[offload(data(self.height, self.next))]
            for limit in ["1e9", "deep", "4"] {
                outcomes.push(self.checked_step(limit).ok());
            }
            #[offload(data(self.height))]
            {
                *self.height_mut(2) = 0.5;
            }
            outcomes
        }

        fn weigh(&mut self, _first: Noted, (_, _last): (Noted, Noted), log: &Log) -> usize {
            self.blur();
            log.borrow().len()
        }

        pub fn drops_under_data(&mut self) -> (String, Log) {
            let log = Log::default();
            let text;
            #[offload(data(self.height, self.next))]
            {
                let [first, second, third] = [1, 2, 3].map(|number| Noted(&log, number));
                let dropped = || log.borrow().len();
                text = format!("{}", self.weigh(first, (second, third), Noted(&log, 4).0) + dropped());
            }
            (text, log)
        }

        pub fn overrun(&mut self) {
            #[offload]
            for k in 0..self.next.len() {
                self.next[k] = self.depth(k + 1, 0);
            }
        }

        pub fn asserts_under_data(&mut self) {
            #[offload(data(self.next))]
            {
                #[offload]
                for k in 0..self.next.len() {
                    self.next[k] = self.depth(k, 0);
                }
                assert!(self.at(0, 1) > self.next.len());
            }
        }

        pub fn asserts_in_a_loop(&mut self) {
            #[offload]
            for k in 0..self.next.len() {
                assert!(self.at(k, 0) != 7,);
            }
        }
    }
}

/// Compares what `method` returns, and the basin after it.
macro_rules! compare {
    ($cases:expr, $method:ident) => {
        $cases.compare(
            |n| {
                let mut basin = basin::Basin::new(n);
                (basin.$method(), basin)
            },
            |n| {
                let mut basin = plain_basin::Basin::new(n);
                (basin.$method(), basin)
            },
        )
    };
}

#[test]
fn methods_read_write_and_reduce_the_fields() {
    compare!(once().and([37]), smooth);
}

#[test]
fn a_receiver_that_is_held_by_value() {
    once().compare(|n| basin::Basin::new(n).row_totals(), |n| plain_basin::Basin::new(n).row_totals());
}

#[test]
fn a_region_calls_methods_that_hold_loops() {
    compare!(once(), run);
}

#[test]
fn methods_use_the_vectors_that_data_keeps() {
    compare!(once().loops(2), fill);
}

#[test]
fn methods_give_ranges_and_references() {
    compare!(once(), blur);
}

#[test]
fn the_host_calls_methods_under_data() {
    compare!(once().loops(2), steps_under_data);
    let mut basin = basin::Basin::new(37_000);
    // One vector goes in, and two come back. An element that the host reads brings a bounded piece.
    crate::support::moves_at_most(8 * 37_000 + 100, 2 * 8 * 37_000 + (64 << 10), || basin.steps_under_data());
}

#[test]
fn arguments_are_dropped_as_a_call_drops_them() {
    compare!(once(), drops_under_data);
}

#[test]
fn a_method_fails_as_on_the_host() {
    compare!(once().panics("index out of bounds"), overrun);
}

#[test]
fn an_assertion_quotes_its_condition_as_written() {
    compare!(once().panics("failed: self.at(0, 1) > self.next.len()"), asserts_under_data);
    compare!(once().panics("failed: self.at(k, 0) != 7"), asserts_in_a_loop);
}
