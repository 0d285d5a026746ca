#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "peers.cuh"

cudaStream_t stream;

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds WARM_UP{5}, BUDGET{100};
constexpr size_t LEAST_RUNS = 3, MOST_RUNS = 1000;

std::string current_row, current_size;
std::vector<std::function<void()>> releases;

}  // namespace

void check_status(cudaError_t status, const char* call) {
    if (status) throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
}

void check_status(int status, const char* call) {
    if (status) throw std::runtime_error(std::string(call) + ": status " + std::to_string(status));
}

void expect(bool holds, const std::string& claim) {
    if (!holds) throw std::runtime_error("expected that " + claim);
}

void expect_close(double found, double wanted, double relative_tolerance, const std::string& what) {
    if (std::abs(found - wanted) <= relative_tolerance * std::abs(wanted)) return;
    char values[80];
    snprintf(values, sizeof values, " is %.15g, not %.15g", found, wanted);
    throw std::runtime_error(what + values);
}

int multiprocessors() {
    int count;
    CHECK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return count;
}

void at_cell_end(std::function<void()> release) { releases.push_back(std::move(release)); }

void cell(const std::string& row, const std::string& size, const std::function<void()>& body) {
    const char* largest = std::getenv("SCOREBOARD_LARGEST");
    if (largest && std::atoll(size.c_str()) > std::atoll(largest)) return;
    current_row = row;
    current_size = size;
    try {
        body();
        CHECK(cudaGetLastError());
    } catch (const std::exception& error) {
        printf("# FAILED %s %s cuda: %s\n", row.c_str(), size.c_str(), error.what());
    }
    for (; !releases.empty(); releases.pop_back()) releases.back()();
    cudaGetLastError();  // Keeps this cell's error from being blamed on the next.
    fflush(stdout);
}

Timing measure(const std::function<void()>& run, int units, const std::function<void()>& reset) {
    auto time_once = [&] {
        if (reset) reset();
        finish();
        auto start = Clock::now();
        run();
        return std::chrono::duration<double, std::micro>(Clock::now() - start).count() / units;
    };
    time_once();  // Loads the kernels.
    for (auto end = Clock::now() + WARM_UP; Clock::now() < end;) time_once();

    std::vector<double> times;
    auto end = Clock::now() + BUDGET;
    while (times.size() < LEAST_RUNS || (times.size() < MOST_RUNS && Clock::now() < end)) {
        times.push_back(time_once());
    }
    std::sort(times.begin(), times.end());
    return {times[times.size() / 2], times.front(), times.back()};
}

void report(const char* contender, Timing timing, size_t bytes) {
    printf("%s\t%s\t%s\t%.3f\t%.3f\t%.3f\t%zu\n", current_row.c_str(), current_size.c_str(),
           contender, timing.median, timing.least, timing.most, bytes);
}

double Mailbox::take() const {
    for (unsigned polls = 1; *slot == EMPTY; polls++) {
        // A kernel that failed never posts, so look at the stream now and then.
        if (polls % (1 << 24) == 0 && cudaStreamQuery(stream) != cudaErrorNotReady) {
            finish();
            expect(*slot != EMPTY, "a kernel posts its result");
        }
    }
    double value = *slot;
    *slot = EMPTY;
    return value;
}
