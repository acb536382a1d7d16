"""Fine-tuning on the labels of a corpus, which joins an encoder and heads."""
