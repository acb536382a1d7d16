"""Fine-tune an encoder on a domain or a task. A run that is already done loads no torch."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from features.checkpoints import find_checkpoint
from features.finetuning.folder import finished_run, place_to_train
from features.finetuning.images import split_pictures
from features.finetuning.settings import Settings
from features.frames.encoder import DEFAULT_VISION_MODEL, VisionEncoder
from features.text.encoder import DEFAULT_TEXT_MODEL, TextEncoder
from features.tuning_record import TuningRecord
from heads.settings import Settings as HeadSettings
from storage.cache.identity import EncoderIdentity
from storage.digests import digest_json
from storage.errors import PipelineError, unknown
from storage.invocation import this_invocation
from storage.outputs import OVERWRITE_ADVICE
from storage.progress import OnEvent, Progress, silent
from storage.sameness import record_of
from workflows.corpus.reading import Source
from workflows.finetune.split import split_corpus
from workflows.train.data import labels_digest

if TYPE_CHECKING:
    from features.finetuning.objective import Objective

BATCH_SIZES = {"mlm": 8, "task": 2}
"""By objective, as is the share that is held out."""
HELD_OUT = {"mlm": 0.05, "task": HeadSettings().dev_fraction}

_PRECISIONS = ("auto", "fp32", "bf16")


@dataclass(frozen=True, kw_only=True)
class FinetuneReport:
    """What a fine-tuning run did."""

    out: Path
    """The folder of the tuned encoder."""

    before: Mapping[str, float]
    """The held-out `loss` and `accuracy` of the base model."""

    after: Mapping[str, float]
    """The held-out `loss` and `accuracy` of the tuned model."""

    trained_on: int
    """The number of documents or pictures that it was trained on."""

    held_out: int
    """The number that were only scored."""

    excluded: int
    """The documents that `exclude` removed, or the pictures that were left out as copies of held-out ones."""

    steps: int
    """The optimiser's steps."""

    reused: bool
    """Whether the finished model was already in `out`, so that nothing was trained."""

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

    With `mlm` the encoder learns to predict hidden tokens, and any corpus serves. With `task` it learns the corpus's
    mentions and links through heads that are then thrown away. `model` is the encoder to start from: a folder, or a
    name on the hub.

    The videos and documents of `exclude` are never seen, so name there every corpus that you will score on. Those of
    `dev`, or else a share `held_out` of the corpus, are only scored. By default that share is 0.05 for `mlm` and as in
    `train` for `task`, and `batch_size` is 8 and 2.

    `top_layers` trains only that many layers. `precision="auto"` multiplies in bf16 where the device can, and the
    weights are always kept and saved in fp32. The same call resumes an interrupted run, and returns at once for a
    finished one. `overwrite` replaces another encoder in `out`, once this one is finished.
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
    train_words = [document.words for document in split.train]
    held_out_words = [document.words for document in split.held_out]
    checkpoint = find_checkpoint(model)
    data = {
        "trained_on": len(split.train),
        "held_out": len(split.held_out),
        "trained_ids": sorted({document.group for document in split.train}),
        "held_out_ids": sorted({document.group for document in split.held_out}),
        "trained_keys": list(record_of(split.train)),
        "held_out_keys": list(record_of(split.held_out)),
    }
    contents: object = [train_words, held_out_words]
    if split.task:
        contents = [labels_digest(split.train), labels_digest(split.held_out)]
    plan = _plan(objective, TextEncoder(checkpoint).identity, settings, data, contents)

    def build() -> "Objective":
        from features.finetuning.masked_lm import MaskedLM
        from workflows.finetune.task import TaskObjective

        if split.task:
            return TaskObjective(checkpoint, split, split.task, batch_size=settings.batch_size)
        return MaskedLM(checkpoint, train_words, held_out_words, batch_size=settings.batch_size)

    return _carry_out(
        plan,
        build,
        Path(out),
        excluded=split.excluded,
        device=device,
        precision=precision,
        overwrite=overwrite,
        progress=progress,
        on_event=on_event,
    )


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

    `model` is the encoder to start from: a folder, or a name on the hub. A set with no split of its own has a share
    `held_out` of each class only scored. A copy of a held-out picture is never trained on.

    `top_layers` trains only that many layers. `precision="auto"` multiplies in bf16 where the device can, and the
    weights are always kept and saved in fp32. The same call resumes an interrupted run, and returns at once for a
    finished one. `overwrite` replaces another encoder in `out`, once this one is finished.
    """
    settings = Settings(
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        top_layers=top_layers,
        held_out=held_out,
        seed=seed,
    )
    split = split_pictures(Path(images), settings, progress)
    checkpoint = find_checkpoint(model)
    data = {
        "trained_on": len(split.train),
        "held_out": len(split.held_out),
        "classes": sorted({picture.label for picture in split.train}),
        "held_out_ids": [picture.name for picture in split.held_out],
    }
    files = [(picture.name, split.digests[picture]) for picture in (*split.train, *split.held_out)]
    plan = _plan("classification", VisionEncoder(checkpoint).identity, settings, data, [len(split.train), files])

    def build() -> "Objective":
        from features.finetuning.classification import Classification

        return Classification(checkpoint, split.train, split.held_out, batch_size=batch_size)

    return _carry_out(
        plan,
        build,
        Path(out),
        excluded=split.excluded,
        device=device,
        precision=precision,
        overwrite=overwrite,
        progress=progress,
        on_event=on_event,
    )


def _plan(
    objective: str, base: EncoderIdentity, settings: Settings, data: Mapping[str, Any], contents: object
) -> TuningRecord:
    """The record of a run that is yet to begin. `contents` stands for all that it will read."""
    data = dict(data)
    # What the base model saw in earlier rounds of fine-tuning, its descendant has seen too.
    if base.seen:
        data["earlier_ids"] = list(base.seen)
    if base.labels_seen:
        data["earlier_labelled_ids"] = list(base.labels_seen)
    return TuningRecord(
        objective=objective,
        model=base.model,
        revision=base.revision,
        settings=asdict(settings),
        inputs=digest_json([objective, base.digest, asdict(settings), contents]),
        data=data,
        invocation=asdict(this_invocation()),
    )


def _carry_out(
    plan: TuningRecord,
    build: "Callable[[], Objective]",
    out: Path,
    *,
    excluded: int,
    device: str,
    precision: str,
    overwrite: bool,
    progress: Progress,
    on_event: OnEvent | None,
) -> FinetuneReport:
    """Train, unless `out` holds the result already."""
    if precision not in _PRECISIONS:
        raise unknown("precision", precision, _PRECISIONS)
    with place_to_train(out, plan, precision=precision, overwrite=overwrite) as folder:
        done = finished_run(folder, plan)
        if done is None:
            from features.finetuning.loop import finetune

            record = finetune(
                build, folder, plan, device=device, precision=precision, progress=progress, on_event=on_event
            )
        elif precision in ("auto", done.precision):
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
