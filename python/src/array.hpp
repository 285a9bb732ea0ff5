#pragma once

#include <algorithm>
#include <set>
#include <span>

#include "bindings.hpp"

namespace stoker::python {

struct Storage;

/// The buffers that a graph's work uses. The library itself keeps the memory that is the pool's.
struct UsedStorage {
  std::set<std::weak_ptr<Storage>, std::owner_less<>> all;
  std::set<std::shared_ptr<Storage>> external;
};

/// Null unless this thread is inside `Queue.capture`.
inline thread_local UsedStorage* being_captured = nullptr;

/// What a buffer and its views share. Only the holder of the GIL touches it.
struct Storage : std::enable_shared_from_this<Storage> {
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  void note_user(nb::handle queue) {
    if (std::ranges::find(users, queue.ptr(), &nb::object::ptr) == users.end())
      users.push_back(nb::borrow(queue));
    if (being_captured == nullptr) return;
    being_captured->all.insert(weak_from_this());
    if (external_owner.is_valid()) being_captured->external.insert(shared_from_this());
  }

  Buffer<char> on_device;
  HostBuffer<char> on_host;
  nb::object external_owner;  ///< another library's hold on the memory
  nb::object batcher;         ///< if the memory is its
  std::vector<nb::object> users;
  /// Set once a CUDA stream that may not outlive the memory has been given it.
  std::optional<Device> shared_with_unknown_streams;
};

struct DType {
  /// Throws for a type that has no meaning on a device.
  explicit DType(nb::handle like);

  nb::object object;
  char kind;
  std::size_t bytes;
};

/// Python's `Buffer`: elements in C order.
struct Array {
  [[nodiscard]] std::size_t size_bytes() const {
    return pinned ? on_host.size() : on_device.size();
  }
  /// The device's memory, for work on `queue`.
  [[nodiscard]] View<char> bytes_for(const QueueRef& queue) const {
    if (pinned)
      throw InvalidArgument("this needs device memory, and the buffer is pinned host memory");
    storage->note_user(queue.h);
    return on_device;
  }

  std::shared_ptr<Storage> storage;
  Device device;
  View<char> on_device;    ///< empty if it is pinned
  HostView<char> on_host;  ///< empty unless it is pinned
  bool pinned;
  DType dtype;
  std::vector<std::size_t> shape;
};

Array allocate(const QueueRef& queue, bool pinned, DType dtype, std::vector<std::size_t> shape,
               std::string_view tag = {});

/// Lets go of other libraries' memory whose work has ended.
void release_external_memory();

/// The bytes of a C-contiguous NumPy array, which stay put while this lives.
class HostBytes {
 public:
  HostBytes(nb::handle array, bool writable);
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;
  ~HostBytes();

  [[nodiscard]] std::span<char> span() const {
    return {static_cast<char*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

nb::module_ numpy();
/// A C-contiguous array in this machine's byte order. It copies only if it must.
nb::object as_array(nb::handle values, nb::handle dtype = nb::none());
nb::tuple as_tuple(std::span<const std::size_t> sizes);

}  // namespace stoker::python
