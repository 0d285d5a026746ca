// Hand-written kernels that try the emulator. Each takes one array.
typedef unsigned u32;
struct Params { u32* data; };
#define FULL 0xffffffffu

template <int THREADS>
__device__ __forceinline__ u32 block_sum(u32 value) {
    __shared__ u32 partial[THREADS / 32];
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(FULL, value, distance);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = __reduce_add_sync(FULL, threadIdx.x % 32 < THREADS / 32 ? partial[threadIdx.x % 32] : 0u);
    __syncthreads();
    return value;
}

__device__ void wait_until(u32* word, u32 at_least) {
    while (*(volatile u32*)word < at_least) __nanosleep(20);
    __threadfence();
}

// data[0] += the rest.
extern "C" __global__ void __launch_bounds__(256, 2) sum(const __grid_constant__ Params p) {
    u32 total = block_sum<256>(p.data[1 + blockIdx.x * blockDim.x + threadIdx.x]);
    if (threadIdx.x == 0) atomicAdd(p.data, total);
}

// Team t of eight lanes takes t prefix sums of its elements, then reverses them. Teams from the seventh on leave.
extern "C" __global__ void __launch_bounds__(64) teams(const __grid_constant__ Params p) {
    u32 team = threadIdx.x / 8, lane = threadIdx.x % 8, mask = 0xffu << team % 4 * 8;
    if (team >= 6) return;
    u32 value = p.data[threadIdx.x];
    for (u32 round = 0; round < team; round++) {
        for (u32 distance = 1; distance < 8; distance *= 2) {
            u32 before = __shfl_up_sync(mask, value, distance, 8);
            if (lane >= distance) value += before;
        }
    }
    p.data[threadIdx.x] = __shfl_sync(mask, value, 7 - lane, 8);
}

extern "C" __global__ void __launch_bounds__(32) votes(const __grid_constant__ Params p) {
    int lane = threadIdx.x;
    u32 results[] = {
        __ballot_sync(FULL, lane % 4 == 1), (u32)__any_sync(FULL, lane == 31), (u32)__all_sync(FULL, lane != 9),
        (u32)__reduce_min_sync(FULL, lane - 5), __reduce_max_sync(FULL, (u32)(lane - 5)),
        __reduce_and_sync(FULL, lane | 64u), __reduce_or_sync(FULL, lane * 2u), __reduce_xor_sync(FULL, lane + 1u),
        __shfl_xor_sync(FULL, (u32)lane, 5), (u32)(__syncthreads_or(lane == 7) != 0),
        __byte_perm(0x33221100, 0x77665544, 0x0527), __brev(6), (u32)__float2int_rz(exp2f(40.0f)),
    };
    if (lane == 3) memcpy(p.data, results, sizeof results);
}

// Ten times, each block takes over the next block's value. data[0] counts arrivals at the grid barrier.
extern "C" __global__ void __launch_bounds__(96) rotate(const __grid_constant__ Params p) {
    __shared__ u32 held;
    volatile u32* values = p.data + 1;
    u32 arrivals = 0;
    auto grid_barrier = [&] {
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(p.data, 1);
            wait_until(p.data, arrivals += gridDim.x);
        }
        __syncthreads();
    };
    for (int step = 0; step < 10; step++) {
        if (threadIdx.x == 40) held = values[(blockIdx.x + 1) % gridDim.x];
        grid_barrier();
        if (threadIdx.x == 70) values[blockIdx.x] = held;
        grid_barrier();
    }
}

// Block b publishes in data[b] the sum of the elements of blocks 0 to b, which follow those words.
extern "C" __global__ void __launch_bounds__(128) look_back(const __grid_constant__ Params p) {
    u32 total = block_sum<128>(p.data[gridDim.x + blockIdx.x * blockDim.x + threadIdx.x]);
    if (threadIdx.x != 0) return;
    if (blockIdx.x > 0) {
        wait_until(p.data + blockIdx.x - 1, 1);
        total += __ldcg(p.data + blockIdx.x - 1);
    }
    atomicExch(p.data + blockIdx.x, total);
}
