"""From the shapes and strides of a call's tensors to the kernel's sizes and strides."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .arithmetic import BITS, group_size
from .errors import ArgumentError, FileError
from .expressions import run
from .kernel_file import KernelFile
from .overlap import footprint
from .signature import MAX_SIZE, Index, Signature, Tensor
from .spellings import plain_type_name

MAX_SPAN = 2**48

#: Formats that some versions of PyTorch lack may come as bytes.
_AS_BYTES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["e8m0", "e2m3", "e3m2"], ("uint8",)),
    **dict.fromkeys(["u4", "i4"], ("uint8", "int8")),
    "e2m1": ("float4_e2m1fn_x2", "uint8"),
}


class View(NamedTuple):
    """All about a caller's tensor but its address."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: Any
    device: Any


def view_of(name: str, tensor: Any) -> View:
    try:
        if hasattr(tensor, "stride"):
            strides = tuple(tensor.stride())
        else:
            # Beside an item size, strides count bytes, as NumPy's do.
            item = getattr(tensor, "itemsize", 1)
            if any(stride % item for stride in tensor.strides):
                raise ArgumentError(f"the strides of {name} are not whole elements")
            strides = tuple(stride // item for stride in tensor.strides)
        dtype, device = getattr(tensor, "dtype", None), getattr(tensor, "device", None)
        return View(tuple(tensor.shape), strides, dtype, device)
    except (AttributeError, TypeError):
        raise not_a_tensor(name, tensor) from None


def not_a_tensor(name: str, value: object) -> ArgumentError:
    return ArgumentError(
        f"{name} must be a tensor with data_ptr(), shape and strides, not {type(value).__name__}"
    )


def device_number(name: str, device: Any) -> int | None:
    """PyTorch calls AMD's GPUs "cuda" too. None if the tensor does not say."""
    if device is None or isinstance(device, int):
        return device
    kind, _, number = str(device).partition(":")
    if kind not in ("cuda", "hip") or not (number or "0").isdecimal():
        raise ArgumentError(f"{name} is on the device '{device}', not on a GPU")
    return int(number) if number else None


def _holds(dtype: Any, type_: str) -> bool:
    word = str(dtype).rpartition(".")[2]
    try:
        # PyTorch's own int4 and uint4 take a byte for each element.
        is_same = plain_type_name(word) == type_ and BITS[type_] >= 8
        return is_same or word in _AS_BYTES.get(type_, ())
    except FileError:  # It could mean several types.
        return False


def _packing(tensor: Tensor) -> tuple[int, int]:
    """So many of the formula's elements lie in so many of the caller's."""
    group = group_size(tensor.type)
    return group, group * min(BITS[tensor.type], 8) // 8


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def _interleaves(axes: Sequence[tuple[int, int]]) -> bool:
    """Each axis must step over all that the axes with lesser strides reach."""
    reach = 0
    for stride, size in sorted((stride, size) for size, stride in axes if size > 1):
        if stride <= reach:
            return True
        reach += (size - 1) * stride
    return False


def _in_bytes(tensor: Tensor, axes: Sequence[tuple[int, int]]) -> tuple[int, list[tuple[int, int]]]:
    """A row's length, and the size and the stride of each outer axis."""
    bits = BITS[tensor.type]
    group = group_size(tensor.type)
    row = _ceil_div(axes[-1][0] if axes else 1, group) * group * bits // 8
    return row, [(size, stride * bits // 8) for size, stride in axes[:-1]]


def _is_dense(row_bytes: int, outer: Sequence[tuple[int, int]]) -> bool:
    inside = row_bytes
    for size, stride in reversed(outer):
        if size > 1 and stride != inside:
            return False
        inside *= size
    return True


class _Extent(NamedTuple):
    """What a tensor's axis, or the call itself, says of a size."""

    axis: Index
    length: int
    source: str
    packed: tuple[int, int] = (1, 1)


def _find_sizes(signature: Signature, extents: Sequence[_Extent]) -> dict[str, int]:
    found = {name: (size, "the kernel") for name, size in signature.fixed.items()}
    # A packed axis cannot tell an odd size from the next even one, so the others come first.
    for index, length, source, packed in sorted(extents, key=lambda extent: extent.packed):
        if index.divisor == 1:
            found.setdefault(index.name, (length // packed[1] * packed[0], source))
    for name, divisor in signature.sizes.items():
        if name not in found:
            raise ArgumentError(f"no tensor gives the size of {name}; pass {name}=N")
        size = found[name][0]
        if not 0 <= size <= MAX_SIZE:
            raise ArgumentError(f"{name} is {size}, but must be from 0 to {MAX_SIZE}")
        if size % divisor != 0:
            raise ArgumentError(f"{name} is {size}, but [assume] promises a multiple of {divisor}")
    for index, length, source, packed in extents:
        size, witness = found[index.name]
        if length != (wanted := _ceil_div(size, index.divisor * packed[0]) * packed[1]):
            raise ArgumentError(
                f"{source} has {length} along {index} where {wanted} are needed, "
                f"since {witness} says that {index.name} = {size}"
            )
    return {name: size for name, (size, _) in found.items()}


class Layout:
    """What follows from sizes and strides alone, checked. A kernel keeps it for calls alike."""

    def __init__(
        self, file: KernelFile, views: Sequence[View | None], given: Sequence[int | None]
    ) -> None:
        """`given` has an item for each of the signature's `extents`."""
        signature = file.signature
        present = [(t, view) for t, view in zip(signature.tensors, views, strict=True) if view]
        self.device: int | None = None
        for tensor, view in present:
            self._check_kind(tensor, view)
        extents = [
            _Extent(index, size, "the call" if index.name == name else f"the call's {name}")
            for (name, index), size in zip(signature.extents.items(), given, strict=True)
            if size is not None
        ]
        for tensor, view in present:
            for axis, index in enumerate(tensor.indices):
                packed = _packing(tensor) if axis == len(tensor.indices) - 1 else (1, 1)
                extents.append(_Extent(index, view.shape[axis], tensor.name, packed))
        self._sizes = _find_sizes(signature, extents)

        #: The size and the stride of each axis of each tensor.
        self.axes = [self._axes(*pair) for pair in zip(signature.tensors, views, strict=True)]
        self.is_empty = [any(size == 0 for size, _ in axes) for axes in self.axes]
        in_bytes = [_in_bytes(*pair) for pair in zip(signature.tensors, self.axes, strict=True)]
        self.is_dense = [_is_dense(*each) for each in in_bytes]
        self.footprints = [footprint(*each) for each in in_bytes]
        self.values = file.program.values.copy()
        parameters = file.program.parameters
        for name, size in self._sizes.items():
            self.values[parameters[name].slot] = size
        for tensor, axes in zip(signature.tensors, self.axes, strict=True):
            for axis, (_, stride) in enumerate(axes):
                self.values[parameters[tensor.stride_name(axis)].slot] = stride
        run(file.program.layout_steps, self.values)

    def steps(self, tensor: int) -> list[tuple[int, int]]:
        """The size and the stride of each axis whose stride matters."""
        return [axis for axis in self.axes[tensor] if axis[0] > 1]

    def _check_kind(self, tensor: Tensor, view: View) -> None:
        if not len(view.shape) == len(view.strides) == len(tensor.indices):
            if tensor.indices or any(size != 1 for size in view.shape):
                raise ArgumentError(
                    f"{tensor.name} has the shape {view.shape}, but the formula has {tensor}"
                )
        if view.dtype is not None and not _holds(view.dtype, tensor.type):
            raise ArgumentError(
                f"{tensor.name} is {view.dtype}, but the kernel takes {tensor.type}"
            )
        number = device_number(tensor.name, view.device)
        if number is not None and self.device is None:
            self.device, self._first_on_device = number, tensor.name
        elif number not in (None, self.device):
            raise ArgumentError(
                f"{tensor.name} is on device {number}, "
                f"but {self._first_on_device} is on device {self.device}"
            )

    def _axes(self, tensor: Tensor, view: View | None) -> list[tuple[int, int]]:
        sizes = [_ceil_div(self._sizes[index.name], index.divisor) for index in tensor.indices]
        if not sizes:
            return []
        has_memory = view is not None and 0 not in sizes
        if view and has_memory and view.shape[-1] > 1 and view.strides[-1] != 1:
            raise ArgumentError(
                f"the last index of {tensor} must have the stride 1, not {view.strides[-1]}"
            )
        step = group_size(tensor.type, tensor.align)
        elements, items = _packing(tensor)
        axes = [(sizes[-1], 1)]
        for axis in reversed(range(len(sizes) - 1)):
            if view and has_memory and sizes[axis] > 1:
                stride, rest = divmod(view.strides[axis] * elements, items)
                if rest:
                    raise ArgumentError(f"the rows of {tensor} need a stride that 3 divides")
                self._check_stride(tensor, axis, stride, step)
            else:
                # Nothing follows this stride, and PyTorch leaves any number there.
                stride = _ceil_div(min(axes[0][0] * axes[0][1], MAX_SPAN), step) * step
            axes.insert(0, (sizes[axis], stride))
        if has_memory and sum((size - 1) * stride for size, stride in axes) > MAX_SPAN:
            raise ArgumentError(f"{tensor.name} spans more than 2^48 elements")
        if has_memory and tensor.is_output and _interleaves(axes):
            raise ArgumentError(
                f"the strides of the output {tensor.name} make its rows overlap or interleave"
            )
        return axes

    @staticmethod
    def _check_stride(tensor: Tensor, axis: int, stride: int, step: int) -> None:
        name = tensor.stride_name(axis)
        if not 0 <= stride <= MAX_SPAN:
            raise ArgumentError(f"{name} is {stride}, but must be from 0 to 2^48")
        if stride % step != 0:
            raise ArgumentError(
                f"{name} is {stride}, but [assume] promises align = {tensor.align} bytes, "
                f"so it must be a multiple of {step} elements"
            )
