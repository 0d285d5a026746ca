// Teams. Each has a thread's `rank` within its group, its `group` of `groups`, a barrier `meet` that also tells whether
// any thread has failed, and `combine`, which leaves the merge of all threads' values in each.
//
// Every tree has a fixed shape, so float results repeat. Atomics would be simpler, but sums would vary from run to run.

//@ shuffle_words
namespace rt {
template <class T, class F> __device__ __forceinline__ T shuffle_words(const T& value, F move) {
  Quads<T> words = Quads<T>::of(value);
#pragma unroll
  for (int k = 0; k < words.count; k++) words.at[k] = move(words.at[k]);
  return words.value();
}
}

//@ fold_lanes broadcast
namespace rt {
// Leaves the merge of N neighbouring lanes, in order, in the first of them. With `Pure`, a merge cannot fail or
// have an effect, so it is quicker to let the other lanes merge nonsense than to stop them.
template <int N, bool Pure, class T, class M> __device__ __forceinline__ void fold_lanes(T& value, u32 mask, M merge) {
#pragma unroll
  for (int gap = 1; gap < N; gap *= 2) {
    const T later = shuffle_words(value, [&](u32 word) { return __shfl_down_sync(mask, word, gap, N); });
    if (Pure || threadIdx.x % (2 * gap) == 0) merge(value, later);
  }
}
template <int N, class T> __device__ __forceinline__ T broadcast(const T& value, u32 mask, int lane) {
  return shuffle_words(value, [&](u32 word) { return __shfl_sync(mask, word, lane, N); });
}
}

//@ Lanes
namespace rt {
template <int Threads, int N> struct Lanes {
  static constexpr u32 group = 0, groups = 1;
  const u32 rank = threadIdx.x % N, mask = ~0u >> (32 - N) << (threadIdx.x % 32 / N * N);
  __device__ u64 number() const { return u64(blockIdx.x) * (Threads / N) + threadIdx.x / N; }
  __device__ u64 teams() const { return u64(gridDim.x) * (Threads / N); }
  __device__ bool leads() const { return rank == 0; }
  __device__ bool meet(bool failed) const { __syncwarp(mask); return __any_sync(mask, failed); }
  template <class T> __device__ __forceinline__ T take(const T& value, int lane) const { return broadcast<N>(value, mask, lane); }
  template <bool Fenced, class T, class M> __device__ __forceinline__ void combine(T& value, const T&, M merge) const {
    __syncwarp(mask);
    fold_lanes<N, true>(value, mask, merge);
    value = take(value, 0);
  }
};
}

//@ fold_warps
namespace rt {
// Leaves the merge of the values of the first `warps` warps in the first thread, or in all. Stages take turns with their
// memory, so that one barrier is enough for each. Reading the warps' parts in turn is quicker than a second tree.
template <int Stage, int Threads, class T, class M> __device__ __forceinline__ void fold_warps(T& value, u32 warps, bool all_need_it, M merge) {
  T* const parts = shared_values<T, Threads / 16>() + Stage * Threads / 32;
  if (threadIdx.x / 32 < warps) {
    fold_lanes<32, true>(value, ~0u, merge);
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  }
  __syncthreads();
  if (!all_need_it && threadIdx.x > 0) return;
  value = parts[0];
#pragma unroll(sizeof(T) <= 32 ? Threads / 32 : 1)
  for (u32 warp = 1; warp < Threads / 32; warp++) {
    if (warp % 4 == 1 && warp >= warps) break;
    if (warp < warps) merge(value, parts[warp]);
  }
}
}

//@ Block
namespace rt {
template <int Threads> struct Block {
  static constexpr u32 group = 0, groups = 1;
  const u32 rank = threadIdx.x % Threads;
  __device__ u64 number() const { return blockIdx.x; }
  __device__ u64 teams() const { return gridDim.x; }
  __device__ bool leads() const { return rank == 0; }
  __device__ bool meet(bool failed) const { return __syncthreads_or(failed); }
  template <bool Fenced, class T, class M> __device__ __forceinline__ void combine(T& value, const T&, M merge) const {
    fold_warps<0, Threads>(value, Threads / 32, true, merge);
    __syncthreads();
  }
};
}

//@ receive_tagged release_writes count_one
namespace rt {
// Unlike `atomicAdd` in a kernel with fences, this does not wait for an answer.
__device__ __forceinline__ void count_one(u64* counter) {
#ifdef __CUDA_ARCH__
  asm volatile("red.relaxed.gpu.global.add.u64 [%0], 1;" ::"l"(counter) : "memory");
#else
  atomicAdd(counter, 1ull);
#endif
}
__device__ __forceinline__ void release_writes() {
#ifdef __CUDA_ARCH__
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
}
// With `Acquires`, what the sender released before is visible afterwards. `pause` is the nanoseconds between tries.
template <class T, bool Acquires = false> __device__ __forceinline__ T receive_tagged(const u64* from, u32 stride, u32 tag, u32 pause = 0) {
  for (Quads<T> words;;) {
    bool fresh = true;
#pragma unroll
    for (int k = 0; k < words.count; k++) {
      const u64 word = k + 1 < words.count ? poll<false>(from + k * stride) : poll<Acquires>(from + k * stride);
      words.at[k] = u32(word);
      fresh &= word >> 32 == tag;
    }
    if (fresh) return words.value();
    if (pause) __nanosleep(pause);
  }
}
}

//@ Grid
namespace rt {
// A grid whose blocks never meet.
template <int Threads> struct Grid { const u32 rank = threadIdx.x % Threads, group = blockIdx.x, groups = gridDim.x; };
}

//@ Warps
namespace rt {
// The grid's warps, numbered so that neighbours are in different blocks.
template <int Threads> struct Warps {
  const u32 rank = threadIdx.x % 32, group = threadIdx.x / 32 * gridDim.x + blockIdx.x, groups = Threads / 32 * gridDim.x;
};
}

//@ Blocks
namespace rt {
// Neighbouring blocks. To meet, each adds to a counter and waits for it to fill. To combine, each first writes its slot,
// and afterwards reads all the others'. Many blocks that poll the slots themselves slow the writes to them by a microsecond,
// but a few save a trip to memory that way. Two sets take turns, as a block can be at most one meeting ahead.
template <int Threads, int Words> struct Blocks {
  static constexpr u64 has_failed = 1ull << 55;
  const u32 rank, group, groups, tag;
  u64* const slots;
  u64 meetings = 0;
  __device__ Blocks(const Context& context, u32 blocks, u32 area)
      : rank(threadIdx.x % Threads), group(blockIdx.x % blocks), groups(blocks), tag(context.tag),
        slots(context.slots + area * 2 * Words * gridDim.x + blockIdx.x - group) {}
  __device__ u64 number() const { return blockIdx.x / groups; }
  __device__ u64 teams() const { return gridDim.x / groups; }
  __device__ bool leads() const { return rank == 0 && group == 0; }

  __device__ u64* slot(u32 word, u32 block) const { return slots + ((u32(meetings) % 2 * Words + word) * gridDim.x + block); }
  __device__ u32 fresh() const { return tag | (u32(meetings) & 0xffffff); }
  // A set's last row holds the counter. Its top byte is the launch's tag, which exceeds whatever was there before.
  __device__ u64* counter() const { return slot(Words - 1, groups / 2); }
  __device__ __forceinline__ void arrive(bool failed) const {
    if (meetings <= 2) atomicMax(counter(), u64(tag) << 32);
    if (failed) atomicOr(counter(), has_failed);
    count_one(counter());
  }
  // Returns whether any block has failed.
  template <bool Acquires> __device__ __forceinline__ bool await_all() const {
    for (;;) {
      const u64 word = poll<Acquires>(counter());
      if (word % has_failed >= (meetings + 1) / 2 * groups) return word & has_failed;
    }
  }
  // No word keeps a tag for so long that it comes round again.
  __device__ __forceinline__ void forget_from(int word) const {
    if (u32(meetings) % 1024 < 2) for (; word < Words - 1; word++) *slot(word, group) = 0;
  }
  template <class T> __device__ __forceinline__ void send(const T& value) const {
    send_tagged(slot(0, group), gridDim.x, fresh(), value);
    forget_from(Quads<T>::count);
  }
  // Gives each thread the merge of some of the blocks' values.
  template <bool Acquires, class T, class M> __device__ __forceinline__ void receive(T& value, const T& identity, M merge) const {
    value = identity;
    for (u32 block = rank; block < groups; block += Threads) merge(value, receive_tagged<T, Acquires>(slot(0, block), gridDim.x, fresh()));
  }
  __device__ u32 receiving_warps() const { return least<u32>(groups + 31, Threads) / 32; }

  __device__ __forceinline__ bool meet(bool failed) {
    failed = __syncthreads_or(failed);
    if (groups == 1) return failed;
    meetings++;
    if (rank == 0) {
      release_writes();
      forget_from(0);
      arrive(failed);
      failed = await_all<true>();
    }
    return __syncthreads_or(failed);
  }
  template <bool Fenced, class T, class M> __device__ __forceinline__ void combine(T& value, const T& identity, M merge) {
    fold_warps<0, Threads>(value, Threads / 32, groups == 1, merge);
    if (groups == 1) return __syncthreads();
    meetings++;
    if (rank == 0) {
      if (Fenced) release_writes();
      send(value);
      arrive(false);
      if (groups > 32) await_all<false>();
    }
    if (groups > 32) __syncthreads();
    else __syncwarp();
    receive<Fenced>(value, identity, merge);
    fold_warps<1, Threads>(value, receiving_warps(), true, merge);
  }
  // As `combine` at the end of a kernel, for one thread only. Its block is the last, so it never waits for a later one.
  template <class T, class M> __device__ __forceinline__ bool gather(T& value, const T& identity, M merge) {
    fold_warps<0, Threads>(value, Threads / 32, false, merge);
    if (groups == 1) return rank == 0;
    meetings++;
    if (rank == 0) send(value);
    if (group != groups - 1) return false;
    receive<false>(value, identity, merge);
    fold_warps<1, Threads>(value, receiving_warps(), false, merge);
    return rank == 0;
  }
};
}
