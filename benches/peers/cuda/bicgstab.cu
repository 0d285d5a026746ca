// Twenty BiCGStab iterations on a complex, periodic 7-point operator, as five launches each.
// The scalars stay on the GPU, so the host never waits between them.
#include <cmath>

#include "loops.cuh"

namespace {

constexpr int ITERATIONS = 20;

struct Scalars {
    Complex rho, alpha, omega, beta;
};

struct Solver {
    int bits, count;
    Complex *x, *r, *b, *p, *v, *s, *t;
    Scalars* scalars;
};

__host__ __device__ Complex right_side(int i) { return {sin(1e-3 * i * i), cos(3.0 * i)}; }

/// Row `i` of the operator on a cube of side `1 << bits`.
__device__ Complex apply(const Complex* u, int i, int bits) {
    Complex sum = Complex(8, 1) * u[i];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        int step = 1 << axis * bits, mask = ((1 << bits) - 1) * step, rest = i & ~mask;
        sum -= u[rest | ((i + step) & mask)] + u[rest | ((i - step) & mask)];
    }
    return sum;
}

void start(Solver at) {
    reduce<Sums<1>>(
        at.count,
        [=] __device__(int i, Sums<1>& sum) {
            Complex b = right_side(i);
            at.x[i] = 0;
            at.r[i] = at.b[i] = at.p[i] = b;
            sum[0] += squared_modulus(b);
        },
        [=] __device__(Sums<1> sum) { at.scalars->rho = sum[0]; });
}

void iterate(Solver at) {
    Scalars* scalars = at.scalars;
    reduce<Sums<2>>(
        at.count,
        [=] __device__(int i, Sums<2>& sums) {
            Complex b = at.b[i], v = apply(at.p, i, at.bits);
            at.v[i] = v;
            sums.add_complex(conj(b) * v);
        },
        [=] __device__(Sums<2> sums) { scalars->alpha = scalars->rho / sums.complex(); });
    for_each(at.count, [=] __device__(int i) { at.s[i] = at.r[i] - scalars->alpha * at.v[i]; });
    reduce<Sums<3>>(
        at.count,
        [=] __device__(int i, Sums<3>& sums) {
            Complex s = at.s[i], t = apply(at.s, i, at.bits);
            at.t[i] = t;
            sums.add_complex(conj(t) * s);
            sums[2] += squared_modulus(t);
        },
        [=] __device__(Sums<3> sums) { scalars->omega = sums.complex() / sums[2]; });
    reduce<Sums<2>>(
        at.count,
        [=] __device__(int i, Sums<2>& sums) {
            Complex s = at.s[i], r = s - scalars->omega * at.t[i];
            sums.add_complex(conj(at.b[i]) * r);
            at.x[i] += scalars->alpha * at.p[i] + scalars->omega * s;
            at.r[i] = r;
        },
        [=] __device__(Sums<2> sums) {
            scalars->beta = sums.complex() / scalars->rho * (scalars->alpha / scalars->omega);
            scalars->rho = sums.complex();
        });
    for_each(at.count, [=] __device__(int i) {
        at.p[i] = at.r[i] + scalars->beta * (at.p[i] - scalars->omega * at.v[i]);
    });
}

/// Recomputes a few thousand rows of `A x = b` on the host.
void expect_solution(const std::vector<Complex>& x, int side) {
    auto at = [&](int a, int b, int c) {
        return x[((a + side) % side * side + (b + side) % side) * side + (c + side) % side];
    };
    for (int sample = 0; sample < 4096; sample++) {
        int i = noise(sample) % x.size(), a = i / side / side, b = i / side % side, c = i % side;
        Complex neighbours = at(a - 1, b, c) + at(a + 1, b, c) + at(a, b - 1, c) + at(a, b + 1, c) +
                             at(a, b, c - 1) + at(a, b, c + 1);
        expect(abs(Complex(8, 1) * x[i] - neighbours - right_side(i)) < 1e-7, "A x = b");
    }
}

void run(int bits) {
    Solver at{bits, 1 << 3 * bits};
    for (Complex** vector : {&at.x, &at.r, &at.b, &at.p, &at.v, &at.s, &at.t}) {
        *vector = device_array<Complex>(at.count);
    }
    at.scalars = device_array<Scalars>(1);
    auto solve = [&] {
        for (int i = 0; i < ITERATIONS; i++) iterate(at);
        finish();
    };
    Timing timing = measure(solve, ITERATIONS, [&] { start(at); });
    expect_solution(download(at.x, at.count), 1 << bits);
    report("cuda", timing);
}

}  // namespace

void bicgstab_row() {
    for (int bits : {4, 6, 8}) cell("bicgstab", 1 << bits, [=] { run(bits); });
}
