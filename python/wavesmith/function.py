"""A formula that compiles itself for the arguments that it is called with."""

import functools
import json
import numbers
import os
import string
import sys
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .arrays import CPU, is_torch, maker, view_of
from .cache import program_for
from .errors import ArgumentError
from .kernel import Program
from .layout import common_device, shape_of
from .plan import Fitted, Output, Plan, target_for
from .rehearsal import Rehearsal, rehearsals
from .source import Formula, Source, scalar_type
from .tuning import ALIGN, Tuner

_MOST_PLANS = 4096
#: PyTorch's tensors that have memory of their own, once one has been seen.
_plain_tensors: set[type] = set()


def gradient_error(name: str) -> ArgumentError:
    return ArgumentError(
        f"{name} requires a gradient, and a formula gives none. Call it under "
        f"torch.no_grad(), pass {name}.detach(), or write a torch.autograd.Function"
    )


def _is_traced() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and bool(torch.compiler.is_compiling())


class Function:
    """What `jit` returns. It may be called from many threads."""

    def __init__(self, source: Source, pipeline: str = "", target: str = "") -> None:
        self.formula = Formula(source, bool(pipeline))
        self._pipeline, self._target = pipeline, target
        #: From which another process can make the same function.
        self.recipe = json.dumps([vars(source), pipeline, target])
        self._tuner = Tuner()
        self._plans: dict[tuple[Any, ...], Plan] = {}
        self._programs: dict[tuple[str, str, str], Program] = {}

    def __repr__(self) -> str:
        return f"wavesmith.jit({self.formula.source.compute!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return from_recipe, (self.recipe,)

    @property
    def kernel_count(self) -> int:
        """How many kernels its calls have needed so far."""
        return len(self._programs)

    def __call__(self, /, **arguments: Any) -> Any:
        """Returns the output, or a tuple of them in the order of their statements."""
        if _is_traced():
            return self._dispatch(arguments)
        return self.run(arguments)

    def _dispatch(self, arguments: dict[str, Any]) -> Any:
        from . import pytorch

        return pytorch.dispatch(self.recipe, arguments, self.formula.assigned, self.formula.results)

    def run(self, arguments: dict[str, Any]) -> Any:
        """Every call passes here, so it reads no more than tells calls apart."""
        key: list[Any] = [*arguments]
        values: list[Any] = []
        for name, value in arguments.items():
            kind = type(value)
            if kind is float:
                key.append(float)
                values.append(value)
            elif kind in _plain_tensors and not value.requires_grad and name in self.formula.inputs:
                try:
                    values.append(address := value.data_ptr())
                    key += (
                        value.shape,
                        value.stride(),
                        value.dtype,
                        value.device,
                        value.is_neg(),
                        address % ALIGN,
                    )
                except RuntimeError:
                    view_of(name, value)
                    raise
            elif is_torch(value) and not _is_plain(value):
                return self._dispatch(arguments)
            else:
                number, likeness = self._read(name, value)
                key.append(likeness)
                values.append(number)
        if rehearsals and (rehearsal := rehearsals.get(threading.get_ident())):
            return self._rehearse(rehearsal, arguments)
        plan = self._plans.get(known := tuple(key)) or self._plan(known, arguments)
        return plan.run(arguments, values)

    def _read(self, name: str, value: Any) -> tuple[Any, Any]:
        """What a launch takes of an argument, and what its plan depends on."""
        if value is None:
            return 0, None
        if isinstance(value, numbers.Number):
            return value, scalar_type(name, value) if name in self.formula.scalars else (
                type(value),
                value,
            )
        is_written = name in self.formula.assigned
        address, view = view_of(name, value, is_written)
        if not is_torch(value):
            return address, (type(value), view, address % ALIGN)
        torch = sys.modules["torch"]
        if value.requires_grad and torch.is_grad_enabled():
            raise gradient_error(name)
        if is_written and not value.is_inference():
            torch.autograd.graph.increment_version(value)
        return address, (view, value.is_neg(), address % ALIGN)

    def _fit(self, arguments: dict[str, Any]) -> Fitted:
        others = {
            name: value
            for name, value in arguments.items()
            if value is None or isinstance(value, numbers.Number)
        }
        arrays = {
            name: view_of(name, value) for name, value in arguments.items() if name not in others
        }
        views = {name: view for name, (_, view) in arrays.items()}
        for name in arrays:
            if is_torch(arguments[name]) and arguments[name].is_neg():
                raise ArgumentError(f"{name} is negated lazily; pass {name}.resolve_neg()")
        typed = self.formula.typed(views, others)
        if not arrays:
            raise ArgumentError("no argument is a tensor, so pass an output to say where to run")
        like, device = arguments[next(iter(arrays))], common_device(views)
        tuned = self._tuner.tune(
            typed, views, {name: address for name, (address, _) in arrays.items()}
        )
        tensors = {tensor.name: tensor for tensor in typed.signature.tensors}
        outputs = {
            name: Output(tensors[name].type, shape_of(tensors[name], typed.sizes))
            for name in self.formula.assigned
            if name in tensors
        }
        return Fitted(tuned, self._target or target_for(like, device), like, device, outputs)

    def _program(self, fitted: Fitted) -> Program:
        if (wanted := fitted.kernel()) not in self._programs:
            self._programs[wanted] = program_for(fitted.tuned.source, *wanted[1:], self._pipeline)
        return self._programs[wanted]

    def _plan(self, key: tuple[Any, ...], arguments: dict[str, Any]) -> Plan:
        fitted = self._fit(arguments)
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        plan = self._plans[key] = Plan(self._program(fitted), fitted, arguments)
        return plan

    def _rehearse(self, rehearsal: Rehearsal, arguments: dict[str, Any]) -> Any:
        fitted = self._fit(arguments)

        def prepare() -> None:
            program = self._program(fitted)
            if fitted.device != CPU:
                program.driver.on_device(fitted.device, program.load)

        rehearsal.start((self, fitted.kernel(), fitted.device), prepare)
        outputs = [
            arguments[name] if name in arguments else maker(fitted.like, type_, True)(shape)
            for name, (type_, shape) in fitted.outputs.items()
        ]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _is_plain(tensor: Any) -> bool:
    torch = sys.modules["torch"]
    _plain_tensors.update((torch.Tensor, torch.nn.Parameter))
    return type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__


@functools.lru_cache(maxsize=1024)
def from_recipe(recipe: str) -> Function:
    """An einsum string is its own recipe."""
    if not recipe.startswith("[{"):
        return Function(Source(recipe))
    source, pipeline, target = json.loads(recipe)
    return Function(Source(**source), pipeline, target)


def _path_or_name(value: str | os.PathLike[str] | None) -> str:
    text = os.fspath(value or "")
    return os.path.abspath(text) if "/" in text or text.endswith(".toml") else text


def jit(
    formula: str | os.PathLike[str],
    *,
    types: Mapping[str, Any] | None = None,
    sizes: Mapping[str, int] | None = None,
    assume: Mapping[str, Any] | None = None,
    pipeline: str | os.PathLike[str] | None = None,
    target: str | os.PathLike[str] | None = None,
) -> Function:
    """A function of a formula's tensors and scalars, by name. `formula` may be a kernel file.

    `types`, `sizes` and `assume` add to that file's tables. A type may be a library's dtype.
    """
    source = Source.read(formula)
    named = {
        name: getattr(kind, "__name__", None) or str(kind) for name, kind in (types or {}).items()
    }
    source = replace(
        source,
        types=source.types | named,
        assume=source.assume | dict(assume or {}),
        sizes=source.sizes | {name: int(size) for name, size in (sizes or {}).items()},
    )
    return Function(source, _path_or_name(pipeline), _path_or_name(target))


def _read_subscripts(subscripts: str) -> tuple[str, list[str]]:
    """With their result written out, and the names of the operands."""
    if "," not in subscripts and "->" not in subscripts:
        once = [letter for letter in subscripts if subscripts.count(letter) == 1]
        subscripts += "->" + "".join(sorted(once))
    return subscripts, [string.ascii_uppercase[i % 26] for i in range(subscripts.count(",") + 1)]


_recall_subscripts = functools.lru_cache(maxsize=1024)(_read_subscripts)


def einsum(subscripts: str, *operands: Any) -> Any:
    """As NumPy's, without `...`. Messages call the operands A, B, C and so on."""
    is_traced = _is_traced()
    recipe, names = _read_subscripts(subscripts) if is_traced else _recall_subscripts(subscripts)
    if len(operands) != len(names):
        raise ArgumentError(f"'{recipe}' takes {len(names)} operands, not {len(operands)}")
    arguments = dict(zip(names, operands))  # noqa: B905
    if is_traced:
        from . import pytorch

        return pytorch.dispatch(recipe, arguments, ("Out",), ("Out",))
    return from_recipe(recipe).run(arguments)
