// Usage: peers-cuda [ROW...]. With no row, runs them all.
#include <algorithm>
#include <cstdio>

#include "peers.cuh"

namespace {

struct Row {
    const char* name;
    void (*run)();
};

const Row ROWS[] = {
    {"device-copy", device_copy_row},
    {"floor", floor_row},
    {"tiny", tiny_row},
    {"max", max_row},
    {"stream", stream_rows},
    {"scan", scan_row},
    {"pack", pack_row},
    {"pack-masked", pack_masked_row},
    {"transfer", transfer_rows},
    {"permute", permute_row},
    {"permute57", permute57_row},
    {"sea-ice", sea_ice_row},
    {"bicgstab", bicgstab_row},
    {"dda", dda_row},
    {"descriptor", descriptor_row},
    {"jacobi", jacobi_row},
    {"cg", cg_row},
    {"ep", ep_row},
    {"histogram", histogram_row},
};

/// `stream-dot` selects the group `stream`.
bool selects(const std::string& argument, const std::string& row) {
    bool group = row == "stream" || row == "transfer";
    return argument == row || (group && argument.rfind(row + "-", 0) == 0);
}

}  // namespace

int main(int argc, char** argv) {
    if (cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) {
        fprintf(stderr, "cannot use the GPU: %s\n", cudaGetErrorString(error));
        return 1;
    }
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    printf("# device: %s\n", device.name);

    std::vector<std::string> arguments(argv + 1, argv + argc);
    for (const std::string& argument : arguments) {
        auto selected = [&](const Row& row) { return selects(argument, row.name); };
        if (std::none_of(std::begin(ROWS), std::end(ROWS), selected)) {
            printf("# no CUDA peer for the row %s\n", argument.c_str());
        }
    }
    for (const Row& row : ROWS) {
        auto selecting = [&](const std::string& argument) { return selects(argument, row.name); };
        if (arguments.empty() || std::any_of(arguments.begin(), arguments.end(), selecting)) {
            row.run();
        }
    }
}
