// The generator of the NAS Parallel Benchmarks: x <- 5^13 x mod 2^46.
#pragma once

#include <cstdint>

struct NpbRandom {
    static constexpr uint64_t MULTIPLIER = 1220703125, MASK = (uint64_t{1} << 46) - 1;
    uint64_t state;

    __host__ __device__ double next() {
        state = state * MULTIPLIER & MASK;
        return state * 0x1p-46;
    }

    __host__ __device__ void skip(uint64_t draws) {
        for (uint64_t power = MULTIPLIER; draws; draws /= 2, power *= power) {
            if (draws % 2) state = state * power & MASK;
        }
    }
};
