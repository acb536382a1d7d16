"""Small files in every corpus format, and random documents. All of it is made up and model-labelled."""

import json
import warnings

from storage.document import Document, Mention, Sentence
from workflows.corpus.reading import read

RECIPE = """WEBVTT
Kind: captions
Language: en

0:00:05 --> 0:00:12
ANNOT: slice the jalapeños, then the brioche
STEP_ID: 0
PRED: slice
[DOBJ]: the jalapeños (E1), the brioche (E2)

00:00:13.500 --> 00:01:02.000
ANNOT: grill
STEP_ID: 1
PRED: grill
[DOBJ]: NULL (E3||E1,E2||NI)

0:01:03 --> 0:01:10
ANNOT: lay the toast on a plate
STEP_ID: 1_0
PRED: lay
[DOBJ]: the toast (E4||S1||BR1)
[POBJ, on]: a plate (E5)
"""

CONLLUA = """\
# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC IDENTITY BRIDGING DISCOURSE_DEIXIS REFERENCE \
NOM_SEM
# newdoc id = chats/café
# setting
# sent_id = café-1
# text = It rains
1  It  _  _  _  _  _  _  _  _  (EntityID=9-Pseudo|MarkableID=m1|SemType=expletive)  _  _  _  _
2  rains  _  _  _  _  _  _  _  _  _  _  _  _  _

# turn_id = café-t1
# speaker = Zoé
# sent_id = café-2
# text = I met her brother
3  I  _  _  _  _  _  _  _  _  (EntityID=1|MarkableID=m2|ElementOf=4)  _  _  _  (MarkableID=m2|Entity_Type=person)
4  met  meet  _  _  _  _  _  _  _  _  _  _  _  _
5  her  _  _  _  _  _  _  _  _  (EntityID=2|MarkableID=m3|ElementOf=4(EntityID=3|MarkableID=m4)  _  _  _  _
6  brother  _  _  _  _  _  _  _  _  )  _  _  _  _

# sent_id = café-3
# text = We sang , both
7  We  _  _  _  _  _  _  _  _  (EntityID=4|MarkableID=m5)  (MarkableID=m5|MentionAnchor=m2)  _  _  _
8  sang  _  _  _  _  _  _  _  _  _  _  _  _  _
9  ,  _  _  _  _  _  _  _  _  _  _  _  _  _
10  both  _  _  _  _  _  _  _  _  (EntityID=4|MarkableID=m5)  _  _  _  _

"""

COREFUD = """\
# newdoc id = café
# global.Entity = eid-etype-head-other
# sent_id = café-1
# speaker = Zoé
# text = I'll meet her brother
1-2|I'll|_|_|_|_|_|_|_|_
1|I|I|PRON|_|_|3|nsubj|_|Entity=(e1-person-1)
2|'ll|will|AUX|_|_|3|aux|_|_
3|meet|meet|VERB|_|_|0|root|_|_
3.1|see|see|VERB|_|_|_|_|3:conj|_
4|her|she|PRON|_|_|5|nmod|_|Entity=(e2-person-2(e3-person-1)
5|brother|brother|NOUN|_|_|3|obj|_|Entity=e2);SpaceAfter=No

# sent_id = café-2
# text = We sing both
1|We|we|PRON|_|_|2|nsubj|_|Bridge=e3<e4;Entity=(e4[1/2]-person-1);SplitAnte=e1<e4,e2<e4
2|sing|sing|VERB|_|_|0|root|_|_
3|both|both|DET|_|_|1|det|_|Entity=(e4[2/2]-person-1)

""".replace("|", "\t").replace(";", "|")

CONLL2012 = """\
#begin document (chats/café); part 000
café 0 0 Her PRP$ * - - - Zoé * (4|(7)
café 0 1 brother NN * - - - Zoé * 4)
café 0 2 sings VBZ * - - - Zoé * -

café 0 0 He PRP * - - - Ali * (4)
café 0 1 does VBZ * - - - Ali * -

#end document
"""

E2E = (
    '{"doc_key": "café", "sentences": [["Her", "brother", "sings"], ["He", "does"]], '
    '"speakers": [["Zoé", "Zoé", "Zoé"], ["Ali", "Ali"]], "clusters": [[[0, 1], [3, 3]], [[0, 0]]]}\n'
)

LINK_LINES = (
    '{"doc_key": "0414", "sentences": [["Add", "acid", "and", "éther", "(", "2", "mL", ")"], ["Stir", "the", "mix"]], '
    '"Coreference": [], "Reaction-associated": [[[[9, 10]], [[1, 1], [4, 7]]], [[[9, 10]], [[3, 7]]]], '
    '"WORK_UP": [[[[3, 7]], [[1, 1], [4, 7]]]]}\n'
)

JSONL = (
    '{"id": "café.en", "video": "café", "language": "en", "words": ["crush", "the", "açaí", "stir"], "sentences": '
    '[{"start": 0, "end": 3, "time": [1.0, 4.5], "speaker": null}, {"start": 3, "end": 4, "time": [5.0, 9.0], '
    '"speaker": null}], "mentions": [{"start": 1, "end": 3, "kind": "phrase"}, {"start": 3, "end": 4, "kind": '
    '"null"}], "links": [{"anaphor": 1, "antecedent": 0, "relation": "near-identity"}], "clusters": []}\n'
)

_CAPTIONS = [{"segment": [3, 9], "sentence": "whisk the crème, gently"}, {"segment": [10, 14], "sentence": "chill"}]
YOUCOOK2 = json.dumps({"database": {"-a_1": {"subset": "training", "annotations": _CAPTIONS}}}, ensure_ascii=False)

TRANSCRIPT = """Zoé: I don't know Dr. Ali's café. It's well-known!
Ali Khan: We're gonna go.
"""

SAMPLES = {
    "toast.en.vtt": RECIPE,
    "chat.conllua": CONLLUA,
    "chat.conllu": COREFUD,
    "chat.conll": CONLL2012,
    "chat.jsonlines": E2E,
    "patent.jsonlines": LINK_LINES,
    "chat.jsonl": JSONL,
    "captions.json": YOUCOOK2,
    "chat.txt": TRANSCRIPT,
}


def save(folder, name, content=None):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    content = SAMPLES[path.name] if content is None else content
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_quietly(source):
    with warnings.catch_warnings(action="ignore"):
        return read(source)


def sentence_texts(document):
    return [" ".join(document.words[each.start : each.end]) for each in document.sentences]


def phrases(document):
    return [" ".join(document.words[m.start : m.end]) for m in document.mentions if m.kind == "phrase"]


def coreference(document):
    """The annotation, whatever the order of mentions and clusters."""
    spans = [mention.parts or ((mention.start, mention.end),) for mention in document.mentions]
    clusters = [frozenset(spans[index] for index in cluster) for cluster in document.clusters]
    return (
        set(clusters),
        {span for span, mention in zip(spans, document.mentions, strict=True) if not mention.referring},
        {(clusters[plural], clusters[member]) for plural, member in document.split_antecedents},
    )


def clustered(clusters, *, id="talk", words=26, non_referring=(), split_antecedents=()):
    """A document of one sentence, whose clusters are given as word indexes or (start, end) ranges."""
    spans = [span for cluster in clusters for span in cluster]
    mentions = [Mention(span, span + 1) if isinstance(span, int) else Mention(*span) for span in spans]
    indexes = iter(range(len(spans)))
    return Document(
        id,
        [f"w{index}" for index in range(words)],
        [Sentence(0, words)],
        mentions + [Mention(word, word + 1, referring=False) for word in non_referring],
        clusters=[[next(indexes) for _ in cluster] for cluster in clusters],
        split_antecedents=split_antecedents,
    )


def random_dialogue(random, *, crossing=False, non_referring=True, parts=True, plurals=True):
    lengths = [random.randint(1, 9) for _ in range(random.randint(1, 5))]
    sentences, spans = [], set()
    for length in lengths:
        start = sentences[-1].end if sentences else 0
        sentences.append(Sentence(start, start + length, speaker=random.choice([None, "A", "Zoé"])))
        for _ in range(length):
            first, last = sorted(random.randrange(start, start + length) for _ in range(2))
            if crossing or not any(a < first < b <= last or first < a <= last < b - 1 for a, b in spans):
                spans.add((first, last + 1))
    mentions, clusters = [], {}
    for start, end in random.sample(sorted(spans), len(spans)):
        referring = not non_referring or random.random() < 0.8
        broken = parts and end - start > 2 and random.random() < 0.3
        cluster = clusters.setdefault(random.randrange(6), []) if referring else []
        broken = broken and (crossing or not any(mentions[index].parts for index in cluster))
        pieces = ((start, start + 1), (end - 1, end)) if broken else ()
        cluster.append(len(mentions))
        mentions.append(Mention(start, end, parts=pieces, referring=referring))
    pairs = [(plural, member) for plural in range(len(clusters)) for member in range(plural)]
    return Document(
        random.choice(["talk", "set/talk 2", "(x); part 1"]),
        random.choices(["a", "çay", "#", "(", ")", "_", "-", "|", "3", "(3)", "漢", '"', "\\"], k=sum(lengths)),
        sentences,
        mentions,
        clusters=list(clusters.values()),
        split_antecedents=[pair for pair in pairs if plurals and random.random() < 0.2],
    )
