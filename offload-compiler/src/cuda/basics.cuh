// What generated code needs besides the built-in methods: storage, the launch protocol, failures and prints.

//@ Fixed
namespace rt {
template <class T, u64 N> struct Fixed { T at[N ? N : 1]; };
}

//@ Pointer aligned
namespace rt {
template <class T> using Pointer = T*;
template <class T> __device__ inline T* aligned(T* array) { return (T*)__builtin_assume_aligned(array, 16); }
}

//@ Pointee
namespace rt {
template <class T> struct Referent;
template <class T> struct Referent<T*> { typedef T Type; };
template <class P> using Pointee = typename Referent<P>::Type;
}

//@ Scratch
namespace rt {
// Every thread's scratch array, interleaved so that a warp's accesses to one element coalesce.
template <class T> struct Scratch {
  T* all;
  __device__ T& operator[](u64 k) const { return all[(k * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x]; }
};
}

//@ wrapping_add wrapping_sub wrapping_mul
namespace rt {
template <class T> __device__ inline T wrapping_add(T a, T b) { return low_bits<T>(Wrapping<T>(a) + Wrapping<T>(b)); }
template <class T> __device__ inline T wrapping_sub(T a, T b) { return low_bits<T>(Wrapping<T>(a) - Wrapping<T>(b)); }
template <class T> __device__ inline T wrapping_mul(T a, T b) { return low_bits<T>(Wrapping<T>(a) * Wrapping<T>(b)); }
}

//@ least greatest
namespace rt {
template <class T> __device__ inline T least(T a, T b) { return b < a ? b : a; }
template <class T> __device__ inline T greatest(T a, T b) { return b < a ? a : b; }
}

//@ trip_count
namespace rt {
template <class T> __device__ inline u64 trip_count(T start, T end, bool inclusive) {
  if (end < start) return 0;
  const Wrapping<T> length = Wrapping<T>(end) - Wrapping<T>(start);
  return sizeof(T) >= 8 && length >= ~0ull ? ~0ull : u64(length) + inclusive;
}
}

//@ carry
namespace rt {
__device__ inline u64 carry(bool overflows, bool downward, u64 weight) { return !overflows ? 0 : downward ? 0 - weight : weight; }
}

//@ exchange
namespace rt {
template <class T> __device__ inline void exchange(T& a, T& b) { const T old = a; a = b; b = old; }
}

//@ load_vector store_vector Packet
namespace rt {
// Moves lanes low..high of N neighbouring elements, with the widest accesses when that is all of them.
template <int Bytes> struct alignas(Bytes) Packet { u32 words[Bytes / 4]; };
template <> struct Packet<2> { u16 word; };
template <class T> using PacketOf = Packet<sizeof(T) < 16 ? sizeof(T) : 16>;
template <class T, u64 N> __device__ __forceinline__ void load_vector(Fixed<T, N>& to, const T* from, int low, int high) {
  typedef PacketOf<Fixed<T, N>> P;
  if (low == 0 && high == N) {
    P packets[sizeof to / sizeof(P)];
#pragma unroll
    for (int k = 0; k < int(sizeof to / sizeof(P)); k++) packets[k] = ((const P*)from)[k];
    memcpy(&to, packets, sizeof to);
  } else {
#pragma unroll
    for (int k = 0; k < int(N); k++) if (k >= low && k < high) to.at[k] = from[k];
  }
}
template <class T, u64 N> __device__ __forceinline__ void store_vector(const Fixed<T, N>& from, T* to, int low, int high) {
  typedef PacketOf<Fixed<T, N>> P;
  if (low == 0 && high == N) {
    P packets[sizeof from / sizeof(P)];
    memcpy(packets, &from, sizeof from);
#pragma unroll
    for (int k = 0; k < int(sizeof from / sizeof(P)); k++) ((P*)to)[k] = packets[k];
  } else {
#pragma unroll
    for (int k = 0; k < int(N); k++) if (k >= low && k < high) to[k] = from.at[k];
  }
}
}

//@ shared_values
namespace rt {
template <class T, int N> __device__ __forceinline__ T* shared_values() { __shared__ T values[N]; return values; }
}

//@ store_by_warp
namespace rt {
// As `store_vector`, for a whole warp of neighbours with several packets each. Passing them through shared memory lets
// each instruction fill whole sectors. `Room` is the most packets that any thread has.
template <int Threads, int Room, class T, u64 N> __device__ __forceinline__ void store_by_warp(const Fixed<T, N>& from, T* to) {
  constexpr int count = sizeof from / 16;
  const int lane = threadIdx.x % 32;
  Packet<16>* const packets = shared_values<Packet<16>, Threads * Room>() + threadIdx.x / 32 * 32 * Room;
  store_vector(from, (T*)(packets + lane * count), 0, N);
  __syncwarp();
#pragma unroll
  for (int k = 0; k < count; k++) ((Packet<16>*)to)[32 * k + lane - lane * count] = packets[32 * k + lane];
  __syncwarp();
}
}

//@ Context await_earlier_kernels
namespace rt {
struct Context { u64 *slots, *mailbox, *failure, *prints; u64 site, launch, claim_base; u32 tag, team_blocks; };
// Lets the next kernel start up, and waits until the last one's writes can be seen.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}
}

//@ Quads send_tagged
namespace rt {
// A value as 4-byte words.
template <class T> struct Quads {
  static constexpr int count = (sizeof(T) + 3) / 4;
  u32 at[count];
  __device__ static Quads of(const T& value) { Quads words{}; memcpy(&words, &value, sizeof(T)); return words; }
  __device__ T value() const { T value; memcpy(&value, this, sizeof(T)); return value; }
};
template <class T> __device__ __forceinline__ void send_tagged(u64* to, u32 stride, u32 tag, const T& value) {
  const Quads<T> words = Quads<T>::of(value);
#pragma unroll
  for (int k = 0; k < words.count; k++) ((volatile u64*)to)[k * stride] = u64(tag) << 32 | words.at[k];
}
}

//@ post_results
namespace rt {
template <class T> __device__ inline void post_results(const Context& context, const T& results) {
  send_tagged(context.mailbox + 1, 1, u32(context.launch), results);
}
}

//@ Key pack_arguments
namespace rt {
// Where an event stands in the serial order.
struct Key { u64 at[4]; };
template <class... A> __device__ inline void pack_arguments(u8* to, const A&... args) {
  ((memcpy(to, &args, sizeof(A)), to += sizeof(A)), ...);
}
}

//@ poll
namespace rt {
template <bool Acquires> __device__ __forceinline__ u64 poll(const u64* at) {
#ifdef __CUDA_ARCH__
  u64 word;
  if (Acquires) asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(at) : "memory");
  else asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(at) : "memory");
  return word;
#else
  __nanosleep(0);
  return *(const volatile u64*)at;
#endif
}
}

//@ record_failure
namespace rt {
__device__ __forceinline__ void publish(u64* at, u64 word) {
#ifdef __CUDA_ARCH__
  asm volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(at), "l"(word) : "memory");
#else
  *(volatile u64*)at = word;
#endif
}
// The record is a version, which is odd while it is written and 0 while it is empty, then the launch, the key, the
// site, the message and its arguments. The earliest failure stays. There is no fence here, because one anywhere in a
// kernel makes all of its atomic additions wait for an answer.
template <class... A> __device__ __noinline__ void record_failure(const Context& context, Key key, u64 message, A... args) {
  u64* const record = context.failure;
  for (;; __nanosleep(100)) {
    const u64 version = poll<true>(record);
    int order = version == 0 ? -1 : poll<true>(record + 1) != context.launch ? 1 : 0;
    for (int k = 0; k < 4 && order == 0; k++) {
      const u64 earliest = poll<true>(record + 2 + k);
      order = key.at[k] < earliest ? -1 : key.at[k] > earliest;
    }
    if (version % 2 == 1 || poll<true>(record) != version) continue;
    if (order >= 0) break;
    if (atomicCAS(record, version, version + 1) != version) continue;
    publish(record + 1, context.launch);
    for (int k = 0; k < 4; k++) publish(record + 2 + k, key.at[k]);
    record[6] = context.site;
    record[7] = message;
    pack_arguments((u8*)(record + 8), args...);
    *(volatile u64*)context.mailbox = 1;
    publish(record, version + 2);
    break;
  }
}
}

//@ print_record
namespace rt {
// The buffer begins with the bytes asked for so far and its capacity.
template <class... A> __device__ __noinline__ void print_record(const Context& context, Key key, u32 message, u32 stream, u64 size, A... args) {
  const u64 at = atomicAdd(context.prints, size);
  if (at + size <= context.prints[1]) pack_arguments((u8*)(context.prints + 2) + at, key, message, stream, args...);
}
}
