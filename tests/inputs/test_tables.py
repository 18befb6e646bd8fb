"""CSV and TSV as spreadsheets save them, and fields that are nested or several."""

import csv
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tokmill._inputs.records import ReadOptions
from tokmill._inputs.rows import read_rows
from tokmill._inputs.units import Unit, read_unit
from tokmill._inputs.weights import find_files
from tokmill.errors import InputError

TEXTS = ["High tide, low tide", 'She said "olé"; then left', "one\r\ntwo", "a\tb|c", " 007 "]


@pytest.fixture
def read(tmp_path):
    def read(name, data, on_bad=None, **options):
        if data is not None:
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        chosen = ReadOptions(**options)
        unit = Unit(*find_files(tmp_path / name, chosen))
        batches = read_unit(unit, chosen, *[on_bad] * bool(on_bad))
        return [text for batch in batches for text in batch.texts()]

    return read


def table(header=("id", "kind", "text"), above=(), below=(), **dialect):
    file = io.StringIO()
    rows = ([at, "text", text] for at, text in enumerate(TEXTS))
    csv.writer(file, **dialect).writerows([*above, header, *rows, *below])
    return file.getvalue()


SAVED = {
    "commas": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "bars": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "CR": table(lineterminator="\r"),
    "CSV UTF-8": table().encode("utf-8-sig"),
    "Unicode text": table(delimiter="\t").encode("utf-16"),
    "sep line": "sep=;\r\n" + table(delimiter=";"),
    "title": table(above=[["Report", "", ""], ["", "", ""]]),
    "title that is the field": table(above=[["Text", "", ""]]),
    "comments": "# Exported: Monday, May 1\n# Source: us\n" + table(),
    "header's case and spaces": table(("ID ", "Kind ", "Text ")),
    "index column": table(("", "kind", "text")),
    "joined files": table(below=[("id", "kind", "text"), ("\ufeffid", "kind", "text")]),
    "totals and empty rows": table(below=[[], ["", "", ""], ["Total", 5, ""], [" "]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_documents(read, name):
    assert read("a.csv", SAVED[name]) == read("a.TSV", SAVED[name]) == TEXTS


def test_any_text_comes_back(read):
    rng = random.Random(0)
    for _ in range(200):
        texts = ["x" + "".join(rng.choices([*',;\t|" \n\r#é', "text"], k=6)) for _ in range(4)]
        texts = [text[::-1] if rng.random() < 0.5 else text for text in texts]
        file, width = io.StringIO(), rng.randrange(3)
        rows = [["id"] * width + ["text"], *([1] * width + [text] for text in texts)]
        csv.writer(file, delimiter=rng.choice(",;\t|")).writerows(rows)
        assert read("a.csv", file.getvalue()) == texts


def test_spaces_after_delimiters_long_cells_and_tables_without_quotes(read):
    assert read("a.csv", 'id, text\n1, a b\n2, "c, d"\n') == ["a b", "c, d"]
    assert read("a.csv", "text\n" + "a" * 200_000) == ["a" * 200_000]
    assert read("a.tsv", 'id\ttext\n1\t"Hi" he said\n', format="raw-tsv") == ['"Hi" he said']
    assert read("piped", "id,text\n1,a\n", format="csv") == ["a"]
    assert read("a.csv", "id,text\n1,a\n", documents="line") == ["id,text", "1,a"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("id,kind,body\n1,text,a\n", "line 1 has no field 'text'.*'id', 'kind', 'body'"),
        (",kind\n0,text\n1,code\n", "line 1 has no field 'text'"),
        ("body\na\ntext\nb\n", "line 1 has no field 'text'"),
        ("Report;;\nid;kind;body\n", "line 2 has no field 'text'.*'id', 'kind', 'body'"),
        ("\n" * 40 + "id,text\n1,a\n", "line 1 starts 30 blank lines"),
        ("text,text\na,b\n", "several columns"),
        ('id,text\n1,"a\nb"\n2,c, d\n', "line 4 has 3 cell"),
        ("text,id\na\nb,1\n", "line 2 has 1 cell"),
        ('id,text\n1,a\n2,"b\n3,c\n', "line 3 .*stray quote"),
        ('id\ttext\n1\t"Hi" he said\n', "line 2 .*raw-tsv"),
        ("id,text\n1,a\n2,olé\n".encode("cp1252"), "line 3 is not valid UTF-8.*CSV UTF-8"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(read, data, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", data)


def test_joined_arrow_streams_are_refused(read):
    file, records = io.BytesIO(), pa.table({"text": TEXTS})
    with pa.ipc.new_stream(file, records.schema) as writer:
        writer.write_table(records)
    assert read("a.arrow", file.getvalue()) == TEXTS
    with pytest.raises(InputError, match="goes on after its end"):
        read("a.arrow", file.getvalue() * 2)


def test_a_bad_row_can_be_skipped(read):
    bad = []
    assert read("a.csv", "id,text\n1,a,b\n2,c\n", bad.append) == ["c"]
    assert [(record.line, record.raw) for record in bad] == [(2, b"1,a,b")]


def test_whole_rows_of_a_table(tmp_path):
    (tmp_path / "a.csv").write_text("Report;\nprompt;completion\nHi, you;Hello\n")
    (row,) = read_rows(Unit(*find_files(tmp_path, ReadOptions())), ReadOptions())
    assert row.fields == {"prompt": "Hi, you", "completion": "Hello"}
    assert row.bad("is odd").line == 3


def test_a_map_in_a_table_is_a_dict(tmp_path):
    column = pa.array([[("a", 1), ("b", None)]], pa.map_(pa.string(), pa.int8()))
    pq.write_table(pa.table({"arguments": column}), tmp_path / "a.parquet")
    (row,) = read_rows(Unit(*find_files(tmp_path, ReadOptions())), ReadOptions())
    assert row.fields == {"arguments": {"a": 1, "b": None}}


NESTED = [
    {"title": "A", "doc": {"n": 1, "text": "one"}, "v1.0": "p"},
    {"title": None, "doc": {"n": 2, "text": "two"}, "v1.0": "q"},
    {"title": "", "doc": {"n": 3, "text": "three"}, "v1.0": "r"},
    {"title": "D", "doc": None, "v1.0": "s"},
    {"title": None, "doc": {"n": 5, "text": None}, "v1.0": "t"},
]


@pytest.fixture(params=["a.jsonl", "a.json", "a.parquet", "a.arrow"])
def nested(request, tmp_path):
    records = pa.Table.from_pylist(NESTED)
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, NESTED)))
    (tmp_path / "a.json").write_text("[" + ",\n".join(map(json.dumps, NESTED)) + "]")
    pq.write_table(records, tmp_path / "a.parquet", 3)
    with pa.ipc.new_stream(tmp_path / "a.arrow", records.schema) as writer:
        writer.write_table(records)
    return request.param


@pytest.mark.parametrize(
    ("field", "documents", "bad_lines"),
    [
        ("doc.text", ["one", "two", "three"], [4, 5]),
        (["title", "doc.text"], ["A\n\none", "two", "three", "D"], [5]),
        ("v1.0", list("pqrst"), []),
    ],
)
def test_nested_and_several_fields(read, nested, field, documents, bad_lines):
    bad = []
    assert read(nested, None, bad.append, field=field) == documents
    assert [record.line for record in bad] == bad_lines


@pytest.mark.parametrize("field", ["text", "doc", "doc.body", ["title", "body"]])
def test_the_advice_names_fields_that_work(read, nested, field):
    with pytest.raises(InputError, match=r"set the field option to .*'doc\.text'") as error:
        read(nested, None, field=field)
    assert "doc.n" not in str(error.value)
