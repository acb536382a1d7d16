"""Which encoders the rows of a workflow read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from features.text.encoder import default_layers
from storage.cache.identity import Modality
from storage.digests import digest_json
from storage.errors import PipelineError
from workflows.experiments.grid.corpora import locate_model
from workflows.experiments.grid.encoder_sets import models_in
from workflows.experiments.grid.keys import MODEL_KEYS
from workflows.experiments.grid.rows import Row
from workflows.experiments.workflow.keys import Workflow
from workflows.experiments.workflow.places import Places


@dataclass(frozen=True, kw_only=True)
class EncoderChoice:
    """An encoder that a row reads."""

    modality: Modality
    written: str
    """As the file names it."""
    given: str | None
    """What an option such as `--text-model` names in its place."""
    model: str
    """The hub name or the folder that those two come to."""
    tuned: Path | None
    """Its folder, if the workflow fine-tunes it."""
    is_main: bool
    """Whether it is the encoder at the top of the file."""
    layers: tuple[int, ...] = ()
    """Those that the row reads by number."""

    @property
    def name(self) -> str:
        """As the user last named it."""
        return self.given or self.written

    @property
    def extracted(self) -> str:
        """The model whose vectors go into the cache."""
        return str(self.tuned or self.model)

    def stored_layers(self, file: Workflow, depth: int) -> tuple[int, ...]:
        """Those of `[extract]`, unless the row reads others."""
        usual = set(file.extract.layers or default_layers(depth))
        own = set(self.layers)
        return tuple(sorted(usual if own <= usual else own))


EncodersByRow = Mapping[str, Sequence[EncoderChoice]]
"""By the name of a row. It has several of one modality for `a+b`."""


def encoders_of(
    file: Workflow, rows: Sequence[Row], places: Places, given: Mapping[Modality, str | None]
) -> EncodersByRow:
    """`given` has the options that stand in for the encoders at the top of the file."""
    encoders: dict[str, list[EncoderChoice]] = {row.name: [] for row in rows}
    for modality, key in MODEL_KEYS.items():
        if given[modality] and all(key in row.own_keys for row in rows):
            option = f"--{key.replace('_', '-')}"
            raise PipelineError(f"Every row has a {key} of its own, so {option} would change nothing. Leave it out.")
        for row in rows:
            encoders[row.name] += _encoders_of_row(file, row, modality, places, given[modality])
    return encoders


def _encoders_of_row(
    file: Workflow, row: Row, modality: Modality, places: Places, option: str | None
) -> list[EncoderChoice]:
    key = MODEL_KEYS[modality]
    given = None if key in row.own_keys else option
    value = getattr(row.choices, key)
    encoders = []
    for written in [value] if given else models_in(value, places.home):
        if modality == "visual" and (given or written) == "none":
            continue
        is_main = written == getattr(file, key) and given == option
        tuned = None
        if file.finetune and modality == "text":
            tuned = places.out / "encoder" if is_main else places.out / "encoders" / _folder_name(written)
        encoder = EncoderChoice(
            modality=modality,
            written=written,
            given=given,
            model=given or locate_model(written, places.home),
            tuned=tuned,
            is_main=is_main,
            layers=row.layers if modality == "text" else (),
        )
        encoders.append(encoder)
    return encoders


def _folder_name(model: str) -> str:
    readable = re.sub(r"[^\w-]+", "-", Path(model).name)[:40]
    return f"{readable}-{digest_json(model)[:6]}"
