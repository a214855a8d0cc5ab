"""Launches compiled wavesmith kernels on PyTorch tensors and the like.

gemm = wavesmith.Kernel("out/gemm_f16.toml")
gemm(A=a, B=b, C=None, D=d, alpha=1.0, beta=0.0)
"""

from .driver import Dispatch, Driver, HipDriver
from .errors import ArgumentError, DriverError, Error, FileError
from .kernel import Kernel

__all__ = [
    "ArgumentError",
    "Dispatch",
    "Driver",
    "DriverError",
    "Error",
    "FileError",
    "HipDriver",
    "Kernel",
]
