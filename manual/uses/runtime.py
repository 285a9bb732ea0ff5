"""The uses of the package `stoker`, on any device."""

from pathlib import Path

import numpy as np

import stoker

# Use of: this_binding, set_rank
stoker.set_rank(0, 1, 0, 1, launcher="mine", bindings=[stoker.this_binding()])

# Use of: this_rank
assert stoker.this_rank().rank < stoker.this_rank().size

# Use of: place
assert stoker.place("auto").sharers == 1

# Use of: survey
for routes in stoker.survey().devices:
    print(routes[0].id, routes[0].info.name)

# Use of: Device.select, Queue
device = stoker.Device.select()
queue = stoker.Queue(device, timed=True)

# Use of: configure_builds
stoker.configure_builds(workers=2, cache_limit_bytes=1 << 30)

# Use of: Source, Source.from_file
text = "kernel void scale(global float* v) { v[get_global_id(0)] *= BY; }"
Path("scale.cl").write_text(text)
assert stoker.Source.from_file("scale.cl").text == stoker.Source(text, "scale.cl").text

# Use of: Device.kernel
scale = device.kernel(Path("scale.cl"), "scale", defines={"BY": 2})

# Use of: Device.build, Program.ready, Program.wait
program = device.build(Path("scale.cl"), defines={"BY": 3})
program.wait()
assert program.ready()

# Use of: Program.kernel, Program.kernel_names, Program.from_cache
kernels = [program.kernel(name) for name in program.kernel_names()]
print("loaded" if program.from_cache() else "compiled", kernels[0].signature)

# Use of: Device.build_all, finish_builds
programs = device.build_all([Path("scale.cl"), "kernel void idle() {}"], defines={"BY": 2})
stoker.finish_builds()

# Use of: cache_info, prune_cache
stoker.prune_cache(100 << 20)
assert stoker.cache_info().bytes <= 100 << 20

# Use of: Queue.allocate, Queue.fill
x = queue.allocate((2, 3), np.float32)
queue.fill(x, 1)

# Use of: Queue.upload, Queue.download
x = queue.upload(np.array([3, 1, 2, 2], np.float32))
assert queue.download(x).tolist() == [3, 1, 2, 2]

# Use of: Queue.allocate_host, Queue.copy, Queue.finish, Buffer.to_numpy
pinned = queue.allocate_host(4, np.float32)
queue.copy(x, pinned)
queue.finish()
assert pinned.to_numpy()[0] == 3

# Use of: Buffer.reshape, Buffer.view
assert x.reshape(2, -1).shape == (2, 2)
assert x.view(np.uint8).size == 16

# Use of: Queue.launch
ones = queue.upload(np.ones(1000, np.float32))
queue.launch(scale, ones.size, ones)

# Use of: Local
source = "kernel void add(global float* v, local float* s) { *v = stoker_group_reduce_add(1, s); }"
queue.launch(device.kernel(source, "add"), 64, ones, stoker.Local(64 * 4), group=64)

# Use of: Queue.record, Event.seconds_since
start = queue.record()
queue.launch(scale, ones.size, ones)
print(queue.record().seconds_since(start))

# Use of: Queue.wait, Event.wait, Event.done
launched = queue.record()
stoker.Queue(device).wait(launched)  # that queue waits, and the host goes on
launched.wait()  # now the host waits
assert launched.done()

# Use of: Span
with stoker.Span("scaling"):
    queue.launch(scale, ones.size, ones)

# Use of: Variable, Queue.capture, Queue.replay
value = stoker.Variable(1, np.float32)
graph = queue.capture(lambda: stoker.transform(queue, "value", value=value, size=1000, out=ones))
value.value = 5
queue.replay(graph)
assert queue.download(ones)[0] == 5

# Use of: Queue.allocate_image, Sampler
if device.has_images:
    image = queue.allocate_image("image2d", (640, 480), channel_type="unorm8")
    sampler = stoker.Sampler(filter="linear")  # both are arguments for a launch

# Use of: Device.pool, Pool.statistics, Pool.reset_peaks
pool = device.pool()
pool.reset_peaks()
assert pool.statistics().peak_live_bytes == pool.statistics().live_bytes

# Use of: Pool.owners
weights = queue.allocate(1 << 20, np.float32, tag="weights")
assert pool.owners()[0].tag == "weights"

# Use of: Pool.set_limit, Pool.set_limit_share, Pool.available_bytes
pool.set_limit_share(0.5)  # or, in bytes:
pool.set_limit(1 << 30)
assert pool.available_bytes() <= 1 << 30

# Use of: Pool.reserve, Pool.trim
pool.reserve(64 << 20)
print(pool.trim(), "bytes went back to the driver")

# Use of: Pool.on_out_of_memory
spares = [queue.allocate(1000, np.float32)]
pool.on_out_of_memory(lambda size: bool(spares) and spares.pop() is not None)

# Use of: transform
assert queue.download(stoker.transform(queue, "a * x + 1", a=2, x=x)).tolist() == [7, 3, 5, 5]

# Use of: fill
stoker.fill(queue, ones, 1)

# Use of: sequence
assert queue.download(stoker.sequence(queue, 3, start=10, step=5)).tolist() == [10, 15, 20]

# Use of: sum
assert queue.download(stoker.sum(queue, x.reshape(2, 2), axis=-1)).tolist() == [4, 4]

# Use of: dot
assert queue.download(stoker.dot(queue, x, x))[0] == 18

# Use of: minimum, maximum
assert queue.download(stoker.minimum(queue, x))[0] == 1
assert queue.download(stoker.maximum(queue, "fabs(x - 5)", x=x))[0] == 4

# Use of: argmin, argmax
assert queue.download(stoker.argmin(queue, x))[0] == 1
assert queue.download(stoker.argmax(queue, x))[0] == 0

# Use of: reduce
assert queue.download(stoker.reduce(queue, x, "a * b", 1))[0] == 12

# Use of: inclusive_scan, exclusive_scan
assert queue.download(stoker.inclusive_scan(queue, x)).tolist() == [3, 4, 6, 8]
assert queue.download(stoker.exclusive_scan(queue, x)).tolist() == [0, 3, 4, 6]

# Use of: histogram
assert queue.download(stoker.histogram(queue, x, 3, (0.5, 3.5))).tolist() == [1, 2, 1]

# Use of: select
kept, count = stoker.select(queue, x, "x > least", least=1)
assert queue.download(kept[: queue.download(count)[0]]).tolist() == [3, 2, 2]

# Use of: partition
parted, count = stoker.partition(queue, x, "x < 3")
assert queue.download(parted).tolist() == [1, 2, 2, 3]

# Use of: unique, run_lengths
firsts, count = stoker.unique(queue, x)
firsts, lengths, count = stoker.run_lengths(queue, x)
assert queue.download(lengths[:3]).tolist() == [1, 1, 2]

# Use of: argsort, gather, scatter
order = stoker.argsort(queue, x)
ordered = stoker.gather(queue, x, order)
stoker.scatter(queue, ordered, order, out=x)  # puts each back where it was

# Use of: lower_bound
assert queue.download(stoker.lower_bound(queue, ordered, x)).tolist() == [3, 0, 1, 1]

# Use of: top_k
largest, positions = stoker.top_k(queue, x, 2)
assert queue.download(positions).tolist() == [0, 2]

# Use of: sort_pairs
rows = stoker.sequence(queue, 4)
stoker.sort_pairs(queue, x, rows)
assert queue.download(rows).tolist() == [1, 2, 3, 0]

# Use of: sort
stoker.sort(queue, x, descending=True)
assert queue.download(x).tolist() == [3, 2, 2, 1]

# Use of: random.uniform, random.normal, random.integers
chances = stoker.random.uniform(queue, 1000, seed=1)
noise = stoker.random.normal(queue, (8, 8), seed=1, deviation=2)
dice = stoker.random.integers(queue, 100, seed=1, low=1, high=7)

# Use of: matmul
identity = queue.upload(np.eye(8, dtype=np.float32))
assert np.allclose(stoker.matmul(queue, noise, identity), noise)

# Use of: fft.fft, fft.ifft
assert np.allclose(stoker.fft.ifft(queue, stoker.fft.fft(queue, noise)), noise, atol=1e-5)

# Use of: fft.rfft, fft.irfft
assert np.allclose(stoker.fft.irfft(queue, stoker.fft.rfft(queue, noise)), noise, atol=1e-5)

# Use of: fft.fft2, fft.ifft2
assert np.allclose(stoker.fft.ifft2(queue, stoker.fft.fft2(queue, noise)), noise, atol=1e-5)

# Use of: fft.rfft2, fft.irfft2
assert np.allclose(stoker.fft.irfft2(queue, stoker.fft.rfft2(queue, noise)), noise, atol=1e-5)

# Use of: fft.fftn, fft.ifftn
assert np.allclose(stoker.fft.ifftn(queue, stoker.fft.fftn(queue, noise)), noise, atol=1e-5)

# Use of: fft.rfftn, fft.irfftn
assert np.allclose(stoker.fft.irfftn(queue, stoker.fft.rfftn(queue, noise)), noise, atol=1e-5)

# Use of: set_tuning
stoker.set_tuning("on")

# Use of: autotune
best = stoker.autotune(
    queue,
    "scale",
    {"GROUP": [8, 40]},
    lambda knobs, _: queue.launch(scale, 1000, ones, group=knobs["GROUP"]),
    buffers=[ones],
)
assert best.configuration["GROUP"] in (8, 40)

# Use of: export_tuning, load_tuning
Path("tuning.json").write_text(stoker.export_tuning())  # ship this file
stoker.load_tuning(Path("tuning.json").read_text())

# Use of: estimate_batch, cache_bytes
batch = stoker.estimate_batch(device, 256 << 10, max_batch=1024)
print(batch, "items for a cache of", stoker.cache_bytes(device), "bytes")

# Use of: nearest_power_of_two
assert stoker.nearest_power_of_two(1000) == 1024

# Use of: Batcher
batcher = stoker.Batcher(
    device,
    lambda queue, inputs, outputs, count: stoker.transform(queue, "2 * x", x=inputs, out=outputs),
    input_shape=[2],
    input_dtype=np.float32,
    output_shape=[2],
    output_dtype=np.float32,
)

# Use of: Batcher.submit, Batcher.try_submit
assert batcher.submit([1, 2]).result().tolist() == [2, 4]
if batcher.try_submit([3, 4]) is None:
    print("The batcher is full.")

# Use of: Batcher.close, Batcher.statistics
batcher.close()
assert batcher.statistics().requests == 2

# Use of: Communicator.world, Communicator.set_timeout, Communicator.barrier
ranks = stoker.Communicator.world()
ranks.set_timeout(60)
ranks.barrier()

# Use of: Communicator.all_reduce, Communicator.device_transport
ranks.all_reduce(x, "max", queue=queue)
print("It went by", ranks.device_transport(queue))

# Use of: Communicator.broadcast
assert ranks.broadcast(np.array([ranks.rank]), root=0)[0] == 0

# Use of: Communicator.all_gather
values, counts = ranks.all_gather(np.arange(ranks.rank + 1))
assert len(values) == sum(counts)

# Use of: Communicator.reduce_scatter
part = ranks.reduce_scatter(np.ones(2 * ranks.size), np.empty(2))
assert part[0] == ranks.size

# Use of: Communicator.meet, Communicator.abandon
table: dict[str, bytes] = {}  # in a real job, one that every rank can reach
ranks = stoker.Communicator.meet(0, 1, table.__setitem__, table.get)
ranks.abandon("the input is missing")
