struct Params {
  rt::Context context;
  u64 end;
  rt::Pointer<i32> depth_data;
  i32 limit;
  i32 nmax_before;
  i32 ierr_before;
};

constexpr int Threads = 512, Words = 3;

__device__ __forceinline__ void run(const Params& params, const i32* __restrict__ depth);

extern "C" __global__ void __launch_bounds__(512) deepest_line13(const __grid_constant__ Params params) {
  rt::await_earlier_kernels();
  run(params, rt::aligned(params.depth_data));
}

__device__ __forceinline__ void run(const Params& params, const i32* __restrict__ depth) {
  const rt::Context& context = params.context;
  rt::Blocks<Threads, Words> grid(context, gridDim.x, 0);
  i32 nmax = params.nmax_before;
  i32 ierr = params.ierr_before;
#line 13 "snapshot.rs"
  const i32 t = nmax;
  i32 nmax_1{};
#line 13
  nmax_1 = t;
#line 13
  const i32 t_1 = ierr;
  i32 ierr_1{};
#line 13
  ierr_1 = t_1;
#line 13
  {
    const int count = int(params.end);
    struct Totals { i32 nmax_1; i32 ierr_1; };
    Totals identity{};
#line 13
    identity.nmax_1 = t;
#line 13
    identity.ierr_1 = t_1;
    const auto merge = [&](Totals& a, const Totals& b) {
#line 13
      a.nmax_1 = rt::greatest(a.nmax_1, b.nmax_1);
#line 13
      a.ierr_1 = rt::greatest(a.ierr_1, b.ierr_1);
    };
    Totals total = identity;
    const u32 tiles = u32(count + 8191) / 8192;
    for (u32 tile = grid.group; tile < tiles; tile += 1 * grid.groups) {
      const int origin = int(tile) * 8192;
      rt::Fixed<i32, 4> depth_items[4] = {};
      #pragma unroll
      for (int step = 0; step < 4; step++) {
        const int at = origin + int(grid.rank % 512 * 4 + step % 4 * 2048);
        const int low = 0, high = int(rt::least<int>(count - at, 4));
        if (low < high) {
          {
            const int i = at + low;
            rt::load_vector(depth_items[step], &depth[i] - low, low, high);
          }
        }
      }
      #pragma unroll
      for (int step = 0; step < 4; step++) {
        const int at_1 = origin + int(grid.rank % 512 * 4 + step % 4 * 2048);
        const int low_1 = 0, high_1 = int(rt::least<int>(count - at_1, 4));
        if (low_1 < high_1) {
          #pragma unroll
          for (int lane = 0; lane < 4; lane++) {
            if (lane >= low_1 && lane < high_1) {
              const int i = at_1 + lane;
              {
#line 14
                if (depth_items[step].at[lane] > params.limit) {
#line 15
                  total.ierr_1 = rt::greatest(total.ierr_1, 1);
                  goto end_1;
                }
#line 18
                total.nmax_1 = rt::greatest(total.nmax_1, depth_items[step].at[lane]);
              }
              end_1:;
            }
          }
        }
      }
    }
    if (!grid.gather(total, identity, merge)) return;
    Totals result{};
    result.nmax_1 = nmax_1;
    result.ierr_1 = ierr_1;
    merge(result, total);
    nmax_1 = result.nmax_1;
    ierr_1 = result.ierr_1;
  }
#line 13
  nmax = nmax_1;
#line 13
  ierr = ierr_1;
  {
    struct { i32 nmax; i32 ierr; } Results{};
    Results.nmax = nmax;
    Results.ierr = ierr;
    rt::post_results(context, Results);
  }
}
