// CG of the NAS Parallel Benchmarks, with products by cuSPARSE. The scalars stay on the GPU, so
// the host waits once per outer iteration.
#include <cusparse.h>

#include <cmath>

#include "loops.cuh"
#include "npb_random.cuh"

namespace {

constexpr int STEPS = 25;

struct Problem {
    int order, entries_per_vector, iterations;
    double shift, zeta;
};

struct Entry {
    int index;
    double value;
};
using SparseVector = std::vector<Entry>;

struct Csr {
    std::vector<int> row_starts{0}, columns;
    std::vector<double> values;
};

std::vector<SparseVector> random_vectors(Problem problem) {
    NpbRandom random{314159265};
    random.next();
    int range = 1;
    while (range < problem.order) range *= 2;
    std::vector<SparseVector> vectors(problem.order);
    for (int i = 0; i < problem.order; i++) {
        SparseVector& vector = vectors[i];
        auto find = [&](int index) {
            auto matches = [=](Entry entry) { return entry.index == index; };
            return std::find_if(vector.begin(), vector.end(), matches);
        };
        while (int(vector.size()) < problem.entries_per_vector) {
            double value = random.next();
            int index = range * random.next();
            if (index < problem.order && find(index) == vector.end())
                vector.push_back({index, value});
        }
        if (auto own = find(i); own != vector.end()) vector.erase(own);
        vector.push_back({i, 0.5});
    }
    return vectors;
}

/// The weighted sum of the vectors' outer products, plus a multiple of the identity.
Csr make_matrix(Problem problem) {
    std::vector<SparseVector> vectors = random_vectors(problem), weights_by_row(problem.order);
    for (int i = 0; i < problem.order; i++) {
        double weight = pow(0.1, double(i) / problem.order);
        for (Entry entry : vectors[i])
            weights_by_row[entry.index].push_back({i, weight * entry.value});
    }
    Csr matrix;
    std::vector<double> dense(problem.order);
    for (int row = 0; row < problem.order; row++) {
        for (Entry weight : weights_by_row[row]) {
            for (Entry entry : vectors[weight.index]) {
                // Every term is positive, so zero means untouched.
                if (dense[entry.index] == 0) matrix.columns.push_back(entry.index);
                dense[entry.index] += weight.value * entry.value;
            }
        }
        dense[row] += 0.1 - problem.shift;
        auto first = matrix.columns.begin() + matrix.row_starts.back();
        std::sort(first, matrix.columns.end());
        for (auto column = first; column != matrix.columns.end(); column++) {
            matrix.values.push_back(dense[*column]);
            dense[*column] = 0;
        }
        matrix.row_starts.push_back(matrix.columns.size());
    }
    return matrix;
}

/// Returns a call that sets `q` to the matrix times `p`.
std::function<void()> prepare_product(const Csr& host, int order, double* p, double* q) {
    static const double ONE = 1, ZERO = 0;
    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t input, output;
    CHECK(cusparseCreate(&handle));
    CHECK(cusparseSetStream(handle, stream));
    CHECK(cusparseCreateCsr(&matrix, order, order, host.values.size(), upload(host.row_starts),
                            upload(host.columns), upload(host.values), CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    CHECK(cusparseCreateDnVec(&input, order, p, CUDA_R_64F));
    CHECK(cusparseCreateDnVec(&output, order, q, CUDA_R_64F));
    at_cell_end([=] {
        cusparseDestroyDnVec(input);
        cusparseDestroyDnVec(output);
        cusparseDestroySpMat(matrix);
        cusparseDestroy(handle);
    });

    auto call = [=](auto routine, auto last_argument) {
        return routine(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &ONE, matrix, input, &ZERO, output,
                       CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last_argument);
    };
    size_t bytes;
    CHECK(call(cusparseSpMV_bufferSize, &bytes));
    void* scratch = device_array<char>(bytes + 1);
    CHECK(call(cusparseSpMV_preprocess, scratch));
    return [=] { CHECK(call(cusparseSpMV, scratch)); };
}

struct Scalars {
    double rho, alpha, beta, scale;
};

struct Solver {
    int order;
    double *x, *y, *r, *p, *q;
    Scalars* scalars;
};

/// Solves A y = x roughly, stores x . y, and replaces x by y, normalised.
void outer_iteration(Solver at, const std::function<void()>& multiply, double* x_dot_y) {
    Scalars* scalars = at.scalars;
    reduce<Sums<1>>(
        at.order,
        [=] __device__(int i, Sums<1>& sum) {
            double x = at.x[i];
            at.y[i] = 0;
            at.r[i] = at.p[i] = x;
            sum[0] += x * x;
        },
        [=] __device__(Sums<1> sum) { scalars->rho = sum[0]; });
    for (int step = 0; step < STEPS; step++) {
        multiply();
        reduce<Sums<1>>(
            at.order, [=] __device__(int i, Sums<1>& sum) { sum[0] += at.p[i] * at.q[i]; },
            [=] __device__(Sums<1> sum) { scalars->alpha = scalars->rho / sum[0]; });
        reduce<Sums<1>>(
            at.order,
            [=] __device__(int i, Sums<1>& sum) {
                double alpha = scalars->alpha, r = at.r[i] - alpha * at.q[i];
                at.y[i] += alpha * at.p[i];
                at.r[i] = r;
                sum[0] += r * r;
            },
            [=] __device__(Sums<1> sum) {
                scalars->beta = sum[0] / scalars->rho;
                scalars->rho = sum[0];
            });
        for_each(at.order, [=] __device__(int i) { at.p[i] = at.r[i] + scalars->beta * at.p[i]; });
    }
    reduce<Sums<2>>(
        at.order,
        [=] __device__(int i, Sums<2>& sums) {
            sums[0] += at.x[i] * at.y[i];
            sums[1] += at.y[i] * at.y[i];
        },
        [=] __device__(Sums<2> sums) {
            *x_dot_y = sums[0];
            scalars->scale = 1 / sqrt(sums[1]);
        });
    for_each(at.order, [=] __device__(int i) { at.x[i] = scalars->scale * at.y[i]; });
    finish();
}

void run(Problem problem) {
    Solver at{problem.order, upload(std::vector<double>(problem.order, 1))};
    for (double** vector : {&at.y, &at.r, &at.p, &at.q}) *vector = device_array<double>(at.order);
    at.scalars = device_array<Scalars>(1);
    Csr matrix = make_matrix(problem);
    std::function<void()> multiply = prepare_product(matrix, at.order, at.p, at.q);
    double* x_dot_y = pinned_value<double>();
    auto iterate = [&] { outer_iteration(at, multiply, x_dot_y); };

    for (int i = 0; i < problem.iterations; i++) iterate();
    expect_close(problem.shift + 1 / *x_dot_y, problem.zeta, 1e-10, "zeta");
    report("cuda", measure(iterate), STEPS * matrix.values.size() * (sizeof(double) + sizeof(int)));
}

}  // namespace

void cg_row() {
    cell("cg", "A", [] { run({14000, 11, 15, 20, 17.130235054029}); });
    cell("cg", "C", [] { run({150000, 15, 75, 110, 28.973605592845}); });
}
