// Integer methods. Each is total: for operands that make Rust panic or return `None`, it gives some value.

//@ add_overflows
namespace rt {
template <class T> __device__ inline bool add_overflows(T a, T b) {
  T sum = T(Wrapping<T>(a) + Wrapping<T>(b));
  if constexpr (is_signed<T>()) return ((a ^ sum) & (b ^ sum)) < 0;
  else return sum < a;
}
}

//@ sub_overflows
namespace rt {
template <class T> __device__ inline bool sub_overflows(T a, T b) {
  if constexpr (is_signed<T>()) return ((a ^ b) & (a ^ low_bits<T>(Wrapping<T>(a) - Wrapping<T>(b)))) < 0;
  else return a < b;
}
}

//@ mul_high
namespace rt {
// The upper half of the full product of two unsigned numbers.
template <class U> __device__ inline U mul_high(U a, U b) {
  if constexpr (sizeof(U) <= 4) {
    return U(u64(a) * b >> 8 * sizeof(U));
  } else if constexpr (sizeof(U) == 8) {
    return __umul64hi(a, b);
  } else {
    U a0 = u64(a), a1 = a >> 64, b0 = u64(b), b1 = b >> 64;
    U middle = a1 * b0 + (a0 * b0 >> 64);
    return a1 * b1 + (middle >> 64) + ((a0 * b1 + u64(middle)) >> 64);
  }
}
}

//@ mul_overflows
namespace rt {
template <class T> __device__ inline bool mul_overflows(T a, T b) {
  typedef Wrapping<T> W;
  T low = low_bits<T>(W(a) * W(b));
  if constexpr (!is_signed<T>()) return mul_high(a, b) != 0;
  else if constexpr (sizeof(T) <= 4) return i64(a) * b != low;
  else return T(mul_high(W(a), W(b)) - (a < 0 ? W(b) : W(0)) - (b < 0 ? W(a) : W(0))) != (low < 0 ? -1 : 0);
}
}

//@ carrying_mul_high
namespace rt {
// The upper half of a * b + c + d.
template <class U> __device__ inline U carrying_mul_high(U a, U b, U c, U d) {
  U low = U(Wrapping<U>(a) * b);
  return U(mul_high(a, b) + add_overflows(low, c) + add_overflows(U(low + c), d));
}
}

//@ wrapping_abs
namespace rt {
template <class T> __device__ inline T wrapping_abs(T a) { return is_negative(a) ? low_bits<T>(0 - Wrapping<T>(a)) : a; }
}

//@ div_overflows wrapping_div wrapping_rem
namespace rt {
template <class T> __device__ inline bool div_overflows(T a, T b) {
  return is_signed<T>() && a == min_value<T>() && b == T(-1);
}
template <class T> __device__ inline T wrapping_div(T a, T b) { return b == 0 || div_overflows(a, b) ? a : T(a / b); }
template <class T> __device__ inline T wrapping_rem(T a, T b) {
  return b == 0 || div_overflows(a, b) ? T(0) : T(a % b);
}
}

//@ wrapping_div_euclid wrapping_rem_euclid
namespace rt {
template <class T> __device__ inline T wrapping_div_euclid(T a, T b) {
  T q = wrapping_div(a, b);
  return is_negative(wrapping_rem(a, b)) ? T(b > 0 ? q - 1 : q + 1) : q;
}
template <class T> __device__ inline T wrapping_rem_euclid(T a, T b) {
  T r = wrapping_rem(a, b);
  return is_negative(r) ? T(Wrapping<T>(r) + Wrapping<T>(wrapping_abs(b))) : r;
}
}

//@ gap_to_multiple
namespace rt {
template <class U> __device__ inline U gap_to_multiple(U a, U b) {
  U r = wrapping_rem(a, b);
  return r == 0 ? r : U(b - r);
}
}

//@ wrapping_pow
namespace rt {
template <class T> __device__ inline T wrapping_pow(T a, u32 exponent) {
  Wrapping<T> power = 1;
  for (Wrapping<T> base = a; exponent != 0; exponent >>= 1, base *= base)
    if (exponent & 1) power *= base;
  return T(power);
}
}

//@ pow_overflows
namespace rt {
template <class T> __device__ inline bool pow_overflows(T base, u32 exponent) {
  for (T power = 1;; base = T(base * base)) {
    if (exponent & 1) {
      if (mul_overflows(power, base)) return true;
      power = T(power * base);
    }
    if ((exponent >>= 1) == 0) return false;
    if (mul_overflows(base, base)) return true;
  }
}
}

//@ isqrt
namespace rt {
template <class U> __device__ inline U isqrt(U a) {
  if constexpr (sizeof(U) <= 4) {
    return U(::sqrt(f64(a)));
  } else if constexpr (sizeof(U) == 8) {
    U root = U(::fmin(::sqrt(f64(a)), 4294967295.0));
    return root - (root * root > a);  // rounding can only make it one too large
  } else {
    U root = 0;
    for (U bit = U(1) << 63; bit != 0; bit >>= 1)
      if ((root | bit) * (root | bit) <= a) root |= bit;
    return root;
  }
}
}

//@ ilog
namespace rt {
template <class T> __device__ inline u32 ilog(T a, T base) {
  u32 digits = 0;
  for (; base >= 2 && a >= base; a /= base) digits++;
  return digits;
}
}

//@ int_midpoint
namespace rt {
template <class T> __device__ inline T int_midpoint(T a, T b) {
  T below = T(((a ^ b) >> 1) + (a & b));
  return is_negative(below) ? T(below + ((a ^ b) & 1)) : below;
}
}

//@ count_ones
namespace rt {
template <class U> __device__ inline u32 count_ones(U a) {
  if constexpr (sizeof(U) <= 4) return __popc(a);
  else if constexpr (sizeof(U) == 8) return __popcll(a);
  else return count_ones(u64(a)) + count_ones(u64(a >> 64));
}
}

//@ leading_zeros
namespace rt {
template <class U> __device__ inline u32 leading_zeros(U a) {
  if constexpr (sizeof(U) <= 4) return __clz(i32(a)) - u32(32 - 8 * sizeof(U));
  else if constexpr (sizeof(U) == 8) return __clzll(i64(a));
  else return a >> 64 ? leading_zeros(u64(a >> 64)) : 64 + leading_zeros(u64(a));
}
}

//@ trailing_zeros
namespace rt {
template <class U> __device__ inline u32 trailing_zeros(U a) { return count_ones(U(~a & (a - 1))); }
}

//@ below_next_power_of_two
namespace rt {
template <class U> __device__ inline U below_next_power_of_two(U a) {
  return a <= 1 ? U(0) : U(max_value<U>() >> leading_zeros(U(a - 1)));
}
}

//@ rotate_left
namespace rt {
template <class U> __device__ inline U rotate_left(U a, u32 by) {
  const u32 mask = 8 * sizeof(U) - 1;
  return U(Wrapping<U>(a) << (by & mask) | a >> ((0u - by) & mask));
}
}

//@ swap_bytes
namespace rt {
template <class U> __device__ inline U swap_bytes(U a) {
  if constexpr (sizeof(U) <= 4) return U(__byte_perm(a, 0, 0x0123) >> (32 - 8 * sizeof(U)));
  else if constexpr (sizeof(U) == 8) return U(swap_bytes(u32(a))) << 32 | swap_bytes(u32(a >> 32));
  else return U(swap_bytes(u64(a))) << 64 | swap_bytes(u64(a >> 64));
}
}

//@ reverse_bits
namespace rt {
template <class U> __device__ inline U reverse_bits(U a) {
  if constexpr (sizeof(U) <= 4) return U(__brev(a) >> (32 - 8 * sizeof(U)));
  else if constexpr (sizeof(U) == 8) return __brevll(a);
  else return U(reverse_bits(u64(a))) << 64 | reverse_bits(u64(a >> 64));
}
}

//@ in_span
namespace rt {
__device__ inline bool in_span(u32 c, u32 first, u32 last) { return c - first <= last - first; }
}

//@ digit_value
namespace rt {
// 36, which is a digit in no radix, for anything but ASCII digits and letters.
__device__ inline u32 digit_value(u32 c) {
  return in_span(c, '0', '9') ? c - '0' : in_span(c | 32, 'a', 'z') ? (c | 32) - 'a' + 10 : 36;
}
}

//@ is_whitespace
namespace rt {
__device__ inline bool is_whitespace(u32 c) {
  return in_span(c, 9, 13) || c == ' ' || c == 0x85 || c == 0xa0 || c == 0x1680 || in_span(c, 0x2000, 0x200a) ||
         in_span(c, 0x2028, 0x2029) || c == 0x202f || c == 0x205f || c == 0x3000;
}
}
