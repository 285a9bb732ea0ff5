#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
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

/// The sizes of a batcher's requests and batches, and how long a batch may wait.
struct BatcherOptions {
  std::size_t input_size = 1;   ///< elements in a request
  std::size_t output_size = 1;  ///< elements in its answer
  std::size_t max_batch = 256;
  /// How long a batch may wait for more requests while the device is busy.
  std::chrono::microseconds max_delay{1000};
  /// Batches that may be filling, waiting or running. When all are, `submit` waits.
  std::size_t max_batches = 4;
};

/// How many requests a batcher has taken, and how many batches it has made of them.
struct BatcherStatistics {
  std::size_t requests = 0;
  std::size_t batches = 0;
};

namespace detail {

enum class Admission { refused, gathered, started };

/// What became of a request, and its place in line.
struct Receipt {
  Admission admission = Admission::refused;
  std::uint64_t batcher = 0;  ///< no two batchers of a process share a number, and none has 0
  std::uint64_t request = 0;
};

/// Calls `wait`, which blocks until the request is answered. If that could never happen, because
/// the answer needs a batcher's callback on this thread to return, it throws InvalidArgument.
STOKER_API void await_answer(const Receipt& receipt, const std::function<void()>& wait);

}  // namespace detail

/// A future. If its request found the device idle, it looks for the answer for a moment before it
/// sleeps, since waking a thread can take as long as the work.
template <class Value>
class Answer : public std::future<Value> {
 public:
  Answer() = default;
  Answer(std::future<Value> plain, bool is_imminent) : std::future<Value>(std::move(plain)) {
    if (is_imminent) awake_until_ = Clock::now() + std::chrono::microseconds(300);
  }
  Answer(std::future<Value> plain, const detail::Receipt& receipt)
      : Answer(std::move(plain), receipt.admission == detail::Admission::started) {
    receipt_ = receipt;
  }

  /// Blocks until the request is answered. Throws InvalidArgument if it is called from a `work`
  /// that the answer itself waits for.
  void wait() const {
    while (this->wait_for(Clock::duration::zero()) != std::future_status::ready) {
      if (Clock::now() < awake_until_) continue;
      return detail::await_answer(receipt_, [this] { std::future<Value>::wait(); });
    }
  }
  /// Waits, and gives the answer or throws what the batch's work threw.
  Value get() {
    wait();
    return std::future<Value>::get();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point awake_until_;
  detail::Receipt receipt_;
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

  [[nodiscard]] Receipt submit(std::span<const std::byte> request, Reply reply,
                               bool may_wait) const;
  void close() const;
  [[nodiscard]] BatcherStatistics statistics() const;

 private:
  std::shared_ptr<BatcherState> state_;
};

}  // namespace detail

/// Gathers single requests from any threads into batches. A batch leaves when it is full, when its
/// delay is over, or when the device is idle. Dropping the batcher closes it.
template <class In, class Out>
class Batcher {
 public:
  using Answer = stoker::Answer<std::vector<Out>>;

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
  /// closed. If the room would have to come from the `work` that calls it, it does not wait, and
  /// the request is kept until there is room.
  [[nodiscard]] Answer submit(std::span<const In> request) const { return *enter(request, true); }
  /// Like `submit`, but gives nothing if it would have to wait for room.
  [[nodiscard]] std::optional<Answer> try_submit(std::span<const In> request) const {
    return enter(request, false);
  }
  /// Refuses new requests, and waits until all others are answered. Called from `work`, it does not
  /// wait, and the others are still answered.
  void close() const { batcher_.close(); }
  /// The requests and batches so far.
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
    auto future = promise->get_future();
    auto reply = [promise = std::move(promise), size = output_size_](
                     const void* bytes, const std::exception_ptr& error) {
      const auto* first = static_cast<const Out*>(bytes);
      error ? promise->set_exception(error) : promise->set_value({first, first + size});
    };
    const auto receipt = batcher_.submit(std::as_bytes(request), std::move(reply), may_wait);
    if (receipt.admission == detail::Admission::refused) return std::nullopt;
    return Answer(std::move(future), receipt);
  }

  std::size_t output_size_;
  detail::UntypedBatcher batcher_;
};

}  // namespace stoker
