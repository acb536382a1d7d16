"""A warm start: the saved model that `init` names, and what it decides of the new one. Nothing here loads torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heads.presets import Preset, find_preset
from heads.scheme import learn_width
from heads.settings import Settings
from heads.tasks import TASKS
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.selection import select_set
from storage.digests import digest_bytes
from storage.document import Document
from storage.errors import PipelineError
from storage.model_folder import Origin, read_model
from workflows.saved_models import model_folder, preset_of
from workflows.train.data import task_to_learn


@dataclass(frozen=True, kw_only=True)
class Start:
    """The first model. `name` is as the user gave it, and `preset` is that of the new model."""

    name: str
    origin: Origin
    weights: bytes = field(repr=False)
    preset: Preset

    @property
    def checksum(self) -> str:
        return digest_bytes(self.weights)

    def own_settings(self) -> dict[str, Any]:
        """The preset's defaults, with the first model's value for each setting that both have."""
        defaults = self.preset.defaults.model_dump(mode="json")
        inherited = {key: value for key, value in self.origin.settings.items() if key in defaults}
        return defaults | inherited | {"layers": list(self.origin.layers)}

    def settings(self, changes: Mapping[str, Any], documents: Sequence[Document]) -> Settings:
        """Those of the new model. Its candidate phrases widen if the mentions of `documents` need that."""
        inherited = self.own_settings()
        if inherited.get("max_width"):
            inherited["max_width"] = max(inherited["max_width"], learn_width(documents))
        return self.preset.settings(inherited | dict(changes))

    def require_task(self, documents: Sequence[Document]) -> None:
        if not any(map(TASKS[self.origin.task].annotates, documents)):
            task = task_to_learn(documents, None)
            raise PipelineError(
                f"The model {self.name} predicts {self.origin.task}, but the corpus has {task.name}. "
                f"Give --init a model for {task.name}, such as {task.default_preset}."
            )

    def text_set(self, cache: Cache, name: str | FeatureSet | None, documents: Sequence[Document]) -> FeatureSet:
        """The cache's set of the first model's encoder."""
        own = self.origin.text
        if name is None and own.parts:
            name = own
        try:
            return select_set(
                cache,
                "text",
                name,
                encoder=own.encoder,
                layers=self.origin.layers,
                documents=documents,
                hints=[own.digest],
            )
        except PipelineError as error:
            raise PipelineError(f"--init {self.name} fits only the encoder that it was trained on. {error}") from None

    def require_vectors(self, layers: Sequence[int], visual: FeatureSet | None) -> None:
        """A model of text alone may gain a second channel, and one that has a second channel may do without."""
        if tuple(layers) != self.origin.layers:
            raise PipelineError(
                f"--init {self.name} reads the layers {list(self.origin.layers)}, not {list(layers)}. "
                "Leave out the setting layers."
            )
        own = self.origin.visual
        if own and visual and own.encoder.digest != visual.encoder.digest:
            raise PipelineError(
                f"--init {self.name} reads the visual features of {own.encoder.model}, but those of "
                f"{visual.encoder.model} came from another encoder. Name its own with --visual-features, or none."
            )


def find_start(init: str | Path, preset: str | type | Preset | None) -> Start:
    """A user's own preset may start from any model, as a subclass of `Recipe` does from the bundled one."""
    folder = model_folder(init)
    record, weights = read_model(folder)
    named = find_preset(preset) if preset else None
    chosen = named if named and named.code else preset_of(record.origin, named, folder)
    return Start(name=str(init), origin=record.origin, weights=weights, preset=chosen)
