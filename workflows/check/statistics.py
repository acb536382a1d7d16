"""Count what a corpus holds. For links the rows include those of Table 1 in Oguz et al. (2022)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from heads.metrics.catalogue import listed
from heads.metrics.links import count_unresolved
from heads.tasks import CLUSTERS, LINKS, Task, task_of
from storage.document import Document, Mention
from storage.lexicon import THING_PRONOUNS, language_of

SUBTYPES: dict[str, dict[str, str]] = {
    "coreference": {"ID2": "hyponymy"},
    "bridging": {"BR1": "produce", "BR2": "reduce", "BR3": "set-member", "BR4": "part-of"},
}
"""The paper's names for the codes in Chop and Change's files."""

_Anaphor = tuple[int, int]
"""The index of a document, and of a mention in it."""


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
    `transfers` and `actions` count what the documents have of a flow.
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
    transfers: int
    actions: int


def count(documents: Sequence[Document]) -> Statistics:
    with_links = _annotated_for(LINKS, documents)
    with_clusters = _annotated_for(CLUSTERS, documents)
    sentences = [sentence for document in documents for sentence in document.sentences]
    languages = Counter(document.language for document in documents if document.language)
    lengths = [len(document.words) for document in documents]
    return Statistics(
        documents=len(documents),
        videos=len({document.video for document in documents if document.video}),
        languages=dict(languages.most_common()),
        sentences=len(sentences),
        timed_sentences=sum(1 for sentence in sentences if sentence.time is not None),
        words=sum(lengths),
        longest_document_words=max(lengths, default=0),
        speakers=sum(_count_speakers(document) for document in documents),
        recipes=_count_links(with_links) if with_links else None,
        coreference=_count_coreference(with_clusters) if with_clusters else None,
        transfers=sum(len(document.flow) for document in documents),
        actions=sum(len(document.actions) for document in documents),
    )


def _annotated_for(task: Task, documents: Sequence[Document]) -> list[Document]:
    """A document with mentions alone, which shows no task by itself, counts for that of its corpus."""
    usual = task_of(documents) or CLUSTERS
    annotated = []
    for document in documents:
        if not document.links and not _entities(document):
            continue
        own_task = task_of([document]) or usual
        if task.annotates(document) or own_task is task:
            annotated.append(document)
    return annotated


def _count_links(documents: Sequence[Document]) -> LinkStatistics:
    entities = [mention for document in documents for mention in _entities(document)]
    links_by_relation: Counter[str] = Counter()
    links_by_anaphor: Counter[_Anaphor] = Counter()
    anaphors_by_relation: defaultdict[str, set[_Anaphor]] = defaultdict(set)
    anaphors_by_code: defaultdict[str, set[_Anaphor]] = defaultdict(set)
    to_steps = within_a_sentence = forward = 0
    for number, document in enumerate(documents):
        for link in document.links:
            links_by_relation[link.relation] += 1
            links_by_anaphor[number, link.anaphor] += 1
            anaphors_by_relation[link.relation].add((number, link.anaphor))
            code = (link.subtype or "").removeprefix("Q")  # A code with a leading Q counts as the code without it.
            anaphors_by_code[code].add((number, link.anaphor))

            anaphor = document.mentions[link.anaphor]
            antecedent = document.mentions[link.antecedent]
            if antecedent.kind == "step":
                to_steps += 1
            if document.sentence_index(anaphor.start) == document.sentence_index(antecedent.start):
                within_a_sentence += 1
            if antecedent.start >= anaphor.end:
                forward += 1

    labels = listed(links_by_relation)
    subtypes = {name: len(anaphors_by_code[code]) for names in SUBTYPES.values() for code, name in names.items()}
    return LinkStatistics(
        entities=len(entities),
        nulls=sum(1 for mention in entities if mention.kind == "null"),
        pronouns=sum(_count_pronouns(document) for document in documents),
        anaphors=len(links_by_anaphor),
        anaphors_with_several_antecedents=sum(1 for links in links_by_anaphor.values() if links > 1),
        relations={label: len(anaphors_by_relation[label]) for label in labels},
        subtypes=subtypes,
        links=links_by_relation.total(),
        links_to_steps=to_steps,
        unresolved_links=count_unresolved(documents),
        discontinuous=sum(1 for mention in entities if mention.parts),
        links_by_relation={label: links_by_relation[label] for label in labels},
        links_within_a_sentence=within_a_sentence,
        links_forward=forward,
    )


def _count_coreference(documents: Sequence[Document]) -> CoreferenceStatistics:
    mentions = [mention for document in documents for mention in _entities(document)]
    clusters = [cluster for document in documents for cluster in document.clusters]
    return CoreferenceStatistics(
        mentions=len(mentions),
        non_referring=sum(1 for mention in mentions if not mention.referring),
        discontinuous=sum(1 for mention in mentions if mention.parts),
        clusters=len(clusters),
        singletons=sum(1 for cluster in clusters if len(cluster) == 1),
        split_antecedents=sum(_count_plurals(document) for document in documents),
    )


def _entities(document: Document) -> list[Mention]:
    """Phrases and nulls: the mentions that are no whole step."""
    return [mention for mention in document.mentions if mention.kind != "step"]


def _count_speakers(document: Document) -> int:
    return len({sentence.speaker for sentence in document.sentences} - {None})


def _count_plurals(document: Document) -> int:
    return len({plural for plural, _ in document.split_antecedents})


def _count_pronouns(document: Document) -> int:
    pronouns = THING_PRONOUNS.get(language_of(document.language) or "en", THING_PRONOUNS["en"])
    phrases = [document.words[mention.start : mention.end] for mention in document.mentions if mention.kind == "phrase"]
    return sum(1 for words in phrases if len(words) == 1 and words[0].lower() in pronouns)
