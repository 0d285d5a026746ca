// Devices, contexts, streams, events and errors. All work runs at the call, so nothing ever has to wait.
#include <pthread.h>

#include <chrono>
#include <cstring>

#include "driver.h"

Counters counters;

namespace {

constexpr int MAX_DEVICES = 16;
constexpr int MAX_NESTING = 16;

Context contexts[MAX_DEVICES];
std::atomic<bool> initialised, forked;
thread_local Context* context_stack[MAX_NESTING];
thread_local int nesting;

struct Event {
    Context* context;
    std::atomic<std::chrono::steady_clock::time_point> recorded;
};

Result started() { return initialised && !forked ? SUCCESS : NOT_INITIALIZED; }

Result exists(int device) {
    TRY(started());
    return device >= 0 && device < settings().devices ? SUCCESS : INVALID_DEVICE;
}

Result alive(Context* context) {
    TRY(started());
    return !context ? INVALID_CONTEXT : context->lost ? ILLEGAL_ADDRESS : SUCCESS;
}

// The null, legacy and per-thread streams are the handles 0, 1 and 2, and mean the current context.
Context* context_of(Stream* stream) { return uintptr_t(stream) <= 2 ? current_context() : stream->context; }

}  // namespace

const Settings& settings() {
    static const Settings settings;
    return settings;
}

int Context::ordinal() const { return this - contexts; }
Context* current_context() { return context_stack[nesting]; }
Result usable() { return alive(current_context()); }

Result usable(Stream* stream) {
    TRY(usable());
    return context_of(stream) == current_context() ? SUCCESS : INVALID_HANDLE;
}

EXPORT uint64_t emulator_counter(const char* wanted) {
#define X(name) \
    if (strcmp(wanted, #name) == 0) return counters.name;
    COUNTERS(X)
#undef X
    die("there is no counter `%s`", wanted);
}

EXPORT Result cuGetErrorName(int error, const char** out) {
    if (error == SUCCESS) return *out = "CUDA_SUCCESS", SUCCESS;
#define X(name, code, text) \
    if (error == code) return *out = "CUDA_ERROR_" #name, SUCCESS;
    RESULTS(X)
#undef X
    return *out = nullptr, INVALID_VALUE;
}

EXPORT Result cuGetErrorString(int error, const char** out) {
    if (error == SUCCESS) return *out = "no error", SUCCESS;
#define X(name, code, text) \
    if (error == code) return *out = text, SUCCESS;
    RESULTS(X)
#undef X
    return *out = nullptr, INVALID_VALUE;
}

EXPORT Result cuInit(unsigned) {
    if (settings().devices > MAX_DEVICES) die("EMULATOR_DEVICES is at most %d", MAX_DEVICES);
    if (settings().devices == 0) return NO_DEVICE;
    if (!initialised.exchange(true)) pthread_atfork(nullptr, nullptr, [] { forked = true; });
    return started();
}

EXPORT Result cuDriverGetVersion(int* version) { return *version = settings().driver.number(), SUCCESS; }
EXPORT Result cuDeviceGetCount(int* count) { return *count = settings().devices, started(); }
EXPORT Result cuDeviceGet(int* device, int ordinal) { return *device = ordinal, exists(ordinal); }
EXPORT Result cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = settings().memory, exists(device); }
EXPORT Result cuDeviceGetUuid_v2(char* uuid, int device) { return memset(uuid, device + 1, 16), exists(device); }
EXPORT Result cuDeviceCanAccessPeer(int* can, int device, int) { return *can = 0, exists(device); }

EXPORT Result cuDeviceGetName(char* name, int size, int device) {
    snprintf(name, size, "Emulated GPU %d", device);
    return exists(device);
}

EXPORT Result cuDeviceGetAttribute(int* value, int attribute, int device) {
    const struct {
        int attribute, value;
    } table[] = {
        {1, MAX_THREADS_PER_BLOCK},
        {2, MAX_THREADS_PER_BLOCK},  // MAX_BLOCK_DIM_X
        {5, INT32_MAX},              // MAX_GRID_DIM_X
        {8, 48 << 10},               // MAX_SHARED_MEMORY_PER_BLOCK
        {10, 32},                    // WARP_SIZE
        {12, 64 << 10},              // MAX_REGISTERS_PER_BLOCK
        {13, 1'000'000},             // CLOCK_RATE
        {16, int(settings().multiprocessors)},
        {17, 0},          // KERNEL_EXEC_TIMEOUT
        {18, 0},          // INTEGRATED
        {19, 1},          // CAN_MAP_HOST_MEMORY
        {20, 0},          // COMPUTE_MODE
        {33, device},     // PCI_BUS_ID
        {36, 1'000'000},  // MEMORY_CLOCK_RATE
        {37, 64},         // GLOBAL_MEMORY_BUS_WIDTH
        {38, 1 << 20},    // L2_CACHE_SIZE
        {39, 2048},       // MAX_THREADS_PER_MULTIPROCESSOR
        {40, 2},          // ASYNC_ENGINE_COUNT
        {41, 1},          // UNIFIED_ADDRESSING
        {75, settings().capability.major},
        {76, settings().capability.minor},
        {81, 228 << 10},  // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
        {82, 64 << 10},   // MAX_REGISTERS_PER_MULTIPROCESSOR
        {91, 1},          // CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
        {95, 1},          // COOPERATIVE_LAUNCH
        {97, 227 << 10},  // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        {106, BLOCKS_PER_MULTIPROCESSOR},
        {115, 1},  // MEMORY_POOLS_SUPPORTED
    };
    for (auto entry : table) {
        if (entry.attribute == attribute) return *value = entry.value, exists(device);
    }
    die("device attribute %d is not emulated", attribute);
}

EXPORT Result cuDevicePrimaryCtxRetain(Context** context, int device) {
    TRY(exists(device));
    return *context = &contexts[device], SUCCESS;
}
EXPORT Result cuDevicePrimaryCtxRelease_v2(int device) { return exists(device); }
EXPORT Result cuDevicePrimaryCtxSetFlags_v2(int device, unsigned) { return exists(device); }
EXPORT Result cuCtxGetCurrent(Context** context) { return *context = current_context(), started(); }
EXPORT Result cuCtxSetCurrent(Context* context) { return context_stack[nesting] = context, started(); }
EXPORT Result cuCtxSynchronize() { return usable(); }
EXPORT Result cuCtxSetFlags(unsigned) { return usable(); }
EXPORT Result cuCtxSetLimit(int, size_t) { return usable(); }

EXPORT Result cuCtxPushCurrent_v2(Context* context) {
    if (nesting + 1 == MAX_NESTING) return OUT_OF_MEMORY;
    return context_stack[++nesting] = context, started();
}

EXPORT Result cuCtxPopCurrent_v2(Context** context) {
    if (nesting == 0) return INVALID_CONTEXT;
    if (context) *context = current_context();
    return nesting--, started();
}

EXPORT Result cuCtxGetDevice(int* device) {
    TRY(usable());
    return *device = current_context()->ordinal(), SUCCESS;
}

EXPORT Result cuStreamCreate(Stream** stream, unsigned) {
    TRY(usable());
    return *stream = new Stream{current_context()}, SUCCESS;
}
EXPORT Result cuStreamCreateWithPriority(Stream** stream, unsigned flags, int) { return cuStreamCreate(stream, flags); }
EXPORT Result cuStreamSynchronize(Stream* stream) { return alive(context_of(stream)); }
EXPORT Result cuStreamQuery(Stream* stream) { return alive(context_of(stream)); }
EXPORT Result cuStreamWaitEvent(Stream* stream, Event*, unsigned) { return alive(context_of(stream)); }
EXPORT Result cuStreamIsCapturing(Stream* stream, int* status) { return *status = 0, alive(context_of(stream)); }

EXPORT Result cuStreamDestroy_v2(Stream* stream) {
    Result result = alive(stream->context);
    delete stream;
    return result;
}

EXPORT Result cuLaunchHostFunc(Stream* stream, void (*function)(void*), void* data) {
    TRY(usable(stream));
    return function(data), SUCCESS;
}

EXPORT Result cuEventCreate(Event** event, unsigned) {
    TRY(usable());
    return *event = new Event{current_context(), {}}, SUCCESS;
}
EXPORT Result cuEventSynchronize(Event* event) { return alive(event->context); }
EXPORT Result cuEventQuery(Event* event) { return alive(event->context); }

EXPORT Result cuEventRecord(Event* event, Stream* stream) {
    TRY(alive(context_of(stream)));
    if (event->context != context_of(stream)) return INVALID_HANDLE;
    return event->recorded = std::chrono::steady_clock::now(), SUCCESS;
}

EXPORT Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
    *milliseconds = std::chrono::duration<float, std::milli>(end->recorded.load() - start->recorded.load()).count();
    return alive(end->context);
}
EXPORT Result cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end) {
    return cuEventElapsedTime(milliseconds, start, end);
}

EXPORT Result cuEventDestroy_v2(Event* event) {
    Result result = alive(event->context);
    delete event;
    return result;
}
