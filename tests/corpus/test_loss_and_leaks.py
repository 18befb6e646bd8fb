"""A job deletes only its own files, records no secret, and encodes only what it was given."""

import io
import json
import os
import signal
import subprocess
import sys
import traceback

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokmill
from support.processes import MEMORY_TOOLS, measures_memory, run_script
from support.shards import json_lines
from tokmill._base.urls import public_name
from tokmill._cli import main
from tokmill._inputs import streams
from tokmill.corpus import _encoder, _shard_formats
from tokmill.corpus._folder import JobFolder

SIGNED = "mockhttp://me:hunter2@host/a.jsonl?X-Amz-Signature=0ddba11"


@pytest.fixture(autouse=True)
def tokenizer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jsonl").write_text(json_lines(["ab"] * 50))
    tokmill.Tokenizer(tokmill.models.BPE({"a": 0, "b": 1}, [])).save("t.json")


def prepare(inputs="a.jsonl", output="out", **options):
    return tokmill.prepare(inputs, "t.json", output, **options)


def documents(output="out"):
    return [ids.tolist() for ids in tokmill.corpus.open(output)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name", [".work/notes", ".work/notes.tmp", ".work/job.json", ".work/sub/a", ".work", "notes"]
)
def test_a_work_folder_of_the_users_is_refused(tmp_path, name):
    path = tmp_path / "out" / name
    (tmp_path / "out" / ".work" if name == "notes" else path.parent).mkdir(parents=True)
    path.write_text("{}")
    with pytest.raises(tokmill.TokenizerError, match=r"notes|\.work"):
        prepare()
    assert contents(tmp_path / "out") == {path: b"{}"}


def test_what_is_put_into_a_jobs_work_folder_stays(tmp_path):
    prepare(task=(1, 2))
    (tmp_path / "out/.work/notes.tmp").touch()
    assert prepare().documents == 50
    assert os.listdir("out/.work") == ["notes.tmp"]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:pw@host:80/a@b", "https://***@host:80/a@b"),
        ("https://token@host/a", "https://***@host/a"),
        ("ftp://me:p@w@host/a", "ftp://me:***@host/a"),
        ("ftp://me:p/w?@host/a", "ftp://me:***@host/a"),
        ("https://host/a?X-Amz-Date=1&X-Amz-Signature=2", "https://host/a?***"),
        ("zip://a.txt::https://me:pw@host/a.zip?sig=1", "zip://a.txt::https://***@host/a.zip?***"),
        *((url, url) for url in ("s3://b/a?.txt", "hf://a/b@v1/c", "abfs://box@me/a", "a:b@c?d=e")),
        *((url, url) for url in ("http://host:80/a@b", "http://[::1]:80/a@b")),
    ],
)
def test_the_public_name_of_a_url(url, shown):
    assert public_name(url) == public_name(shown) == shown


class Web(fsspec.AbstractFileSystem):
    """Like fsspec's HTTP, it takes whole URLs, has no times, and quotes the URL in its errors."""

    protocol, cachable = "mockhttp", False
    data = json_lines(["ab"] * 50).encode()

    @classmethod
    def _strip_protocol(cls, path):
        return path

    def info(self, path, **_):
        if "absent" in path:
            raise FileNotFoundError(path)
        return {"name": path, "type": "file", "size": len(self.data)}

    def _open(self, path, *_, **__):
        if "forbidden" in path:
            raise RuntimeError(f"403, url={path.replace('me:hunter2@', '')!r}, password hunter2")
        return io.BytesIO(self.data)

    def ls(self, path, **_):
        raise FileNotFoundError(path)


fsspec.register_implementation(Web.protocol, Web, clobber=True)


def test_no_file_or_message_has_a_urls_secrets(tmp_path, capsys, monkeypatch):
    for arguments in (
        ["train", "-o", "trained", "--vocab-size=300"],
        ["stats", "-t", "t.json", "--html", "page"],
        ["count", "-t", "t.json"],
        ["prepare", "-t", "t.json", "-o", "unfinished", "--task=1/2"],
    ):
        assert main([*arguments, SIGNED]) == 0
    monkeypatch.setattr(Web, "data", Web.data + b"oops\n")
    assert prepare(SIGNED, on_error="skip").skipped == 1
    assert main(["encode", "-t", SIGNED, "a"]) == 1
    shown = [*capsys.readouterr(), *map(str, contents(tmp_path).values())]
    for url in (SIGNED, *(SIGNED.replace("a.jsonl", name) for name in ("absent", "forbidden"))):
        for given in ((url, "failed"), ("a.jsonl", url), (url.replace("mock", "no"), "failed")):
            with pytest.raises(tokmill.TokenizerError, match=r"http://\*\*\*@host/") as caught:
                prepare(*given)
            shown += traceback.format_exception(caught.value)
    assert [text for text in shown if "hunter2" in text or "0ddba11" in text] == []


def test_a_job_resumes_under_a_new_signature_but_not_another_query(tmp_path):
    prepare(SIGNED + "&id=1", task=(0, 2))
    with pytest.raises(tokmill.ConfigError, match="no longer an input"):
        prepare(SIGNED + "&id=2")
    assert prepare(SIGNED + "f&id=1").documents == 50
    # As the first release recorded it.
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    manifest["inputs"][0]["path"] = SIGNED + "&id=1"
    (tmp_path / "out/manifest.json").write_text(json.dumps(manifest))
    assert prepare(SIGNED + "&id=1").documents == 50


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_parquet_checksums_are_verified(tmp_path, use_dictionary):
    table, path = pa.table({"text": ["abababab", "b"]}), tmp_path / "a.parquet"
    options = {"compression": None, "write_statistics": False, "write_page_checksum": True}
    pq.write_table(table, path, use_dictionary=use_dictionary, **options)
    assert prepare(path, "whole").documents == 2
    path.write_bytes(path.read_bytes().replace(b"abababab", b"abababbb"))
    with pytest.raises(tokmill.InputError, match=r"a\.parquet: .* damaged .*CRC"):
        prepare(path)


@pytest.mark.parametrize("format", ["megatron", "parquet"])
def test_a_document_too_long_for_its_format_is_refused(tmp_path, format):
    (tmp_path / "a.jsonl").write_text(json_lines(["a"]))
    identity = prepare(format=format)
    (tmp_path / ".work").mkdir()
    ids = np.broadcast_to(np.uint16(0), 2**31 + 1)
    with (
        _shard_formats.SHARD_FORMATS[format](JobFolder(str(tmp_path)), identity, 0) as writer,
        pytest.raises(tokmill.InputError, match="a document has 2,147,483,648 tokens"),
    ):
        writer.write(ids, np.array([1, len(ids)]))
    with pytest.raises(tokmill.ConfigError, match="seq_len must be below"):
        prepare(format=format, seq_len=2**31, shard_tokens=2**31)


def test_a_row_group_never_outgrows_its_offsets(tmp_path, monkeypatch):
    monkeypatch.setattr(_shard_formats, "MAX_ROW_TOKENS", 10)
    monkeypatch.setattr(_shard_formats, "_ROW_GROUP_TOKENS", 4)
    (tmp_path / "a.jsonl").write_text(json_lines(["a", "a", "b" * 10, "a"]))
    prepare(format="parquet")
    file = pq.ParquetFile("out/shard-00000.parquet")
    groups = [file.read_row_group(index)[0].to_pylist() for index in range(file.num_row_groups)]
    assert groups == [[[0], [0]], [[1] * 10], [[0]]]


@pytest.mark.parametrize("task", [None, (0, 1)])
@pytest.mark.parametrize("how", ["moved", "moved, as a URL", "overwritten"])
def test_an_input_that_is_replaced_and_put_back(tmp_path, monkeypatch, how, task):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1024)
    path, own = tmp_path / "b.jsonl", json_lines(["aa"] * 5000)
    (tmp_path / "a.jsonl").write_text(json_lines(["ab"] * 500))
    path.write_text(own)
    os.utime(path, (1, 1))
    inputs = ["a.jsonl", f"file://{path}" if "URL" in how else path]
    encode, calls = _encoder.Encoder.encode, []

    def replacing(self, batch):
        calls.append(batch)
        if len(calls) == (20 if how == "overwritten" else 1):
            if how != "overwritten":
                path.unlink()
            with open(os.open(path, os.O_WRONLY | os.O_CREAT), "w") as file:
                file.write(own.replace("aa", "bb"))
        return encode(self, batch)

    monkeypatch.setattr(_encoder.Encoder, "encode", replacing)
    with pytest.raises(tokmill.InputError, match=r"b\.jsonl has changed"):
        prepare(inputs, shard_tokens=2000, task=task)
    path.write_text(own)
    os.utime(path, (1, 1))
    prepare(inputs, shard_tokens=2000, task=task)
    assert documents() == [[0, 1]] * 500 + [[0, 0]] * 5000


@pytest.mark.parametrize(
    "call",
    [
        lambda inputs: tokmill.prune("t.json", inputs),
        lambda inputs: tokmill.stats("t.json", inputs),
        lambda inputs: tokmill.check("t.json", corpus=inputs),
        lambda inputs: tokmill.diff("t.json", "t.json", corpus=inputs),
    ],
)
def test_weights_are_not_dropped(call):
    with pytest.raises(TypeError, match="cannot have weights"):
        call({"a.jsonl": 3})


def test_ctrl_c_while_standard_input_is_idle():
    command = [sys.executable, "-m", "tokmill", "prepare", "-", "-t", "t.json", "-o", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"a" * 200_000)  # More than a pipe holds, so the job is now reading.
        process.stdin.flush()
        for _ in range(60):  # Python overlooks a signal that falls between two reads.
            process.send_signal(signal.SIGINT)
            try:
                process.wait(1)
                break
            except subprocess.TimeoutExpired:
                continue
        assert process.returncode == 130
        assert process.stderr.read() == b""


@measures_memory
@pytest.mark.parametrize(
    ("options", "length"),
    [
        ({}, 400_000),
        ({"store_schema": False}, 400_000),
        ({"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}, 100_000),
    ],
)
def test_repeated_parquet_values_are_expanded_a_few_at_a_time(options, length):
    column = pa.DictionaryArray.from_arrays([0] + [1] * 2047, ["b", "a" * length])
    if "column_encoding" in options:
        column = column.cast("string")
    pq.write_table(pa.table({"text": column}), "a.parquet", **options)
    script = """
        import pyarrow.compute, pyarrow.parquet
        from tokmill._inputs.readers import reading
        from tokmill._inputs.records import ReadOptions
        from tokmill._inputs.sources import find_sources
        before = megabytes("VmHWM")
        with reading(find_sources(["a.parquet"]), ReadOptions()) as batches:
            size = sum((batch.ends - batch.starts).sum() for batch in batches)
        print(size, megabytes("VmHWM") - before < 200)
    """
    assert run_script(MEMORY_TOOLS, script) == f"{1 + 2047 * length} True"


@measures_memory
def test_one_long_line_costs_what_it_does_in_prepare(tmp_path):
    (tmp_path / "line.txt").write_text("so 😀 many words " * 1_500_000)
    script = """
        import sysconfig, tokmill
        # Free-threaded Python's allocator keeps a freed copy or two of the line.
        most = 100 if sysconfig.get_config_var("Py_GIL_DISABLED") else 50
        tokmill.set_threads(1)
        tokmill.prepare("line.txt", None, "out")
        peak = megabytes("VmHWM")
        found = tokmill.stats(None, "line.txt").inputs[0]
        tokmill.train("line.txt", vocab_size=300)
        tokmill.prune(None, "line.txt")
        print(found.characters, found.words, megabytes("VmHWM") - peak < most)
    """
    assert run_script(MEMORY_TOOLS, script) == "24000000 6000000 True"


@measures_memory
def test_running_out_of_memory_names_the_file(tmp_path):
    # The first cannot be read. The second can, but is one word that cannot be encoded.
    with (tmp_path / "long.txt").open("wb") as file:
        file.write(b"a\n" * 5000)
        file.truncate(1 << 30)
    (tmp_path / "word.jsonl").write_text(json_lines(["e" * 60_000_000]))
    script = """
        import sys, tokmill
        from tokmill._cli import main
        tokmill.set_threads(1)
        tokmill.prepare("a.jsonl", None, "warm"), tokmill.stats(None, "a.jsonl")
        sys.stderr = sys.stdout
        allow_megabytes(300)
        for name in ("long.txt", "word.jsonl"):
            for command in (["prepare", "-o", name + ".out"], ["stats", "--documents=file"]):
                assert main([*command, name]) == 1
    """
    lines = [line for line in run_script(MEMORY_TOOLS, script).splitlines() if "memory" in line]
    assert ["long.txt: out of memory" in line for line in lines] == [True, True, False, False]
    assert ["--documents line" in line for line in lines] == [True, True, False, False]
    assert all("word.jsonl: out of memory" in line for line in lines[2:])
