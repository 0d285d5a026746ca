// Jacobi sweeps for Laplace's equation. One kernel writes the new grid, two points a thread, and
// finds the greatest change, which the host tests before the next sweep.
#include "loops.cuh"

namespace {

constexpr int SWEEPS = 1000;
constexpr double TOLERANCE = 1e-6, LAST_CHANGE = 2.419262862734e-4;

template <int SIDE>
void sweep(const double* from, double* to, Mailbox change) {
    reduce<Greatest>(
        (SIDE - 2) * SIDE / 2,
        [=] __device__(int pair, Greatest& greatest) {
            int p = SIDE + 2 * pair, column = p & (SIDE - 1);
            auto two = [&](int at) { return *reinterpret_cast<const double2*>(from + at); };
            double2 old = two(p), up = two(p - SIDE), down = two(p + SIDE);
            double2 mean{0.25 * (from[p - 1] + old.y + up.x + down.x),
                         0.25 * (old.x + from[p + 2] + up.y + down.y)};
            if (column == 0) mean.x = old.x;
            if (column == SIDE - 2) mean.y = old.y;
            *reinterpret_cast<double2*>(to + p) = mean;
            greatest[0] = fmax(greatest[0], fmax(fabs(mean.x - old.x), fabs(mean.y - old.y)));
        },
        [=] __device__(Greatest greatest) { change.post(greatest[0]); });
}

template <int SIDE>
void run() {
    static_assert((SIDE & (SIDE - 1)) == 0);
    double *u = device_array<double>(SIDE * SIDE), *v = device_array<double>(SIDE * SIDE);
    Mailbox mailbox;
    double change = 0;
    auto reset = [&] { for_each(SIDE * SIDE, [=] __device__(int p) { u[p] = v[p] = p < SIDE; }); };
    auto relax = [&] {
        for (int done = 0; done < SWEEPS; done++) {
            sweep<SIDE>(u, v, mailbox);
            std::swap(u, v);
            change = mailbox.take();
            if (change <= TOLERANCE) break;
        }
    };
    Timing timing = measure(relax, SWEEPS, reset);
    expect_close(change, LAST_CHANGE, 1e-10, "the last change");
    report("cuda", timing, 2 * sizeof(double) * SIDE * SIDE);
}

}  // namespace

void jacobi_row() {
    cell("jacobi", 512, run<512>);
    cell("jacobi", 4096, run<4096>);
}
