#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <future>

#include "base/fallback.hpp"
#include "base/numbers.hpp"
#include "base/resources.hpp"
#include "device/queue/queue_state.hpp"
#include "stoker/queue.hpp"

namespace stoker {
namespace {

using backend::Direction;
using backend::Place;
using detail::Access;

/// An upload up to this size is copied to pinned memory whole, so the caller need not wait.
constexpr std::size_t kSmallBytes = 4 * kMiB;
constexpr std::size_t kMaxStagedBytes = 32 * kMiB;
/// Fits a core's own cache, and is long enough for the copy engine to reach its speed.
constexpr std::size_t kChunkBytes = 1 * kMiB;
constexpr std::size_t kBytesPerThread = 8 * kMiB;
constexpr std::size_t kMaxThreads = 8;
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

/// One thread's part of a large transfer. While the device moves one chunk of pinned memory, the
/// thread fills or empties the other.
struct StagedCopy {
  detail::QueueState& queue;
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
      std::memcpy(chunk(at), host + at, length(at));
      queue.copy(Direction::to_device, {chunk(at), 0}, {device.base, device.offset + at},
                 length(at));
      event(at) = queue.queue->record(false);
    }
  }

  void download() {
    const auto fetch = [&](std::size_t at) {
      if (at >= bytes) return;
      queue.copy(Direction::to_host, {device.base, device.offset + at}, {chunk(at), 0}, length(at));
      event(at) = queue.queue->record(false);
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
bool copy_staged(const Queue& queue, Place device, char* host, std::size_t bytes,
                 void (StagedCopy::*direction)()) {
  detail::QueueState& state = *Access::state(queue);
  static const std::size_t cores = usable_cores();
  const std::size_t threads = std::min({bytes / kBytesPerThread, cores, kMaxThreads});
  if (state.device.info.integrated || threads < 2) return false;
  const HostBuffer<char> staging = try_staging(queue, threads * 2 * kChunkBytes);
  if (staging.empty()) return false;

  const std::size_t share = round_up(divide_up(bytes, threads), kChunkBytes);
  std::vector<std::future<void>> parts;
  for (std::size_t first = 0; first < bytes; first += share) {
    StagedCopy part{state,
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
  detail::Submission submission(*state_);
  const Place device = submission.use(to);
  char* host = const_cast<char*>(static_cast<const char*>(from));
  if (const auto staging = bytes <= kSmallBytes ? try_staging(*this, bytes) : HostBuffer<char>();
      !staging.empty()) {
    std::memcpy(staging.data(), host, bytes);
    state_->copy(Direction::to_device, {staging.data(), 0}, device, bytes);
    limit_staged_bytes(*state_, bytes);
  } else if (!copy_staged(*this, device, host, bytes, &StagedCopy::upload)) {
    state_->copy(Direction::to_device, {host, 0}, device, bytes);
    state_->progress->finish();
  }
}

void Queue::read(const detail::Memory& from, void* to, std::size_t bytes) const {
  require_same_size(from.bytes, bytes);
  if (bytes != 0) {
    detail::Submission submission(*state_);
    const Place device = submission.use(from);
    if (!copy_staged(*this, device, static_cast<char*>(to), bytes, &StagedCopy::download)) {
      state_->copy(Direction::to_host, device, {to, 0}, bytes);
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
  if (from.base == to.base && from.offset < to.offset + to.bytes &&
      to.offset < from.offset + from.bytes) {
    throw InvalidArgument("cannot copy between views that overlap; copy through a third buffer");
  }
  Direction direction =
      from_kind == MemoryKind::pinned ? Direction::to_device : Direction::on_device;
  if (to_kind == MemoryKind::pinned) direction = Direction::to_host;
  detail::Submission submission(*state_);
  state_->copy(direction, submission.use(from), submission.use(to), from.bytes);
}

void Queue::repeat(const void* pattern, std::size_t pattern_bytes, const detail::Memory& to) const {
  if (to.bytes == 0) return;
  detail::Submission submission(*state_);
  const Place start = submission.use(to);
  const std::string_view period =
      shortest_period({static_cast<const char*>(pattern), pattern_bytes});
  const bool has_pointers = state_->device.description.target.features.has_pointers;
  const std::size_t address =
      start.offset + (has_pointers ? reinterpret_cast<std::uintptr_t>(start.base) : 0);
  if (period.size() <= 4 && period.size() != 3 && address % period.size() == 0) {
    auto event = state_->queue->fill(start, to.bytes, period, state_->traces_device());
    if (trace::kEnabled) state_->trace({"copy", "fill", "bytes", to.bytes, std::move(event)});
    return;
  }
  // Upload a run of the pattern, and double it on the device.
  std::string run(static_cast<const char*>(pattern), pattern_bytes);
  while (run.size() < std::min(to.bytes, 64 * kKiB)) run += run;
  run.resize(std::min(run.size(), to.bytes));
  write(run.data(), run.size(), detail::slice(to, 0, run.size(), 1));
  for (std::size_t done = run.size(); done < to.bytes; done *= 2) {
    state_->copy(Direction::on_device, start, {start.base, start.offset + done},
                 std::min(done, to.bytes - done));
  }
}

}  // namespace stoker
