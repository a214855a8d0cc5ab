"""The operators by which PyTorch traces a call. Only tracing imports this."""

from collections.abc import Sequence
from typing import Any

import torch

from .arrays import View, maker
from .function import from_recipe, gradient_error
from .layout import shape_of

# An operator that writes its arguments cannot return a list. So `new` takes a call that passes no
# output, and for any other, `allocate` makes those that are missing and `into` fills them all.
# `names` go with the inputs, the outputs and the numbers in turn, and those left over are None.
_ARGUMENTS = "str recipe, str names, Tensor[] inputs, Tensor{}[] outputs, Scalar[] numbers"


def _arguments(names: str, *groups: Sequence[Any]) -> dict[str, Any]:
    values = [value for group in groups for value in group]
    return dict.fromkeys(names.split()) | dict(zip(names.split(), values, strict=False))


def _allocate(recipe: str, names: str, *groups: Sequence[Any]) -> list[Any]:
    formula, arguments = from_recipe(recipe).formula, _arguments(names, *groups)
    tensors = {name: value for name, value in arguments.items() if isinstance(value, torch.Tensor)}
    views = {
        name: View(tuple(each.shape), each.stride(), each.dtype, None)
        for name, each in tensors.items()
    }
    typed = formula.typed(
        views, {name: arguments[name] for name in arguments.keys() - views.keys()}
    )
    outputs = {tensor.name: tensor for tensor in typed.signature.tensors}
    like = next(iter(tensors.values()))
    return [
        maker(like, each.type, each.is_partial)(shape_of(each, typed.sizes))
        for each in [outputs[name] for name in formula.results if name not in arguments]
    ]


def _new(recipe: str, names: str, *groups: Sequence[Any]) -> list[Any]:
    result = from_recipe(recipe).run(_arguments(names, *groups))
    return [*result] if isinstance(result, tuple) else [result]


def _into(recipe: str, names: str, *groups: Sequence[Any]) -> None:
    _new(recipe, names, *groups)


def _define(name: str, action: Any, fake: Any, writes: bool) -> Any:
    schema = f"({_ARGUMENTS.format('(a!)' * writes)}) -> {'()' if writes else 'Tensor[]'}"
    operator = torch.library.custom_op(
        f"wavesmith::{name}", action, schema=schema, mutates_args=["outputs"] * writes
    )
    operator.register_fake(fake)
    return operator


new = _define("new", _new, _allocate, False)
allocate = _define("allocate", _allocate, _allocate, False)
into = _define("into", _into, lambda *_: None, True)


def dispatch(
    recipe: str, arguments: dict[str, Any], assigned: tuple[str, ...], results: tuple[str, ...]
) -> Any:
    """torch.compile traces this function, so it uses only plain Python."""
    inputs, outputs, numbers, absent = {}, {}, {}, []
    for name, value in arguments.items():
        if value is None:
            absent.append(name)
        elif not isinstance(value, torch.Tensor):
            numbers[name] = value
        elif value.requires_grad and torch.is_grad_enabled():
            raise gradient_error(name)
        elif name in assigned:
            outputs[name] = value
        else:
            inputs[name] = value

    def call(operator: Any) -> Any:
        return operator(
            recipe,
            " ".join([*inputs, *outputs, *numbers, *absent]),
            [*inputs.values()],
            [*outputs.values()],
            [*numbers.values()],
        )

    missing = [name for name in results if name not in outputs]
    if not outputs:
        outputs = dict(zip(missing, call(new), strict=True))
    else:
        if missing:
            outputs.update(zip(missing, call(allocate), strict=True))
        call(into)
    ordered = [outputs[name] for name in assigned if name in outputs]
    return ordered[0] if len(ordered) == 1 else tuple(ordered)
