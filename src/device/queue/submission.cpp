#include "device/queue/submission.hpp"

#include <array>

#include "base/process.hpp"
#include "device/graph/capture.hpp"

namespace stoker::detail {

Submission::Submission(QueueState& its_queue) : queue(its_queue) {
  process::require_drivers();
  capture_ = Capture::of(queue);
  if (!is_stored()) Capture::refuse("give work to another queue");
}

Submission::~Submission() {
  if (capture_) return;
  memory::Progress& progress = *queue.progress;
  progress.submitted();
  for (memory::Block* block : foreign_) memory::Pool::note_use(*block, progress, progress.stamp());
}

bool Submission::is_stored() const { return capture_ && !capture_->is_native(); }

backend::Place Submission::use(const Memory& memory) {
  queue.require_usable(memory);
  // A capture sees to the blocks of the commands that it is given.
  if (memory.block != nullptr && !capture_ &&
      memory::Pool::prepare_use(*memory.block, *queue.progress)) {
    foreign_.push_back(memory.block);
  }
  return {memory.base, memory.offset};
}

void Submission::traced(std::string_view name, const std::function<void()>& submit) const {
  const auto mark = [&] { return traces_device() ? queue.queue->record(true) : nullptr; };
  auto before = mark();
  submit();
  if (traces()) queue.trace({"kernel", std::string(name), "native", 1, mark(), std::move(before)});
}

void Submission::copy(backend::Direction direction, backend::Place from, backend::Place to,
                      std::size_t bytes) const {
  auto event = queue.queue->copy(direction, from, to, bytes, traces_device());
  queue.progress->submitted();
  if (!traces()) return;
  constexpr std::array kNames{"upload", "download", "copy"};
  queue.trace(
      {"copy", kNames.at(static_cast<std::size_t>(direction)), "bytes", bytes, std::move(event)});
}

}  // namespace stoker::detail
