#include "device/feed.hpp"

#include <cstdio>
#include <deque>
#include <numeric>

namespace stoker::class2d {
namespace {

/// How many images of `each` floats are read at a time.
std::size_t images_read(const Queue& queue, std::size_t each) {
  constexpr std::size_t kEnoughFloats = 1U << 22;
  const std::size_t fitting = queue.device().info().max_allocation_bytes / sizeof(float) / each;
  return std::max<std::size_t>(std::min(kEnoughFloats / each + 1, fitting), 1);
}

}  // namespace

Feed::Feed(const Problem& problem, Queue queue)
    : problem_(problem), queue_(std::move(queue)), uploads_(queue_.device()) {
  const Span span("read particles");
  const std::size_t each = problem.geometry.mask.size(),
                    bytes = problem.count * each * sizeof(float);
  // The other half is for the classes' tables and the batches.
  const std::size_t available = queue_.device().pool().available_bytes();
  try {
    if (bytes <= available / 2 && bytes <= queue_.device().info().max_allocation_bytes)
      resident_ = queue_.allocate<float>(problem.count * each, {"particles"});
  } catch (const OutOfMemory&) {
    // Another process took the memory meanwhile, so the images stream.
  }
  stream(std::min(images_read(queue_, each), available / 64 / each + 1),
         [&](std::size_t first, std::size_t count, const View<float>& images) {
           if (!resident_.empty()) queue_.copy(images, resident_.slice(first * each, count * each));
         });
}

void Feed::release() {
  resident_ = {};
  std::fputs("Note: the device's memory ran short, so the particles stream from now on\n", stderr);
}

void Feed::for_batches(std::size_t batch, const Use& use) const {
  if (streams()) return stream(batch, use);
  const std::size_t each = problem_.geometry.mask.size();
  for (std::size_t first = 0; first < problem_.count; first += batch) {
    const std::size_t count = std::min(batch, problem_.count - first);
    use(first, count, resident_.slice(first * each, count * each));
  }
}

/// The host reads one piece while a queue of its own uploads the last, and the device works on the
/// batch before.
void Feed::stream(std::size_t batch, const Use& use) const {
  const std::size_t each = problem_.geometry.mask.size(), piece = images_read(queue_, each);
  std::deque<Event> used, uploaded;
  const auto keep_two = [](std::deque<Event>& events) {
    for (; events.size() >= 2; events.pop_front()) events.front().wait();
  };
  for (std::size_t first = 0; first < problem_.count; first += batch) {
    const std::size_t count = std::min(batch, problem_.count - first);
    keep_two(used);
    const Buffer<float> images = uploads_.allocate<float>(count * each, {"particles"});
    for (std::size_t at = 0; at < count; at += piece) {
      std::vector<std::size_t> rows(std::min(piece, count - at));
      std::iota(rows.begin(), rows.end(), problem_.first + first + at);
      keep_two(uploaded);
      const HostBuffer<float> read =
          uploads_.allocate_host<float>(rows.size() * each, {"particles"});
      problem_.images.read(rows, {read.data(), read.size()}, problem_.threads);
      uploads_.copy(read, images.slice(at * each, read.size()));
      uploaded.push_back(uploads_.record());
    }
    queue_.wait(uploaded.back());
    use(first, count, images);
    used.push_back(queue_.record());
  }
}

}  // namespace stoker::class2d
