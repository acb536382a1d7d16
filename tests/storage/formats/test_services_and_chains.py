"""The JSON of speech services, and coreference as Stanza, brat and OntoGUM mark it."""

import json
from pathlib import Path

import pytest

import pipeline
from pipeline import PipelineError, PipelineWarning
from tests.support.corpora import save, sentence_texts

FIXTURES = Path(__file__).parents[2] / "fixtures"
TALK = ["Is the hall free ?", "It is free on Friday ."]
TIMES = [(0.24, 1.84), (2.1, 4.1)]


def response(name):
    return json.loads((FIXTURES / "saved" / f"{name}.json").read_text())


def heard(folder, record):
    [talk] = pipeline.read(save(folder, "talk.json", json.dumps(record, indent=1)), strict=True)
    return sentence_texts(talk), [said.speaker for said in talk.sentences], [said.time for said in talk.sentences]


def clusters(path, **options):
    [document] = pipeline.read(path, **options)
    texts = [" ".join(document.words[mention.start : mention.end]) for mention in document.mentions]
    return [[texts[index] for index in cluster] for cluster in document.clusters]


@pytest.mark.parametrize("change", [{}, {"utterances": None}, {"words": None}, {"text": "And so on. " * 20_000}])
def test_assemblyai_gives_words_speakers_and_times(tmp_path, change):
    assert heard(tmp_path, response("assemblyai-response") | change) == (TALK, ["A", "B"], TIMES)


def test_a_response_names_its_language():
    assert pipeline.read(FIXTURES / "saved" / "assemblyai-response.json")[0].language == "en"


def test_aws_gives_words_speakers_and_times(tmp_path):
    assert heard(tmp_path, response("aws-transcribe")) == (TALK, ["spk_0", "spk_1"], TIMES)


def test_aws_with_speakers_by_word_by_channel_or_not_at_all(tmp_path):
    job = response("aws-transcribe")
    del job["results"]["speaker_labels"]
    assert heard(tmp_path, job) == (["Is the hall free ?", "It is free on Friday ."], [None, None], TIMES)
    items = job["results"]["items"]
    channels = [{"channel_label": "ch_0", "items": items[:5]}, {"channel_label": "ch_1", "items": items[5:]}]
    by_channel = job | {"results": job["results"] | {"channel_labels": {"channels": channels}}}
    assert heard(tmp_path, by_channel) == (TALK, ["ch_0", "ch_1"], TIMES)
    for index, item in enumerate(items):
        item["speaker_label"] = "spk_0" if index < 5 else "spk_1"
    assert heard(tmp_path, job) == (TALK, ["spk_0", "spk_1"], TIMES)


@pytest.mark.parametrize(
    "times",
    [
        {"start": 240, "end": 1840},
        {"start": 0.24, "end": 1.84, "confidence": 1},
        {"start": 1, "end": 3, "confidence": 1},
    ],
)
def test_times_of_an_unknown_unit_are_refused(tmp_path, times):
    with pytest.raises(PipelineError, match=r"unit.*Save the transcript as SRT"):
        heard(tmp_path, {"utterances": [{"text": "Is the hall free?", **times}]})


def test_a_speakers_hundredths_are_not_read_as_seconds(tmp_path):
    with pytest.raises(PipelineError, match="another unit"):
        heard(tmp_path, [{"speaker": "A", "text": "Is the hall free?", "start": 24, "end": 184}])


def test_chunks_that_come_again_with_speakers_keep_them(tmp_path):
    chunks = [{"timestamp": time, "text": text} for time, text in zip(TIMES, TALK, strict=True)]
    spoken = [chunk | {"speaker": speaker} for chunk, speaker in zip(chunks, "AB", strict=True)]
    assert heard(tmp_path, {"speakers": spoken, "chunks": chunks}) == (TALK, ["A", "B"], TIMES)
    assert heard(tmp_path, {"speakers": [], "chunks": chunks}) == (TALK, [None, None], TIMES)


def test_vosk_gives_words_and_times(tmp_path):
    words = [
        {"conf": 1.0, "end": 0.6, "start": 0.24, "word": "hello"},
        {"conf": 1, "end": 1, "start": 0.6, "word": "ann"},
    ]
    assert heard(tmp_path, {"result": words, "text": "hello ann"}) == (["hello ann"], [None], [(0.24, 1)])


def stanza(folder, words, chains):
    rows = enumerate(zip(words.split(), chains.split(), strict=True), 1)
    lines = ["\t".join([str(n), word, *"_______", f"coref_chains={chain}"]) for n, (word, chain) in rows]
    return save(folder, "a.conllu", "\n".join(lines).replace("coref_chains=_", "_") + "\n\n")


def test_stanzas_chains_are_clusters():
    path = FIXTURES / "misread" / "stanza-chains.conllu"
    assert clusters(path, strict=True) == [["Ruth", "She"], ["a lamp", "it"]]
    assert "coref_chains" not in str(pipeline.read(path)[0].sentences[0].meta)


def test_stanzas_mentions_may_nest(tmp_path):
    path = stanza(tmp_path, "her old lamp suits her", "unit-id0,start-repr-id1 middle-repr-id1 end-repr-id1 _ unit-id0")
    assert clusters(path, strict=True) == [["her old lamp"], ["her", "her"]]


def test_a_damaged_chain_is_a_fault(tmp_path):
    with pytest.warns(PipelineWarning, match="'first-id1' is no part of a chain"):
        assert clusters(stanza(tmp_path, "Ruth sang", "unit-id0 first-id1")) == [["Ruth"]]


def test_the_chains_of_two_texts_are_not_joined(tmp_path):
    with pytest.raises(PipelineError, match="# newdoc"):
        pipeline.read(stanza(tmp_path, "Ruth Tom", "unit-repr-id0 unit-repr-id0"))


def brat(folder, equivalences):
    save(folder, "a.txt", "Ruth bought a lamp. She likes it.")
    entities = "T1\tMention 0 4\tRuth\nT2\tMention 12 18\ta lamp\nT3\tMention 20 23\tShe\nT4\tMention 30 32\tit\n"
    return save(folder, "a.ann", equivalences + entities)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("*\tCoreference T4 T2\n*\tCoreference T1 T3\n", [["Ruth", "She"], ["a lamp", "it"]]),
        ("*\tEquiv T1 T2\n*\tEquiv T3 T4\n*\tEquiv T2 T3\n", [["Ruth", "a lamp", "She", "it"]]),
        ("*\tAlias T1 T3 T4\n", [["Ruth", "She", "it"]]),
    ],
)
def test_brats_equivalences_are_clusters(tmp_path, lines, expected):
    assert clusters(brat(tmp_path, lines), strict=True) == expected


def test_an_equivalence_of_another_kind_joins_no_clusters(tmp_path):
    with pytest.warns(PipelineWarning, match="equivalences of other kinds"):
        assert clusters(brat(tmp_path, "*\tCoref T1 T3\n*\tNear T1 T2\n")) == [["Ruth", "She"]]


def test_an_equivalence_with_an_unknown_entity_keeps_the_rest(tmp_path):
    with pytest.warns(PipelineWarning, match="T9, which is no entity"):
        assert clusters(brat(tmp_path, "*\tEquiv T1 T9 T3\n")) == [["Ruth", "She"]]


def test_ontogums_entities_may_have_names(tmp_path):
    assert clusters(FIXTURES / "saved" / "entity-names.conll", strict=True) == [["She"], ["Georgia", "it"]]
    rows = [
        "0\tSaint\t(event-1-Expo_2-B(place-2-Saint-Étienne%2C_Loire",
        "1\tÉtienne\tplace-2-Saint-Étienne%2C_Loire)",
        "2\tfair\tevent-1-Expo_2-B)",
        "3\tthere\t(place-2)",
    ]
    path = save(tmp_path, "a.conll", "\n".join(["# begin document a", *rows, "# end document\n"]))
    assert clusters(path, strict=True) == [["Saint Étienne fair"], ["Saint Étienne", "there"]]


SPOKEN = [
    [("Is", 0.24, 0.5), ("the", 0.5, 0.8), ("hall", 0.8, 1.2), ("free?", 1.2, 1.84)],
    [("It", 2.1, 2.4), ("is", 2.4, 2.6), ("free", 2.6, 3), ("on", 3, 3.3), ("Friday.", 3.3, 4.1)],
]


def words(entry, speakers=(0, 1)):
    return [entry(speaker, *word) for speaker in speakers for word in SPOKEN[speaker]]


def turns(entry):
    return [entry(who, " ".join(word[0] for word in said), *TIMES[who]) for who, said in enumerate(SPOKEN)]


def deepgram(*channels):
    def word(who, text, start, end):
        return {"word": text.lower().strip("?."), "start": start, "end": end, "speaker": who, "punctuated_word": text}

    paragraphs = {"paragraphs": [{"sentences": [{"text": "Is the hall free?", "start": 0.24, "end": 1.84}]}]}
    heard = [{"transcript": "", "words": words(word, speakers), "paragraphs": paragraphs} for speakers in channels]
    results = {"channels": [{"alternatives": [alternative]} for alternative in heard]}
    return {"metadata": {"transaction_key": "deprecated"}, "results": results}


def deepgram_utterance(who, text, start, end):
    return {"start": start, "end": end, "confidence": 0.9, "channel": 0, "transcript": text, "speaker": who}


def assemblyai_sentence(who, text, start, end):
    return {"text": text, "start": round(start * 1000), "end": round(end * 1000), "confidence": 0.9, "speaker": who}


def google(*lists):
    return {"results": [{"alternatives": [{"words": entries}]} for entries in lists]}


def google_v1(_, text, start, end):
    return {"startTime": f"{start}s", "endTime": f"{end}s", "word": text}


def google_v2(who, text, start, end):
    return {"startOffset": f"{start}s", "endOffset": f"{end}s", "word": text, "speakerLabel": str(who)}


def rev_ai(who, *_):
    elements = []
    for text, start, end in SPOKEN[who]:
        elements.append({"type": "text", "value": text.strip("?."), "ts": start, "end_ts": end})
        elements.append({"type": "punct", "value": text[-1] if text[-1] in "?." else " "})
    return {"speaker": who, "elements": elements}


def azure_batch(who, text, start, end):
    ticks = {"offsetInTicks": round(start * 1e7), "durationInTicks": round((end - start) * 1e7)}
    return {"channel": 0, "speaker": who, **ticks, "nBest": [{"lexical": text.lower(), "display": text}]}


def azure_fast(who, text, start, end):
    times = {"offsetMilliseconds": round(start * 1000), "durationMilliseconds": round((end - start) * 1000)}
    return {"speaker": who, **times, "text": text}


def speechmatics(who, text, start, end):
    return {"alternatives": [{"content": text, "speaker": str(who)}], "start_time": start, "end_time": end}


def elevenlabs(who, text, start, end):
    return {"text": text, "start": start, "end": end, "type": "word", "speaker_id": str(who), "logprob": 0}


RESPONSES = {
    "Deepgram": deepgram([0, 1]),
    "Deepgram by channel": deepgram([0], [1]),
    "Google 1": google(words(google_v1), words(lambda who, *word: google_v1(who, *word) | {"speakerTag": who})),
    "Google 2": {"done": True, "response": google(words(google_v2, [1]), words(google_v2, [0]))},
    "Deepgram's utterances": {"utterances": turns(deepgram_utterance)},
    "AssemblyAI's sentences": {"sentences": turns(assemblyai_sentence)},
    "Rev AI": {"monologues": turns(rev_ai)},
    "Azure batch": {"recognizedPhrases": turns(azure_batch)},
    "Azure fast": {"combinedPhrases": [{"text": "Is the hall free?"}], "phrases": turns(azure_fast)},
    "Speechmatics": {"format": "2.9", "results": words(speechmatics)},
    "ElevenLabs": {"language_probability": 0.98, "text": "Is the hall free?", "words": words(elevenlabs)},
}


@pytest.mark.parametrize("service", RESPONSES)
def test_other_services_give_words_speakers_and_times(tmp_path, service):
    assert heard(tmp_path, RESPONSES[service]) == (TALK, ["0", "1"], TIMES)


def test_google_may_leave_out_a_start_of_zero_or_all_times(tmp_path):
    entries = [{"endTime": {"nanos": 500_000_000}, "word": "She"}, google_v1(0, "left.", 0.5, 1)]
    assert heard(tmp_path, google(entries)) == (["She left ."], [None], [(0, 1)])
    untimed = {"results": [{"alternatives": [{"transcript": "She left."}], "resultEndTime": "1s"}]}
    assert heard(tmp_path, untimed) == (["She left ."], [None], [None])
