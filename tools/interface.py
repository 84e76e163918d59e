"""Compares what users can depend on with tests/compatibility/interface.txt, a fact on each line.

Usage: interface.py [--add]   (with insitu importable, and clang on the PATH)

A fact that is gone is a break. A new fact must be recorded with --add, which never removes one.
"""

import importlib
import inspect
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BASELINE = ROOT / "tests" / "compatibility" / "interface.txt"
DROP_INS = ("torchvision", "torchcodec", "whisper", "transformers")
MODULES = ["insitu", "insitu.lang", "insitu.ray", *(f"insitu.compat.{name}" for name in DROP_INS)]


def output(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, text=True, capture_output=True, check=True).stdout


def clang(*options: str) -> str:
    headers = sorted((ROOT / "include" / "insitu").glob("*.h"))
    source = "".join(f"#include <insitu/{header.name}>\n" for header in headers)
    return output("clang", "-xc", f"-I{ROOT / 'include'}", *options, "-", given=source)


def constant(node: dict[str, Any]) -> str | None:
    values = (constant(child) for child in node.get("inner", []))
    return node.get("value") or next(filter(None, values), None)


def declaration_facts(node: dict[str, Any]) -> Iterator[str]:
    name, members = node["name"], node.get("inner", [])
    if node["kind"] in ("FunctionDecl", "TypedefDecl"):
        yield f"c {name}: {node['type']['qualType']}"
    elif node["kind"] == "EnumDecl":
        constants = (member for member in members if member["kind"] == "EnumConstantDecl")
        yield from (f"c {each['name']} = {constant(each)}" for each in constants)
    elif fields := [member for member in members if member["kind"] == "FieldDecl"]:
        if fields[0]["name"] != "struct_size":
            yield f"c struct {name} has {len(fields)} fields"
        for position, field in enumerate(fields):
            if not field["name"].startswith("reserved"):
                yield f"c {name}.{field['name']}: field {position}, {field['type']['qualType']}"


def c_facts() -> Iterator[str]:
    for node in json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        if node.get("name", "").startswith("insitu_"):
            yield from declaration_facts(node)
    for name, rest in re.findall(r"^#define (INSITU_\w+)(.*)", clang("-E", "-dM"), re.MULTILINE):
        # Versions change, and limits may rise.
        pinned = re.fullmatch(r" \w+", rest) and not re.search("VERSION|MAX", name)
        if not name.endswith("_H"):
            yield f"c #define {name}{rest if pinned else ''}"


def python_facts(name: str, thing: Any) -> Iterator[str]:
    yield f"python {name}"
    if inspect.isclass(thing):
        bases = (b for b in thing.__mro__[1:-1] if b.__module__.startswith(("builtins", "insitu")))
        yield from (f"python {name} is a {base.__name__}" for base in bases)
        for position, field in enumerate(getattr(thing, "_fields", ())):
            yield f"python {name}[{position}] is {field}"
        for member, value in vars(thing).items():
            if not member.startswith("_") or member in ("__init__", "__call__"):
                yield from python_facts(f"{name}.{member}", getattr(value, "__func__", value))
    elif inspect.isfunction(thing):
        for position, parameter in enumerate(inspect.signature(thing).parameters.values()):
            place = "" if parameter.kind > parameter.POSITIONAL_OR_KEYWORD else f" at {position}"
            yield f"python {name}({parameter.replace(annotation=parameter.empty)}){place}"


def module_facts(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    defined = [
        key for key, value in vars(module).items() if getattr(value, "__module__", "") == name
    ]
    for key in getattr(module, "__all__", defined):
        if not key.startswith("_"):
            yield from python_facts(f"{name}.{key}", getattr(module, key))


def command_facts() -> Iterator[str]:
    insitu = (sys.executable, "-m", "insitu")
    for command in re.findall(r"^  (\w+)  +\w", output(*insitu, "--help"), re.MULTILINE):
        words = [command, "jpeg"] if command == "bench" else [command]
        for line in output(*insitu, *words, "--help").splitlines():
            if found := re.match(r"  (?:(-\w), |    )(--[\w-]+)", line):
                yield from (f"command {command} {flag}" for flag in found.groups() if flag)


def main() -> int:
    facts = {*c_facts(), *command_facts(), *(f for name in MODULES for f in module_facts(name))}
    recorded = set(BASELINE.read_text().splitlines())
    if sys.argv[1:] == ["--add"]:
        recorded |= facts
        BASELINE.write_text("".join(f"{fact}\n" for fact in sorted(recorded)))
    for fact in sorted(recorded ^ facts):
        print("broken:" if fact in recorded else "new, record it with --add:", fact)
    print(f"{len(recorded & facts)} facts of the interface hold")
    return int(recorded != facts)


if __name__ == "__main__":
    sys.exit(main())
