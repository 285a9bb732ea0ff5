"""Buffers that start at an odd place, between values that must not change."""

import numpy as np

GUARD = 0x5A


class Guarded:
    """`values` on the device, `lead` bytes into a buffer."""

    def __init__(self, queue, values, lead):
        self.queue = queue
        self.lead = lead
        self.end = lead + values.nbytes
        whole = np.full(self.end + 256, GUARD, np.uint8)
        whole[lead : self.end] = np.frombuffer(values.tobytes(), np.uint8)
        self.whole = queue.upload(whole)
        self.buffer = self.whole[lead : self.end].view(values.dtype, values.shape)

    def download(self):
        whole = self.queue.download(self.whole)
        assert (whole[: self.lead] == GUARD).all(), "a write before the buffer"
        assert (whole[self.end :] == GUARD).all(), "a write after the buffer"
        return self.queue.download(self.buffer)
