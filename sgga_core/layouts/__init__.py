"""Lay a model out for the kernels."""
