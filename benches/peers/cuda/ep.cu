// EP, class B, of the NAS Parallel Benchmarks: Gaussian pairs by the polar method.
#include "loops.cuh"
#include "npb_random.cuh"

namespace {

constexpr int BINS = 10, PAIRS_PER_CHUNK = 256;

/// The sums of X and Y, then the bins.
using Tally = Sums<2 + BINS>;

__device__ void tally_chunk(int chunk, Tally& tally) {
    NpbRandom random{271828183};
    random.skip(uint64_t{2 * PAIRS_PER_CHUNK} * chunk);
    int counts[BINS] = {};
    for (int pair = 0; pair < PAIRS_PER_CHUNK; pair++) {
        double p = 2 * random.next() - 1, q = 2 * random.next() - 1, t = p * p + q * q;
        if (t > 1) continue;
        double scale = sqrt(-2 * log(t) / t), x = p * scale, y = q * scale;
        tally[0] += x;
        tally[1] += y;
        int bin = fmax(fabs(x), fabs(y));
        // Indexing by `bin` would move the counts out of registers.
        for (int k = 0; k < BINS; k++) counts[k] += k == bin;
    }
    for (int k = 0; k < BINS; k++) tally[2 + k] += counts[k];
}

void run(int pairs, double sum_x, double sum_y) {
    Tally* result = pinned_value<Tally>();
    Timing timing = measure_queued(1, [&] {
        reduce<Tally>(
            pairs / PAIRS_PER_CHUNK,
            [] __device__(int chunk, Tally& tally) { tally_chunk(chunk, tally); },
            [=] __device__(Tally tally) { *result = tally; });
    });
    expect_close(result->values[0], sum_x, 1e-8, "the sum of X");
    expect_close(result->values[1], sum_y, 1e-8, "the sum of Y");
    double accepted = 0;
    for (int k = 0; k < BINS; k++) accepted += result->values[2 + k];
    expect_close(accepted / pairs, M_PI / 4, 1e-3, "the share of pairs in the bins");
    report("cuda", timing);
}

}  // namespace

void ep_row() {
    cell("ep", "B", [] { run(1 << 30, 40338.15542441498, -26606.69192809235); });
}
