//! Types that cannot live on the GPU.
use offload::Offload;

#[derive(Clone, Copy, Offload)]
#[repr(packed)]
struct Packed(u8, f64);

#[derive(Clone, Copy, Offload)]
enum Shape { Point, Circle(f64) }

#[derive(Clone, Copy, Offload)]
enum Only { One }

#[derive(Clone, Copy, Offload)]
union Bits { float: f32, int: u32 }

#[derive(Clone, Copy, Offload)]
struct Named { name: &'static str }

#[derive(Offload)]
struct NotCopy { x: f64 }

#[derive(Clone, Copy, Offload)]
struct Metres(f64);

impl std::ops::Deref for Metres {
    type Target = f64;
    fn deref(&self) -> &f64 { &self.0 }
}

fn main() {}
