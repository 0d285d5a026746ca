// What the rows that call CUB have in common.
#pragma once

#include "peers.cuh"

constexpr int PRIMITIVE_SIZES[] = {1000, 100'000, 1'000'000, 10'000'000, 1 << 28};

/// Sizes and allocates the scratch of `call(scratch, bytes)` once, and returns the call, ready.
template <class Call>
auto with_scratch(Call call) {
    size_t bytes = 0;
    CHECK(call(nullptr, bytes));
    void* scratch = device_array<char>(bytes + 1);  // A null pointer would ask for the size again.
    return [=]() mutable { CHECK(call(scratch, bytes)); };
}
