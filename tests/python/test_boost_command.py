import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from boost_data import SAMPLED, table
from conftest import OWN_HOST_ID, mpirun, posing_gpu, shared_file

FRAME, SIGNAL = table(400)
FRAME = FRAME.drop(columns="many").astype({"few": str})
FRAME["few"] = FRAME["few"].replace({"red": 'red, "dark"\n;\n"', "blue": "blå"})
FRAME.insert(2, "y", np.where(SIGNAL > 1, "yes", "no"))
CLEAN = FRAME.to_csv(index=False)


@pytest.fixture
def boost(run):
    return lambda *arguments, **options: run("bin/stoker-boost", *arguments, **options)


@pytest.fixture
def train(boost, tmp_path):
    """Gives the model's bytes, or the message if it is to fail."""

    def on(content, *arguments, target="y", status=0, **options):
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        rounds = [] if "--rounds" in arguments else ["--rounds", 3]
        result = boost(
            "train",
            "data",
            "--target",
            target,
            "--model",
            "m.json",
            *rounds,
            *arguments,
            status=status,
            **options,
        )
        return result.stderr if status else (tmp_path / "m.json").read_bytes()

    return on


@pytest.fixture
def predict(boost, tmp_path):
    def on(content, *arguments):
        (tmp_path / "new").write_text(content)
        return boost("predict", "m.json", "new", *arguments).stdout

    return on


def numbers(text):
    return np.loadtxt(io.StringIO(text), delimiter=",")


def test_files_as_people_save_them(train):
    def saved(**options):
        return FRAME.to_csv(index=False, **options)

    expected = train(CLEAN)
    forms = {
        "tabs": saved(sep="\t", na_rep="?"),
        "semicolons": saved(sep=";", decimal=",", na_rep="NA"),
        "quoted": saved(quoting=csv.QUOTE_ALL),
        "windows": "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,,\r\n\r\n",
        "old mac": CLEAN.replace("\n", "\r"),
        "blank rows": "\n" + saved(lineterminator="\n\n").rstrip(),
        "gzip": gzip.compress(CLEAN.encode()),
    }
    assert [name for name, content in forms.items() if train(content) != expected] == []


TITLES = [
    "Survey of 2024\n",
    "Survey, second wave\nMade on: March 3, 2024, at noon\n\n",
    "Survey,,,,,\n,,,,,\nSource:,Census,,,,\n",
    '"Best" shops; 5" nails\n',
    "# columns: a,b,y,c,d,few\n# more\n",
    "# a long licence, line by line\n" * 300,
]


@pytest.mark.parametrize("title", TITLES, ids=range(len(TITLES)))
def test_titles_and_comments_above_the_header_are_skipped(title, train, predict):
    expected = train(CLEAN)
    assert train(title + CLEAN) == expected
    assert predict(title + CLEAN) == predict(CLEAN)
    assert train(title + CLEAN, target=2) == expected
    semicolons = FRAME.to_csv(index=False, sep=";", decimal=",")
    assert train(title + semicolons) == expected


def test_what_could_be_data_or_a_header_is_not_skipped(train):
    rows = "1,5,0\n2,6,1\n3,7,1\n"
    expected = train(rows, target=2)
    assert train("# made by hand\n" + rows, target=2) == expected
    assert train("Sales,,\n" + rows, target=2) == expected
    assert train("Sales\n" + rows, "--no-header", target=2) == expected
    assert "line 1: the row has 1 cells, but those from line 2 on have 3; if it is a title" in (
        train("x z y\n" + rows, target=2, status=1)
    )
    assert "line 1: this could be data, but the header is on line 2" in (
        train("9,9,1\nx,z,y\n" + rows, status=1)
    )
    assert b'"feature_names":["# x","z"]' in train("# by NumPy\n# x,z,y\n" + rows)
    colours = "#ff0000,1\n#00ff00,0\n" * 3
    assert train(colours, target=1).count(b'"offsets":[0,7,14]') == 1
    assert "line 3, column 1" in train("Sales\nx,y\n1,\n2,0\n3,1\n", status=1)


def test_a_checkpoint_does_not_depend_on_the_ranks(train):
    train(CLEAN, "--checkpoint", "kept", "--checkpoint-every", 2, before=mpirun(2))
    assert train(CLEAN, "--checkpoint", "kept") == train(CLEAN)
    reversed_labels = FRAME.assign(y=FRAME["y"].to_numpy()[::-1]).to_csv(index=False)
    assert "differs in its labels" in train(reversed_labels, "--checkpoint", "kept", status=1)


def test_ranks_draw_the_same_rows_by_their_gradients(train):
    settings = "sampling_method=gradient_based", "subsample=0.3"
    assert train(CLEAN, *settings, before=mpirun(3)) == train(CLEAN, *settings) != train(CLEAN)


def test_ranks_update_a_model_to_the_same_bytes(train, tmp_path):
    (tmp_path / "old.json").write_bytes(old := train(FRAME[::2].to_csv(index=False)))
    settings = "--continue", "old.json", "process_type=update", "updater=refresh,prune", "gamma=1"
    assert train(CLEAN, *settings, before=mpirun(3)) == train(CLEAN, *settings) != old


def test_ranks_cut_the_file_anywhere(train):
    long_names = FRAME.assign(few=FRAME["few"] + '\n1,2,"no",4,5,x' * 40).sort_values("y")
    content, settings = long_names.to_csv(index=False), [f"{k}={v}" for k, v in SAMPLED.items()]
    expected = train(content, *settings)
    assert train(content, *settings, before=mpirun(3)) == expected
    assert train(content, *settings, "nthread=1") == expected
    tiny = "x,y\n1,0\n2,1\n"
    assert train(tiny, before=mpirun(4)) == train(tiny)
    assert "line 5, column 0" in train(tiny + "3,1\n4x,0\n", before=mpirun(2), status=1)


def test_predictions_are_xgboosts_however_the_columns_come(train, predict):
    peer = xgboost.Booster(model_file=bytearray(train(CLEAN.replace("blå", "blue"))))
    frame = FRAME.replace("blå", "blue")
    features = frame.drop(columns="y")
    printed = predict(frame.to_csv(index=False))
    np.testing.assert_allclose(
        numbers(printed), peer.inplace_predict(features.astype({"few": "category"})), rtol=1e-6
    )
    assert numbers(printed)[frame["y"] == "yes"].mean() > 0.6
    assert max(len(line.lstrip("0.")) for line in printed.split()) == 9
    assert predict(features[features.columns[::-1]].to_csv()) == printed
    assert predict(frame.assign(y="").to_csv(index=False, header=False)) == printed
    assert predict(features.to_csv(index=False, header=False)) == printed
    assert predict(features.assign(few="new").to_csv()) == predict(features.assign(few="").to_csv())
    assert predict(frame.to_csv(), "--labels").split() == [
        "yes" if it > 0.5 else "no" for it in numbers(printed)
    ]


@pytest.mark.parametrize("labels", [["B", "a", "c"], [-1, 2, 10]])
def test_classes_sort_by_value_or_by_bytes(labels, train, predict):
    content = "".join(f"{row % 3},{labels[row % 3]}\n" for row in range(30))
    train(content, "objective=multi:softprob", target=1)
    assert numbers(predict(content))[:3].argmax(axis=1).tolist() == [0, 1, 2]
    assert predict("2\n", "--labels") == f"{labels[2]}\n"


def test_known_words_are_not_taken_for_a_header(train, predict):
    train("red,round,yes\nblue,flat,no\n" * 9, target=2)
    assert predict("blue,flat\nred,round\n", "--labels") == "no\nyes\n"


def test_libsvm(boost, predict, tmp_path):
    lines = shared_file("data/tables/agaricus.txt.train").read_text().splitlines(keepends=True)
    (tmp_path / "train").write_text("".join(it for row, it in enumerate(lines) if row % 5 != 4))
    (tmp_path / "test").write_text("".join(lines[4::5]))
    arguments = "train train --valid test --model m.json --rounds 200 --json eta=0.1"
    report = json.loads(boost(*arguments.split(), "objective=binary:logistic").stdout)
    assert report["history"]["valid"]["logloss"][-1] < 0.001
    printed = numbers(predict("".join(lines[4::5]) + "0 500:1 # a feature that is new\n"))
    assert printed[:-1].round().tolist() == [int(line[0]) for line in lines[4::5]]


def test_weights_early_stopping_continuing_and_checkpoints(train, boost, tmp_path):
    twice = pd.concat([FRAME, FRAME[:50]]).to_csv(index=False)
    weighted = FRAME.assign(w=np.where(FRAME.index < 50, 2, 1)).to_csv(index=False)
    forests = [
        json.loads(it)["learner"]["gradient_booster"]
        for it in (train(twice, "max_bin=999"), train(weighted, "max_bin=999", "--weight", "w"))
    ]
    assert forests[0] == forests[1]

    whole = train(CLEAN, "--rounds", 5, "subsample=0.5")
    train(CLEAN, "subsample=0.5", "--checkpoint", "kept", "--checkpoint-every", 2)
    assert train(CLEAN, "--rounds", 2, "subsample=0.5", "--continue", "m.json") == whole
    assert train(CLEAN, "--rounds", 5, "subsample=0.5", "--checkpoint", "kept") == whole

    (tmp_path / "valid").write_text(FRAME.assign(y=FRAME["y"].to_numpy()[::-1]).to_csv(index=False))
    stopped = train(CLEAN, "--rounds", 99, "--valid", "valid", "--early-stopping", 3)
    assert xgboost.Booster(model_file=bytearray(stopped)).num_boosted_rounds() == 1
    assert len(boost("importance", "m.json").stdout.splitlines()) == 5


ROWS = "x,z,y\n" + "1,2,0\n3,4,1\n" * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + "5,1\n", 'data, line 8, column 2 ("y"): the row has 2 cells'),
        (ROWS + "5,6,\n", 'line 8, column 2 ("y"): "" is a missing label'),
        (ROWS + "5,6,2\n", 'line 8, column 2 ("y"): "2" is out of range'),
        (ROWS + "5,-inf,1\n", 'line 8, column 1 ("z"): "-inf" is infinite'),
        (ROWS + "5,1e39,1\n", "too large for a float"),
        (ROWS + "5,six,1\n", 'line 8, column 1 ("z"): "six" is a stray word'),
        (ROWS + '5,"6,1\n', "line 8, column 1: a quote opens here and never closes"),
        ("x,x,y\n1,2,0\n", "line 1, column 1"),
        (
            "x\ty\n1,234\t0\n5,678\t1\n",
            'line 2, column 0 ("x"): "1,234" could have a decimal comma',
        ),
        ("x;y\n1,5;0\n1.234;1\n", '"1.234" has a point'),
        ("x;y\n77.516;0\n516;1\n", '"77.516" could have a decimal point'),
        ('x,y\n"1,234.5",0\n', "thousands separators"),
        ('x,y\n"-1,234.5",0\n', "thousands separators"),
        ('x,y\n"1,23,456.5",0\n', "thousands separators"),
        *[
            (f"x;y\n1{mark}234,5;0\n".encode(), "thousands separators")
            for mark in "' \u00a0\u202f\u2009\u2019"
        ],
        (
            "x,y\n1,cat\n2,dog\n3,cat\n4,dog\n5,cow\n",
            'line 6, column 1 ("y"): "cow" is the rarest of 3',
        ),
        (b"x,y\nb\xe5,0\n", "line 2, column 0"),
        ("x,y\n1,0\n".encode("utf-16"), "not UTF-8"),
        ("x,y\n", "data: the data has no rows"),
        ("a,b\n1,0\n", 'no column "y"; the header has "a", "b"'),
        (gzip.compress(ROWS.encode())[:-9], "unexpected end of file"),
    ],
    ids=lambda it: it[-20:] if isinstance(it, str) else "bytes",
)
def test_bad_data_is_named_and_the_old_model_stays(content, message, train, tmp_path):
    (tmp_path / "m.json").write_text("old")
    assert message in train(content, "objective=binary:logistic", status=1)
    assert (tmp_path / "m.json").read_text() == "old"


@pytest.mark.parametrize("cell", ["(1.5)", "1.5-", "12%", "-$1,200.50", "3,50\u00a0€"])
def test_numbers_in_a_display_format_do_not_become_categories(cell, train):
    content = f"x\ty\n{cell}\t1\n{cell}\t0\n2\t0\n"
    assert "is not a plain number" in train(content, status=1)
    assert train(content, "--categorical", "x")
    assert train(content + "low\t1\n" * 4)


def test_the_minus_sign_is_a_minus(train):
    content = "x,y\n-1.5,-2\n-3,1\n2,4\n"
    assert train(content.replace("-", "\u2212")) == train(content)


def test_any_number_of_empty_last_columns_is_read_quickly(train):
    padding = "," * 900_000
    assert b'"feature_names":["x"]' in train(f"x,y{padding}\n1,0{padding}\n2,1{padding}\n")


def test_other_refusals(train, boost):
    assert "line 1, column 1" in train("0,oops,3\n1,2,3\n0,2,4\n", target=0, status=1)
    assert "line 2, column 1" in train("1 3:1\n0 99999999999999999999:1\n", target=0, status=1)
    many = "id,x,y\n" + "".join(f"n{row},{row},1\n" for row in range(200_000))
    assert "--ignore" in train(many, status=1)
    assert train(many, "--ignore", "id")
    assert "the nearest is 'eta'" in train(ROWS, "etta=1", status=2)
    assert (
        "cannot write"
        in boost("train", "data", "--target", "y", "--model", "no/m", status=1).stderr
    )
    assert (
        "replace the data"
        in boost("train", "data", "--target", "y", "--model", "data", status=2).stderr
    )
    assert "data is not a usable XGBoost model" in boost("predict", "data", "data", status=1).stderr


TURNS = [
    ["max_depth=1"],
    ["max_depth=2"],
    ["max_depth=6", "max_leaves=11"],
    ["max_depth=11", "min_child_weight=0", "max_bin=600"],
    ["max_depth=4", "objective=reg:absoluteerror", "--target=x"],
]


def model_for(train, case, **options):
    frame = FRAME.assign(x=SIGNAL).drop(columns="y") if "--target=x" in case else FRAME
    settings = [*(f"{k}={v}" for k, v in SAMPLED.items()), *(it for it in case if it[0] != "-")]
    target = "x" if "--target=x" in case else "y"
    return train(frame.to_csv(index=False), "--rounds", 9, *settings, target=target, **options)


@pytest.mark.parametrize("case", TURNS, ids=" ".join)
def test_ranks_on_gpus_grow_the_subtrees_by_turns_to_the_same_bytes(train, posing, case):
    expected = model_for(train, case, STOKER_DEVICE="opencl:cpu")
    assert model_for(train, case, before=mpirun(2), **posing | posing_gpu(8)) == expected
    # Alone, a GPU replays a graph for each tree.
    assert model_for(train, case, **posing | posing_gpu(8)) == expected


def test_ranks_get_the_same_bytes_through_nccl(train, nccl):
    expected = model_for(train, TURNS[2], STOKER_DEVICE="opencl:cpu")
    on_gpu = nccl | {"STOKER_DEVICE": "cuda", "STOKER_FALLBACK": "error", "STOKER_TUNE": "off"}
    assert model_for(train, TURNS[2], before=[*mpirun(2), *OWN_HOST_ID], **on_gpu) == expected
    assert model_for(train, TURNS[2], **on_gpu) == expected
