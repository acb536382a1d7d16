"""Fine-tune an encoder on a domain. A run that is already done loads no torch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from features.checkpoints import Checkpoint, resolve
from features.finetuning.folder import Record, finished
from features.finetuning.images import split_pictures
from features.finetuning.settings import Settings
from features.text.spec import DEFAULT_TEXT_MODEL, describe_text
from features.vision.spec import DEFAULT_VISION_MODEL, describe_vision
from storage.cache.identity import Encoder
from storage.corpus.reading import Source, read
from storage.digests import digest_file, digest_json
from storage.errors import PipelineError, unknown, warn
from storage.progress import Progress, silent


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
    exclude: Source = (),
    epochs: int = 3,
    batch_size: int = 8,
    learning_rate: float = 5e-5,
    top_layers: int | None = None,
    held_out: float = 0.05,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    progress: Progress = silent,
) -> FinetuneReport:
    """Adapt a text encoder to a corpus by masked language modelling, and save it as a transformers folder.

    The videos and documents of `exclude` are never seen. The same call resumes an interrupted run.
    """
    if objective != "mlm":
        raise unknown("objective", objective, ["mlm"])
    settings = Settings(
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        top_layers=top_layers,
        held_out=held_out,
        seed=seed,
    )
    documents = sorted((document for document in read(corpus) if document.words), key=lambda d: (d.id, d.words))
    banned = {document.group for document in read(exclude)} if exclude else set()
    allowed = [document for document in documents if document.group not in banned]
    groups = {document.group for document in allowed}
    if len(groups) < 2:
        raise PipelineError(
            f"Fine-tuning needs at least 2 videos or documents, one to hold out, but has {len(groups)}. "
            "Give a larger corpus, or exclude less."
        )
    if banned and len(allowed) == len(documents):
        warn("Nothing was excluded: the two corpora share no video or document id.")
    aside = settings.hold_out(groups)
    train = [document.words for document in allowed if document.group not in aside]
    test = [document.words for document in allowed if document.group in aside]
    checkpoint = resolve(model)
    data = {
        "trained_on": len(train),
        "held_out": len(test),
        "trained_ids": sorted(groups - aside),
        "held_out_ids": sorted(aside),
    }
    plan = _plan(objective, checkpoint, describe_text(checkpoint), settings, data, contents=[train, test])
    out, excluded = Path(out), len(documents) - len(allowed)
    if record := finished(out, plan):
        return _report(out, record, excluded=excluded, reused=True)

    from features.finetuning.loop import finetune
    from features.finetuning.masked_lm import MaskedLM

    record = finetune(
        lambda: MaskedLM(checkpoint, train, test, batch_size=batch_size),
        out,
        plan,
        settings,
        device=device,
        precision=precision,
        progress=progress,
    )
    return _report(out, record, excluded=excluded, reused=False)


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
    progress: Progress = silent,
) -> FinetuneReport:
    """Teach a vision encoder the classes of a Food-101 or class-per-folder set, and save it in its library's format.

    `held_out` applies to a set without a split of its own. The same call resumes an interrupted run.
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
    checkpoint = resolve(model)
    encoder = describe_vision(checkpoint, {})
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
    out = Path(out)
    if record := finished(out, plan):
        return _report(out, record, excluded=0, reused=True)

    from features.finetuning.classification import Classification
    from features.finetuning.loop import finetune

    record = finetune(
        lambda: Classification(checkpoint, train, test, batch_size=batch_size),
        out,
        plan,
        settings,
        device=device,
        precision=precision,
        progress=progress,
    )
    return _report(out, record, excluded=0, reused=False)


def _plan(
    objective: str, checkpoint: Checkpoint, encoder: Encoder, settings: Settings, data: Mapping[str, Any], contents: Any
) -> Record:
    return Record(
        objective=objective,
        model=checkpoint.name,
        revision=checkpoint.revision,
        settings=asdict(settings),
        inputs=digest_json([objective, encoder.digest, asdict(settings), contents]),
        data=data,
    )


def _report(out: Path, record: Record, *, excluded: int, reused: bool) -> FinetuneReport:
    return FinetuneReport(
        out=out,
        before=record.before,
        after=record.after,
        trained_on=record.data["trained_on"],
        held_out=record.data["held_out"],
        excluded=excluded,
        steps=record.steps,
        reused=reused,
    )
