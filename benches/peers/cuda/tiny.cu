// The cost of a launch: a triad on 1000 floats.
#include <cuda.h>

#include "loops.cuh"

namespace {

constexpr int COUNT = 1000, BLOCKS = (COUNT + THREADS - 1) / THREADS, QUEUED = 500;

__global__ void triad(float* a, const float* b, const float* c) {
    follow_previous_kernel();
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < COUNT) a[i] = b[i] + 3 * c[i];
}

/// Goes straight to the driver, with everything prepared beforehand.
Timing time_bare_launch(float* a, float* b, float* c) {
    decltype(&cuLaunchKernelEx) launch = nullptr;
    CHECK(cudaGetDriverEntryPointByVersion("cuLaunchKernelEx", reinterpret_cast<void**>(&launch),
                                           12000, cudaEnableDefault));
    expect(launch != nullptr, "the driver has cuLaunchKernelEx");
    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(triad)));

    CUlaunchAttribute overlap{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    overlap.value.programmaticStreamSerializationAllowed = 1;
    CUlaunchConfig config{BLOCKS, 1, 1, THREADS, 1, 1, 0, stream, &overlap, 1};
    void* arguments[] = {&a, &b, &c};
    return measure_queued(QUEUED, [&] { CHECK(launch(&config, function, arguments, nullptr)); });
}

void run() {
    float *a = device_array<float>(COUNT), *b = device_array<float>(COUNT),
          *c = device_array<float>(COUNT);
    for_each(COUNT, [=] __device__(int i) { b[i] = i, c[i] = 2 * i + 1; });
    auto check_and_report = [&](const char* contender, Timing timing) {
        expect_each(COUNT, [=] __device__(int i) { return a[i] == 7 * i + 3; }, "a = b + 3c");
        report(contender, timing, 3 * COUNT * sizeof(float));
        clear(a, COUNT);
    };
    check_and_report("bare-launch", time_bare_launch(a, b, c));
    auto launch = [&] { triad<<<BLOCKS, THREADS, 0, stream>>>(a, b, c); };
    check_and_report("cuda", measure_queued(QUEUED, launch));
}

}  // namespace

void tiny_row() { cell("tiny", COUNT, run); }
