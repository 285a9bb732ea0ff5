#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "stoker/queue.hpp"

namespace stoker {

struct BatcherOptions {
  std::size_t input_size = 1;   ///< elements in a request
  std::size_t output_size = 1;  ///< elements in its answer
  std::size_t max_batch = 256;
  /// How long a batch may wait for more requests while the device is busy.
  std::chrono::microseconds max_delay{1000};
  /// Batches that may be filling, waiting or running. When all are, `submit` waits.
  std::size_t max_batches = 4;
};

struct BatcherStatistics {
  std::size_t requests = 0;
  std::size_t batches = 0;
};

namespace detail {

/// The batcher, on bytes.
class STOKER_API UntypedBatcher {
 public:
  using Work = std::function<void(const Queue&, const Memory&, const Memory&, std::size_t)>;
  /// Gets the answer's bytes, or else the error.
  using Reply = std::function<void(const void*, const std::exception_ptr&)>;

  /// The options' sizes are in bytes.
  UntypedBatcher(const Device& device, const BatcherOptions& options, Work work);
  UntypedBatcher(UntypedBatcher&&) noexcept;
  UntypedBatcher& operator=(UntypedBatcher&&) noexcept;
  ~UntypedBatcher();

  [[nodiscard]] bool submit(std::span<const std::byte> request, Reply reply, bool may_wait) const;
  void close() const;
  [[nodiscard]] BatcherStatistics statistics() const;

 private:
  std::unique_ptr<BatcherState> state_;
};

}  // namespace detail

/// Gathers single requests from any threads into batches. A batch leaves when it is full, when its
/// delay is over, or when the device is idle. Dropping the batcher closes it.
template <class In, class Out>
class Batcher {
 public:
  using Answer = std::future<std::vector<Out>>;

  /// `work(queue, inputs, outputs, count)` submits the work for `count` requests to `queue`, and
  /// need not wait. Calls come one at a time, on any thread. If one throws, its batch's answers do.
  /// The views have room for `max_batch` requests, so that a kernel may run past `count`.
  template <class Work>
  Batcher(const Device& device, const BatcherOptions& options, Work work)
      : output_size_(options.output_size),
        batcher_(
            device, in_bytes(options),
            [work = std::move(work)](const Queue& queue, const detail::Memory& inputs,
                                     const detail::Memory& outputs, std::size_t count) mutable {
              work(queue, View<In>(inputs), View<Out>(outputs), count);
            }) {}

  /// Copies the request. Waits while there is no room for it, and throws once the batcher is
  /// closed.
  [[nodiscard]] Answer submit(std::span<const In> request) const { return *enter(request, true); }
  /// Empty instead of waiting.
  [[nodiscard]] std::optional<Answer> try_submit(std::span<const In> request) const {
    return enter(request, false);
  }
  /// Refuses new requests, and waits until all others are answered. `work` must not call it.
  void close() const { batcher_.close(); }
  [[nodiscard]] BatcherStatistics statistics() const { return batcher_.statistics(); }

 private:
  static BatcherOptions in_bytes(BatcherOptions options) {
    if (options.input_size > SIZE_MAX / sizeof(In) || options.output_size > SIZE_MAX / sizeof(Out))
      throw InvalidArgument("a batcher's requests or answers are too large");
    options.input_size *= sizeof(In);
    options.output_size *= sizeof(Out);
    return options;
  }

  [[nodiscard]] std::optional<Answer> enter(std::span<const In> request, bool may_wait) const {
    auto promise = std::make_shared<std::promise<std::vector<Out>>>();
    Answer answer = promise->get_future();
    auto reply = [promise = std::move(promise), size = output_size_](
                     const void* bytes, const std::exception_ptr& error) {
      const auto* first = static_cast<const Out*>(bytes);
      error ? promise->set_exception(error) : promise->set_value({first, first + size});
    };
    if (!batcher_.submit(std::as_bytes(request), std::move(reply), may_wait)) return std::nullopt;
    return answer;
  }

  std::size_t output_size_;
  detail::UntypedBatcher batcher_;
};

}  // namespace stoker
