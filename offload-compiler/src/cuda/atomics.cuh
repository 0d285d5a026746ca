// Atomic operations on any primitive of up to 8 bytes, and the claims of `independent`.

//@ atomic_update is_word
namespace rt {
template <class T> __device__ constexpr bool is_word() { return sizeof(T) >= 4 && T(0.5) == 0; }
template <bool Wide> struct AtomicWord { typedef u32 Type; typedef i32 Signed; };
template <> struct AtomicWord<true> { typedef u64 Type; typedef i64 Signed; };
template <class T> using Word = typename AtomicWord<sizeof(T) == 8>::Type;
// Replaces the value by `change` of it, within the aligned word that holds it, and returns the old one.
template <class T, class F> __device__ inline T atomic_update(T* at, F change) {
  const u32 offset = u64(at) % sizeof(Word<T>);
  Word<T>* const word = (Word<T>*)((u8*)at - offset);
  for (Word<T> seen = *(volatile Word<T>*)word;;) {
    Word<T> bits = seen >> 8 * offset;
    T old;
    memcpy(&old, &bits, sizeof(T));
    const T changed = change(old);
    const Word<T> before = bits;
    memcpy(&bits, &changed, sizeof(T));
    if (bits == before) return old;
    const Word<T> found = atomicCAS(word, seen, seen ^ (bits ^ before) << 8 * offset);
    if (found == seen) return old;
    seen = found;
  }
}
}

//@ atomic_load
namespace rt {
template <class T> __device__ inline T atomic_load(const T* at) { return *(const volatile T*)at; }
}

//@ atomic_swap atomic_store
namespace rt {
template <class T> __device__ inline T atomic_swap(T* at, T value) {
  if constexpr (is_word<T>()) return T(atomicExch((Word<T>*)at, Word<T>(value)));
  else return atomic_update(at, [&](T) { return value; });
}
template <class T> __device__ inline T atomic_store(T* at, T value) { return atomic_swap(at, value); }
}

//@ atomic_compare_exchange
namespace rt {
template <class T> __device__ inline T atomic_compare_exchange(T* at, T expected, T value) {
  if constexpr (is_word<T>()) return T(atomicCAS((Word<T>*)at, Word<T>(expected), Word<T>(value)));
  else return atomic_update(at, [&](T old) { return old == expected ? value : old; });
}
}

//@ atomic_fetch_add atomic_fetch_sub
namespace rt {
template <class T> __device__ inline T atomic_fetch_add(T* at, T value) {
  if constexpr (is_word<T>()) return T(atomicAdd((Word<T>*)at, Word<T>(value)));
  else if constexpr (sizeof(T) >= 4) return atomicAdd(at, value);
  else return atomic_update(at, [&](T old) { return T(old + value); });
}
template <class T> __device__ inline T atomic_fetch_sub(T* at, T value) {
  if constexpr (is_word<T>()) return atomic_fetch_add(at, T(0 - Word<T>(value)));
  else return atomic_fetch_add(at, T(-value));
}
}

//@ add_with_carry
namespace rt {
// Returns the carry, weighted so that those of different elements do not cancel. `at` is `element` or its bin.
template <class T> __device__ inline u64 add_with_carry(T* at, const T* element, T value, bool subtracts) {
  const T old = subtracts ? atomic_fetch_sub(at, value) : atomic_fetch_add(at, value);
  const u64 mixed = u64(element) * 0x9e3779b97f4a7c15;
  return carry(subtracts ? sub_overflows(old, value) : add_overflows(old, value), (value < 0) != subtracts, (mixed ^ mixed >> 29) | 1);
}
}

//@ sum_replicas
namespace rt {
// Neighbouring bins start at different replicas, which lie in different banks.
template <int N, class T> __device__ inline T sum_replicas(const T* bins, int bin) {
  T sum = 0;
  for (int k = 0; k < N; k++) {
    if constexpr (is_word<T>()) sum = wrapping_add(sum, bins[bin * N + (bin + k) % N]);
    else sum += bins[bin * N + (bin + k) % N];
  }
  return sum;
}
}

//@ atomic_multiply
namespace rt {
template <class T> __device__ inline T atomic_multiply(T* at, T value) {
  if constexpr (T(0.5) == 0) return atomic_update(at, [&](T old) { return wrapping_mul(old, value); });
  else return atomic_update(at, [&](T old) { return old * value; });
}
}

//@ atomic_fetch_min atomic_fetch_max
namespace rt {
template <bool ReplacesNan = false, class T> __device__ inline T atomic_fetch_min(T* at, T value) {
  typedef typename AtomicWord<sizeof(T) == 8>::Signed Signed;
  if constexpr (is_word<T>()) return T(-1) < 0 ? T(atomicMin((Signed*)at, Signed(value))) : T(atomicMin((Word<T>*)at, Word<T>(value)));
  else return atomic_update(at, [&](T old) { return value < old || (ReplacesNan && old != old) ? value : old; });
}
template <bool ReplacesNan = false, class T> __device__ inline T atomic_fetch_max(T* at, T value) {
  typedef typename AtomicWord<sizeof(T) == 8>::Signed Signed;
  if constexpr (is_word<T>()) return T(-1) < 0 ? T(atomicMax((Signed*)at, Signed(value))) : T(atomicMax((Word<T>*)at, Word<T>(value)));
  else return atomic_update(at, [&](T old) { return value > old || (ReplacesNan && old != old) ? value : old; });
}
}

//@ atomic_fetch_and atomic_fetch_or atomic_fetch_xor
namespace rt {
template <class T> __device__ inline T atomic_fetch_and(T* at, T value) {
  if constexpr (is_word<T>()) return T(atomicAnd((Word<T>*)at, Word<T>(value)));
  else return atomic_update(at, [&](T old) { return T(old & value); });
}
template <class T> __device__ inline T atomic_fetch_or(T* at, T value) {
  if constexpr (is_word<T>()) return T(atomicOr((Word<T>*)at, Word<T>(value)));
  else return atomic_update(at, [&](T old) { return T(old | value); });
}
template <class T> __device__ inline T atomic_fetch_xor(T* at, T value) {
  if constexpr (is_word<T>()) return T(atomicXor((Word<T>*)at, Word<T>(value)));
  else return atomic_update(at, [&](T old) { return T(old ^ value); });
}
}

//@ claim_element
namespace rt {
// An element's word holds `base` plus the stamp of an iteration that touched it, and below that whether it was read by
// that one alone (0), read by several (1) or written (2). Returns the stamp of a rival iteration, or 0 if there is none.
__device__ inline u64 claim_element(u64* word, u64 base, u64 stamp, bool writes) {
  const u64 mine = (base + stamp) << 2;
  if (writes) {
    const u64 seen = atomicExch(word, mine | 2);
    return seen >> 2 <= base || seen == mine || seen == (mine | 2) ? 0 : (seen >> 2) - base;
  }
  for (u64 seen = *(volatile u64*)word;;) {
    const bool stale = seen >> 2 <= base;
    if (!stale && (seen >> 2 == mine >> 2 || seen % 4 == 1)) return 0;
    if (!stale && seen % 4 == 2) return (seen >> 2) - base;
    const u64 found = atomicCAS(word, seen, stale ? mine : seen | 1);
    if (found == seen) return 0;
    seen = found;
  }
}
}

//@ claim_parts
namespace rt {
// Claims `count` neighbouring parts of an element, each of which has a word.
__device__ inline u64 claim_parts(u64* words, u32 count, u64 base, u64 stamp, bool writes) {
  for (u32 part = 0; part < count; part++)
    if (const u64 rival = claim_element(words + part, base, stamp, writes)) return rival;
  return 0;
}
}
