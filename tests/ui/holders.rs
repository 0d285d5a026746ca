//! Structs that hold containers.
use offload::offload;

#[offload]
struct Mesh { area: Vec<f64>, name: String, bare: Bare }

struct Bare { depth: Vec<f64> }

#[offload(routine)]
impl Bare {
    fn depth(&self, i: usize) -> f64 { self.depth[i] }
}

#[offload(routine)]
impl Mesh {
    fn area(&self, i: usize) -> f64 { self.area[i] }
    fn depth(&self, i: usize) -> f64 { self.bare.depth(i) }
    fn set(&mut self, i: usize) { self.area[i] = 0.0; }
}

#[offload]
fn reads_all_and_writes_a_field(mesh: &mut Mesh) {
    #[offload]
    for i in 0..9 { mesh.area[i] = mesh.area(i); }
}

#[offload]
fn changes_all(mesh: &mut Mesh) {
    #[offload]
    for i in 0..9 { mesh.set(i); }
}

#[offload]
fn writes_under_data(mesh: &mut Mesh) {
    #[offload(data(mesh))]
    {
        #[offload]
        for i in 0..9 { mesh.area[i] = 1.0; }
    }
}

#[offload]
fn compares_text(mesh: &Mesh, name: &str, out: &mut [bool]) {
    #[offload]
    for i in 0..9 { out[i] = mesh.name == name; }
    #[offload]
    for i in 0..9 { out[i] = matches!(name, "bay"); }
}

fn main() {}

#[offload]
fn swaps_what_data_holds_a_part_of(mut a: (Vec<f64>, f64), mut b: (Vec<f64>, f64)) {
    #[offload(data(a.0))]
    {
        std::mem::swap(&mut a, &mut b);
    }
}

#[offload]
fn gives_a_guarded_vector_to_a_macro_in_a_closure(mut u: Vec<f64>) {
    #[offload(data(u))]
    {
        (0..2).for_each(|_| {
            dbg!(&u);
        });
    }
}

#[offload]
struct Boxed {
    u: Vec<f64>,
}

#[offload]
fn swaps_boxes(mut a: Box<Boxed>, mut b: Box<Boxed>) {
    #[offload(region)]
    {
        std::mem::swap(&mut a, &mut b);
    }
}
