// Rust's types, and what generic code needs to know about them.

//@ u8 u16 u32 u64 i8 i16 i32 i64 f32 f64
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;

//@ f16
struct f16 { u16 bits; };

//@ Complex
template <class T> struct Complex { T re, im; };

//@ Width Wrapping
namespace rt {
template <int bytes> struct Width { typedef u32 Wrapping; };
template <> struct Width<8> { typedef u64 Wrapping; };
// An unsigned type that holds T's bits, and that C++ does not promote to a signed one.
template <class T> using Wrapping = typename Width<sizeof(T)>::Wrapping;
}

//@ low_bits
namespace rt {
// `T(x)`. A 16-bit result is hidden from the optimiser until it is cut: CUDA 13.0 assembles a 16-bit negation or
// absolute value of -32768 as +32768.
template <class T, class X> __device__ inline T low_bits(X x) {
  if constexpr (sizeof(T) == 2) {
    u32 bits = u32(x);
    asm("" : "+r"(bits));
    return T(bits);
  } else {
    return T(x);
  }
}
}

//@ u128 i128
typedef unsigned __int128 u128;
typedef __int128 i128;
namespace rt {
template <> struct Width<16> { typedef u128 Wrapping; };
}

//@ is_signed is_negative
namespace rt {
template <class T> __device__ constexpr bool is_signed() { return T(-1) < T(1); }
template <class T> __device__ constexpr bool is_negative(T x) {
  if constexpr (is_signed<T>()) return x < 0;
  else return false;
}
}

//@ min_value max_value
namespace rt {
template <class T> __device__ constexpr T min_value() {
  return is_signed<T>() ? T(Wrapping<T>(1) << (8 * sizeof(T) - 1)) : T(0);
}
template <class T> __device__ constexpr T max_value() { return T(~min_value<T>()); }
}

//@ bit_cast
namespace rt {
template <class To, class From> __device__ inline To bit_cast(From x) {
  static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
  To y;
  memcpy(&y, &x, sizeof y);
  return y;
}
}

//@ as_bytes
namespace rt {
// Converts to whichever struct the kernel declares for the array `[u8; N]`.
template <class T> struct AsBytes {
  T value;
  template <class Array> __device__ operator Array() const { return bit_cast<Array>(value); }
};
template <class T> __device__ inline AsBytes<T> as_bytes(T value) { return {value}; }
}

//@ three_way
namespace rt {
template <class T> __device__ inline i8 three_way(T a, T b) { return i8((a > b) - (a < b)); }
}

//@ clamp_to
namespace rt {
template <class T> __device__ inline T clamp_to(T x, T low, T high) { return x < low ? low : x > high ? high : x; }
}
