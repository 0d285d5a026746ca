// What no program can go below: an answer from an empty kernel, and a barrier across the card.
#include <cooperative_groups.h>

#include "loops.cuh"

namespace {

constexpr int BARRIERS = 2000;

__global__ void post(volatile int* answer, int value) {
    follow_previous_kernel();
    *answer = value;
}

void time_answer() {
    volatile int* answer = pinned_value<int>();
    cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config{1, 1, 0, stream, &overlap, 1};
    int asked = *answer = 0;
    Timing timing = measure([&] {
        CHECK(cudaLaunchKernelEx(&config, post, answer, ++asked));
        for (long polls = 0; *answer != asked && polls < 1L << 32;) polls++;
    });
    expect(*answer == asked, "the kernel answers");
    report("cuda", timing, 0);
}

/// After each barrier, a thread reads what one of another block wrote before it.
__global__ void pass_along(int* values) {
    auto grid = cooperative_groups::this_grid();
    int count = grid.size(), own = grid.thread_rank(), value = 0;
    for (int turn = 0; turn < BARRIERS; turn++) {
        int* set = values + turn % 2 * count;
        set[own] = value + 1;
        grid.sync();
        value = set[(own + THREADS) % count];
    }
}

void time_barrier() {
    int blocks = multiprocessors(), count = blocks * THREADS;
    int* values = device_array<int>(2 * count);
    void* arguments[] = {&values};
    auto run = [&] {
        CHECK(cudaLaunchCooperativeKernel(pass_along, blocks, THREADS, arguments, 0, stream));
        finish();
    };
    Timing timing = measure(run, BARRIERS);
    expect_each(
        count, [=] __device__(int i) { return values[count + i] == BARRIERS; },
        "every turn saw the one before");
    report("cuda", timing, 0);
}

}  // namespace

void floor_row() {
    cell("floor", "answer", time_answer);
    cell("floor", "barrier", time_barrier);
}
