"""Where XGBoost keeps these."""

from stoker.boost._cross_validation import cv
from stoker.boost._training import train

__all__ = ["cv", "train"]
