// A stand-in for cuBLAS's batched, column-major matrix product.
#include <complex>

#include "../common.h"

enum Status { SUCCESS, INVALID_VALUE = 7 };

EXPORT Status cublasCreate_v2(void** handle) { return *handle = handle, SUCCESS; }
EXPORT Status cublasSetStream_v2(void*, void*) { return SUCCESS; }

#define GEMM(letter, T)                                                                                               \
    EXPORT Status cublas##letter##gemmStridedBatched_64(                                                              \
        void*, int a_turned, int b_turned, int64_t m, int64_t n, int64_t k, const T* alpha, const T* a, int64_t lda,  \
        int64_t a_step, const T* b, int64_t ldb, int64_t b_step, const T* beta, T* c, int64_t ldc, int64_t c_step,    \
        int64_t count) {                                                                                              \
        if (lda < (a_turned ? k : m) || ldb < (b_turned ? n : k) || ldc < m) return INVALID_VALUE;                    \
        for (; count--; a += a_step, b += b_step, c += c_step) {                                                      \
            for (int64_t at = 0; at < m * n; at++) {                                                                  \
                int64_t i = at % m, j = at / m;                                                                       \
                T sum = 0, &out = c[i + j * ldc];                                                                     \
                for (int64_t l = 0; l < k; l++) {                                                                     \
                    sum += a[a_turned ? l + i * lda : i + l * lda] * b[b_turned ? j + l * ldb : l + j * ldb];         \
                }                                                                                                     \
                out = *alpha * sum + (*beta == T(0) ? T(0) : *beta * out);                                            \
            }                                                                                                         \
        }                                                                                                             \
        return SUCCESS;                                                                                               \
    }
GEMM(S, float)
GEMM(D, double)
GEMM(C, std::complex<float>)
GEMM(Z, std::complex<double>)
