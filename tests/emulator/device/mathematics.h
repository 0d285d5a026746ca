// CUDA's math library, on top of the host's. The fast intrinsics are as accurate as the ordinary functions.
#pragma once

// Declares libm's `name` and `namef`, and the float overload of `name`.
#define __EMULATOR_LIBM(name, DoubleResult, FloatResult, double_parameters, float_parameters, arguments) \
    extern "C" DoubleResult name double_parameters noexcept;                                             \
    extern "C" FloatResult name##f float_parameters noexcept;                                            \
    inline FloatResult name float_parameters { return name##f arguments; }
#define __EMULATOR_UNARY(name) __EMULATOR_LIBM(name, double, float, (double), (float x), (x))
#define __EMULATOR_BINARY(name) __EMULATOR_LIBM(name, double, float, (double, double), (float x, float y), (x, y))
#define __EMULATOR_TO_INTEGER(name, T) __EMULATOR_LIBM(name, T, T, (double), (float x), (x))

__EMULATOR_UNARY(sin) __EMULATOR_UNARY(cos) __EMULATOR_UNARY(tan)
__EMULATOR_UNARY(asin) __EMULATOR_UNARY(acos) __EMULATOR_UNARY(atan)
__EMULATOR_UNARY(sinh) __EMULATOR_UNARY(cosh) __EMULATOR_UNARY(tanh)
__EMULATOR_UNARY(asinh) __EMULATOR_UNARY(acosh) __EMULATOR_UNARY(atanh)
__EMULATOR_UNARY(exp) __EMULATOR_UNARY(exp2) __EMULATOR_UNARY(exp10) __EMULATOR_UNARY(expm1)
__EMULATOR_UNARY(log) __EMULATOR_UNARY(log2) __EMULATOR_UNARY(log10) __EMULATOR_UNARY(log1p) __EMULATOR_UNARY(logb)
__EMULATOR_UNARY(sqrt) __EMULATOR_UNARY(cbrt) __EMULATOR_UNARY(fabs)
__EMULATOR_UNARY(floor) __EMULATOR_UNARY(ceil) __EMULATOR_UNARY(trunc)
__EMULATOR_UNARY(round) __EMULATOR_UNARY(rint) __EMULATOR_UNARY(nearbyint)
__EMULATOR_UNARY(erf) __EMULATOR_UNARY(erfc) __EMULATOR_UNARY(tgamma) __EMULATOR_UNARY(lgamma)
__EMULATOR_UNARY(j0) __EMULATOR_UNARY(j1) __EMULATOR_UNARY(y0) __EMULATOR_UNARY(y1)
__EMULATOR_BINARY(pow) __EMULATOR_BINARY(atan2) __EMULATOR_BINARY(hypot)
__EMULATOR_BINARY(fmin) __EMULATOR_BINARY(fmax) __EMULATOR_BINARY(fdim)
__EMULATOR_BINARY(fmod) __EMULATOR_BINARY(remainder) __EMULATOR_BINARY(copysign) __EMULATOR_BINARY(nextafter)
__EMULATOR_TO_INTEGER(ilogb, int) __EMULATOR_TO_INTEGER(lrint, long) __EMULATOR_TO_INTEGER(lround, long)
__EMULATOR_TO_INTEGER(llrint, long long) __EMULATOR_TO_INTEGER(llround, long long)
__EMULATOR_LIBM(fma, double, float, (double, double, double), (float x, float y, float z), (x, y, z))
__EMULATOR_LIBM(ldexp, double, float, (double, int), (float x, int n), (x, n))
__EMULATOR_LIBM(scalbn, double, float, (double, int), (float x, int n), (x, n))
__EMULATOR_LIBM(frexp, double, float, (double, int*), (float x, int* n), (x, n))
__EMULATOR_LIBM(modf, double, float, (double, double*), (float x, float* whole), (x, whole))
__EMULATOR_LIBM(remquo, double, float, (double, double, int*), (float x, float y, int* n), (x, y, n))
__EMULATOR_LIBM(sincos, void, void, (double, double*, double*), (float x, float* s, float* c), (x, s, c))
__EMULATOR_LIBM(jn, double, float, (int, double), (int n, float x), (n, x))
__EMULATOR_LIBM(yn, double, float, (int, double), (int n, float x), (n, x))
inline double nan(const char*) { return __builtin_nan(""); }
inline float nanf(const char*) { return __builtin_nanf(""); }

namespace __emulator {

constexpr long double pi = 3.14159265358979323846264338327950288L, root_two = 1.41421356237309504880168872420969808L;

// Reduces to a quarter turn first, so that the zeros are exact.
inline long double sin_pi(long double x) {
    x = __builtin_remainderl(x, 2);
    return __builtin_sinl(pi * (x > 0.5L ? 1 - x : x < -0.5L ? -1 - x : x));
}

// Solves `rising(x) == y` by bisection.
inline long double invert(long double (*rising)(long double), long double y) {
    long double low = -64, high = 64;
    if (!(y >= rising(low) && y <= rising(high))) return __builtin_nanl("");
    if (y == rising(0)) return 0;
    if (y == rising(high)) return __builtin_infl();
    for (long double middle = 0; middle != low && middle != high; middle = (low + high) / 2) {
        (rising(middle) < y ? low : high) = middle;
    }
    return low;
}

inline long double erf_inverse(long double y) {
    return __builtin_copysignl(invert([](long double x) { return __builtin_erfl(x); }, __builtin_fabsl(y)), y);
}

inline long double erfc_inverse(long double y) {
    return y == 0 ? __builtin_infl() : -invert([](long double x) { return __builtin_erfcl(-x); }, y);
}

}  // namespace __emulator

// The functions that CUDA adds to C's, computed from `x` in extended precision.
#define __EMULATOR_EXTRA(name, value)                     \
    inline double name(double argument) {                 \
        long double x = argument;                         \
        return value;                                     \
    }                                                     \
    inline float name(float x) { return name(double(x)); } \
    inline float name##f(float x) { return name(x); }
__EMULATOR_EXTRA(rsqrt, 1 / __builtin_sqrtl(x))
__EMULATOR_EXTRA(rcbrt, 1 / __builtin_cbrtl(x))
__EMULATOR_EXTRA(sinpi, __emulator::sin_pi(x))
__EMULATOR_EXTRA(cospi, __emulator::sin_pi(0.5L - __builtin_fabsl(__builtin_remainderl(x, 2))))
__EMULATOR_EXTRA(erfinv, __emulator::erf_inverse(x))
__EMULATOR_EXTRA(erfcinv, __emulator::erfc_inverse(x))
__EMULATOR_EXTRA(normcdf, __builtin_erfcl(-x / __emulator::root_two) / 2)
__EMULATOR_EXTRA(normcdfinv, -__emulator::root_two * __emulator::erfc_inverse(2 * x))

#define __EMULATOR_PER_FLOAT_TYPE(T, suffix, letter)                                         \
    inline bool isnan(T x) { return __builtin_isnan(x); }                                    \
    inline bool isinf(T x) { return __builtin_isinf(x); }                                    \
    inline bool isfinite(T x) { return __builtin_isfinite(x); }                              \
    inline bool signbit(T x) { return __builtin_signbit(x); }                                \
    inline T abs(T x) { return fabs(x); }                                                    \
    inline T min(T x, T y) { return fmin(x, y); }                                            \
    inline T max(T x, T y) { return fmax(x, y); }                                            \
    inline T pow(T x, int n) { return pow(double(x), double(n)); }                           \
    inline T rhypot##suffix(T x, T y) { return 1 / __builtin_hypotl(x, y); }                 \
    inline T norm3d##suffix(T x, T y, T z) { return __builtin_hypotl(__builtin_hypotl(x, y), z); } \
    inline T rnorm3d##suffix(T x, T y, T z) { return 1 / norm3d##suffix(x, y, z); }          \
    inline void sincospi##suffix(T x, T* s, T* c) { *s = sinpi(x), *c = cospi(x); }          \
    inline T __##letter##add_rn(T x, T y) { return x + y; }                                  \
    inline T __##letter##sub_rn(T x, T y) { return x - y; }                                  \
    inline T __##letter##mul_rn(T x, T y) { return x * y; }                                  \
    inline T __##letter##div_rn(T x, T y) { return x / y; }                                  \
    inline T __##letter##rcp_rn(T x) { return 1 / x; }                                       \
    inline T __##letter##sqrt_rn(T x) { return sqrt(x); }                                    \
    inline T __fma##suffix##_rn(T x, T y, T z) { return fma(x, y, z); }
__EMULATOR_PER_FLOAT_TYPE(float, f, f)
__EMULATOR_PER_FLOAT_TYPE(double, , d)

#define __EMULATOR_FAST(name) \
    inline float __##name(float x) { return name(x); }
__EMULATOR_FAST(sinf) __EMULATOR_FAST(cosf) __EMULATOR_FAST(tanf) __EMULATOR_FAST(tanhf)
__EMULATOR_FAST(expf) __EMULATOR_FAST(exp10f) __EMULATOR_FAST(logf) __EMULATOR_FAST(log2f) __EMULATOR_FAST(log10f)
inline float __powf(float x, float y) { return powf(x, y); }
inline void __sincosf(float x, float* s, float* c) { sincosf(x, s, c); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
