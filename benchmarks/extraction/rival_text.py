"""The plain text script: one document at a time, in fp32, keeping each word's first sub-token in some layers.

Usage: rival_text.py MODEL DOCUMENTS.json OUT.npz LAYER... It drops the words that do not fit the model.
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
    first = [span.start for word in range(len(words)) if (span := tokens.word_to_tokens(word))]
    with torch.inference_mode():
        states = model(**tokens, output_hidden_states=True).hidden_states
    vectors.append(torch.stack([states[int(layer)][0, first] for layer in layers], dim=1).numpy())
np.savez(out, *vectors)
