//! Structs that hold containers, used as a whole.

use super::cases::panic_of;
use super::*;
use crate::support::moves_at_most;
use std::collections::HashMap;
use std::mem::swap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

mod geometry {
    use super::*;

    #[offload]
    #[derive(Debug)]
    pub struct Mesh {
        pub nx: usize,
        area: Vec<f64>,
        depth: Array<f64, 2>,
        weights: [f64; 3],
        pub name: String,
        pub unused: Vec<f64>,
        pub labels: HashMap<u32, String>,
        #[cfg(false)]
        absent: Missing,
    }

    impl Mesh {
        pub fn new(nx: usize) -> Self {
            let (area, unused, labels) = (reals(nx), vec![0.0; nx], HashMap::new());
            let depth = Array::filled([nx, 2], 0.25);
            Self { nx, area, depth, weights: [1.0, 2.0, 4.0], name: "bay {} \"%s\"".into(), unused, labels }
        }

        pub fn deepen(&mut self) {
            self.area.iter_mut().for_each(|area| *area += 1.0);
        }
    }

    #[offload(routine)]
    impl Mesh {
        pub fn len(&self) -> usize {
            self.nx
        }

        pub fn area(&self, i: usize) -> f64 {
            self.area[i % self.len()]
        }

        pub fn volume(&self, i: usize) -> f64 {
            let Self { weights, depth, .. } = self;
            assert!(i < self.nx, "{} has no cell {i}", self.name);
            self.area(i + 1) * depth[[i, 1]] * weights.iter().sum::<f64>()
        }

        pub fn add_area(&self, i: usize, total: &mut f64) {
            *total += self.area[i];
        }
    }

    #[offload(routine)]
    pub fn flux(mesh: &Mesh, i: usize) -> f64 {
        mesh.area(i + 1) - mesh.area[i]
    }
}
use geometry::{Mesh, flux};

#[offload]
struct Basin<'a, T>(Arc<Mesh>, &'a [T], Box<[AtomicU32]>);

#[offload(routine)]
impl<T: Offload> Basin<'_, T> {
    fn mesh(&self, i: usize) -> &Mesh {
        if i == 0 {
            return &self.0;
        }
        &self.0
    }

    fn level(&self, i: usize) -> T {
        self.2[i % 2].fetch_add(1, Relaxed);
        self.1[i]
    }
}

#[twins(sizes().loops(2))]
fn methods_and_routines_take_the_whole_struct(n: usize) -> impl Debug {
    let (mut mesh, levels, mut out) = (Mesh::new(n), noise(n), vec![0.0; n]);
    mesh.deepen();
    #[offload]
    for i in 0..mesh.len() {
        let mut total = mesh.volume(i) + mesh.unused[i];
        mesh.add_area(i, &mut total);
        out[i] = total + flux(&mesh, i) * mesh.nx as f64;
    }
    let basin = Basin(Arc::new(mesh), &levels, Box::new([0, 0].map(AtomicU32::new)));
    #[offload]
    for (i, out) in out.iter_mut().enumerate() {
        *out += f64::from(basin.level(i)) * basin.mesh(i).area(i) + basin.0.area(0);
    }
    (out, basin.2)
}

#[twins(once().panics("bay {} \"%s\" has no cell"))]
fn a_failure_names_the_struct(n: usize) -> impl Debug {
    let (mesh, mut out) = (Mesh::new(n), Array::<f64>::zeros([n]));
    #[offload]
    for i in 0..n {
        out[i] = mesh.volume(i + 2);
    }
    out
}

struct Model {
    mesh: Mesh,
    height: Vec<f64>,
}

#[offload]
impl Model {
    fn step(&mut self) {
        #[offload]
        for i in 0..self.mesh.len() {
            self.height[i] += self.mesh.area(i);
        }
    }

    fn run(&mut self, changes_at: usize) {
        #[offload(data(self.mesh, self.height))]
        for step in 0..4 {
            self.step();
            if step == changes_at {
                self.mesh.deepen();
            }
        }
    }
}

#[test]
fn only_the_fields_in_use_cross_the_bus() {
    let (n, bytes) = (9001, 8 * 9001);
    let mut model = Model { mesh: Mesh::new(n), height: vec![0.0; n] };
    moves_at_most(2 * bytes, bytes, || model.step());
    moves_at_most(2 * bytes, bytes, || model.run(9));
    moves_at_most(3 * bytes, bytes, || model.run(1));
    let expected = reals(n).into_iter().map(|area| (0..9).fold(0.0, |sum, step| sum + (area + f64::from(step > 6))));
    assert_eq!(model.height, Vec::from_iter(expected));
}

#[offload]
#[derive(Debug)]
struct Field {
    shape: [usize; 2],
    values: Vec<f64>,
}

#[offload]
#[derive(Debug)]
struct State<'a> {
    mesh: &'a Mesh,
    height: Field,
    speed: Array<f64>,
    time: f64,
    steps: u32,
    history: Vec<String>,
}

#[offload(routine)]
impl State<'_> {
    fn len(&self) -> usize {
        self.height.values.len()
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.height.values[row * self.height.shape[1] + column] + self.speed[column] * self.mesh.area(row)
    }

    fn follow(&mut self, earlier: &Self) {
        (self.time, self.steps) = (earlier.time + 0.5, earlier.steps + 1);
    }
}

fn state<'a>(mesh: &'a Mesh, shape: [usize; 2], name: &str) -> State<'a> {
    let height = Field { shape, values: reals(shape[0] * shape[1]) };
    State {
        mesh,
        height,
        speed: Array::filled([90], 1.0),
        time: name.len() as f64,
        steps: 0,
        history: vec![name.into()],
    }
}

#[twins(each([0, 1, 2, 5]))]
fn a_region_exchanges_structs(steps: usize) -> impl Debug {
    let mesh = Mesh::new(7);
    let (mut old, mut new) = (state(&mesh, [70, 90], "first"), state(&mesh, [70, 90], "second"));
    #[offload(region)]
    {
        old.time += old.len() as f64;
        for _ in 0..steps {
            #[offload]
            for row in 0..new.height.shape[0] {
                for column in 0..new.height.shape[1] {
                    new.height.values[row * new.height.shape[1] + column] = old.at(69 - row, column) + old.time;
                }
            }
            #[offload]
            for column in 0..90 {
                new.speed[column] = 0.5 * old.at(0, column);
            }
            new.follow(&old);
            swap(&mut old, &mut new);
        }
    }
    format!("{old:?} {new:?}")
}

#[twins]
mod rotation {
    use super::*;

    pub struct Levels(pub Field, pub Field, pub Field);

    #[offload]
    impl Levels {
        pub fn rotate(&mut self, steps: usize) {
            #[offload(region)]
            for _ in 0..steps {
                #[offload]
                for i in 0..self.0.shape[0] {
                    self.2.values[i] = self.0.values[i] - 2.0 * self.1.values[i];
                }
                swap(&mut self.0, &mut self.1);
                swap(&mut self.1, &mut self.2);
            }
        }
    }

    #[offload]
    pub fn through_references(old: &mut Field, new: &mut Field) {
        #[offload(region)]
        for _ in 0..3 {
            #[offload]
            for i in 0..old.values.len() {
                new.values[i] = old.values[i] + 1.0;
            }
            swap(old, new);
        }
    }

    pub fn run([steps, last]: [usize; 2]) -> impl Debug {
        let field = |rows, tag| Field { shape: [rows, 1], values: vec![tag; 900] };
        let mut levels = Levels(field(900, 1.0), field(900, 2.0), field(last, 3.0));
        levels.rotate(steps);
        through_references(&mut levels.0, &mut levels.1);
        (levels.0, levels.1, levels.2)
    }
}

#[test]
fn three_structs_rotate() {
    each([[1, 900], [2, 900], [3, 900]]).loops(2).compare(rotation::run, plain_rotation::run);
    each([[3, 800]]).loops(2).launches(4).compare(rotation::run, plain_rotation::run);
}

#[offload(routine)]
fn corner(values: &[f64]) -> f64 {
    values[0]
}

#[twins(each([2, 3]))]
fn a_region_exchanges_vectors_that_it_does_not_index(steps: usize) -> impl Debug {
    let (mut a, mut b, mut c, mut d, mut out) = (reals(9), vec![1.0; 9], noise(5), vec![1; 5], vec![0.0; 900]);
    #[offload(region)]
    for _ in 0..steps {
        #[offload]
        for value in out.iter_mut() {
            *value += corner(&a);
        }
        swap(&mut a, &mut b);
        swap(&mut c, &mut d);
    }
    (a, b, c, d, out)
}

#[offload]
struct Sparse {
    mask: Option<Vec<bool>>,
}

#[offload(routine)]
impl Sparse {
    fn is_masked(&self) -> bool {
        self.mask.is_some()
    }
}

#[test]
#[offload]
fn a_host_only_field_is_refused_by_name() {
    let (sparse, mut out) = (Sparse { mask: None }, vec![true; 9001]);
    let message = panic_of(|| {
        #[offload]
        for i in 0..out.len() {
            out[i] = sparse.is_masked();
        }
    });
    assert!(message.contains("`sparse.mask`, whose type exists only on the host"), "{message}");
}

#[offload]
struct Clock {
    u: Vec<u32>,
    ticks: usize,
}

#[offload(routine)]
impl Clock {
    fn advance(&mut self) -> bool {
        self.ticks += 1;
        self.ticks < 4
    }

    fn first(&self) -> u32 {
        self.u[0]
    }
}

#[twins(once().loops(2))]
fn a_region_uses_the_result_of_a_routine_that_changes_a_struct(n: usize) -> impl Debug {
    let (mut clock, mut out) = (Clock { u: vec![1; n + 1], ticks: 0 }, vec![0; n]);
    #[offload(region)]
    while clock.advance() {
        let first = clock.first();
        #[offload]
        for i in 0..n {
            clock.u[i] += first;
        }
    }
    clock.ticks = 0;
    #[offload(region)]
    while Clock::advance(&mut clock) {
        #[offload]
        for i in 0..n {
            out[i] += clock.first();
        }
    }
    (clock.u, clock.ticks, out)
}

#[test]
#[offload]
fn a_string_that_is_not_named_in_its_message_is_explained() {
    let (text, other, v) = (String::from("missing"), "other", vec![1; 50_000]);
    let (text, mut out) = (text.as_str(), vec![0; 50_000]);
    let expects = panic_of(|| {
        #[offload]
        for i in 0..v.len() {
            out[i] = v.get(2 * i).copied().expect(text);
        }
    });
    let chooses = panic_of(|| {
        #[offload]
        for i in 0..v.len() {
            assert!(v[i] == 0, "{}", if i % 2 == 0 { text } else { other });
        }
    });
    assert!([expects, chooses].iter().all(|message| message.contains("a string from outside")));
}
