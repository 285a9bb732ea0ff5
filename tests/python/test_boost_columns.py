"""The command's queries, bounds, several targets and base margins, alone and with ranks."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from boost_data import DISCRETE, SIGNAL_OF_DISCRETE, objective_cases
from conftest import missing, mpirun
from sklearn.datasets import dump_svmlight_file

from stoker import boost

FEATURES = pd.DataFrame(DISCRETE, columns=list("abcd"))
ROWS = np.arange(len(FEATURES))
GRADES = np.digitize(SIGNAL_OF_DISCRETE, [0.5, 1.5, 2.5])
# With four ranks, the long query takes the whole of one part, and some of both its neighbours.
SIZES = [1, 2, 97, 500, 50, 30, 100, 120]
QID = np.repeat(np.arange(len(SIZES)), SIZES)
RANKED = FEATURES.assign(y=GRADES, q=QID)
RANKING = "--target=y", "--qid=q", "objective=rank:ndcg"
TIMES = objective_cases()["aft"][1]
TIMED = FEATURES.assign(low=TIMES["label_lower_bound"], high=TIMES["label_upper_bound"])
BOUNDS = "--lower-bound=low", "--upper-bound=high"
MARGINS = np.random.default_rng(0).normal(size=(len(ROWS), 4)).astype(np.float32)


@pytest.fixture
def command(run):
    return lambda *arguments, **options: run("bin/stoker-boost", *arguments, **options)


@pytest.fixture(params=["csv", "parquet"])
def save(request, build, tmp_path):
    if request.param == "parquet" and not (build / "lib/stoker/parquet.so").exists():
        missing("the build found no Arrow; scripts/test installs it")

    def as_file(frame, name="data"):
        if request.param == "csv":
            frame.to_csv(tmp_path / name, index=False)
        else:
            frame.to_parquet(tmp_path / name, row_group_size=130)
        return name

    return as_file


@pytest.fixture
def train(command, tmp_path):
    """Gives the model's bytes and the metrics, or the message if it is to fail."""

    def on(name, *arguments, status=0, **options):
        words = "train", name, "--model=m.json", "--rounds=3", "--json", *arguments
        result = command(*words, status=status, **options)
        if status:
            return result.stderr
        return (tmp_path / "m.json").read_bytes(), json.loads(result.stdout)["history"]

    return on


def assert_is_pythons(trained, parameters, data=FEATURES, **info):
    matrix, history = boost.DMatrix(data, **info), {}
    expected = boost.train(parameters, matrix, 3, [(matrix, "train")], evals_result=history)
    assert boost.Booster(model_file=bytearray(trained[0])).get_dump() == expected.get_dump()
    assert trained[1]["train"] == history["train"]
    return expected, matrix


def words_for(parameters):
    return [f"{name}={value}" for name, value in parameters.items()]


def numbers(text, **options):
    return np.loadtxt(io.StringIO(text), delimiter=",", dtype=np.float32, **options)


@pytest.mark.parametrize(
    "more",
    [
        {"subsample": 0.8, "lambdarank_pair_method": "mean"},
        {"lambdarank_unbiased": True, "eval_metric": "auc"},
    ],
    ids=["mean", "unbiased"],
)
def test_queries_move_whole_to_one_rank(more, train, save):
    weights = np.arange(len(SIZES)) % 3 + 0.5
    name = save(RANKED.assign(w=weights[QID], m=MARGINS[:, 0]))
    words = *RANKING, "--weight=w", "--base-margin=m", f"--valid={name}", *words_for(more)
    alone = train(name, *words)
    info = {"label": GRADES, "qid": QID, "weight": weights, "base_margin": MARGINS[:, 0]}
    assert_is_pythons(alone, {"objective": "rank:ndcg"} | more, **info)
    for ranks in 2, 4:
        assert train(name, *words, before=mpirun(ranks)) == alone


def test_libsvm_s_queries_move_whole_too(train, tmp_path):
    dense = np.nan_to_num(DISCRETE)
    # A double could not tell these qids apart.
    dump_svmlight_file(dense, GRADES > 1, str(tmp_path / "data"), query_id=QID + 2**60)
    parameters = {"objective": "rank:map", "eval_metric": "aucpr"}
    alone = train("data", *words_for(parameters))
    assert_is_pythons(alone, parameters, dense, label=GRADES > 1, qid=QID, missing=0)
    assert train("data", *words_for(parameters), before=mpirun(4)) == alone

    (tmp_path / "data").write_text("1 qid:1 0:1\n0 qid:1 0:2\n")
    assert train("data", "objective=rank:map", before=mpirun(3)) == train(
        "data", "objective=rank:map"
    )
    (tmp_path / "data").write_text("1 qid:1 0:1\n0 0:2\n")
    assert 'line 2, column 0: "0" leaves its row without' in train(
        "data", "objective=rank:map", status=1
    )


def test_a_qid_may_be_any_text_or_number(train, save):
    expected = train(save(RANKED), *RANKING)
    for ids in 2**60 - QID, [f"query {-it}" for it in QID], QID / 4:
        assert train(save(RANKED.assign(q=ids)), *RANKING) == expected


@pytest.mark.parametrize("ranks", [1, 2])
def test_bad_queries_are_named(ranks, train, save):
    """The faults are in the second rank's part, and what they contradict is in the first's."""

    def message(*words, **change):
        return train(
            save(RANKED.assign(**change)), *RANKING, *words, status=1, before=mpirun(ranks)
        )

    assert '("q"): "1" is an earlier query\'s qid' in message(q=np.where(ROWS >= 890, 1, QID))
    assert "leaves its row without a qid" in message(q=np.where(ROWS == 800, np.nan, QID))
    assert '("w"): "2" is not the weight of its query' in message("--weight=w", w=1 + (ROWS >= 450))


def test_bounds_of_times(train, save):
    name = save(TIMED)
    words = *BOUNDS, f"--valid={save(TIMED.iloc[:, ::-1], 'turned')}"
    alone = train(name, *words)
    assert_is_pythons(alone, {"objective": "survival:aft"}, **TIMES)
    assert alone[1]["valid"] == alone[1]["train"]
    assert train(name, *words, before=mpirun(3)) == alone

    for low, high, message in [
        (1, np.nan, "is a missing bound"),
        (3, 2, "an upper bound must be above 0, and not below the lower"),
        (-1, 2, "a time of 0 or more"),
        (np.inf, np.inf, "is infinite"),
    ]:
        bad = TIMED.copy()
        bad.loc[7, ["low", "high"]] = low, high
        found = train(save(bad), *BOUNDS, status=1)
        assert message in found
        assert "line 9, column" in found or "row 7, column" in found


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic"])
def test_several_targets(objective, train, save, command, tmp_path):
    labels = np.c_[GRADES > 1, GRADES == 1].astype(int)
    frame = FEATURES.assign(second=labels[:, 1], first=labels[:, 0])
    name, turned = save(frame), save(frame.iloc[:, ::-1], "turned")
    words = "--target=first", "--target=4", f"--valid={turned}", f"objective={objective}"
    alone = train(name, *words)
    expected, matrix = assert_is_pythons(alone, {"objective": objective}, label=labels)
    assert alone[1]["valid"] == alone[1]["train"]
    assert train(name, *words, before=mpirun(3)) == alone
    found = numbers(command("predict", "m.json", turned).stdout)
    assert np.array_equal(found, expected.predict(matrix))

    (tmp_path / "m.json").rename(tmp_path / "start.json")
    longer = boost.Booster(model_file=bytearray(train(turned, "--continue=start.json")[0]))
    assert longer.get_dump() == boost.train({"objective": objective}, matrix, 6).get_dump()
    bad = save(frame.assign(second=np.where(ROWS == 7, np.nan, 1)))
    assert 'column 4 ("second")' in train(bad, *words, status=1)


def test_base_margins_in_training_prediction_and_explanation(train, save, command):
    frame = FEATURES.assign(y=GRADES, **{f"m{at}": MARGINS[:, at] for at in range(4)})
    margins = [f"--base-margin=m{at}" for at in range(4)]
    name, parameters = save(frame), {"objective": "multi:softprob", "num_class": 4}
    words = "--target=y", *words_for(parameters)
    alone = train(name, *words, *margins)
    expected, matrix = assert_is_pythons(alone, parameters, label=GRADES, base_margin=MARGINS)
    assert train(name, *words, *margins, before=mpirun(3)) == alone
    found = numbers(command("predict", "m.json", name, *margins).stdout)
    assert np.array_equal(found, expected.predict(matrix))
    found = numbers(command("explain", "m.json", name, *margins).stdout, skiprows=1)
    assert np.array_equal(found[:, 2:], expected.predict(matrix, pred_contribs=True).reshape(-1, 5))

    assert "of 4 outputs" in command("predict", "m.json", name, margins[0], status=1).stderr
    assert "of 4 outputs" in command("explain", "m.json", name, margins[0], status=1).stderr
    assert "of 4 outputs" in train(name, *words, margins[0], status=1)
    bad = save(frame.assign(m2=np.where(ROWS == 7, np.nan, 1)))
    assert '("m2"): ' in (message := train(bad, *words, *margins, status=1))
    assert "is a missing base margin" in message


def test_a_model_without_names_skips_the_columns_that_have_other_uses(save, command, tmp_path):
    matrix = boost.DMatrix(DISCRETE, GRADES, base_margin=MARGINS[:, 0])
    model = boost.train({}, matrix, 3)
    model.save_model(tmp_path / "m.json")
    name = save(RANKED.assign(m=MARGINS[:, 0])[["m", "q", *FEATURES, "y"]])
    found = command("predict", "m.json", name, "--base-margin=m", "--qid=q", "--ignore=y").stdout
    assert np.array_equal(numbers(found), model.predict(matrix))


@pytest.mark.parametrize("rows", [2, 900])
def test_ranks_predict_and_explain_as_one_does(rows, train, save, command, tmp_path):
    frame = FEATURES.assign(y=np.array(list("wxyz"))[GRADES])
    train(save(frame), "--target=y")
    name = save(frame[:rows])

    def results(**options):
        labels = command("predict", "m.json", name, "--labels", **options).stdout
        shares = command("explain", "m.json", name, "--picture=p.svg", **options).stdout
        return labels, shares, (tmp_path / "p.svg").read_text()

    assert results(before=mpirun(3)) == results()


def test_ranks_with_files_of_their_own_predict_alone(train, save, command, tmp_path):
    train(save(RANKED), *RANKING)
    names = [save(RANKED[at::2], f"data{at}") for at in range(2)]
    own = 'exec "$@" data$OMPI_COMM_WORLD_RANK > out$OMPI_COMM_WORLD_RANK'
    command("predict", "m.json", before=[*mpirun(2), "sh", "-c", own, "sh"])
    for at, name in enumerate(names):
        assert (tmp_path / f"out{at}").read_text() == command("predict", "m.json", name).stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--target=low", "objective=survival:aft"], 2, "needs --lower-bound and --upper-bound"),
        ([*BOUNDS, "objective=reg:gamma"], 2, "bounds are for survival:aft"),
        ([BOUNDS[0]], 2, "requires --upper-bound"),
        ([*BOUNDS, "--target=a"], 2, "excludes"),
        (["--target=a", "--target=b", "objective=rank:map"], 2, "takes one --target"),
        (["--target=a", "--target=0"], 1, "given to --target twice"),
        (["--target=low", "--ignore=high", "objective=rank:pairwise"], 1, "with --qid"),
        ([*BOUNDS, "--qid=query"], 1, 'there is no column "query"'),
    ],
)
def test_options_that_do_not_fit(words, status, message, train, tmp_path):
    TIMED.to_csv(tmp_path / "data", index=False)
    assert message in train("data", *words, status=status)
