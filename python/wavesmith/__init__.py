"""Launches compiled wavesmith kernels on PyTorch tensors and the like.

gemm = wavesmith.Kernel("out/gemm_f16.toml")
gemm(A=a, B=b, C=None, D=d, alpha=1.0, beta=0.0)
"""

from .cuda import CudaDriver
from .driver import Dispatch, Driver
from .errors import ArgumentError, DriverError, Error, FileError
from .hip import HipDriver
from .kernel import Kernel

__all__ = [
    "ArgumentError",
    "CudaDriver",
    "Dispatch",
    "Driver",
    "DriverError",
    "Error",
    "FileError",
    "HipDriver",
    "Kernel",
]
