"""Does what the cook says help to link a recipe's steps? python speech_channel.py RECIPES CAPTIONS SPEECH FOLDER

CAPTIONS is YouCook2's annotation file. SPEECH is a JSON object with the sentences that are said in each of its
segments, under keys such as `GLd3aX16zBg_0`. A grid compares text alone, speech, and the same speech shuffled.
"""

import json
import sys
from pathlib import Path

import polars as pl

import pipeline

TEXT_ENCODER = "google-bert/bert-base-uncased"
SPEECH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
GRID = """
cache = "cache"
train = "recipes.jsonl"
folds = 3
seeds = [0, 1, 2]
gold_mentions = true
settings = { mention_ensemble = 1, mention_epochs = 1 }
rows = [
    { name = "text alone", visual_features = "none" },
    { name = "speech", visual_features = "speech" },
    { name = "shuffled speech", visual_features = "speech", control = "shuffled" },
]
"""


def speech_by_step(recipes, captions, speech):
    """The words that are said during each step, by (recipe's id, step's index). A silent step is left out."""
    said = json.loads(Path(speech).read_text(encoding="utf-8"))
    segments_of = {video.video: video.sentences for video in pipeline.read(captions)}
    by_step = {}
    for recipe in recipes:
        for index, step in enumerate(recipe.sentences):
            sentences = []
            for number, segment in enumerate(segments_of.get(recipe.video, ())):
                if overlap(step.time, segment.time):
                    sentences += said.get(f"{recipe.video}_{number}", [])
            words = tuple(" ".join(sentences).split())
            if words:
                by_step[recipe.id, index] = words
    return by_step


def overlap(first, second):
    return bool(first and second) and first[0] < second[1] and second[0] < first[1]


def speech_table(by_step, cache, encoder, **options):
    """A row for each step with speech, whose vector is the mean of those of its words."""
    passages = {}
    for words in dict.fromkeys(by_step.values()):
        passages[words] = pipeline.Document(f"speech-{len(passages)}", words, [pipeline.Sentence(0, len(words))])
    pipeline.extract(list(passages.values()), cache=cache, text_model=encoder, **options)
    vectors = pipeline.Cache(cache)
    rows = [(id, index, vectors.words(passages[words]).mean(0).tolist()) for (id, index), words in by_step.items()]
    schema = {"doc_id": pl.String, "sentence_index": pl.Int64, "vector": pl.List(pl.Float32)}
    return pl.DataFrame(rows, schema=schema, orient="row")


def main(recipes, captions, speech, folder, *, encoder=SPEECH_ENCODER, text_model=TEXT_ENCODER, grid=GRID, **options):
    recipes, folder, cache = pipeline.read(recipes), Path(folder), Path(folder, "cache")
    pipeline.write(recipes, folder / "recipes.jsonl")
    pipeline.extract(recipes, cache=cache, text_model=text_model, **options)

    table = speech_table(speech_by_step(recipes, captions, speech), folder / "speech-cache", encoder, **options)
    table.write_parquet(folder / "segments.parquet")
    report = pipeline.import_vectors(recipes, vectors=folder / "segments.parquet", cache=cache, name="speech")
    assert not report.failures, report.failures

    (folder / "speech.toml").write_text(grid, encoding="utf-8")
    return pipeline.ablate(folder / "speech.toml", **options)


if __name__ == "__main__":
    print((main(*sys.argv[1:]).out / "results.md").read_text(encoding="utf-8"))
