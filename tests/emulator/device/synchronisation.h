// Barriers, warp operations, fences and atomics.
#pragma once

inline int __syncthreads_count(int predicate) { return __emulator_module.services->sync_block(predicate); }
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
inline void __syncthreads() { __syncthreads_count(0); }
inline void __nanosleep(unsigned) { __emulator_module.services->sleep(); }

inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

namespace __emulator {

inline long long warp(WarpOp op, unsigned mask, long long value, unsigned operand = 0, unsigned width = 32) {
    return __emulator_module.services->sync_warp({op, mask, value, operand, width});
}

template <class T>
inline T shuffle(WarpOp op, unsigned mask, T value, unsigned operand, unsigned width) {
    static_assert(sizeof(T) <= sizeof(long long));
    long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = warp(op, mask, bits, operand, width);
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T, class Update>
inline T atomic_update(T* address, Update update) {
    if (reinterpret_cast<size_t>(address) % sizeof(T) != 0) fail("a misaligned atomic", nullptr, 0);
    T old = *address, updated;
    do {
        updated = update(old);
    } while (!__atomic_compare_exchange(address, &old, &updated, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    return old;
}

template <class T>
inline T wrapping_add(T a, T b) {
    __builtin_add_overflow(a, b, &a);
    return a;
}
inline float wrapping_add(float a, float b) { return a + b; }
inline double wrapping_add(double a, double b) { return a + b; }

}  // namespace __emulator

inline void __syncwarp(unsigned mask = ~0u) { __emulator::warp(__emulator::WarpOp::Sync, mask, 0); }
inline unsigned __ballot_sync(unsigned mask, int predicate) {
    return __emulator::warp(__emulator::WarpOp::Ballot, mask, predicate);
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) {
    return __emulator::warp(__emulator::WarpOp::All, mask, predicate);
}

#define __EMULATOR_SHUFFLE(name, op)                                                     \
    template <class T>                                                                   \
    inline auto name(unsigned mask, T value, unsigned operand, int width = 32) {         \
        return __emulator::shuffle(__emulator::WarpOp::op, mask, +value, operand, width); \
    }
__EMULATOR_SHUFFLE(__shfl_sync, Shuffle)
__EMULATOR_SHUFFLE(__shfl_up_sync, ShuffleUp)
__EMULATOR_SHUFFLE(__shfl_down_sync, ShuffleDown)
__EMULATOR_SHUFFLE(__shfl_xor_sync, ShuffleXor)

#define __EMULATOR_REDUCE(name, op, T) \
    inline T name(unsigned mask, T value) { return __emulator::warp(__emulator::WarpOp::op, mask, value); }
__EMULATOR_REDUCE(__reduce_add_sync, Add, int)
__EMULATOR_REDUCE(__reduce_min_sync, Min, int)
__EMULATOR_REDUCE(__reduce_max_sync, Max, int)
__EMULATOR_REDUCE(__reduce_add_sync, Add, unsigned)
__EMULATOR_REDUCE(__reduce_min_sync, Min, unsigned)
__EMULATOR_REDUCE(__reduce_max_sync, Max, unsigned)
__EMULATOR_REDUCE(__reduce_and_sync, And, unsigned)
__EMULATOR_REDUCE(__reduce_or_sync, Or, unsigned)
__EMULATOR_REDUCE(__reduce_xor_sync, Xor, unsigned)

// These accept more types than CUDA's overloads do; the real NVRTC is the judge of that.
#define __EMULATOR_ATOMIC(name, updated)                                       \
    template <class T>                                                         \
    inline T name(T* address, typename __emulator::Exactly<T>::Type value) {   \
        return __emulator::atomic_update(address, [=](T old) -> T { return updated; }); \
    }
#define __EMULATOR_SCOPED_ATOMIC(name, updated) \
    __EMULATOR_ATOMIC(name, updated) __EMULATOR_ATOMIC(name##_block, updated) __EMULATOR_ATOMIC(name##_system, updated)
__EMULATOR_SCOPED_ATOMIC(atomicAdd, __emulator::wrapping_add(old, value))
__EMULATOR_SCOPED_ATOMIC(atomicSub, unsigned(old) - unsigned(value))
__EMULATOR_SCOPED_ATOMIC(atomicMin, value < old ? value : old)
__EMULATOR_SCOPED_ATOMIC(atomicMax, value > old ? value : old)
__EMULATOR_SCOPED_ATOMIC(atomicAnd, old & value)
__EMULATOR_SCOPED_ATOMIC(atomicOr, old | value)
__EMULATOR_SCOPED_ATOMIC(atomicXor, old ^ value)
__EMULATOR_SCOPED_ATOMIC(atomicExch, value)
__EMULATOR_SCOPED_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
__EMULATOR_SCOPED_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

#define __EMULATOR_COMPARE_AND_SWAP(name)                                                                      \
    template <class T>                                                                                         \
    inline T name(T* address, typename __emulator::Exactly<T>::Type expected,                                  \
                  typename __emulator::Exactly<T>::Type value) {                                               \
        return __emulator::atomic_update(address, [=](T old) { return old == expected ? value : old; });       \
    }
__EMULATOR_COMPARE_AND_SWAP(atomicCAS)
__EMULATOR_COMPARE_AND_SWAP(atomicCAS_block)
__EMULATOR_COMPARE_AND_SWAP(atomicCAS_system)
