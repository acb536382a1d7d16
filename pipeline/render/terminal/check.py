"""What `check` found. The lists come first, so that the figures are still on the screen at the end."""

from collections.abc import Iterator

from pipeline.render.terminal import messages
from workflows.check.check import CheckReport
from workflows.check.statistics import SUBTYPES, CoreferenceStatistics, RecipeStatistics, Statistics

Rows = Iterator[tuple[str, int]]


def show_check(report: CheckReport) -> None:
    if findings := list(_findings(report)):
        messages.result("\n".join(findings) + "\n")
    messages.result_table(("", "count"), [(name, f"{number:,}") for name, number in _rows(report.statistics)])
    messages.result("\n" + "\n".join(_summary(report)))


def _findings(report: CheckReport) -> Iterator[str]:
    yield from map(str, report.faults)
    yield from (f"{name}: several documents have this id" for name in report.repeated_ids)
    if videos := report.videos:
        yield from (f"{video}: no video has this id" for video in videos.missing)
        for fault in (*videos.short, *videos.unusable):
            yield f"{fault.path}: {fault.reason} (steps without video: {fault.steps})"
    for shared in report.shared or ():
        yield f"{shared.id}: the same {shared.by} as {', '.join(shared.others)} in the other corpus"


def _rows(statistics: Statistics) -> Rows:
    only_recipes = statistics.recipes and not statistics.coreference
    yield "recipes" if only_recipes else "documents", statistics.documents
    yield from ((f"  in {language}", number) for language, number in statistics.languages.items())
    if statistics.videos:
        yield "videos", statistics.videos
    yield "instructions" if only_recipes else "sentences", statistics.sentences
    if statistics.timed_sentences:
        yield "  with times", statistics.timed_sentences
    yield "tokens", statistics.words
    yield "  in the longest document", statistics.longest_document_words
    if statistics.speakers:
        yield "speakers", statistics.speakers
    if statistics.recipes:
        yield from _recipe_rows(statistics.recipes)
    if statistics.coreference:
        yield from _coreference_rows(statistics.coreference)


def _recipe_rows(recipes: RecipeStatistics) -> Rows:
    yield "entities", recipes.entities
    yield "  null", recipes.nulls
    yield "  pronoun", recipes.pronouns
    yield "anaphors", recipes.anaphors
    for relation, subtypes in SUBTYPES.items():
        yield f"  {relation}", recipes.relations[relation]
        if any(recipes.subtypes.values()):
            yield from ((f"    {name}", recipes.subtypes[name]) for name in subtypes.values())
    yield "  with several antecedents", recipes.anaphors_with_several_antecedents
    yield "links", recipes.links
    yield "  to a whole step", recipes.links_to_steps
    yield "links lost to faults", recipes.unresolved_links


def _coreference_rows(coreference: CoreferenceStatistics) -> Rows:
    yield "mentions", coreference.mentions
    yield "  non-referring", coreference.non_referring
    yield "  discontinuous", coreference.discontinuous
    yield "clusters", coreference.clusters
    yield "  singletons", coreference.singletons
    yield "  with split antecedents", coreference.split_antecedents


def _summary(report: CheckReport) -> Iterator[str]:
    statistics = report.statistics
    if not statistics.recipes and not statistics.coreference:
        yield "The corpus has no annotation."
    files = len({fault.file for fault in report.faults})
    yield f"Annotation faults: {len(report.faults)}" + (f", in {files} file{'s' * (files > 1)}." if files else ".")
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
