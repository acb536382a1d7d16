"""The parts that compare speeds. Each yields the lines that it prints."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pipeline
from benchmarks.extraction.bench import Bench, Extraction
from benchmarks.extraction.processes import Run, run_python
from features.hardware import allowed_cpus, choose_precision
from features.video.sampling import draw_times
from storage.cache.identity import FRAMES_PER_SEGMENT

_HERE = Path(__file__).parent
_LEAST_COSINE = 0.995


def video(bench: Bench) -> Iterator[str]:
    options, precision = bench.options, choose_precision("auto", "cpu")
    extraction, documents = bench.of_videos(options.videos), bench.documents[: options.videos]
    ours = bench.cold(extraction)
    vectors = _frame_vectors(extraction, documents)
    yield f"{len(documents)} videos of {options.seconds} s at {options.height}p, {options.vision_model}"
    yield f"pipeline extract, {precision}: {_account(ours)}"

    job, out = bench.scratch / "job.json", bench.scratch / "rival.npy"
    times_s = [[draw_times(each.id, step.time, 0) for step in each.sentences] for each in documents]
    job.write_text(json.dumps(dict(zip(map(str, bench.videos), times_s, strict=False))))
    rivals = {"(a) decord, fp32": ["rival_decord.py"], f"(b) PyAV seeking, {precision}": ["rival_pyav.py", precision]}
    for title, (script, *more) in rivals.items():
        rival = run_python(_HERE / script, bench.vision.folder, job, out, *more)
        cosine = _cosines(vectors, np.load(out).reshape(vectors.shape)).min()
        yield f"{title}: {_versus(rival, ours)}; least cosine of a frame {cosine:.5f}"
        _require_agreement(cosine)


def ceiling(bench: Bench) -> Iterator[str]:
    precision, config = choose_precision("auto", "cpu"), bench.vision.settings()
    gflops = float(run_python(_HERE / "matrix_product.py", precision).output)
    width, patch = config["hidden_size"], config["patch_size"]
    tokens = (config["image_size"] // patch) ** 2 + 1
    block = tokens * width * (4 * width + 2 * config["intermediate_size"] + 2 * tokens)
    frame_gflop = 2e-9 * (config["num_hidden_layers"] * block + (tokens - 1) * 3 * patch**2 * width)
    most = gflops / frame_gflop
    yield f"{gflops:.0f} GFLOP/s in {precision}; a full pass is {frame_gflop:.1f} GFLOP, so at most {most:.2f} frames/s"
    if ours := bench.cold_runs.get(bench.of_videos(bench.options.videos)):
        frames, report = FRAMES_PER_SEGMENT * ours.report["visual"]["computed"], ours.report
        whole = frames / ours.wall_s
        yield f"pipeline extract, whole process: {whole:.2f} frames/s, {whole / most:.0%} of that"
        encoding = frames * report["workers"] / report["seconds"]["encode"]
        yield f"while its workers encode: {encoding:.2f} frames/s, {encoding / most:.0%} of that"


def text(bench: Bench) -> Iterator[str]:
    extraction, documents = bench.of_recipes(), pipeline.read(bench.options.recipes)
    ours, cache = bench.cold(extraction), pipeline.Cache(extraction.cache)
    features = cache.select("text")
    yield f"{len(documents)} documents, {sum(len(each.words) for each in documents)} words, {bench.text.name}"
    yield f"pipeline extract, {features.precision}: {_account(ours)}"

    job, out = bench.scratch / "words.json", bench.scratch / "rival.npz"
    job.write_text(json.dumps([document.words for document in documents]))
    rival = run_python(_HERE / "rival_text.py", bench.text.folder, job, out, *features.layers)
    with np.load(out) as theirs:
        pairs = ((cache.words(each, layers=features.layers), theirs[f"arr_{n}"]) for n, each in enumerate(documents))
        whole = [_cosines(left, right) for left, right in pairs if left.shape == right.shape]
    cosines = np.concatenate(whole)
    yield f"a document at a time, fp32: {_versus(rival, ours)}"
    yield (
        f"cosine of a word in the {len(whole)} documents that the loop does not cut: mean {cosines.mean():.5f}, "
        f"least {cosines.min():.5f}, {(cosines < 0.99).mean():.2%} under 0.99"
    )
    # bf16 moves a few words far, so it is judged by its mean.
    _require_agreement(cosines.min() if features.precision == "fp32" else cosines.mean())


def rerun(bench: Bench) -> Iterator[str]:
    extractions = {"video": bench.of_videos(bench.options.videos)}
    if bench.options.recipes:
        extractions["text"] = bench.of_recipes()
    for title, extraction in extractions.items():
        cold, again = bench.cold(extraction), extraction.run_with_nothing_to_do()
        yield f"{title}: {again.wall_s:.2f} s, cold {cold.wall_s:.1f} s, {cold.wall_s / again.wall_s:.0f}x faster"


def keyframes(bench: Bench) -> Iterator[str]:
    count, workers = bench.options.subset, ("--workers", allowed_cpus())
    exact = bench.cold(bench.of_videos(count, *workers))
    nearest = bench.cold(bench.of_videos(count, *workers, "--sampling", "keyframes"))
    decoding = exact.report["seconds"]["decode"] / nearest.report["seconds"]["decode"]
    yield f"{count} videos, exact: {_account(exact)}"
    yield f"{count} videos, keyframes: {_account(nearest)}"
    yield f"keyframes is {exact.wall_s / nearest.wall_s:.2f}x as fast in all, and {decoding:.1f}x in decoding"


def layout(bench: Bench) -> Iterator[str]:
    count, cpus = bench.options.subset, allowed_cpus()
    many, one = (bench.of_videos(count, "--workers", workers) for workers in (cpus, 1))
    yield f"{count} videos, {cpus} workers with one thread: {_account(bench.cold(many))}"
    yield f"{count} videos, one worker with {cpus} threads: {_account(bench.cold(one))}"
    cosine = _cosines(*(_frame_vectors(each, bench.documents[:count]) for each in (many, one))).min()
    ratio = bench.cold(one).wall_s / bench.cold(many).wall_s
    yield f"{cpus} workers are {ratio:.2f}x as fast as one; least cosine of a frame {cosine:.5f}"
    _require_agreement(cosine)


def _account(run: Run) -> str:
    stages = ", ".join(f"{stage} {spent_s:.1f}" for stage, spent_s in run.report["seconds"].items())
    return f"{run.wall_s:.1f} s, {run.peak_mib:.0f} MiB, {run.report['workers']} workers ({stages})"


def _versus(rival: Run, ours: Run) -> str:
    return f"{rival.wall_s:.1f} s, {rival.peak_mib:.0f} MiB; pipeline is {rival.wall_s / ours.wall_s:.2f}x as fast"


def _frame_vectors(extraction: Extraction, documents: list[pipeline.Document]) -> np.ndarray:
    cache = pipeline.Cache(extraction.cache)
    segments = np.concatenate([cache.segments(document)[0] for document in documents])
    return segments.reshape(len(segments) * FRAMES_PER_SEGMENT, -1)


def _cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return ((left * right).sum(-1) / np.linalg.norm(left, axis=-1) / np.linalg.norm(right, axis=-1)).ravel()


def _require_agreement(cosine: float) -> None:
    if not cosine >= _LEAST_COSINE:
        raise SystemExit("The contestants' vectors differ, so their times cannot be compared.")
