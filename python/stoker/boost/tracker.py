"""XGBoost's tracker is left out, as Dask or MPI brings the workers together."""

from stoker.boost._left_out import refusing

__getattr__ = refusing(__name__, "RabitTracker")
