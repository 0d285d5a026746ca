// Conversions between numbers, where Rust's meaning differs from a C cast's.

//@ saturate
namespace rt {
// Rust's `as` from a float to an integer.
template <class I, class F> __device__ inline I saturate(F x) {
  if (x != x) return 0;
  if constexpr (sizeof(I) == 16) {
    f64 size = ::fabs(f64(x));
    if (x < 0 && !is_signed<I>()) return 0;
    if (size >= (is_signed<I>() ? 0x1p127 : 0x1p128)) return x < 0 ? min_value<I>() : max_value<I>();
    u64 high = u64(size * 0x1p-64);
    Wrapping<I> whole = Wrapping<I>(high) << 64 | u64(size - f64(high) * 0x1p64);
    return I(x < 0 ? 0 - whole : whole);
  } else {
#ifdef __CUDA_ARCH__
    // The instruction saturates at 32 and 64 bits.
    constexpr bool single = sizeof(F) == 4;
    if constexpr (sizeof(I) < 4) return I(::max(i32(min_value<I>()), ::min(saturate<i32>(x), i32(max_value<I>()))));
    else if constexpr (sizeof(I) == 4 && is_signed<I>()) return single ? __float2int_rz(x) : __double2int_rz(x);
    else if constexpr (sizeof(I) == 4) return single ? __float2uint_rz(x) : __double2uint_rz(x);
    else if constexpr (is_signed<I>()) return single ? __float2ll_rz(x) : __double2ll_rz(x);
    else return single ? __float2ull_rz(x) : __double2ull_rz(x);
#else
    return x <= F(min_value<I>()) ? min_value<I>() : x >= F(max_value<I>()) ? max_value<I>() : I(x);
#endif
  }
}
}

//@ wide_to_float
namespace rt {
// Rounds a 128-bit integer once: the bits that do not fit in 64 only break ties.
template <class F, class I> __device__ inline F wide_to_float(I a) {
  Wrapping<I> size = wrapping_abs(a);
  u32 shift = 64 - leading_zeros(u64(size >> 64));
  u64 top = u64(size >> shift) | (size >> shift << shift != size);
  F rounded = F(f64(F(top)) * bit_cast<f64>(u64(1023 + shift) << 52));
  return is_negative(a) ? -rounded : rounded;
}
}

//@ int_fits
namespace rt {
template <class To, class From> __device__ inline bool int_fits(From a) {
  return From(To(a)) == a && is_negative(To(a)) == is_negative(a);
}
}
