"""Loads and calls the cells in a user's file, and points at the line when one goes wrong.

This runs the file's code, so it belongs in a process of its own: see `sentilab.backend.cells.user_process`.
"""

import inspect
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from sentilab.backend.cells.case import Case
from sentilab.backend.cells.catalog import KINDS, signature
from sentilab.backend.cells.check import check_cell
from sentilab.backend.cells.diagnosis import diagnose
from sentilab.backend.cells.report import CheckReport
from sentilab.backend.cells.scratch import Values
from sentilab.backend.errors import UserError, describe
from sentilab.backend.wording import counted

DETACHING_CALLS = {"detach", "detach_", "item", "tolist", "numpy", "tensor", "__float__", "__get__"}  # the last: .data


def check_cells(path: Path, cases: list[Case], most: int | None = None) -> list[CheckReport]:
    """A report for each case whose cell the file defines, or for the first `most` of them."""
    module = sys.modules["user_cells"] = ModuleType("user_cells")
    module.__file__ = str(path)
    with _errors_located(path, path.name):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    found = [(case, function) for case in cases if callable(function := getattr(module, f"{case.cell}_cell", None))]
    if not found:
        wanted = " or ".join(signature(case.cell) for case in cases)
        raise UserError(f"{path.name} has no cell to check. Define {wanted}.")
    return [_InstrumentedCell(path, case, function).check() for case, function in found[:most]]


class _InstrumentedCell(TorchFunctionMode):
    """A user's function as a `Cell`. It sees each torch call that the function makes."""

    def __init__(self, path: Path, case: Case, function: Callable[..., Any]) -> None:
        super().__init__()
        self._path, self._case, self._function = path, case, function
        self._kind = KINDS[case.cell]
        self._originals: Values = {}
        self._given: Values = {}  # the copies that the function gets
        self._hints: dict[str, str] = {}  # the first place of each suspicious thing
        line = f", line {function.__code__.co_firstlineno}" if inspect.isfunction(function) else ""
        self._definition = f"{path.name}{line}, {case.cell}_cell"

    def check(self) -> CheckReport:
        with _errors_located(self._path, self._definition):
            try:
                inspect.signature(self._function).bind(*self._kind.arguments)
            except TypeError:
                raise UserError(f"Its arguments must be: {signature(self._case.cell)}.") from None
            report = check_cell(self._case, self)
        source = inspect.getsource(self._function) if inspect.isfunction(self._function) else ""
        return replace(report, source=source, hints=[] if report.passed else [*self._hints.values(), *diagnose(report)])

    def __call__(self, **given: Tensor) -> Values:
        self._originals = given
        self._given = {name: given[name].clone() for name in self._kind.arguments}
        try:
            with self:
                returned = self._function(*self._given.values())
        except (RuntimeError, IndexError, ValueError) as error:  # most often, shapes that do not fit
            shapes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in given.items())
            error.add_note(f"It was given {shapes}.")
            raise
        return self._named(returned)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") == "__array__" and args[0].requires_grad:
            raise UserError(
                "This hands a tensor to numpy, which has no gradients. Use torch's own, such as torch.tanh."
            )
        with warnings.catch_warnings(action="ignore"):  # they would name this line, not the user's
            result = func(*args, **(kwargs or {}))
        if result is None or any(result is operand for operand in (*args, *(kwargs or {}).values())):
            self._reject_changed_arguments()  # an in-place call returns its operand, or nothing
        if any(isinstance(argument, Tensor) and argument.requires_grad for argument in args):
            if isinstance(result, Tensor) and not result.isfinite().all():
                self._add_hint("gives the first NaN or infinity")
            is_value = result.is_floating_point() if isinstance(result, Tensor) else isinstance(result, float | list)
            if (
                is_value
                and getattr(func, "__name__", "") in DETACHING_CALLS
                and not getattr(result, "requires_grad", 0)
            ):
                self._add_hint("cuts a value off from its gradient")
        return result

    def _reject_changed_arguments(self) -> None:
        for name, tensor in self._given.items():
            if not _same_values(tensor, self._originals[name]):
                raise UserError(
                    f"This changes {name} in place. Make a new tensor: {name} = {name} + y, not {name} += y."
                )

    def _add_hint(self, what: str) -> None:
        if what not in self._hints and (frame := _frame_in(self._path, traceback.extract_stack())):
            self._hints[what] = f"{self._path.name}, line {frame.lineno} {what}: {frame.line}"

    def _named(self, returned: Any) -> Values:
        states, like = self._kind.states, self._given["h"]
        if not isinstance(returned, Mapping):
            parts = returned if isinstance(returned, tuple | list) else [returned]
            if len(parts) != len(states) or returned is None:
                what = "nothing" if returned is None else counted(len(parts), "value")
                raise UserError(f"It returned {what}. End it with: return {', '.join(states)}")
            returned = dict(zip(states, parts, strict=True))
        if not set(states) <= set(returned) <= set(self._kind.quantities):
            raise UserError(
                f"It returned the keys {list(returned)}. They must include {' and '.join(states)}, "
                f"and be among {', '.join(self._kind.quantities)}."
            )
        for name, value in returned.items():
            if not isinstance(value, Tensor):
                raise UserError(f"It returned {name} as {type(value).__name__}. Return a tensor, made by torch alone.")
            if value.shape != like.shape:
                raise UserError(
                    f"It returned {name} with shape {list(value.shape)}, not {list(like.shape)}. "
                    "Each is a vector of the hidden size, with no batch dimension."
                )
            if (value.dtype, value.device) != (like.dtype, like.device):
                raise UserError(
                    f"It returned {name} as {value.dtype} on {value.device}. Keep to {like.dtype} on {like.device}."
                )
        return dict(returned)


def _same_values(a: Tensor, b: Tensor) -> bool:
    """Exact equality, where a NaN equals a NaN."""
    return a.equal(b) or (a.shape == b.shape and a.allclose(b, rtol=0, atol=0, equal_nan=True))


def _frame_in(path: Path, stack: traceback.StackSummary) -> traceback.FrameSummary | None:
    return next((frame for frame in reversed(stack) if frame.filename == str(path)), None)


@contextmanager
def _errors_located(path: Path, place: str) -> Iterator[None]:
    """Turn any failure into a message with the file's innermost line, or else with `place`."""
    try:
        yield
    except BaseException as error:
        cause, code = describe(error), None
        if isinstance(error, SystemExit):
            cause = 'It exits the program. Put that under: if __name__ == "__main__":'
        if isinstance(error, SyntaxError) and error.filename == str(path):
            cause = f"{type(error).__name__}: {error.msg}"
            place, code = f"{path.name}, line {error.lineno or 1}", (error.text or "").strip()
        elif frame := _frame_in(path, traceback.extract_tb(error.__traceback__)):
            place, code = f"{path.name}, line {frame.lineno}", frame.line
        lines = [f"{place}: {cause}", f"    {code}" if code else "", *getattr(error, "__notes__", [])]
        raise UserError("\n".join(filter(None, lines))) from None
