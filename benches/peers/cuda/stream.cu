// The five kernels of BabelStream (University of Bristol HPC group), with 16-byte accesses.
#include "loops.cuh"

namespace {

constexpr double A = 0.1, B = 0.2, C = 0.7, SCALAR = 0.4;

struct Arrays {
    int pairs;
    double2 *a, *b, *c;

    size_t bytes_each() const { return pairs * sizeof(double2); }
};

Arrays filled(int count) {
    int pairs = count / 2;
    double2 *a = device_array<double2>(pairs), *b = device_array<double2>(pairs),
            *c = device_array<double2>(pairs);
    for_each(pairs, [=] __device__(int i) { a[i] = {A, A}, b[i] = {B, B}, c[i] = {C, C}; });
    return {pairs, a, b, c};
}

void expect_all(const double2* array, int pairs, double wanted) {
    auto close = [=] __device__(int i) {
        return fabs(array[i].x - wanted) + fabs(array[i].y - wanted) < 1e-15;
    };
    expect_each(pairs, close, "every element has the right value");
}

/// Times `body`, which fills `output` with `wanted` and touches `touched` arrays in all.
template <class Body>
void contend(Arrays v, int touched, const double2* output, double wanted, Body body) {
    Timing timing = measure_queued(1, [&] { for_each(v.pairs, body); });
    expect_all(output, v.pairs, wanted);
    report("cuda", timing, touched * v.bytes_each());
}

void copy(Arrays v) {
    contend(v, 2, v.c, A, [=] __device__(int i) { v.c[i] = v.a[i]; });
    Timing timing = measure_queued(1, [&] { copy_async(v.b, v.a, v.pairs); });
    expect_all(v.b, v.pairs, A);
    report("memcpy", timing, 2 * v.bytes_each());
}

void mul(Arrays v) {
    contend(v, 2, v.b, SCALAR * C, [=] __device__(int i) {
        double2 c = v.c[i];
        v.b[i] = {SCALAR * c.x, SCALAR * c.y};
    });
}

void add(Arrays v) {
    contend(v, 3, v.c, A + B, [=] __device__(int i) {
        double2 a = v.a[i], b = v.b[i];
        v.c[i] = {a.x + b.x, a.y + b.y};
    });
}

void triad(Arrays v) {
    contend(v, 3, v.a, B + SCALAR * C, [=] __device__(int i) {
        double2 b = v.b[i], c = v.c[i];
        v.a[i] = {b.x + SCALAR * c.x, b.y + SCALAR * c.y};
    });
}

void dot(Arrays v) {
    Mailbox mailbox;
    double total = 0;
    Timing timing = measure([&] {
        reduce<Sums<1>>(
            v.pairs,
            [=] __device__(int i, Sums<1>& sum) {
                double2 a = v.a[i], b = v.b[i];
                sum[0] += a.x * b.x + a.y * b.y;
            },
            [=] __device__(Sums<1> sum) { mailbox.post(sum[0]); });
        total = mailbox.take();
    });
    expect_close(total, A * B * 2 * v.pairs, 1e-9, "the dot product");
    report("cuda", timing, 2 * v.bytes_each());
}

}  // namespace

void stream_rows() {
    for (int count : {1 << 25, 1 << 28}) {
        cell("stream-copy", count, [=] { copy(filled(count)); });
        cell("stream-mul", count, [=] { mul(filled(count)); });
        cell("stream-add", count, [=] { add(filled(count)); });
        cell("stream-triad", count, [=] { triad(filled(count)); });
        cell("stream-dot", count, [=] { dot(filled(count)); });
    }
}
