import bz2
import gzip
import io
import json
import lzma
import os
import random
import sys
import tracemalloc

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from support.sanitizers import too_slow_sanitized
from tokmill import errors
from tokmill._inputs import streams
from tokmill._inputs.readers import reading
from tokmill._inputs.records import ReadOptions
from tokmill._inputs.sources import find_sources
from tokmill._inputs.units import Unit, divide, read_unit
from tokmill._inputs.weights import find_files

DOCUMENTS = ["one\r\ntwo\n", "", "señor 中文 😀", "long " * 1200, '"\\']
LINES = "".join(json.dumps({"id": 1, "text": d}, ensure_ascii=False) + "\n" for d in DOCUMENTS)
RECORDS = [{"id": 1, "text": text} for text in DOCUMENTS]
CLEAN = LINES.encode()


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def arrow(writer):
    file, table = io.BytesIO(), pa.Table.from_pylist(RECORDS)
    with writer(file, table.schema) as written:
        written.write_table(table, 2)
    return file.getvalue()


def read_texts(inputs, progress=None, **options):
    chosen = ReadOptions(**options)
    with reading(find_files(inputs, chosen), chosen, progress) as batches:
        yield from (batch.texts() for batch in batches)


def read(inputs, **options):
    return [text for batch in read_texts(inputs, **options) for text in batch]


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
        return name

    return save


@pytest.fixture(params=[3, 1 << 21])
def any_chunks(request, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", request.param)


SAVED = {
    "clean.jsonl": CLEAN,
    "no-suffix": CLEAN,
    "cr.jsonl": CLEAN.replace(b"\n", b"\r"),
    "array.json": json.dumps(RECORDS).encode(),
    "array-without-suffix": json.dumps(RECORDS, indent=2, ensure_ascii=False).encode(),
    "array.jsonl.gz": gzip.compress(json.dumps(RECORDS, indent="\t").encode("utf-16")),
    "strings.json": json.dumps(DOCUMENTS).encode("utf-8-sig"),
    "indented.json": "".join(json.dumps(record, indent=1) for record in RECORDS).encode(),
    "streams.jsonl.xz": lzma.compress(CLEAN[:50]) + lzma.compress(CLEAN[50:]),
    "streams.jsonl.bz2": bz2.compress(CLEAN[:50]) + bz2.compress(CLEAN[50:]),
    "stream.arrow": arrow(pa.ipc.new_stream),
    "file.feather": arrow(pa.ipc.new_file),
    "packed.arrow.gz": gzip.compress(arrow(pa.ipc.new_stream)),
    "binary.parquet": parquet({"text": [text.encode() for text in DOCUMENTS]}),
    "joined-boms.jsonl": LINES.replace('{"id"', '\ufeff{"id"').encode(),
    "crlf.jsonl": CLEAN.replace(b"\n", b"\r\n"),
    "blank-lines.json": b"\n" + CLEAN.replace(b"\n", b"\n \r\n\n"),
    "no-final-newline.jsonl": CLEAN[:-1],
    "utf16.jsonl": LINES.encode("utf-16"),
    "utf16be.jsonl.gz": gzip.compress(("\ufeff" + LINES).encode("utf-16-be")),
    "utf32.JSONL": LINES.encode("utf-32"),
    "members.jsonl.gz": gzip.compress(CLEAN[:50]) + gzip.compress(CLEAN[50:]),
    "frames.jsonl.zst": zstandard.compress(CLEAN[:50]) + zstandard.compress(CLEAN[50:]),
    "skippable.zst": b"\x50\x2a\x4d\x18\1\0\0\0." + zstandard.compress(CLEAN),
    "unpacked.jsonl.gz": CLEAN,
    "groups.parquet": parquet({"id": range(5), "text": DOCUMENTS}, row_group_size=2),
    "dictionary.pq": parquet({"text": pa.array(DOCUMENTS).dictionary_encode()}),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_documents(save, any_chunks, name):
    calls = []
    assert read([save(name, SAVED[name])] * 2, progress=lambda *c: calls.append(c)) == DOCUMENTS * 2
    assert calls == sorted(calls)
    assert calls[-1] == (2 * len(SAVED[name]),) * 2


@pytest.mark.parametrize(
    ("options", "data", "documents"),
    [
        ({}, "\ufeffa\r\n\nb\n", ["a\r\n\nb\n"]),
        ({"documents": "line"}, "\ufeffa\r\n \n\n b\rc \nd", ["a", " b\rc ", "d"]),
        ({"documents": "raw-line"}, "a\r\n\nb", ["a\r\n", "\n", "b"]),
        ({"separator": "\n\n"}, "a\r\nb\r\n\r\nc\n\n\nd\n", ["a\r\nb", "c", "d"]),
        ({"separator": "<s>"}, "<s>a<s\n<s>\nb<s><s>", ["a<s", "b"]),
        ({}, '{"text": "a"}\n', ['{"text": "a"}\n']),
    ],
)
def test_documents_in_text(save, any_chunks, options, data, documents):
    assert read(save("a.txt", data.encode()), **options) == documents


REFUSED = [
    ("a.jsonl", CLEAN + b'{"id":1,"body":"a"}', "line 6 has no field 'text'.*'body'"),
    ("a.jsonl", CLEAN + b'{"text":"a\xff"}', r"line 6 is not valid UTF-8 \(byte 11"),
    ("a.jsonl", CLEAN + b'{"text":"\\ud800"}', "line 6 has a lone surrogate"),
    ("a.jsonl", CLEAN + b'{"text":null}', "line 6 has null"),
    ("a.jsonl", CLEAN + b'{"text":[]}', "line 6 .* not a string"),
    ("a.jsonl", CLEAN[:-4], "line 5 ends inside"),
    ("a.jsonl", CLEAN.replace(b"\n", b""), "line 1 goes on after"),
    ("a.jsonl", b"<!DOCTYPE html>", "web page"),
    ("a.jsonl", b"\n\n", "corpus is empty"),
    ("a.txt", b"", "corpus is empty"),
    ("a.txt", b"a\nb\n\xe9\n", "line 3 is not valid UTF-8"),
    ("a.txt", "a\nb".encode("utf-16")[:-1], "not valid UTF-16"),
    ("a.txt", "some text".encode("utf-16-le"), "UTF-16 without"),
    ("a.gz", gzip.compress(CLEAN)[:-3], "gzip data is truncated"),
    ("a.gz", gzip.compress(CLEAN)[:-8] + b"12345678", "gzip data is damaged"),
    ("a.zst", zstandard.compress(CLEAN)[:-3], "zstd data is truncated"),
    ("a.zst", zstandard.compress(CLEAN) + b"more bytes", "zstd data is damaged"),
    ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ("a.xz", lzma.compress(CLEAN)[:-3], "lzma data is truncated"),
    ("a.bz2", bz2.compress(CLEAN) + b"BZh9" + bytes(99_999), "bz2 data is damaged"),
    ("a.bz2", bz2.compress(CLEAN) + bz2.compress(CLEAN)[1:], "bz2 data is damaged"),
    ("a.xz", lzma.compress(CLEAN) + lzma.compress(CLEAN).replace(b"XZ", b"xz"), "is damaged"),
    ("a.json", json.dumps(RECORDS, indent=1).encode()[:-2], "line 21 ends inside the array"),
    ("a.json", b'[\n{"text": "a"},\n{"text" "b"}]', "line 3 is not valid JSON"),
    ("a.json", b'[\n{"text": "a"},\n{"text": "\xff"}]', "line 3 is not valid UTF-8"),
    ("a.json", b'[\n{"text": "a"},\n\n7 ]', "line 4 is not a JSON object"),
    ("a.json", b"[" * 100_000, "nested too deeply"),
    ("a.json", b'{"data": [{"text": "a"}]}', "one record for each document"),
    ("a.arrow", arrow(pa.ipc.new_stream)[:-99], "truncated or damaged"),
    ("a.feather", arrow(pa.ipc.new_file)[:-9], "truncated or damaged"),
    ("a.gz", gzip.compress(arrow(pa.ipc.new_file)), "cannot be read compressed"),
    ("a.arrow", b"some text", "not in the Arrow format"),
    ("a.xlsx", b"PK\3\4....[Content_Types].xml", "spreadsheet.*CSV"),
    ("a.parquet", parquet({"text": [b"a", b"\xe9"]}), "row 2 is not valid UTF-8"),
    ("a.parquet", b"", "not in the Parquet format"),
    ("a.parquet", parquet({"text": ["a"]})[:-9], "truncated or damaged"),
    ("a.parquet", parquet({"body": ["a"]}), "no field 'text'.*'body'"),
    ("a.parquet", parquet({"text": [1]}), "holds int64"),
    ("a.parquet", parquet({"text": ["a", "b", None]}, row_group_size=2), "row 3 has null"),
    ("a.parquet", parquet({"text": pa.array([b"a", b"\xff"]).view(pa.string())}), "row 2 .* UTF-8"),
]


@pytest.mark.parametrize(("name", "data", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_a_message_names_the_file_and_cause(save, any_chunks, name, data, message):
    with pytest.raises(errors.InputError, match=f"^{name}: .*{message}"):
        read(save(name, data))


def test_lines_that_end_with_cr_are_not_taken_for_one(save):
    with pytest.raises(errors.InputError, match="CR alone"):
        read(save("a.txt", CLEAN.replace(b"\n", b"\r")), documents="line")


def test_bad_records_can_be_skipped(save, any_chunks):
    bad = []
    path = save("a.jsonl", b'{"text":"a"}\n\noops\n{"text":"b"}\n{}')
    batches = read_unit(Unit(*find_sources([path])), ReadOptions(), bad.append)
    assert [text for batch in batches for text in batch.texts()] == ["a", "b"]
    assert [(record.line, record.raw) for record in bad] == [(3, b"oops"), (5, b"{}")]


def read_units(path, options, unit_bytes):
    units, bad = divide(*find_sources([path]), options, unit_bytes), []
    batches = [batch for unit in units for batch in read_unit(unit, options, bad.append)]
    texts = [text for batch in batches for text in batch.texts()]
    return len(units), texts, [(record.line, record.raw) for record in bad]


@pytest.mark.parametrize(
    ("name", "options", "is_divided"),
    [
        ("a.jsonl", {}, True),
        ("a.txt", {"documents": "line"}, True),
        ("a.txt", {"documents": "raw-line"}, True),
        ("a.txt", {"separator": "\n\n"}, True),
        ("a.txt", {"separator": "-\n"}, True),
        ("a.txt", {"separator": "--"}, False),
        ("a.txt", {}, False),
    ],
)
def test_units_add_up_to_the_file(save, name, options, is_divided):
    rng, options = random.Random(0), ReadOptions(**options)
    pieces = [b"\n", b"\n", b"\r\n", b"\r", b"-", b"-", b'{"text":"a"}', b"\xff", b"\xef\xbb\xbf"]
    for _ in range(20):
        save(name, b"\xef\xbb\xbf" + b"".join(rng.choices(pieces, k=400)))
        count, *divided = read_units(name, options, rng.randint(1, 30))
        assert (count > 1) == is_divided
        assert read_units(name, options, 10**6) == (1, *divided)


def test_parquet_is_divided_by_row_groups_and_gzip_not_at_all(save):
    save("a.parquet", parquet({"text": ["a", "b", "c", None, "e"]}, row_group_size=2))
    assert read_units("a.parquet", ReadOptions(), 1) == (3, ["a", "b", "c", "e"], [(4, b"")])
    assert read_units(save("a.gz", gzip.compress(CLEAN)), ReadOptions(), 1) == (1, DOCUMENTS, [])


@pytest.mark.parametrize("as_url", [False, True])
def test_folders_and_globs_are_sorted_without_hidden_files(save, tmp_path, as_url):
    for name in ("d/b.txt", "d/a/z.txt", "d/a.md", "d/.hidden", "d/.git/c.txt", "d/[x].txt"):
        save(name, name.encode())
    root = f"file://{tmp_path}/" if as_url else ""
    everything = ["d/[x].txt", "d/a/z.txt", "d/a.md", "d/b.txt"]
    assert read(root + "d") == read(root + "d/**") == everything
    assert read([root + "d/b*", root + "d/[x].txt"]) == ["d/b.txt", "d/[x].txt"]
    assert len(list(read_texts(root + "d"))) == 1
    (input_file,) = find_sources([root + "d/a.md"])
    assert input_file.size == 6
    assert input_file.modified_ns == pytest.approx(os.stat("d/a.md").st_mtime_ns, abs=10**4)
    for missing in ("e", "d/*.jsonl"):
        with pytest.raises(errors.MissingFileError):
            read(root + missing)


def test_a_link_to_a_parent_folder_is_not_followed(save):
    save("d/a.txt", b"a")
    os.symlink(".", "d/loop")
    assert read("d") == ["a"]


def test_standard_input_and_remote_files(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN))))
    fsspec.filesystem("memory").pipe("/corpus/a.parquet", SAVED["groups.parquet"])
    assert read(["-", "memory://corpus"]) == DOCUMENTS * 2


@pytest.mark.parametrize(
    ("name", "module", "package"),
    [("groups.parquet", "pyarrow.parquet", "pyarrow")],
)
def test_a_missing_extra_gives_its_command(save, monkeypatch, name, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(errors.MissingExtraError, match=f"^{name}: .*pip install {package}$"):
        read(save(name, SAVED[name]))


@pytest.mark.parametrize(
    "options",
    [{"documents": "page"}, {"separator": ""}, {"documents": "line", "separator": "-"}],
)
def test_options_are_checked_at_once(options):
    with pytest.raises(errors.ConfigError):
        read("a.txt", **options)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
@too_slow_sanitized
def test_memory_does_not_follow_the_size(save, monkeypatch, pack):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1 << 16)
    data = b"".join(b"%d %s\n" % (i**5, b"word " * 200) for i in range(20_000))
    path = save("a.txt", pack(data))
    tracemalloc.start()
    try:
        assert sum(map(len, read_texts(path, documents="line"))) == 20_000
        assert tracemalloc.get_traced_memory()[1] < len(data) / 4
    finally:
        tracemalloc.stop()


def test_asking_for_raw_lines_does_not_make_json_lines_text(save):
    assert read(save("part-0", CLEAN), documents="raw-line") == DOCUMENTS
    assert read("part-0", documents="raw-line", format="text") == LINES.splitlines(keepends=True)
