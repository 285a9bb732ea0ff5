#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "stoker/argument.hpp"
#include "stoker/buffer.hpp"
#include "stoker/device.hpp"
#include "stoker/event.hpp"
#include "stoker/graph.hpp"
#include "stoker/image.hpp"
#include "stoker/kernel.hpp"
#include "stoker/range.hpp"

namespace stoker {

/// What a new queue is made with.
struct QueueOptions {
  bool timed = false;  ///< lets Event::seconds_since compare this queue's events
};

/// An in-order queue of work. A cheap handle, safe to share between threads. Dropping the last
/// handle does not wait: the work goes on.
class STOKER_API Queue {
 public:
  /// Makes a new queue, whose work may overlap that of the device's other queues.
  explicit Queue(const Device& device, const QueueOptions& options = {});

  /// The device that runs its work.
  [[nodiscard]] Device device() const;

  /// Device memory, not initialised.
  template <class T>
  [[nodiscard]] Buffer<T> allocate(std::size_t count, const AllocationOptions& options = {},
                                   Site site = Site::here()) const {
    return Buffer<T>(detail::allocate(*this, MemoryKind::device, count, sizeof(T), options, site));
  }
  /// Pinned host memory, not initialised.
  template <class T>
  [[nodiscard]] HostBuffer<T> allocate_host(std::size_t count,
                                            const AllocationOptions& options = {},
                                            Site site = Site::here()) const {
    return HostBuffer<T>(
        detail::allocate(*this, MemoryKind::pinned, count, sizeof(T), options, site));
  }

  /// Copies a contiguous host range to a new buffer. Returns once `from` may be reused.
  template <class Host>
  [[nodiscard]] auto upload(const Host& from, const AllocationOptions& options = {},
                            Site site = Site::here()) const {
    auto to =
        allocate<std::remove_cvref_t<decltype(*std::begin(from))>>(std::size(from), options, site);
    upload(from, to);
    return to;
  }
  /// Copies a contiguous host range over a view of the same size.
  template <class Host, class T>
  void upload(const Host& from, const View<T>& to) const {
    const std::span<const T> host(from);
    write(host.data(), host.size_bytes(), detail::Access::memory(to));
  }

  /// Waits for the queue, and copies the view to the host.
  template <class T>
  [[nodiscard]] std::vector<T> download(const View<T>& from) const {
    std::vector<T> to(from.size());
    download(from, to);
    return to;
  }
  template <class T>
  void download(const View<T>& from, std::type_identity_t<std::span<T>> to) const {
    read(detail::Access::memory(from), to.data(), to.size_bytes());
  }

  /// Copies between views of one size that do not overlap, without waiting.
  template <class T, MemoryKind From, MemoryKind To>
  void copy(const View<T, From>& from, const View<T, To>& to) const {
    static_assert(From == MemoryKind::device || To == MemoryKind::device,
                  "copy between host buffers with std::copy");
    transfer(detail::Access::memory(from), From, detail::Access::memory(to), To);
  }

  /// Copies to a view of any device, after the work so far of this queue and of `to_queue`. Later
  /// work of either sees the copy done. Between two devices the data passes through the host, and
  /// the call waits until this queue has given it up.
  template <class T>
  void copy(const View<T>& from, const Queue& to_queue, const View<T>& to) const {
    transfer_between(detail::Access::memory(from), to_queue, detail::Access::memory(to));
  }

  /// Sets every element to `value`, without waiting.
  template <class T>
  void fill(const View<T>& to, const std::type_identity_t<T>& value) const {
    repeat(&value, sizeof(T), detail::Access::memory(to));
  }

  /// An image, not initialised. Throws InvalidArgument if the device has no images, or none of this
  /// format or size.
  [[nodiscard]] Image allocate_image(ImageType type, const Range& size, ImageFormat format = {},
                                     Site site = Site::here()) const;
  /// These copy a whole image, as those above copy a view. The other side has its `size_bytes()`,
  /// in elements of any type.
  template <class Host>
  void upload(const Host& from, const Image& to) const {
    write_image(std::data(from), std::span(from).size_bytes(), to);
  }
  template <class T>
  [[nodiscard]] std::vector<T> download(const Image& from) const {
    std::vector<T> to(from.size_bytes() / sizeof(T));
    download(from, std::span(to));
    return to;
  }
  template <class T>
  void download(const Image& from, std::span<T> to) const {
    read_image(from, to.data(), to.size_bytes());
  }
  template <class T>
  void copy(const View<T>& from, const Image& to) const {
    transfer_image(to, detail::Access::memory(from), true);
  }
  template <class T>
  void copy(const Image& from, const View<T>& to) const {
    transfer_image(from, detail::Access::memory(to), false);
  }

  /// Runs exactly the items of `range`, in groups of Stoker's choice.
  template <class... Arguments>
  void launch(const Kernel& kernel, const Range& range, const Arguments&... arguments) const {
    launch_list(kernel, range, std::array<Argument, sizeof...(Arguments)>{Argument(arguments)...});
  }
  /// Runs exactly the items of `range`, in groups of the shape given.
  template <class... Arguments>
  void launch(const Kernel& kernel, const Range& range, const Group& group,
              const Arguments&... arguments) const {
    launch_list(kernel, range, group,
                std::array<Argument, sizeof...(Arguments)>{Argument(arguments)...});
  }
  /// The same, for arguments that are known only at run time.
  void launch_list(const Kernel& kernel, const Range& range,
                   std::span<const Argument> arguments) const;
  void launch_list(const Kernel& kernel, const Range& range, const Group& group,
                   std::span<const Argument> arguments) const;

  /// Calls `submit`, which puts native work on this queue, and shows that work on the timeline.
  void native(std::string_view name, const std::function<void()>& submit) const;
  /// The same, with a tuned group: `submit` launches `range` once, in groups of the shape that it
  /// is given, which need not divide the range. Results are stored by `name`.
  void native(std::string_view name, const Range& range, std::size_t max_group_size,
              const std::function<void(const Group&)>& submit) const;

  /// Calls `work`, and records what it gives this queue in place of running it: launches, copies,
  /// fills, algorithms and collectives. Meanwhile this thread may not wait for any queue, download,
  /// or give work to another queue; those throw InvalidArgument. Other threads are not affected.
  [[nodiscard]] Graph capture(const std::function<void()>& work) const;
  /// Runs a graph of this device, with the results that the direct calls would give.
  void replay(const Graph& graph, const std::vector<Replacement>& replacements = {}) const;
  /// Whether the work that this thread gives the queue now is recorded and not run, by `capture`
  /// or because the program is capturing the CUDA stream.
  [[nodiscard]] bool is_capturing() const;

  /// Marks the point that the queue has reached, to wait for it or to time it.
  [[nodiscard]] Event record() const;
  /// Makes later work here wait for `event`, of any queue of this device. Does not block.
  void wait(const Event& event) const;
  /// Waits for all the work so far. Like `download`, it throws InvalidArgument if an algorithm has
  /// met bad input on the device, such as an index out of range.
  void finish() const;

  bool operator==(const Queue&) const = default;

 private:
  friend detail::Access;
  explicit Queue(std::shared_ptr<detail::QueueState> state) : state_(std::move(state)) {}

  void write(const void* from, std::size_t bytes, const detail::Memory& to) const;
  void read(const detail::Memory& from, void* to, std::size_t bytes) const;
  void transfer(const detail::Memory& from, MemoryKind from_kind, const detail::Memory& to,
                MemoryKind to_kind) const;
  void transfer_between(const detail::Memory& from, const Queue& to_queue,
                        const detail::Memory& to) const;
  void repeat(const void* pattern, std::size_t pattern_bytes, const detail::Memory& to) const;
  void write_image(const void* from, std::size_t bytes, const Image& to) const;
  void read_image(const Image& from, void* to, std::size_t bytes) const;
  void transfer_image(const Image& image, const detail::Memory& buffer, bool to_image) const;

  std::shared_ptr<detail::QueueState> state_;
};

}  // namespace stoker
