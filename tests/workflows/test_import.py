import runpy
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import pipeline
from features.video.sampling import draw_times
from pipeline import Cache, Document, PipelineError, PipelineWarning, Sentence
from storage.cache.items import segments_of
from tests.support.annotated import picture_recipes, recipes
from tests.support.caches import file_states, fill_cache
from tests.support.command import run, run_json
from tests.support.grids import cluster_in_this_process, write_grid
from tests.support.manual import ROOT

SMALL = {"hidden": 32, "learning_rate": 0.01, "batch_words": 60, "word_dropout": 0.1, "epochs": 8, "mention_epochs": 1}
NARROW = {"word_width": 16, "span_width": 16, "ensemble": 1, "mention_ensemble": 1, "dropout": 0.1}
DOCUMENTS = recipes(3)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def save(folder, arrays):
    folder.mkdir(parents=True, exist_ok=True)
    for id, array in arrays.items():
        np.save(folder / f"{id}.npy", array)
    return folder


def step_arrays(documents=DOCUMENTS, shape=(4, 6), seed=0):
    return {document.group: noise(*shape, seed=[seed, number]) for number, document in enumerate(documents)}


def word_table(documents, arrays):
    rows = [(document.id, index, word) for document in documents for index, word in enumerate(document.words)]
    table = pl.DataFrame(rows, schema=["doc_id", "word_index", "word"], orient="row")
    return table.with_columns(vector=np.concatenate(arrays))


@pytest.fixture
def load(tmp_path):
    """Import arrays, a table, or what lies at a path, into tmp_path/cache."""

    def load(vectors, documents=DOCUMENTS, name="own", **options):
        if isinstance(vectors, dict):
            vectors = save(tmp_path / "arrays", vectors)
        elif isinstance(vectors, pl.DataFrame):
            vectors.write_parquet(vectors := tmp_path / "words.parquet")
        return pipeline.import_vectors(documents, vectors=vectors, cache=tmp_path / "cache", name=name, **options)

    return load


@pytest.mark.parametrize(("shape", "dtype"), [((4, 7), "f4"), ((4, 3, 2), "f2"), ((4, 1), ">f8"), ((4, 2), "u1")])
def test_steps_come_back_as_the_same_numbers(load, tmp_path, shape, dtype):
    one_time = replace(DOCUMENTS[0], sentences=[replace(each, time=(0, 1)) for each in DOCUMENTS[0].sentences])
    no_time = replace(DOCUMENTS[1], video=None, sentences=[replace(each, time=None) for each in DOCUMENTS[1].sentences])
    documents = [one_time, no_time, DOCUMENTS[2]]
    arrays = {id: np.asfortranarray(abs(9 * array).astype(dtype)) for id, array in step_arrays(shape=shape).items()}
    report = load(arrays, documents)
    assert (report.visual.computed, report.failures) == (12, ())
    assert report.visual_set.rows_per_step * report.visual_set.encoder.width == np.prod(shape[1:])
    for document in documents:
        vectors, mask = Cache(tmp_path / "cache").segments(document)
        assert mask.all()
        assert np.array_equal(vectors, arrays[document.group].reshape(4, -1))
    table = pipeline.export(documents, cache=tmp_path / "cache", out=tmp_path / "out")["segments"].path
    assert np.array_equal(
        pl.read_parquet(table)["vector"].to_numpy(), np.concatenate([*arrays.values()]).reshape(12, -1)
    )


def test_a_segment_takes_five_frames_by_the_usual_sampling(load, tmp_path):
    fill_cache(tmp_path / "cache", DOCUMENTS, segment_vectors=lambda *_: np.ones(10), name="vit")
    arrays = step_arrays(shape=(40, 3))
    assert load(arrays, frame_rate=10).visual.computed == 12
    cache = Cache(tmp_path / "cache")
    for document in DOCUMENTS:
        rows = [[int(10 * time) for time in draw_times(segment, 0)] for segment in segments_of(document)]
        assert np.array_equal(cache.segments(document, "own")[0], arrays[document.video][rows].reshape(4, 15))
        assert cache.frame_times(document, "own") == (np.array(rows) / 10).tolist()
        assert (cache.segments(document, "vit")[0] == 1).all()


def test_a_segment_past_its_array_is_clamped_or_fails(load):
    arrays = step_arrays(shape=(7, 3)) | {DOCUMENTS[1].video: noise(5, 3)}
    with pytest.warns(PipelineWarning, match="3 of the segments end up to a second after"):
        [failure] = load(arrays, frame_rate=2).failures
    assert (failure.id, failure.end_s) == (DOCUMENTS[1].video, 4)
    assert "5 rows, at a --frame-rate of 2" in failure.reason


def test_words_come_back_as_the_same_numbers_from_rows_in_any_order(load, tmp_path, monkeypatch):
    monkeypatch.setattr("features.imported.parquet._BATCH_ROWS", 5)
    documents = [document for document, _ in picture_recipes(3)]
    arrays = [noise(len(document.words), 5, seed=number) for number, document in enumerate(documents)]
    table = word_table(documents, arrays)
    assert load(table.sample(fraction=1, shuffle=True, seed=0), documents).text.computed == 3
    assert all(map(np.array_equal, map(Cache(tmp_path / "cache").words, documents), arrays))
    exported = pipeline.export(documents, cache=tmp_path / "cache", out=tmp_path / "out")["words"].path
    assert pl.read_parquet(exported).equals(table)


def test_an_export_is_imported_whole(load, tmp_path):
    source = fill_cache(tmp_path / "source", DOCUMENTS, segment_vectors=lambda _, step: noise(5, 2, seed=step))
    pipeline.export(DOCUMENTS, cache=source, out=tmp_path / "out")
    assert load(tmp_path / "out").visual_set.rows_per_step == 5
    pipeline.export(DOCUMENTS, cache=tmp_path / "cache", out=tmp_path / "again")
    for name in ("words.parquet", "segments.parquet"):
        assert pl.read_parquet(tmp_path / "again" / name).equals(pl.read_parquet(tmp_path / "out" / name))
    shifted = replace(DOCUMENTS[0], sentences=[replace(each, time=(0, 1)) for each in DOCUMENTS[0].sentences])
    assert "other times" in load(tmp_path / "out/segments.parquet", [shifted], "other").failures[0].reason


def test_rounding_to_float32_is_announced(load):
    with pytest.warns(PipelineWarning, match="3 of the arrays were rounded"):
        load({id: array.astype("f8") / 3 for id, array in step_arrays().items()})


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "there is no recipe-0-0.npy"),
        (noise(5, 6), "has 5 rows, but 'recipe-0-0' has 4 sentences"),
        (noise(4, 7), "has 7 numbers, but the others have 6"),
        (noise(24), r"the shape \[24\]"),
        (noise(4, 0), r"the shape \[4, 0\]"),
        (np.where(np.arange(24).reshape(4, 6) == 13, np.nan, 1), "row 2 of .* has NaN"),
        (np.full((4, 6), 1e300), "too large for float32"),
        (np.full((4, 6), "a"), "not real numbers"),
        (np.full((4, 6), None), "holds Python objects"),
        (b"", "is cut short"),
        (b"1,2,3\n", "no .npy file"),
    ],
)
def test_a_bad_array_fails_alone_and_can_be_mended(load, tmp_path, content, reason):
    arrays, bad = step_arrays(), DOCUMENTS[0].video
    folder = save(tmp_path / "arrays", {id: array for id, array in arrays.items() if id != bad})
    if isinstance(content, bytes):
        (folder / f"{bad}.npy").write_bytes(content)
    elif content is not None:
        save(folder, {bad: content})
    report = load(folder)
    assert (report.visual.computed, report.visual.failed, {failure.id for failure in report.failures}) == (8, 4, {bad})
    assert pl.Series([report.failures[0].reason]).str.contains(reason).all(), report.failures[0].reason
    assert not Cache(tmp_path / "cache").segment_mask(DOCUMENTS[0]).any()
    mended = load(arrays)
    assert (mended.visual_set, mended.visual.computed, mended.failures) == (report.visual_set, 4, ())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda table: table[14:], "has this doc_id"),
        (lambda table: table[1:], "it has 14 words"),
        (lambda table: pl.concat([table, table[0]]), "comes twice"),
        (lambda table: pl.concat([table[0].with_columns(word=pl.lit("Take")), table[1:]]), "word 0 is 'take'"),
        (
            lambda table: pl.concat([table[0].with_columns(pl.col("vector").list.head(2)), table[1:]]),
            "differ in length",
        ),
        (lambda table: pl.concat([table[0].with_columns(pl.col("vector").shift()), table[1:]]), "are empty"),
        (lambda table: pl.concat([table[0].with_columns(pl.col("vector").list.shift()), table[1:]]), "NaN"),
    ],
)
def test_a_documents_bad_rows_fail_alone(load, change, reason):
    report = load(change(word_table(DOCUMENTS, [noise(42, 3)]).with_columns(pl.col("vector").arr.to_list())))
    assert (report.text.computed, [failure.id for failure in report.failures]) == (2, [DOCUMENTS[0].id])
    assert reason in report.failures[0].reason


def test_what_is_not_vectors_is_refused(load, tmp_path):
    table = word_table(DOCUMENTS, [noise(42, 3)])
    (tmp_path / "text.parquet").write_text("doc_id,vector\n")
    for vectors, options, message in [
        (tmp_path / "typo", {}, "does not exist"),
        ({}, {}, "holds no \\*.npy file"),
        (tmp_path / "text.parquet", {}, "cannot be read as a Parquet table"),
        (table.drop("word_index"), {}, "It needs doc_id, vector"),
        (table.with_columns(vector=1.0), {}, "a list of numbers"),
        (table, {"frame_rate": 2}, "Leave out --frame-rate"),
        (step_arrays(), {"frame_rate": 0}, "above 0"),
        (step_arrays(), {"name": "none"}, "cannot name"),
    ]:
        with pytest.raises(PipelineError, match=message):
            load(vectors, **options)
    assert not (tmp_path / "cache").exists()


def test_a_run_in_which_all_fails_takes_no_name(load):
    arrays = step_arrays(shape=(8, 3))
    assert "--frame-rate if the rows are frames" in load(arrays).failures[0].reason
    assert load(arrays, frame_rate=2).visual.computed == 12


def test_the_numbers_are_the_identity_and_never_mix(load, tmp_path):
    first = load(step_arrays(), DOCUMENTS[:1]).visual_set
    elsewhere = save(tmp_path / "copy/deep", {id: array.astype("f8") for id, array in step_arrays().items()}).parent
    assert pipeline.import_vectors(DOCUMENTS, vectors=elsewhere, cache=tmp_path / "b", name="b").visual_set == first
    assert load(elsewhere).visual.computed == 8
    before = file_states(tmp_path / "cache")
    assert load(elsewhere).visual.cached == 12
    with pytest.raises(PipelineError, match=r"other numbers for recipe-0-2\.\nChoose another --name"):
        load({DOCUMENTS[2].video: noise(4, 6)})
    others = recipes(2, seed=1)
    with pytest.raises(PipelineError, match="none of these ids"):
        load(save(tmp_path / "others", step_arrays(others, seed=1)), others)
    with pytest.raises(PipelineError, match="other settings"):
        load(elsewhere, frame_rate=1)
    assert file_states(tmp_path / "cache") == before
    assert load(tmp_path / "arrays", name="changed").visual_set != first
    assert load(save(elsewhere / "more", step_arrays(others, seed=1)).parent, others).visual_set == first


def test_ids_are_never_paths_and_names_may_have_an_ending(load, tmp_path):
    np.save(tmp_path / "outside.npy", noise(1, 2))
    documents = [Document(id, ["a"], [Sentence(0, 1)]) for id in ("../outside", str(tmp_path / "outside"), "-a_b")]
    folder = save(tmp_path / "arrays/training", {"-a_b_resnet": noise(1, 2), "-a_b_bn": noise(1, 3)}).parent
    assert f"--vectors '{folder}/*_resnet.npy'" in load(folder, documents).failures[0].reason
    report = load(folder / "*_resnet.npy", documents)
    assert (report.visual.computed, report.visual.failed, report.visual_set.encoder.width) == (1, 2, 2)


def test_the_command_names_what_failed(tmp_path):
    pipeline.write(DOCUMENTS, tmp_path / "corpus.jsonl")
    save(tmp_path / "arrays", step_arrays(DOCUMENTS[:2], shape=(8, 3)))
    arguments = ["import", "corpus.jsonl", "--vectors", "arrays", "--cache", "cache", "--name", "n", "--frame-rate", 2]
    done = run(*arguments, cwd=tmp_path, status=3)
    assert "8 segments imported, 0 cached, 4 failed" in done.stdout
    assert "recipe-0-2" in done.stderr
    assert run_json(*arguments, cwd=tmp_path, status=3)["visual"] == {"computed": 0, "cached": 8, "failed": 4}


@pytest.mark.parametrize(
    ("rows", "preset", "settings"),
    [("steps", None, NARROW), ("frames", "chop-and-change", {"spans": "gold"}), ("words", None, NARROW)],
)
def test_arrays_that_give_the_answer_away_score_far_above_noise(load, tmp_path, rows, preset, settings):
    made = [*picture_recipes(200), *picture_recipes(30, seed=1)]
    documents, cache = [document for document, _ in made], tmp_path / "cache"
    answers = [np.eye(4, dtype="f4")[colours].repeat(4, axis=1) for _, colours in made]
    if rows != "words":
        fill_cache(cache, documents)

    def link_f1(name, arrays):
        if rows == "words":
            words = [np.hstack([each.repeat([4, 4, 4, 3], axis=0), np.eye(15, dtype="f4")]) for each in arrays]
            load(word_table(documents, words), documents, name)
        else:
            rate = 3 if rows == "frames" else None
            by_id = {
                document.video: each.repeat(rate or 1, 0) for document, each in zip(documents, arrays, strict=True)
            }
            load(by_id, documents, name, frame_rate=rate)
        chosen = {"text_features" if rows == "words" else "visual_features": name}
        model = pipeline.train(documents[:200], cache=cache, preset=preset, settings=SMALL | settings, **chosen)
        predicted = model.predict(documents[200:], cache=cache, gold_mentions=True)
        return pipeline.score(documents[200:], predicted).to_json()["links"]["f1"]

    assert link_f1("answers", answers) >= 0.9
    assert link_f1("noise", noise(230, 4, 16)) <= 0.6


def test_a_model_says_when_its_imported_vectors_are_missing(load, tmp_path):
    documents, cache = recipes(8), tmp_path / "cache"
    load(word_table(documents[:6], [noise(84, 4)]), documents[:6])
    load(step_arrays(documents[:5]), documents[:5])
    settings = SMALL | NARROW | {"epochs": 1, "channel": "product"}  # With attention, it would drop the noise.
    pipeline.train(documents[:5], cache=cache, out=tmp_path / "model", settings=settings)
    model = pipeline.load(tmp_path / "model")
    for options in ({}, {"cache": cache}, {"cache": tmp_path / "other"}):
        with pytest.raises(PipelineError, match=r"`pipeline import .* imported as 'own'"):
            model.predict(documents[6:], **options)
    with pytest.warns(PipelineWarning, match="steps without video.*`pipeline import"):
        model.predict(documents[5], cache=cache)


def test_a_step_may_have_no_vector(load, tmp_path):
    documents, cache = recipes(8), tmp_path / "cache"
    fill_cache(cache, documents)
    rows = [(document.id, step, noise(6).tolist()) for document in documents[1:] for step in (0, 2)]
    rows += [(document.id, 1, None) for document in documents]
    table = pl.DataFrame(rows, schema=["doc_id", "sentence_index", "vector"], orient="row")
    table.write_parquet(tmp_path / "segments.parquet")
    with pytest.warns(PipelineWarning, match="1 of 8 documents .recipe-0-0. have no row"):
        report = pipeline.import_vectors(documents, vectors=tmp_path / "segments.parquet", cache=cache, name="speech")
    assert (report.visual.computed, report.failures) == (14, ())

    settings = SMALL | {"epochs": 1, "mention_epochs": 1}
    model = pipeline.train(documents[:6], dev=documents[6:], cache=cache, preset="chop-and-change", settings=settings)
    assert (model.record.origin.visual_name, model.record.origin.video_coverage) == ("speech", (14, 32))
    with warnings.catch_warnings():
        warnings.simplefilter("error", PipelineWarning)
        predicted = model.predict(documents[:2], cache=cache)
    assert [document.source["video_coverage"] for document in predicted] == [[0, 4], [2, 4]]
    with pytest.raises(PipelineError, match="lack video"):  # The dev data was never imported.
        pipeline.train(documents[1:], dev=documents[:1], cache=cache)


def test_a_grid_compares_imported_sets(load, tmp_path):
    documents = recipes(8)
    fill_cache(tmp_path / "cache", documents)
    load(step_arrays(documents), documents, "flat")
    load(step_arrays(documents, (4, 2, 3)), documents, "pairs")
    pipeline.write(documents[:6], tmp_path / "train.jsonl")
    pipeline.write(documents[6:], tmp_path / "test.jsonl")
    grid = write_grid(tmp_path, 'test = "test.jsonl"\nseeds = [0]\n[axes]\nvisual_features = ["flat", "pairs"]')
    with cluster_in_this_process() as client:
        report = pipeline.ablate(grid, scheduler=client).to_json()
    assert (report["cells"]["trained"], report["failures"]) == (2, [])


def test_the_example_learns_without_an_encoder(tmp_path):
    main = runpy.run_path(str(ROOT / "examples/own_vectors.py"))["main"]
    assert main(recipes(60), recipes(10, seed=1), tmp_path, **SMALL | NARROW | {"mention_epochs": 6})["f1"] > 0.8


def test_each_step_of_a_missing_array_is_counted_although_they_share_a_time(load):
    one_time = replace(DOCUMENTS[0], sentences=[replace(each, time=(0, 1)) for each in DOCUMENTS[0].sentences])
    counts = load(step_arrays(DOCUMENTS[1:]), [one_time, *DOCUMENTS[1:]]).visual
    assert (counts.computed, counts.failed) == (8, 4)


def test_an_array_of_no_document_is_named(load):
    with pytest.warns(PipelineWarning, match=r"Not imported: 1 \(.?stray.?\)"):
        assert not load(step_arrays() | {"stray": noise(4, 6)}).failures
