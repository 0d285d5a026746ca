// Allocation and copies. Each allocation is a mapping of its own that ends at an inaccessible page:
//
//     | red zone | the bytes asked for | red zone, up to the alignment | inaccessible page |
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "driver.h"

namespace {

constexpr size_t PAGE = 4096, ALIGNMENT = 256;
// Only this much at each end of an allocation starts as garbage, so that a huge one commits few pages.
constexpr size_t GARBAGE_BYTES = 16 << 20;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

struct Allocation {
    size_t size;
    // Null for pinned host memory.
    Context* owner;
    // Null for memory that the host registered.
    unsigned char *mapping, *guard;
};

std::mutex lock;
// Never destroyed, since other threads may still call in while the process exits.
auto& allocations = *new std::map<unsigned char*, Allocation>;

const Allocation* find(const void* address, size_t size) {
    auto* start = static_cast<unsigned char*>(const_cast<void*>(address));
    auto after = allocations.upper_bound(start);
    if (after == allocations.begin()) return nullptr;
    auto& [base, allocation] = *std::prev(after);
    return size <= allocation.size && size_t(start - base) <= allocation.size - size ? &allocation : nullptr;
}

Result accessible(const void* address, size_t size) {
    std::lock_guard held(lock);
    return size == 0 || find(address, size) ? SUCCESS : INVALID_VALUE;
}

Result allocate(void** out, size_t size, Context* owner) {
    if (size == 0) return INVALID_VALUE;
    std::unique_lock held(lock);
    if (owner ? size > settings().memory - owner->used_bytes : size > SIZE_MAX / 2) return OUT_OF_MEMORY;
    size_t padded = round_up(size, ALIGNMENT), length = round_up(padded + ALIGNMENT, PAGE);
    void* pages = mmap(nullptr, length + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return OUT_OF_MEMORY;
    unsigned char *mapping = static_cast<unsigned char*>(pages), *guard = mapping + length;
    allocations[guard - padded] = {size, owner, mapping, guard};
    if (owner) owner->used_bytes += size;
    held.unlock();

    mprotect(guard, PAGE, PROT_NONE);
    size_t filled = std::min(length, GARBAGE_BYTES);
    memset(mapping, GARBAGE, filled);
    if (filled < length) memset(guard - filled, GARBAGE, filled);
    (owner ? counters.allocations : counters.host_allocations)++;
    (owner ? counters.live_bytes : counters.live_host_bytes) += size;
    return *out = guard - padded, SUCCESS;
}

Result release(void* address, bool on_device) {
    TRY(usable());
    if (!address) return SUCCESS;
    std::lock_guard held(lock);
    auto found = allocations.find(static_cast<unsigned char*>(address));
    if (found == allocations.end() || !found->second.mapping || bool(found->second.owner) != on_device) {
        return INVALID_VALUE;
    }
    auto [size, owner, mapping, guard] = found->second;
    auto written = [](unsigned char byte) { return byte != GARBAGE; };
    if (std::any_of(mapping, found->first, written)) die("a write before an allocation of %zu bytes", size);
    if (std::any_of(found->first + size, guard, written)) die("a write past an allocation of %zu bytes", size);
    munmap(mapping, guard + PAGE - mapping);
    allocations.erase(found);
    if (owner) owner->used_bytes -= size;
    (owner ? counters.live_bytes : counters.live_host_bytes) -= size;
    return SUCCESS;
}

template <class T>
Result fill(T* to, T value, size_t count, Stream* stream) {
    TRY(usable(stream));
    TRY(accessible(to, count * sizeof(T)));
    if (uintptr_t(to) % sizeof(T) != 0) return INVALID_VALUE;
    return std::fill_n(to, count, value), SUCCESS;
}

}  // namespace

Context* owner_of(uintptr_t address) {
    std::lock_guard held(lock);
    const Allocation* allocation = find(reinterpret_cast<void*>(address), 1);
    return allocation ? allocation->owner : nullptr;
}

EXPORT Result cuMemGetInfo_v2(size_t* free, size_t* total) {
    TRY(usable());
    *total = settings().memory;
    return *free = *total - current_context()->used_bytes, SUCCESS;
}

EXPORT Result cuMemAlloc_v2(void** out, size_t size) {
    TRY(usable());
    return allocate(out, size, current_context());
}
EXPORT Result cuMemFree_v2(void* address) { return release(address, true); }

// A pool keeps nothing: what is freed goes straight back to the device.
EXPORT Result cuMemAllocAsync(void** out, size_t size, Stream* stream) {
    TRY(usable(stream));
    return size == 0 ? (*out = nullptr, SUCCESS) : cuMemAlloc_v2(out, size);
}
EXPORT Result cuMemAllocFromPoolAsync(void** out, size_t size, void*, Stream* stream) {
    return cuMemAllocAsync(out, size, stream);
}
EXPORT Result cuMemFreeAsync(void* address, Stream*) { return cuMemFree_v2(address); }
EXPORT Result cuMemPoolCreate(void** pool, const void*) { return *pool = &allocations, SUCCESS; }
EXPORT Result cuDeviceGetDefaultMemPool(void** pool, int) { return cuMemPoolCreate(pool, nullptr); }
EXPORT Result cuDeviceGetMemPool(void** pool, int) { return cuMemPoolCreate(pool, nullptr); }
EXPORT Result cuMemPoolDestroy(void*) { return SUCCESS; }
EXPORT Result cuMemPoolSetAttribute(void*, int, void*) { return SUCCESS; }
EXPORT Result cuMemPoolTrimTo(void*, size_t) { return SUCCESS; }

EXPORT Result cuMemHostAlloc(void** out, size_t size, unsigned) {
    TRY(usable());
    return allocate(out, size, nullptr);
}
EXPORT Result cuMemAllocHost_v2(void** out, size_t size) { return cuMemHostAlloc(out, size, 0); }
EXPORT Result cuMemFreeHost(void* address) { return release(address, false); }

EXPORT Result cuMemHostGetDevicePointer_v2(void** out, void* address, unsigned) {
    TRY(usable());
    return *out = address, accessible(address, 1);
}

EXPORT Result cuMemHostRegister_v2(unsigned char* address, size_t size, unsigned) {
    TRY(usable());
    std::lock_guard held(lock);
    if (find(address, 1)) return HOST_MEMORY_ALREADY_REGISTERED;
    return allocations[address] = {size, nullptr, nullptr, nullptr}, SUCCESS;
}

EXPORT Result cuMemHostUnregister(unsigned char* address) {
    TRY(usable());
    std::lock_guard held(lock);
    auto found = allocations.find(address);
    if (found == allocations.end() || found->second.mapping) return HOST_MEMORY_NOT_REGISTERED;
    return allocations.erase(found), SUCCESS;
}

EXPORT Result cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
    TRY(usable(stream));
    TRY(accessible(to, size));
    if (size == 0) return SUCCESS;
    memcpy(to, from, size);
    if (++counters.uploads == settings().flip_in_upload) *static_cast<char*>(to) ^= 1;
    return SUCCESS;
}

EXPORT Result cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
    TRY(usable(stream));
    TRY(accessible(from, size));
    if (size == 0) return SUCCESS;
    counters.downloads++;
    return memcpy(to, from, size), SUCCESS;
}

EXPORT Result cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
    TRY(usable(stream));
    TRY(accessible(to, size));
    TRY(accessible(from, size));
    return memmove(to, from, size), SUCCESS;
}

EXPORT Result cuMemcpyAsync(void* to, const void* from, size_t size, Stream* stream) {
    if (!owner_of(uintptr_t(from))) return cuMemcpyHtoDAsync_v2(to, from, size, stream);
    if (!owner_of(uintptr_t(to))) return cuMemcpyDtoHAsync_v2(to, from, size, stream);
    return cuMemcpyDtoDAsync_v2(to, from, size, stream);
}

EXPORT Result cuMemcpyPeerAsync(void* to, Context*, const void* from, Context*, size_t size, Stream* stream) {
    return cuMemcpyDtoDAsync_v2(to, from, size, stream);
}

EXPORT Result cuMemcpyPeer(void* to, Context*, const void* from, Context*, size_t size) {
    return cuMemcpyDtoDAsync_v2(to, from, size, nullptr);
}

#define BLOCKING_COPY(name, asynchronous) \
    EXPORT Result name(void* to, const void* from, size_t size) { return asynchronous(to, from, size, nullptr); }
BLOCKING_COPY(cuMemcpy, cuMemcpyAsync)
BLOCKING_COPY(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2)
BLOCKING_COPY(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2)
BLOCKING_COPY(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2)

#define MEMSET(bits)                                                                                          \
    EXPORT Result cuMemsetD##bits##Async(uint##bits##_t* to, uint##bits##_t value, size_t count, Stream* stream) { \
        return fill(to, value, count, stream);                                                                \
    }                                                                                                         \
    EXPORT Result cuMemsetD##bits##_v2(uint##bits##_t* to, uint##bits##_t value, size_t count) {              \
        return fill(to, value, count, nullptr);                                                               \
    }
MEMSET(8)
MEMSET(16)
MEMSET(32)
