// Scattering by a sphere in the discrete dipole approximation, as in ADDA (adda-team/adda):
// complex-symmetric QMR, with products by cuFFT. Only the residual norm crosses the bus.
#include <cufft.h>

#include <cmath>

#include "loops.cuh"

namespace {

constexpr double SPACING = 2 * M_PI / 15, TOLERANCE = 1e-5;
constexpr int MOST_ITERATIONS = 1000;

/// `s` is the square root of the polarizability. Vectors hold all x, then all y, then all z.
struct Operator {
    int dipoles, points;
    Complex s;
    int* point_of_dipole;
    /// The transforms of xx, xy, xz, yy, yz and zz, with the inverse transform's scale.
    Complex* interaction;
    /// Only occupied points of `padded` are ever written, so it needs no clearing.
    Complex *padded, *field;
    cufftHandle plan;

    __device__ int slot(int i) const { return i / dipoles * points + point_of_dipole[i % dipoles]; }
};

/// QMR's scalars. Those from `eta` on are the coefficients of the current iteration's update.
struct Scalars {
    Complex a, beta, tau, s1, s2;
    double w, w0, c1, c2;
    Complex eta, theta, over_zeta, over_beta, x_step, r_step;
};

struct Vectors {
    Complex *x, *r, *u, *v, *v0, *p1, *p2;
};

/// The lattice dispersion relation of Draine and Goodman (1993), for wavenumber 1.
Complex polarizability(double m) {
    double volume = pow(SPACING, 3), plain = 3 * volume / (4 * M_PI) * (m * m - 1) / (m * m + 2);
    Complex correction((1.8915316529870797 - 0.16484691508771947 * m * m) * SPACING * SPACING,
                       2 * volume / 3);
    return plain / (1.0 - plain / volume * correction);
}

void transform(cufftHandle plan, Complex* from, Complex* to, int direction) {
    CHECK(cufftExecZ2Z(plan, reinterpret_cast<cufftDoubleComplex*>(from),
                       reinterpret_cast<cufftDoubleComplex*>(to), direction));
}

void fill_interaction(Operator op, int box) {
    int side = 2 * box;
    for_each(op.points, [=] __device__(int point) {
        int index[3] = {point / side / side, point / side % side, point % side};
        if (point == 0 || index[0] == box || index[1] == box || index[2] == box) return;
        double offset[3], squared = 0;
        for (int axis = 0; axis < 3; axis++) {
            offset[axis] = SPACING * (index[axis] < box ? index[axis] : index[axis] - side);
            squared += offset[axis] * offset[axis];
        }
        double distance = sqrt(squared);
        Complex wave = Complex(cos(distance), sin(distance)) / (squared * distance * op.points);
        Complex diagonal = wave * Complex(squared - 1, distance);
        Complex radial = wave * Complex(squared - 3, 3 * distance) / squared;
        for (int row = 0, component = 0; row < 3; row++) {
            for (int column = row; column < 3; column++, component++) {
                op.interaction[component * op.points + point] =
                    (row == column ? diagonal : Complex()) - radial * offset[row] * offset[column];
            }
        }
    });
    for (Complex* three : {op.interaction, op.interaction + 3 * op.points}) {
        transform(op.plan, three, three, CUFFT_FORWARD);
    }
}

Operator make_operator(int box, double m, const std::vector<int>& occupied) {
    int side = 2 * box, extents[] = {side, side, side};
    Operator op{int(occupied.size()), side * side * side, sqrt(polarizability(m))};
    op.point_of_dipole = upload(occupied);
    op.interaction = device_array<Complex>(6 * op.points);
    op.padded = device_array<Complex>(3 * op.points);
    op.field = device_array<Complex>(3 * op.points);
    CHECK(cufftPlanMany(&op.plan, 3, extents, nullptr, 1, 0, nullptr, 1, 0, CUFFT_Z2Z, 3));
    at_cell_end([=] { cufftDestroy(op.plan); });
    CHECK(cufftSetStream(op.plan, stream));
    fill_interaction(op, box);
    return op;
}

/// u = A v and a = v . u.
void multiply(Operator op, Vectors at, Scalars* q) {
    for_each(3 * op.dipoles, [=] __device__(int i) { op.padded[op.slot(i)] = op.s * at.v[i]; });
    transform(op.plan, op.padded, op.field, CUFFT_FORWARD);
    for_each(op.points, [=] __device__(int point) {
        Complex g[6], *f = op.field + point;
        for (int k = 0; k < 6; k++) g[k] = op.interaction[k * op.points + point];
        Complex x = f[0], y = f[op.points], z = f[2 * op.points];
        f[0] = g[0] * x + g[1] * y + g[2] * z;
        f[op.points] = g[1] * x + g[3] * y + g[4] * z;
        f[2 * op.points] = g[2] * x + g[4] * y + g[5] * z;
    });
    transform(op.plan, op.field, op.field, CUFFT_INVERSE);
    reduce<Sums<2>>(
        3 * op.dipoles,
        [=] __device__(int i, Sums<2>& sums) {
            Complex v = at.v[i], u = v - op.s * op.field[op.slot(i)];
            at.u[i] = u;
            sums.add_complex(v * u);
        },
        [=] __device__(Sums<2> sums) { q->a = sums.complex(); });
}

/// Advances the Givens rotations, given u . u and the squared norm of u.
__device__ void rotate(Scalars& q, Complex u_dot_u, double u_squared) {
    Complex behind = q.w0 * q.beta, ahead = q.w * q.a;
    q.theta = conj(q.s2) * behind;
    q.eta = q.c1 * q.c2 * behind + conj(q.s1) * ahead;
    Complex z = q.c1 * ahead - q.s1 * q.c2 * behind;
    q.beta = sqrt(u_dot_u);
    q.over_beta = 1.0 / q.beta;
    q.w0 = q.w;
    q.w = sqrt(u_squared) / abs(q.beta);
    q.c2 = q.c1;
    q.c1 = abs(z) / sqrt(squared_modulus(z) + u_squared);
    q.over_zeta = q.c1 / z;
    q.s2 = q.s1;
    q.s1 = q.w * q.beta * q.over_zeta;
    q.x_step = q.c1 * q.tau;
    q.tau = -q.s1 * q.tau;
    q.r_step = q.c1 * q.tau / q.w;
}

void solve(Operator op, const Complex* b, Vectors at, Scalars* q, Mailbox squared_residual) {
    int count = 3 * op.dipoles;
    reduce<Sums<3>>(
        count,
        [=] __device__(int i, Sums<3>& sums) {
            sums.add_complex(b[i] * b[i]);
            sums[2] += squared_modulus(b[i]);
        },
        [=] __device__(Sums<3> sums) {
            *q = {};
            q->beta = sqrt(sums.complex());
            q->over_beta = 1.0 / q->beta;
            q->w = sqrt(sums[2]) / abs(q->beta);
            q->tau = q->w * q->beta;
            q->c1 = q->c2 = 1;
            squared_residual.post(sums[2]);
        });
    for_each(count, [=] __device__(int i) {
        at.v[i] = b[i] * q->over_beta;
        at.r[i] = b[i];
        at.x[i] = at.v0[i] = at.p1[i] = at.p2[i] = 0;
    });
    double goal = TOLERANCE * TOLERANCE * squared_residual.take();

    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        multiply(op, at, q);
        reduce<Sums<3>>(
            count,
            [=] __device__(int i, Sums<3>& sums) {
                Complex u = at.u[i] - q->a * at.v[i] - q->beta * at.v0[i];
                at.u[i] = u;
                sums.add_complex(u * u);
                sums[2] += squared_modulus(u);
            },
            [=] __device__(Sums<3> sums) {
                Scalars scalars = *q;
                rotate(scalars, sums.complex(), sums[2]);
                *q = scalars;
            });
        reduce<Sums<1>>(
            count,
            [=] __device__(int i, Sums<1>& sum) {
                Complex p = (at.v[i] - q->eta * at.p1[i] - q->theta * at.p2[i]) * q->over_zeta;
                Complex v = at.u[i] * q->over_beta;
                Complex r = squared_modulus(q->s1) * at.r[i] + q->r_step * v;
                at.x[i] += q->x_step * p;
                at.p2[i] = p;
                at.v0[i] = v;
                at.r[i] = r;
                sum[0] += squared_modulus(r);
            },
            [=] __device__(Sums<1> sum) { squared_residual.post(sum[0]); });
        std::swap(at.p1, at.p2);
        std::swap(at.v, at.v0);
        if (squared_residual.take() <= goal) return;
    }
    expect(false, "QMR converges");
}

/// The occupied cells, as indices into the padded grid.
std::vector<int> sphere(int box) {
    std::vector<int> occupied;
    for (int cell = 0, side = 2 * box; cell < box * box * box; cell++) {
        int index[] = {cell / box / box, cell / box % box, cell % box}, squared = 0;
        for (int c : index) squared += (2 * c - box + 1) * (2 * c - box + 1);
        if (squared <= box * box)
            occupied.push_back((index[0] * side + index[1]) * side + index[2]);
    }
    return occupied;
}

void run(int box, double m, double converged_qext) {
    std::vector<int> occupied = sphere(box);
    Operator op = make_operator(box, m, occupied);
    int count = 3 * op.dipoles;
    std::vector<Complex> incident(count), host_b(count);
    for (int j = 0; j < op.dipoles; j++) {
        double z = SPACING * (occupied[j] % (2 * box) - (box - 1) / 2.0);
        incident[op.dipoles + j] = {cos(z), sin(z)};
        host_b[op.dipoles + j] = op.s * incident[op.dipoles + j];
    }
    Complex* b = upload(host_b);
    Vectors at;
    for (Complex** vector : {&at.x, &at.r, &at.u, &at.v, &at.v0, &at.p1, &at.p2}) {
        *vector = device_array<Complex>(count);
    }
    Scalars* scalars = device_array<Scalars>(1);
    Mailbox mailbox;
    Timing timing = measure([&] { solve(op, b, at, scalars, mailbox); });

    std::vector<Complex> x = download(at.x, count);
    double extinction = 0, radius = SPACING * cbrt(3 * op.dipoles / (4 * M_PI));
    for (int i = 0; i < count; i++) extinction += (conj(incident[i]) * op.s * x[i]).imag();
    expect_close(4 * extinction / (radius * radius), converged_qext, 1e-4, "Qext");
    report("cuda", timing);
}

}  // namespace

// The value for 64 is that of the NumPy program in ../python; the others are ADDA's.
void dda_row() {
    cell("dda", 16, [] { run(16, 1.5, 3.791148367); });
    cell("dda", 32, [] { run(32, 1.5, 2.324346627); });
    cell("dda", 64, [] { run(64, 1.05, 0.8405696177); });
    cell("dda", 128, [] { run(128, 1.05, 2.500269275); });
}
