"""The manual's code runs, its links lead somewhere, and its commands parse."""

import itertools
import json
import re
import shlex

import pytest
import typer
from markdown_it import MarkdownIt

from gofish_app.cli import app
from gofish_env import __version__
from playing import ROOT

PAGES = [ROOT / "README.md", ROOT / "docs/tutorial.ipynb", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        prose = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown"]
        text = "\n\n".join("".join(cell["source"]) for cell in prose)
    return MarkdownIt().enable("table").parse(text)


def blocks(page, language):
    return [token for token in tokens(page) if token.type == "fence" and token.info == language]


def anchors(page):
    """The names that GitHub gives the page's headings."""
    pairs = itertools.pairwise(tokens(page))
    headings = [inline.content for token, inline in pairs if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(script):
    """The words of each simple command, less the variables set before it."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for is_operator, words in itertools.groupby(lexer, lambda word: word[:1] in "();<>|&"):
            if not is_operator:
                yield list(itertools.dropwhile(lambda word: "=" in word or word == "do", words))


def parse_gofish(arguments):
    """Raises unless the verb exists and takes these options, with values of their types."""
    if arguments[0] in ("--help", "--version"):
        return
    verb = typer.main.get_command(app).commands[arguments[0]]
    if "--help" not in arguments:
        # A shell variable stands for some value.
        verb.make_context(arguments[0], [re.sub(r"\$\{?\w+\}?", "2", a) for a in arguments[1:]])


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_blocks_run(page, user_folder, quick_jax_examples):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        # Padded, so that a traceback gives the page's own line numbers.
        exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), namespace)


@every_page
def test_relative_links_resolve(page):
    for inline in (child for token in tokens(page) for child in token.children or ()):
        link = inline.attrs.get("href") or inline.attrs.get("src")
        if link and not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or target.suffix != ".md" or anchor in anchors(target), link


@every_page
def test_commands_parse_and_name_what_exists(page, user_folder):
    make_targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for block in blocks(page, "sh"):
        for program, *arguments in filter(None, commands(block.content)):
            if program.split("/")[-1] == "gofish":
                parse_gofish(arguments)
            if program == "make":
                assert {word for word in arguments if "=" not in word} <= set(make_targets)
            for word in arguments:
                if re.match(r"(examples|benchmarks|scripts|train|tests)/[^$]*$", word):
                    assert list(ROOT.glob(word.split("::")[0])), word


def test_citation_is_of_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.parametrize("line", ["evaluate hard", "eval", "eval hard --game 5", "eval a --seed b"])
def test_wrong_command_would_be_caught(line):
    ((_, *arguments),) = commands(f"X=1 gofish \\\n {line}  # a comment")
    with pytest.raises(Exception, match=r"evaluate|policy|--game|integer"):
        parse_gofish(arguments)


def test_manual_stays_short():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in pages) <= 23_000
