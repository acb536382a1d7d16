"""Compute what a cache lacks for a corpus."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from features.checkpoints import Checkpoint, resolve
from features.frames.spec import DEFAULT_VISION_MODEL, describe_vision
from features.hardware import supports_bf16
from features.text.spec import DEFAULT_TEXT_MODEL, describe_text
from features.video.reader import Decoder
from features.video.sampling import Mode, Sampling
from storage.cache.file_digests import FileDigests
from storage.cache.identity import Modality, Precision
from storage.cache.layout import create_cache, is_cache
from storage.cache.repair import remove_damaged_records, sound_index
from storage.cache.sets import check_name
from storage.errors import PipelineError, unknown, warn
from storage.progress import Progress, silent
from workflows.corpus.reading import Source, read
from workflows.executor.options import check_cluster
from workflows.extract.job import Decoding
from workflows.extract.ledger import Ledger
from workflows.extract.plan import Plan, distinct_segments, plan_text, plan_video
from workflows.extract.preflight import Needs
from workflows.extract.report import ExtractReport
from workflows.extract.target import Target, choose_layers, choose_target
from workflows.extract.text_task import text_tasks
from workflows.language import warn_of_other_languages

if TYPE_CHECKING:
    from workflows.executor.connect import Scheduler


def extract(
    corpus: Source,
    *,
    cache: str | Path,
    videos: str | Path | None = None,
    text_model: str | Path | None = DEFAULT_TEXT_MODEL,
    vision_model: str | Path = DEFAULT_VISION_MODEL,
    layers: Sequence[int] | None = None,
    name: str | None = None,
    precision: Precision | Literal["auto"] = "auto",
    decoder: Decoder = "pyav",
    sampling: Mode = "exact",
    sampling_seed: int = 0,
    frame_rate: float | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    workers: int | None = None,
    scheduler: "Scheduler | None" = None,
    progress: Progress = silent,
) -> ExtractReport:
    """Encode the documents' words, and with `videos` their segments, unless the cache has them.

    The work runs on an embedded Dask cluster, or on `scheduler`: an address, or a Dask cluster or client. An item
    that fails is listed in the report and tried again by the next run; the others are finished and kept.
    """
    began = time.monotonic()
    text_model = None if text_model == "none" else text_model
    if text_model is None and videos is None:
        raise PipelineError("There is nothing to extract with no text model and no videos. Give --videos.")
    _check_choices(precision=precision, device=device, name=name)
    check_cluster(workers, scheduler)
    decoding = Decoding(decoder=decoder, sampling=Sampling(sampling, sampling_seed), frame_rate=frame_rate)
    documents = read(corpus)
    if not documents:
        raise PipelineError("The corpus holds no documents. Give at least one.")
    segments = distinct_segments(documents) if videos is not None else set()
    if videos is not None and not segments:
        problem = "No document has both a video id and timed sentences, so the videos are of no use"
        if text_model is None:
            raise PipelineError(f"{problem}. Leave out --text-model none.")
        warn(f"{problem}. Only the text is extracted.")

    root = Path(cache).expanduser().absolute()
    is_cache(root)  # A newer format is refused before anything in it is read.
    digests = FileDigests(root)
    asked = None if precision == "auto" else precision
    checkpoints: dict[Modality, Checkpoint] = {}
    targets: dict[Modality, Target] = {}
    if text_model is not None:
        checkpoints["text"] = resolve(text_model, digest=digests.digest)
        encoder = describe_text(checkpoints["text"])
        targets["text"] = choose_target(root, encoder, choose_layers(encoder, layers), precision=asked, name=name)
        warn_of_other_languages(documents, encoder)
    if segments:
        checkpoints["visual"] = resolve(vision_model, digest=digests.digest)
        encoder = describe_vision(checkpoints["visual"], decoding.sampling.settings())
        targets["visual"] = choose_target(root, encoder, (), precision=asked, name=name)

    # Where the precision is open no such set has an item yet, so this machine's guess serves for planning.
    likely = {modality: target.settle(has_bf16=supports_bf16()) for modality, target in targets.items()}
    plans: dict[Modality, Plan] = {}
    if "text" in likely:
        plans["text"] = plan_text(documents, sound_index(root, likely["text"], digests))
    if videos is not None and segments:
        plans["visual"] = plan_video(
            segments,
            sound_index(root, likely["visual"], digests),
            folder=Path(videos).expanduser().absolute(),
            frame_rate=decoding.frame_rate,
            digests=digests,
            progress=progress,
        )

    create_cache(root)
    remove_damaged_records(root)
    digests.save()
    ledger = Ledger(root, plans, digests, began=began, progress=progress)
    lacking = [modality for modality, plan in plans.items() if plan.missing]
    if not lacking:
        with ledger.filling(likely, name=name):
            return ledger.report(workers=0)

    from workflows.extract.on_cluster import run_on_cluster

    paths = tuple(task.path for plan in plans.values() for task in plan.videos)
    models = {modality: (targets[modality].encoder, checkpoints[modality]) for modality in lacking}
    needs = Needs(cache=root, models=models, videos=paths, decoding=decoding, device=device, threads=None)
    tasks = len(paths) + (len(text_tasks(plans["text"].texts, likely["text"], on_gpu=False)) if "text" in plans else 0)
    used = run_on_cluster(needs, targets, ledger, tasks=tasks, name=name, workers=workers, scheduler=scheduler)
    return ledger.report(workers=used)


def _check_choices(*, precision: str, device: str, name: str | None) -> None:
    if precision not in (choices := ("auto", "fp32", "bf16")):
        raise unknown("precision", precision, choices)
    if device not in (choices := ("auto", "cpu", "cuda")):
        raise unknown("device", device, choices)
    if name is not None:
        check_name(name)
