"""Compiles tensor formulas into GPU kernels, and calls them on PyTorch's tensors and the like.

rmsnorm = wavesmith.jit("Y[m,k] = X[m,k] * W[k] * rsqrt(mean(k: X[m,k]^2) + eps)")
y = rmsnorm(X=x, W=w, eps=1e-5)
"""

from .cuda import CudaDriver
from .driver import Dispatch, Driver
from .errors import ArgumentError, CheckError, CompileError, DriverError, Error, FileError
from .function import Function, einsum, jit
from .hip import HipDriver
from .install import PREFIX
from .kernel import Kernel
from .rehearsal import warm_up

__all__ = [
    "PREFIX",
    "ArgumentError",
    "CheckError",
    "CompileError",
    "CudaDriver",
    "Dispatch",
    "Driver",
    "DriverError",
    "Error",
    "FileError",
    "Function",
    "HipDriver",
    "Kernel",
    "einsum",
    "jit",
    "warm_up",
]
