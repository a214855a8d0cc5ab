"""NAME.h for NVIDIA's targets."""

import os
import subprocess

from support import HERE, MOCK, TOOLKIT, Suite, needs_mock

PROGRAM = """
#include "k.h"

int main(void) {
  CUcontext context;
  k_args args;
  memset(&args, 0, sizeof args);
  args.A = (void*)0x10000000, args.B = (void*)0x20000000, args.D = (void*)0x30000000;
  args.alpha = 1, args.m = 304, args.n = 272, args.k = 128;
  args.stride_A_m = 128, args.stride_B_n = 136, args.stride_D_m = 272;
  cuInit(0);
  if (k_launch(&args, NULL) != CUDA_ERROR_INVALID_CONTEXT)
    return 1;
  cuDevicePrimaryCtxRetain(&context, 1);
  cuCtxPushCurrent(context);
  if (k_load() || k_launch(&args, (CUstream)7) || k_launch(&args, (CUstream)7))
    return 2;
  args.stride_B_n = 129;
  if (k_launch(&args, NULL) != CUDA_ERROR_INVALID_VALUE || !strstr(k_check(&args), "B"))
    return 3;
  return (int)k_unload();
}
"""


@needs_mock
class Header(Suite):
    def run_program(self, target: str, compiler: str, *language: str) -> None:
        def run(*command: str) -> None:
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)

        kernel = str(HERE / "../../configs/kernels/gemm_bf16_aligned.toml")
        (self.folder / "main.c").write_text(PROGRAM)
        run(os.environ["WAVESMITH"], "compile", kernel, "--name=k", "--target", target, "-o", ".")
        run(os.environ[compiler], *language, "-Wall", "-Wextra", "-pedantic", "-Werror", "-isystem",
            str(TOOLKIT / "include"), "main.c", "-x", "none", MOCK, "-lm")
        run("./a.out")
        self.assertEqual([line[:24] for line in self.calls("launch")],
                         ["launch device=1 stream=7"] * 2)
        for call in ("cuModuleLoad", "cuModuleUnload"):
            self.assertEqual(len(self.calls(call)), 1)
        self.assertEqual(self.calls("cuMem") + self.calls("cuStream"), [])

    def test_c_encodes_the_tensor_maps(self) -> None:
        self.run_program("sm_90", "CC", "-std=c99")
        self.assertEqual(set(self.calls("map ")),
                         {"map 128 304:256", "map 128 272:272", "map 272 304:544"})

    def test_cpp_launches_a_kernel_without_any(self) -> None:
        self.run_program("sm_80", "CXX", "-std=c++11", "-x", "c++")
        self.assertEqual(self.calls("cuTensorMap"), [])
