// A stand-in for the part of cuFFT that we use. It sums the definition, so it suits short axes only.
#include <complex>
#include <map>
#include <mutex>
#include <vector>

#include "../common.h"

namespace {

enum Result { SUCCESS, INVALID_PLAN, INVALID_VALUE = 4, NO_WORKSPACE = 13 };
constexpr int C2C = 0x29, Z2Z = 0x69;
constexpr size_t WORK_BYTES = 1000;

struct Plan {
    std::vector<long long> shape;
    long long stride, distance, count;
    int type;
    void* work;
};

std::mutex mutex;
std::map<int, Plan> plans;
int last_handle;

template <class F> Result with_plan(int handle, F use) {
    std::lock_guard lock(mutex);
    auto found = plans.find(handle);
    return found == plans.end() ? INVALID_PLAN : use(found->second);
}

template <class T> Result execute(const Plan& plan, int type, std::complex<T>* in, std::complex<T>* out, int sign) {
    if (plan.type != type || in != out || abs(sign) != 1) return INVALID_VALUE;
    if (!plan.work) return NO_WORKSPACE;
    memset(plan.work, 0xcd, WORK_BYTES);
    long long total = 1;
    for (long long n : plan.shape) total *= n;
    long long inner = total;
    for (long long n : plan.shape) {
        inner /= n;
        std::vector<std::complex<double>> roots(n), line(n);
        for (long long j = 0; j < n; j++) roots[j] = std::polar(1.0, sign * 2 * M_PI * j / n);
        for (long long batch = 0; batch < plan.count; batch++) {
            for (long long number = 0; number < total / n; number++) {
                auto* first = out + batch * plan.distance + (number / inner * n * inner + number % inner) * plan.stride;
                for (long long j = 0; j < n; j++) line[j] = first[j * inner * plan.stride];
                for (long long k = 0; k < n; k++) {
                    std::complex<double> sum;
                    for (long long j = 0, at = 0; j < n; j++, at += at + k < n ? k : k - n) sum += line[j] * roots[at];
                    first[k * inner * plan.stride] = std::complex<T>(sum);
                }
            }
        }
    }
    return SUCCESS;
}

}  // namespace

EXPORT Result cufftCreate(int* handle) {
    std::lock_guard lock(mutex);
    return plans[*handle = ++last_handle] = {}, SUCCESS;
}

EXPORT Result cufftDestroy(int handle) {
    std::lock_guard lock(mutex);
    return plans.erase(handle) ? SUCCESS : INVALID_PLAN;
}

EXPORT Result cufftSetAutoAllocation(int handle, int) {
    return with_plan(handle, [](Plan&) { return SUCCESS; });
}

EXPORT Result cufftSetStream(int handle, void*) {
    return with_plan(handle, [](Plan&) { return SUCCESS; });
}

EXPORT Result cufftSetWorkArea(int handle, void* work) {
    return with_plan(handle, [&](Plan& plan) { return plan.work = work, SUCCESS; });
}

EXPORT Result cufftMakePlanMany64(int handle, int rank, long long* shape, long long* in_shape, long long in_stride,
                                  long long in_distance, long long* out_shape, long long out_stride,
                                  long long out_distance, int type, long long count, size_t* work_bytes) {
    if (rank < 1 || rank > 3 || count < 1) return INVALID_VALUE;
    if (in_shape != shape || out_shape != shape || in_stride != out_stride || in_distance != out_distance) {
        die("cuFFT plans must have one unpadded layout");
    }
    *work_bytes = WORK_BYTES;
    return with_plan(handle, [&](Plan& plan) {
        return plan = {{shape, shape + rank}, in_stride, in_distance, count, type, nullptr}, SUCCESS;
    });
}

EXPORT Result cufftExecC2C(int handle, std::complex<float>* in, std::complex<float>* out, int sign) {
    return with_plan(handle, [&](Plan& plan) { return execute(plan, C2C, in, out, sign); });
}

EXPORT Result cufftExecZ2Z(int handle, std::complex<double>* in, std::complex<double>* out, int sign) {
    return with_plan(handle, [&](Plan& plan) { return execute(plan, Z2Z, in, out, sign); });
}
