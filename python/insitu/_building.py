"""Hands a pipeline written with `insitu.lang` to the library's builder."""

from collections.abc import Iterable, Iterator

from . import _core
from ._errors import ArgumentError
from .lang import Expr, Func, Input, Param, Var, Window, _Size

_CPU, _GPU = 0, 1


def _operands_first(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Each expression once. A long sum nests too deeply for recursion."""
    seen: set[int] = set()
    stack = [(root, False) for root in roots]
    while stack:
        expr, expanded = stack.pop()
        if expanded:
            yield expr
        elif id(expr) not in seen:
            seen.add(id(expr))
            stack.append((expr, True))
            stack.extend((operand, False) for operand in expr._operands)


def _body(func: Func) -> Expr:
    if func._body is None:
        raise ArgumentError(f"{func.name} is not defined")
    return func._body


def _parts(outputs: tuple[Func, ...]) -> tuple[list[Input], list[Param], list[Func]]:
    found: dict[int, object] = {id(func): func for func in outputs}
    waiting = list(outputs)
    while waiting:
        func = waiting.pop()
        for expr in _operands_first([_body(func), *func._sizes]):
            part = expr.source if isinstance(expr, _Size) else expr._what
            part = expr if isinstance(expr, Param) else part
            if isinstance(part, (Input, Param, Func)) and id(part) not in found:
                found[id(part)] = part
                if isinstance(part, Func):
                    waiting.append(part)
    parts = found.values()
    return (
        sorted((part for part in parts if isinstance(part, Input)), key=lambda part: part._order),
        [part for part in parts if isinstance(part, Param)],
        sorted((part for part in parts if isinstance(part, Func)), key=lambda part: part._order),
    )


def _translate(builder: "_core.Handle", root: Expr, func: Func, variables: list[str]) -> int:
    made: dict[int, int] = {}
    for expr in _operands_first([root]):
        what, operands = expr._what, [made[id(operand)] for operand in expr._operands]
        if isinstance(expr, Var):
            if expr.name not in variables:
                raise ArgumentError(f"{expr.name} is not a variable of {func.name} here")
            number = _core.expr_variable(builder, variables.index(expr.name))
        elif isinstance(expr, Window):
            number = _core.expr_window(builder, *operands)
        elif isinstance(expr, (Param, _Size)):
            number = _core.expr_leaf(builder, expr.name)
        elif isinstance(what, (int, float)):
            number = _core.expr_leaf(builder, what)
        else:
            name = what.name if isinstance(what, (Input, Func)) else str(what)
            number = _core.expr_apply(builder, name, operands)
        made[id(expr)] = number
    return made[id(root)]


def _add_outputs(builder: "_core.Handle", outputs: tuple[Func, ...], types: list[int]) -> None:
    for func, code in zip(outputs, types, strict=True):
        dimensions = len(func._variables)
        if len(func._sizes) not in (0, dimensions):
            raise ArgumentError(f"{func.name} needs a size for each of its dimensions")
        sizes = [_translate(builder, size, func, []) for size in func._sizes]
        _core.builder_output(builder, func.name, code, dimensions, *sizes)


def _add_schedules(builder: "_core.Handle", funcs: list[Func]) -> None:
    for_gpu = any(word.startswith("gpu_") for func in funcs for word in func._directives)
    for kind in (_CPU, _GPU):
        for func in funcs:
            directives = func._directives if kind == (_GPU if for_gpu else _CPU) else []
            directives = directives + (func.cpu, func.gpu)[kind]._directives
            if directives:
                _core.builder_schedule(builder, kind, ".".join([func.name, *directives]))


def build(outputs: tuple[Func, ...]) -> "_core.Handle":
    if not outputs or not all(isinstance(func, Func) for func in outputs):
        raise TypeError("Pipeline takes one or more Func; Pipeline.load reads a file")
    inputs, params, funcs = _parts(outputs)
    builder = _core.builder_create()
    for image in inputs:
        _core.builder_input(builder, image.name, *image._declaration)
    for param in params:
        _core.builder_param(builder, param.name, param._type, *param._values)
    types = [func._stored_type for func in outputs if func._stored_type is not None]
    declared = len(types) == len(outputs)
    if declared:
        _add_outputs(builder, outputs, types)
    bodies = {}
    for func in funcs:
        bodies[func.name] = _translate(builder, _body(func), func, func._variables)
        _core.builder_define(builder, func.name, func._variables, bodies[func.name])
    if not declared:
        types = [f._stored_type or _core.expr_type(builder, bodies[f.name]) for f in outputs]
        _add_outputs(builder, outputs, types)
    _add_schedules(builder, funcs)
    return _core.builder_finish(builder)
