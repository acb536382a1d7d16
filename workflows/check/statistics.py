"""Count what a corpus holds. For recipes the rows are those of Table 1 in Oguz et al. (2022)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from storage.document import RELATIONS, Document, Relation
from storage.lexicon import THING_PRONOUNS, language_of
from storage.unlabelled import UNRESOLVED_LINKS

SUBTYPES: dict[Relation, dict[str, str]] = {
    "coreference": {"ID2": "hyponymy"},
    "near-identity": {},
    "bridging": {"BR1": "produce", "BR2": "reduce", "BR3": "set-member", "BR4": "part-of"},
}
"""The paper's names for the codes in Chop and Change's files."""


@dataclass(frozen=True, kw_only=True)
class RecipeStatistics:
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
    """`speakers` are counted in each document, and added up. A part is None if no document has such annotation."""

    documents: int
    videos: int
    languages: dict[str, int]
    sentences: int
    timed_sentences: int
    words: int
    longest_document_words: int
    speakers: int
    recipes: RecipeStatistics | None
    coreference: CoreferenceStatistics | None


def count(documents: Sequence[Document]) -> Statistics:
    recipes = [each for each in documents if _is_recipe(each)]
    dialogues = [each for each in documents if each.clusters or (each.mentions and not _is_recipe(each))]
    return Statistics(
        documents=len(documents),
        videos=len({each.video for each in documents if each.video}),
        languages=dict(Counter(each.language for each in documents if each.language).most_common()),
        sentences=sum(len(each.sentences) for each in documents),
        timed_sentences=sum(sentence.time is not None for each in documents for sentence in each.sentences),
        words=sum(len(each.words) for each in documents),
        longest_document_words=max((len(each.words) for each in documents), default=0),
        speakers=sum(len({sentence.speaker for sentence in each.sentences} - {None}) for each in documents),
        recipes=_count_recipes(recipes) if any(map(_has_entities, recipes)) else None,
        coreference=_count_coreference(dialogues) if dialogues else None,
    )


def _is_recipe(document: Document) -> bool:
    return bool(document.links) or any(mention.kind != "phrase" for mention in document.mentions)


def _has_entities(document: Document) -> bool:
    return any(mention.kind != "step" for mention in document.mentions)


def _count_recipes(recipes: Sequence[Document]) -> RecipeStatistics:
    kinds = Counter(mention.kind for each in recipes for mention in each.mentions)
    links = [((number, link.anaphor), link) for number, each in enumerate(recipes) for link in each.links]
    antecedents = Counter(anaphor for anaphor, _ in links)
    relations = _anaphors_by_label((anaphor, link.relation) for anaphor, link in links)
    # A code with a leading Q counts as the code without it.
    codes = _anaphors_by_label((anaphor, (link.subtype or "").removeprefix("Q")) for anaphor, link in links)
    unresolved = (each.meta.get(UNRESOLVED_LINKS) for each in recipes)
    return RecipeStatistics(
        entities=kinds["phrase"] + kinds["null"],
        nulls=kinds["null"],
        pronouns=sum(map(_count_pronouns, recipes)),
        anaphors=len(antecedents),
        anaphors_with_several_antecedents=sum(number > 1 for number in antecedents.values()),
        relations={relation: relations[relation] for relation in RELATIONS},
        subtypes={name: codes[code] for names in SUBTYPES.values() for code, name in names.items()},
        links=len(links),
        links_to_steps=sum(each.mentions[link.antecedent].kind == "step" for each in recipes for link in each.links),
        unresolved_links=sum(number for number in unresolved if isinstance(number, int)),
    )


def _anaphors_by_label(labelled: Iterable[tuple[tuple[int, int], str]]) -> Counter[str]:
    return Counter(label for _, label in set(labelled))


def _count_pronouns(recipe: Document) -> int:
    pronouns = THING_PRONOUNS.get(language_of(recipe.language) or "en", THING_PRONOUNS["en"])
    single = (mention for mention in recipe.mentions if mention.kind == "phrase" and mention.end - mention.start == 1)
    return sum(recipe.words[mention.start].lower() in pronouns for mention in single)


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
