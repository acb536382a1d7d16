"""Count what a corpus holds. For links the rows include those of Table 1 in Oguz et al. (2022)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from heads.metrics.catalogue import listed
from heads.metrics.links import count_unresolved
from heads.tasks import CLUSTERS, LINKS, Task, task_of
from storage.document import Document, Relation
from storage.lexicon import THING_PRONOUNS, language_of

SUBTYPES: dict[Relation, dict[str, str]] = {
    "coreference": {"ID2": "hyponymy"},
    "bridging": {"BR1": "produce", "BR2": "reduce", "BR3": "set-member", "BR4": "part-of"},
}
"""The paper's names for the codes in Chop and Change's files."""


@dataclass(frozen=True, kw_only=True)
class LinkStatistics:
    """`entities` counts phrases and nulls. `relations` and `subtypes` count anaphors, as the paper does, not links."""

    entities: int
    nulls: int
    pronouns: int
    anaphors: int
    anaphors_with_several_antecedents: int
    relations: dict[str, int]
    subtypes: dict[str, int]
    links: int
    links_to_steps: int
    unresolved_links: int
    discontinuous: int
    links_by_relation: dict[str, int]
    links_within_a_sentence: int
    links_forward: int


@dataclass(frozen=True, kw_only=True)
class CoreferenceStatistics:
    """`mentions` includes the non-referring ones, and `clusters` the singletons."""

    mentions: int
    non_referring: int
    discontinuous: int
    clusters: int
    singletons: int
    split_antecedents: int


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """`speakers` are counted in each document, and added up.

    `recipes` counts links, of any domain, and `coreference` clusters. Each is None without such annotation.
    """

    documents: int
    videos: int
    languages: dict[str, int]
    sentences: int
    timed_sentences: int
    words: int
    longest_document_words: int
    speakers: int
    recipes: LinkStatistics | None
    coreference: CoreferenceStatistics | None


def count(documents: Sequence[Document]) -> Statistics:
    usual = task_of(documents) or CLUSTERS
    annotated = [each for each in documents if each.links or any(mention.kind != "step" for mention in each.mentions)]

    def annotated_for(task: Task) -> list[Document]:
        return [each for each in annotated if task.annotates(each) or (task_of([each]) or usual) is task]

    return Statistics(
        documents=len(documents),
        videos=len({each.video for each in documents if each.video}),
        languages=dict(Counter(each.language for each in documents if each.language).most_common()),
        sentences=sum(len(each.sentences) for each in documents),
        timed_sentences=sum(sentence.time is not None for each in documents for sentence in each.sentences),
        words=sum(len(each.words) for each in documents),
        longest_document_words=max((len(each.words) for each in documents), default=0),
        speakers=sum(len({sentence.speaker for sentence in each.sentences} - {None}) for each in documents),
        recipes=_count_links(linked) if (linked := annotated_for(LINKS)) else None,
        coreference=_count_coreference(clustered) if (clustered := annotated_for(CLUSTERS)) else None,
    )


def _count_links(documents: Sequence[Document]) -> LinkStatistics:
    mentions = [(each, mention) for each in documents for mention in each.mentions if mention.kind != "step"]
    links = [((number, link.anaphor), link) for number, each in enumerate(documents) for link in each.links]
    ends = [(each, each.mentions[x.anaphor], each.mentions[x.antecedent]) for each in documents for x in each.links]
    antecedents = Counter(anaphor for anaphor, _ in links)
    by_relation = Counter(link.relation for _, link in links)
    relations = _anaphors_by_label((anaphor, link.relation) for anaphor, link in links)
    # A code with a leading Q counts as the code without it.
    codes = _anaphors_by_label((anaphor, (link.subtype or "").removeprefix("Q")) for anaphor, link in links)
    return LinkStatistics(
        entities=len(mentions),
        nulls=sum(x.kind == "null" for _, x in mentions),
        pronouns=sum(map(_count_pronouns, documents)),
        anaphors=len(antecedents),
        anaphors_with_several_antecedents=sum(number > 1 for number in antecedents.values()),
        relations={label: relations[label] for label in listed(relations)},
        subtypes={name: codes[code] for names in SUBTYPES.values() for code, name in names.items()},
        links=len(links),
        links_to_steps=sum(antecedent.kind == "step" for _, _, antecedent in ends),
        unresolved_links=count_unresolved(documents),
        discontinuous=sum(bool(x.parts) for _, x in mentions),
        links_by_relation={label: by_relation[label] for label in listed(relations)},
        links_within_a_sentence=sum(
            each.sentence_index(a.start) == each.sentence_index(b.start) for each, a, b in ends
        ),
        links_forward=sum(antecedent.start >= anaphor.end for _, anaphor, antecedent in ends),
    )


def _anaphors_by_label(labelled: Iterable[tuple[tuple[int, int], str]]) -> Counter[str]:
    return Counter(label for _, label in set(labelled))


def _count_pronouns(document: Document) -> int:
    pronouns = THING_PRONOUNS.get(language_of(document.language) or "en", THING_PRONOUNS["en"])
    single = (each for each in document.mentions if each.kind == "phrase" and each.end - each.start == 1)
    return sum(document.words[mention.start].lower() in pronouns for mention in single)


def _count_coreference(documents: Sequence[Document]) -> CoreferenceStatistics:
    mentions = [mention for each in documents for mention in each.mentions if mention.kind != "step"]
    clusters = [cluster for each in documents for cluster in each.clusters]
    return CoreferenceStatistics(
        mentions=len(mentions),
        non_referring=sum(not mention.referring for mention in mentions),
        discontinuous=sum(bool(mention.parts) for mention in mentions),
        clusters=len(clusters),
        singletons=sum(len(cluster) == 1 for cluster in clusters),
        split_antecedents=sum(len({plural for plural, _ in each.split_antecedents}) for each in documents),
    )
