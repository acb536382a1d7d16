"""Which encoders the rows of a workflow read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from features.text.spec import default_layers
from storage.cache.identity import Modality
from storage.digests import digest_json
from storage.errors import PipelineError
from workflows.ablate.encoders import models_in
from workflows.ablate.grid import MODEL_KEYS
from workflows.ablate.rows import Row
from workflows.ablate.settings_file import locate_model
from workflows.run.places import Places
from workflows.run.workflow import Workflow


@dataclass(frozen=True, kw_only=True)
class Choice:
    """An encoder, as the file has `written` it. `model` is its hub name or folder, or else what was `given` instead.

    `tuned` is its folder if the workflow fine-tunes it, and `layers` are those that the row reads by number. One that
    `is_main` is the encoder at the top of the file.
    """

    modality: Modality
    written: str
    given: str | None
    model: str
    tuned: Path | None
    is_main: bool
    layers: tuple[int, ...] = ()

    @property
    def extracted(self) -> str:
        return str(self.tuned or self.model)

    def stored_layers(self, file: Workflow, depth: int) -> tuple[int, ...]:
        """Those of `[extract]`, unless the row reads others."""
        usual = tuple(sorted(set(file.extract.layers or default_layers(depth))))
        return usual if set(self.layers) <= set(usual) else tuple(sorted(set(self.layers)))


ByRow = Mapping[str, Sequence[Choice]]
"""By the name of a row. It has several of one modality for `a+b`."""


def choices_of(file: Workflow, rows: Sequence[Row], places: Places, given: Mapping[Modality, str | None]) -> ByRow:
    choices: dict[str, list[Choice]] = {row.name: [] for row in rows}
    for modality, (key, _) in MODEL_KEYS.items():
        if given[modality] and all(key in row.own for row in rows):
            option = f"--{key.replace('_', '-')}"
            raise PipelineError(f"Every row has a {key} of its own, so {option} would change nothing. Leave it out.")
        for row in rows:
            instead = None if key in row.own else given[modality]
            whole = getattr(row.choices, key)
            parts = [whole] if instead else models_in(whole, places.home)
            for written in (part for part in parts if modality == "text" or (instead or part) != "none"):
                is_main = written == getattr(file, key) and instead == given[modality]
                folder = places.out / ("encoder" if is_main else f"encoders/{_folder_name(written)}")
                choices[row.name].append(
                    Choice(
                        modality=modality,
                        written=written,
                        given=instead,
                        model=instead or locate_model(written, places.home),
                        tuned=folder if file.finetune and modality == "text" else None,
                        is_main=is_main,
                        layers=row.layers if modality == "text" else (),
                    )
                )
    return choices


def _folder_name(model: str) -> str:
    readable = re.sub(r"[^\w-]+", "-", Path(model).name)[:40]
    return f"{readable}-{digest_json(model)[:6]}"
