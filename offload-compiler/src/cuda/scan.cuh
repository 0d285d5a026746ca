// Scans in one pass.
//
// Each tile publishes its sum, the last of every 32 tiles publishes the sum of those, the last of every 1024 the sum of
// those sums, and so on. What precedes a tile is then at most 31 values on each level, which its warps read at once.
// Decoupled look-back (Merrill and Garland, 2016) reads whatever happens to be ready, so its float sums vary from run to
// run. Here the tree is fixed, and no chain of waits is longer than its depth.

//@ Tree tree_size
namespace rt {
__device__ inline u64 tree_size(u64 tiles) { return tiles / 16 * 17 + 32; }

template <class T> struct Tree {
  u64* slots;
  u32 tiles, tag;
  __device__ u64* slot(u32 level, u32 node) const {
    u64 first = 0;
    for (u32 below = 0; below < level; below++) first += tiles >> 5 * below;
    return slots + (first + node) * Quads<T>::count;
  }
  // The merge of the nodes that precede `node` among its siblings, in the warp's first lane.
  template <class M> __device__ __forceinline__ T elders(u32 level, u32 node, const T& identity, M merge) const {
    const u32 lane = threadIdx.x % 32;
    T value = lane < node % 32 ? receive_tagged<T>(slot(level, node / 32 * 32 + lane), 1, tag, 200) : identity;
    fold_lanes<32, false>(value, ~0u, merge);
    return value;
  }
  // What precedes `tile`, from `start` on, in all of the block's threads. Publishes `sum` first, if there is one.
  template <int Threads, class M> __device__ __forceinline__ T before(u32 tile, const T* sum, T start, const T& identity, M merge) const {
    T* const levels = shared_values<T, 7>();
    const u32 warp = threadIdx.x / 32, depth = (36 - __clz(tile)) / 5;
    if (warp == 0 && sum) {
      T value = *sum;
      for (u32 level = 0, node = tile;; level++, node /= 32) {
        if (threadIdx.x == 0) send_tagged(slot(level, node), 1, tag, value);
        if (node % 32 != 31) break;
        T group = elders(level, node, identity, merge);
        if (threadIdx.x == 0) merge(group, value);
        value = group;
      }
    }
    for (u32 level = warp - 1; level < depth; level += Threads / 32 - 1) {
      const T value = elders(level, tile >> 5 * level, identity, merge);
      if (threadIdx.x % 32 == 0) levels[level] = value;
    }
    __syncthreads();
    for (u32 level = depth; level-- > 0;) merge(start, levels[level]);
    __syncthreads();
    return start;
  }
};
}

//@ scan_lanes
namespace rt {
// Turns the value of each of N lanes into the merge of those before it, and returns the merge up to and including its own.
template <int N, class T, class M> __device__ __forceinline__ T scan_lanes(T& value, u32 mask, const T& identity, M merge) {
  const u32 lane = threadIdx.x % N;
  T through = value;
#pragma unroll
  for (u32 gap = 1; gap < N; gap *= 2) {
    T earlier = shuffle_words(through, [&](u32 word) { return __shfl_up_sync(mask, word, gap, N); });
    if (lane >= gap) { merge(earlier, through); through = earlier; }
  }
  value = shuffle_words(through, [&](u32 word) { return __shfl_up_sync(mask, word, 1, N); });
  if (lane == 0) value = identity;
  return through;
}
}

//@ scan_block
namespace rt {
// Turns each of a thread's parts into the merge of all that precedes it. Returns the merge up to the end of the tile.
// `find_before` takes the tile's sum, and gives what precedes the tile after a barrier.
template <int Threads, int Steps, class T, class F, class M>
__device__ __forceinline__ T scan_block(T (&parts)[Steps], F find_before, const T& identity, M merge) {
  constexpr int warps = Threads / 32;
  T* const sums = shared_values<T, 33>();
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
#pragma unroll
  for (int step = 0; step < Steps; step++) {
    const T through = scan_lanes<32>(parts[step], ~0u, identity, merge);
    if (lane == 31) sums[step * warps + warp] = through;
  }
  __syncthreads();
  T earlier = lane < Steps * warps ? sums[lane] : identity;
  const T sum = broadcast<32>(scan_lanes<32>(earlier, ~0u, identity, merge), ~0u, 31);
  T before = find_before(sum);
#pragma unroll
  for (int step = 0; step < Steps; step++) {
    T prefix = before;
    merge(prefix, broadcast<32>(earlier, ~0u, step * warps + warp));
    merge(prefix, parts[step]);
    parts[step] = prefix;
  }
  merge(before, sum);
  return before;
}
}

//@ scan_tile
namespace rt {
// As `scan_block`, for one of the tiles that the grid shares out.
template <int Threads, int Steps, class T, class M>
__device__ __forceinline__ T scan_tile(T (&parts)[Steps], const Tree<T>& tree, u32 tile, const T& start, const T& identity, M merge) {
  return scan_block<Threads>(parts, [&](const T& sum) { return tree.template before<Threads>(tile, &sum, start, identity, merge); }, identity, merge);
}
}

//@ scan_next_tile
namespace rt {
// As `scan_block`, for a team that takes all the tiles in turn.
template <int Threads, int Steps, class T, class M>
__device__ __forceinline__ T scan_next_tile(T (&parts)[Steps], const Block<Threads>&, const T& before, const T& identity, M merge) {
  return scan_block<Threads>(parts, [&](const T&) { __syncthreads(); return before; }, identity, merge);
}
template <int Threads, int N, int Steps, class T, class M>
__device__ __forceinline__ T scan_next_tile(T (&parts)[Steps], const Lanes<Threads, N>& team, T before, const T& identity, M merge) {
#pragma unroll
  for (int step = 0; step < Steps; step++) {
    const T through = scan_lanes<N>(parts[step], team.mask, identity, merge);
    T prefix = before;
    merge(prefix, parts[step]);
    parts[step] = prefix;
    merge(before, broadcast<N>(through, team.mask, N - 1));
  }
  return before;
}
}
