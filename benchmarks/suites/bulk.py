from benchmarks.corpus import batches, documents, utf8_size
from benchmarks.engines import Engine
from benchmarks.suites.base import GREETING, Cell, Meter, Suite, Task

BYTE_LEVEL = ("gpt2", "llama3", "qwen", "o200k", "deepseek")
OTHERS = ("encoder-32k", "o200k-digit-lookahead", "mistral-7b", "bert-base-uncased", "t5-small")
CORPORA = ("prose", "code", "world", "cjk")


class Bulk(Suite):
    """Texts to ids: one pass over a corpus, in batches of about 8 MB of Python strings."""

    cells = (
        *(Cell(tokenizer, corpus) for tokenizer in BYTE_LEVEL for corpus in CORPORA),
        *map(Cell, OTHERS),
        Cell("gpt2", cores=2),
        Cell("llama3", cores=2),
    )

    def run(self, engine: Engine, task: Task, meter: Meter) -> None:
        engine.encode_batch([GREETING])  # Some engines import an array library on this call.
        for texts in batches(documents(task.corpus, task.megabytes)):
            meter.check(engine.id_buffers(meter.time(engine.encode_batch, texts)))
            meter.bytes += sum(map(utf8_size, texts))
