"""Which feature sets a workflow's rows read: those of this run, or those that an earlier one left, if still current."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from features.video.sampling import Sampling
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.selection import count_held, find_set, select_set
from storage.cache.sets import StoredSet, read_notes
from storage.document import Document
from storage.errors import PipelineError, warn
from workflows.ablate.corpora import Corpora
from workflows.ablate.encoders import is_called, sets_in, weights_in, weights_of
from workflows.ablate.grid import MODEL_KEYS
from workflows.ablate.rows import Row
from workflows.run.changes import Facts, changes, content
from workflows.run.encoders import ByRow, Choice
from workflows.run.tuning import Tuning
from workflows.run.workflow import Workflow


@dataclass(frozen=True, kw_only=True)
class SetFinder:
    """`extracted` holds what this run has filled. `name` is that of the sets of the encoders at the top of the file."""

    file: Workflow
    cache: Cache
    corpora: Corpora
    tuning: Tuning | None
    name: str | None
    extracted: Mapping[Choice, FeatureSet]

    def with_sets(self, rows: Sequence[Row], choices: ByRow) -> list[Row]:
        """A row that names a set keeps it. One whose training steps all lack video trains on text alone."""
        documents = self.corpora.documents(path for row in rows for path in row.choices.train)
        found: dict[tuple[Choice, bool], FeatureSet | None] = {}
        filled = []
        for row in rows:
            training, labels = self.corpora.documents(row.choices.train), {}
            for modality, (model_key, features_key) in MODEL_KEYS.items():
                if getattr(row.choices, features_key):
                    continue
                parts = [choice for choice in choices[row.name] if choice.modality == modality]
                is_strict, sets = model_key in row.own or len(parts) > 1, []
                for choice in parts:
                    if (choice, is_strict) not in found:
                        features = self.extracted.get(choice) or self._earlier(choice, documents, is_strict=is_strict)
                        found[choice, is_strict] = features
                    features = found[choice, is_strict]
                    if features and (is_strict or modality == "text" or count_held(self.cache, training, features)):
                        sets.append(features.digest)
                labels[features_key] = "+".join(sets) or (None if modality == "text" else "none")
            filled.append(replace(row, choices=row.choices.model_copy(update=labels)))
        return filled

    def _earlier(self, choice: Choice, documents: Sequence[Document], *, is_strict: bool) -> FeatureSet | None:
        """Unless it `is_strict`, a set that no workflow made may stand in, since it may come from another machine."""
        cache, modality, key = self.cache, choice.modality, MODEL_KEYS[choice.modality][0]
        weights, name = weights_in(cache, modality, choice.extracted), self.name if choice.is_main else None
        stored = sets_in(cache, modality)
        held = [each for each in stored if count_held(cache, documents, each.features)]
        own = [each for each in held if self._is_of(each, choice, weights)]
        if not own and is_strict:
            raise PipelineError(
                f"{cache.path} has no {modality} features of {choice.extracted} for this corpus. "
                f"Run with --from extract{' and --videos' * (modality == 'visual')}."
            )
        candidates = own or [each for each in held if name in each.names] or held
        if not candidates:
            return find_set(cache, modality, documents=documents, hints=[name])
        changed = [self._changes(each, choice, weights, is_own=bool(own)) for each in candidates]
        current = [each for each, found in zip(candidates, changed, strict=True) if not found]
        if not current:
            differing, stale = min(zip(changed, candidates, strict=True), key=lambda pair: len(pair[0]))
            raise PipelineError(
                f"The {modality} features in {cache.path} are out of date: {'; '.join(differing)}. Run with --from "
                f"{'finetune' if choice.tuned else 'extract'}{' and the videos' * (modality == 'visual')}, or name "
                f"them to use them as they are: --{modality}-features {stale.features.digest}."
            )
        exact = [each.features.digest for each in current if own and each.features.layers == self._layers(each, choice)]
        hints = [name, *exact] if len(exact) == 1 else [name]
        found = select_set(cache, modality, documents=documents, layers=choice.layers, hints=hints, among=current)
        if self.tuning and choice.tuned:
            self.tuning.warn_of_doubts(choice, next(read_notes(x.folder) for x in current if x.features == found))
        is_named = any(each.features == found and name in each.names for each in current)
        is_expected = is_named and (choice.tuned or key not in self.file.model_fields_set)
        if not own and not is_expected:
            warn(
                f"{cache.path} has no {modality} features known to be those of {choice.extracted}. "
                f"Using those of {found.encoder.model}."
            )
        return found

    def _is_of(self, stored: StoredSet, choice: Choice, weights: str | None) -> bool:
        """By its weights, by their name or folder, or by the notes of a workflow whose folders have moved."""
        encoder, notes = stored.features.encoder, read_notes(stored.folder)
        noted = notes.get("given") or notes.get(MODEL_KEYS[choice.modality][0])
        is_noted = noted == (choice.given or choice.written)
        return weights_of(encoder) == weights or is_called(encoder, choice.extracted) or is_noted

    def _layers(self, stored: StoredSet, choice: Choice) -> tuple[int, ...]:
        return choice.stored_layers(self.file, stored.features.encoder.depth) if choice.modality == "text" else ()

    def _changes(self, stored: StoredSet, choice: Choice, weights: str | None, *, is_own: bool) -> list[str]:
        """A key that the file leaves out counts only against a set that a workflow made."""
        features, notes, table = stored.features, read_notes(stored.folder), self.file.extract
        if features.encoder.imported:
            return []
        key, sampling = MODEL_KEYS[choice.modality][0], features.encoder.settings.get("sampling") or {}
        made: Facts = {**notes, "extract.precision": features.precision}
        asked: Facts = {} if table.precision in (None, "auto") else {"extract.precision": table.precision}
        if choice.modality == "text":
            made["extract.layers"], asked["[finetune]"] = list(features.layers), bool(choice.tuned)
            if (notes or table.layers) and not (choice.layers and set(choice.layers) <= set(features.layers)):
                asked["extract.layers"] = list(self._layers(stored, choice))
            asked |= self.tuning.asked(choice) if self.tuning else {}
        else:
            if sampling:
                made |= {"extract.sampling": sampling["mode"], "extract.sampling_seed": sampling["seed"]}
            usual = {"sampling": Sampling().mode, "sampling_seed": Sampling().seed, "frame_rate": None}
            wanted = (usual if notes else {}) | table.model_dump(include=set(usual), exclude_none=True)
            asked |= {f"extract.{name}": value for name, value in wanted.items()}
        if not is_own and not choice.tuned:
            asked[key] = choice.given or choice.written
        if weights and is_own:
            made[content(choice.extracted)], asked[content(choice.extracted)] = weights_of(features.encoder), weights
        return changes(made, asked)
