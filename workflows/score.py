"""Score predictions against gold documents, after checking that the two can be compared."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from heads.metrics.alignment import Match
from heads.metrics.bootstrap import Comparison, paired_bootstrap
from heads.metrics.breakdown import Breakdown
from heads.metrics.clusters import BlancRule, ClusterScores
from heads.metrics.links import LinkScores, count_unresolved
from heads.tasks import LINKS, TASKS, Task, sole_task
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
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
        result: dict[str, Any] = self.scores.to_json()
        result["documents"] = {"gold": len(self.scores.documents), "missing": len(self.missing)}
        result |= self.scores.basis()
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
    match: Match = "exact",
    breakdown: bool = False,
    seed: int = 0,
    strict: bool = False,
) -> ScoreReport:
    """Link and relation scores if the gold documents have links, cluster scores if they have clusters.

    `against` is another system's predictions, to compare with by a paired bootstrap from `seed`. Without
    `singletons`, clusters of one mention are dropped on both sides, and split antecedents with them. `blanc`
    names the official scorer to follow where gold has only singletons, or only one cluster in each document.
    `match` pairs the mentions of clusters as the CorefUD scorer does.
    `breakdown` adds the scores of each class of link.
    """
    truth = _by_id(read(gold, strict=strict), "gold")
    if not any(mention.kind != "step" for each in truth.values() for mention in each.mentions):
        raise PipelineError("The gold documents have no annotation. Give the annotated corpus first, then predictions.")
    task = sole_task(list(truth.values()), "gold", "Score the two apart.") or LINKS

    def measure(source: Source, role: str) -> tuple[list[Document], LinkScores | ClusterScores]:
        answers = _answers(truth, _by_id(read(source, strict=strict), role), role, task)
        return answers, task.score(
            truth.values(),
            answers,
            singletons=singletons,
            split_antecedents=split_antecedents,
            blanc=blanc,
            match=match,
        )

    answers, scores = measure(predicted, "predicted")
    comparisons = {}
    if against is not None:
        _, rival = measure(against, "compared")
        if len(scores.tally()) < 2:
            raise PipelineError("A bootstrap needs two or more videos or documents. Score each system by itself.")
        for metric in task.compared:
            comparisons[metric] = paired_bootstrap([scores.tally(metric)], [rival.tally(metric)], seed=seed)
    return ScoreReport(
        scores,
        missing=tuple(sorted(truth.keys() - {answer.id for answer in answers})),
        unresolved_links=count_unresolved(truth.values()),
        video_coverage=_video_coverage(answers),
        against=comparisons,
        leaked=_leaked(truth, answers, _RECORDS),
        breakdown=task.break_down(truth.values(), answers) if breakdown else None,
    )


def _by_id(documents: Sequence[Document], role: str) -> dict[str, Document]:
    if repeated := [name for name, count in Counter(document.id for document in documents).items() if count > 1]:
        raise PipelineError(
            f"An id occurs twice among the {role} documents: {name_some(repeated)}. Give each document once."
        )
    return {document.id: document for document in documents}


def _answers(gold: dict[str, Document], predicted: dict[str, Document], role: str, task: Task) -> list[Document]:
    answers = [document for name, document in predicted.items() if name in gold]
    if not answers:
        raise PipelineError(
            f"No {role} id ({name_some(predicted, 2) or 'there is none'}) is a gold id ({name_some(gold, 2)}). "
            "Check that both come from the same corpus."
        )
    if reworded := [answer.id for answer in answers if answer.words != gold[answer.id].words]:
        for name in reworded:
            _refuse_other_words(gold[name], predicted[name], role, task)
        warn(f"Words outside the gold mentions differ in {len(reworded)} {role} documents: {name_some(reworded)}.")
    theirs = [each.annotation for each in TASKS.values() if any(map(each.annotates, answers))]
    if theirs and task.annotation not in theirs:
        warn(
            f"The {role} documents have {theirs[0]}, but the gold ones {task.annotation}. "
            "Was the model trained for another task?"
        )
    ours, given = ({link.relation for each in side for link in each.links} for side in (gold.values(), answers))
    if ours and given and not ours & given:
        warn(
            f"The {role} relation labels ({name_some(sorted(given))}) are none of the gold ones "
            f"({name_some(sorted(ours))}), so every relation counts as wrong. Was the model trained on other labels?"
        )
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


def _refuse_other_words(gold: Document, answer: Document, role: str, task: Task) -> None:
    advice = "Scores compare word positions, so predict from the gold file itself."
    if len(gold.words) != len(answer.words):
        raise PipelineError(f"'{gold.id}' has {len(gold.words)} gold words but {len(answer.words)} {role}. {advice}")
    covered = {word for mention in gold.mentions for word in range(mention.start, mention.end)}
    for index, (ours, theirs) in enumerate(zip(gold.words, answer.words, strict=True)):
        if ours != theirs and (index in covered or not task.allows_rewording):
            raise PipelineError(f"Word {index} of '{gold.id}' is '{ours}' in gold but '{theirs}' as {role}. {advice}")


def _video_coverage(answers: Sequence[Document]) -> tuple[int, int] | None:
    stated = []
    for answer in answers:
        match answer.source.get("video_coverage"):
            case [int(with_video), int(steps)]:
                stated.append((with_video, steps))
    return (sum(pair[0] for pair in stated), sum(pair[1] for pair in stated)) if stated else None
