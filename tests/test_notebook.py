"""The manual's notebook runs, and its results are what its prose says."""

import nbformat
import pytest
from helpers import ROOT
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

NOTEBOOK = ROOT / "docs" / "design-to-fit.ipynb"
CLAIMS = """
effects = predicted.stats.set_index("model")["estimate"]
assert effects["model-based"] > 0.3 and abs(effects["model-free"]) < 0.1, effects
assert power["power"].iloc[0] < 0.8 < power["power"].iloc[-1], power
models = fitted.comparison.set_index("model")
assert models["bic"].idxmin() == "model-free" and models.loc["model-free", "best_for"] >= 10, models
assert abs(estimates["learning_rate"].median() - 0.2) < 0.08 and abs(estimates["beta"].median() - 4) < 0.8, estimates
"""


def test_it_is_stored_without_outputs():
    notebook = nbformat.read(NOTEBOOK, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.filterwarnings("ignore:Proactor event loop")  # from ZeroMQ, on Windows
def test_it_draws_its_figures_and_finds_the_theory_that_made_the_data(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):  # so that no kernel of the user's is picked
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in notebook.cells:
        if ".figures[" in cell.source:
            assert any(kind.startswith("image/") for kind in cell.outputs[-1]["data"]), cell.source
