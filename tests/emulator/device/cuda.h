// CUDA C's keywords and built-ins in host C++. Every kernel is compiled after this file.
// It includes no system header, which keeps compiles fast and leaves every ordinary name free.

#include "module.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define __builtin_assume(condition) ((condition) ? (void)0 : ::__emulator::fail("a false assumption", __FILE__, __LINE__))

typedef unsigned long size_t;
typedef long ptrdiff_t;

extern "C" {
__attribute__((visibility("default"))) extern __emulator::Module __emulator_module;
__attribute__((visibility("hidden"))) extern char __bss_start[], _end[];
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
int printf(const char*, ...);
}

static constexpr const __emulator::Index& threadIdx = __emulator_module.thread_index;
static constexpr const __emulator::Index& blockIdx = __emulator_module.block_index;
static constexpr const __emulator::Index& blockDim = __emulator_module.block_size;
static constexpr const __emulator::Index& gridDim = __emulator_module.grid_size;
static constexpr int warpSize = 32;

#define __EMULATOR_VECTORS(name, T)                                                  \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                               \
    struct name##3 { T x, y, z; };                                                   \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };    \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                       \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }               \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__EMULATOR_VECTORS(int, int)
__EMULATOR_VECTORS(uint, unsigned)
__EMULATOR_VECTORS(longlong, long long)
__EMULATOR_VECTORS(ulonglong, unsigned long long)
__EMULATOR_VECTORS(float, float)
__EMULATOR_VECTORS(double, double)

namespace __emulator {

[[noreturn]] inline void fail(const char* what, const char* file, unsigned line) {
    __emulator_module.services->fail(what, file, line);
    __builtin_unreachable();
}

template <class To, class From>
inline To bits_as(From from) {
    return __builtin_bit_cast(To, from);
}

// Keeps a parameter out of template deduction, so that its argument converts as it would for CUDA's overloads.
template <class T>
struct Exactly {
    using Type = T;
};

template <auto kernel>
struct Entry;

template <class... Parameters, void (*kernel)(Parameters...)>
struct Entry<kernel> {
    static constexpr unsigned long sizes[] = {sizeof(Parameters)..., 0};

    template <unsigned long... position>
    static void call(void** parameters) {
        kernel(*static_cast<Parameters*>(parameters[position])...);
    }

    static constexpr Kernel describe(const char* name, unsigned max_threads = 1024, unsigned = 0) {
        return {name, call<__integer_pack(sizeof...(Parameters))...>, max_threads, sizes};
    }
};

struct SourceLocation {
    const char* file;
    unsigned line;
};

}  // namespace __emulator

// What g++'s -fsanitize checks call. Each handler's data starts with the place in the source.
#define __EMULATOR_CHECK(name, what)                                      \
    extern "C" void __ubsan_handle_##name##_abort(void* data, void*, void*) { \
        auto* place = static_cast<__emulator::SourceLocation*>(data);     \
        __emulator::fail(what, place->file, place->line);                 \
    }
__EMULATOR_CHECK(type_mismatch_v1, "a misaligned access")
__EMULATOR_CHECK(out_of_bounds, "an index outside a local or shared array")
__EMULATOR_CHECK(add_overflow, "signed overflow")
__EMULATOR_CHECK(sub_overflow, "signed overflow")
__EMULATOR_CHECK(mul_overflow, "signed overflow")
__EMULATOR_CHECK(negate_overflow, "signed overflow")
__EMULATOR_CHECK(divrem_overflow, "an integer division by zero, or one that overflows")
__EMULATOR_CHECK(shift_out_of_bounds, "a shift by the width of its type or more")
__EMULATOR_CHECK(float_cast_overflow, "a cast of a float that the integer type cannot hold")

[[noreturn]] inline void __trap(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
    __emulator::fail("a trap", file, line);
}

#include "intrinsics.h"
#include "mathematics.h"
#include "synchronisation.h"
