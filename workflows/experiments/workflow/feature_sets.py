"""Which feature sets a workflow's rows read: those of this run, or those that an earlier one left, if still current."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from features.video.sampling import Sampling
from storage.cache.identity import FeatureSet, Modality
from storage.cache.reader import Cache
from storage.cache.selection import count_held, find_set, select_set
from storage.cache.sets import StoredSet, read_notes
from storage.document import Document
from storage.errors import PipelineError, warn
from workflows.experiments.grid.corpora import Corpora
from workflows.experiments.grid.encoder_sets import is_called, sets_in, weights_in, weights_of
from workflows.experiments.grid.keys import FEATURES_KEYS, MODEL_KEYS
from workflows.experiments.grid.rows import Row
from workflows.experiments.workflow.changes import Facts, changes, content
from workflows.experiments.workflow.encoders import EncoderChoice, EncodersByRow
from workflows.experiments.workflow.keys import Workflow
from workflows.experiments.workflow.tuning import Tuning


@dataclass(frozen=True, kw_only=True)
class SetFinder:
    """`extracted` holds what this run has filled. `name` is that of the sets of the encoders at the top of the file."""

    file: Workflow
    rows: Sequence[Row]
    encoders: EncodersByRow
    cache: Cache
    corpora: Corpora
    tuning: Tuning | None
    name: str | None
    extracted: Mapping[EncoderChoice, FeatureSet]
    _found: dict[tuple[EncoderChoice, bool], FeatureSet | None] = field(default_factory=dict, init=False)

    def rows_with_sets(self) -> list[Row]:
        """A row that names a set keeps it."""
        filled = []
        for row in self.rows:
            sets = {}
            for modality, key in FEATURES_KEYS.items():
                if not getattr(row.choices, key):
                    sets[key] = self._label(row, modality)
            filled.append(row.with_choices(**sets))
        return filled

    def _label(self, row: Row, modality: Modality) -> str | None:
        """The value for the row's `text_features` or `visual_features`."""
        encoders = [encoder for encoder in self.encoders[row.name] if encoder.modality == modality]
        is_strict = MODEL_KEYS[modality] in row.own_keys or len(encoders) > 1
        found = [self._set_of(encoder, is_strict=is_strict) for encoder in encoders]
        sets = [features for features in found if features]
        if modality == "visual" and not is_strict:
            # A row whose training steps all lack video trains on text alone.
            training = self.corpora.documents(row.choices.train)
            sets = [features for features in sets if count_held(self.cache, training, features)]
        if sets:
            return "+".join(features.digest for features in sets)
        return "none" if modality == "visual" else None

    def _set_of(self, encoder: EncoderChoice, *, is_strict: bool) -> FeatureSet | None:
        key = (encoder, is_strict)
        if key not in self._found:
            self._found[key] = self.extracted.get(encoder) or self._earlier_set(encoder, is_strict=is_strict)
        return self._found[key]

    def _earlier_set(self, encoder: EncoderChoice, *, is_strict: bool) -> FeatureSet | None:
        """Unless it `is_strict`, a set that no workflow made may stand in, since it may come from another machine."""
        cache, modality = self.cache, encoder.modality
        documents = self.corpora.documents(path for row in self.rows for path in row.choices.train)
        weights = weights_in(cache, modality, encoder.extracted)
        name = self.name if encoder.is_main else None

        useful = [stored for stored in sets_in(cache, modality) if count_held(cache, documents, stored.features)]
        own = [stored for stored in useful if _is_of(stored, encoder, weights)]
        if not own and is_strict:
            options = "--from extract and --videos" if modality == "visual" else "--from extract"
            raise PipelineError(
                f"{cache.path} has no {modality} features of {encoder.extracted} for this corpus. Run with {options}."
            )
        if not useful:
            return find_set(cache, modality, documents=documents, hints=[name])
        named = [stored for stored in useful if name in stored.names]
        current = self._current(own or named or useful, encoder, weights, is_own=bool(own))
        chosen = self._best(current, encoder, documents, name, is_own=bool(own))

        if self.tuning and encoder.tuned:
            self.tuning.warn_of_doubts(encoder, read_notes(chosen.folder))
        is_in_file = MODEL_KEYS[modality] in self.file.model_fields_set
        is_expected = name in chosen.names and (encoder.tuned or not is_in_file)
        if not own and not is_expected:
            warn(
                f"{cache.path} has no {modality} features known to be those of {encoder.extracted}. "
                f"Using those of {chosen.features.encoder.model}."
            )
        return chosen.features

    def _current(
        self, candidates: Sequence[StoredSet], encoder: EncoderChoice, weights: str | None, *, is_own: bool
    ) -> list[StoredSet]:
        """Those that are what the file asks for. If none is, the error says how the nearest one differs."""
        compared = [(stored, self._changes(stored, encoder, weights, is_own=is_own)) for stored in candidates]
        current = [stored for stored, changed in compared if not changed]
        if current:
            return current
        nearest, changed = min(compared, key=lambda pair: len(pair[1]))
        modality = encoder.modality
        remedy = "--from finetune" if encoder.tuned else "--from extract"
        if modality == "visual":
            remedy += " and the videos"
        raise PipelineError(
            f"The {modality} features in {self.cache.path} are out of date: {'; '.join(changed)}. Run with {remedy}, "
            f"or name them to use them as they are: --{modality}-features {nearest.features.digest}."
        )

    def _best(
        self,
        current: Sequence[StoredSet],
        encoder: EncoderChoice,
        documents: Sequence[Document],
        name: str | None,
        *,
        is_own: bool,
    ) -> StoredSet:
        """The one of that `name`, or else the one with just the layers that extraction would store."""
        hints = [name]
        exact = [stored for stored in current if stored.features.layers == self._layers(stored, encoder)]
        if is_own and len(exact) == 1:
            hints.append(exact[0].features.digest)
        features = select_set(
            self.cache, encoder.modality, documents=documents, layers=encoder.layers, hints=hints, among=current
        )
        return next(stored for stored in current if stored.features == features)

    def _layers(self, stored: StoredSet, encoder: EncoderChoice) -> tuple[int, ...]:
        return encoder.stored_layers(self.file, stored.features.encoder.depth) if encoder.modality == "text" else ()

    def _changes(self, stored: StoredSet, encoder: EncoderChoice, weights: str | None, *, is_own: bool) -> list[str]:
        """A key that the file leaves out counts only against a set that a workflow made, which has notes."""
        if stored.features.encoder.imported:
            return []
        notes = read_notes(stored.folder)
        made = notes | _facts_of(stored.features)
        asked: Facts = {}
        if self.file.extract.precision not in (None, "auto"):
            asked["extract.precision"] = self.file.extract.precision
        if encoder.modality == "text":
            asked |= self._asked_of_text(stored, encoder, has_notes=bool(notes))
        else:
            asked |= self._asked_of_frames(has_notes=bool(notes))
        if not is_own and not encoder.tuned:
            asked[MODEL_KEYS[encoder.modality]] = encoder.name
        if weights and is_own:
            made[content(encoder.extracted)] = weights_of(stored.features.encoder)
            asked[content(encoder.extracted)] = weights
        return changes(made, asked)

    def _asked_of_text(self, stored: StoredSet, encoder: EncoderChoice, *, has_notes: bool) -> Facts:
        asked: Facts = {"[finetune]": bool(encoder.tuned)}
        has_the_rows_layers = encoder.layers and set(encoder.layers) <= set(stored.features.layers)
        if (has_notes or self.file.extract.layers) and not has_the_rows_layers:
            asked["extract.layers"] = list(self._layers(stored, encoder))
        if self.tuning:
            asked |= self.tuning.asked(encoder)
        return asked

    def _asked_of_frames(self, *, has_notes: bool) -> Facts:
        defaults = {"sampling": Sampling().mode, "sampling_seed": Sampling().seed, "frame_rate": None}
        stated = self.file.extract.model_dump(include=set(defaults), exclude_none=True)
        wanted = defaults | stated if has_notes else stated
        return {f"extract.{key}": value for key, value in wanted.items()}


def _is_of(stored: StoredSet, encoder: EncoderChoice, weights: str | None) -> bool:
    """By its weights, by their name or folder, or by the notes of a workflow whose folders have moved."""
    notes = read_notes(stored.folder)
    noted = notes.get("given") or notes.get(MODEL_KEYS[encoder.modality])
    identity = stored.features.encoder
    return weights_of(identity) == weights or is_called(identity, encoder.extracted) or noted == encoder.name


def _facts_of(features: FeatureSet) -> Facts:
    """What a set's identity says of the keys that made it."""
    facts: Facts = {"extract.precision": features.precision, "extract.layers": list(features.layers)}
    sampling = features.encoder.settings.get("sampling")
    if sampling:
        facts |= {"extract.sampling": sampling["mode"], "extract.sampling_seed": sampling["seed"]}
    return facts
