"""Run with another release of XGBoost on the path, in a folder of cases.

It gives its margins for each of Stoker's models, and trains its own on the same data.
"""

import pickle
from pathlib import Path

import numpy as np
import xgboost

results = {}
for name, (parameters, data, labels, models) in pickle.loads(Path("cases").read_bytes()).items():
    types = ["c" if column == data.shape[1] - 1 else "q" for column in range(data.shape[1])]
    matrix = xgboost.DMatrix(data, labels, feature_types=types, enable_categorical=True)
    margins = []
    for model in models:
        try:
            margins.append(xgboost.Booster(model_file=model).predict(matrix, output_margin=True))
        except xgboost.core.XGBoostError as error:
            margins.append(str(error))
    peer = xgboost.train(parameters | {"nthread": 1}, matrix, 3)
    results[name] = margins, peer.save_raw(), peer.predict(matrix, output_margin=True)

data = np.arange(50.0)[:, None]
dart = xgboost.train({"booster": "dart", "rate_drop": 0.9}, xgboost.DMatrix(data, data), 4)
dart.save_model("dart.json")
np.save("dart", dart.predict(xgboost.DMatrix(data)))
Path("results").write_bytes(pickle.dumps(results))
print(xgboost.__version__)
