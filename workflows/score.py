"""Score predictions against gold documents, after checking that the two can be compared."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from heads.metrics.bootstrap import Comparison, paired_bootstrap
from heads.metrics.breakdown import Breakdown, break_down_clusters, break_down_links
from heads.metrics.clusters import BlancRule, ClusterScores, score_clusters
from heads.metrics.links import LinkScores, score_links
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.unlabelled import UNRESOLVED_LINKS
from workflows.corpus.reading import Source, read

_RECORDS = {
    "seen": ("The model was trained or tuned", "Train"),
    "encoder_seen": ("The model's encoder was fine-tuned", "Fine-tune"),
}
"""The keys of a prediction's `source` that list videos and documents, with the words of their warnings."""


@dataclass(frozen=True)
class ScoreReport:
    """The metrics, and what a reader must know to judge them.

    `missing` names the gold documents that have no prediction. `video_coverage` is (steps that the model saw with
    video, all steps), where the predictions say so. `against` compares some metrics with those of another system.
    `leaked` names the documents that the model or its encoder saw in training.
    """

    scores: LinkScores | ClusterScores
    missing: tuple[str, ...]
    unresolved_links: int
    video_coverage: tuple[int, int] | None
    against: dict[str, Comparison]
    leaked: tuple[str, ...] = ()
    breakdown: Breakdown | None = None

    def to_json(self) -> dict[str, Any]:
        result = self.scores.to_json()
        result["documents"] = {"gold": len(self.scores.documents), "missing": len(self.missing)}
        if isinstance(self.scores, LinkScores):
            result["unresolved_links"] = self.unresolved_links
        else:
            policy = ("singletons", "split_antecedents", "blanc_rule")
            result["policy"] = {name: getattr(self.scores, name) for name in policy} | {"non_referring": False}
        if self.video_coverage:
            result["video_coverage"] = dict(zip(("with_video", "steps"), self.video_coverage, strict=True))
        if self.leaked:
            result["leaked"] = list(self.leaked)
        if self.against:
            result["against"] = {metric: asdict(comparison) for metric, comparison in self.against.items()}
        if self.breakdown:
            result["breakdown"] = self.breakdown.to_json()
        return result


def score(
    gold: Source,
    predicted: Source,
    *,
    against: Source | None = None,
    singletons: bool = True,
    split_antecedents: bool = True,
    blanc: BlancRule = "ua",
    breakdown: bool = False,
    seed: int = 0,
    strict: bool = False,
) -> ScoreReport:
    """Link and relation scores if the gold documents are recipes, cluster scores if they have clusters.

    `against` is another system's predictions, to compare with by a paired bootstrap from `seed`. Without
    `singletons`, clusters of one mention are dropped on both sides, and split antecedents with them. `blanc`
    names the official scorer to follow where gold has only singletons, or only one cluster in each document.
    `breakdown` adds the scores of each class of link.
    """
    truth = _by_id(read(gold, strict=strict), "gold")
    by_links = _is_scored_by_links(list(truth.values()))

    def measure(source: Source, role: str) -> tuple[list[Document], LinkScores | ClusterScores]:
        answers = _answers(truth, _by_id(read(source, strict=strict), role), role, by_links)
        if by_links:
            return answers, score_links(truth.values(), answers)
        return answers, score_clusters(
            truth.values(), answers, singletons=singletons, split_antecedents=split_antecedents, blanc=blanc
        )

    answers, scores = measure(predicted, "predicted")
    comparisons = {}
    if against is not None:
        _, rival = measure(against, "compared")
        if len(scores.tally()) < 2:
            raise PipelineError("A bootstrap needs two or more videos or documents. Score each system by itself.")
        for metric in ("mentions", "links", "relations.overall") if by_links else ("mentions", "conll"):
            comparisons[metric] = paired_bootstrap([scores.tally(metric)], [rival.tally(metric)], seed=seed)
    unresolved = (document.meta.get(UNRESOLVED_LINKS) for document in truth.values())
    break_down = break_down_links if by_links else break_down_clusters
    return ScoreReport(
        scores,
        missing=tuple(sorted(truth.keys() - {answer.id for answer in answers})),
        unresolved_links=sum(count for count in unresolved if isinstance(count, int)),
        video_coverage=_video_coverage(answers),
        against=comparisons,
        leaked=_leaked(truth, answers, _RECORDS),
        breakdown=break_down(truth.values(), answers) if breakdown else None,
    )


def _by_id(documents: Sequence[Document], role: str) -> dict[str, Document]:
    if repeated := [name for name, count in Counter(document.id for document in documents).items() if count > 1]:
        raise PipelineError(
            f"An id occurs twice among the {role} documents: {name_some(repeated)}. Give each document once."
        )
    return {document.id: document for document in documents}


def _is_scored_by_links(gold: Sequence[Document]) -> bool:
    recipes = [each.id for each in gold if each.links or any(mention.kind != "phrase" for mention in each.mentions)]
    dialogues = [each.id for each in gold if each.clusters and not each.links]
    if not any(mention.kind != "step" for each in gold for mention in each.mentions):
        raise PipelineError("The gold documents have no annotation. Give the annotated corpus first, then predictions.")
    if dialogues and set(recipes) - set(dialogues):
        raise PipelineError(
            f"The gold documents mix recipes ({recipes[0]}) and coreference ({dialogues[0]}). Score the two apart."
        )
    return not dialogues


def _answers(gold: dict[str, Document], predicted: dict[str, Document], role: str, by_links: bool) -> list[Document]:
    answers = [document for name, document in predicted.items() if name in gold]
    if not answers:
        raise PipelineError(
            f"No {role} id ({name_some(predicted, 2) or 'there is none'}) is a gold id ({name_some(gold, 2)}). "
            "Check that both come from the same corpus."
        )
    if reworded := [answer.id for answer in answers if answer.words != gold[answer.id].words]:
        for name in reworded:
            _refuse_other_words(gold[name], predicted[name], role, by_links)
        warn(f"Words outside the gold mentions differ in {len(reworded)} {role} documents: {name_some(reworded)}.")
    linked, clustered = any(answer.links for answer in answers), any(answer.clusters for answer in answers)
    if linked != clustered and linked != by_links:
        theirs, ours = ("links", "clusters") if linked else ("clusters", "links")
        warn(f"The {role} documents have {theirs}, but the gold ones {ours}. Was the model trained for another task?")
    if extra := [name for name in predicted if name not in gold]:
        warn(f"{len(extra)} {role} documents are not in the gold corpus, and are not scored: {name_some(extra)}.")
    if missing := [name for name in gold if name not in predicted]:
        warn(f"{len(missing)} gold documents are not among the {role} ones, and count as missed: {name_some(missing)}.")
    for key, (subject, advice) in _RECORDS.items():
        if leaked := _leaked(gold, answers, [key]):
            warn(
                f"{subject} on {len(leaked)} of the {len(answers)} {role} documents, so they leak and these are not "
                f"held-out scores: {name_some(leaked)}. {advice} with --exclude to keep a test set unseen."
            )
    return answers


def _leaked(gold: dict[str, Document], answers: Sequence[Document], keys: Collection[str]) -> tuple[str, ...]:
    """A format without video ids records a document by its id, so either name counts."""

    def was_seen(answer: Document, seen: object) -> bool:
        names = {answer.id, answer.group, gold[answer.id].group}
        return isinstance(seen, list | tuple) and any(name in seen for name in names)

    return tuple(each.id for each in answers if any(was_seen(each, each.source.get(key)) for key in keys))


def _refuse_other_words(gold: Document, answer: Document, role: str, by_links: bool) -> None:
    """Coreference scorers go by position, and their reference cases rename words that no gold mention covers."""
    advice = "Scores compare word positions, so predict from the gold file itself."
    if len(gold.words) != len(answer.words):
        raise PipelineError(f"'{gold.id}' has {len(gold.words)} gold words but {len(answer.words)} {role}. {advice}")
    covered = {word for mention in gold.mentions for word in range(mention.start, mention.end)}
    for index, (ours, theirs) in enumerate(zip(gold.words, answer.words, strict=True)):
        if ours != theirs and (by_links or index in covered):
            raise PipelineError(f"Word {index} of '{gold.id}' is '{ours}' in gold but '{theirs}' as {role}. {advice}")


def _video_coverage(answers: Sequence[Document]) -> tuple[int, int] | None:
    stated = []
    for answer in answers:
        match answer.source.get("video_coverage"):
            case [int(with_video), int(steps)]:
                stated.append((with_video, steps))
    return (sum(pair[0] for pair in stated), sum(pair[1] for pair in stated)) if stated else None
