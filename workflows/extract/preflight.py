"""The check that a worker must pass before it is given work. It runs on that worker."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from features import hardware
from features.checkpoints import Checkpoint, resolve
from features.frames.spec import describe_vision
from features.text.spec import describe_text
from features.video.reader import check_decoder
from storage.atomic import TEMPORARY
from storage.cache.file_digests import FileDigests
from storage.cache.identity import Encoder, Modality
from storage.cache.layout import SETS, is_cache
from storage.errors import PipelineError, name_some
from workflows.extract.job import Decoding, Seat


@dataclass(frozen=True, kw_only=True)
class Needs:
    """`models` pairs each encoder with the driver's files for it. `threads` is None on a cluster that is not ours."""

    cache: Path
    models: Mapping[Modality, tuple[Encoder, Checkpoint]]
    videos: tuple[Path, ...]
    decoding: Decoding
    device: str
    threads: int | None


def inspect_worker(needs: Needs, *, rank: int, nthreads: int) -> tuple[Seat, Path]:
    """The worker's seat, and a file that it wrote, for the driver to look for: a like-named folder is not the cache."""
    if not is_cache(needs.cache):
        raise PipelineError(f"it cannot see the cache {needs.cache}")
    if unseen := [str(path) for path in needs.videos if not path.exists()]:
        raise PipelineError(f"it cannot see {len(unseen)} of the videos ({name_some(unseen, 1)})")
    if needs.videos:
        check_decoder(needs.decoding.decoder)
    digests = FileDigests(needs.cache)
    checkpoints = {modality: _find_again(*model, digests) for modality, model in needs.models.items()}
    device = _choose_device(needs.device, rank)
    threads = needs.threads or min(nthreads, hardware.allowed_cpus())
    seat = Seat(
        device=device,
        has_bf16=hardware.supports_bf16(device),
        threads=threads,
        slots=min(nthreads, decoders_for(threads)) if device == "cpu" else nthreads,
        checkpoints=checkpoints,
    )
    probe = needs.cache / SETS / f"probe-{uuid.uuid4().hex}{TEMPORARY}"
    try:
        probe.touch()
    except OSError as error:
        raise PipelineError(f"it cannot write to the cache {needs.cache} ({error.strerror})") from error
    return seat, probe


def decoders_for(threads: int) -> int:
    """How many videos keep a CPU encoder fed. With a single core, a second would only wait its turn."""
    return 1 + threads // 2


def describe(checkpoint: Checkpoint, like: Encoder) -> Encoder:
    """What a checkpoint computes when it is used as `like` was."""
    if like.modality == "text":
        return describe_text(checkpoint)
    return describe_vision(checkpoint, like.settings["sampling"])


def _find_again(encoder: Encoder, drivers: Checkpoint, digests: FileDigests) -> Checkpoint:
    """The driver's own files if they are within reach, so that no worker asks the hub without need."""
    model = drivers.folder if drivers.folder.is_dir() else drivers.name
    checkpoint = resolve(model, revision=drivers.revision, digest=digests.digest)
    if describe(checkpoint, encoder).digest != encoder.digest:
        raise PipelineError(f"it has other weights for {drivers.name}, or another version of anaphora-pipeline")
    return checkpoint


def _choose_device(asked: str, rank: int) -> str:
    """The workers of one host take its GPUs in turn."""
    device = hardware.choose_device(asked)
    if device != "cuda":
        return device
    import torch

    return f"cuda:{rank % torch.cuda.device_count()}"
