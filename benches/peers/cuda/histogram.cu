// Counts 2^28 uniformly random values into bins.
#include <cub/device/device_histogram.cuh>

#include "loops.cuh"
#include "primitives.cuh"

namespace {

constexpr int COUNT = 1 << 28, SHARED_BINS = 256;

__host__ __device__ unsigned value_at(int i, unsigned bin_count) {
    return static_cast<unsigned long long>(noise(i)) * bin_count >> 32;
}

__device__ void count_into(unsigned* bins, const uint4* values) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT / 4;
         i += gridDim.x * blockDim.x) {
        uint4 four = values[i];
        for (unsigned value : {four.x, four.y, four.z, four.w}) atomicAdd(bins + value, 1);
    }
}

__global__ void count_in_global_memory(unsigned* bins, const uint4* values) {
    count_into(bins, values);
}

__global__ void count_in_shared_memory(unsigned* bins, const uint4* values) {
    static_assert(THREADS == SHARED_BINS);
    __shared__ unsigned own[SHARED_BINS];
    own[threadIdx.x] = 0;
    __syncthreads();
    count_into(own, values);
    __syncthreads();
    atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}

void run(unsigned bin_count) {
    unsigned *values = device_array<unsigned>(COUNT), *bins = device_array<unsigned>(bin_count);

    for_each(COUNT, [=] __device__(int i) { values[i] = value_at(i, bin_count); });
    std::vector<unsigned> wanted(bin_count);
    for (int i = 0; i < COUNT; i++) wanted[value_at(i, bin_count)]++;

    auto check_and_report = [&](const char* contender, Timing timing) {
        expect(download(bins, bin_count) == wanted, std::string(contender) + " counts every bin");
        report(contender, timing, sizeof(unsigned) * (COUNT + bin_count));
        clear(bins, bin_count);
    };

    auto kernel = bin_count == SHARED_BINS ? count_in_shared_memory : count_in_global_memory;
    int blocks = 8 * multiprocessors();
    auto by_hand = [&] {
        clear(bins, bin_count);
        kernel<<<blocks, THREADS, 0, stream>>>(bins, reinterpret_cast<const uint4*>(values));
    };
    check_and_report("cuda", measure_queued(1, by_hand));

    auto by_cub = with_scratch([=](void* scratch, size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, values, bins, bin_count + 1, 0u,
                                                   bin_count, COUNT, stream);
    });
    check_and_report("cub", measure_queued(1, by_cub));
}

}  // namespace

void histogram_row() {
    for (unsigned bins : {SHARED_BINS, 1'000'000}) cell("histogram", bins, [=] { run(bins); });
}
