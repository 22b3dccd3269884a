"""The import rules of docs/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for top in ("dpa", "udfs", "jobs")
    for path in (ROOT / top).rglob("*.py")
    if path.name != "__main__.py"
}


def imported(path):
    """Wherever in the file, and whether or not it is only for types."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(ROOT).parts[: -node.level]
            module = ".".join(filter(None, [*package, node.module]))
            module = re.sub(r"^dpa\.(jobs|udfs)", r"\1", module)  # by their folders' names
            for alias in node.names:
                whole = f"{module}.{alias.name}"
                yield whole if whole in PATHS else module


IMPORTS = {name: set(imported(path)) for name, path in PATHS.items()}


def graph(group):
    """The package itself only hands out the public functions, and its version."""
    edges = {}
    for name, others in IMPORTS.items():
        inside = {group(other) for other in others if other in PATHS and other != "dpa"}
        edges.setdefault(group(name), set()).update(inside - {group(name)})
    return edges


def part_of(name):
    return ".".join(name.split(".")[: 2 if name.startswith("dpa") else 1])


def test_no_modules_and_no_parts_import_one_another_in_a_circle():
    for group, count in ((str, len(PATHS)), (part_of, len(set(map(part_of, PATHS))))):
        assert len(list(TopologicalSorter(graph(group)).static_order())) == count


def test_only_the_public_functions_reach_up_from_the_library():
    def users(*tops):
        return {n for n, others in IMPORTS.items() if any(o.split(".")[0] in tops for o in others)}

    assert {name for name in users("pyspark", "udfs", "jobs") if name.startswith("dpa")} == {
        "dpa.api"
    }
    assert all(name.startswith("jobs") for name in users("jobs"))
    assert not users("unittest")


def test_each_step_knows_only_those_before_it_and_the_papers_know_none():
    parts = graph(part_of)
    assert not parts["dpa.index"] & {"dpa.ask", "dpa.resolve"}
    assert "dpa.resolve" not in parts["dpa.ask"]
    assert not parts["dpa.resolve"] & {"dpa.video", "dpa.planners"}
    assert parts["dpa.chain"] <= {"dpa.settings", "dpa.errors"}
    assert parts["dpa.planners"] <= {"dpa.chain", "dpa.settings", "dpa.errors"}
