// `half::f16`, which computes in f32 and rounds the result.

//@ f16_to_f32
namespace rt {
__device__ inline f32 f16_to_f32(f16 h) {
#ifdef __CUDA_ARCH__
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h.bits));
  return x;
#else
  u32 size = u32(h.bits & 0x7fff) << 13;
  f32 x = size >= 0x7c00u << 13 ? bit_cast<f32>(size | 0x7f800000u) : bit_cast<f32>(size) * 0x1p112f;
  return h.bits >> 15 ? -x : x;
#endif
}
}

//@ f32_to_f16
namespace rt {
__device__ inline f16 f32_to_f16(f32 x) {
#ifdef __CUDA_ARCH__
  f16 h;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h.bits) : "f"(x));
  return h;
#else
  u32 bits = bit_cast<u32>(x), size = bits & 0x7fffffffu, rounded;
  if (size > 0x7f800000u) rounded = 0x7e00;
  else if (::fabs(x) >= 65520.0f) rounded = 0x7c00;
  else if (::fabs(x) < 0x1p-14f) rounded = u32(::rint(::fabs(x) * 0x1p24f));
  else rounded = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
  return {u16((bits >> 16 & 0x8000) | rounded)};
#endif
}
}

//@ f64_to_f16
namespace rt {
// Rounds once, in effect: the step through f32 rounds to odd, which cannot make a tie.
__device__ inline f16 f64_to_f16(f64 x) {
  f32 near = f32(x);
  if (near == x || x != x) return f32_to_f16(near);
  return f32_to_f16(bit_cast<f32>((bit_cast<u32>(near) - (::fabs(near) > ::fabs(x))) | 1));
}
}
