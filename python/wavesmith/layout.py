"""From the shapes and strides of a call's tensors to the kernel's sizes and strides."""

from collections.abc import Mapping
from typing import NamedTuple

from .arrays import Device, View, holds, place_name
from .errors import ArgumentError
from .signature import Index, Signature, Tensor

_MAX_SPAN = 2**48

Views = Mapping[str, View]


def ceil_div(a: int, b: int) -> int:
    return (a + b - 1) // b


class _Extent(NamedTuple):
    """What a tensor's axis, or the call itself, says of a size."""

    axis: Index
    length: int
    source: str
    packed: tuple[int, int] = (1, 1)


def check_kind(tensor: Tensor, view: View) -> None:
    if not len(view.shape) == len(view.strides) == len(tensor.indices):
        if tensor.indices or any(size != 1 for size in view.shape):
            raise ArgumentError(
                f"{tensor.name} has the shape {view.shape}, but the formula has {tensor}"
            )
    if view.dtype is not None and not holds(view.dtype, tensor.type):
        raise ArgumentError(f"{tensor.name} is {view.dtype}, but the kernel takes {tensor.type}")


def common_device(views: Views) -> Device:
    placed = [(name, view.device) for name, view in views.items() if view.device is not None]
    for name, device in placed:
        if device != placed[0][1]:
            raise ArgumentError(
                f"{name} is on {place_name(device)}, "
                f"but {placed[0][0]} is on {place_name(placed[0][1])}"
            )
    return placed[0][1] if placed else None


def find_sizes(
    signature: Signature, views: Views, given: Mapping[str, int], hints: Mapping[str, int]
) -> dict[str, int]:
    """`hints` serve where nothing else tells. PyTorch may give symbols in place of numbers."""
    extents = [
        _Extent(index, given[name], "the call" if index.name == name else f"the call's {name}")
        for name, index in signature.extents.items()
        if name in given
    ]
    for tensor in signature.tensors:
        if view := views.get(tensor.name):
            check_kind(tensor, view)
            extents += [
                _Extent(index, view.shape[axis], tensor.name, tensor.packing(axis))
                for axis, index in enumerate(tensor.indices)
            ]
    found = {name: (size, "the kernel") for name, size in signature.fixed.items()}
    # A packed axis cannot tell an odd size from the next even one, so the others come first.
    for index, length, source, packed in sorted(extents, key=lambda extent: extent.packed):
        if index.divisor == 1:
            found.setdefault(index.name, (length // packed[1] * packed[0], source))
    for name in signature.sizes:
        if name not in found and name not in hints:
            raise ArgumentError(f"no tensor gives the size of {name}; pass {name}=N")
        found.setdefault(name, (hints.get(name, 0), "its subscript"))
    for index, length, source, packed in extents:
        size, witness = found[index.name]
        if length != (wanted := ceil_div(size, index.divisor * packed[0]) * packed[1]):
            raise ArgumentError(
                f"{source} has {length} along {index} where {wanted} are needed, "
                f"since {witness} says that {index.name} = {size}"
            )
    return {name: found[name][0] for name in signature.sizes}


def shape_of(tensor: Tensor, sizes: Mapping[str, int]) -> tuple[int, ...]:
    """In the caller's items."""
    packings = map(tensor.packing, range(len(tensor.indices)))
    return tuple(
        ceil_div(sizes[name], divisor * elements) * items
        for (name, divisor), (elements, items) in zip(tensor.indices, packings, strict=True)
    )


def _strides_of(tensor: Tensor, view: View | None, sizes: Mapping[str, int]) -> dict[str, int]:
    lengths = [ceil_div(sizes[name], divisor) for name, divisor in tensor.indices]
    if not lengths:
        return {}
    last = len(lengths) - 1
    view = None if 0 in lengths else view
    if view and view.shape[last] > 1 and view.strides[last] != 1:
        raise ArgumentError(
            f"the last index of {tensor} must have the stride 1, not {view.strides[last]}"
        )
    step, (elements, items) = tensor.group(tensor.align), tensor.packing(last)
    stride, strides = 1, {tensor.stride_name(last): 1}
    for axis in reversed(range(last)):
        if view and lengths[axis] > 1:
            stride, rest = divmod(view.strides[axis] * elements, items)
            if rest:
                raise ArgumentError(f"the rows of {tensor} need a stride that 3 divides")
        else:
            # Nothing follows this stride, and PyTorch leaves any number there.
            stride = ceil_div(min(lengths[axis + 1] * stride, _MAX_SPAN), step) * step
        strides[tensor.stride_name(axis)] = stride
    return strides


def shape_parameters(
    signature: Signature, views: Views, given: Mapping[str, int]
) -> dict[str, int]:
    """Every size and stride, by its name in launch expressions."""
    parameters = find_sizes(signature, views, given, {})
    for tensor in signature.tensors:
        parameters |= _strides_of(tensor, views.get(tensor.name), parameters)
    for name, value in parameters.items():
        if abs(value) >= 2**63:
            raise ArgumentError(f"{name} is {value}, which 64 bits cannot hold")
    return parameters
