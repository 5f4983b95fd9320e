"""MkDocs hooks: the tutorial as a page, the command's help, and files from outside docs/."""

import html
import inspect
import json
import os
import re
from pathlib import Path

import typer
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File
from rich.text import Text

from gofish_app.cli import app

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
TUTORIAL = DOCS / "tutorial.ipynb"
FAVICON = ROOT / "gofish_app/web/static/icon.svg"
PICTURES = (".gif", ".png", ".svg")
# Code comes first, so that what only looks like a link inside it is passed over.
CODE_OR_LINK = re.compile(r"(?s:```.*?```)|`[^`\n]*`|\]\((?P<path>[^):#\s]+)(?=[)#])")
NAME_IN_REFERENCE = re.compile(
    r"\[`(?!gofish_)(?P<name>\w+)`\]\((?P<page>reference/gofish_\w+\.md)\)"
)


def on_files(files, config):
    """Gives each file of the repository that a page links to a page of its own."""
    pending = [TUTORIAL, FAVICON]
    for file in files.documentation_pages():
        file.content_string = relink(file.content_string, Path(file.abs_src_path), pending)
    while pending:
        path = pending.pop()
        if files.get_file_from_path(site_path(path)) is None:
            is_picture = path.suffix in PICTURES
            content = path.read_bytes() if is_picture else relink(as_page(path), path, pending)
            files.append(File.generated(config, site_path(path), content=content))


def on_page_markdown(markdown, **_):
    if "<!-- commands -->" in markdown:
        return markdown.replace("<!-- commands -->", commands_help())
    return NAME_IN_REFERENCE.sub(with_anchor, markdown)


def with_anchor(link):
    """A name's anchor exists only on the site, so the Markdown links to its page."""
    page = (DOCS / link["page"]).read_text(encoding="utf-8")
    entry = re.search(rf"^::: (\S+\.{link['name']})$", page, re.MULTILINE)
    if entry is None:
        raise PluginError(f"{link['page']} has no entry for {link['name']}.")
    return f"[`{link['name']}`]({link['page']}#{entry[1]})"


def site_path(path):
    if path == TUTORIAL:
        return "tutorial.md"
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = "repository/" + path.relative_to(ROOT).as_posix()
    return name if path.suffix in (".md", *PICTURES) else f"{name}.md"


def relink(markdown, source, linked):
    """Turns links within the repository into links within the site, and adds them to `linked`."""

    def replace(found):
        if found["path"] is None:
            return found[0]
        target = (source.parent / found["path"]).resolve()
        if not (target.exists() and target.is_relative_to(ROOT)):
            raise PluginError(f"{source.name} links to {found['path']}, which does not exist.")
        linked.append(target)
        link = os.path.relpath(site_path(target), Path(site_path(source)).parent)
        return "](" + Path(link).as_posix()

    return CODE_OR_LINK.sub(replace, markdown)


def as_page(path):
    if path == TUTORIAL:
        return notebook_page(json.loads(path.read_text(encoding="utf-8")))
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    if path.is_dir():
        names = sorted(each.name for each in path.glob("[!._]*"))
        body = "\n".join(f"- [`{name}`]({path.name}/{name})" for name in names)
    else:
        body = f"``````{path.suffix[1:] or 'text'}\n{path.read_text(encoding='utf-8')}``````"
    return f"---\nsearch: {{exclude: true}}\n---\n# {path.relative_to(ROOT).as_posix()}\n\n{body}\n"


def notebook_page(notebook):
    parts = []
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        parts.append(source if cell["cell_type"] == "markdown" else f"```python\n{source}\n```")
        if shown := "".join(map(output_html, cell.get("outputs", []))):
            parts.append(f'<div class="output">{shown}</div>')
    download = f'<a class="md-button" href="../{TUTORIAL.name}" download>Download the notebook</a>'
    return "\n\n".join([*parts, download])


def output_html(output):
    data = output.get("data") or {"text/plain": output["text"]}
    data = {kind: "".join(lines) for kind, lines in data.items()}
    if "text/html" in data:
        return data["text/html"]
    if "image/png" in data:
        return f'<img alt="The cell\'s plot" src="data:image/png;base64,{data["image/png"]}">'
    return f"<pre>{html.escape(Text.from_ansi(data['text/plain']).plain)}</pre>"


def commands_help():
    group = typer.main.get_command(app)
    parts = []
    for name, command in group.commands.items():
        context = typer.Context(command, typer.Context(group, info_name="gofish"), name)
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        parts += [f"## `gofish {name}`", f"```text\n{usage}\n```"]
        text = inspect.cleandoc(command.help) + "\n\n" + (command.epilog or "")
        parts += map(help_paragraph, text.split("\n\n"))
        for flag, meaning in filter(None, (p.get_help_record(context) for p in command.params)):
            parts.append(f"`{flag}`\n:   {help_paragraph(meaning)}")
    return "\n\n".join(parts)


def help_paragraph(text):
    if "\b" in text:  # Click's mark for lines that it must not rewrap
        return "```text\n" + text.partition("\b")[2].strip("\n") + "\n```"
    # A flag is code, so that it is not broken at its dashes.
    text = re.sub(r"(`[^`]*`)|(?<![\w-])--\w[\w-]*", lambda m: m[1] or f"`{m[0]}`", text)
    return re.sub(r"(`[^`]*`)|[*_\[\]]", lambda m: m[1] or f"\\{m[0]}", html.escape(text, False))
