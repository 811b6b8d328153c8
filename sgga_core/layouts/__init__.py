"""Lay a model out for the kernels, and choose between the vector kernels and the scalar ones."""
