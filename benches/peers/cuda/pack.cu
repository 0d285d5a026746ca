// Keeps 30% of n integers, in order, and brings their number to the host.
#include <cub/device/device_select.cuh>

#include "loops.cuh"
#include "primitives.cuh"

namespace {

/// Items ascend, which makes their order easy to check. The lowest bit says which to keep.
__host__ __device__ int item(int i) { return 2 * i + (noise(i) % 10 < 3); }

struct IsOdd {
    __host__ __device__ bool operator()(int value) const { return value & 1; }
};

/// Decides by a mask, or else by the item.
void run(int count, bool masked) {
    int *x = device_array<int>(count), *packed = device_array<int>(count);
    int *on_device = device_array<int>(1), *kept = pinned_value<int>();
    bool* mask = device_array<bool>(count);
    for_each(count, [=] __device__(int i) { x[i] = item(i), mask[i] = IsOdd{}(item(i)); });
    int wanted = 0;
    for (int i = 0; i < count; i++) wanted += IsOdd{}(item(i));

    auto contend = [&](const char* contender, int* counter) {
        auto select = with_scratch([=](void* scratch, size_t& bytes) {
            if (masked) {
                return cub::DeviceSelect::Flagged(scratch, bytes, x, mask, packed, counter, count,
                                                  stream);
            }
            return cub::DeviceSelect::If(scratch, bytes, x, packed, counter, count, IsOdd{},
                                         stream);
        });
        *kept = 0;
        clear(packed, count);
        Timing timing = measure([&] {
            select();
            if (counter != kept) copy_async(kept, counter, 1);
            finish();
        });
        expect(*kept == wanted, "the count is right");
        auto in_order = [=] __device__(int k) {
            int value = packed[k];
            return IsOdd{}(value) && value == item(value / 2) && (k == 0 || packed[k - 1] < value);
        };
        expect_each(wanted, in_order, "the kept items come in order");
        report(contender, timing, (sizeof(int) + masked) * count + sizeof(int) * wanted);
    };
    contend("cub", on_device);
    contend("cub-mapped", kept);
}

}  // namespace

void pack_row() {
    for (int count : PRIMITIVE_SIZES) cell("pack", count, [=] { run(count, false); });
}

void pack_masked_row() {
    for (int count : PRIMITIVE_SIZES) cell("pack-masked", count, [=] { run(count, true); });
}
