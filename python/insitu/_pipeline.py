"""Image pipelines, applied to arrays."""

import os
from collections import abc
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._array import Array
from ._core import Tensor
from ._device import Device
from ._errors import ArgumentError, choose
from ._frameworks import lone_array
from ._images import LAYOUTS, image_axes
from ._mapping import Mapping, make_lone_output, run_mapping
from ._site import Site, is_batch
from ._submission import Submission
from ._tensor import PLAIN, RUN, SUBMIT, TYPE_NAMES, Axes, Target, View, type_code

if TYPE_CHECKING:
    from .lang import Func

_INPUT, _OUTPUT, _PARAM = range(3)
_SCHEDULES: dict[object, int] = {"file": 0, "auto": 1}
_ROW_AXES = {1: (-1, -1, 0, -1), 2: (0, -1, 1, -1)}


class Port(NamedTuple):
    """An input or an output of a pipeline."""

    name: str
    dtype: str
    dimensions: int


def _axes(port: Port, tensor: Tensor, layout: str | None) -> Axes:
    rank = len(tensor.shape)
    if port.dimensions >= 3:
        return image_axes(tensor, layout)
    if port.dimensions == 1 and rank in _ROW_AXES:
        return _ROW_AXES[rank]
    if port.dimensions == 2 and rank >= 2:
        if layout is not None and len(layout) == rank:
            return image_axes(tensor, layout)
        if rank < 4:
            return LAYOUTS["HW" if rank == 2 else "NHW"]
    raise ArgumentError(
        f"{port.name} has {port.dimensions} dimensions, but its array's shape is {tensor.shape}"
    )


def _output_order(port: Port, sizes: dict[str, int], model: Axes) -> str:
    """Follows the first input: stacked or not, channels first or last."""
    order = "".join(axis for at, axis in sorted(zip(model, "NHWC", strict=True)) if at >= 0)
    if port.dimensions < 3:
        order = order.replace("C", "")
    elif "C" not in order and sizes["C"] > 1:
        order += "C"
    if port.dimensions == 1:
        return order.replace("H", "")
    if "H" not in order:
        order = order.replace("W", "HW")
    return order if "N" in order or sizes["N"] <= 1 else "N" + order


class Pipeline:
    """An algorithm with its schedules. It is compiled for a device when first called there.

    Make one from the output functions of `insitu.lang`, or with `load` or `parse`.
    """

    def __init__(self, *outputs: "Func") -> None:
        from ._building import build

        self._adopt(build(outputs))

    def _adopt(self, handle: "_core.Handle") -> None:
        self._handle = handle
        self.inputs, self.outputs = (
            tuple(Port(p[0], TYPE_NAMES[p[1]], p[2]) for p in _core.pipeline_ports(handle, kind))
            for kind in (_INPUT, _OUTPUT)
        )
        self.params = {port[0]: port[3] for port in _core.pipeline_ports(handle, _PARAM)}
        self._is_plain = len(self.inputs) == len(self.outputs) == 1
        self._latest: tuple[object, Axes, tuple[int, ...], int, Axes] | None = None

    @classmethod
    def parse(cls, text: str | bytes, name: str | None = None) -> "Pipeline":
        """Reads the text of a .pipe file. `name` begins the message of a mistake."""
        pipeline = cls.__new__(cls)
        pipeline._adopt(_core.pipeline_parse(text, name))
        return pipeline

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Pipeline":
        """Reads a .pipe file."""
        with open(path, "rb") as file:
            # One byte past the limit is enough to have it refused.
            text = file.read((1 << 20) + 1)
        return cls.parse(text, os.fsencode(path).decode(errors="replace"))

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(p.name for p in ports) for ports in (self.inputs, self.outputs)
        )
        return f"<insitu.Pipeline ({inputs}) -> ({outputs})>"

    def __call__(
        self,
        *inputs: Any,
        params: abc.Mapping[str, float] | None = None,
        layout: str | None = None,
        schedule: str = "file",
        size: tuple[int, ...] | None = None,
        device: Device | str | None = None,
        out: Any = None,
    ) -> Any:
        """Runs the pipeline.

        Args:
            inputs: An array for each input, which may be a stack; or a list for each, for a batch
                of mixed sizes. Beside such lists, a single array serves every item.
            params: Values for the parameters, by name. Changing them compiles nothing.
            layout: Such as "HWC" or "NCHW", if the shape is ambiguous.
            schedule: "auto" ignores the pipeline's own schedules.
            size: The outputs' width, height and channels, or the first of them, in place of the
                sizes that the pipeline declares.
            device: Where to work on host arrays. Default: where the arrays are.
            out: The arrays to fill, arranged as they would be returned.

        Returns:
            An array like the first input, a list of them for lists, and a tuple of either if the
            pipeline has several outputs.
        """
        plain = self._is_plain and len(inputs) == 1 and device is out is None
        lone = lone_array(inputs[0]) if plain else None
        if lone:
            call = self._call(1, params, schedule)
            key = (lone[3].shape, call[2], layout, size)
            latest = self._latest
            if latest and latest[0] == key:
                _, axes, shape, code, out_axes = latest
                out, tensor, target = make_lone_output(lone, shape, code)
                views = [(lone[3], axes, PLAIN)], [(tensor, out_axes, PLAIN)]
                _core.pipeline_run(target, views[0], views[1], call)
                return lone[0].publish(out)

        site = self._site(inputs, out, device)
        work = self._mapping(site, inputs, params, layout, schedule, size, out)
        if lone:
            # A call like this one need not work out the shapes again.
            tensor, out_axes, _ = work.outputs[0]
            self._latest = key, work.inputs[0][1], tensor.shape, tensor.type, out_axes
        return run_mapping(site, work, RUN, out is None)

    def submit(
        self, *inputs: Any, device: Device | str | None = None, out: Any = None, **options: Any
    ) -> Submission[Any]:
        """Queues a call, with the same arguments, and returns at once."""
        site = self._site(inputs, out, device)
        work = self._mapping(site, inputs, out=out, **options)
        submission: Submission[Any] = run_mapping(site, work, SUBMIT, out is None)
        return submission

    def explain(
        self,
        *inputs: Any,
        params: abc.Mapping[str, float] | None = None,
        schedule: str = "file",
        device: Device | str | None = None,
        **options: Any,
    ) -> str:
        """Describes the loops, regions and memory of a call with these arguments."""
        site = self._site(inputs, None, device)
        work = self._mapping(site, inputs, params, schedule=schedule, **options)
        views = work.inputs[: len(self.inputs)], work.outputs[: len(self.outputs)]
        return _core.pipeline_explain(site.device._handle, *views, self._call(1, params, schedule))

    def _site(self, inputs: tuple[Any, ...], out: Any, device: object) -> Site:
        def flat(arrays: Any) -> list[Any]:
            return [a for each in arrays for a in flat(each)] if is_batch(arrays) else [arrays]

        return Site(flat(inputs if out is None else (inputs, out)) or [Array((0,))], device)

    def _call(self, groups: int, params: abc.Mapping[str, float] | None, schedule: str) -> Any:
        values = list(params.items()) if params else []
        return self._handle, groups, values, choose("schedule", schedule, _SCHEDULES)

    def _input_views(
        self, site: Site, inputs: tuple[Any, ...], layout: str | None
    ) -> tuple[list[View], int | None]:
        """Also gives the length of the lists, or None if there are none."""
        if len(inputs) != len(self.inputs):
            raise TypeError(f"{self} takes {len(self.inputs)} arrays, but got {len(inputs)}")
        lengths = {len(each) for each in inputs if is_batch(each)}
        if len(lengths) > 1:
            raise ArgumentError(f"the lists of inputs differ in length: {sorted(lengths)}")
        count = lengths.pop() if lengths else None
        views = []
        for group in range(1 if count is None else count):
            for port, given in zip(self.inputs, inputs, strict=True):
                tensor = site.take(given[group] if is_batch(given) else given)
                views.append((tensor, _axes(port, tensor, layout), PLAIN))
        return views, count

    def _mapping(
        self,
        site: Site,
        inputs: tuple[Any, ...],
        params: abc.Mapping[str, float] | None = None,
        layout: str | None = None,
        schedule: str = "file",
        size: tuple[int, ...] | None = None,
        out: Any = None,
    ) -> Mapping:
        views, count = self._input_views(site, inputs, layout)
        groups, ports = 1 if count is None else count, len(self.outputs)
        call = self._call(groups, params, schedule)
        if out is None:
            columns, outputs = self._make_outputs(site, views, call, size)
            made = [column[0] if count is None else column for column in columns]
            out = tuple(made) if ports > 1 else made[0]
        else:
            columns = [list(c) if is_batch(c) else [c] for c in (out if ports > 1 else [out])]
            if len(columns) != ports or any(len(column) != groups for column in columns):
                raise ArgumentError(f"out needs {groups} arrays for each of {ports} outputs")
            outputs = []
            for group in zip(*columns, strict=True):
                for port, tensor in zip(self.outputs, map(site.take_output, group), strict=True):
                    outputs.append((tensor, _axes(port, tensor, layout), PLAIN))

        def run(target: Target, sources: list[View], results: list[View]) -> "_core.Handle | None":
            counted = (call[0], len(results) // ports, call[2], call[3])
            return _core.pipeline_run(target, sources, results, counted)

        divisible = self._is_plain and all(p.dimensions < 4 for p in self.inputs + self.outputs)
        return Mapping(run, views, outputs, out, divisible)

    def _make_outputs(
        self, site: Site, views: list[View], call: Any, size: tuple[int, ...] | None
    ) -> tuple[list[list[Any]], list[View]]:
        ports = len(self.outputs)
        columns: list[list[Any]] = [[] for _ in self.outputs]
        outputs: list[View] = []
        for i, shape in enumerate(_core.pipeline_shapes(None, views, [], call) if call[1] else []):
            port = self.outputs[i % ports]
            sizes = {axis: max(n, 1) for axis, n in zip("NHWC", shape, strict=True)}
            sizes.update(zip("WHC", size or (), strict=False))
            model = views[i // ports * len(self.inputs)][1] if views else LAYOUTS["HW"]
            order = _output_order(port, sizes, model)
            array = site.empty(tuple(sizes[axis] for axis in order), type_code(port.dtype))
            columns[i % ports].append(array)
            outputs.append((site.take(array), tuple(map(order.find, "NHWC")), PLAIN))
        return columns, outputs
