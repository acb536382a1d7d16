"""Fine-tune an encoder on a domain or a task. A run that is already done loads no torch."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from features.checkpoints import Checkpoint, find_checkpoint
from features.finetuning.folder import finished, place_to_train
from features.finetuning.images import split_pictures
from features.finetuning.settings import Settings
from features.frames.encoder import DEFAULT_VISION_MODEL, VisionEncoder
from features.text.encoder import DEFAULT_TEXT_MODEL, TextEncoder
from features.tuning_record import TuningRecord
from heads.settings import Settings as HeadSettings
from storage.cache.identity import EncoderIdentity
from storage.digests import digest_file, digest_json
from storage.errors import PipelineError, unknown
from storage.outputs import OVERWRITE_ADVICE
from storage.progress import OnEvent, Progress, silent
from storage.sameness import record_of
from workflows.corpus.reading import Source
from workflows.finetune.split import split_corpus
from workflows.train.data import labels_digest

if TYPE_CHECKING:
    from features.finetuning.objective import Objective

BATCH_SIZES = {"mlm": 8, "task": 2}
HELD_OUT = {"mlm": 0.05, "task": HeadSettings().dev_fraction}


@dataclass(frozen=True, kw_only=True)
class FinetuneReport:
    """`before` and `after` hold the held-out `loss` and `accuracy`. `reused` says that the model was already there.

    `trained_on`, `held_out` and `excluded` count documents or pictures.
    """

    out: Path
    before: Mapping[str, float]
    after: Mapping[str, float]
    trained_on: int
    held_out: int
    excluded: int
    steps: int
    reused: bool

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "out": str(self.out)}


def finetune_text(
    corpus: Source,
    *,
    out: str | Path,
    model: str | Path = DEFAULT_TEXT_MODEL,
    objective: str = "mlm",
    dev: Source = (),
    exclude: Source = (),
    epochs: int = 3,
    batch_size: int | None = None,
    learning_rate: float = 5e-5,
    top_layers: int | None = None,
    held_out: float | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
    on_event: OnEvent | None = None,
) -> FinetuneReport:
    """Adapt a text encoder to a corpus's words (`mlm`) or its labels (`task`), and save it as a transformers folder.

    The videos and documents of `exclude` are never seen. Those of `dev`, or else a share `held_out` of the corpus, are
    only scored. `batch_size` and `held_out` default to what suits the objective. The same call resumes a run.
    `overwrite` replaces another encoder in `out`, once this one is finished.
    """
    if objective not in BATCH_SIZES:
        raise unknown("objective", objective, BATCH_SIZES)
    if dev and held_out is not None:
        raise PipelineError("--dev and --held-out both say what to hold out. Leave one of them out.")
    settings = Settings(
        epochs=epochs,
        batch_size=BATCH_SIZES[objective] if batch_size is None else batch_size,
        learning_rate=learning_rate,
        top_layers=top_layers,
        held_out=HELD_OUT[objective] if held_out is None else held_out,
        seed=seed,
    )
    split = split_corpus(corpus, dev=dev, exclude=exclude, settings=settings, labelled=objective == "task")
    train, test = ([document.words for document in part] for part in (split.train, split.held_out))
    checkpoint = find_checkpoint(model)
    data = {
        "trained_on": len(train),
        "held_out": len(test),
        "trained_ids": sorted({document.group for document in split.train}),
        "held_out_ids": sorted({document.group for document in split.held_out}),
        "trained_keys": list(record_of(split.train)),
        "held_out_keys": list(record_of(split.held_out)),
    }
    contents = [labels_digest(split.train), labels_digest(split.held_out)] if split.task else [train, test]
    plan = _plan(objective, checkpoint, TextEncoder(checkpoint).identity, settings, data, contents)

    def objective_of() -> "Objective":
        from features.finetuning.masked_lm import MaskedLM
        from workflows.finetune.task import TaskObjective

        if split.task:
            return TaskObjective(checkpoint, split, split.task, batch_size=settings.batch_size)
        return MaskedLM(checkpoint, train, test, batch_size=settings.batch_size)

    how = {"device": device, "precision": precision, "progress": progress, "on_event": on_event}
    return _finish(objective_of, Path(out), plan, split.excluded, overwrite, **how)


def finetune_vision(
    images: str | Path,
    *,
    out: str | Path,
    model: str | Path = DEFAULT_VISION_MODEL,
    epochs: int = 3,
    batch_size: int = 32,
    learning_rate: float = 1e-4,
    top_layers: int | None = None,
    held_out: float = 0.05,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
    on_event: OnEvent | None = None,
) -> FinetuneReport:
    """Teach a vision encoder the classes of a Food-101 or class-per-folder set, and save it in its library's format.

    `held_out` applies to a set without a split of its own. The same call resumes an interrupted run.
    `overwrite` replaces another encoder in `out`, once this one is finished.
    """
    settings = Settings(
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        top_layers=top_layers,
        held_out=held_out,
        seed=seed,
    )
    train, test = split_pictures(Path(images), settings, progress)
    checkpoint = find_checkpoint(model)
    encoder = VisionEncoder(checkpoint).identity
    contents: list[tuple[str, str]] = []
    for picture in (*train, *test):
        contents.append((picture.name, digest_file(picture.path)))
        progress("reading pictures", len(contents), len(train) + len(test))
    data = {
        "trained_on": len(train),
        "held_out": len(test),
        "classes": sorted({picture.label for picture in train}),
        "held_out_ids": [picture.name for picture in test],
    }
    plan = _plan("classification", checkpoint, encoder, settings, data, contents=[len(train), contents])

    def objective_of() -> "Objective":
        from features.finetuning.classification import Classification

        return Classification(checkpoint, train, test, batch_size=batch_size)

    how = {"device": device, "precision": precision, "progress": progress, "on_event": on_event}
    return _finish(objective_of, Path(out), plan, 0, overwrite, **how)


def _plan(
    objective: str,
    checkpoint: Checkpoint,
    encoder: EncoderIdentity,
    settings: Settings,
    data: Mapping[str, Any],
    contents: Any,
) -> TuningRecord:
    earlier = {"earlier_ids": list(encoder.seen), "earlier_labelled_ids": list(encoder.labels_seen)}
    return TuningRecord(
        objective=objective,
        model=checkpoint.name,
        revision=checkpoint.revision,
        settings=asdict(settings),
        inputs=digest_json([objective, encoder.digest, asdict(settings), contents]),
        data={**data, **{key: ids for key, ids in earlier.items() if ids}},
    )


def _finish(
    objective: "Callable[[], Objective]", out: Path, plan: TuningRecord, excluded: int, overwrite: bool, **how: Any
) -> FinetuneReport:
    with place_to_train(out, plan, precision=how["precision"], overwrite=overwrite) as folder:
        done = finished(folder, plan)
        if done is None:
            from features.finetuning.loop import finetune

            record = finetune(objective, folder, plan, Settings(**plan.settings), **how)
        elif how["precision"] in ("auto", done.precision):
            record = done
        else:
            raise PipelineError(f"{out} holds a model fine-tuned with precision {done.precision}. {OVERWRITE_ADVICE}")
    return FinetuneReport(
        out=out,
        before=record.before,
        after=record.after,
        trained_on=record.data["trained_on"],
        held_out=record.data["held_out"],
        excluded=excluded,
        steps=record.steps,
        reused=done is not None,
    )
