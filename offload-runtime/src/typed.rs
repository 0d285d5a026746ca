//! The types that offloaded code can hold.

/// A type that can live on the GPU.
///
/// # Safety
/// The type is plain data: a copy of its bytes on another device is the same value.
pub unsafe trait Offload: Copy + Send + Sync + 'static {}

macro_rules! plain {
    ($($t:ty)*) => {$(
        // SAFETY: primitives are plain data.
        unsafe impl Offload for $t {}
    )*};
}
plain!(bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 num_complex::Complex32 num_complex::Complex64);
