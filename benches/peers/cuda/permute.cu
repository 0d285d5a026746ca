// ABCD -> CDAB, which is the transpose of an (a b) x (c d) matrix, through shared-memory tiles.
#include "loops.cuh"

namespace {

constexpr int TILE = 32, ROWS_AT_ONCE = 8;

__global__ void transpose(double* __restrict__ to, const double* __restrict__ from, int order) {
    __shared__ double tile[TILE][TILE + 1];
    int row = blockIdx.x * TILE, column = blockIdx.y * TILE, x = threadIdx.x;
#pragma unroll
    for (int first = 0; first < TILE; first += ROWS_AT_ONCE) {
        int y = first + threadIdx.y;
        if (row + y < order && column + x < order)
            tile[y][x] = from[(row + y) * order + column + x];
    }
    __syncthreads();
#pragma unroll
    for (int first = 0; first < TILE; first += ROWS_AT_ONCE) {
        int y = first + threadIdx.y;
        if (column + y < order && row + x < order) to[(column + y) * order + row + x] = tile[x][y];
    }
}

void run(int side) {
    int order = side * side, count = order * order, tiles = (order + TILE - 1) / TILE;
    double *from = device_array<double>(count), *to = device_array<double>(count);
    for_each(count, [=] __device__(int i) { from[i] = i; });
    Timing timing = measure_queued(1, [&] {
        transpose<<<dim3(tiles, tiles), dim3(TILE, ROWS_AT_ONCE), 0, stream>>>(to, from, order);
    });
    expect_each(
        count, [=] __device__(int i) { return to[i] == i % order * order + i / order; },
        "every element is in its place");
    report("cuda", timing, 2 * sizeof(double) * count);
}

}  // namespace

void permute_row() {
    for (int side : {45, 100}) cell("permute", side, [=] { run(side); });
}
