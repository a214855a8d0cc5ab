"""The Python module on CUDA."""

import ctypes
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import wavesmith
from support import MOCK, STUB, Suite, needs_mock, needs_ptxas, needs_stub


def tensor(address: int, size: int = 300, device: str | None = "cuda:0") -> SimpleNamespace:
    return SimpleNamespace(data_ptr=lambda: address, shape=(size,), strides=(1,), device=device)


class WithoutDevice(Suite):
    def test_without_a_driver(self) -> None:
        with self.assertRaisesRegex(wavesmith.DriverError, "CUDA's driver cannot be loaded"):
            wavesmith.CudaDriver(self.folder / "absent.so")

    @needs_stub
    def test_nvidias_own_library_has_every_function(self) -> None:
        # In this process it would take the mock's place, since both are libcuda.so.1.
        code = f"import wavesmith; wavesmith.CudaDriver({str(STUB)!r})"
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
        self.assertIn("DriverError: CUDA finds no NVIDIA GPU", done.stderr)


@needs_mock
class Module(Suite):
    def setUp(self) -> None:
        super().setUp()
        # The module finds it again by its name, as it finds the driver that PyTorch has loaded.
        self.cuda = ctypes.CDLL(MOCK)
        self.cuda.cuInit(0)
        self.enter(0)
        self.x, self.z = c_uint64(), c_uint64()
        for address in (self.x, self.z):
            self.assertEqual(self.cuda.cuMemAlloc_v2(byref(address), c_size_t(1200)), 0)

    def enter(self, device: int) -> None:
        context = c_void_p()
        self.cuda.cuDevicePrimaryCtxRetain(byref(context), device)
        self.cuda.cuCtxPushCurrent_v2(context)
        self.addCleanup(self.cuda.cuCtxPopCurrent_v2, byref(context))

    def tensors(self, device: str | None = "cuda:0") -> dict[str, SimpleNamespace]:
        return {"X": tensor(self.x.value, device=device), "Z": tensor(self.z.value, device=device)}

    def check_copies(self, path: Path) -> None:
        kernel, result = wavesmith.Kernel(path), (c_int * 300)()
        self.cuda.cuMemcpyHtoD_v2(self.x, (c_int * 300)(*range(300)), c_size_t(1200))
        for _ in range(2):
            kernel(**self.tensors())
        self.assertEqual(self.cuda.cuMemcpyDtoH_v2(result, self.z, c_size_t(1200)), 0)
        self.assertEqual(list(result), list(range(300)))
        self.assertEqual((len(self.calls("cuModuleLoad")), len(self.calls("cuFuncSet"))), (1, 1))

    def test_ptx_chooses_cuda(self) -> None:
        self.check_copies(self.kernel())

    @needs_ptxas
    def test_a_cubin_chooses_cuda(self) -> None:
        self.check_copies(self.cubin_kernel())

    def test_a_tensor_map_is_encoded_and_nothing_waits(self) -> None:
        kernel = wavesmith.Kernel(self.with_tensor_map())
        self.log.write_text("")
        for _ in range(2):
            kernel(**self.tensors())
        self.assertEqual(self.calls("map "), ["map 4 75:16"] * 2)
        self.assertEqual(self.calls("cuMem") + self.calls("cuStream"), [])

    def test_the_tensors_device_and_pytorchs_stream(self) -> None:
        kernel = wavesmith.Kernel(self.kernel())
        cuda = SimpleNamespace(
            is_initialized=lambda: True,
            current_stream=lambda device: SimpleNamespace(cuda_stream=2**40 + device),
        )
        with patch.dict(sys.modules, torch=SimpleNamespace(cuda=cuda)):
            kernel(**self.tensors("cuda:1"))
        self.assertEqual(kernel.driver.current_device(), 0)
        self.enter(1)
        kernel(77, **self.tensors(None))
        with ThreadPoolExecutor() as pool:  # whose thread has no context
            pool.submit(kernel, **self.tensors(None)).result()
        expected = [(1, 2**40 + 1), (1, 77), (0, 0)]
        self.assertEqual(
            self.calls("launch"), [f"launch device={d} stream={s} blocks=3" for d, s in expected]
        )

    def test_cudas_own_limits_on_the_grid(self) -> None:
        wavesmith.Kernel(self.kernel('"ceil_div(i, 128)", "1"', '"2147483647", "65535"'))(
            **self.tensors()
        )
        with self.assertRaisesRegex(wavesmith.ArgumentError, "more than the device takes"):
            wavesmith.Kernel(self.kernel('"1", "1"', '"1", "65536"'))(**self.tensors())
        self.assertEqual(len(self.calls("launch")), 1)

    def test_errors_name_their_cause(self) -> None:
        def check(path: Path, cause: str, device: str = "cuda:1") -> None:
            kernel = wavesmith.Kernel(path)
            with self.assertRaisesRegex(wavesmith.DriverError, cause):
                kernel(**self.tensors(device))
            self.assertEqual(kernel.driver.current_device(), 0)

        check(self.kernel(), "there is no device 2", "cuda:2")
        check(self.kernel("200000", "240000"), "240000 bytes of shared memory")
        check(self.kernel('symbol = "copy"', 'symbol = "other"'), r"\(other\) gave .*NOT_FOUND")
        (self.folder / "copy.ptx").write_text(".version 8.0\n.target sm_90\n")
        check(self.kernel(), "on device 1: .*INVALID_PTX\nptxas fatal")
