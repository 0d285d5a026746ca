// `num_complex::Complex`. Each function performs the floating-point operations of num-complex 0.4.6, in the same
// order, so that zeros, infinities and rounding come out alike.

//@ c_add
namespace rt {
template <class T> __device__ inline Complex<T> c_add(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }
}

//@ c_sub
namespace rt {
template <class T> __device__ inline Complex<T> c_sub(Complex<T> a, Complex<T> b) { return {a.re - b.re, a.im - b.im}; }
}

//@ c_mul
namespace rt {
template <class T> __device__ inline Complex<T> c_mul(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
}

//@ c_scale c_unscale
namespace rt {
template <class T> __device__ inline Complex<T> c_scale(Complex<T> a, T k) { return {a.re * k, a.im * k}; }
template <class T> __device__ inline Complex<T> c_unscale(Complex<T> a, T k) { return {a.re / k, a.im / k}; }
}

//@ c_conj
namespace rt {
template <class T> __device__ inline Complex<T> c_conj(Complex<T> a) { return {a.re, -a.im}; }
}

//@ c_norm_sqr
namespace rt {
template <class T> __device__ inline T c_norm_sqr(Complex<T> a) { return a.re * a.re + a.im * a.im; }
}

//@ c_div
namespace rt {
template <class T> __device__ inline Complex<T> c_div(Complex<T> a, Complex<T> b) {
  return c_unscale(Complex<T>{a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im}, c_norm_sqr(b));
}
template <class T> __device__ inline Complex<T> c_div(T a, Complex<T> b) {
  T size = c_norm_sqr(b);
  return {a * b.re / size, T(0) - a * b.im / size};
}
}

//@ c_rem
namespace rt {
template <class T> __device__ inline Complex<T> c_rem(Complex<T> a, Complex<T> b) {
  Complex<T> q = c_div(a, b);
  return c_sub(a, c_mul(b, Complex<T>{q.re - ::fmod(q.re, T(1)), q.im - ::fmod(q.im, T(1))}));
}
}

//@ c_mul_add
namespace rt {
template <class T> __device__ inline Complex<T> c_mul_add(Complex<T> a, Complex<T> b, Complex<T> c) {
  return {::fma(a.re, b.re, c.re) - a.im * b.im, ::fma(a.re, b.im, ::fma(a.im, b.re, c.im))};
}
}

//@ c_inv
namespace rt {
template <class T> __device__ inline Complex<T> c_inv(Complex<T> a) { return c_unscale(c_conj(a), c_norm_sqr(a)); }
}

//@ c_powi
namespace rt {
template <class T, class I> __device__ inline Complex<T> c_powi(Complex<T> base, I exponent) {
  if (exponent == 0) return {1, 0};
  if (is_negative(exponent)) base = c_inv(base);
  Wrapping<I> rest = is_negative(exponent) ? 0 - Wrapping<I>(exponent) : Wrapping<I>(exponent);
  for (; !(rest & 1); rest >>= 1) base = c_mul(base, base);
  Complex<T> power = base;
  while ((rest >>= 1) != 0) {
    base = c_mul(base, base);
    if (rest & 1) power = c_mul(power, base);
  }
  return power;
}
}

//@ c_norm c_arg
namespace rt {
template <class T> __device__ inline T c_norm(Complex<T> a) { return real_hypot(a.re, a.im); }
template <class T> __device__ inline T c_arg(Complex<T> a) { return ::atan2(a.im, a.re); }
}

//@ c_finv
namespace rt {
template <class T> __device__ inline Complex<T> c_finv(Complex<T> a) {
  T size = c_norm(a);
  return c_unscale(c_unscale(c_conj(a), size), size);
}
}

//@ c_cis c_polar
namespace rt {
template <bool fast = false, class T> __device__ inline Complex<T> c_cis(T angle) {
  Complex<T> z;
  if constexpr (sizeof(T) == 8) ::sincos(angle, &z.im, &z.re);
  else if constexpr (fast) __sincosf(angle, &z.im, &z.re);
  else ::sincosf(angle, &z.im, &z.re);
  return z;
}
template <bool fast = false, class T> __device__ inline Complex<T> c_polar(T radius, T angle) {
  return c_scale(c_cis<fast>(angle), radius);
}
}

//@ c_exp
namespace rt {
template <bool fast = false, class T> __device__ inline Complex<T> c_exp(Complex<T> a) {
  if (!is_finite(a.re)) {
    if (a.re < 0 && !is_finite(a.im)) return {0, 0};
    if (a.re > 0 && !is_finite(a.im)) return {a.re, quiet_nan<T>()};
    if (!(a.re < 0) && a.im == 0) return a;
  }
  return c_polar<fast>(::exp(a.re), a.im);
}
}

//@ c_ln
namespace rt {
template <class T> __device__ inline Complex<T> c_ln(Complex<T> a) { return {::log(c_norm(a)), c_arg(a)}; }
}

//@ c_sqrt
namespace rt {
template <class T> __device__ inline Complex<T> c_sqrt(Complex<T> a) {
  if (a.im == 0 && !sign_bit(a.re)) return {::sqrt(a.re), a.im};
  if (a.im == 0) return {0, ::copysign(::sqrt(-a.re), a.im)};
  if (a.re != 0) return c_polar(::sqrt(c_norm(a)), c_arg(a) / 2);
  T part = ::sqrt(::fabs(a.im) / 2);
  return {part, ::copysign(part, a.im)};
}
}

//@ c_cbrt
namespace rt {
template <class T> __device__ inline Complex<T> c_cbrt(Complex<T> a) {
  if (a.im == 0 && !sign_bit(a.re)) return {::cbrt(a.re), a.im};
  if (a.im != 0 && a.re != 0) return c_polar(::cbrt(c_norm(a)), c_arg(a) / 3);
  T small = ::cbrt(::fabs(a.im == 0 ? a.re : a.im)) / 2, large = ::sqrt(T(3)) * small;
  if (a.im == 0) return {small, ::copysign(large, a.im)};
  return {large, ::copysign(small, a.im)};
}
}

//@ c_powf
namespace rt {
template <class T> __device__ inline Complex<T> c_powf(Complex<T> a, T exponent) {
  if (exponent == 0) return {1, 0};
  return c_polar(::pow(c_norm(a), exponent), c_arg(a) * exponent);
}
}

//@ c_powc
namespace rt {
template <class T> __device__ inline Complex<T> c_powc(Complex<T> a, Complex<T> exponent) {
  if (exponent.re == 0 && exponent.im == 0) return {1, 0};
  return c_exp(c_mul(exponent, c_ln(a)));
}
}

//@ c_sin c_cos c_tan c_sinh c_cosh c_tanh
namespace rt {
template <class T> __device__ inline Complex<T> c_sin(Complex<T> a) {
  Complex<T> turn = c_cis(a.re);
  return {turn.im * ::cosh(a.im), turn.re * ::sinh(a.im)};
}
template <class T> __device__ inline Complex<T> c_cos(Complex<T> a) {
  Complex<T> turn = c_cis(a.re);
  return {turn.re * ::cosh(a.im), -turn.im * ::sinh(a.im)};
}
template <class T> __device__ inline Complex<T> c_tan(Complex<T> a) {
  Complex<T> turn = c_cis(a.re + a.re);
  return c_unscale(Complex<T>{turn.im, ::sinh(a.im + a.im)}, turn.re + ::cosh(a.im + a.im));
}
template <class T> __device__ inline Complex<T> c_swap(Complex<T> a) { return {a.im, a.re}; }
template <class T> __device__ inline Complex<T> c_sinh(Complex<T> a) { return c_swap(c_sin(c_swap(a))); }
template <class T> __device__ inline Complex<T> c_cosh(Complex<T> a) { return c_conj(c_cos(c_swap(a))); }
template <class T> __device__ inline Complex<T> c_tanh(Complex<T> a) { return c_swap(c_tan(c_swap(a))); }
}

//@ c_asin c_acos c_atan
namespace rt {
template <class T> __device__ inline Complex<T> c_asin(Complex<T> a) {
  const Complex<T> one{1, 0}, i{0, 1}, minus_i{-T(0), -1};
  return c_mul(minus_i, c_ln(c_add(c_sqrt(c_sub(one, c_mul(a, a))), c_mul(i, a))));
}
template <class T> __device__ inline Complex<T> c_acos(Complex<T> a) {
  const Complex<T> one{1, 0}, i{0, 1}, minus_i{-T(0), -1};
  return c_mul(minus_i, c_ln(c_add(c_mul(i, c_sqrt(c_sub(one, c_mul(a, a)))), a)));
}
template <class T> __device__ inline Complex<T> c_atan(Complex<T> a) {
  if (a.re == 0 && ::fabs(a.im) == 1) return {0, a.im * infinity<T>()};
  const Complex<T> one{1, 0}, turned = c_mul(Complex<T>{0, 1}, a);
  return c_div(c_sub(c_ln(c_add(one, turned)), c_ln(c_sub(one, turned))), Complex<T>{0, 2});
}
}

//@ c_asinh c_acosh c_atanh
namespace rt {
template <class T> __device__ inline Complex<T> c_asinh(Complex<T> a) {
  return c_ln(c_add(a, c_sqrt(c_add(Complex<T>{1, 0}, c_mul(a, a)))));
}
template <class T> __device__ inline Complex<T> c_acosh(Complex<T> a) {
  const Complex<T> one{1, 0}, two{2, 0};
  return c_mul(two, c_ln(c_add(c_sqrt(c_div(c_add(a, one), two)), c_sqrt(c_div(c_sub(a, one), two)))));
}
template <class T> __device__ inline Complex<T> c_atanh(Complex<T> a) {
  if (::fabs(a.re) == 1 && a.im == 0) return {a.re * infinity<T>(), 0};
  const Complex<T> one{1, 0}, two{2, 0};
  return c_div(c_sub(c_ln(c_add(one, a)), c_ln(c_sub(one, a))), two);
}
}
