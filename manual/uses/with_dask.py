"""The uses of `stoker.dask` and `stoker.boost.dask`."""

import dask.array
import distributed

import stoker.boost as xgb
import stoker.dask

if __name__ == "__main__":
    # Use of: dask.local_cluster
    cluster = stoker.dask.local_cluster(n_workers=2)
    client = distributed.Client(cluster)

    # Use of: dask.run
    def rank_of(device: stoker.Device, ranks: stoker.Communicator) -> int:
        return ranks.rank

    assert stoker.dask.run(client, rank_of) == [0, 1]

    # Use of: boost.dask.DaskDMatrix, boost.dask.DaskDMatrix.num_col, boost.dask.DaskQuantileDMatrix
    X = dask.array.random.default_rng(0).normal(size=(100, 3), chunks=(50, 3))
    data = xgb.dask.DaskDMatrix(client, X, X[:, 0])
    assert data.num_col() == xgb.dask.DaskQuantileDMatrix(client, X, X[:, 0]).num_col()

    # Use of: boost.dask.train
    output = xgb.dask.train(client, {"max_depth": 3}, data, 5)

    # Use of: boost.dask.predict, boost.dask.inplace_predict
    same = xgb.dask.predict(client, output, X) == xgb.dask.inplace_predict(client, output, X)
    assert same.all().compute()

    # Use of: boost.dask.DaskXGBRegressor
    xgb.dask.DaskXGBRegressor(n_estimators=5).fit(X, X[:, 0])

    # Use of: boost.dask.DaskXGBClassifier
    xgb.dask.DaskXGBClassifier(n_estimators=5).fit(X, X[:, 0] > 0)

if __name__ == "__main__":
    client.close()
    cluster.close()
