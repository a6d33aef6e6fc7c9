"""Arithmetic and random draws that the other kernels build on."""
