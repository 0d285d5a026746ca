// The compaction cycle of sc_icedyn (a-v-medvedev/low_latency_cuda), in its author's tuned form:
// one selection, then twenty launches each of gather, compute and scatter.
#include <thrust/iterator/counting_iterator.h>

#include <cmath>
#include <cub/device/device_select.cuh>
#include <utility>

#include "loops.cuh"
#include "primitives.cuh"

namespace {

constexpr int FIELDS = 10, REPEATS = 20, CYCLES = 10;
constexpr double THRESHOLD = 100000;

struct Fields {
    double* z[FIELDS];
};

struct HasIce {
    const double* x;
    __device__ bool operator()(int p) const { return x[p] > THRESHOLD; }
};

/// The original's input: runs of Fibonacci numbers, restarted at Fibonacci intervals.
std::vector<double> generate_ice(int cells) {
    std::vector<double> x(cells);
    long period = 8, last_period = 5, value = 1, last_value = 1;
    for (int q = 1; q <= cells; q++) {
        if (q % period == 0) {
            last_period = std::exchange(period, period + last_period);
            value = last_value = 1;
        }
        if (value > period) {
            value = last_value = 1;
        } else {
            last_value = std::exchange(value, value + last_value);
        }
        x[q - 1] = value;
    }
    return x;
}

__host__ __device__ double grown(double z1, double z2, double z3, double z10, double t1, double t2,
                                 double t3) {
    return trunc(z10 + z10 / z2 + z3 * exp(-t1 / 10) + z1 * exp(-t2 / 10) * sqrt(t3));
}

void work_on_ice(int count, const int* index, double* y, Fields fields) {
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for_each(count, [=] __device__(int k) {
            double value = y[index[k]];
            for (double* z : fields.z) z[k] = value;
        });
    }
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for_each(count, [=] __device__(int k) {
            auto& z = fields.z;
            double t1 = 1, t2 = 2, t3 = 3;
            if (k > 0) {
                t1 = z[3][k] / z[4][k - 1];
                t2 = z[5][k] / z[6][k - 1];
                t3 = 3 * z[7][k] / z[8][k - 1];
            }
            z[9][k] = grown(z[0][k], z[1][k], z[2][k], z[9][k], t1, t2, t3);
        });
    }
    // Of the ten stores to a cell only the last survives, and an optimiser keeps only that one.
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for_each(count, [=] __device__(int k) { y[index[k]] = fields.z[FIELDS - 1][k]; });
    }
}

std::vector<double> cycle_on_host(const std::vector<double>& x, std::vector<double> y) {
    double before = 0;
    for (size_t p = 0; p < x.size(); p++) {
        if (x[p] <= THRESHOLD) continue;
        double z = y[p], t1 = before ? z / before : 1, t2 = before ? t1 : 2,
               t3 = before ? 3 * z / before : 3;
        for (int repeat = 0; repeat < REPEATS; repeat++) y[p] = grown(z, z, z, y[p], t1, t2, t3);
        before = z;
    }
    return y;
}

void run(int width, int height, int ice_cells) {
    int cells = width * height;
    std::vector<double> host_x = generate_ice(cells), host_y(cells);
    for (int p = 0; p < cells; p++) host_y[p] = p / width + 1;
    double *x = upload(host_x), *y = upload(host_y), *first_y = upload(host_y);
    int *index = device_array<int>(cells), *count = pinned_value<int>();
    Fields fields;
    for (double*& z : fields.z) z = device_array<double>(cells);

    auto select = with_scratch([=](void* scratch, size_t& bytes) {
        return cub::DeviceSelect::If(scratch, bytes, thrust::counting_iterator<int>(0), index,
                                     count, cells, HasIce{x}, stream);
    });
    auto cycle = [&] {
        select();
        finish();
        work_on_ice(*count, index, y, fields);
    };

    cycle();
    expect(*count == ice_cells, "the number of ice cells is the reference's");
    std::vector<double> found = download(y, cells), wanted = cycle_on_host(host_x, host_y);
    // A last-place difference in `exp` can move a truncation by one.
    auto close = [](double a, double b) { return std::abs(a - b) <= 1e-3 * b; };
    expect(std::equal(found.begin(), found.end(), wanted.begin(), close), "y matches the host's");

    auto cycles = [&] {
        for (int i = 0; i < CYCLES; i++) cycle();
        finish();
    };
    report("cuda", measure(cycles, CYCLES, [&] { copy_async(y, first_y, cells); }));
}

}  // namespace

void sea_ice_row() {
    cell("sea-ice", "364x526", [] { run(364, 526, 12497); });
    cell("sea-ice", "524x704", [] { run(524, 704, 39191); });
    cell("sea-ice", "999x1899", [] { run(999, 1899, 381629); });
}
