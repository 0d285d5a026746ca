//! Correct code gets no warning from the expansion, from rustc or from clippy.
#![deny(warnings, missing_docs, unused, unused_qualifications, unused_results, unreachable_pub, rust_2018_idioms)]
#![deny(clippy::all, clippy::pedantic)]
#![forbid(unsafe_code, unused_must_use)]

use offload::{Array, Offload, offload};

#[derive(Clone, Copy, Debug, PartialEq, Offload)]
enum Boundary {
    None,
    Periodic,
}

#[derive(Clone, Copy, Offload)]
struct Pair<T>(T, T);

#[derive(Clone, Copy, Offload)]
struct Body {
    position: f64,
    speed: f64,
}

#[offload(routine)]
impl Body {
    fn advance(&mut self, dt: f64) {
        self.position += self.speed * dt;
    }
    fn energy(&self) -> f64 {
        square(self.speed) / 2.0
    }
}

#[offload(routine)]
impl std::ops::Add for Body {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { position: self.position + other.position, speed: self.speed + other.speed }
    }
}

#[offload(routine)]
fn square<T: Copy + std::ops::Mul<Output = T>>(x: T) -> T {
    x * x
}

#[offload(routine)]
fn announce(step: usize) {
    println!("step {step}");
}

#[offload]
fn step(bodies: &mut [Body], dt: f64, boundary: Boundary) -> (f64, usize, Body) {
    let (mut top, mut at, mut all) = (0.0, 0, Body { position: 0.0, speed: 0.0 });
    #[offload(reduce(max: top), reduce(+: all), if(bodies.len() > 1))]
    for i in 0..bodies.len() {
        bodies[i].advance(dt);
        assert!(dt > 0.0, "the step is {dt}");
        if boundary == Boundary::Periodic {
            bodies[i].position = bodies[i].position.rem_euclid(1.0);
        }
        let energy = bodies[i].energy();
        if energy > top {
            top = energy;
            at = i;
        }
        all = all + bodies[i];
    }
    (top, at, all)
}

#[offload]
fn select(values: &[u32], kept: &mut Vec<u32>, bins: &mut [u32], order: &[usize], out: &mut [u32]) -> u32 {
    let (mut total, mut scratch) = (0, vec![0; 4]);
    #[offload(scan(+: total), reduce(+: bins))]
    for (value, prefix) in values.iter().zip(out.iter_mut()) {
        total += value;
        *prefix = total;
        bins[*value as usize % 2] += 1;
        if matches!(value, 2 | 3) {
            kept.push(*value);
        }
    }
    #[offload(independent, private(scratch))]
    for i in 0..order.len() {
        scratch.fill(values[i]);
        let pair = Pair(scratch[0], values.get(i + 1).copied().unwrap_or(0));
        if let Some(sum) = pair.0.checked_add(pair.1) {
            out[order[i]] = sum;
        }
    }
    total
}

#[offload]
fn relax(grid: &mut Array<f64, 2>, mut old: Vec<f64>, mut new: Vec<f64>) -> f64 {
    let [rows, columns] = grid.shape();
    #[offload(collapse(2), fast_math)]
    for r in 0..rows {
        for c in 0..columns {
            grid[[r, c]] *= 0.5;
        }
    }
    #[offload(data(old, new))]
    {
        #[cfg_attr(test, offload)]
        for x in &mut old {
            *x += 1.0;
        }
        new[0] = old[0];
    }
    let mut change = 1.0f64;
    #[offload(region)]
    while change > 0.1 {
        change = 0.0;
        #[offload(reduce(max: change))]
        for i in 0..old.len() {
            new[i] = old[i] / 2.0;
            change = change.max(new[i]);
        }
        std::mem::swap(&mut old, &mut new);
        (old, new) = (new, old);
        (new, old) = (old, new);
        announce(old.len());
    }
    change
}

struct Rod {
    heat: Vec<f64>,
    flow: Vec<f64>,
}

#[offload]
impl Rod {
    fn difference(&self, i: usize) -> Option<f64> {
        Some(self.heat.get(i + 1)? - self.heat[i])
    }

    fn first_above(&self, limit: f64) -> usize {
        'cells: for (i, heat) in self.heat.iter().enumerate() {
            for factor in [1.0, -1.0] {
                if factor * heat < 0.0 {
                    continue 'cells;
                } else if *heat > limit {
                    return i;
                }
            }
        }
        0
    }

    fn record(&mut self, i: usize, flow: f64) {
        self.flow[i] = flow;
    }

    fn conduct(&mut self) {
        #[offload]
        'cells: for i in 0..self.flow.len() {
            if self.first_above(0.5) > i {
                continue 'cells;
            }
            let flow = self.difference(i).unwrap_or(0.0);
            self.record(i, flow);
        }
    }

    fn conduct_twice(&mut self) {
        #[offload(data(self.heat, self.flow))]
        for _ in 0..2 {
            self.conduct();
        }
    }
}

#[test]
fn code_that_is_free_of_lints_gives_its_serial_results() {
    let (top, at, all) = step(&mut [Body { position: 0.0, speed: 2.0 }], 0.5, Boundary::None);
    assert_eq!(format!("{top} {at} {}", all.position), "2 0 1");
    let (mut kept, mut bins, mut out) = (Vec::new(), [0; 2], [0; 3]);
    assert_eq!(select(&[1, 2, 3], &mut kept, &mut bins, &[2, 1, 0], &mut out), 6);
    assert_eq!((kept, bins, out), (vec![2, 3], [1, 2], [3, 5, 3]));
    assert!(relax(&mut Array::filled([2, 2], 1.0), vec![1.0; 4], vec![0.0; 4]) <= 0.1);
    let mut rod = Rod { heat: vec![0.0, 1.0, 4.0], flow: vec![0.0; 3] };
    rod.conduct_twice();
    assert_eq!(format!("{:?}", rod.flow), "[0.0, 3.0, 0.0]");
}

#[offload]
#[derive(Debug)]
struct Table {
    entries: Vec<f64>,
}

#[offload(routine)]
impl Table {
    fn entry(&self, at: usize) -> f64 {
        self.entries[at]
    }
}

#[offload]
impl Table {
    fn mapped(&self, at: usize, function: impl Fn(f64) -> f64) -> f64 {
        function(self.entry(at))
    }

    fn squares(&self, out: &mut [f64]) {
        #[offload]
        for at in 0..out.len() {
            out[at] = self.mapped(at, |entry| entry.powi(2));
        }
    }
}

#[test]
fn a_struct_is_used_as_a_whole() {
    let mut out = vec![0.0];
    Table { entries: vec![3.0] }.squares(&mut out);
    assert_eq!(out, [9.0]);
}
