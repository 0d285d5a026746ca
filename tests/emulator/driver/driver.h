// The state that the parts of the stand-in driver share.
#pragma once

#include "../common.h"

#define RESULTS(X)                                                                \
    X(INVALID_VALUE, 1, "invalid argument")                                       \
    X(OUT_OF_MEMORY, 2, "out of memory")                                          \
    X(NOT_INITIALIZED, 3, "initialization error")                                 \
    X(NO_DEVICE, 100, "no CUDA-capable device is detected")                       \
    X(INVALID_DEVICE, 101, "invalid device ordinal")                              \
    X(INVALID_IMAGE, 200, "device kernel image is invalid")                       \
    X(INVALID_CONTEXT, 201, "invalid device context")                             \
    X(NO_BINARY_FOR_GPU, 209, "no kernel image is available for execution on the device") \
    X(UNSUPPORTED_PTX_VERSION, 222, "the provided PTX was compiled with an unsupported toolchain") \
    X(INVALID_HANDLE, 400, "invalid resource handle")                             \
    X(NOT_FOUND, 500, "named symbol not found")                                   \
    X(ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")           \
    X(HOST_MEMORY_ALREADY_REGISTERED, 712, "part or all of the requested memory range is already mapped") \
    X(HOST_MEMORY_NOT_REGISTERED, 713, "pointer does not correspond to a registered memory region") \
    X(COOPERATIVE_LAUNCH_TOO_LARGE, 720, "too many blocks in cooperative launch") \
    X(NOT_SUPPORTED, 801, "operation not supported")

enum Result {
    SUCCESS = 0,
#define X(name, code, text) name = code,
    RESULTS(X)
#undef X
};

#define TRY(call) \
    if (Result result = (call)) return result

constexpr int BLOCKS_PER_MULTIPROCESSOR = 2;
constexpr unsigned MAX_THREADS_PER_BLOCK = 1024;
// What memory holds before it is written.
constexpr unsigned char GARBAGE = 0xcd;

// The environment variables of README.md.
struct Settings {
    int devices = number_setting("EMULATOR_DEVICES", 2);
    unsigned multiprocessors = number_setting("EMULATOR_MULTIPROCESSORS", 2);
    uint64_t memory = number_setting("EMULATOR_MEMORY", 4ull << 30);
    Version driver = version_setting("EMULATOR_DRIVER_VERSION", {13, 0});
    Version capability = version_setting("EMULATOR_COMPUTE_CAPABILITY", {9, 0});
    uint64_t lose_context_at_launch = number_setting("EMULATOR_LOSE_CONTEXT_AT_LAUNCH", 0);
    uint64_t flip_in_upload = number_setting("EMULATOR_FLIP_IN_UPLOAD", 0);
    uint64_t flip_after_launch = number_setting("EMULATOR_FLIP_AFTER_LAUNCH", 0);
    uint64_t flip_pointer = number_setting("EMULATOR_FLIP_POINTER", 1);
};
const Settings& settings();

#define COUNTERS(X) X(allocations) X(live_bytes) X(host_allocations) X(live_host_bytes) X(launches) X(uploads) X(downloads)

struct Counters {
#define X(name) std::atomic<uint64_t> name;
    COUNTERS(X)
#undef X
};
extern Counters counters;

// A device and its primary context are one object.
struct Context {
    std::atomic<uint64_t> used_bytes;
    std::atomic<bool> lost;

    int ordinal() const;
};

struct Stream {
    Context* context;
};

Context* current_context();
// Whether the calling thread has a context that works.
Result usable();
// As `usable`, and whether `stream` belongs to that context.
Result usable(Stream* stream);
// The context whose device memory holds `address`, or null.
Context* owner_of(uintptr_t address);
