"""Score predictions against gold documents, after checking that the two can be compared."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from heads.metrics.bootstrap import Comparison, paired_bootstrap
from heads.metrics.breakdown import Breakdown
from heads.metrics.clusters import BlancRule, ClusterScores
from heads.metrics.flow import has_flow
from heads.metrics.lenient import LinkMatch
from heads.metrics.links import LinkScores, count_unresolved
from heads.tasks import TASKS, Task, sole_task
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.sameness import SEEN_BY, same_as
from workflows.corpus.corpus import Corpus
from workflows.corpus.reading import Source, read
from workflows.flow.edges import with_assumed_flow

Scores = LinkScores | ClusterScores

_LEAKS = {
    "model": ("The model was trained or tuned", "Train"),
    "encoder": ("The model's encoder was fine-tuned", "Fine-tune"),
}
"""Who may have seen a predicted document, with the words of the warning."""


@dataclass(frozen=True, kw_only=True)
class ScoreReport:
    """The metrics, and what a reader must know to judge them."""

    scores: Scores
    """Over all gold documents."""
    missing: tuple[str, ...]
    """The ids of the gold documents that have no prediction."""
    unresolved_links: int
    """How many gold links were lost to their files' faults."""
    video_coverage: tuple[int, int] | None
    """(steps that the model saw with video, all steps), where the predictions say so."""
    against: dict[str, Comparison]
    """By metric, the comparison with another system."""
    leaked: tuple[str, ...] = ()
    """The ids of the documents that the model or its encoder saw in training."""
    unseen: Scores | None = None
    """Over the documents that did not leak, if some did and some did not. These are the held-out scores."""
    seen: Scores | None = None
    """Over the documents that leaked, likewise."""
    against_leaked: tuple[str, ...] = ()
    """The ids of the documents that the other system saw in training."""
    predicted_gold: int = 0
    """How many gold documents say that a model annotated them."""
    breakdown: Breakdown | None = None
    """The scores of each class of link."""

    def to_json(self) -> dict[str, Any]:
        """The object that `pipeline score --json` prints."""
        result: dict[str, Any] = self.scores.to_json()
        result["documents"] = {"gold": len(self.scores.documents), "missing": len(self.missing)}
        result |= self.scores.basis()
        if self.video_coverage:
            with_video, steps = self.video_coverage
            result["video_coverage"] = {"with_video": with_video, "steps": steps}
        if self.leaked:
            result["leaked"] = list(self.leaked)
        for key, part in (("unseen", self.unseen), ("seen", self.seen)):
            if part is not None:
                result[key] = {**part.to_json(), "documents": len(part.documents)}
        if self.predicted_gold:
            result["predicted_gold"] = self.predicted_gold
        if self.against:
            result["against"] = {metric: asdict(comparison) for metric, comparison in self.against.items()}
        if self.against_leaked:
            result["against_leaked"] = list(self.against_leaked)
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
    match: LinkMatch = "exact",
    breakdown: bool = False,
    seed: int = 0,
    strict: bool = False,
) -> ScoreReport:
    """Link and relation scores if the gold documents have links, cluster scores if they have clusters.

    Where they have a flow, the edges between their actions are scored too.

    Documents are paired by id. Those that the model or its encoder saw in training are also scored apart from the
    others. Gold that has neither links nor clusters is an error.

    `against` is another system's predictions, to compare with by a paired bootstrap from `seed`. Without
    `singletons`, clusters of one mention are dropped on both sides, and split antecedents with them. `blanc`
    names the official scorer to follow where gold has only singletons, or only one cluster in each document.
    With a `match` of `head` or `partial`, phrases are paired as the CorefUD scorer does it. With `step`, which is for
    links, an antecedent counts as its step. `breakdown` adds the scores of each class of link, and counts the errors
    that are only of boundaries. `strict` refuses a file that has faults.
    """
    documents = read(gold, strict=strict)
    truth = _by_id(documents, "gold")
    task = _task_of_gold(documents)
    measure = partial(task.score, singletons=singletons, split_antecedents=split_antecedents, blanc=blanc, match=match)

    answers = _answers(truth, read(predicted, strict=strict), "predicted", task)
    scores = measure(documents, answers)
    if isinstance(scores, ClusterScores) and not singletons and not scores.mentions.gold:
        raise PipelineError("Every gold cluster has one mention, so nothing is left to score without singletons.")
    leaked = _leaked(truth, answers, "predicted")
    unseen = seen = None
    if 0 < len(leaked) < len(truth):
        seen = measure([truth[name] for name in leaked], answers)
        unseen = measure([truth[name] for name in sorted(truth.keys() - set(leaked))], answers)

    comparisons = {}
    against_leaked: tuple[str, ...] = ()
    if against is not None:
        other_answers = _answers(truth, read(against, strict=strict), "compared", task)
        comparisons = _compare(scores, measure(documents, other_answers), task, seed)
        against_leaked = _leaked(truth, other_answers, "compared")
    return ScoreReport(
        scores=scores,
        missing=tuple(sorted(truth.keys() - {answer.id for answer in answers})),
        unresolved_links=count_unresolved(documents),
        video_coverage=_video_coverage(answers),
        against=comparisons,
        leaked=leaked,
        unseen=unseen,
        seen=seen,
        against_leaked=against_leaked,
        predicted_gold=sum("model" in document.source for document in documents),
        breakdown=task.break_down(documents, answers, match) if breakdown else None,
    )


def _by_id(documents: Sequence[Document], role: str) -> dict[str, Document]:
    repeated = [name for name, count in Counter(document.id for document in documents).items() if count > 1]
    if repeated:
        raise PipelineError(
            f"An id occurs twice among the {role} documents: {name_some(repeated)}. Give each document once."
        )
    return {document.id: document for document in documents}


def _task_of_gold(gold: Corpus) -> Task:
    """Gold with nothing to score is refused, since its table of zeros would pass for a result."""
    task = sole_task(gold, "gold", "Score the two apart.")
    if task and any(map(task.annotates, gold)):
        return task
    if gold.faults or count_unresolved(gold):
        raise PipelineError(
            "The faults of the gold files leave no link and no cluster, so there is nothing to score. "
            "`pipeline check` lists them."
        )
    raise PipelineError(
        "The gold documents have no annotation to score against: neither links nor clusters. "
        "Give the annotated corpus first, then predictions. If it is that, `pipeline check` says what was read."
    )


def _answers(gold: Mapping[str, Document], predicted: Sequence[Document], role: str, task: Task) -> list[Document]:
    """The predictions that have a gold document. `role` names them in messages."""
    by_id = _by_id(predicted, role)
    answers = [document for document in predicted if document.id in gold]
    if not answers:
        raise PipelineError(
            f"No {role} id ({name_some(by_id, 2) or 'there is none'}) is a gold id ({name_some(gold, 2)}). "
            "Check that both come from the same corpus."
        )
    reworded = [answer.id for answer in answers if answer.words != gold[answer.id].words]
    for name in reworded:
        _refuse_other_words(gold[name], by_id[name], role, task)
    if reworded:
        warn(f"Words outside the gold mentions differ in {len(reworded)} {role} documents: {name_some(reworded)}.")
    _check_annotation(gold.values(), answers, role, task)

    extra = [name for name in by_id if name not in gold]
    if extra:
        warn(f"{len(extra)} {role} documents are not in the gold corpus, and are not scored: {name_some(extra)}.")
    missing = [name for name in gold if name not in by_id]
    if missing:
        warn(f"{len(missing)} gold documents are not among the {role} ones, and count as missed: {name_some(missing)}.")
    return [with_assumed_flow(answer) if has_flow(gold[answer.id]) else answer for answer in answers]


def _refuse_other_words(gold: Document, answer: Document, role: str, task: Task) -> None:
    advice = "Scores compare word positions, so predict from the gold file itself."
    if len(gold.words) != len(answer.words):
        raise PipelineError(f"'{gold.id}' has {len(gold.words)} gold words but {len(answer.words)} {role}. {advice}")
    covered = {word for mention in gold.mentions for word in range(mention.start, mention.end)}
    for index, (ours, theirs) in enumerate(zip(gold.words, answer.words, strict=True)):
        if ours != theirs and (index in covered or not task.allows_rewording):
            raise PipelineError(f"Word {index} of '{gold.id}' is '{ours}' in gold but '{theirs}' as {role}. {advice}")


def _check_annotation(gold: Collection[Document], answers: Sequence[Document], role: str, task: Task) -> None:
    """Notice the answers of a model that was trained for something else."""
    answered = [other.name for other in TASKS.values() if any(map(other.annotates, answers))]
    if answered and task.name not in answered:
        raise PipelineError(
            f"The {role} documents have {answered[0]}, but the gold ones {task.name}, so nothing can match. "
            f"Predict with a model that was trained on {task.name}."
        )
    gold_labels = {link.relation for document in gold for link in document.links}
    given_labels = {link.relation for document in answers for link in document.links}
    if gold_labels and given_labels and gold_labels.isdisjoint(given_labels):
        warn(
            f"The {role} relation labels ({name_some(sorted(given_labels))}) are none of the gold ones "
            f"({name_some(sorted(gold_labels))}), so every relation counts as wrong. "
            "Was the model trained on other labels?"
        )


def _leaked(gold: Mapping[str, Document], answers: Sequence[Document], role: str) -> tuple[str, ...]:
    """The ids of the answers that are marked as seen in training, and of their copies and translations."""
    answered = [gold[answer.id] for answer in answers]
    leaked = set()
    for who, (subject, advice) in _LEAKS.items():
        marked = [gold[answer.id] for answer in answers if who in (answer.source.get(SEEN_BY) or ())]
        seen = same_as(marked, among=answered)
        names = [document.id for document in answered if document in seen]
        if names:
            warn(
                f"{subject} on {len(names)} of the {len(answers)} {role} documents, so they leak and these are not "
                f"held-out scores: {name_some(names)}. {advice} with --exclude to keep a test set unseen."
            )
        leaked.update(names)
    return tuple(answer.id for answer in answers if answer.id in leaked)


def _compare(ours: Scores, theirs: Scores, task: Task, seed: int) -> dict[str, Comparison]:
    if len(ours.tally()) < 2:
        raise PipelineError("A bootstrap needs two or more videos or documents. Score each system by itself.")
    metrics = [metric for metric in task.compared if metric in ours.figures()]
    return {metric: paired_bootstrap([ours.tally(metric)], [theirs.tally(metric)], seed=seed) for metric in metrics}


def _video_coverage(answers: Sequence[Document]) -> tuple[int, int] | None:
    with_video, steps = [], []
    for answer in answers:
        match answer.source.get("video_coverage"):
            case [int(covered), int(total)]:
                with_video.append(covered)
                steps.append(total)
    return (sum(with_video), sum(steps)) if steps else None
