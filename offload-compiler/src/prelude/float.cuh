// Float methods that are not one call to CUDA's math library. They perform std's operations in std's order.

//@ infinity quiet_nan
namespace rt {
template <class T> __device__ inline T infinity() { return T(bit_cast<f32>(0x7f800000u)); }
template <class T> __device__ inline T quiet_nan() { return T(bit_cast<f32>(0x7fc00000u)); }
}

//@ is_nan is_infinite is_finite is_normal
namespace rt {
template <class T> __device__ inline bool is_nan(T x) { return x != x; }
template <class T> __device__ inline bool is_infinite(T x) { return ::fabs(x) == infinity<T>(); }
template <class T> __device__ inline bool is_finite(T x) { return ::fabs(x) < infinity<T>(); }
template <class T> __device__ inline bool is_normal(T x) {
  return is_finite(x) && ::fabs(x) >= T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022);
}
}

//@ divide
namespace rt {
// `a / b`. The GPU takes a slow path for a dividend of zero, which fields at rest are full of. A small stand-in has a finite
// quotient unless `b` is zero or NaN, so multiplying that by the zero gives the right sign, or NaN.
template <class T> __device__ inline T divide(T a, T b) {
  const Wrapping<T> bits = bit_cast<Wrapping<T>>(a), small = bit_cast<Wrapping<T>>(T(0x1p-60));
  const bool is_zero = bits << 1 == 0;
  const T quotient = bit_cast<T>(is_zero ? bits | small : bits) / b;
  return is_zero ? quotient * T(0) : quotient;
}
}

//@ sign_bit
namespace rt {
template <class T> __device__ inline bool sign_bit(T x) { return bit_cast<Wrapping<T>>(x) >> (8 * sizeof(T) - 1); }
}

//@ total_key
namespace rt {
// Maps a float's bits, read as the signed integer S, to an integer that sorts in IEEE 754's total order.
template <class S, class T> __device__ inline S total_key(T x) {
  S bits = bit_cast<S>(x);
  return bits < 0 ? S(bits ^ max_value<S>()) : bits;
}
}

//@ next_up
namespace rt {
template <class T> __device__ inline T next_up(T x) {
  typedef Wrapping<T> U;
  if (!(x < infinity<T>())) return x;
  return bit_cast<T>(x == 0 ? U(1) : x > 0 ? bit_cast<U>(x) + 1 : bit_cast<U>(x) - 1);
}
}

//@ powi
namespace rt {
template <class T> __device__ inline T powi(T base, i32 exponent) {
  T power = 1;
  for (u32 rest = wrapping_abs(exponent); rest != 0; rest >>= 1, base *= base)
    if (rest & 1) power *= base;
  return exponent < 0 ? 1 / power : power;
}
}

//@ float_div_euclid float_rem_euclid
namespace rt {
template <class T> __device__ inline T float_div_euclid(T a, T b) {
  T q = ::trunc(a / b);
  return ::fmod(a, b) < 0 ? (b > 0 ? q - 1 : q + 1) : q;
}
template <class T> __device__ inline T float_rem_euclid(T a, T b) {
  T r = ::fmod(a, b);
  return r < 0 ? r + ::fabs(b) : r;
}
}

//@ float_midpoint
namespace rt {
template <class T> __device__ inline T float_midpoint(T a, T b) {
  T sum = a + b;
  return is_finite(sum) ? sum / 2 : a / 2 + b / 2;
}
}

//@ real_hypot
namespace rt {
// CUDA's rounding error can carry the largest finite number to infinity, though the other side adds nothing to it.
template <class T> __device__ inline T real_hypot(T a, T b) {
  const T large = ::fmax(::fabs(a), ::fabs(b)), small = ::fmin(::fabs(a), ::fabs(b));
  return small < large * T(0x1p-27) ? large : ::hypot(a, b);
}
}

//@ real_asinh real_acosh real_atanh
namespace rt {
// std has its own formulas for these, which differ from C's by more than a few ULPs near the ends of their domains.
template <class T> __device__ inline T real_asinh(T x) {
  T size = ::fabs(x), inverse = 1 / size;
  return ::copysign(::log1p(size + size / (::hypot(T(1), inverse) + inverse)), x);
}
template <class T> __device__ inline T real_acosh(T x) {
  return x < 1 ? quiet_nan<T>() : ::log(x + ::sqrt(x - 1) * ::sqrt(x + 1));
}
template <class T> __device__ inline T real_atanh(T x) { return T(0.5) * ::log1p(2 * x / (1 - x)); }
}
