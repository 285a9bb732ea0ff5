"""XGBoost's estimators for Spark are left out."""

from stoker.boost._left_out import refusing

__getattr__ = refusing(
    __name__,
    "SparkXGBClassifier SparkXGBClassifierModel SparkXGBRanker SparkXGBRankerModel "
    "SparkXGBRegressor SparkXGBRegressorModel",
)
