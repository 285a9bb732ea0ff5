#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <future>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/fallback.hpp"
#include "base/numbers.hpp"
#include "base/resources.hpp"
#include "device/buffer/addresses.hpp"
#include "device/graph/capture.hpp"
#include "device/queue/submission.hpp"
#include "stoker/queue.hpp"

namespace stoker {
namespace {

using backend::Direction;
using backend::Place;

/// An upload up to this size is copied to pinned memory whole, so the caller need not wait.
constexpr std::size_t kSmallBytes = 4 * kMiB;
constexpr std::size_t kMaxStagedBytes = 32 * kMiB;
/// Long enough for the copy engine to reach its speed.
constexpr std::size_t kChunkBytes = 2 * kMiB;
constexpr std::size_t kBytesPerThread = 4 * kMiB;
constexpr std::size_t kMaxThreads = 16;
constexpr AllocationOptions kStaging{.tag = "stoker staging"};

void require_same_size(std::size_t from, std::size_t to) {
  if (from != to)
    throw InvalidArgument(
        fmt::format("cannot copy {} bytes over {}; slice the larger side", from, to));
}

/// Empty if the pinned pool is full. The driver can then still copy ordinary memory, more slowly.
HostBuffer<char> try_staging(const Queue& queue, std::size_t bytes) {
  try {
    return queue.allocate_host<char>(bytes, kStaging);
  } catch (const OutOfMemory& error) {
    report_fallback("staging",
                    fmt::format("transfers are slower without pinned memory: {}", error.what()));
    return {};
  }
}

/// The copy engine reads memory far faster than lines that are still in a core's cache, so this
/// writes past the caches where the processor can. `to` is aligned to 16 bytes.
void copy_past_caches(char* to, const char* from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t kLine = 64, kAhead = 2048;
  for (; done + kLine <= bytes; done += kLine) {
    __builtin_prefetch(from + std::min(done + kAhead, bytes));
    for (std::size_t at = done; at < done + kLine; at += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

/// One thread's part of a large transfer. While the device moves one chunk of pinned memory, the
/// thread fills or empties the other.
struct StagedCopy {
  const detail::Submission& submission;
  char* staging;
  Place device;
  char* host;
  std::size_t bytes;
  std::array<backend::EventPointer, 2> moved{};

  [[nodiscard]] char* chunk(std::size_t at) const { return staging + at % (2 * kChunkBytes); }
  [[nodiscard]] std::size_t length(std::size_t at) const {
    return std::min(kChunkBytes, bytes - at);
  }
  backend::EventPointer& event(std::size_t at) { return moved.at(at / kChunkBytes % 2); }

  void upload() {
    for (std::size_t at = 0; at < bytes; at += kChunkBytes) {
      if (event(at)) event(at)->wait();
      copy_past_caches(chunk(at), host + at, length(at));
      submission.copy(Direction::to_device, {chunk(at), 0}, {device.base, device.offset + at},
                      length(at));
      event(at) = submission.queue.queue->record(false);
    }
  }

  void download() {
    const auto fetch = [&](std::size_t at) {
      if (at >= bytes) return;
      submission.copy(Direction::to_host, {device.base, device.offset + at}, {chunk(at), 0},
                      length(at));
      event(at) = submission.queue.queue->record(false);
    };
    fetch(0);
    for (std::size_t at = 0; at < bytes; at += kChunkBytes) {
      fetch(at + kChunkBytes);
      event(at)->wait();
      std::memcpy(host + at, chunk(at), length(at));
    }
  }
};

/// One core copies memory far more slowly than the bus does, so several feed it. Returns false if
/// that would not pay.
bool copy_staged(const Queue& queue, const detail::Submission& submission, Place device, char* host,
                 std::size_t bytes, void (StagedCopy::*direction)()) {
  static const std::size_t cores = usable_cores();
  const std::size_t threads = std::min({bytes / kBytesPerThread, cores, kMaxThreads});
  if (submission.queue.device.info.integrated || threads < 2) return false;
  const HostBuffer<char> staging = try_staging(queue, threads * 2 * kChunkBytes);
  if (staging.empty()) return false;

  const std::size_t share = round_up(divide_up(bytes, threads), kChunkBytes);
  std::vector<std::future<void>> parts;
  for (std::size_t first = 0; first < bytes; first += share) {
    StagedCopy part{submission,
                    staging.data() + parts.size() * 2 * kChunkBytes,
                    {device.base, device.offset + first},
                    host + first,
                    std::min(share, bytes - first)};
    parts.push_back(std::async(std::launch::async, direction, std::move(part)));
  }
  for (auto& part : parts) part.get();
  return true;
}

void limit_staged_bytes(detail::QueueState& state, std::size_t bytes) {
  const std::lock_guard lock(state.staging_mutex);
  state.staged_bytes += round_up(bytes, 256);
  if (state.staged_bytes < kMaxStagedBytes) return;
  state.staged_bytes = 0;
  state.progress->wait(std::exchange(state.staged_epoch, state.progress->record(false).epoch));
}

/// The shortest pattern, of those that drivers take, that repeats to `pattern`; else all of it.
std::string_view shortest_period(std::string_view pattern) {
  for (const std::size_t period : {1U, 2U, 4U}) {
    if (pattern.size() % period == 0 &&
        pattern.substr(period) == pattern.substr(0, pattern.size() - period)) {
      return pattern.substr(0, period);
    }
  }
  return pattern;
}

}  // namespace

void Queue::write(const void* from, std::size_t bytes, const detail::Memory& to) const {
  require_same_size(bytes, to.bytes);
  if (bytes == 0) return;
  if (is_capturing()) {
    // The graph keeps these values, and uploads them in each replay.
    const HostBuffer<char> kept = allocate_host<char>(bytes, kStaging);
    std::memcpy(kept.data(), from, bytes);
    return copy(kept, View<char>(to));
  }
  detail::Submission submission(*state_);
  const Place device = submission.use(to);
  char* host = const_cast<char*>(static_cast<const char*>(from));
  if (const auto staging = bytes <= kSmallBytes ? try_staging(*this, bytes) : HostBuffer<char>();
      !staging.empty()) {
    std::memcpy(staging.data(), host, bytes);
    submission.copy(Direction::to_device, {staging.data(), 0}, device, bytes);
    limit_staged_bytes(*state_, bytes);
  } else if (!copy_staged(*this, submission, device, host, bytes, &StagedCopy::upload)) {
    submission.copy(Direction::to_device, {host, 0}, device, bytes);
    state_->progress->finish();
  }
}

void Queue::read(const detail::Memory& from, void* to, std::size_t bytes) const {
  require_same_size(from.bytes, bytes);
  detail::Capture::refuse_waiting(*state_);
  if (bytes != 0) {
    detail::Submission submission(*state_);
    const Place device = submission.use(from);
    if (!copy_staged(*this, submission, device, static_cast<char*>(to), bytes,
                     &StagedCopy::download)) {
      submission.copy(Direction::to_host, device, {to, 0}, bytes);
    }
  }
  finish();
}

void Queue::transfer(const detail::Memory& from, MemoryKind from_kind, const detail::Memory& to,
                     MemoryKind to_kind) const {
  require_same_size(from.bytes, to.bytes);
  if (from.bytes == 0) return;
  // A view that has outlived its buffer often overlaps the next one, which is not the cause to
  // name.
  detail::require_live(from);
  detail::require_live(to);
  if (detail::overlap(from, to)) {
    throw InvalidArgument("cannot copy between views that overlap; copy through a third buffer");
  }
  Direction direction =
      from_kind == MemoryKind::pinned ? Direction::to_device : Direction::on_device;
  if (to_kind == MemoryKind::pinned) direction = Direction::to_host;
  detail::submit(*this, detail::Copy{direction, from, to});
}

void Queue::transfer_between(const detail::Memory& from, const Queue& to_queue,
                             const detail::Memory& to) const {
  require_same_size(from.bytes, to.bytes);
  state_->require_usable(from);
  to_queue.state_->require_usable(to);
  if (to_queue == *this) return transfer(from, MemoryKind::device, to, MemoryKind::device);
  if (to_queue.device() == device()) {
    wait(to_queue.record());
    transfer(from, MemoryKind::device, to, MemoryKind::device);
    return to_queue.wait(record());
  }
  // One driver's pinned memory is ordinary memory to another, so each piece is staged twice. This
  // device fetches the next piece while the other takes the one before.
  const View<char> source(from);
  const View<char> target(to);
  const auto length = [&](std::size_t at) { return std::min(kSmallBytes, from.bytes - at); };
  const HostBuffer<char> staging =
      allocate_host<char>(std::min(from.bytes, 2 * kSmallBytes), kStaging);
  const auto slot = [&](std::size_t at) {
    return staging.slice(at % (2 * kSmallBytes), length(at));
  };
  const auto fetch = [&](std::size_t at) {
    if (at < from.bytes) copy(source.slice(at, length(at)), slot(at));
    return record();
  };
  detail::Capture::refuse_waiting(*state_);
  detail::Capture::refuse_waiting(*to_queue.state_);
  Event next = fetch(0);
  for (std::size_t at = 0; at < from.bytes; at += kSmallBytes) {
    std::exchange(next, fetch(at + kSmallBytes)).wait();
    to_queue.upload(slot(at), target.slice(at, length(at)));
  }
}

void Queue::repeat(const void* pattern, std::size_t pattern_bytes, const detail::Memory& to) const {
  if (to.bytes == 0) return;
  const std::string_view period =
      shortest_period({static_cast<const char*>(pattern), pattern_bytes});
  if (period.size() <= 4 && period.size() != 3 && detail::start_of(to) % period.size() == 0)
    return detail::submit(*this, detail::Fill{to, std::string(period)});
  // Upload a run of the pattern, and double it on the device.
  std::string run(static_cast<const char*>(pattern), pattern_bytes);
  while (run.size() < std::min(to.bytes, 64 * kKiB)) run += run;
  run.resize(std::min(run.size(), to.bytes));
  write(run.data(), run.size(), detail::slice(to, 0, run.size(), 1));
  for (std::size_t done = run.size(); done < to.bytes; done *= 2) {
    const std::size_t bytes = std::min(done, to.bytes - done);
    detail::submit(*this, detail::Copy{Direction::on_device, detail::slice(to, 0, bytes, 1),
                                       detail::slice(to, done, bytes, 1)});
  }
}

}  // namespace stoker
