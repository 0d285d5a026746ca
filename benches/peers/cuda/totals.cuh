// What a reduction accumulates. Zero is the identity of each.
#pragma once

#include <cuda/std/complex>

using Complex = cuda::std::complex<double>;

template <int N>
struct Sums {
    static constexpr int COUNT = N;
    double values[N];

    __device__ static double combine(double a, double b) { return a + b; }
    __device__ double& operator[](int k) { return values[k]; }

    /// The first two sums can serve as one complex sum.
    __device__ void add_complex(Complex term) {
        values[0] += term.real();
        values[1] += term.imag();
    }
    __device__ Complex complex() const { return {values[0], values[1]}; }
};

/// The greatest of some non-negative numbers.
struct Greatest {
    static constexpr int COUNT = 1;
    double values[1];

    __device__ static double combine(double a, double b) { return fmax(a, b); }
    __device__ double& operator[](int k) { return values[k]; }
};

/// Unlike `cuda::std::norm`, this spends nothing on infinities.
__host__ __device__ inline double squared_modulus(Complex z) {
    return z.real() * z.real() + z.imag() * z.imag();
}
