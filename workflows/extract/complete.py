"""Fill the gaps of a cache for a trained model, in this process."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from features.checkpoints import Checkpoint, resolve
from features.hardware import choose_device, supports_bf16
from features.video.sampling import Sampling
from storage.cache.file_digests import FileDigests
from storage.cache.identity import Encoder, FeatureSet, Modality
from storage.cache.index import SetIndex
from storage.cache.layout import create_cache, is_cache
from storage.cache.reader import Cache
from storage.cache.video_ids import record_video_ids
from storage.document import Document
from storage.errors import PipelineError, warn
from storage.progress import Progress, silent
from workflows.extract.job import Decoding, Seat
from workflows.extract.ledger import Ledger
from workflows.extract.plan import Plan, distinct_segments, plan_text, plan_video
from workflows.extract.preflight import describe
from workflows.extract.report import describe_failures
from workflows.extract.session import Session
from workflows.extract.target import Target

_OPTIONS = {"text": "--text-model", "visual": "--vision-model"}


def complete(
    documents: Sequence[Document],
    *,
    cache: Path,
    text: Target,
    visual: Target | None,
    videos: Path | None,
    text_model: str | None = None,
    vision_model: str | None = None,
    frame_rate: float | None = None,
    progress: Progress = silent,
) -> Cache:
    """Encode what these sets of the cache lack, with exactly their encoders.

    `text_model` and `vision_model` say where the weights are, if not where the encoders say. When nothing is missing,
    no model is looked for and nothing is written. A segment that fails is a warning, and stays masked.
    """
    root = Path(cache).expanduser().absolute()
    existed, digests = is_cache(root), FileDigests(root)
    segments = distinct_segments(documents)
    targets = {"text": text}
    plans: dict[Modality, Plan] = {"text": plan_text(documents, SetIndex(root, targets["text"].settle(has_bf16=False)))}
    decoding = Decoding(frame_rate=frame_rate)
    if visual and videos is not None and segments:
        sampling = visual.encoder.settings["sampling"]
        decoding = Decoding(sampling=Sampling(sampling["mode"], sampling["seed"]), frame_rate=frame_rate)
        targets["visual"] = visual
        index = SetIndex(root, targets["visual"].settle(has_bf16=False))
        folder = Path(videos).expanduser().absolute()
        plans["visual"] = plan = plan_video(
            segments, index, folder=folder, frame_rate=decoding.frame_rate, digests=digests, progress=progress
        )
        # A video may have gone back to a content whose vectors are still here.
        if existed and not plan.missing:
            record_video_ids(root, {id: new for id, new in plan.contents.items() if index.video_digest(id) != new})

    failures = [failure for plan in plans.values() for failure in plan.failures]
    lacking = {modality: plan for modality, plan in plans.items() if plan.missing}
    if lacking:
        if existed and not os.access(root, os.W_OK):
            raise PipelineError(f"{root} is read-only and lacks part of this corpus. Leave out --cache, or copy it.")
        names = {"text": text_model, "visual": vision_model}
        checkpoints = {each: _find(targets[each].encoder, names[each], digests) for each in lacking}
        device = choose_device()
        seat = Seat(device=device, has_bf16=supports_bf16(device), threads=None, slots=1, checkpoints=checkpoints)
        sets = {modality: targets[modality].settle(has_bf16=seat.has_bf16) for modality in lacking}
        ledger = Ledger(root, lacking, digests, began=time.monotonic(), progress=progress)
        create_cache(root)
        _compute(ledger, sets, seat, decoding)
        failures = list(dict.fromkeys([*ledger.report(workers=1).failures, *failures]))
    elif not existed:
        create_cache(root)

    if of_text := [failure for failure in failures if failure.start_s is None]:
        raise PipelineError(f"Cannot encode {describe_failures(of_text)[0]}.")
    if failures:
        warn(f"{len(failures)} of the segments have no vector. The first is of {describe_failures(failures)[0]}.")
    return Cache(root)


def _compute(ledger: Ledger, sets: Mapping[Modality, FeatureSet], seat: Seat, decoding: Decoding) -> None:
    with ledger.filling(sets):
        session = Session(ledger.job(decoding), seat)
        try:
            for task in ledger.tasks(on_gpu=seat.device != "cpu"):
                given_at = time.monotonic()
                ledger.enter(task, task.run(session), given_at=given_at)
        finally:
            session.close()


def _find(encoder: Encoder, model: str | None, digests: FileDigests) -> Checkpoint:
    option = _OPTIONS[encoder.modality]
    try:
        checkpoint = resolve(
            model or encoder.model, revision=None if model else encoder.revision, digest=digests.digest
        )
    except PipelineError as error:
        raise PipelineError(
            f"The cache lacks {encoder.modality} features of this corpus, and their encoder is not at hand. {error}\n"
            f"Say where it is with {option}, or give a --cache that holds the corpus."
        ) from error
    if describe(checkpoint, encoder).digest != encoder.digest:
        raise PipelineError(
            f"Model '{checkpoint.name}' has other weights or settings than the {encoder.modality} encoder that the "
            f"heads were trained on. Give the right one with {option}, or train again."
        )
    return checkpoint
