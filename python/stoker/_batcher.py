import atexit
import math
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stoker import _core

Answer = Future[NDArray[Any]]


class _GuardedAnswer(Answer):
    """Raises where a batcher's callback would otherwise wait for it for ever."""

    request: _core.RawRequest

    def result(self, timeout: float | None = None) -> NDArray[Any]:
        self._guard(timeout)
        return super().result(timeout)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._guard(timeout)
        return super().exception(timeout)

    def _guard(self, timeout: float | None) -> None:
        if timeout is None and _core.in_batcher_callback() and not self.done():
            self.request.wait_with(super().exception)


def _close(raw: _core.RawBatcher) -> None:
    raw.close()
    atexit.unregister(raw.close)


class Batcher:
    """Gathers single requests from any threads into batches.

    `work(queue, inputs, outputs, count)` submits the work for `count` requests and need not wait.
    Its buffers have `max_batch` rows. A batch leaves when it is full, after `max_delay` seconds, or
    when the device is idle.

    `work` and the futures' callbacks may call the batcher, and are never kept waiting for it.
    """

    def __init__(
        self,
        device: _core.Device,
        work: Callable[[_core.Queue, _core.Buffer, _core.Buffer, int], object],
        *,
        input_shape: Sequence[int],
        input_dtype: DTypeLike,
        output_shape: Sequence[int],
        output_dtype: DTypeLike,
        max_batch: int = 256,
        max_delay: float = 0.001,
        max_batches: int = 4,
    ) -> None:
        self._input = tuple(input_shape), np.dtype(input_dtype)
        self._output = tuple(output_shape), np.dtype(output_dtype)

        def typed(queue: _core.Queue, ins: _core.Buffer, outs: _core.Buffer, count: int) -> None:
            inputs = ins.view(input_dtype, (max_batch, *input_shape))
            work(queue, inputs, outs.view(output_dtype, (max_batch, *output_shape)), count)

        sizes = [math.prod(shape) * dtype.itemsize for shape, dtype in (self._input, self._output)]
        self._raw = _core.RawBatcher(
            device, typed, sizes[0], sizes[1], max_batch, round(max_delay * 1e6), max_batches
        )
        # Its threads call Python, so they must end first. The last reference may go on one of them.
        atexit.register(self._raw.close)
        closer = threading.Thread(target=_close, args=(self._raw,))
        self._dropped = weakref.finalize(self, closer.start)
        self._dropped.atexit = False

    def submit(self, request: ArrayLike) -> Answer:
        """Copies the request. Waits while there is no room for it."""
        answer = self._enter(request, may_wait=True)
        assert answer is not None
        return answer

    def try_submit(self, request: ArrayLike) -> Answer | None:
        """Like `submit`, but gives None if it would have to wait for room."""
        return self._enter(request, may_wait=False)

    def close(self) -> None:
        """Refuses new requests and, unless a callback calls it, waits for all the answers."""
        if _core.in_batcher_callback():
            # Its threads may still run, so they must yet be waited for when it is dropped.
            self._raw.close()
            return
        _close(self._raw)
        self._dropped.detach()

    def statistics(self) -> _core.BatcherStatistics:
        """The requests and the batches so far."""
        return self._raw.statistics()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _enter(self, request: ArrayLike, may_wait: bool) -> Answer | None:
        values = np.asarray(request, self._input[1], order="C")
        if values.shape != self._input[0]:
            raise _core.InvalidArgument(
                f"this batcher's requests have the shape {self._input[0]}, not {values.shape}"
            )
        shape, dtype = self._output
        answer = _GuardedAnswer()
        answer.set_running_or_notify_cancel()

        def reply(data: bytearray, raise_error: Callable[[], None] | None) -> None:
            try:
                if raise_error:
                    raise_error()
                answer.set_result(np.frombuffer(data, dtype).reshape(shape))
            except BaseException as error:
                answer.set_exception(error)

        taken = self._raw.submit(values, reply, may_wait)
        if taken is None:
            return None
        answer.request = taken
        return answer
