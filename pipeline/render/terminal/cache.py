"""How the results of the `cache` commands look."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.filesize import decimal

from pipeline.render.terminal import messages

if TYPE_CHECKING:
    from storage.cache.compaction import Compaction
    from storage.cache.copying import Copy
    from storage.cache.garbage import Garbage
    from storage.cache.summary import SetSummary
    from storage.cache.verification import Verification


def show_sets(summaries: Sequence["SetSummary"]) -> None:
    if not summaries:
        messages.result("The cache holds no feature sets.")
    for summary in summaries:
        features, encoder = summary.features, summary.features.encoder
        if encoder.modality == "text":
            settings = f"layers {','.join(map(str, features.layers))} of {encoder.depth}"
            contents = f"{summary.items:,} documents, {summary.rows:,} words"
        else:
            sampling = encoder.settings.get("sampling", {})
            settings = f"{sampling.get('mode')} frames, seed {sampling.get('seed')}"
            contents = f"{summary.items:,} segments of {summary.videos:,} videos"
        if encoder.imported:
            rate = encoder.settings.get("frame_rate")
            settings = f"rows for {encoder.imported}" + (f", {rate:g} a second" if rate else "")
        problems = {"failed": summary.failed, "damaged shards": summary.damaged}
        messages.result("  ".join([features.digest, encoder.modality, *summary.names]))
        messages.result(f"  {encoder.model}, {features.precision}, width {encoder.width}, {settings}")
        messages.result(
            f"  {contents}, {decimal(summary.size_bytes)} in {summary.shards:,} shards"
            + "".join(f"; {count:,} {problem}" for problem, count in problems.items() if count)
        )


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
    messages.result(
        f"{verb} {decimal(garbage.size_bytes)}" if garbage.leftovers or garbage.sets else "nothing to remove"
    )


def show_copy(copy: "Copy") -> None:
    if not copy.sets:
        messages.result("The cache holds no feature sets.")
    for each in copy.sets:
        absent = f", {each.absent:,} of the corpus are not in the source" if each.absent else ""
        name = " ".join([each.digest, each.modality, *each.names])
        messages.result(f"{name}: {each.copied:,} items copied, {each.present:,} were there{absent}")


def show_compaction(compaction: "Compaction") -> None:
    messages.result(f"{compaction.shards_before:,} shards before, {compaction.shards_after:,} now")
