// The rows whose peer is a plain copy: transfers, the memory limit and the 57 permutations.
#include "loops.cuh"

namespace {

/// The extents of the 57 cases of TTC, as HPTT lists them (Springer, Su and Bientinesi).
/// A copy needs only their products.
// clang-format off
const std::vector<int> PERMUTATION_EXTENTS[] = {
    {7264, 7264}, {43408, 1216}, {1216, 43408},
    {368, 384, 384}, {2144, 64, 384}, {368, 64, 2307},
    {384, 384, 355}, {2320, 384, 59}, {384, 2320, 59},
    {384, 355, 384}, {2320, 59, 384}, {384, 59, 2320},
    {80, 96, 75, 96}, {464, 16, 75, 96}, {80, 16, 75, 582},
    {96, 75, 96, 75}, {608, 12, 96, 75}, {96, 12, 608, 75},
    {96, 75, 96, 75}, {608, 12, 96, 75}, {96, 12, 608, 75},
    {96, 96, 75, 75}, {608, 96, 12, 75}, {96, 608, 12, 75},
    {96, 75, 75, 96}, {608, 12, 75, 96}, {96, 12, 75, 608},
    {32, 48, 28, 28, 48}, {176, 8, 28, 28, 48}, {32, 8, 28, 28, 298},
    {48, 28, 28, 48, 28}, {352, 4, 28, 48, 28}, {48, 4, 28, 352, 28},
    {48, 28, 48, 28, 28}, {352, 4, 48, 28, 28}, {48, 4, 352, 28, 28},
    {48, 48, 28, 28, 28}, {352, 48, 4, 28, 28}, {48, 352, 4, 28, 28},
    {48, 28, 28, 28, 48}, {352, 4, 28, 28, 48}, {48, 4, 28, 28, 352},
    {16, 32, 15, 32, 15, 15}, {48, 10, 15, 32, 15, 15}, {16, 10, 15, 103, 15, 15},
    {32, 15, 15, 32, 15, 15}, {112, 5, 15, 32, 15, 15}, {32, 5, 15, 112, 15, 15},
    {32, 15, 32, 15, 15, 15}, {112, 5, 32, 15, 15, 15}, {32, 5, 112, 15, 15, 15},
    {32, 15, 15, 32, 15, 15}, {112, 5, 15, 32, 15, 15}, {32, 5, 15, 112, 15, 15},
    {32, 15, 15, 15, 15, 32}, {112, 5, 15, 15, 15, 32}, {32, 5, 15, 15, 15, 112},
};
// clang-format on

void copy_on_device(int words, int queued) {
    unsigned *from = device_array<unsigned>(words), *to = device_array<unsigned>(words);
    for_each(words, [=] __device__(int i) { from[i] = noise(i); });
    Timing timing = measure_queued(queued, [&] { copy_async(to, from, words); });
    expect_each(words, [=] __device__(int i) { return to[i] == noise(i); }, "the copy is exact");
    report("memcpy", timing, 2 * sizeof(unsigned) * words);
}

void transfer_up(int words) {
    std::vector<unsigned> host(words);
    for (int i = 0; i < words; i++) host[i] = noise(i);
    unsigned* device = device_array<unsigned>(words);
    Timing timing = measure_queued(1, [&] { copy_async(device, host.data(), words); });
    expect_each(words, [=] __device__(int i) { return device[i] == noise(i); }, "the data arrive");
    report("memcpy", timing, sizeof(unsigned) * words);
}

void transfer_down(int words) {
    std::vector<unsigned> host(words);
    unsigned* device = device_array<unsigned>(words);
    for_each(words, [=] __device__(int i) { device[i] = noise(i); });
    Timing timing = measure_queued(1, [&] { copy_async(host.data(), device, words); });
    int wrong = 0;
    for (int i = 0; i < words; i++) wrong += host[i] != noise(i);
    expect(wrong == 0, "the data arrive");
    report("memcpy", timing, sizeof(unsigned) * words);
}

}  // namespace

void device_copy_row() {
    constexpr int BYTES = 1 << 30;
    cell("device-copy", BYTES, [] { copy_on_device(BYTES / sizeof(unsigned), 10); });
}

void transfer_rows() {
    for (int bytes : {1 << 12, 1 << 16, 1 << 20, 1 << 24, 1 << 30}) {
        cell("transfer-up", bytes, [=] { transfer_up(bytes / sizeof(unsigned)); });
        cell("transfer-down", bytes, [=] { transfer_down(bytes / sizeof(unsigned)); });
    }
}

void permute57_row() {
    for (size_t index = 0; index < std::size(PERMUTATION_EXTENTS); index++) {
        int words = 1;
        for (int extent : PERMUTATION_EXTENTS[index]) words *= extent;
        cell("permute57", index, [=] { copy_on_device(words, 1); });
    }
}
