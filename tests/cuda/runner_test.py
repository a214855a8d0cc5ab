"""The cuda runner."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from support import STUB, Suite, needs_mock, needs_ptxas, needs_stub


class Runner(Suite):
    def report(self, kernel: Path, *flags: str, status: int = 0, **variables: str) -> Any:
        self.log.write_text("")
        command = [os.environ["WAVESMITH"], "run", str(kernel), "--runner=cuda", "--size=i=300"]
        done = subprocess.run(
            [*command, "--json", *flags],
            capture_output=True,
            text=True,
            env=os.environ | variables | {"TMPDIR": str(self.folder)},
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertEqual(len(self.calls("cuCtxPush")), len(self.calls("cuCtxPop")))
        return json.loads(done.stdout)

    def error(self, kernel: Path, *flags: str, status: int = 2, **variables: str) -> str:
        return str(self.report(kernel, *flags, status=status, **variables)["error"]["message"])

    def test_without_a_driver(self) -> None:
        message = self.error(self.kernel(), "--set=cuda.library=./none.so")
        self.assertRegex(message, "CUDA's driver cannot be loaded .*--runner interpreter")
        self.assertIn("is not CUDA", self.error(self.kernel(), "--set=cuda.library=libm.so.6"))

    @needs_stub
    def test_nvidias_own_library_has_every_function(self) -> None:
        self.assertIn("finds no device", self.error(self.kernel(), f"--set=cuda.library={STUB}"))

    @needs_mock
    def test_a_kernel_is_checked_and_timed(self) -> None:
        report = self.report(self.kernel())
        self.assertEqual((report["ok"], report["check"]["elements"]), (True, 600))
        self.assertEqual(report["measured"]["seconds"], 0.25)
        self.assertTrue(report["measured"]["simulated"])
        self.assertEqual(report["resources"], {"vgpr": 40, "lds_bytes": 200016, "scratch_bytes": 8})
        device = report["device"]
        self.assertEqual((device["architecture"], device["compute_units"]), ("sm_90", 132))
        self.assertEqual(device["runtime"], "CUDA 12.8 from libcuda.so.1")
        self.assertEqual(len(self.calls("cuEventCreate")), len(self.calls("cuEventDestroy")))

    @needs_mock
    def test_calls_share_the_context_the_module_and_the_buffers(self) -> None:
        self.report(self.kernel())
        functions = ["cuCtxPush", "cuDevicePrimaryCtxRetain", "cuModuleLoad", "cuMemAlloc"]
        self.assertEqual([len(self.calls(name)) for name in functions], [4, 1, 1, 2])

    @needs_mock
    def test_tensor_maps_reach_the_launch(self) -> None:
        self.report(self.with_tensor_map(), "--time-only")
        self.assertEqual(set(self.calls("map ")), {"map 4 75:16"})

    def test_a_tensor_map_in_the_wrong_place_is_refused(self) -> None:
        kernel = self.with_tensor_map()
        kernel.write_text(kernel.read_text().replace("offset = 128", "offset = 0"))
        self.assertRegex(self.error(kernel), r"copy.toml:\d+.*after the arguments")

    @needs_mock
    def test_cold_timing(self) -> None:
        options = [f"--set=cuda.{each}" for each in ("cache=cold", "flush_mib=1", "samples=4")]
        self.assertIsNone(self.report(self.kernel(), "--time-only", *options)["ok"])
        self.assertEqual((len(self.calls("cuMemset")), self.calls("cuMemcpyDtoH")), (4, []))

    @needs_mock
    def test_the_device_must_fit_the_target(self) -> None:
        kernel = self.kernel()
        self.assertIn("no NVIDIA GPU", self.error(kernel, CUDA_MOCK_CAPABILITY="0"))
        self.assertIn("device 0 is a sm_86", self.error(kernel, CUDA_MOCK_CAPABILITY="86"))
        self.report(kernel, "--set=cuda.device=1", CUDA_MOCK_CAPABILITY="100")
        self.assertEqual(set(self.calls("launch")), {"launch device=1 stream=0 blocks=3"})
        self.assertIn("is for gfx942", self.error(self.kernel("target.toml", "gfx942")))

    @needs_mock
    def test_wrong_results_and_faults(self) -> None:
        short = self.report(self.kernel('value = "i"', 'value = "i - 1"'), status=1)
        self.assertEqual(short["check"]["mismatches"], 2)
        message = self.error(self.kernel('value = "Z"', 'value = "64"'), status=3)
        self.assertIn("faulted on the device (CUDA_ERROR_ILLEGAL_ADDRESS", message)

    @needs_mock
    def test_what_the_device_cannot_do_is_refused(self) -> None:
        for old, new, cause in [
            ("200000", "240000", "240000 bytes of dynamic shared memory"),
            ('symbol = "copy"', 'symbol = "other"', "no kernel 'other'"),
            ('"1", "1"', '"65536", "1"', "does not launch copy as 3x65536x1 blocks"),
        ]:
            self.assertIn(cause, self.error(self.kernel(old, new)))
        message = self.error(self.kernel("Z[i] = X[i]", "Z[i,j] = X[i,j]"), "--size=j=1",
                             "--stride=X=1000000")
        self.assertRegex(message, "X takes 1141 MiB on the device")

    @needs_mock
    def test_the_compilers_log_is_shown(self) -> None:
        (self.folder / "copy.ptx").write_text(".version 8.0\n.target sm_90\n")
        self.assertIn("(CUDA_ERROR_INVALID_PTX):\nptxas fatal", self.error(self.kernel()))

    @needs_mock
    @needs_ptxas
    def test_a_cubin_must_be_whole(self) -> None:
        kernel, cubin = self.cubin_kernel(), self.folder / "copy.cubin"
        self.assertTrue(self.report(kernel)["ok"])
        cubin.write_bytes(cubin.read_bytes()[:-8])
        self.assertIn("damaged", self.error(kernel))

    @needs_mock
    def test_each_calls_failure_is_reported(self) -> None:
        for function in """cuDeviceGetCount cuDeviceGetName cuDeviceGetAttribute cuMemAlloc_v2
                cuMemcpyHtoD_v2 cuMemcpyDtoH_v2 cuStreamSynchronize cuEventCreate cuEventRecord
                cuEventElapsedTime cuFuncGetAttribute""".split():
            message = self.error(self.kernel(), status=3, CUDA_MOCK_FAIL=function)
            self.assertIn(f"{function} returned CUDA_ERROR_UNKNOWN", message)
