// What every peer needs on the host: checks, memory, timing and the scoreboard's line format.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

/// The one stream that all work goes to.
extern cudaStream_t stream;

/// Throws unless `status`, from any CUDA library, is zero.
#define CHECK(status) check_status((status), #status)
void check_status(cudaError_t status, const char* call);
void check_status(int status, const char* call);

void expect(bool holds, const std::string& claim);
void expect_close(double found, double wanted, double relative_tolerance, const std::string& what);

inline void finish() { CHECK(cudaStreamSynchronize(stream)); }
int multiprocessors();

/// Runs one size of one row. A failure becomes a comment line, and the cell's memory is freed.
void cell(const std::string& row, const std::string& size, const std::function<void()>& body);
inline void cell(const std::string& row, size_t size, const std::function<void()>& body) {
    cell(row, std::to_string(size), body);
}
void at_cell_end(std::function<void()> release);

/// Microseconds of wall-clock time.
struct Timing {
    double median, least, most;
};

/// Times `run`, which must wait for its own results, and divides by the `units` of work in it.
/// `reset` precedes each run, off the clock.
Timing measure(const std::function<void()>& run, int units = 1,
               const std::function<void()>& reset = nullptr);

/// The time per call, with `depth` calls queued behind one wait.
template <class Call>
Timing measure_queued(int depth, Call call) {
    auto run = [&] {
        for (int i = 0; i < depth; i++) call();
        finish();
    };
    return measure(run, depth);
}

/// Prints a line of the current cell. `bytes` is the job's least memory traffic, or zero.
void report(const char* contender, Timing timing, size_t bytes = 0);

template <class T>
void clear(T* array, size_t count) {
    CHECK(cudaMemsetAsync(array, 0, count * sizeof(T), stream));
}

template <class T>
void copy_async(T* to, const T* from, size_t count) {
    CHECK(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream));
}

/// Zeroed GPU memory that lives until the end of the cell.
template <class T>
T* device_array(size_t count) {
    T* array;
    CHECK(cudaMalloc(&array, count * sizeof(T)));
    at_cell_end([=] { cudaFree(array); });
    clear(array, count);
    return array;
}

/// One value in host memory that kernels can write, until the end of the cell.
template <class T>
T* pinned_value() {
    T* value;
    CHECK(cudaHostAlloc(&value, sizeof(T), cudaHostAllocMapped));
    at_cell_end([=] { cudaFreeHost(value); });
    *value = T{};
    return value;
}

template <class T>
T* upload(const std::vector<T>& values) {
    T* array = device_array<T>(values.size());
    copy_async(array, values.data(), values.size());
    finish();
    return array;
}

template <class T>
std::vector<T> download(const T* array, size_t count) {
    std::vector<T> values(count);
    copy_async(values.data(), array, count);
    finish();
    return values;
}

/// Carries a non-negative number from a kernel to a polling host, which is some microseconds
/// sooner than a copy and a stream wait.
class Mailbox {
public:
    Mailbox() : slot(pinned_value<double>()) { *slot = EMPTY; }
    __device__ void post(double value) const { *slot = value; }
    double take() const;

private:
    static constexpr double EMPTY = -1;
    volatile double* slot;
};

/// A well-mixed function of `i`, for inputs that the host can reproduce.
__host__ __device__ inline unsigned noise(unsigned i) {
    i = (i ^ i >> 16) * 0x7feb352du;
    i = (i ^ i >> 15) * 0x846ca68bu;
    return i ^ i >> 16;
}

// The rows, a file each.
void bicgstab_row();
void cg_row();
void dda_row();
void descriptor_row();
void device_copy_row();
void ep_row();
void histogram_row();
void jacobi_row();
void max_row();
void pack_row();
void pack_masked_row();
void permute_row();
void permute57_row();
void scan_row();
void sea_ice_row();
void stream_rows();
void floor_row();
void tiny_row();
void transfer_rows();
