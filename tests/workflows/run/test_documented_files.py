import re
from pathlib import Path

import pytest

from workflows.ablate.grid import Grid
from workflows.ablate.rows import rows_of
from workflows.ablate.settings_file import read_settings
from workflows.run.workflow import Extract, Finetune, Workflow

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize(("page", "kind", "sizes"), [("ablations.md", Grid, [4, 2]), ("workflows.md", Workflow, [1])])
def test_the_examples_are_valid(tmp_path, page, kind, sizes):
    found = []
    for example in re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        (tmp_path / "example.toml").write_text(example, "utf-8")
        found.append(len(rows_of(read_settings(tmp_path / "example.toml", kind))))
    assert found == sizes


def test_every_key_is_explained():
    text = "".join((DOCS / page).read_text("utf-8") for page in ("ablations.md", "workflows.md"))
    keys = {key for table in (Workflow, Finetune, Extract) for key in table.model_fields}
    assert keys <= set(re.findall(r"`\[?(\w+)\]?`", text))
