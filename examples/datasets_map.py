"""Tokenizes a dataset in two processes, through transformers. Needs datasets and transformers."""

import tempfile
from pathlib import Path

from datasets import Dataset
from transformers import AutoTokenizer

import tokmill


def tokenize(batch, tokenizer):
    return tokenizer(batch["text"], truncation=True, max_length=32)


if __name__ == "__main__":
    texts = [f"High tide number {number} comes at noon." for number in range(1000)]
    with tempfile.TemporaryDirectory() as folder:
        corpus, output = Path(folder, "corpus.txt"), Path(folder, "tokenizer")
        corpus.write_text("\n".join(texts))
        tokmill.train(corpus, recipe="encoder", vocab_size=400, output=output, show_progress=False)
        tokenizer = tokmill.accelerate(AutoTokenizer.from_pretrained(output))

    dataset = Dataset.from_dict({"text": texts}).map(
        tokenize, batched=True, num_proc=2, fn_kwargs={"tokenizer": tokenizer}
    )
    print(len(dataset), "rows")
    print(tokenizer.decode(dataset[-1]["input_ids"], skip_special_tokens=True).strip())
