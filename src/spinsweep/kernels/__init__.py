"""Compiled Monte Carlo steps. This is the only package that uses numba."""
