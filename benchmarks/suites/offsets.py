from benchmarks.corpus import batches, documents, utf8_size
from benchmarks.engines import Engine
from benchmarks.suites.base import GREETING, Cell, Meter, Suite, Task

PASSAGE_CHARACTERS = 2000
BATCH_BYTES = 1_000_000


class Offsets(Suite):
    """Ids with offsets: `encode_arrays(offsets=True)` beside the reference's `encode_batch`.
    Arrays are padded to their longest row, so both get documents cut into passages of up to 2,000
    characters, in batches of 1 MB."""

    cells = (Cell("gpt2", megabytes=16), Cell("bert-base-uncased", megabytes=16))
    needs = "encode_offsets"
    always_times_reference = True

    def run(self, engine: Engine, task: Task, meter: Meter) -> None:
        engine.encode_offsets([GREETING])
        passages = (
            document[start : start + PASSAGE_CHARACTERS]
            for document in documents(task.corpus, task.megabytes)
            for start in range(0, len(document), PASSAGE_CHARACTERS)
        )
        for texts in batches(passages, BATCH_BYTES):
            for ids_and_offsets in engine.offset_rows(meter.time(engine.encode_offsets, texts)):
                meter.check_ids(ids_and_offsets)
            meter.bytes += sum(map(utf8_size, texts))
