"""Trains an encoder's tokenizer and makes a masked-language-model batch with it."""

import tempfile
from pathlib import Path

import numpy as np

import tokmill

IGNORED = -100  # The label that the loss skips.
texts = [
    "The tide comes in twice a day, and the boats rise with it.",
    "At low tide the boats rest on the sand.",
    "The mill turns while the water runs out to the sea.",
]
with tempfile.TemporaryDirectory() as folder:
    corpus = Path(folder, "corpus.txt")
    corpus.write_text("\n".join(texts))
    tok = tokmill.train(corpus, recipe="encoder", vocab_size=400, show_progress=False)
pad_id, mask_id = tok.token_to_id("[PAD]"), tok.token_to_id("[MASK]")

batch = tok.encode_arrays(texts, truncation=32, padding={"pad_id": pad_id})
ids = batch["input_ids"]
is_special = np.isin(ids, list(tok.get_added_tokens_decoder()))
masked = ~is_special & (np.random.default_rng(0).random(ids.shape) < 0.15)
batch["labels"] = np.where(masked, ids, IGNORED)
batch["input_ids"] = np.where(masked, mask_id, ids)

for row, labels in zip(batch["input_ids"], batch["labels"], strict=True):
    answers = [tok.decode([label]) for label in labels if label != IGNORED]
    print(tok.decode(row, skip_special_tokens=False), answers, sep="\t")
