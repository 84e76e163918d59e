"""The pipeline language as Python operators. docs/pipelines.md says what each thing means.

x, y, c = Var("x"), Var("y"), Var("c")
image = Input("image", "uint8", 3, edge="repeat")
blur = Func("blur")
blur[x, y, c] = u8((u16(image[x - 1, y, c]) + image[x + 1, y, c]) / 2)
insitu.Pipeline(blur)(pixels)
"""

import itertools
import numbers
import re
from collections.abc import Callable
from typing import Any, Union

from ._errors import ArgumentError, choose
from ._tensor import type_code

Value = Union["Expr", float]

_EDGES: dict[object, int] = {None: 0, "repeat": 1, "mirror": 2}
_CONSTANT_EDGE = 3
_creation_order = itertools.count()


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ArgumentError(f"{name!r} is not a name: use letters, digits and underscores")
    return name


def _expr(value: Value) -> "Expr":
    if isinstance(value, Expr):
        return value
    if isinstance(value, numbers.Real):
        return Expr(int(value) if isinstance(value, numbers.Integral) else float(value))
    raise TypeError(f"expected an expression or a number, not {type(value).__name__}")


def _apply(what: object, *operands: Value) -> "Expr":
    return Expr(what, tuple(map(_expr, operands)))


def _operator(symbol: str) -> tuple[Callable[[Any, Value], "Expr"], Callable[[Any, Value], "Expr"]]:
    return (lambda a, b: _apply(symbol, a, b)), (lambda a, b: _apply(symbol, b, a))


class Expr:
    """A value at each coordinate. `/` and `//` are the same division, as in Halide.

    Between comparisons, `&`, `|` and `~` mean and, or and not.
    """

    # Keeps a NumPy scalar on the left from taking the operation over.
    __array_ufunc__ = None

    def __init__(self, what: object, operands: tuple["Expr", ...] = ()) -> None:
        self._what = what
        self._operands = operands

    __add__, __radd__ = _operator("+")
    __sub__, __rsub__ = _operator("-")
    __mul__, __rmul__ = _operator("*")
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _operator("/")
    __mod__, __rmod__ = _operator("%")
    __pow__, __rpow__ = _operator("pow")
    __lshift__, __rlshift__ = _operator("<<")
    __rshift__, __rrshift__ = _operator(">>")
    __xor__, __rxor__ = _operator("^")
    __lt__, __gt__ = _operator("<")
    __le__, __ge__ = _operator("<=")

    def _is_condition(self) -> bool:
        return self._what in ("<", "<=", "==", "!=", "&&", "||", "!")

    def __and__(self, other: Value) -> "Expr":
        return _apply("&&" if self._is_condition() else "&", self, other)

    def __or__(self, other: Value) -> "Expr":
        return _apply("||" if self._is_condition() else "|", self, other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> "Expr":
        return _apply("!" if self._is_condition() else "~", self)

    def __neg__(self) -> "Expr":
        return _apply("-", self)

    def __abs__(self) -> "Expr":
        return _apply("abs", self)

    def __eq__(self, other: Value) -> "Expr":  # type: ignore[override]
        return _apply("==", self, other)

    def __ne__(self, other: Value) -> "Expr":  # type: ignore[override]
        return _apply("!=", self, other)

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value yet: use select, min, max, & or |")


class Var(Expr):
    """A coordinate, or a loop in a schedule. Variables of one name are the same."""

    def __init__(self, name: str) -> None:
        super().__init__(None)
        self.name = _checked_name(name)


class Window(Expr):
    """A variable that runs from `first` to `last`, both included, inside a reduction."""

    def __init__(self, first: Value, last: Value) -> None:
        super().__init__(None, (_expr(first), _expr(last)))


class Param(Expr):
    """A number that can change between runs, optionally within `range`."""

    def __init__(
        self, name: str, dtype: object, value: float, *, range: tuple[float, float] | None = None
    ) -> None:
        super().__init__(None)
        self.name = _checked_name(name)
        self._type, self._values = type_code(dtype), (value, *(range or ()))


class _Size(Expr):
    def __init__(self, source: "_Readable", field: str) -> None:
        super().__init__(None)
        self.source, self.name = source, f"{source.name}.{field}"


class _Readable:
    def __init__(self, name: str) -> None:
        self.name = _checked_name(name)
        self._order = next(_creation_order)
        self.width: Expr = _Size(self, "width")
        self.height: Expr = _Size(self, "height")
        self.channels: Expr = _Size(self, "channels")

    def __getitem__(self, at: Value | tuple[Value, ...]) -> Expr:
        return _apply(self, *(at if isinstance(at, tuple) else (at,)))

    # Python would otherwise iterate through __getitem__, without end.
    __iter__ = None


class Input(_Readable):
    """An image, read as `image[x, y, c]`. A pipeline takes its inputs in the order they were made.

    `edge` says what lies outside: "repeat", "mirror", or a constant.
    """

    def __init__(
        self, name: str, dtype: object, dimensions: int = 3, *, edge: str | float | None = None
    ) -> None:
        super().__init__(name)
        if edge is None or isinstance(edge, str):
            self._declaration = (type_code(dtype), dimensions, choose("edge", edge, _EDGES), 0.0)
        else:
            self._declaration = (type_code(dtype), dimensions, _CONSTANT_EDGE, edge)


def _directive(name: str, summary: str) -> Callable[..., Any]:
    def add(self: "Schedule", *arguments: "Var | Func | int") -> "Schedule":
        words = [a.name if isinstance(a, (Var, Func)) else str(a.__index__()) for a in arguments]
        self._directives.append(f"{name}({', '.join(words)})")
        return self

    add.__name__, add.__doc__ = name, summary
    return add


class Schedule:
    """How one function is computed. Each directive returns the schedule, so they chain."""

    def __init__(self) -> None:
        self._directives: list[str] = []

    inline = _directive("inline", "Compute it wherever it is read.")
    compute_root = _directive("compute_root", "Compute all of it before its readers.")
    compute_at = _directive("compute_at", "(func, loop): compute what each iteration needs.")
    store_at = _directive("store_at", "(func, loop): keep it there, and reuse what overlaps.")
    split = _directive("split", "(loop, outer, inner, factor)")
    tile = _directive("tile", "(x, y, xo, yo, xi, yi, width, height)")
    reorder = _directive("reorder", "(loops...), innermost first.")
    bound = _directive("bound", "(variable, first, extent)")
    unroll = _directive("unroll", "(loop[, factor])")
    vectorize = _directive("vectorize", "(loop[, factor])")
    parallel = _directive("parallel", "(loop[, factor])")
    gpu_blocks = _directive("gpu_blocks", "(loops...)")
    gpu_threads = _directive("gpu_threads", "(loops...)")
    gpu_tile = _directive("gpu_tile", "Like split or tile, into blocks and threads.")


class Func(_Readable, Schedule):
    """A function, defined once as `f[x, y] = ...`.

    `f.cpu` and `f.gpu` are its two schedules. Directives on `f` itself, as in Halide, belong to the
    GPU's if any of them in the pipeline begins with `gpu_`, and otherwise to the CPU's.

    As an output it has the first input's sizes unless `size` gives one for each dimension, and its
    own type unless `dtype` narrows float32 to float16 or bfloat16. If every output has a `dtype`,
    definitions can use their `width`, `height` and `channels`, as they can an input's.
    """

    def __init__(
        self, name: str, *, size: tuple[Value, ...] | None = None, dtype: object = None
    ) -> None:
        _Readable.__init__(self, name)
        Schedule.__init__(self)
        self.cpu, self.gpu = Schedule(), Schedule()
        self._sizes = tuple(map(_expr, size or ()))
        self._stored_type = None if dtype is None else type_code(dtype)
        self._variables: list[str] = []
        self._body: Expr | None = None

    def __getitem__(self, at: Value | tuple[Value, ...]) -> Expr:
        if self._body is None:
            raise ArgumentError(f"{self.name} is read before it is defined")
        return super().__getitem__(at)

    def __setitem__(self, at: Var | tuple[Var, ...], body: Value) -> None:
        variables = at if isinstance(at, tuple) else (at,)
        if self._body is not None:
            raise ArgumentError(f"{self.name} is already defined")
        if not all(isinstance(variable, Var) for variable in variables):
            raise ArgumentError(f"the left side of {self.name}'s definition takes only variables")
        self._variables, self._body = [variable.name for variable in variables], _expr(body)
        self._order = next(_creation_order)


def _builtin(name: str, summary: str) -> Callable[..., Expr]:
    def call(*operands: Value) -> Expr:
        return _apply(name, *operands)

    call.__name__, call.__doc__ = name, summary
    return call


select = _builtin("select", "(condition, if_true, if_false)")
min = _builtin("min", "(a, b)")
max = _builtin("max", "(a, b)")
clamp = _builtin("clamp", "(value, low, high)")
floor = _builtin("floor", "The whole number below, still a float.")
round = _builtin("round", "The nearest whole number, ties to even, still a float.")
sqrt = _builtin("sqrt", "The square root, correctly rounded.")
pow = _builtin("pow", "(base, exponent)")
exp = _builtin("exp", "e to that power.")
log = _builtin("log", "The natural logarithm.")
sum = _builtin("sum", "(window, value)")
minimum = _builtin("minimum", "(window, value)")
maximum = _builtin("maximum", "(window, value)")
u8, i8, u16, i16, u32, i32, f32 = (
    _builtin(name, f"Casts to {name}.") for name in ("u8", "i8", "u16", "i16", "u32", "i32", "f32")
)
sat_u8, sat_i8, sat_u16, sat_i16, sat_u32, sat_i32 = (
    _builtin(f"sat_{name}", f"Casts to {name}, clamping to its range.")
    for name in ("u8", "i8", "u16", "i16", "u32", "i32")
)
