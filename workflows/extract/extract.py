"""Compute what a cache lacks for a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from features.catalogue import find_encoder
from features.encoder import Encoder, with_sampling
from features.extractor import Extractor, Plan
from features.frames.encoder import DEFAULT_VISION_MODEL
from features.frames.extractor import FrameExtractor
from features.hardware import check_device
from features.text.encoder import DEFAULT_TEXT_MODEL
from features.text.extractor import TextExtractor
from features.video.reader import DEADLINE_S, Decoder
from features.video.sampling import Mode, Sampling
from features.video.videos import Videos, segments_by_video
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet, Precision
from storage.cache.layout import create_cache, is_cache
from storage.cache.remote import cache_root
from storage.cache.repair import remove_damaged_records, sound_index
from storage.cache.sets import check_name
from storage.errors import PipelineError, require_posix, unknown, warn
from storage.progress import Progress, silent
from workflows.corpus.reading import Source, read
from workflows.executor.options import Scheduler, check_cluster, configured_s, on_dask
from workflows.extract.filling import CacheFilling, SetFilling
from workflows.extract.report import ExtractReport
from workflows.extract.target import Target, choose_layers, choose_target, plan_target
from workflows.language import warn_of_other_languages

_PRECISIONS = ("auto", "fp32", "bf16")


def extract(
    corpus: Source,
    *,
    cache: str | Path,
    videos: str | Path | None = None,
    text_model: str | Path | None = DEFAULT_TEXT_MODEL,
    vision_model: str | Path | Sequence[str | Path] = DEFAULT_VISION_MODEL,
    layers: Sequence[int] | None = None,
    name: str | None = None,
    precision: Precision | Literal["auto"] = "auto",
    decoder: Decoder = "pyav",
    sampling: Mode = "exact",
    sampling_seed: int = 0,
    frame_rate: float | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    workers: int | None = None,
    scheduler: Scheduler = None,
    format: str | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ExtractReport:
    """Encode the words of a corpus, and with `videos` its segments, unless the cache has them already.

    `cache` is a folder, or the URL of an object store. `videos` is a folder that holds the videos at any depth, named
    by their ids; `frame_rate` gives the pictures a second of those that are folders of pictures.

    `text_model` and `vision_model` name the encoders, and `text_model=None` leaves the text out. With a list of vision
    models, each video is decoded once for all of them. `layers` are the text layers to store, counted from 1.
    `sampling` and `sampling_seed` choose the five frames of a segment. Each choice of these and of `precision` is a
    feature set of its own. `name` names the text set of this run, and the set of its first vision model.

    The work runs on an embedded Dask cluster of `workers`, or on `scheduler`: an address, or a Dask cluster or client.
    An item that fails is listed in the report and tried again by the next run; the others are finished and kept.

    A video whose id stands for another in the cache is refused. With `overwrite` it takes that one's place, in every
    set and for every document.
    """
    if text_model == "none":
        text_model = None
    if text_model is None and videos is None:
        raise PipelineError("There is nothing to extract with no text model and no videos. Give --videos.")
    if precision not in _PRECISIONS:
        raise unknown("precision", precision, _PRECISIONS)
    if name is not None:
        check_name(name)
    require_posix()
    check_device(device)
    check_cluster(workers, scheduler)
    footage = None if videos is None else Videos(videos, frame_rate, Sampling(sampling, sampling_seed), decoder)
    root = cache_root(cache)
    is_cache(root)  # A newer format is refused before anything in it is read.
    filling = CacheFilling(root, progress)

    documents = read(corpus, format=format, encoding=encoding)
    if not documents:
        raise PipelineError("The corpus holds no documents. Give at least one.")
    if footage and not segments_by_video(documents):
        problem = "No document has both a video id and timed sentences, so the videos are of no use"
        if text_model is None:
            raise PipelineError(f"{problem}. Leave out --text-model none.")
        warn(f"{problem}. Only the text is extracted.")
        footage = None

    # Text comes first: it is soon done, and then heads can train on it.
    asked_precision = None if precision == "auto" else precision
    wanted: list[tuple[Extractor, Target]] = []
    if text_model is not None:
        encoder = find_encoder("text", text_model, filling.digests)
        stored_layers = choose_layers(encoder.identity, layers)
        warn_of_other_languages(documents, encoder.identity)
        target = choose_target(root, encoder.identity, stored_layers, precision=asked_precision, name=name)
        wanted.append((TextExtractor(), replace(target, address=encoder.address)))
    if footage:
        frames = FrameExtractor(footage, overwrite=overwrite)
        for position, encoder in enumerate(_vision_encoders(vision_model, filling.digests)):
            identity = with_sampling(encoder.identity, footage.sampling.settings())
            target = choose_target(root, identity, (), precision=asked_precision, name=None if position else name)
            wanted.append((frames, replace(target, address=encoder.address)))

    def plan_for(extractor: Extractor, features: FeatureSet) -> Plan:
        return extractor.plan(documents, sound_index(root, features, filling.digests), filling.digests, progress)

    for extractor, target in wanted:
        target, features, plan = plan_target(target, partial(plan_for, extractor))
        filling.sets.append(SetFilling(extractor, target, features, plan))

    create_cache(root)
    remove_damaged_records(root)
    filling.digests.save()  # The workers then need not read the weights to know them.
    if filling.lacking:
        with on_dask(filling.workload(), workers=workers, scheduler=scheduler, device=device) as executor:
            filling.compute(executor, name=name, deadline_s=configured_s("decoder-deadline", DEADLINE_S))
    else:
        filling.record(name=name)
    return filling.report()


def _vision_encoders(models: str | Path | Sequence[str | Path], digests: FileDigests) -> list[Encoder]:
    """Two names of the same weights give one encoder, since they would fill the same set."""
    if isinstance(models, str | Path):
        models = [models]
    if not models:
        raise PipelineError("The list of vision models is empty. Name at least one, or leave out the videos.")
    distinct: dict[str, Encoder] = {}
    for model in models:
        encoder = find_encoder("visual", model, digests)
        distinct.setdefault(encoder.identity.digest, encoder)
    return list(distinct.values())
