"""What `check` found. The lists come first, so that the figures are still on the screen at the end."""

from collections.abc import Iterator

from pipeline.render.terminal import messages
from pipeline.render.terminal.skipped import count_skipped, list_skipped
from storage.errors import plural
from workflows.check.check import CheckReport
from workflows.check.statistics import SUBTYPES, LinkStatistics, Statistics
from workflows.check.videos import VideoCheck
from workflows.corpus.corpus import Corpus, doubts


def show_check(report: CheckReport) -> None:
    findings = list(_findings(report))
    if findings:
        messages.result("\n".join(findings) + "\n")
    rows = [(name, f"{count:,}") for name, count in _rows(report.statistics) if count]
    messages.result_table(("", "count"), rows)
    links = report.statistics.recipes
    if links and links.links:
        messages.result("")
        messages.result_table(("relation", "anaphors", "links"), _relation_rows(links))
    messages.result("\n" + "\n".join(_summary(report)))


def _findings(report: CheckReport) -> Iterator[str]:
    yield from list_skipped(report.skipped)
    for fault in report.faults:
        yield str(fault)
    for name in report.repeated_ids:
        yield f"{name}: several documents have this id"
    if report.videos:
        for video in report.videos.missing:
            yield f"{video}: no video has this id"
        for video_fault in report.videos.short + report.videos.unusable:
            yield f"{video_fault.path}: {video_fault.reason} (steps without video: {video_fault.steps})"
    for shared in report.shared or ():
        yield f"{shared.id}: the same {shared.by} as {', '.join(shared.others)} in the other corpus"


def _rows(statistics: Statistics) -> Iterator[tuple[str, int]]:
    yield "documents", statistics.documents
    for language, documents in statistics.languages.items():
        yield f"  in {language}", documents
    yield "videos", statistics.videos
    yield "sentences", statistics.sentences
    yield "  with times", statistics.timed_sentences
    yield "tokens", statistics.words
    yield "  in the longest document", statistics.longest_document_words
    yield "speakers", statistics.speakers
    yield "gold actions", statistics.actions
    yield "transfers of the flow", statistics.transfers
    links = statistics.recipes
    if links:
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
    coreference = statistics.coreference
    if coreference:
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
            for name in SUBTYPES.get(label, {}).values():
                if links.subtypes[name]:
                    yield f"  {name}", f"{links.subtypes[name]:,}", ""


def _summary(report: CheckReport) -> Iterator[str]:
    statistics = report.statistics
    if not (statistics.recipes or statistics.coreference or statistics.transfers or statistics.actions):
        yield "The corpus has no annotation."
    files = {fault.file for fault in report.faults}
    where = f", in {plural(len(files), 'file')}" if files else ""
    yield f"Annotation faults: {len(report.faults)}{where}."
    if report.skipped:
        yield count_skipped(report.skipped)
    yield from doubts(Corpus((), (), report.left_out, report.skipped, report.guessed_encodings))
    if report.repeated_ids:
        yield f"Ids that occur more than once: {len(report.repeated_ids)}. `pipeline score` refuses them."
    if report.videos:
        yield _video_summary(report.videos)
    if report.shared is not None:
        yield f"Shared with the other corpus: {len(report.shared)} of {statistics.documents} documents."
    if report.shared:
        yield "To train on one corpus and score on the other, give the scored one to --exclude."


def _video_summary(videos: VideoCheck) -> str:
    if not videos.found and not videos.missing:
        return "Videos: none is needed, since no document has both a video id and timed sentences."
    return (
        f"Videos: {videos.found} found, {len(videos.missing)} missing, {len(videos.short)} too short, "
        f"{len(videos.unusable)} with other faults. Steps with video: {videos.steps_with_video} of {videos.steps}."
    )
