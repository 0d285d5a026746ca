// A loop as one launch, tuned as an expert would: consecutive launches overlap (programmatic
// dependent launch), and a reduction ends in its own kernel, so its result can stay on the GPU.
#pragma once

#include <algorithm>

#include "peers.cuh"
#include "totals.cuh"

constexpr int THREADS = 256;
constexpr int MOST_BLOCKS = 2048;
constexpr int MOST_TOTALS = 12;

/// Lets the next kernel start, then waits until the previous one's writes are visible.
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

template <class Kernel, class... Arguments>
void launch_overlapped(Kernel kernel, int blocks, int threads, Arguments... arguments) {
    cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config{dim3(blocks), dim3(threads), 0, stream, &overlap, 1};
    CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <class Body>
__global__ void for_each_kernel(int count, Body body) {
    follow_previous_kernel();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) body(i);
}

/// Runs `body(i)` for each `i` below `count`, a thread each.
template <class Body>
void for_each(int count, Body body, int threads = THREADS) {
    if (count == 0) return;
    launch_overlapped(for_each_kernel<Body>, (count + threads - 1) / threads, threads, count, body);
}

/// The result is valid in the block's first thread.
template <class Totals>
__device__ Totals fold_block(Totals totals) {
    __shared__ Totals of_warp[THREADS / 32];
    auto fold_lanes = [&](int lanes) {
        for (double& value : totals.values) {
            for (int step = lanes / 2; step; step /= 2) {
                value = Totals::combine(value, __shfl_xor_sync(~0u, value, step));
            }
        }
    };
    fold_lanes(32);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = totals;
    __syncthreads();
    totals = of_warp[threadIdx.x % (THREADS / 32)];
    fold_lanes(THREADS / 32);
    return totals;
}

static __device__ volatile double partials[MOST_TOTALS][MOST_BLOCKS];
static __device__ unsigned blocks_done;

template <class Totals, class Body, class Conclude>
__global__ void __launch_bounds__(THREADS) reduce_kernel(int count, Body body, Conclude conclude) {
    static_assert(Totals::COUNT <= MOST_TOTALS);
    follow_previous_kernel();
    Totals totals{};
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS) {
        body(i, totals);
    }
    totals = fold_block(totals);

    __shared__ bool last;
    if (threadIdx.x == 0) {
        for (int k = 0; k < Totals::COUNT; k++) partials[k][blockIdx.x] = totals[k];
        __threadfence();
        last = atomicInc(&blocks_done, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (!last) return;

    totals = {};
    for (int block = threadIdx.x; block < gridDim.x; block += THREADS) {
        for (int k = 0; k < Totals::COUNT; k++) {
            totals[k] = Totals::combine(totals[k], partials[k][block]);
        }
    }
    totals = fold_block(totals);
    if (threadIdx.x == 0) conclude(totals);
}

/// Runs `body(i, totals)` for each `i` below `count`, then `conclude(totals)` on one GPU thread.
template <class Totals, class Body, class Conclude>
void reduce(int count, Body body, Conclude conclude) {
    auto kernel = reduce_kernel<Totals, Body, Conclude>;
    static const int resident_blocks = [&] {
        int each;
        CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, THREADS, 0));
        return std::min(each * multiprocessors(), MOST_BLOCKS);
    }();
    int blocks = std::clamp((count + THREADS - 1) / THREADS, 1, resident_blocks);
    launch_overlapped(kernel, blocks, THREADS, count, body, conclude);
}

template <class Predicate>
struct Refute {
    Predicate holds;
    bool* failed;
    __device__ void operator()(int i) const {
        if (!holds(i)) *failed = true;
    }
};

/// Checks `holds(i)` on the GPU for each `i` below `count`.
template <class Predicate>
void expect_each(int count, Predicate holds, const std::string& claim) {
    bool* failed = pinned_value<bool>();
    for_each(count, Refute<Predicate>{holds, failed});
    finish();
    expect(!*failed, claim);
}
