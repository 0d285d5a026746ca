"""Numba kernels for the rows of `programs`, whose inputs and checks they use."""
