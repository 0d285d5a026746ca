// Adds the private copies of a float array to it, in a fixed order. `sharing` threads, a power of two, take each element.
struct Params { Element* target; const Element* copies; u64 len, count, sharing; };

extern "C" __global__ void __launch_bounds__(1024) sum_copies(const __grid_constant__ Params params) {
  rt::await_earlier_kernels();
  __shared__ Element parts[1024];
  const u32 width = 1024 / u32(params.sharing);
  const u64 at = u64(blockIdx.x) * width + threadIdx.x % width;
  Element sum = 0;
#pragma unroll 8
  for (u64 copy = threadIdx.x / width; copy < params.count && at < params.len; copy += params.sharing) sum += params.copies[copy * params.len + at];
  for (u32 half = 512; half >= width; half /= 2) {
    parts[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < half) sum += parts[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x < width && at < params.len && sum != 0) params.target[at] += sum;
}
