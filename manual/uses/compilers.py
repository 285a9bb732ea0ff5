"""The use that needs a GPU's compiler."""

import stoker

# Use of: check_build
result = stoker.check_build("kernel void clear(global int* v) { *v = 0; }", "cuda:90")
assert result.ok, result.log
