"""Runs the kernels of a job on the device that STOKER_DEVICE names, in a process of its own.

    run_kernels.py JOB.pickle RESULTS.pickle

A job is a list of (source, kernel, items, input array, words of output). Each kernel takes
`global ulong* out` and the input.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import stoker

job = pickle.loads(Path(sys.argv[1]).read_bytes())
queue = stoker.Queue()
programs = {source: queue.device.build(source) for source, *_ in job}
results = []
for source, name, items, values, words in job:
    out = queue.upload(np.zeros(words, np.uint64))
    queue.launch(programs[source].kernel(name), items, out, queue.upload(values), group=1)
    results.append(queue.download(out))
Path(sys.argv[2]).write_bytes(pickle.dumps(results))
