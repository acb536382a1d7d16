"""One document at a time, in fp32, keeping each word's first piece in some layers. It drops the words that do not fit.

Usage: MODEL DOCUMENTS.json OUT.npz LAYER..., where each document is a list of words.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

name, documents, out, *layers = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModel.from_pretrained(name, dtype=torch.float32).eval()
limit = model.config.max_position_embeddings

vectors = []
for words in json.loads(Path(documents).read_text()):
    tokens = tokenizer(words, is_split_into_words=True, truncation=True, max_length=limit, return_tensors="pt")
    spans = [tokens.word_to_tokens(word) for word in range(len(words))]
    first_pieces = [span.start for span in spans if span]
    with torch.inference_mode():
        states = model(**tokens, output_hidden_states=True).hidden_states
    kept = [states[int(layer)][0, first_pieces] for layer in layers]
    vectors.append(torch.stack(kept, dim=1).numpy())  # [words, layers, width]
np.savez(out, *vectors)
