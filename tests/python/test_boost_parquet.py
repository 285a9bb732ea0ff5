"""The command reads Parquet as it does the same table in CSV."""

import decimal
import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from boost_data import table
from conftest import missing, mpirun

FRAME, SIGNAL = table(500)
FRAME = FRAME.drop(columns="many").astype({"few": str})
FRAME["few"] = FRAME["few"].replace({"blue": "blå"})
FRAME.insert(2, "y", np.where(SIGNAL > 1, "yes", "no"))


@pytest.fixture
def boost(run, build):
    if not (build / "lib/stoker/parquet.so").exists():
        missing("the build found no Arrow; scripts/test installs it")
    return lambda *arguments, **options: run("bin/stoker-boost", *arguments, **options)


@pytest.fixture
def save(tmp_path):
    """Writes an Arrow table or a frame as Parquet, or text or bytes as they are."""

    def as_file(content, name="data", **options):
        if isinstance(content, pd.DataFrame):
            content.to_parquet(tmp_path / name, **options)
        elif isinstance(content, pa.Table):
            pq.write_table(content, tmp_path / name, **options)
        else:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return as_file


@pytest.fixture
def train(boost, tmp_path):
    """Gives the model's bytes, or the message if it is to fail."""

    def on(name, *arguments, status=0, **options):
        words = "train", name, "--target=y", "--model=m.json", "--rounds=3"
        result = boost(*words, *arguments, status=status, **options)
        return result.stderr if status else (tmp_path / "m.json").read_bytes()

    return on


def csv(frame):
    return frame.to_csv(index=False)


def with_column(values):
    return pa.Table.from_pandas(FRAME).append_column("x", values)


def test_compressions_row_groups_and_encodings_make_no_difference(train, save):
    expected = train(save(csv(FRAME)))
    forms = [{"compression": it} for it in (None, "snappy", "gzip", "zstd", "lz4", "brotli")] + [
        {"row_group_size": 7},
        {"use_dictionary": False, "data_page_size": 64, "write_batch_size": 8},
        {"version": "1.0"},
        {"data_page_version": "2.0", "write_page_checksum": True},
        {"store_schema": False},
    ]
    assert [it for it in forms if train(save(FRAME, **it)) != expected] == []


def test_numbers_of_every_type_with_nulls(train, save):
    whole = np.clip(SIGNAL * 10 + 40, 0, 127).astype(int)
    is_null = np.arange(len(whole)) % 9 == 0
    types = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    columns = {it: pa.array(whole.astype(it), mask=is_null) for it in types}
    columns |= {
        it: pa.array(whole.astype(it), mask=is_null) for it in ("float16", "float32", "float64")
    }
    expected = train(save(csv(FRAME.assign(x=np.where(is_null, np.nan, whole)))))
    assert [it for it, x in columns.items() if train(save(with_column(x))) != expected] == []

    huge = whole.astype(np.uint64) << np.uint64(57)
    assert train(save(with_column(pa.array(huge)))) == train(save(csv(FRAME.assign(x=huge))))
    nothing = with_column(pa.nulls(len(FRAME)))
    assert train(save(nothing)) == train(save(csv(FRAME.assign(x=np.nan))))

    digits = [None if abs(it) < 0.1 else decimal.Decimal(f"{it:.3f}") for it in SIGNAL]
    expected = train(save(csv(FRAME.assign(x=digits))))
    for kind in pa.decimal32(7, 3), pa.decimal64(12, 3), pa.decimal128(30, 9), pa.decimal256(50, 3):
        assert train(save(with_column(pa.array(digits, kind)))) == expected


def test_strings_dictionaries_and_bools_are_categories(train, save):
    words = [[None, "b", " a ", "NA", "é", ""][it] for it in np.digitize(SIGNAL, [-1, 0, 1, 2, 3])]
    expected = train(save(csv(FRAME.assign(x=words))))
    for kind in pa.string(), pa.large_string(), pa.string_view(), pa.binary():
        assert train(save(with_column(pa.array(words, kind)), row_group_size=90)) == expected
    unused = pd.Categorical(words, categories=["é", "never", "b", "NA", " a ", ""])
    assert train(save(FRAME.assign(x=unused), row_group_size=90)) == expected

    codes = SIGNAL.round().astype(int) * 5
    expected = train(save(csv(FRAME.assign(x=codes))), "--categorical=x")
    assert train(save(FRAME.assign(x=codes)), "--categorical=x") == expected
    assert train(save(FRAME.assign(x=pd.Categorical(codes)))) == expected
    assert train(save(FRAME.assign(x=codes.astype(str)))) == expected

    flags = FRAME.assign(
        x=pd.array(np.where(SIGNAL < 0, None, SIGNAL > 2), "boolean"), y=SIGNAL > 1
    )
    assert train(save(flags)) == train(save(csv(flags)))


def test_other_spellings_find_a_model_s_categories(train, save, boost):
    codes, flags = SIGNAL.round().astype(int), SIGNAL > 0.8
    text = csv(FRAME.assign(x=codes, z=np.where(flags, "true", "false")))
    train(save(text), "--categorical=x", "colsample_bynode=0.5")
    expected = boost("predict", "m.json", "data").stdout
    new = save(FRAME.assign(x=codes.astype(float), z=flags))
    assert boost("predict", "m.json", new).stdout == expected


def test_a_frame_s_index_is_left_out_unless_it_is_named(train, save):
    expected = train(save(csv(FRAME)))
    shuffled = np.random.default_rng(0).permutation(len(FRAME))
    days = pd.date_range("2020-01-01", periods=len(FRAME), name="day")
    for index in shuffled, days, pd.MultiIndex.from_arrays([shuffled, days]):
        assert train(save(FRAME.set_axis(index))) == expected
    last = FRAME.drop(columns="y").assign(y=FRAME["y"])
    assert train(save(last.set_index("y"))) == train(save(csv(last)))


def test_validation_prediction_and_explanation(train, save, boost):
    weighted = FRAME.assign(w=np.arange(len(FRAME)) % 3 + 1)
    new = weighted[100:].iloc[:, ::-1].replace({"few": {"red": "unseen"}})
    save(csv(weighted), "data.csv")
    save(csv(new), "new.csv")
    save(weighted, "data.pq")
    save(new, "new.pq", row_group_size=33)

    def results(ending):
        words = "--target=y", "--model=m.json", "--rounds=3", "--weight=w", "--json"
        report = boost("train", f"data.{ending}", f"--valid=new.{ending}", *words).stdout
        uses = [boost(it, "m.json", f"new.{ending}").stdout for it in ("predict", "explain")]
        return json.loads(report)["history"], uses

    assert results("pq") == results("csv")


@pytest.mark.parametrize("group", [700, 5000, 20_000])
def test_ranks_get_the_same_bytes(group, train, save):
    frame = pd.concat([FRAME] * 30).sort_values("few")
    expected = train(save(csv(frame)), "subsample=0.7")
    name = save(frame, row_group_size=group)
    assert train(name, "subsample=0.7") == expected
    assert train(name, "subsample=0.7", before=mpirun(3)) == expected


def test_a_rank_reads_only_its_own_row_groups(train, save, tmp_path):
    """So only the last one meets the damage in the last group."""
    name = save(FRAME, row_group_size=250, write_page_checksum=True, use_dictionary=False)
    chunk = pq.read_metadata(tmp_path / name).row_group(1).column(0)
    content = bytearray((tmp_path / name).read_bytes())
    content[chunk.data_page_offset + chunk.total_compressed_size - 9] ^= 1
    message = train(save(bytes(content)), status=1, before=[*mpirun(2), "--tag-output"])
    (line,) = [it for it in message.splitlines() if "may be damaged" in it]
    assert ",1]<stderr>" in line


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (pa.array([[1.0, 2.0]] * len(FRAME)), "list"),
        (pa.array([{"p": 1, "q": "r"}] * len(FRAME)), "struct"),
        (pa.array(range(len(FRAME)), pa.timestamp("ms")), "timestamp"),
        (pa.array(range(len(FRAME)), pa.date32()), "date32"),
        (pa.array(range(len(FRAME)), pa.duration("s")), "duration"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_nested_and_time_columns_are_refused_unless_ignored(values, kind, train, save):
    expected = train(save(csv(FRAME.assign(x=0)[["x", *FRAME]])), "--ignore=x")
    name = save(pa.Table.from_pandas(FRAME).add_column(0, "x", values))
    assert f'data, column 0 ("x"): the type {kind}' in train(name, status=1)
    assert train(name, "--ignore=x") == expected


def test_bad_cells_are_named(train, save):
    def at_row_321(value, others):
        return np.where(np.arange(len(FRAME)) == 321, value, others)

    for change, message in [
        ({"a": at_row_321(np.inf, 1)}, 'row 321, column 0 ("a"): "inf" is infinite'),
        ({"a": at_row_321(1e300, 1)}, "too large for a float"),
        ({"y": at_row_321(None, FRAME["y"])}, 'row 321, column 2 ("y"): null is a missing label'),
        ({"d": at_row_321(-2, 1)}, 'row 321, column 4 ("d"): "-2" is out of range'),
        ({"d": at_row_321("x", "1")}, 'row 321, column 4 ("d"): "x" is not a number'),
        ({"few": [b"\xff"] * len(FRAME)}, "is not UTF-8"),
    ]:
        name = save(FRAME.assign(**{"d": 1} | change), row_group_size=100)
        assert message in train(name, "--weight=d", status=1)
    name = save(FRAME.assign(y=at_row_321(None, FRAME["y"])))
    assert "row 321, column 2" in train(name, status=1, before=mpirun(2))
    assert "has no rows" in train(save(FRAME[:0].assign(y=0.0)), status=1)
    assert "an earlier column has this name" in train(
        save(with_column(pa.array(SIGNAL)).append_column("x", pa.array(SIGNAL))), status=1
    )
    names = pd.DataFrame({"id": np.arange(100_001).astype(str), "y": 1.0})
    assert "100000 different names" in train(save(names), status=1)


def test_a_word_for_missing_holds_for_numbers_too(train, save):
    assert train(save(FRAME.fillna({"d": -999})), "--missing=-999") == train(save(FRAME))


def test_a_file_that_is_cut_or_damaged_is_refused(train, save, tmp_path):
    content = (tmp_path / save(FRAME)).read_bytes()
    for size in 4, 5, 100, len(content) // 2, len(content) - 1:
        assert "data: the Parquet file is cut short" in train(save(content[:size]), status=1)
    for damaged in content[:4] + content[-40:], content[:4] + content[5000:]:
        assert "data: Arrow cannot read the Parquet file" in train(save(damaged), status=1)
    assert b'"PAR1"' in train(save("PAR1,y\n1,2\n3,4\n"))


def test_without_arrow_only_parquet_is_lost(train, save, build, tmp_path):
    started = subprocess.run(
        [build / "bin/stoker-boost", "train", save(csv(FRAME)), "--target=y", "--model=m.json"],
        cwd=tmp_path,
        env=os.environ | {"LD_DEBUG": "files"},
        capture_output=True,
        check=True,
    )
    assert b"libstoker" in started.stderr
    assert b"libarrow" not in started.stderr

    copy = tmp_path / "copy"
    shutil.copytree(build / "lib", copy / "lib", True, shutil.ignore_patterns("parquet.so"))
    (copy / "bin").mkdir()
    shutil.copy(build / "bin/stoker-boost", copy / "bin")

    def message_for(name):
        command = [copy / "bin/stoker-boost", "predict", "m.json", name]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == (name != "data")
        return result.stderr

    assert message_for("data") == ""
    assert "was built without Arrow" in message_for(save(FRAME, "table"))
    plugin = (build / "lib/stoker/parquet.so").read_bytes()
    (copy / "lib/stoker/parquet.so").write_bytes(plugin.replace(b"libparquet.", b"libnothing."))
    assert "Arrow does not load: libnothing" in message_for("table")
