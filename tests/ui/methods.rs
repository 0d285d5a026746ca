use offload::offload;

fn flux(x: f64) -> f64 { x }
const SCALE: f64 = 2.0;

struct Model { name: String, cells: Vec<f64>, out: Vec<f64> }

trait Logged {
    fn weight(&mut self, _: usize) -> f64 { 0.0 }
    fn level(&self, _: usize) -> f64 { 0.0 }
}

macro_rules! rescale { () => { const SCALE: f64 = 3.0; }; }

impl Logged for Model {}

impl Model {
    fn elsewhere(&self, i: usize) -> f64 { self.cells[i] }
}

#[offload]
impl Model {
    fn weight(&self, i: usize) -> f64 { self.cells[i] * SCALE }
    fn cell(&self, i: usize) -> f64 { self.cells[i] }
    fn carried(&self, i: usize) -> f64 { let flux = flux(self.cells[i]); flux }
    fn chain(&self, i: usize) -> f64 { if i == 0 { 0.0 } else { self.chain(i - 1) } }
    fn announce(&self) { println!("{SCALE}") }
    fn level(&mut self, i: usize) -> f64 { self.cells[i] }
    fn first(&self) -> f64 { let Self { cells, .. } = self; cells[0] }
    fn named(&self) -> f64 { self.name.len() as f64 }
    fn previous(&self, i: usize) -> f64 { self.out[i - 1] }

    fn in_another_impl(&self, out: &mut [f64]) {
        #[offload]
        for i in 0..out.len() { out[i] = self.elsewhere(i); }
    }

    fn hidden_by_a_trait(&mut self) {
        #[offload]
        for i in 0..self.out.len() { self.out[i] = self.weight(i); }
    }

    fn a_variable_hides_a_function(&self, out: &mut [f64]) {
        #[offload]
        for i in 0..out.len() {
            let flux = |x: f64| -x;
            out[i] = flux(self.carried(i));
        }
    }

    fn a_constant_hides_another(&self, out: &mut [f64]) {
        const SCALE: f64 = 3.0;
        #[offload]
        for i in 0..out.len() { out[i] = SCALE * self.weight(i); }
    }

    fn a_macro_declares_a_constant(&self, out: &mut [f64]) {
        rescale!();
        #[offload]
        for i in 0..out.len() { out[i] = SCALE * self.weight(i); }
    }

    fn a_constant_is_printed(&self) {
        const r#SCALE: f64 = 3.0;
        #[offload]
        for _ in 0..self.cells.len() { self.announce(); }
    }

    fn through_a_shared_reference(&self, out: &mut [f64]) {
        #[offload]
        for i in 0..out.len() { out[i] = self.level(i); }
    }

    fn taken_apart(&mut self) {
        #[offload]
        for i in 0..self.out.len() { self.out[i] = self.first(); }
    }

    fn a_local_import(&self, out: &mut [f64]) {
        use std::f64::consts::*;
        #[offload]
        for i in 0..out.len() { out[i] = PI * self.cell(i); }
    }

    fn recursive(&self, out: &mut [f64]) {
        #[offload]
        for i in 0..out.len() { out[i] = self.chain(i); }
    }

    fn host_only(&self, out: &mut [f64]) {
        #[offload]
        for i in 0..out.len() { out[i] = self.named(); }
    }

    fn dependent(&mut self) {
        #[offload]
        for i in 1..self.out.len() { self.out[i] = self.previous(i); }
    }

    fn borrowed_twice(&mut self) {
        #[offload]
        for (i, out) in self.out.iter_mut().enumerate() { *out = self.cell(i); }
    }
}

trait Kernel: Copy { fn at(self, x: f64) -> f64; }

#[offload]
impl Model {
    fn smoothed<K: Kernel>(&self, kernel: K, i: usize) -> f64 { kernel.at(self.cells[i]) }
    fn count<const N: usize>(&self, _: [f64; N]) -> usize { N }
    fn log(&mut self) { fn width() -> usize { 9 } self.name.truncate(width()); }

    fn generic(&self, out: &mut [f64]) {
        #[offload]
        for i in 0..out.len() { out[i] = self.smoothed(1.0, i); }
        #[offload]
        for i in 0..out.len() { out[i] += self.count([0.0; 2]) as f64; }
    }

    fn not_inlined(&mut self) {
        #[offload(data(self.cells))]
        { self.log(); }
        #[offload(data(self.out))]
        { self.out[0] = self.elsewhere(0); }
    }
}

impl Kernel for f64 { fn at(self, x: f64) -> f64 { self * x } }

fn main() {}
