"""Times ranking, SHAP values and sparse rows beside XGBoost, and checks that the two agree."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import xgboost

import stoker
import stoker.boost
from boost import make_data, peak_bytes, timed

WIDTH = 50
ROWS_A_QUERY = 100
SPARSE_WIDTH = 50_000
ENTRIES_A_ROW = 50


def for_peer(array: Any, device: stoker.Device) -> Any:
    """On a GPU, XGBoost's fastest way in is through CuPy."""
    if device.info.kind == "cpu":
        return array
    import cupy

    return cupy.asarray(array)


def peer_device(device: stoker.Device) -> dict[str, str]:
    return {"device": "cpu" if device.info.kind == "cpu" else "cuda"}


def compare_ranking(device: stoker.Device, rows: int, options: argparse.Namespace) -> None:
    data, is_high = make_data(rows + rows // 5, WIDTH)
    labels = 2 * is_high + np.digitize(data[:, 4] + data[:, 5] * data[:, 6], [0, 1])
    qid = np.arange(len(data)) // ROWS_A_QUERY
    parameters = {"objective": "rank:ndcg", "eta": 0.1}

    def ours(rounds: int) -> Any:
        matrix = stoker.boost.DMatrix(data[:rows], labels[:rows], qid=qid[:rows])
        return stoker.boost.train(parameters | {"device": device.id}, matrix, rounds)

    def theirs(rounds: int) -> Any:
        matrix = xgboost.QuantileDMatrix(
            for_peer(data[:rows], device), labels[:rows], qid=qid[:rows]
        )
        return xgboost.train(parameters | peer_device(device), matrix, rounds)

    test, results = xgboost.DMatrix(data[rows:], labels[rows:], qid=qid[rows:]), []
    for train in ours, theirs:
        train(min(options.rounds, 45))
        seconds, model = timed(partial(train, options.rounds), options.repeats)
        judge = xgboost.Booster({"eval_metric": "ndcg@10"}, model_file=model.save_raw())
        results.append((seconds, float(judge.eval(test).rpartition(":")[2])))
    (own, own_score), (peer, peer_score) = results
    print(f"ranking {rows} rows: {own:.3f} s, XGBoost {peer:.3f} s; {peer / own:.2f} times")
    print(f"  NDCG at 10: {own_score:.5f}, XGBoost {peer_score:.5f}")
    if own_score < 0.995 * peer_score:
        raise SystemExit("the NDCG is over 0.5% lower")


def compare_contributions(device: stoker.Device, rows: int, options: argparse.Namespace) -> None:
    data, labels = make_data(max(rows, 100_000), WIDTH)
    parameters = {"objective": "binary:logistic", "eta": 0.1, "max_depth": 8, "device": device.id}
    ours = stoker.boost.train(parameters, stoker.boost.DMatrix(data, labels), options.rounds)
    peer = xgboost.Booster(peer_device(device), model_file=ours.save_raw())
    calls: list[Callable[[], Any]] = [
        lambda: ours.predict(data[:rows], pred_contribs=True),
        lambda: peer.predict(xgboost.DMatrix(for_peer(data[:rows], device)), pred_contribs=True),
    ]
    for warm_up in calls:
        warm_up()
    (own, found), (other, expected) = (timed(call, options.repeats) for call in calls)
    print(
        f"contributions of {rows} rows: {own:.3f} s, XGBoost {other:.3f} s; {other / own:.2f} times"
    )
    if not float(abs(for_peer(found, device) - for_peer(expected, device)).max()) < 1e-4:
        raise SystemExit("the contributions differ")


def make_sparse(rows: int, like_words: bool) -> tuple[Any, Any]:
    """Every column matters. They are equally frequent, or else as words are, by Zipf's law."""
    random = np.random.default_rng(0)
    draws = random.random(rows * ENTRIES_A_ROW)
    columns = (SPARSE_WIDTH**draws - 1 if like_words else SPARSE_WIDTH * draws).astype(np.int32)
    cells = random.random(len(draws), np.float32), columns, np.arange(rows + 1) * ENTRIES_A_ROW
    data = scipy.sparse.csr_matrix(cells, (rows, SPARSE_WIDTH))
    data.sum_duplicates()
    signal = data @ random.normal(size=SPARSE_WIDTH)
    return data, (signal + random.logistic(size=rows) > np.median(signal)).astype(np.float32)


def compare_sparse(device: stoker.Device, like_words: bool, options: argparse.Namespace) -> None:
    """The peer's time and memory are each the least of its two kinds of matrix."""
    rows, rounds = options.sparse, min(options.rounds, 20)
    whole, all_labels = make_sparse(rows + rows // 5, like_words)
    data, labels, test = whole[:rows], all_labels[:rows], (whole[rows:], all_labels[rows:])
    parameters = {"objective": "binary:logistic"}

    def ours() -> Any:
        matrix = stoker.boost.DMatrix(data, labels)
        return stoker.boost.train(parameters | {"device": device.id}, matrix, rounds)

    def theirs(kind: Any) -> Any:
        return xgboost.train(parameters | peer_device(device), kind(data, labels), rounds)

    results = []
    for train in ours, partial(theirs, xgboost.DMatrix), partial(theirs, xgboost.QuantileDMatrix):
        device.pool().trim()
        peak = 0 if device.info.kind == "cpu" else peak_bytes(train) >> 20
        seconds, model = timed(train, options.repeats)
        score = xgboost.Booster(model_file=model.save_raw()).eval(xgboost.DMatrix(*test))
        results.append((seconds, peak, float(score.rpartition(":")[2])))
    (own, own_peak, own_loss), (peer, peer_peak, peer_loss) = (
        results[0],
        np.min(results[1:], axis=0),
    )
    name = "like words" if like_words else "even"
    print(f"{rows} sparse rows, {name}: {own:.3f} s, XGBoost {peer:.3f} s; {peer / own:.2f} times")
    print(f"  test loss: {own_loss:.5f}, XGBoost {peer_loss:.5f}")
    if own_peak:
        print(f"  peak device memory: {own_peak} MiB, XGBoost {peer_peak:.0f} MiB")
    if not own_loss < 1.005 * peer_loss:
        raise SystemExit("the test loss is over 0.5% higher")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--ranked", type=int, default=1_000_000, help="rows, or 0")
    parser.add_argument("--explained", type=int, default=100_000, help="rows, or 0")
    parser.add_argument("--sparse", type=int, default=500_000, help="rows, or 0")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    device = stoker.Device.select(options.device)
    for like_words in (False, True) if options.sparse else ():
        compare_sparse(device, like_words, options)
    if options.explained:
        compare_contributions(device, options.explained, options)
    if options.ranked:
        compare_ranking(device, options.ranked, options)


if __name__ == "__main__":
    main()
