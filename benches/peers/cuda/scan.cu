// An inclusive sum of n unsigned integers.
#include <cub/device/device_scan.cuh>

#include "loops.cuh"
#include "primitives.cuh"

namespace {

void run(int count) {
    unsigned *x = device_array<unsigned>(count), *sums = device_array<unsigned>(count);
    for_each(count, [=] __device__(int i) { x[i] = noise(i) % 8; });
    auto scan = with_scratch([=](void* scratch, size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, x, sums, count, stream);
    });
    Timing timing = measure_queued(10, scan);
    expect_each(
        count, [=] __device__(int i) { return sums[i] == (i ? sums[i - 1] : 0) + x[i]; },
        "each sum is the one before plus an item");
    report("cub", timing, 2 * sizeof(unsigned) * count);
}

}  // namespace

void scan_row() {
    for (int count : PRIMITIVE_SIZES) cell("scan", count, [=] { run(count); });
}
