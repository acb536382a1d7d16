"""The `[finetune]` stage. Every text encoder of a workflow is tuned in the same way, on the same data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from inspect import signature
from pathlib import Path

from features.checkpoints import find_checkpoint
from features.finetuning.settings import Settings
from features.tuning_record import read_record
from storage.cache.sets import read_notes, write_notes
from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.progress import Event, OnEvent, Progress
from storage.sameness import same_as, without
from workflows.experiments.grid.corpora import Corpora
from workflows.experiments.grid.held_out import all_documents, tests_of
from workflows.experiments.grid.rows import Row
from workflows.experiments.workflow.changes import Facts, changes, content
from workflows.experiments.workflow.encoders import EncoderChoice
from workflows.experiments.workflow.keys import Finetune
from workflows.finetune.finetune import BATCH_SIZES, HELD_OUT, FinetuneReport, finetune_text
from workflows.train.data import labels_digest

_CORPUS_KEYS = ("corpus", "dev", "exclude")


@dataclass(frozen=True)
class Tuning:
    """One encoder serves every row, so it sees no row's test documents and learns from no row's `dev`."""

    table: Finetune
    rows: Sequence[Row]
    corpora: Corpora

    def run(self, encoder: EncoderChoice, progress: Progress, on_event: OnEvent | None) -> FinetuneReport:
        corpus = self.corpora.documents(self.table.corpus)
        self._account_for_left_out(corpus)

        def tell(event: Event) -> None:
            if on_event:
                on_event(event | {"model": encoder.name})

        report = finetune_text(
            corpus,
            out=encoder.extracted,
            model=encoder.model,
            dev=self.corpora.documents(self.table.dev),
            exclude=self._left_out,
            progress=progress,
            on_event=tell,
            **self.table.model_dump(exclude=set(_CORPUS_KEYS), exclude_none=True),
        )
        write_notes(report.out, self.asked(encoder) | {"given": encoder.given, "paths": self._paths})
        return report

    def made(self, encoder: EncoderChoice) -> Facts:
        """How the encoder was tuned. One that is missing, or is not what the workflow asks for now, is refused."""
        folder = Path(encoder.extracted)
        record = read_record(folder)
        if record is None or not record.after:
            raise PipelineError(f"{folder} holds no fine-tuned encoder. Run with --from finetune.")
        settings = {**record.settings, "objective": record.objective, "precision": record.precision}
        made = read_notes(folder) | {f"finetune.{key}": value for key, value in settings.items()}
        changed = changes(made, self.asked(encoder))
        if changed:
            raise PipelineError(
                f"{folder} is out of date: {'; '.join(changed)}. Choose another --out or delete that folder, and run "
                "with --from finetune."
            )
        self.warn_of_doubts(encoder, made)
        return made

    def asked(self, encoder: EncoderChoice) -> Facts:
        """How the workflow asks for it to be tuned, without the corpora or weights that are not on this machine."""
        values = {key: parameter.default for key, parameter in signature(finetune_text).parameters.items()}
        objective = self.table.objective or values["objective"]
        values |= {"batch_size": BATCH_SIZES[objective], "held_out": HELD_OUT[objective]}
        values |= self.table.model_dump(exclude_none=True)
        keys = ["objective", *(field.name for field in fields(Settings))]
        if values["precision"] != "auto":
            keys.append("precision")

        facts = {"text_model": encoder.written}
        facts |= {f"finetune.{key}": values[key] for key in keys}
        facts |= self._data
        if Path(encoder.model).is_dir():
            with suppress(PipelineError):  # The folder holds no model now.
                facts[content(encoder.name)] = find_checkpoint(encoder.model).weights_digest
        return facts

    def warn_of_doubts(self, encoder: EncoderChoice, made: Facts) -> None:
        """Neither is refused: --text-model need not be repeated, and a corpus may lie elsewhere on another machine."""
        given = made.get("given")
        if given and not encoder.given and given != encoder.written:
            warn(f"text_model is {encoder.written}, but the encoder in use was tuned from --text-model {given}.")
        changed = changes(made.get("paths", {}), self._paths)
        if changed and not self._data:
            warn(f"{'; '.join(changed)}. Some of these are not here to compare, so the encoder is used as it is.")

    def _account_for_left_out(self, corpus: Sequence[Document]) -> None:
        """Count what is left out although the file does not ask for it, by `exclude`, `folds` or `test_fraction`."""
        allowed = without(corpus, self.corpora.documents(self.table.exclude))
        if allowed and not without(allowed, self._left_out):
            raise PipelineError(
                "Every document of finetune.corpus is scored or is dev data, so none is left to fine-tune on. "
                "Fine-tune on another corpus, or leave out [finetune]."
            )
        tests = self.corpora.documents(path for row in self.rows for path in row.choices.whole_test_corpora)
        named = same_as([*tests, *self._dev_of_rows], among=allowed)
        overlap = [document.id for document in allowed if document in named]
        if overlap:
            warn(
                f"{len(overlap)} documents ({name_some(overlap)}) have the words or the video of a test or dev "
                "document, and are left out of fine-tuning."
            )

    @property
    def _paths(self) -> Facts:
        return {f"finetune.{key}": list(getattr(self.table, key)) or None for key in _CORPUS_KEYS}

    @cached_property
    def _dev_of_rows(self) -> list[Document]:
        """Without those that fine-tuning holds out anyway, as its own `dev`."""
        dev = self.corpora.documents(path for row in self.rows for path in row.choices.dev)
        return without(dev, self.corpora.documents(self.table.dev))

    @cached_property
    def _left_out(self) -> list[Document]:
        scored = [document for row in self.rows for document in all_documents(tests_of(row.choices, self.corpora))]
        offered = self.corpora.documents([*self.table.corpus, *self.table.dev])
        held = same_as([*scored, *self._dev_of_rows], among=offered)
        return [*self.corpora.documents(self.table.exclude), *(document for document in offered if document in held)]

    @cached_property
    def _data(self) -> Facts:
        """Digests of what is tuned on and of what is held out. Empty if a corpus is not on this machine."""
        table = self.table
        if not all(map(self.corpora.has, (*table.corpus, *table.dev, *table.exclude))):
            return {}
        facts = {}
        for key, paths in {"finetune.corpus less what is excluded": table.corpus, "finetune.dev": table.dev}.items():
            documents = without(self.corpora.documents(paths), self._left_out)
            documents.sort(key=lambda document: (document.id, document.words))
            names = [document.group for document in documents]
            words = [document.words for document in documents]
            facts[content(key)] = digest_json([names, labels_digest(documents) if table.objective == "task" else words])
        return facts
