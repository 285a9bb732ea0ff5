#pragma once

#include <span>

#include "bindings.hpp"

namespace stoker::python {

/// What a buffer and its views share. Only the holder of the GIL touches it.
struct Storage {
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  void note_user(nb::handle queue);

  Buffer<char> pooled;  ///< of either kind
  nb::object lender;    ///< another library's hold on the memory
  nb::object batcher;   ///< if the memory is its
  std::vector<nb::object> users;
  /// Set once a CUDA stream that may not outlive the memory has been given it.
  std::optional<Device> has_strange_users;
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
  [[nodiscard]] View<char> bytes() const { return View<char>(memory); }
  /// The same, for work on `queue`.
  [[nodiscard]] View<char> bytes_for(const QueueRef& queue) const;

  std::shared_ptr<Storage> storage;
  Device device;
  detail::Memory memory;
  bool pinned;
  DType dtype;
  std::vector<std::size_t> shape;
};

Array allocate(const QueueRef& queue, bool pinned, DType dtype, std::vector<std::size_t> shape,
               std::string_view tag = {});

/// Lets go of other libraries' memory whose work has ended.
void return_borrowed_memory();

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
