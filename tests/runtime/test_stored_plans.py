"""A stored plan changes nothing but the time, whatever happens to it or to its source."""

import json
import os
import pickle
import random
import shutil
import stat
import subprocess
import sys
from base64 import b64encode

import pytest

import tokmill
from support import piece_models, pipelines
from support.compare import FIELDS
from support.processes import MEMORY_TOOLS, measures_memory, run_script
from support.texts import random_texts
from tokmill import Tokenizer, _kernel
from tokmill._runtime import loading, store, stored
from tokmill._runtime.vocabulary import LateTables

TEXT = "high tide <x> low"
IDS = [1, 2, 0, 0, 0, 0]


@pytest.fixture(autouse=True)
def plans(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKMILL_CACHE", str(tmp_path / "plans"))
    monkeypatch.setattr(stored, "MIN_TOKENS", 0)

    def remembered(key, folder, make, remembered=stored.remembered):
        made = []
        pipeline = remembered(key, folder, lambda watched: made.append(1) or make(watched))
        pipeline.vocabulary.model.was_compiled = bool(made)
        return pipeline

    monkeypatch.setattr(loading, "remembered", remembered)
    return tmp_path / "plans"


def words(*tokens):
    tok = Tokenizer(tokmill.models.WordLevel({t: id for id, t in enumerate(["<unk>", *tokens])}))
    tok.pre_tokenizer = tokmill.pre_tokenizers.Whitespace()
    return tok


@pytest.fixture
def source(tmp_path):
    (tmp_path / "model").mkdir()
    words("high", "tide").save(path := tmp_path / "model" / "tokenizer.json")
    return path


def is_stored(tok):
    """Whether its load found a plan, and so compiled none."""
    tables = tok.core.vocabulary.model
    return isinstance(tables, LateTables) and not tables.was_compiled


def load_stored(*arguments, load=tokmill.load, **options):
    load(*arguments, **options)
    tok = load(*arguments, **options)
    assert is_stored(tok)
    return tok


def results(tok, texts):
    found = []
    for text in texts:
        for as_text in (False, True):
            try:
                encoding = tok.encode(text, encode_special_tokens=as_text)
                found += [getattr(encoding, field) for field in FIELDS], tok.decode(encoding.ids)
            except tokmill.InputError as error:
                found.append(str(error))
    return found, tok.core.spec, tok.core.config, vars(tok.core.added), tok.core.match_special


def assert_as_without(monkeypatch, texts, *arguments, load=tokmill.load, **options):
    tok = load_stored(*arguments, load=load, **options)
    with monkeypatch.context() as patch:
        patch.setenv("TOKMILL_CACHE", "off")
        fresh = load(*arguments, **options)
    assert not is_stored(fresh)
    assert results(tok, texts) == results(fresh, texts)


def test_the_first_load_takes_its_tables_from_the_file_too(source):
    tok = tokmill.load(source)
    assert not is_stored(tok)
    assert isinstance(tok.core.vocabulary.model, LateTables)
    assert tok.encode(TEXT).ids == IDS


def test_random_pipelines_give_the_same_results(monkeypatch):
    monkeypatch.setattr(pipelines, "_PATTERNS", (r"\s+", pipelines.POSSESSIVE, r"\w+"))
    for seed in range(25):
        text, added = pipelines.random_tokenizer(rng := random.Random(seed))
        texts = [pipelines.sample_text(rng, added) for _ in range(10)]
        assert_as_without(monkeypatch, texts, text, load=Tokenizer.from_str)


def test_random_piece_models_give_the_same_results(monkeypatch, tmp_path):
    for seed in range(30):
        (path := tmp_path / "m.model").write_bytes(
            piece_models.random_model(random.Random(seed), [])
        )
        assert_as_without(monkeypatch, ["ab  abé 中c", "▁a bab", *random_texts(seed, 3)], path)


def test_every_kind_of_step_and_model_can_be_stored(monkeypatch):
    """A class that the kernel does not list would silently keep its plans from being stored."""
    kinds = {
        kind.__name__ for base in (_kernel.Step, _kernel.Model) for kind in base.__subclasses__()
    }
    assert kinds == {
        *("AddedTokens", "ByteMap", "CharMap", "LengthSplitter", "NormalForm", "PatternSplitter"),
        *("PieceNormalizer", "Precompiled", "Prefix", "Replace", "ScriptSplitter", "Strip"),
        *("Bpe", "Unigram", "WordLevel", "WordPiece"),
    }
    tok, steps = words("high", "ti"), tokmill.pre_tokenizers
    tok.pre_tokenizer = steps.Sequence([steps.UnicodeScripts(), steps.FixedLength(2)])
    assert_as_without(monkeypatch, ["tide中"], tok.to_str(), load=Tokenizer.from_str)


@pytest.mark.parametrize(
    "name",
    ["tokenizers/gpt2.json", "tokenizers/bert-base-uncased.json", "formats/mistral-7b.model",
     "formats/t5-small.model"],
)  # fmt: skip
def test_another_process_gets_the_same_ids_without_compiling(shared, name, tmp_path):
    """An address that was stored as a number would lead nowhere in that process."""
    texts = random_texts(0, 200)
    (tmp_path / "texts").write_text(json.dumps(texts))
    expected = [encoding.ids for encoding in tokmill.load(shared / name).encode_batch(texts)]
    script = """
        import json, sys, tokmill
        tok, texts = tokmill.load(sys.argv[1]), json.load(open(sys.argv[2]))
        tok.enable_truncation(10**6)
        print(json.dumps([tok.encode(text).ids for text in texts]))
        assert "spec" not in vars(tok.core.vocabulary.model)
        unused = {"numpy", "tokmill._compiler.charset", "tokmill._formats.table"}
        assert not unused & sys.modules.keys(), unused & sys.modules.keys()
    """
    assert json.loads(run_script(script, arguments=[shared / name, tmp_path / "texts"])) == expected


def test_a_stored_tokenizer_can_be_edited_copied_and_saved(source):
    tok = load_stored(source)
    assert tok.to_str(pretty=True) == source.read_text()
    assert pickle.loads(pickle.dumps(load_stored(source))).encode(TEXT).ids == IDS
    tok.add_tokens(["<x>"])
    assert tok.encode(TEXT).ids == [1, 2, 3, 0]
    tok.model.unk_token = "high"
    assert tok.encode(TEXT).ids == [1, 2, 3, 1]
    tok = load_stored(source)
    tok.normalizer = tokmill.normalizers.Replace("low", "tide")
    assert tok.encode("low").ids == [2]
    assert load_stored(source).encode(TEXT).ids == IDS


def test_what_was_loaded_outlives_its_tokenizer_and_its_entry(source, plans):
    encoding, model = load_stored(source).encode(TEXT), load_stored(source).model
    shutil.rmtree(plans)
    assert (encoding.offsets[1], model.tokenize("tide")[0].id) == ((5, 9), 2)


def test_many_loads_share_one_file_descriptor(source):
    kept = [load_stored(source)]
    before = len(os.listdir("/dev/fd"))
    kept += [tokmill.load(source) for _ in range(20)]
    assert len(os.listdir("/dev/fd")) <= before


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_change_is_seen_although_size_and_time_stay(source, as_folder):
    name, before = source.parent if as_folder else source, source.stat()
    assert load_stored(name).encode("tide").ids == [2]
    source.write_text(source.read_text().replace("tide", "time"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tokmill.load(name).encode("tide time").ids == [0, 2]


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_side_file_that_comes_changes_or_goes_is_seen(source, as_folder):
    name, side = source.parent if as_folder else source, source.with_name("tokenizer_config.json")
    assert load_stored(name).eos_token is None
    for token in ("high", "tide"):
        side.write_text(json.dumps({"eos_token": token}))
        assert tokmill.load(name).eos_token == load_stored(name).eos_token == token
    side.unlink()
    assert tokmill.load(name).eos_token is None


def test_a_file_that_a_listing_finds_is_seen(source):
    assert load_stored(source.parent).chat_template is None
    (source.parent / "additional_chat_templates").mkdir()
    (source.parent / "additional_chat_templates" / "tools.jinja").write_text("T")
    assert tokmill.load(source.parent).core.config.templates == {"tools": "T"}


def test_the_arguments_are_part_of_the_key(tmp_path):
    tokens = [*(bytes([byte]) for byte in range(256)), b"a "]
    lines = [b"%s %d\n" % (b64encode(token), id) for id, token in enumerate(tokens)]
    (path := tmp_path / "ranks").write_bytes(b"".join(lines))
    assert load_stored(path, pattern=r"[\s\S]+").encode("a ").ids == [256]
    assert tokmill.load(path, pattern=r"[\s\S]").encode("a ").ids == [97, 32]
    for text in ("<a>", "<b>"):
        tok = tokmill.load(path, pattern=r"[\s\S]", special_tokens={text: 257})
        assert tok.encode(text).ids == [257]
    with pytest.raises(tokmill.ConfigError, match="pattern"):
        tokmill.load(path)


def test_a_copy_of_a_file_shares_its_entry_and_another_build_does_not(source, monkeypatch):
    load_stored(source)
    assert is_stored(tokmill.load(shutil.copy(source, source.parent.parent)))
    monkeypatch.setattr(store, "_build", lambda: "another")
    assert not is_stored(tokmill.load(source))


def test_the_build_changes_with_the_version_and_with_any_file(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.setattr(store, "__file__", str(tmp_path / "inner" / "store.py"))
    builds = []
    for version, text in [("1", "a"), ("2", "a"), ("2", "ab")]:
        monkeypatch.setattr(store, "__version__", version)
        (tmp_path / "inner" / "store.py").write_text(text)
        os.utime(tmp_path / "inner" / "store.py", (0, 0))
        builds.append(repr(store._build.__wrapped__()))
    assert len(set(builds)) == 3


def test_a_warning_comes_with_every_load(source):
    source.with_name("tokenizer_config.json").write_text("{")
    (titled := source.with_name("titled.json")).write_text("Title\n" + source.read_text())
    for path in (source, source, titled, titled):
        with pytest.warns(UserWarning, match="ignored"):
            tokmill.load(path)


def test_a_pattern_that_python_runs_is_not_stored(plans):
    tok = words("aa")
    tok.pre_tokenizer = tokmill.pre_tokenizers.Split(tokmill.Regex(r"(a)\1"), "isolated")
    assert [Tokenizer.from_str(tok.to_str()).encode("aab").ids for _ in "12"] == [[1, 0]] * 2
    assert os.listdir(plans) == []


def test_a_damaged_or_truncated_entry_is_replaced(source, plans):
    load_stored(source)
    [entry] = plans.iterdir()
    good, rng = entry.read_bytes(), random.Random(0)
    size = len(good)
    damaged = [good[:end] for end in (0, 7, 8, 9, 4096, size - 8, size - 1)]
    damaged += good + b"\0", bytes(size), good[64:128] + good[:64] + good[128:]
    for at in [0, *range(size - 40, size, 3), *rng.sample(range(size), 40)]:
        damaged.append(good[:at] + bytes([good[at] ^ 1 << rng.randrange(8)]) + good[at + 1 :])
    for data in damaged:
        entry.write_bytes(data)
        tok = tokmill.load(source)
        assert (is_stored(tok), tok.encode(TEXT).ids) == (False, IDS)
    assert is_stored(tokmill.load(source))


def test_the_checksum_sees_every_bit():
    data = bytes(200)
    flips = [(1 << bit).to_bytes(200, "little") for bit in range(1600)]
    assert len({_kernel.checksum(each, 0) for each in [data, data + b"\0", *flips]}) == 1602


def test_a_foreign_entry_is_not_used(source, plans, monkeypatch):
    load_stored(source)
    [entry] = plans.iterdir()
    Tokenizer.from_str(words("tide", "high").to_str())
    [other] = set(plans.iterdir()) - {entry}
    other.replace(entry)
    assert tokmill.load(source).encode(TEXT).ids == IDS
    entry.chmod(0o620)
    assert not is_stored(tokmill.load(source))
    if os.geteuid() == 0:
        os.chown(entry, 1, 1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    assert not is_stored(tokmill.load(source))


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink(path, path)])
def test_something_else_in_the_place_of_an_entry(source, plans, make):
    load_stored(source)
    [entry] = plans.iterdir()
    entry.unlink()
    make(entry)
    assert tokmill.load(source).encode(TEXT).ids == IDS


def test_a_folder_that_cannot_be_made(source, monkeypatch):
    monkeypatch.setenv("TOKMILL_CACHE", str(source / "plans"))
    assert [tokmill.load(source).encode(TEXT).ids for _ in "12"] == [IDS] * 2


def test_a_read_only_folder_is_still_read(source, plans, monkeypatch):
    load_stored(source)

    def refuse(call):
        def refusing(path, flags=os.O_RDWR, *rest):
            if flags & os.O_RDWR:
                raise PermissionError
            return call(path, flags, *rest)

        return refusing

    # Permissions do not stop root, who runs the tests in many containers.
    monkeypatch.setattr(os, "open", refuse(os.open))
    monkeypatch.setattr(os, "utime", refuse(os.utime))
    assert is_stored(tokmill.load(source))
    assert Tokenizer.from_str(words("low").to_str()).encode("low").ids == [1]
    assert len(os.listdir(plans)) == 1


def test_a_full_disk_leaves_nothing_behind(plans):
    script = """
        import resource, tokmill
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        print(tokmill.load().encode("High tide").tokens[1:3] == ["ĠHigh", "Ġtide"])
    """
    assert (run_script(script), os.listdir(plans)) == ("True", [])


def test_concurrent_writers_leave_one_whole_entry(plans):
    script = "import tokmill; print([tokmill.load().encode('High tide').ids for _ in '12'])"
    jobs = [subprocess.Popen([sys.executable, "-c", script], stdout=-1, text=True) for _ in "123"]
    printed = {job.communicate()[0] for job in jobs}
    tok = tokmill.load()
    assert is_stored(tok)
    assert printed == {f"{[tok.encode('High tide').ids] * 2}\n"}
    [entry] = plans.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (plans, entry)] == [0o700, 0o600]


def test_the_folder_is_bounded_and_keeps_what_was_used_last(plans, monkeypatch):
    texts, entries = [words(word).to_str() for word in "abc"], []
    for age, text in enumerate(texts[:2]):
        Tokenizer.from_str(text)
        entries += set(plans.iterdir()) - set(entries)
        os.utime(entries[-1], (age, age))
    monkeypatch.setattr(store, "MAX_BYTES", entries[0].stat().st_size * 5 // 2)
    (plans / "notes.plan").write_bytes(bytes(store.MAX_BYTES))
    (plans / ".tokmill-0123456789abcdef.tmp").write_text("left by a killed process")
    assert is_stored(Tokenizer.from_str(texts[0]))
    Tokenizer.from_str(texts[2])
    assert [entry.exists() for entry in (*entries, plans / "notes.plan")] == [True, False, True]
    assert len(os.listdir(plans)) == 3
    monkeypatch.setattr(store, "MAX_BYTES", 100)
    Tokenizer.from_str(texts[1])
    assert os.listdir(plans) == ["notes.plan"]


def test_where_plans_go(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setenv("TOKMILL_CACHE", "off")
    tokmill.load(source)
    assert os.listdir() == ["model"]
    monkeypatch.delenv("TOKMILL_CACHE")
    tokmill.load(source)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    tokmill.load(source)
    usual = "home/Library/Caches/tokmill" if sys.platform == "darwin" else "home/.cache/tokmill"
    folders = {path.parent for path in tmp_path.rglob("*.plan")}
    assert folders == {tmp_path / usual, tmp_path / "xdg/tokmill"}


def test_a_small_vocabulary_is_not_stored(source, plans, monkeypatch):
    monkeypatch.setattr(stored, "MIN_TOKENS", 4)
    tokmill.load(source)
    assert not plans.exists()


@measures_memory
def test_the_tables_are_no_private_copy(shared):
    tokmill.load(path := shared / "tokenizers/llama3.json")
    script = """
        import sys, tokmill
        before = megabytes("RssAnon")
        tok = tokmill.load(sys.argv[1])
        tok.encode("High tide")
        print(megabytes("RssAnon") - before)
    """
    assert float(run_script(MEMORY_TOOLS, script, arguments=[path])) < 10


def test_a_later_corpus_job_needs_no_vocabulary_and_follows_edits(source, tmp_path):
    tok = tokmill.load(source)
    tok.add_special_tokens(["<eos>"])
    tok.save(source)
    (text := tmp_path / "a.txt").write_text("high <eos> ebb")

    def job(tok, name):
        digest = tokmill.prepare(text, tok, tmp_path / name, eos="<eos>").tokenizer_sha256
        return digest, tokmill.corpus.open(tmp_path / name)[0].tolist()

    first, tok = job(tokmill.load(source), "first"), tokmill.load(source)
    assert job(tok, "second") == first == (first[0], [1, 0, 0, 0, 0, 3])
    assert "spec" not in vars(tok.core.vocabulary.model)
    tok.add_tokens(["ebb"])
    digest, ids = job(tok, "edited")
    assert (digest != first[0], ids) == (True, [1, 0, 0, 0, 4, 3])
    source.write_text(source.read_text().replace("high", "low"))
    assert job(tokmill.load(source), "changed")[1] == [0, 0, 0, 0, 0, 3]
