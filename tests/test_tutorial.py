"""The tutorial runs in a real kernel, without a warning."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from playing import ROOT


def tutorial():
    return nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def noise(notebook):
    """All that reached stderr, and any warning elsewhere, apart from the notice of compiling."""
    lines = []
    for output in outputs(notebook):
        text = output.get("text") or output.get("data", {}).get("text/plain", "")
        is_stderr = output.get("name") == "stderr"
        lines += [line for line in text.splitlines() if is_stderr or "warn" in line.lower()]
    return [line for line in lines if not line.startswith("gofish: compiling")]


@pytest.mark.slow
def test_tutorial_trains_an_agent_that_beats_the_readers_bot(tmp_path):
    notebook = tutorial()
    [budget] = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    budget.source = "STEPS, GAMES = 600_000, 1_000"
    check = "assert evaluate(run.policy, collector, games=4000).low > 0.5"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)

    assert noise(notebook) == []
    results = [output for output in outputs(notebook) if output.output_type == "execute_result"]
    assert len(results) == 6
    assert all("text/html" in result.data for result in results)
    folder = re.search(r"runs/[\w-]+", "".join(cell.source for cell in notebook.cells))[0]
    assert (tmp_path / folder / "policy.onnx").exists()


def test_stored_outputs_are_those_of_one_whole_quiet_run():
    notebook = tutorial()
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert noise(notebook) == []
