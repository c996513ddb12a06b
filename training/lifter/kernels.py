"""Compile kernels.cu: for the GPU with CuPy, or else with g++, which is enough to look at a few renders."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from training.lifter.tensors import ON_GPU

SOURCE = Path(__file__).with_name("kernels.cu")
BLOCK_THREADS = 128
MOST_THREADS = 2**31 - 1  # a kernel numbers them with an int
POINTER, INTEGER, REAL = (
    (np.uint64, np.int32, np.float32) if ON_GPU else (ctypes.c_void_p, ctypes.c_int, ctypes.c_float)
)


@cache
def _library() -> Any:
    if ON_GPU:
        import cupy

        return cupy.RawModule(code=SOURCE.read_text(), options=("--use_fast_math",))
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/kernels.so"
        subprocess.run(["g++", "-x", "c++", "-O2", "-shared", "-fPIC", SOURCE, "-o", built], check=True)
        return ctypes.CDLL(built)


def _plain(argument: Tensor | int | float) -> Any:
    if not isinstance(argument, Tensor):
        return REAL(argument) if isinstance(argument, float) else INTEGER(argument)
    if not argument.is_contiguous():
        raise ValueError("a kernel reads only contiguous tensors")
    return POINTER(argument.data_ptr())


def launch(name: str, threads: int, *arguments: Tensor | int | float) -> None:
    if threads > MOST_THREADS:
        raise ValueError(f"{name} cannot run on {threads} threads: film fewer shots in a batch")
    plain = tuple(_plain(argument) for argument in (threads, *arguments))
    if ON_GPU:
        blocks = (threads + BLOCK_THREADS - 1) // BLOCK_THREADS
        _library().get_function(name)((blocks,), (BLOCK_THREADS,), plain)
    else:
        getattr(_library(), name)(*plain)
