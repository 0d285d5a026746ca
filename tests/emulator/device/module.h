// What a compiled kernel module and the stand-in driver know of each other.
#pragma once

namespace __emulator {

enum class WarpOp { Sync, Shuffle, ShuffleUp, ShuffleDown, ShuffleXor, Ballot, All, Add, Min, Max, And, Or, Xor };

// One lane's part in a warp-wide operation. Signed values are sign-extended, so that one comparison serves all.
struct WarpRequest {
    WarpOp op;
    unsigned mask;
    long long value;
    unsigned operand;
    unsigned width;
};

// The calls that a kernel makes into the scheduler.
struct Services {
    // Returns how many threads passed a true predicate.
    unsigned (*sync_block)(bool predicate);
    long long (*sync_warp)(WarpRequest request);
    void (*sleep)();
    void (*fail)(const char* what, const char* file, unsigned line);
};

struct Kernel {
    const char* name;
    void (*run_thread)(void** parameters);
    unsigned max_threads;
    // Ends with a zero.
    const unsigned long* parameter_sizes;
};

struct Index {
    unsigned x, y, z;
};

// Each module exports one, as `__emulator_module`. The driver fills in the fields from `services` on.
struct Module {
    int architecture;
    int nvrtc_version;
    // Ends with a null name.
    const Kernel* kernels;
    // The module's .bss, which holds its `__shared__` variables and nothing else.
    char* shared_begin;
    char* shared_end;
    const Services* services;
    Index thread_index, block_index, block_size, grid_size;
};

}  // namespace __emulator
