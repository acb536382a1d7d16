"""A program that uses torch itself, forks, starts threads, and calls a model in each. It prints what it got as JSON.

The tests run it in a new interpreter with torch's default threads, since one thread hides the faults.
"""

import json
import multiprocessing
import os
import pickle
import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import spacy
import torch
import transformers.models.bert.modeling_bert  # noqa: F401 - what a library does as it is imported is not our doing

TEXTS = [
    "Ann: Maria wrote the report.\nBo: Did she like it?",
    "Ann: I lost my keys at the station, and Tom found them.\nBo: Did he bring them to you?",
    "Ann: The dog barked.\nBo: It wants its dinner.",
]
PROSE = ["Maria wrote the report. She didn't like it.", "The dog barked. It wants its dinner."]
HUNG_AFTER_S = 300


def in_forked_child(work):
    global _work  # The child inherits it, so it need not be pickled.
    _work = work
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(_do_work).get(HUNG_AFTER_S)


def _do_work():
    return _work()


def in_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def resolved(model, text):
    document = model.resolve(text)
    return [document.clusters, [(mention.start, mention.end, mention.probability) for mention in document.mentions]]


def load_and_resolve():
    import pipeline

    model = pipeline.load("dialogue", device="cpu")
    return [resolved(model, text) for text in TEXTS]


def global_state():
    return {
        "torch's random state": hash(torch.get_rng_state().numpy().tobytes()),
        "other random states": [hash(random.getstate()), hash(np.random.get_state()[1].tobytes())],
        "torch's threads": [torch.get_num_threads(), in_new_thread(torch.get_num_threads)],
        "gradients": [torch.is_grad_enabled(), torch.is_inference_mode_enabled()],
        "numbers": [str(torch.get_default_dtype()), torch.get_float32_matmul_precision()],
        "TF32": [torch.backends.cuda.matmul.fp32_precision, torch.backends.cudnn.fp32_precision],
        "denormals": float(torch.tensor(1e-39) * 1),
        "environment": dict(os.environ),
        "signals": [repr(signal.getsignal(number)) for number in (signal.SIGINT, signal.SIGTERM)],
        "threads": [thread.name for thread in threading.enumerate() if not thread.daemon],
    }


def spacy_clusters(nlp, processes):
    docs = nlp.pipe(PROSE, n_process=processes, batch_size=1)
    return [[[span.text for span in spans] for spans in doc.spans.values()] for doc in docs]


def main():
    torch.ones(1 << 22).exp()  # OpenMP now has its team.
    results = {"a child that imports us itself": in_forked_child(load_and_resolve)}

    import pipeline

    results["state before"] = global_state()
    model = pipeline.load("dialogue", device="cpu")
    with ThreadPoolExecutor(4) as pool:  # Their calls are the model's first, so all of them find no encoder loaded.
        results["threads"] = list(pool.map(lambda text: resolved(model, text), TEXTS * 3))
    results["alone"] = [resolved(model, text) for text in TEXTS]
    results["state after"] = global_state()
    results["a child that inherits the model"] = in_forked_child(lambda: [resolved(model, text) for text in TEXTS])
    results["a child that copies the model"] = in_forked_child(
        lambda: resolved(pickle.loads(pickle.dumps(model)), TEXTS[0])
    )

    nlp = spacy.blank("en")
    nlp.add_pipe("anaphora", config={"device": "cpu"})
    results["spaCy alone"] = spacy_clusters(nlp, 1)
    results["spaCy in two processes"] = spacy_clusters(nlp, 2)
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
