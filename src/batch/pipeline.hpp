#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "stoker/batcher.hpp"

namespace stoker::batch {

/// One batch and its memory, which is used again and again.
struct Batch {
  HostBuffer<char> requests;
  Buffer<char> inputs;
  Buffer<char> outputs;
  HostBuffer<char> answers;

  std::vector<detail::UntypedBatcher::Reply> replies{};
  std::uint64_t first_request = 0;  ///< its number in the batcher's line
  std::chrono::steady_clock::time_point deadline{};
  std::optional<Event> done{};
  std::exception_ptr error{};
};

/// Takes batches through the device. Uploads, work and downloads each have a queue, so that one
/// batch's transfers overlap another's work.
class Pipeline {
 public:
  Pipeline(const Device& device, const BatcherOptions& options, detail::UntypedBatcher::Work work);

  [[nodiscard]] Batch make_batch() const;
  /// One call at a time. A batch that is `alone` has nothing to overlap, and is quicker on one
  /// queue.
  void start(Batch& batch, bool alone) noexcept;
  static void await(Batch& batch) noexcept;
  /// Answers the requests, and empties the batch.
  void answer(Batch& batch) const noexcept;

  const BatcherOptions options;

 private:
  const Queue uploads_;
  const Queue compute_;
  const Queue downloads_;
  const detail::UntypedBatcher::Work work_;
};

}  // namespace stoker::batch
