"""Random numbers with the same bits on every device and back end.

A seed names an endless series of each distribution. Element `i` of a result, in C order, is number
`offset + i` of that series. A function takes a shape for a new buffer, or `out`. None waits.
"""

from stoker._core import random_integers as integers
from stoker._core import random_normal as normal
from stoker._core import random_uniform as uniform

__all__ = ["integers", "normal", "uniform"]
