"""What `check` found. The lists come first, so that the figures are still on the screen at the end."""

from collections.abc import Iterator

from pipeline.render.terminal import messages
from pipeline.render.terminal.skipped import count_skipped, list_skipped
from workflows.check.check import CheckReport
from workflows.check.statistics import SUBTYPES, LinkStatistics, Statistics
from workflows.corpus.corpus import Corpus, doubts


def show_check(report: CheckReport) -> None:
    if findings := list(_findings(report)):
        messages.result("\n".join(findings) + "\n")
    messages.result_table(("", "count"), [(name, f"{count:,}") for name, count in _rows(report.statistics) if count])
    if (links := report.statistics.recipes) and links.links:
        messages.result("")
        messages.result_table(("relation", "anaphors", "links"), _relation_rows(links))
    messages.result("\n" + "\n".join(_summary(report)))


def _findings(report: CheckReport) -> Iterator[str]:
    yield from list_skipped(report.skipped)
    yield from map(str, report.faults)
    yield from (f"{name}: several documents have this id" for name in report.repeated_ids)
    if videos := report.videos:
        yield from (f"{video}: no video has this id" for video in videos.missing)
        for fault in (*videos.short, *videos.unusable):
            yield f"{fault.path}: {fault.reason} (steps without video: {fault.steps})"
    for shared in report.shared or ():
        yield f"{shared.id}: the same {shared.by} as {', '.join(shared.others)} in the other corpus"


def _rows(statistics: Statistics) -> Iterator[tuple[str, int]]:
    yield "documents", statistics.documents
    yield from ((f"  in {language}", number) for language, number in statistics.languages.items())
    yield "videos", statistics.videos
    yield "sentences", statistics.sentences
    yield "  with times", statistics.timed_sentences
    yield "tokens", statistics.words
    yield "  in the longest document", statistics.longest_document_words
    yield "speakers", statistics.speakers
    if links := statistics.recipes:
        yield "entities", links.entities
        yield "  null", links.nulls
        yield "  pronoun", links.pronouns
        yield "  discontinuous", links.discontinuous
        yield "anaphors", links.anaphors
        yield "  with several antecedents", links.anaphors_with_several_antecedents
        yield "links", links.links
        yield "  to a whole step", links.links_to_steps
        yield "  within a sentence", links.links_within_a_sentence
        yield "  pointing forward", links.links_forward
        yield "links lost to faults", links.unresolved_links
    if coreference := statistics.coreference:
        yield "mentions", coreference.mentions
        yield "  non-referring", coreference.non_referring
        yield "  discontinuous", coreference.discontinuous
        yield "clusters", coreference.clusters
        yield "  singletons", coreference.singletons
        yield "  with split antecedents", coreference.split_antecedents


def _relation_rows(links: LinkStatistics) -> Iterator[tuple[str, str, str]]:
    for label, anaphors in links.relations.items():
        if anaphors:
            yield label, f"{anaphors:,}", f"{links.links_by_relation[label]:,}"
            names = SUBTYPES.get(label, {}).values()
            yield from ((f"  {name}", f"{links.subtypes[name]:,}", "") for name in names if links.subtypes[name])


def _summary(report: CheckReport) -> Iterator[str]:
    statistics = report.statistics
    if not statistics.recipes and not statistics.coreference:
        yield "The corpus has no annotation."
    files = len({fault.file for fault in report.faults})
    yield f"Annotation faults: {len(report.faults)}" + (f", in {files} file{'s' * (files > 1)}." if files else ".")
    if report.skipped:
        yield count_skipped(report.skipped)
    yield from doubts(Corpus((), (), report.left_out, report.skipped, report.guessed_encodings))
    if report.repeated_ids:
        yield f"Ids that occur more than once: {len(report.repeated_ids)}. `pipeline score` refuses them."
    if (videos := report.videos) and not videos.found and not videos.missing:
        yield "Videos: none is needed, since no document has both a video id and timed sentences."
    elif videos:
        yield (
            f"Videos: {videos.found} found, {len(videos.missing)} missing, {len(videos.short)} too short, "
            f"{len(videos.unusable)} with other faults. Steps with video: {videos.steps_with_video} of {videos.steps}."
        )
    if report.shared is not None:
        yield f"Shared with the other corpus: {len(report.shared)} of {statistics.documents} documents."
        if any(shared.by != "words" for shared in report.shared):
            yield "To train on one corpus and score on the other, give the scored one to --exclude."
        if renamed := sum(shared.by == "words" for shared in report.shared):
            yield f"--exclude goes by video or id, so it misses the {renamed} with only their words in common."
