//! Inlined methods that have type parameters or `impl Trait`.

use super::*;

#[twins]
mod generic {
    use super::*;
    use num_traits::Float;

    #[offload(routine)]
    fn square(x: f64) -> f64 {
        x * x
    }

    struct Line {
        cells: Vec<f64>,
        next: Vec<f64>,
    }

    #[offload]
    impl Line {
        fn apply<F: Fn(f64) -> f64>(&self, f: F, i: usize) -> f64 {
            f(self.cells[i])
        }

        fn twice<F>(&self, f: &F, i: usize) -> f64
        where
            F: Fn(f64) -> f64,
        {
            f(self.apply(f, i))
        }

        fn around(&self, i: usize) -> impl Iterator<Item = f64> + '_ {
            (i..i + 3).map(move |k| self.cells[k % self.cells.len()])
        }

        fn each(&self, i: usize, mut visit: impl FnMut(u8, &f64)) {
            for k in 0..2 {
                visit(k, &self.cells[i]);
            }
        }

        fn total(items: impl Iterator<Item = f64>) -> f64 {
            items.fold(0.0, |sum, item| sum + item)
        }

        fn store(&mut self, i: usize, value: impl Into<f64>) {
            let value: f64 = value.into();
            self.next[i] += value;
        }

        fn nearer<T: Float>(a: T, b: T) -> T {
            (a / b).abs()
        }

        fn window<const N: usize>(&self, i: usize, weights: [f64; N]) -> f64 {
            (0..N).map(|k| weights[k] * self.cells[(i + k) % self.cells.len()]).sum()
        }

        fn run(&mut self) {
            #[offload(region)]
            for _ in 0..2 {
                self.step();
                std::mem::swap(&mut self.cells, &mut self.next);
            }
        }

        fn step(&mut self) {
            #[offload]
            for i in 0..self.cells.len() {
                let (shift, mut sum) = (i as f64, 0.0);
                self.next[i] =
                    self.apply(|x| x.abs().sqrt() + shift, i) + self.apply(square, i) + self.apply(f64::abs, i);
                self.each(i, |k, cell| sum += f64::from(k.wrapping_sub(1)) * cell);
                self.next[i] += sum + self.twice(&|x| x.floor() + 0.5, i) + self.around(i).sum::<f64>();
                self.next[i] += Self::total(self.around(i)) + self.window::<2>(i, [0.5, 0.25]);
                self.store(i, Self::nearer(i as f32, 0.3));
                self.store(i, 3u8);
            }
        }
    }

    pub fn run(n: usize) -> impl Debug {
        let mut line = Line { cells: reals(n), next: vec![0.0; n] };
        line.step();
        line.run();
        line.next
    }
}

#[test]
fn generic_methods_are_inlined() {
    once().loops(2).compare(generic::run, plain_generic::run);
}

struct Masks(Vec<u32>);

#[offload]
impl Masks {
    fn clear<T: std::ops::Not<Output = T> + std::ops::BitAnd<Output = T>>(&self, bits: T, mask: T) -> T {
        bits & !mask
    }

    fn apply(&self, out: &mut [u32]) {
        #[offload]
        for i in 0..out.len() {
            out[i] = self.clear(out[i], self.0[i]);
        }
    }
}

#[test]
fn a_bound_may_be_a_bitwise_operator() {
    let mut out = vec![7; 5000];
    Masks(vec![2; 5000]).apply(&mut out);
    assert_eq!(out, [5; 5000]);
}
