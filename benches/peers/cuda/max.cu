// The greatest of n integers, brought to the host.
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include <climits>
#include <cub/device/device_reduce.cuh>

#include "loops.cuh"
#include "primitives.cuh"

namespace {

/// Spares Thrust a `cudaMalloc` and a `cudaFree` in every call.
struct ReusedScratch {
    using value_type = char;
    static constexpr size_t BYTES = 1 << 20;
    char* scratch = device_array<char>(BYTES);

    char* allocate(size_t bytes) {
        if (bytes > BYTES) throw std::bad_alloc();
        return scratch;
    }
    void deallocate(char*, size_t) {}
};

void run(int count) {
    constexpr int PLANTED = 1 << 30;
    int *x = device_array<int>(count), *on_device = device_array<int>(1);
    int* result = pinned_value<int>();
    for_each(count, [=] __device__(int i) { x[i] = i == count / 3 ? PLANTED : noise(i) >> 2; });

    auto contend = [&](const char* contender, const std::function<void()>& find) {
        *result = 0;
        Timing timing = measure(find);
        expect(*result == PLANTED, std::string(contender) + " finds the maximum");
        report(contender, timing, count * sizeof(int));
    };
    auto cub_into = [&](int* out) {
        return with_scratch([=](void* scratch, size_t& bytes) {
            return cub::DeviceReduce::Max(scratch, bytes, x, out, count, stream);
        });
    };

    auto into_device = cub_into(on_device);
    auto into_host = cub_into(result);
    contend("cub", [&] {
        into_device();
        copy_async(result, on_device, 1);
        finish();
    });
    contend("cub-mapped", [&] {
        into_host();
        finish();
    });
    ReusedScratch allocator;
    contend("thrust", [&] {
        auto policy = thrust::cuda::par_nosync(allocator).on(stream);
        *result = thrust::reduce(policy, x, x + count, INT_MIN, cuda::maximum<int>());
    });
}

}  // namespace

void max_row() {
    for (int count : PRIMITIVE_SIZES) cell("max", count, [=] { run(count); });
}
