"""BiCGStab as five kernels an iteration. Each iteration sums into its own row of `sums`, from
which every thread works out the scalars that it needs, so the host never waits."""

from typing import Any

import numpy as np
from numba import cuda

from backends.numpy import Array
from harness import Job
from numba_programs.reductions import THREADS, add_to, blocks_for
from programs.bicgstab import DIAGONAL, ITERATIONS, check, right_side

# Where each sum lies in a row. Complex ones take two places.
RHO, B_V, T_S, T_T, ROW = 0, 2, 4, 6, 7


# Inlined, or a kernel that also calls `add_to` links its shared array twice.
@cuda.jit(device=True, inline="always")
def add_complex(sums: Array, index: int, value: complex) -> None:
    add_to(sums, index, value.real)
    add_to(sums, index + 1, value.imag)


@cuda.jit(device=True)
def read(sums: Array, index: int) -> complex:
    return complex(sums[index], sums[index + 1])


@cuda.jit(device=True)
def step_lengths(sums: Array, row: int) -> tuple[complex, complex]:
    return read(sums, row + RHO) / read(sums, row + B_V), read(sums, row + T_S) / sums[row + T_T]


@cuda.jit(device=True)
def apply(u: Array, i: int, bits: int) -> Any:
    total = DIAGONAL * u[i]
    for axis in range(3):
        step = 1 << axis * bits
        mask = ((1 << bits) - 1) * step
        total -= u[i & ~mask | (i + step) & mask] + u[i & ~mask | (i - step) & mask]
    return total


@cuda.jit
def start(x: Array, r: Array, p: Array, b: Array, sums: Array) -> None:
    rho = 0.0
    for i in range(cuda.grid(1), b.size, cuda.gridsize(1)):
        value = b[i]
        x[i], r[i], p[i] = 0j, value, value
        rho += (value.conjugate() * value).real
    add_to(sums, RHO, rho)


@cuda.jit
def find_v(v: Array, p: Array, b: Array, sums: Array, row: int, bits: int) -> None:
    b_v = 0j
    for i in range(cuda.grid(1), b.size, cuda.gridsize(1)):
        value = apply(p, i, bits)
        b_v += b[i].conjugate() * value
        v[i] = value
    add_complex(sums, row + B_V, b_v)


@cuda.jit
def find_s(s: Array, r: Array, v: Array, sums: Array, row: int) -> None:
    alpha = read(sums, row + RHO) / read(sums, row + B_V)
    for i in range(cuda.grid(1), s.size, cuda.gridsize(1)):
        s[i] = r[i] - alpha * v[i]


@cuda.jit
def find_t(t: Array, s: Array, sums: Array, row: int, bits: int) -> None:
    t_s, t_t = 0j, 0.0
    for i in range(cuda.grid(1), s.size, cuda.gridsize(1)):
        value = apply(s, i, bits)
        t_s += value.conjugate() * s[i]
        t_t += (value.conjugate() * value).real
        t[i] = value
    add_complex(sums, row + T_S, t_s)
    add_to(sums, row + T_T, t_t)


@cuda.jit
def advance(
    x: Array, r: Array, p: Array, s: Array, t: Array, b: Array, sums: Array, row: int
) -> None:
    alpha, omega = step_lengths(sums, row)
    rho = 0j
    for i in range(cuda.grid(1), s.size, cuda.gridsize(1)):
        value = s[i] - omega * t[i]
        rho += b[i].conjugate() * value
        x[i] += alpha * p[i] + omega * s[i]
        r[i] = value
    add_complex(sums, row + ROW + RHO, rho)


@cuda.jit
def find_p(p: Array, r: Array, v: Array, sums: Array, row: int) -> None:
    alpha, omega = step_lengths(sums, row)
    beta = read(sums, row + ROW + RHO) / read(sums, row + RHO) * (alpha / omega)
    for i in range(cuda.grid(1), p.size, cuda.gridsize(1)):
        p[i] = r[i] + beta * (p[i] - omega * v[i])


def prepare(_: object, size: str) -> Job:
    side = int(size)
    bits, shape = side.bit_length() - 1, (blocks_for(side**3), THREADS)
    b = cuda.to_device(right_side(side))
    x, r, p, v, s, t = (cuda.device_array(side**3, np.complex128) for _ in range(6))
    zeros = np.zeros((ITERATIONS + 1) * ROW)
    sums = cuda.to_device(zeros)

    def run() -> None:
        sums.copy_to_device(zeros)
        start[shape](x, r, p, b, sums)
        for row in range(0, ITERATIONS * ROW, ROW):
            find_v[shape](v, p, b, sums, row, bits)
            find_s[shape](s, r, v, sums, row)
            find_t[shape](t, s, sums, row, bits)
            advance[shape](x, r, p, s, t, b, sums, row)
            find_p[shape](p, r, v, sums, row)

    return Job(run, lambda _: check(x.copy_to_host(), side), units=ITERATIONS)
