#include "batch/pipeline.hpp"

#include <algorithm>
#include <utility>

namespace stoker::batch {

Pipeline::Pipeline(const Device& device, const BatcherOptions& its_options,
                   detail::UntypedBatcher::Work work)
    : options(its_options),
      uploads_(device),
      compute_(device),
      downloads_(device),
      work_(std::move(work)) {
  constexpr std::size_t kMostBatches = 1024;
  const std::size_t largest = std::max(options.input_size, options.output_size);
  if (std::min({options.input_size, options.output_size, options.max_batch, options.max_batches}) ==
      0)
    throw InvalidArgument("a batcher's sizes must all be above 0");
  if (largest > SIZE_MAX / options.max_batch || options.max_batches > kMostBatches)
    throw InvalidArgument("a batcher's batches are too large, or there are over 1,024 of them");
}

Batch Pipeline::make_batch() const {
  constexpr AllocationOptions kTag{.tag = "stoker batcher"};
  const std::size_t in = options.input_size * options.max_batch;
  const std::size_t out = options.output_size * options.max_batch;
  Batch batch{uploads_.allocate_host<char>(in, kTag), compute_.allocate<char>(in, kTag),
              compute_.allocate<char>(out, kTag), downloads_.allocate_host<char>(out, kTag)};
  compute_.fill(batch.inputs, 0);
  compute_.finish();
  return batch;
}

void Pipeline::start(Batch& batch, bool alone) noexcept {
  const std::size_t count = batch.replies.size();
  const std::size_t in = count * options.input_size;
  const std::size_t out = count * options.output_size;
  const Queue& up = alone ? compute_ : uploads_;
  const Queue& down = alone ? compute_ : downloads_;
  try {
    up.copy(batch.requests.slice(0, in), batch.inputs.slice(0, in));
    if (!alone) compute_.wait(up.record());
    try {
      work_(compute_, detail::Access::memory(batch.inputs), detail::Access::memory(batch.outputs),
            count);
    } catch (...) {
      // What it did submit must still end before the batch's memory is used again.
      batch.error = std::current_exception();
    }
    if (!alone) down.wait(compute_.record());
    down.copy(batch.outputs.slice(0, out), batch.answers.slice(0, out));
    batch.done = down.record();
  } catch (...) {
    batch.error = std::current_exception();
  }
}

void Pipeline::await(Batch& batch) noexcept {
  try {
    if (batch.done) batch.done->wait();
  } catch (...) {
    batch.error = std::current_exception();
  }
}

void Pipeline::answer(Batch& batch) const noexcept {
  for (std::size_t at = 0; at < batch.replies.size(); ++at)
    batch.replies[at](&batch.answers[at * options.output_size], batch.error);
  batch.replies.clear();
  batch.done.reset();
  batch.error = nullptr;
}

}  // namespace stoker::batch
