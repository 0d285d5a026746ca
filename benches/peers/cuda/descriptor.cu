// A power-spectrum descriptor of atomic neighbourhoods, with a thread per atom.
// Each thread lists its neighbours first, so that a warp does not diverge over the harmonics,
// and takes one width at a time, so that the coefficients fit in registers.
#include <cmath>

#include "loops.cuh"

namespace {

constexpr int DEGREES = 10, WIDTHS = 5, MOST_NEIGHBOURS = 128;
constexpr double CUTOFF = 8;

struct Position {
    double x, y, z;
};

/// The widths, and the recurrence Q(l,m) = ahead z Q(l-1,m) - behind Q(l-2,m) from Q(m,m) = first.
struct Tables {
    double width[WIDTHS] = {0.02, 0.05, 0.1, 0.2, 0.5};
    double first[DEGREES], ahead[DEGREES][DEGREES] = {}, behind[DEGREES][DEGREES] = {};

    Tables() {
        for (int m = 0; m < DEGREES; m++) {
            first[m] = m ? -sqrt((2 * m + 1.0) / (2 * m)) * first[m - 1] : 1 / sqrt(4 * M_PI);
            for (int l = m + 1; l < DEGREES; l++) {
                ahead[l][m] = sqrt((4.0 * l * l - 1) / (l * l - m * m));
                if (l > m + 1) behind[l][m] = ahead[l][m] / ahead[l - 1][m];
            }
        }
    }
};

struct Neighbour {
    Position direction;
    double squared_distance, envelope;
};

/// Returns how many neighbours there are, though it lists at most `MOST_NEIGHBOURS`.
__host__ __device__ int list_neighbours(const Position* structure, int atoms, int centre,
                                        Neighbour* list) {
    Position here = structure[centre];
    int count = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    for (int j = 0; j < atoms; j++) {
        Position d{here.x - structure[j].x, here.y - structure[j].y, here.z - structure[j].z};
        double squared = d.x * d.x + d.y * d.y + d.z * d.z;
        if (squared > CUTOFF * CUTOFF || j == centre) continue;
        if (count < MOST_NEIGHBOURS)
            list[count].direction = d, list[count].squared_distance = squared;
        count++;
    }
    for (int j = 0; j < count && j < MOST_NEIGHBOURS; j++) {
        Position d = list[j].direction;
        double distance = sqrt(list[j].squared_distance), scale = 1 / distance;
        list[j].direction = {d.x * scale, d.y * scale, d.z * scale};
        list[j].envelope = (1 + cos(M_PI / CUTOFF * distance)) / 2;
    }
    return count;
}

__device__ void spectrum(const Neighbour* list, int count, double width, const Tables& tables,
                         double* power) {
    // Negative orders mirror the positive ones.
    double real[DEGREES][DEGREES] = {}, imaginary[DEGREES][DEGREES] = {};
    for (int j = 0; j < count; j++) {
        Position u = list[j].direction;
        Complex turn = exp(-width * list[j].squared_distance) * list[j].envelope;
#pragma unroll
        for (int m = 0; m < DEGREES; m++) {
            double q = tables.first[m], before = 0;
#pragma unroll
            for (int l = m; l < DEGREES; l++) {
                if (l > m) {
                    double next = tables.ahead[l][m] * u.z * q - tables.behind[l][m] * before;
                    before = q;
                    q = next;
                }
                real[l][m] += q * turn.real();
                if (m > 0) imaginary[l][m] += q * turn.imag();
            }
            turn = turn * Complex(u.x, u.y);
        }
    }
#pragma unroll
    for (int l = 0; l < DEGREES; l++) {
        double sum = real[l][0] * real[l][0];
#pragma unroll
        for (int m = 1; m <= l; m++) sum += 2 * squared_modulus({real[l][m], imaginary[l][m]});
        power[l] = 4 * M_PI / (2 * l + 1) * sum;
    }
}

std::vector<Position> shaken_lattices(int atoms, int structures) {
    int side = 1;
    while (side * side * side < atoms) side++;
    std::vector<Position> positions;
    for (int s = 0; s < structures; s++) {
        for (int a = 0; a < atoms; a++) {
            double t = 1 + a + 0.37 * s;
            positions.push_back({2.9 * (a % side) + 0.5 * sin(t),
                                 2.9 * (a / side % side) + 0.5 * sin(2 * t),
                                 2.9 * (a / side / side) + 0.5 * sin(3 * t)});
        }
    }
    return positions;
}

/// Checks one atom by the addition theorem, which needs no harmonics.
void expect_spectra(const Position* structure, int atoms, int centre, const double* power) {
    Neighbour list[MOST_NEIGHBOURS];
    int count = list_neighbours(structure, atoms, centre, list);
    for (double width : Tables().width) {
        auto weight = [&](int j) {
            return exp(-width * list[j].squared_distance) * list[j].envelope;
        };
        double wanted[DEGREES] = {};
        for (int j = 0; j < count; j++) {
            for (int k = 0; k < count; k++) {
                Position a = list[j].direction, b = list[k].direction;
                double cosine = std::clamp(a.x * b.x + a.y * b.y + a.z * b.z, -1.0, 1.0);
                double both = weight(j) * weight(k);
                for (int l = 0; l < DEGREES; l++) wanted[l] += both * std::legendre(l, cosine);
            }
        }
        for (double value : wanted) {
            expect(std::abs(*power++ - value) < 1e-10 * wanted[0], "P obeys the addition theorem");
        }
    }
}

void run(int atoms, int structures) {
    int total = atoms * structures;
    std::vector<Position> host_positions = shaken_lattices(atoms, structures);
    const Position* positions = upload(host_positions);
    double* power = device_array<double>(total * WIDTHS * DEGREES);
    bool* crowded = pinned_value<bool>();
    Tables tables;
    auto describe = [=] __device__(int atom) {
        Neighbour list[MOST_NEIGHBOURS];
        int count = list_neighbours(positions + atom / atoms * atoms, atoms, atom % atoms, list);
        if (count > MOST_NEIGHBOURS) {
            *crowded = true;
            return;
        }
#pragma unroll 1
        for (int n = 0; n < WIDTHS; n++) {
            spectrum(list, count, tables.width[n], tables, power + (atom * WIDTHS + n) * DEGREES);
        }
    };
    // Blocks of one warp spread a few atoms over the most multiprocessors.
    Timing timing = measure_queued(1, [&] { for_each(total, describe, 32); });

    expect(!*crowded, "every neighbour list fits");
    for (int atom : {0, total / 2 + atoms / 3, total - 1}) {
        expect_spectra(&host_positions[atom / atoms * atoms], atoms, atom % atoms,
                       download(power + atom * WIDTHS * DEGREES, WIDTHS * DEGREES).data());
    }
    report("cuda", timing);
}

}  // namespace

void descriptor_row() {
    cell("descriptor", "147", [] { run(147, 1); });
    cell("descriptor", "147x1000", [] { run(147, 1000); });
    cell("descriptor", "10000", [] { run(10000, 1); });
}
