// The arrays that a region holds on the multiprocessors.

//@ on_chip
namespace rt {
// The launch's dynamic shared memory, which can be larger than any static array.
template <int Bytes> __device__ __forceinline__ u8* on_chip() {
#ifdef __CUDA_ARCH__
  extern __shared__ __align__(16) u8 memory[];
  // If the compiler can see where the address comes from, it finds it again for each access, in four instructions.
  u32 address = u32(__cvta_generic_to_shared(memory));
  asm volatile("mov.u32 %0, %0;" : "+r"(address));
  return (u8*)__cvta_shared_to_generic(address);
#else
  alignas(16) __shared__ u8 memory[Bytes];
  return memory;
#endif
}
}

//@ KeptOne
namespace rt {
// The one element of an array that this thread touches.
template <class T> struct KeptOne {
  T element;
  __device__ T& operator[](u64) { return element; }
};
}

//@ KeptMany
namespace rt {
// This thread's elements of an array, which lie `Stride` apart.
template <class T, int Threads, u32 Stride> struct KeptMany {
  u8* memory;
  u32 first;
  __device__ T& operator[](u64 k) const { return ((T*)memory)[(u32(k) - first) / Stride * Threads + threadIdx.x]; }
};
}

//@ copy_own
namespace rt {
// Copies this thread's elements within `start..end`. The grid's first thread has the element `first`.
template <class To, class From> __device__ __forceinline__ void copy_own(To& to, From& from, u64 first, u64 start, u64 end) {
  for (u64 k = first + blockIdx.x * blockDim.x + threadIdx.x; k < end; k += gridDim.x * blockDim.x) {
    if (k >= start) to[k] = from[k];
  }
}
}

//@ copy_for_block
namespace rt {
template <int Threads, class T> __device__ __forceinline__ const T* copy_for_block(u8* to, const T* array, u64 len) {
  const u8* const from = (const u8*)array;
  const u32 bytes = u32(len * sizeof(T)), whole = bytes / 16 * 16;
  // Each block starts somewhere else, or they would all queue at the same part of the cache.
  const u32 turn = whole / 128 * blockIdx.x / gridDim.x * 128;
  __syncthreads();
  for (u32 done = threadIdx.x * 16; done < whole; done += Threads * 16) {
    const u32 at = done + turn - (done + turn < whole ? 0 : whole);
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(u32(__cvta_generic_to_shared(to + at))), "l"(from + at) : "memory");
#else
    *(Packet<16>*)(to + at) = *(const Packet<16>*)(from + at);
#endif
  }
  if (whole + threadIdx.x < bytes) to[whole + threadIdx.x] = from[whole + threadIdx.x];
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
  return (const T*)to;
}
}
