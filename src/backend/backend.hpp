#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "language/compilation.hpp"
#include "language/target.hpp"
#include "stoker/device_info.hpp"
#include "stoker/error.hpp"
#include "stoker/image.hpp"
#include "stoker/pool.hpp"
#include "stoker/source.hpp"

/// The one interface between Stoker and a driver. Every method may be called from any thread, and
/// reports failure by throwing a stoker::Error that names the device. Arguments arrive checked.
///
/// Every back end implements the core: Driver, Context, Queue, Module, Kernel and Event. What only
/// some drivers can do is an ability: an interface of its own, which a Context returns or lacks.
namespace stoker::backend {

struct Description {
  DeviceInfo info;
  language::Target target;
  std::string compiler;              ///< with the device and driver, it decides a binary's validity
  std::size_t buffer_alignment = 1;  ///< of a sub-buffer's offset
  std::size_t max_constant_bytes = 0;  ///< 0 if a `constant` pointer is like any other
  bool compiles_in_parallel = true;    ///< threads of one process can build at once
  bool compiles_in_background = true;  ///< a build may overlap any other call to the driver
  bool binary_is_slow = false;         ///< asking for it generates code that no launch uses
  bool has_cuda_streams = false;       ///< they are what Queue::submit_native hands out
  /// If the device can hold memory but not build kernels: the cause, and what to install.
  std::string why_no_compiler{};

  /// Gives the target the facts that `info` has too.
  void take_features_from_info() {
    target.features.kind = info.kind;
    target.features.sub_group_size = info.sub_group_size;
    target.features.max_group_size = info.max_group_size;
    target.features.local_memory_bytes = info.local_memory_bytes;
    target.features.has_group_progress = target.instructions.ptx() >= 70;
  }
};

/// One allocation from the driver.
struct Slab {
  void* base = nullptr;    ///< its address; for OpenCL device memory, its cl_mem
  void* handle = nullptr;  ///< whatever else the back end needs to release it
  MemoryKind kind = MemoryKind::device;
};

struct Place {
  void* base = nullptr;
  std::size_t offset = 0;

  /// Only where `base` is an address.
  [[nodiscard]] char* address() const { return static_cast<char*>(base) + offset; }
};

enum class Direction { to_device, to_host, on_device };

/// Nanoseconds on the device's clock.
struct Interval {
  std::int64_t start = 0;
  std::int64_t end = 0;
};

/// The end of one command, and of all before it in its queue.
class Event {
 public:
  virtual ~Event() = default;
  virtual bool done() = 0;
  virtual void wait() = 0;
  /// When its command ran, counted from the end of `origin`. Both are timed and done.
  virtual Interval since(Event& origin) = 0;
};

using EventPointer = std::shared_ptr<Event>;

struct KernelLimits {
  std::size_t max_group_size = 0;
  std::size_t local_bytes = 0;             ///< that its own variables take
  std::vector<std::size_t> value_bytes{};  ///< of each parameter, if the driver tells
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  KernelLimits limits;
};

class Module {
 public:
  virtual ~Module() = default;
  /// `parameters` is how many the source declares.
  virtual std::unique_ptr<Kernel> kernel(const std::string& symbol, std::size_t parameters) = 0;
  /// What Context::load takes.
  virtual std::string binary() = 0;
  /// For source compiled as written: each kernel with an empty body, as the compiler saw it.
  virtual std::string declarations() { return {}; }
};

struct Value {
  enum class Form {
    bytes,       ///< `bytes` of them at `place.base`
    memory,      ///< without pointers, the whole slab: the kernel adds the offset itself
    sub_buffer,  ///< exactly `bytes` from `place`
    local,       ///< `bytes` of local memory
  };

  Form form;
  Place place;
  std::size_t bytes;
  bool is_pooled = false;  ///< the memory lives until Context::release
};

struct Launch {
  std::size_t dimensions;
  std::array<std::size_t, 3> groups;
  std::array<std::size_t, 3> group;
  std::span<const Value> values;
  std::size_t shared_bytes;  ///< in the dialect of CUDA C++, the one dynamic block of local memory
  bool may_start_early;      ///< as in language::Signature
};

/// Puts a library's commands on a CUstream or a cl_command_queue.
using NativeWork = std::function<void(void* native)>;

class Graphs;  // an ability, in graphs.hpp

/// In order. No command waits for the device. With `timed`, a command returns its own event, and
/// otherwise null. Destroying a queue lets its work run to the end.
class Queue {
 public:
  virtual ~Queue() = default;
  /// Host memory must stay valid until the copy is done.
  virtual EventPointer copy(Direction direction, Place from, Place to, std::size_t bytes,
                            bool timed) = 0;
  /// `pattern` has 1, 2 or 4 bytes, and the place is aligned for it.
  virtual EventPointer fill(Place to, std::size_t bytes, std::string_view pattern, bool timed) = 0;
  virtual EventPointer launch(Kernel& kernel, const Launch& launch, bool timed) = 0;
  /// Covers native work too, and makes sure that all of it gets under way.
  virtual EventPointer record(bool timed) = 0;
  virtual void wait(Event& event) = 0;
  virtual void finish() = 0;
  /// The program is about to get the native handle, and may put work of its own on it.
  virtual void expose() { exposed = true; }
  /// Calls `work` with the driver's queue beneath this one, and keeps what it submits in order with
  /// all else. The call may come later and on another thread, so `work` owns what it uses. Only a
  /// context that has one of the abilities in libraries.hpp needs this.
  virtual void submit_native(const NativeWork& work) { work(native); }

  /// Null if the driver has no graphs. It lives as long as the queue.
  virtual Graphs* graphs() { return nullptr; }
  /// Not 0 while the program captures this queue's commands in a graph of its own, as with
  /// cudaStreamBeginCapture, and another number for each such capture. Until it ends, `record`,
  /// `wait` and `finish` throw InvalidArgument. It is asked only of a queue that is exposed.
  virtual std::uint64_t native_capture() { return 0; }
  /// Keeps `kept` until the graph of that capture is destroyed and its last run has ended.
  virtual void keep_with_native_capture(const std::shared_ptr<void>& /*kept*/) {}

  void* native = nullptr;  ///< a CUstream, a cl_command_queue or a sycl::queue*
  bool can_time = false;
  /// Without `can_time`: a timed `record` still gives a time, by the host's clock.
  bool can_stamp = false;
  /// The program's own commands may overlap one another, unless a `record` stands between them.
  /// Stoker's commands keep their order with all the rest.
  bool overlaps_native_work = false;
  std::atomic<bool> exposed{false};  ///< the program has the native handle
};

using language::Compilation;

/// An ability of drivers whose context is shared with the process's other libraries, as CUDA's is.
/// Those libraries use the default queue when they name none.
class DefaultQueue {
 public:
  virtual ~DefaultQueue() = default;
  /// This device's default queue, whichever device the thread has made current.
  virtual std::unique_ptr<Queue> wrap() = 0;
  /// Waits for every queue of the context, other libraries' too.
  virtual void finish_every_queue() = 0;
};

struct ImageLayout {
  ImageType type;
  Range size;  ///< an array's layers come last
  ImageFormat format;
};

/// A driver's own image. Destroying it is safe while queued commands use it.
class Image {
 public:
  virtual ~Image() = default;
  void* handle = nullptr;  ///< the value of a kernel's parameter
};

/// An ability of drivers that have images and samplers of their own. Kernels in CUDA C++ need none,
/// since they sample ordinary memory in software.
class Images {
 public:
  virtual ~Images() = default;
  /// Null if the driver has no room for its `bytes`. Throws InvalidArgument for a format or a size
  /// that the device lacks.
  virtual std::unique_ptr<Image> create(const ImageLayout& layout, std::size_t bytes) = 0;
  /// Copies a whole image from or to device memory, where its rows have no gaps between them.
  virtual EventPointer copy(Queue& queue, const Image& image, Place buffer, bool to_image,
                            bool timed) = 0;
  /// The value of a kernel's parameter. It lives as long as the context.
  virtual void* sampler(const Sampler& wanted) = 0;
};

// These abilities are in libraries.hpp.
class MatrixProducts;
class Transforms;
class VirtualMemory;  // in virtual_memory.hpp

/// One device in one driver context. It lives as long as the process.
class Context {
 public:
  virtual ~Context() = default;
  /// Empty if the driver has no room.
  virtual std::optional<Slab> allocate(MemoryKind kind, std::size_t bytes) = 0;
  virtual void release(const Slab& slab) noexcept = 0;
  /// What other programs have left of the device's memory, if the driver tells.
  virtual std::optional<std::size_t> free_bytes() { return std::nullopt; }
  virtual std::unique_ptr<Queue> create_queue(bool timed) = 0;
  /// Throws BuildError with the compiler's log.
  virtual std::shared_ptr<Module> compile(const Compilation& compilation) = 0;
  virtual std::shared_ptr<Module> load(std::string_view binary) = 0;

  // The abilities. Each lives as long as the context, and is null where the driver lacks it.
  virtual DefaultQueue* default_queue() { return nullptr; }
  virtual Images* images() { return nullptr; }
  virtual VirtualMemory* virtual_memory() { return nullptr; }
  // These load a library at their first call, and throw Error with the remedy if it is missing.
  virtual MatrixProducts* matrix_products() { return nullptr; }
  virtual Transforms* transforms() { return nullptr; }
};

struct Adopted {
  std::size_t device;
  Context* context;     ///< the same for every queue of one native context and device
  bool is_own_context;  ///< the one that `open` gives
  std::unique_ptr<Queue> queue;
};

/// Calls of `open` and `adopt` come one at a time.
class Driver {
 public:
  virtual ~Driver() = default;
  virtual Context& open(std::size_t device) = 0;
  /// Throws InvalidArgument, with the remedy, for a queue that Stoker cannot order.
  virtual Adopted adopt(void* native_queue) = 0;

  std::vector<Description> devices;
};

/// Each plug-in exports one of these as `stoker_driver`. It throws if the driver cannot start.
using Entry = Driver*();

}  // namespace stoker::backend
