"""The simulator: bit-packed Numba kernels, and the runner that averages many runs."""
