"""The generated reference is whole, and the examples in docstrings run."""

import ast
import doctest
import functools
import re

import griffe
import pytest
import typer

from gofish_app.cli import app
from playing import ROOT

SOURCES = [ROOT / "gofish_env", ROOT / "agents/gofish_agents", ROOT / "train/gofish_train"]
PUBLIC_MODULES = [
    *(source.name for source in SOURCES),
    *("gofish_env.gofish_v0", "gofish_agents.openspiel", "gofish_train.sweep"),
    *("gofish_env.jax", "gofish_agents.jax"),
]
# Pydantic and Stable-Baselines3 document these, and the site leaves them out.
OTHER_LIBRARIES = {"model_config", "forward", "evaluate_actions"}
ENTRIES = [
    name
    for page in sorted(ROOT.glob("docs/reference/*.md"))
    for name in re.findall(r"^::: (\S+)", page.read_text(encoding="utf-8"), re.MULTILINE)
]


@functools.cache
def packages():
    """The source as the site reads it: statically."""
    loader = griffe.GriffeLoader(
        search_paths=[source.parent for source in SOURCES], extensions=griffe.load_extensions()
    )
    for source in SOURCES:
        loader.load(source.name, try_relative_path=False)
    return loader.modules_collection


def final(thing):
    return thing.final_target if thing.is_alias else thing


def entries():
    return [final(packages()[name]) for name in ENTRIES]


def public_members(thing):
    members = thing.all_members if thing.is_class else {}
    return [final(member) for name, member in members.items() if not name.startswith("_")]


def sections(thing):
    parsed = thing.docstring.parse("google", warnings=False) if thing.docstring else []
    return {section.kind.value: section.value for section in parsed}


def described(thing, *kinds):
    return {item.name.lstrip("*") for kind in kinds for item in sections(thing).get(kind, [])}


def gaps(thing):
    """What the docstring of a function, a class or a constant leaves out."""
    if not thing.docstring:
        yield f"{thing.path}: no docstring"
    elif thing.is_function or thing.is_class:
        named = described(thing, "parameters", "other parameters", "attributes")
        if thing.is_class and "__init__" in thing.members:
            named |= described(thing["__init__"], "parameters")
        # Users are handed views, and never make one.
        takes = [] if thing.name in ("View", "Views") else [each.name for each in thing.parameters]
        for name in set(takes) - named - {"self", "cls"}:
            if not name.startswith("_"):
                yield f"{thing.path}: argument {name}"
    fields = set()
    for each in [thing, *thing.mro()] if thing.is_class else []:
        fields |= described(each, "attributes", "parameters")
    for member in public_members(thing):
        if member.name not in fields | OTHER_LIBRARIES:
            yield from gaps(member)


def results_named_by(thing):
    """Our classes that a function returns or a field holds. A kind of policy is just a `Policy`."""
    annotation = thing.returns if thing.is_function else getattr(thing, "annotation", None)
    for part in annotation.iterate() if isinstance(annotation, griffe.Expr) else []:
        if isinstance(part, griffe.ExprName) and part.canonical_path.startswith("gofish_"):
            try:
                named = final(packages()[part.canonical_path])
            except KeyError:  # a type variable
                continue
            if named.is_class and not re.match(r"_|.*Policy$", named.name):
                yield named.path


@pytest.mark.slow
def test_every_public_name_and_every_kind_of_result_is_in_the_reference():
    wanted = set()
    for module in (packages()[name] for name in PUBLIC_MODULES):
        for thing in (final(module[str(name)]) for name in module.exports):
            is_second_name = thing.is_attribute and isinstance(thing.value, griffe.ExprName)
            wanted.add(thing.value.canonical_path if is_second_name else thing.path)
    for entry in entries():
        for thing in [entry, *public_members(entry)]:
            if thing.is_function or thing.docstring or "dataclass" in entry.labels:
                wanted.update(results_named_by(thing))
    assert len(wanted) > 50
    missing = sorted(wanted - {entry.path for entry in entries()})
    assert not missing, "\n".join(missing)


@pytest.mark.slow
def test_every_name_member_and_argument_is_described():
    missing = sorted({gap for entry in entries() for gap in gaps(entry)})
    assert not missing, "\n".join(missing)


@pytest.mark.slow
def test_every_function_says_what_it_returns_and_has_an_example():
    missing = []
    for function in (entry for entry in entries() if entry.is_function):
        found = sections(function)
        if str(function.returns) != "None" and not found.keys() & {"returns", "yields"}:
            missing.append(f"{function.path}: Returns")
        if "examples" not in found:
            missing.append(f"{function.path}: Examples")
    assert not missing, "\n".join(missing)


def test_every_command_has_a_whole_summary_and_help_for_each_option(gofish):
    listing = gofish("--help").out
    for name, command in typer.main.get_command(app).commands.items():
        assert [each.name for each in command.params if not (each.help or each.hidden)] == []
        assert re.search(rf"{name} +{re.escape(command.help.splitlines()[0])}\n", listing)


def examples():
    for path in (path for source in SOURCES for path in sorted(source.rglob("*.py"))):
        text = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(text if ">>>" in text else "")):
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if is_docstring and ">>>" in str(node.value.value):
                name = f"{path.relative_to(ROOT).as_posix()}:{node.lineno}"
                test = doctest.DocTestParser().get_doctest(
                    node.value.value, {"__name__": "__main__"}, name, str(path), node.lineno - 1
                )
                marks = [] if path.is_relative_to(SOURCES[0]) else [pytest.mark.slow]
                yield pytest.param(test, id=name, marks=marks)


@pytest.mark.parametrize("example", list(examples()))
def test_docstring_example_runs_in_an_empty_folder(example, user_folder, quick_jax_examples):
    report = []
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    assert runner.run(example, out=report.append).failed == 0, "".join(report)
