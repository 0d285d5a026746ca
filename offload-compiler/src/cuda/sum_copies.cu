// Adds the private copies of a float array to it, in a fixed order. Each block takes 32 elements, and its warps share the copies.
struct Params { Element* target; const Element* copies; u64 len, count; };

extern "C" __global__ void __launch_bounds__(1024) sum_copies(const __grid_constant__ Params params) {
  rt::await_earlier_kernels();
  __shared__ Element parts[32][33];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const u64 at = u64(blockIdx.x) * 32 + lane;
  Element sum = 0;
#pragma unroll 8
  for (u64 copy = warp; copy < params.count && at < params.len; copy += 32) sum += params.copies[copy * params.len + at];
  parts[warp][lane] = sum;
  __syncthreads();
  if (warp != 0 || at >= params.len) return;
  for (int other = 1; other < 32; other++) sum += parts[other][lane];
  if (sum != 0) params.target[at] += sum;
}
