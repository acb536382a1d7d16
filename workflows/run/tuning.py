"""The `[finetune]` stage. Every text encoder of a workflow is tuned in the same way, on the same data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from inspect import signature
from pathlib import Path

from features.checkpoints import resolve
from features.finetuning.folder import read_record
from features.finetuning.settings import Settings
from storage.cache.sets import read_notes, write_notes
from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.progress import OnEvent, Progress
from workflows.ablate.corpora import Corpora
from workflows.ablate.held_out import split_tests
from workflows.ablate.rows import Row
from workflows.ablate.settings_file import locate
from workflows.finetune.finetune import BATCH_SIZES, HELD_OUT, FinetuneReport, finetune_text
from workflows.run.changes import Facts, changes, content
from workflows.run.encoders import Choice
from workflows.run.workflow import Finetune
from workflows.train.data import labels_digest

_CORPORA = {"corpus", "dev", "exclude"}


@dataclass(frozen=True)
class Tuning:
    table: Finetune
    rows: Sequence[Row]
    corpora: Corpora

    def run(self, choice: Choice, progress: Progress, on_event: OnEvent | None) -> FinetuneReport:
        table, documents = self.table, self.corpora.documents
        left = {each.group for each in documents(table.corpus)} - {each.group for each in self._left_out}
        if not left and any(row.choices.folds for row in self.rows):
            raise PipelineError(
                "`folds` scores every video of finetune.corpus, so none is left to fine-tune on. "
                "Fine-tune on another corpus, or leave out [finetune]."
            )
        report = finetune_text(
            documents(table.corpus),
            out=choice.extracted,
            model=choice.model,
            dev=documents(table.dev),
            exclude=self._left_out,
            progress=progress,
            on_event=on_event and (lambda event: on_event(event | {"model": choice.given or choice.written})),
            **table.model_dump(exclude=_CORPORA, exclude_none=True),
        )
        write_notes(report.out, self.asked(choice) | {"given": choice.given, "paths": self._paths})
        return report

    def made(self, choice: Choice) -> Facts:
        """How the encoder was tuned. One that is missing, or is not what the workflow asks for now, is refused."""
        folder = Path(choice.extracted)
        if not ((record := read_record(folder)) and record.after):
            raise PipelineError(f"{folder} holds no fine-tuned encoder. Run with --from finetune.")
        settings = {**record.settings, "objective": record.objective, "precision": record.precision}
        made = read_notes(folder) | {f"finetune.{key}": value for key, value in settings.items()}
        if changed := changes(made, self.asked(choice)):
            raise PipelineError(
                f"{folder} is out of date: {'; '.join(changed)}. Choose another --out or delete that folder, and run "
                "with --from finetune."
            )
        self.warn_of_doubts(choice, made)
        return made

    def warn_of_doubts(self, choice: Choice, made: Facts) -> None:
        """Neither is refused: --text-model need not be repeated, and a corpus may lie elsewhere on another machine."""
        if (given := made.get("given")) and not choice.given and given != choice.written:
            warn(f"text_model is {choice.written}, but the encoder in use was tuned from --text-model {given}.")
        if not self._data and (changed := changes(made.get("paths", {}), self._paths)):
            warn(f"{'; '.join(changed)}. Some of these are not here to compare, so the encoder is used as it is.")

    def asked(self, choice: Choice) -> Facts:
        """Without the corpora or weights that are not on this machine."""
        defaults = {key: each.default for key, each in signature(finetune_text).parameters.items()}
        objective = self.table.objective or defaults["objective"]
        values = defaults | {"batch_size": BATCH_SIZES[objective], "held_out": HELD_OUT[objective]}
        values |= self.table.model_dump(exclude_none=True)
        keys = [
            "objective",
            *(each.name for each in fields(Settings)),
            *["precision"] * (values["precision"] != "auto"),
        ]
        facts = {"text_model": choice.written, **{f"finetune.{key}": values[key] for key in keys}, **self._data}
        with suppress(PipelineError):
            if Path(choice.model).is_dir():
                facts[content(choice.given or choice.written)] = resolve(choice.model).weights_digest
        return facts

    def warn_of_leak(self) -> None:
        table, documents = self.table, self.corpora.documents
        splits = (split_tests(row.choices, self.corpora) for row in self.rows)
        scored = {each.group for tests in splits for part in tests.scored.values() for each in part}
        untrained = {each.group for each in (*self._left_out, *documents(table.dev))}
        seen = {each.group for each in documents(table.corpus)} - untrained
        if leaked := sorted(seen & scored):
            warn(
                f"Fine-tuning reads {len(leaked)} test videos or documents ({name_some(leaked)}). Set finetune.exclude."
            )
        dev = {document.group for row in self.rows for document in documents(row.choices.dev)}
        if table.objective == "task" and (leaked := sorted(seen & dev)):
            warn(f"Fine-tuning reads {len(leaked)} dev videos or documents ({name_some(leaked)}). Set finetune.dev.")

    @property
    def _paths(self) -> Facts:
        return {f"finetune.{key}": list(getattr(self.table, key)) or None for key in sorted(_CORPORA)}

    @cached_property
    def _left_out(self) -> list[Document]:
        """One encoder serves every row, so it must see no row's held-out videos."""
        splitting = (
            row.choices
            for row in self.rows
            if row.choices.test_fraction or row.choices.folds or row.choices.optional_test
        )
        held_out = {each.group for choices in splitting for each in split_tests(choices, self.corpora).held_out}
        offered = self.corpora.documents([*self.table.corpus, *self.table.dev])
        return [*self.corpora.documents(self.table.exclude), *(each for each in offered if each.group in held_out)]

    @cached_property
    def _data(self) -> Facts:
        table = self.table
        if not all(locate(path, self.corpora.folder).exists() for path in (*table.corpus, *table.dev, *table.exclude)):
            return {}
        excluded, facts = {each.group for each in self._left_out}, {}
        for key, paths in {"finetune.corpus less what is excluded": table.corpus, "finetune.dev": table.dev}.items():
            read = [each for each in self.corpora.documents(paths) if each.group not in excluded]
            read.sort(key=lambda each: (each.id, each.words))
            learnt = labels_digest(read) if table.objective == "task" else [each.words for each in read]
            facts[content(key)] = digest_json([[each.group for each in read], learnt])
        return facts
