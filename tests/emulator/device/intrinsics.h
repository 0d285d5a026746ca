// Cache hints, integer intrinsics and conversions.
#pragma once

#define __EMULATOR_LOAD(name) \
    template <class T>        \
    inline T name(const T* address) { return *address; }
#define __EMULATOR_STORE(name) \
    template <class T>         \
    inline void name(T* address, typename __emulator::Exactly<T>::Type value) { *address = value; }
__EMULATOR_LOAD(__ldg) __EMULATOR_LOAD(__ldca) __EMULATOR_LOAD(__ldcg) __EMULATOR_LOAD(__ldcs) __EMULATOR_LOAD(__ldcv)
__EMULATOR_STORE(__stcg) __EMULATOR_STORE(__stcs) __EMULATOR_STORE(__stwb) __EMULATOR_STORE(__stwt)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit++) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned picked = 0;
    for (int i = 0; i < 4; i++) picked |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return picked;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) << (shift & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> (shift & 31);
}

inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

inline int abs(int x) { return x < 0 ? 0u - x : x; }
inline long abs(long x) { return x < 0 ? 0ul - x : x; }
inline long long abs(long long x) { return x < 0 ? 0ull - x : x; }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }

#define __EMULATOR_MIN_MAX(prefix, T)                     \
    inline T prefix##min(T a, T b) { return b < a ? b : a; } \
    inline T prefix##max(T a, T b) { return b > a ? b : a; }
#define __EMULATOR_MIN_MAX_OVERLOADS(T)                                   \
    __EMULATOR_MIN_MAX(, T) __EMULATOR_MIN_MAX(, unsigned T)              \
    inline unsigned T min(T a, unsigned T b) { return min((unsigned T)a, b); } \
    inline unsigned T min(unsigned T a, T b) { return min(b, a); }        \
    inline unsigned T max(T a, unsigned T b) { return max((unsigned T)a, b); } \
    inline unsigned T max(unsigned T a, T b) { return max(b, a); }
__EMULATOR_MIN_MAX_OVERLOADS(int)
__EMULATOR_MIN_MAX_OVERLOADS(long)
__EMULATOR_MIN_MAX_OVERLOADS(long long)
__EMULATOR_MIN_MAX(u, unsigned)
__EMULATOR_MIN_MAX(ll, long long)
__EMULATOR_MIN_MAX(ull, unsigned long long)

inline int __float_as_int(float x) { return __emulator::bits_as<int>(x); }
inline unsigned __float_as_uint(float x) { return __emulator::bits_as<unsigned>(x); }
inline float __int_as_float(int x) { return __emulator::bits_as<float>(x); }
inline float __uint_as_float(unsigned x) { return __emulator::bits_as<float>(x); }
inline long long __double_as_longlong(double x) { return __emulator::bits_as<long long>(x); }
inline double __longlong_as_double(long long x) { return __emulator::bits_as<double>(x); }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline double __hiloint2double(int high, int low) {
    return __longlong_as_double((unsigned long long)high << 32 | (unsigned)low);
}

namespace __emulator {

// PTX's cvt: it saturates, and NaN becomes the top bit alone, except from 32 bits to 32 bits, where it becomes 0.
template <class To, class From>
inline To saturate(From x) {
    constexpr To top_bit = To(1ull << (8 * sizeof(To) - 1));
    constexpr To lowest = top_bit < 0 ? top_bit : 0, highest = ~lowest;
    if (x != x) return sizeof(To) == 4 && sizeof(From) == 4 ? 0 : top_bit;
    return x <= From(lowest) ? lowest : x >= From(highest) ? highest : To(x);
}

}  // namespace __emulator

#define __EMULATOR_CONVERSIONS(Float, name, Integer)                                                              \
    inline Integer __##Float##2##name##_rz(Float x) { return __emulator::saturate<Integer>(x); }                  \
    inline Integer __##Float##2##name##_rn(Float x) { return __##Float##2##name##_rz(__builtin_rint(x)); }        \
    inline Integer __##Float##2##name##_rd(Float x) { return __##Float##2##name##_rz(__builtin_floor(x)); }       \
    inline Integer __##Float##2##name##_ru(Float x) { return __##Float##2##name##_rz(__builtin_ceil(x)); }        \
    inline Float __##name##2##Float##_rn(Integer x) { return x; }
__EMULATOR_CONVERSIONS(float, int, int)
__EMULATOR_CONVERSIONS(float, uint, unsigned)
__EMULATOR_CONVERSIONS(float, ll, long long)
__EMULATOR_CONVERSIONS(float, ull, unsigned long long)
__EMULATOR_CONVERSIONS(double, int, int)
__EMULATOR_CONVERSIONS(double, uint, unsigned)
__EMULATOR_CONVERSIONS(double, ll, long long)
__EMULATOR_CONVERSIONS(double, ull, unsigned long long)
inline float __double2float_rn(double x) { return x; }
