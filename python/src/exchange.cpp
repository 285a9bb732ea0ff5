#include "exchange.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <mutex>

#include "waiting.hpp"

namespace stoker::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr std::intptr_t kLegacyStream = 1;
constexpr std::intptr_t kPerThreadStream = 2;
constexpr std::intptr_t kNoOrdering = -1;
constexpr std::array<std::pair<char, Code>, 5> kCodes{{{'i', Code::Int},
                                                       {'u', Code::UInt},
                                                       {'f', Code::Float},
                                                       {'c', Code::Complex},
                                                       {'b', Code::Bool}}};

int cuda_number(const Device& device) {
  if (device.info().backend == Backend::cuda) return std::stoi(device.id().substr(5));
  throw nb::buffer_error(("memory of " + device.id() +
                          " cannot be shared, as only CUDA's and pinned memory can; copy it with "
                          "upload or download")
                             .c_str());
}

nb::object owner_of(const Array& array) { return nb::cast(array, nb::rv_policy::copy); }

void await_users(const Array& array) {
  // By index, as other threads may add users during a wait.
  for (std::size_t at = 0; at < array.storage->users.size(); ++at)
    await(nb::cast<Queue&>(array.storage->users[at]));
}

char* host_address(const Array& array) {
  await_users(array);
  return array.on_host.data();
}

/// The queue that made the array. The array keeps it, and with it its stream.
const Queue& first_user(const Array& array) { return nb::cast<Queue&>(array.storage->users.at(0)); }

NumpyArray host_copy(const Array& array) {
  NumpyArray copy(numpy().attr("empty")(as_tuple(array.shape), array.dtype.object));
  const HostBytes host(copy, true);
  await_users(array);
  const Queue& queue = first_user(array);
  without_gil([&] { queue.download(array.on_device, host.span()); });
  return copy;
}

void hand_to_stream(const Array& array, std::intptr_t stream) {
  const bool is_legacy = stream == kLegacyStream || stream == 0;
  // The stream that made it, and has been its only user, needs nothing. It may be in a capture.
  if (!is_legacy && array.storage->users.size() == 1 &&
      reinterpret_cast<std::intptr_t>(cuda_stream(first_user(array))) == stream)
    return;
  if (!is_legacy) array.storage->shared_with_unknown_streams = array.device;
  if (stream == kNoOrdering) return;
  // The per-thread stream cannot be wrapped, but it follows the legacy one.
  const bool by_legacy = is_legacy || stream == kPerThreadStream;
  const Queue consumer =
      queue_for_stream(array.device, by_legacy ? nullptr : reinterpret_cast<void*>(stream));
  for (const nb::object& user : array.storage->users)
    consumer.wait(nb::cast<Queue&>(user).record());
  if (is_legacy) array.on_device.used_on(consumer);
}

DType dtype_from(nb::dlpack::dtype type) {
  for (const auto& [kind, code] : kCodes) {
    if (static_cast<Code>(type.code) == code && type.lanes == 1)
      return DType(nb::str((kind + std::to_string(type.bits / 8)).c_str()));
  }
  // What NumPy has no name for, such as bfloat16, keeps its size.
  return DType(nb::str(("V" + std::to_string(type.bits * type.lanes / 8)).c_str()));
}

}  // namespace

Queue queue_for_stream(const Device& device, void* stream) {
  if (stream != nullptr) return wrap_cuda(static_cast<CUstream>(stream));
  static std::mutex mutex;
  static auto* const queues = new std::map<std::string, Queue>;
  const std::lock_guard lock(mutex);
  if (!queues->contains(device.id()))
    queues->emplace(device.id(), wrap_cuda_default_stream(device));
  return queues->at(device.id());
}

std::pair<int, int> dlpack_device(const Array& array) {
  if (array.pinned) return {nb::device::cpu::value, 0};
  return {nb::device::cuda::value, cuda_number(array.device)};
}

Any export_dlpack(const Array& array, const Any& stream, const nb::kwargs& options) {
  const auto [type, number] = dlpack_device(array);
  const auto* code = std::ranges::find(kCodes, array.dtype.kind, &std::pair<char, Code>::first);
  if (code == kCodes.end() || array.dtype.bytes > 16)
    throw nb::buffer_error("DLPack carries only numbers; use view to give the buffer such a type");
  if (!array.pinned) hand_to_stream(array, stream.is_none() ? 0 : nb::cast<std::intptr_t>(stream));
  const nb::ndarray<nb::array_api> tensor(
      array.pinned ? host_address(array) : array.on_device.data(), array.shape.size(),
      array.shape.data(), owner_of(array), nullptr,
      {static_cast<std::uint8_t>(code->second), static_cast<std::uint8_t>(array.dtype.bytes * 8),
       1},
      type, number);
  return Any(nb::cast(tensor, nb::rv_policy::reference).attr("__dlpack__")(**options));
}

Array import_dlpack(const QueueRef& queue, const Any& tensor) {
  const Device device = queue.p->device();
  const auto [type, number] =
      nb::cast<std::pair<nb::object, int>>(tensor.attr("__dlpack_device__")());
  if (!type.equal(nb::int_(nb::device::cuda::value)) || number != cuda_number(device)) {
    throw InvalidArgument("this array is not in the memory of " + device.id() +
                          "; copy it there with upload");
  }
  release_external_memory();
  const auto stream = reinterpret_cast<std::intptr_t>(cuda_stream(*queue.p));
  nb::ndarray<nb::c_contig> theirs;
  const nb::object capsule =
      tensor.attr("__dlpack__")("stream"_a = std::max(stream, kLegacyStream));
  if (!nb::try_cast(capsule, theirs, false)) {
    throw InvalidArgument("only an array that is contiguous in C's order can be shared");
  }
  auto storage = std::make_shared<Storage>();
  storage->external_owner = nb::capsule(
      new nb::ndarray<nb::c_contig>(theirs),
      [](void* kept) noexcept { delete static_cast<nb::ndarray<nb::c_contig>*>(kept); });
  storage->note_user(queue.h);
  const DType dtype = dtype_from(theirs.dtype());
  return {std::move(storage),
          device,
          cuda_view(*queue.p, static_cast<char*>(theirs.data()), theirs.size() * dtype.bytes),
          {},
          false,
          dtype,
          {theirs.shape_ptr(), theirs.shape_ptr() + theirs.ndim()}};
}

nb::dict cuda_array_interface(const Array& array) {
  if (array.pinned || array.device.info().backend != Backend::cuda) {
    const std::string memory = array.pinned ? "pinned host memory" : "on " + array.device.id();
    throw nb::attribute_error(
        ("only CUDA's device memory has __cuda_array_interface__, and this buffer is " + memory)
            .c_str());
  }
  const Queue& queue = first_user(array);
  for (const nb::object& user : std::span(array.storage->users).subspan(1))
    queue.wait(nb::cast<Queue&>(user).record());
  // A consumer that ignores the stream, as those of version 2 do, most likely uses the default one.
  hand_to_stream(array, kLegacyStream);
  // No consumer says which stream it takes.
  array.storage->shared_with_unknown_streams = array.device;

  const void* address = array.size_bytes() == 0 ? nullptr : array.on_device.data();
  nb::dict entries;
  entries["version"] = 3;
  entries["shape"] = as_tuple(array.shape);
  entries["typestr"] = array.dtype.object.attr("str");
  entries["descr"] = array.dtype.object.attr("descr");
  entries["strides"] = nb::none();
  entries["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(address), false);
  entries["stream"] = std::max(reinterpret_cast<std::intptr_t>(cuda_stream(queue)), kLegacyStream);
  return entries;
}

NumpyArray to_numpy(const Array& array) {
  if (!array.pinned) return host_copy(array);
  const nb::ndarray<nb::numpy, std::uint8_t> bytes(host_address(array), {array.size_bytes()},
                                                   owner_of(array));
  return NumpyArray(nb::cast(bytes, nb::rv_policy::reference)
                        .attr("view")(array.dtype.object)
                        .attr("reshape")(as_tuple(array.shape)));
}

}  // namespace stoker::python
