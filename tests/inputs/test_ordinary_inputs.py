"""Folders, URLs and Python objects as users have them, through every command and call."""

import functools
import glob
import http.server
import json
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import tokmill
from tokmill import corpus
from tokmill._cli import main
from tokmill._inputs.readers import reading
from tokmill._inputs.records import ReadOptions
from tokmill._inputs.weights import find_files
from tokmill.errors import ArgumentTypeError, ConfigError, InputError

TEXTS = ["High tide at noon", "Low tide at dusk", "Neap tide"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def tok():
    return tokmill.load()


def save(name, texts=TEXTS, field="text"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.table({field: texts}), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps({field: text}) + "\n" for text in texts))
    else:
        path.write_text("".join(texts))
    return name


def read(inputs, **options):
    chosen = ReadOptions(**options)
    with reading(find_files(inputs, chosen), chosen) as batches:
        return [text for batch in batches for text in batch.texts()]


def prepared(tok, inputs, folder="out", **options):
    tokmill.prepare(inputs, tok, folder, show_progress=False, **options)
    return [tok.decode(ids).strip() for ids in corpus.open(folder)]


@pytest.fixture
def hub_folder():
    for name in ("README.md", "LICENSE", "load.py"):
        save(f"set/{name}", ["Not data. " * 999])
    save("set/data/train-00000-of-00001.parquet")
    save("set/data/test-00000-of-00001.parquet", ["Held out"])
    return "set"


def test_a_dataset_folder_gives_its_train_split(hub_folder):
    with pytest.warns(UserWarning, match="left out set/data/test-00000.*not the train split"):
        assert read(hub_folder) == TEXTS
    assert read("set/data/*") == ["Held out", *TEXTS]
    assert read(hub_folder, exclude="train-*") == ["Held out"]
    assert len(read(["set/README.md", "set/LICENSE"])) == 2


def test_other_splits_do_not_merge_either():
    save("d/validation/a.jsonl"), save("d/test/a.jsonl")
    with pytest.raises(ConfigError, match="splits test and val"):
        read("d")
    assert read("d/test") == TEXTS


@pytest.mark.parametrize(
    ("train", "test", "options"),
    [
        ("train.feather", "test.feather", {}),
        ("wiki.train.raw", "wiki.test.raw", {}),
        ("train/a.data", "test/a.data", {"format": "csv"}),
        ("train-data/train.txt", "train-data/test.txt", {}),
        ("dev-notes/train.txt", "dev-notes/test.txt", {}),
        ("train/the test.txt", "test/night train.txt", {}),
    ],
)
def test_splits_stay_apart_under_other_names(train, test, options):
    save("d/README.md", "About")
    for name, text in ((f"d/{train}", "Seen"), (f"d/{test}", "Held out")):
        save(name, ["text\n" * bool(options), text])
        if name.endswith(".feather"):
            feather.write_feather(pa.table({"text": [text]}), name)
    with pytest.warns(UserWarning, match=f"left out d/{test}: not the train split"):
        assert read("d", **options) == ["Seen"]


def test_a_set_of_paths_has_one_order():
    names = [f"{letter}.txt" for letter in "abcdefgh"]
    assert read({save(name, name) for name in names}) == names


def test_a_folder_of_code_is_read_whole():
    names = ["README.md", "__init__.py", "test/a.py", "train/a.py"]
    for name in names:
        save(f"code/{name}", name)
    assert read("code") == names


def test_pictures_among_notes_are_left_out(tmp_path):
    save("notes/README.md", "High tide")
    (tmp_path / "notes/photos").mkdir()
    (tmp_path / "notes/photos/mill.PNG").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(999))
    assert read("notes") == ["High tide"]
    with pytest.raises(tokmill.InputError, match=r"mill\.PNG: the file is a picture"):
        read("notes/photos")


@pytest.mark.parametrize("given", ["out", "out/**/*.parquet", "file://{}/out"])
@pytest.mark.parametrize("part", ["part-0.parquet", "part-00000"])
def test_what_spark_leaves_is_skipped(tmp_path, given, part):
    for name in ("part-1.parquet", "_temporary/0/part-1.parquet", "_metadata", "_SUCCESS"):
        save(f"out/{name}")
    save(f"out/{part}", ["More"])
    more = [] if "*" in given and "." not in part else ["More"]
    assert read(given.format(tmp_path)) == more + TEXTS


def test_exclude_takes_names_folders_and_paths():
    for name in ("a.txt", "b.md", "old/c.txt", "new/old.txt", "new/e.txt"):
        save(f"d/{name}", name)
    assert read("d", exclude=["*.md", "old/"]) == ["a.txt", "new/e.txt", "new/old.txt"]
    assert read("d/**/*.txt", exclude=["new/e*", "d/old"]) == ["a.txt", "new/old.txt"]
    assert read(["d/a.txt", "d/b.md"], exclude="*.md") == ["a.txt"]
    with pytest.warns(UserWarning, match="'typo' excludes no file"):
        read("d", exclude="typo")
    with pytest.raises(ConfigError, match="leaves no file"):
        read("d", exclude="*")


def test_a_field_for_each_input(tok):
    inputs = [save("web.jsonl"), Path(save("code/a.parquet", ["Code"], "content")).parent]
    assert prepared(tok, inputs, field={"code/": "content"}) == [*TEXTS, "Code"]
    with pytest.raises(ConfigError, match="another field"):
        prepared(tok, inputs, field={"code": "other"})
    with pytest.raises(ConfigError, match="cod, which is not one of the inputs"):
        read(inputs, field={"cod": "content"})


def test_urls_go_by_their_suffix_and_an_index_page_is_refused(tmp_path):
    save("site/q.csv", ["id,text\n1,a\n"])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            root = f"http://127.0.0.1:{server.server_port}/site/"
            assert read(root + "q.csv?download=true") == ["a"]
            with pytest.raises(InputError, match="a web page"):
                read(root)
        finally:
            server.shutdown()


def test_iterables_of_documents(tok):
    records = [{"text": text} for text in TEXTS]
    for given in (iter(TEXTS), iter(records), records, iter([TEXTS]), pa.table({"text": TEXTS})):
        assert read(given) == TEXTS
    assert read([iter(TEXTS), save("a.jsonl")]) == TEXTS * 2
    with pytest.raises(InputError, match="<list_iterator>: row 2 is of type int"):
        read(iter(["a", 7]))
    with pytest.raises(tokmill.MissingFileError, match=r"iter\(texts\)"):
        read(TEXTS)


def test_an_iterator_of_paths_still_names_files():
    save("d/a.jsonl")
    assert read(glob.iglob("d/*")) == read(Path("d").iterdir()) == TEXTS
    with pytest.raises(tokmill.MissingFileError):
        read(f"part-{at}.jsonl" for at in range(2))


def test_datasets_in_memory_and_on_disk(tok):
    datasets = pytest.importorskip("datasets")
    rows = datasets.Dataset.from_dict({"text": TEXTS})
    for given in (rows, rows["text"], rows.to_iterable_dataset(), rows.to_pandas()):
        assert read(given) == TEXTS
    assert read(rows.select([2, 0])) == [TEXTS[2], TEXTS[0]]
    shouted = rows.with_transform(lambda batch: {"text": [t.upper() for t in batch["text"]]})
    assert read(shouted) == [text.upper() for text in TEXTS]
    assert prepared(tok, rows) == TEXTS
    splits = datasets.DatasetDict(train=rows, test=rows.select([0]))
    with pytest.raises(ArgumentTypeError, match="splits"):
        prepared(tok, splits, "other")
    splits.save_to_disk("saved")
    datasets.load_from_disk("saved")["train"].map(lambda row: {"text": "cached"})
    with pytest.warns(UserWarning, match="saved/test"):
        assert read("saved") == TEXTS


def test_a_job_never_resumes_from_an_iterable(tok):
    def failing():
        yield from ["tide " * 100_000] * 8
        raise KeyError("the user's own")

    with pytest.raises(KeyError, match="the user's own"):
        prepared(tok, failing(), shard_tokens=1000_00)
    with pytest.raises(ConfigError, match="cannot be read twice"):
        prepared(tok, (text for text in TEXTS), shard_tokens=1000_00)
    assert prepared(tok, iter(TEXTS), "done") == TEXTS
    with pytest.raises(ConfigError, match="cannot be read twice"):
        prepared(tok, iter(["Other"]), "done")
    with pytest.raises(ConfigError, match="Python object"):
        prepared(tok, iter(TEXTS), "shared", task=(0, 2))


def test_every_call_takes_an_iterable(tok):
    quiet = {"show_progress": False}
    calls = [
        lambda given: tokmill.train(given, vocab_size=300, output="t", **quiet).get_vocab(),
        lambda given: tokmill.extend(
            tok, given, new_tokens=3, min_frequency=1, **quiet
        ).get_vocab(),
        lambda given: tokmill.prune(tok, given, **quiet).tokenizer.get_vocab(),
        lambda given: tokmill.stats(tok, given).inputs[0].tokenizers,
        lambda given: tokmill.check(tok, corpus=given),
    ]
    for call in calls:
        assert call(text for text in TEXTS) == call(save("a.jsonl"))


@pytest.mark.parametrize(
    "line",
    [
        "train set code.jsonl -o made --vocab-size 300",
        "extend set code.jsonl -o made --new-tokens 1",
        "prune set code.jsonl -o made",
        "prepare set code.jsonl -o made",
        "stats set code.jsonl",
        "check tok.json --corpus set --corpus code.jsonl",
        "diff tok.json tok.json --corpus set --corpus code.jsonl",
    ],
)
def test_every_command_says_what_it_read_and_left_out(tok, hub_folder, capsys, line):
    tok.save("tok.json")
    save("code.jsonl", field="content"), save("set/data/train-old.jsonl", field="other")
    assert main([*line.split(), "--field", "code.jsonl=content", "--exclude", "*-old.*"]) == 0
    said = capsys.readouterr().err
    assert "read set/data/train-00000-of-00001.parquet, code.jsonl (" in said
    assert "left out set/LICENSE, set/README.md, set/load.py: not data" in said
    assert "left out set/data/train-old.jsonl: excluded" in said
    assert "left out set/data/test-00000-of-00001.parquet: not the train split" in said


def test_count_counts_documents(tok, capsys):
    Path("a.jsonl").write_text('{"title": "Tides", "text": "High tide"}\n' * 2)
    for options, tokens in {
        "": tokmill.stats(tok, "a.jsonl").inputs[0].tokenizers[0].tokens,
        "--field title --field text": 2 * tok.count("Tides\n\nHigh tide", add_special_tokens=False),
        "--input-format text": tok.count(Path("a.jsonl").read_text(), add_special_tokens=False),
    }.items():
        assert main(["count", "a.jsonl", "--no-special-tokens", *options.split()]) == 0
        assert capsys.readouterr().out == f"{tokens} a.jsonl\n"


def test_a_job_of_the_first_version_keeps_the_files_that_it_took(tok):
    files = [save("d/README.md", "About"), save("d/a.jsonl")]
    assert prepared(tok, files) == ["About", *TEXTS]
    path = Path("out/manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 1}))
    assert prepared(tok, "d") == ["About", *TEXTS]
    assert prepared(tok, "d", "new") == TEXTS


def test_prepare_and_train_take_the_tokenizers_of_other_libraries(tok):
    tokenizers, transformers = map(pytest.importorskip, ("tokenizers", "transformers"))
    stock = tokenizers.Tokenizer.from_str(tok.to_str())
    expected = tokmill.train(iter(TEXTS), like=tok, vocab_size=300, show_progress=False).get_vocab()
    for at, other in enumerate(
        (stock, transformers.PreTrainedTokenizerFast(tokenizer_object=stock))
    ):
        tokmill.prepare(iter(TEXTS), other, f"out{at}", show_progress=False)
        assert [ids.tolist() for ids in corpus.open(f"out{at}")] == [
            stock.encode(t).ids for t in TEXTS
        ]
        trained = tokmill.train(iter(TEXTS), like=other, vocab_size=300, show_progress=False)
        assert trained.get_vocab() == expected
