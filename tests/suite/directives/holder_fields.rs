//! The kinds of field that a struct with `#[offload]` can have, read and written.

use super::*;
use num_traits::Float;
use std::mem::swap;

#[derive(Clone, Copy, Debug, Offload)]
struct Params {
    gravity: f64,
    size: usize,
}

#[offload(routine)]
impl Params {
    fn weight(&self, mass: f64) -> f64 {
        self.gravity * mass
    }
}

#[offload]
#[derive(Debug)]
struct Graph<T, const N: usize>
where
    T: Float,
{
    starts: Vec<usize>,
    edges: Vec<u32>,
    values: ndarray::Array2<T>,
    table: [T; N],
    params: Params,
    inner: std::ops::Range<usize>,
    cap: Option<f64>,
    energy: f64,
    bins: [u32; 4],
}

#[offload(routine)]
impl<T: Float + Offload, const N: usize> Graph<T, N> {
    fn neighbours(&self, i: usize) -> &[u32] {
        &self.edges[self.starts[i]..self.starts[i + 1]]
    }
    fn get(&self, i: usize) -> T {
        self.values[[i, 1]] + self.table[i % N]
    }
    fn offset(&self, i: usize) -> usize {
        i * self.params.size
    }
    fn contains(&self, i: usize) -> bool {
        self.inner.contains(&i)
    }
    fn max(&self, x: f64) -> f64 {
        self.cap.map_or(x, |cap| cap.max(x))
    }
    fn map<F: Fn(T) -> T>(&self, i: usize, f: F) -> T {
        f(self.get(i))
    }
    fn cool(&mut self) {
        self.energy *= 0.5;
        self.table[0] = T::one();
        self.starts[0] = 1;
    }
}

fn graph(n: usize) -> Graph<f32, 100> {
    let (starts, edges) =
        (Vec::from_iter((0..=n).map(|i| 2 * i)), Vec::from_iter((0..2 * n).map(|i| (i * 7 % n) as u32)));
    let (values, params) =
        (ndarray::Array2::from_shape_fn((n, 2), |(i, j)| (i % 9 + j) as f32), Params { gravity: 2.0, size: 2 });
    Graph {
        starts,
        edges,
        values,
        table: std::array::from_fn(|k| k as f32),
        params,
        inner: 3..90,
        cap: Some(9.0),
        energy: 1.0,
        bins: [0; 4],
    }
}

#[offload(routine)]
fn degree<T: Float + Offload, const N: usize>(graph: &Graph<T, N>, i: usize) -> usize {
    graph.neighbours(i).len()
}

#[twins(once())]
fn fields_and_methods_of_every_kind(n: usize) -> impl Debug {
    let (mut owned, mut out) = (graph(n), vec![0.0; 2 * n]);
    let graph = &mut owned;
    #[offload(data(graph))]
    {
        #[offload]
        for i in 0..n {
            let mut sum = graph.neighbours(i).iter().map(|&j| graph.get(j as usize)).sum::<f32>();
            for &j in graph.neighbours(i) {
                sum += graph.map(j as usize, |x| x * 2.0) + degree(graph, i) as f32;
            }
            if graph.contains(i) {
                out[graph.offset(i)] = graph.max(graph.params.weight(sum.into())) + graph.edges[i] as f64;
            }
        }
    }
    out
}

#[twins(once())]
fn a_region_writes_the_fields_of_a_struct_that_it_uses_whole(n: usize) -> impl Debug {
    let (mut graph, mut out) = (graph(n), vec![0.0; n]);
    #[offload(region)]
    for _ in 0..2 {
        #[offload]
        for i in 0..n {
            out[i] += graph.get(i) + degree(&graph, i) as f32;
        }
        graph.cool();
        #[offload(reduce(+: graph.energy))]
        for i in 0..n {
            graph.values[[i, 1]] = out[i];
            graph.energy += f64::from(out[i]);
        }
        #[offload]
        for k in 0..4 {
            graph.bins[k] += k as u32;
        }
    }
    (out, graph)
}

#[offload]
struct View<'a> {
    cells: &'a mut [f64],
    name: &'a str,
}

#[twins(each([1, 2, 3]).loops(2))]
fn a_region_exchanges_structs_of_slices_and_references_to_structs(steps: usize) -> impl Debug {
    let (mut a, mut b) = (reals(900), vec![0.0; 900]);
    let (mut first, mut second) = (View { cells: &mut a, name: "a" }, View { cells: &mut b, name: "b" });
    #[offload(region)]
    for _ in 0..steps {
        #[offload]
        for (new, old) in second.cells.iter_mut().zip(first.cells.iter()) {
            *new = old + 1.0;
        }
        swap(&mut first, &mut second);
    }
    let (mut old, mut new) = (&mut first, &mut second);
    #[offload(region)]
    for _ in 0..steps {
        #[offload]
        for i in 0..900 {
            new.cells[i] = 2.0 * old.cells[899 - i];
        }
        (old, new) = (new, old);
    }
    let names = [old.name, new.name, first.name, second.name].map(String::from);
    (names, a, b)
}

#[twins(once().launches(2))]
fn a_region_that_chooses_between_structs_runs_loop_by_loop(n: usize) -> impl Debug {
    let (a, b, mut out) = (graph(n), graph(n + 1), vec![0.0; n]);
    #[offload(region)]
    for step in 0..2 {
        let g = if step == 0 { &a } else { &b };
        #[offload]
        for i in 0..n {
            out[i] += g.get(i);
        }
    }
    out
}
#[test]
#[offload]
fn a_region_that_fails_has_made_its_exchanges() {
    let (mut a, mut b) = (graph(900), graph(900));
    (a.bins[0], a.energy) = (7, 2.0);
    let message = super::cases::panic_of(|| {
        #[offload(region)]
        for step in 0..2 {
            #[offload]
            for i in 0..900 {
                b.values[[i, 0]] = a.values[[i, 1]] + a.energy as f32;
            }
            swap(&mut a, &mut b);
            assert!(step == 7, "too early");
        }
    });
    assert!(message.starts_with("too early"), "{message}");
    assert_eq!((a.values[[0, 0]], a.energy, b.energy, b.bins[0]), (3.0, 1.0, 2.0, 7));
}

#[test]
fn the_fields_that_a_region_writes_are_verified() {
    #[twins]
    fn run() -> impl Debug {
        let mut graph = graph(900);
        #[offload(region)]
        for _ in 0..2 {
            graph.cool();
            #[offload]
            for i in 0..900 {
                graph.edges[i] += 1;
            }
        }
        graph
    }
    crate::support::passes_on_emulator(&[("OFFLOAD_VERIFY", "1")], || {
        super::cases::assert_same(&run(), &plain_run(), ());
    });
}

#[offload]
struct Sim {
    h: Vec<f64>,
    next: Vec<f64>,
    name: String,
}
#[offload(routine)]
fn lap(s: &Sim, i: usize) -> f64 {
    s.h[i] * 2.0
}
#[offload]
impl Sim {
    fn put(&self, out: &mut [f64], i: usize) {
        out[out.len() - 1 - i] = lap(self, i);
    }
    fn go(&self, out: &mut [f64]) {
        #[offload]
        for i in 0..out.len() {
            self.put(out, i);
        }
    }
    fn step(&mut self) {
        #[offload]
        for i in 0..self.h.len() {
            let next = &mut self.next;
            let h = &self.h;
            next[i] = h[i];
            assert!(h[i] < 1e9, "{}", self.name);
        }
        #[offload]
        for i in 0..self.h.len() {
            let next = &mut self.next[..];
            next[i] += 1.0;
        }
        #[offload]
        for i in 0..self.h.len() {
            let next = self.next.as_mut_slice();
            next[i] += 1.0;
        }
    }
}
#[test]
fn inlined_methods_may_pass_self_and_alias_its_fields() {
    let mut s = Sim { h: vec![1.0; 200000], next: vec![0.0; 200000], name: "x".into() };
    let mut out = vec![0.0; 200000];
    s.go(&mut out);
    s.step();
    assert_eq!((out[9], s.next[9], offload::stats().serial_loops), (2.0, 3.0, 0));
}
