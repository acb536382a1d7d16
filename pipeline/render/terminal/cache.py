"""How the results of the `cache` commands look."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.filesize import decimal

from pipeline.render.terminal import messages
from storage.errors import plural

if TYPE_CHECKING:
    from storage.cache.compaction import Compaction
    from storage.cache.copying import Copy
    from storage.cache.garbage import Garbage
    from storage.cache.identity import FeatureSet
    from storage.cache.summary import SetSummary
    from storage.cache.verification import Verification


def show_sets(summaries: Sequence["SetSummary"]) -> None:
    if not summaries:
        messages.result("The cache holds no feature sets.")
    for summary in summaries:
        features = summary.features
        encoder = features.encoder
        messages.result("  ".join([features.digest, encoder.modality, *summary.names]))
        messages.result(f"  {encoder.model}, {features.precision}, width {encoder.width}, {_settings(features)}")
        messages.result(f"  {_contents(summary)}")


def _settings(features: "FeatureSet") -> str:
    encoder = features.encoder
    if encoder.imported:
        rate = encoder.settings.get("frame_rate")
        per_second = f", {rate:g} a second" if rate else ""
        return f"rows for {encoder.imported}{per_second}"
    if encoder.modality == "text":
        layers = ",".join(str(layer) for layer in features.layers)
        return f"layers {layers} of {encoder.depth}"
    sampling = encoder.settings.get("sampling", {})
    frames = f"{sampling.get('mode')} frames"
    if sampling.get("mode") == "keyframes":
        frames = "keyframes that may lie outside their clips" if sampling["version"] == 1 else "keyframes"
    return f"{frames}, seed {sampling.get('seed')}"


def _contents(summary: "SetSummary") -> str:
    if summary.features.encoder.modality == "text":
        line = f"{summary.items:,} documents, {summary.rows:,} words"
    else:
        line = f"{summary.items:,} segments of {summary.videos:,} videos"
    line += f", {decimal(summary.size_bytes)} in {plural(summary.shards, 'shard')}"
    if summary.failed:
        line += f"; {summary.failed:,} failed"
    if summary.damaged:
        line += f"; {summary.damaged:,} damaged shards"
    return line


def show_verification(verification: "Verification") -> None:
    for path, reason in verification.damage.items():
        messages.result(f"damaged: {path}: {reason}")
    messages.result(f"{verification.shards:,} shards checked, {len(verification.damage) or 'no'} files damaged")


def show_collection(garbage: "Garbage") -> None:
    verb = "would remove" if garbage.dry_run else "removed"
    for path in garbage.leftovers:
        messages.result(f"{verb} {path}")
    for stored in garbage.sets:
        messages.result(f"{verb} the {stored.features.encoder.modality} set {stored}")
    if garbage.leftovers or garbage.sets:
        messages.result(f"{verb} {decimal(garbage.size_bytes)}")
    else:
        messages.result("nothing to remove")


def show_copy(copy: "Copy") -> None:
    if not copy.sets:
        messages.result("The cache holds no feature sets.")
    for result in copy.sets:
        absent = f", {result.absent:,} of the corpus are not in the source" if result.absent else ""
        name = " ".join([result.digest, result.modality, *result.names])
        messages.result(f"{name}: {result.copied:,} items copied, {result.present:,} were there{absent}")


def show_compaction(compaction: "Compaction") -> None:
    messages.result(f"{compaction.shards_before:,} shards before, {compaction.shards_after:,} now")
