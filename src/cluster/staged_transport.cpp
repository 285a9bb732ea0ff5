#include "cluster/staged_transport.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "base/numbers.hpp"
#include "device/buffer/addresses.hpp"

namespace stoker::cluster {
namespace {

constexpr AllocationOptions kStaging{.tag = "stoker collectives"};
/// A larger all-gather goes as one broadcast from each rank, which can be cut into pieces.
constexpr std::size_t kMaxGatherBytes = 32 * kMiB;

struct Transfers {
  bool reads;
  bool writes;
};

char* host_address(const Elements& values) {
  return static_cast<char*>(values.memory.base) + values.memory.offset;
}

/// Shows `visit` the values in host memory, a piece at a time. While it has one piece of a device's
/// memory, the queue brings back the piece before and fetches the next.
template <class Visit>
void in_pieces(const Elements& values, std::size_t piece, Transfers transfers, const Visit& visit) {
  const std::size_t bytes = values.memory.bytes;
  const auto length = [&](std::size_t at) { return std::min(piece, bytes - at); };
  if (values.queue == nullptr || bytes == 0) {
    for (std::size_t at = 0; at < bytes; at += piece)
      visit(std::span(host_address(values) + at, length(at)));
    return;
  }
  const Queue& queue = *values.queue;
  const View<char> device(values.memory);
  const HostBuffer<char> staging = queue.allocate_host<char>(std::min(bytes, 2 * piece), kStaging);
  const auto slot = [&](std::size_t at) { return staging.slice(at % (2 * piece), length(at)); };
  const auto fetch = [&](std::size_t at) {
    if (transfers.reads) queue.copy(device.slice(at, length(at)), slot(at));
    return queue.record();
  };
  Event next = fetch(0);
  for (std::size_t at = 0; at < bytes; at += piece) {
    const Event ready = next;
    if (bytes - at > piece) next = fetch(at + piece);
    ready.wait();
    visit(std::span(slot(at).data(), length(at)));
    if (transfers.writes) queue.copy(slot(at), device.slice(at, length(at)));
  }
}

}  // namespace

Elements part_of(Elements values, std::size_t first_byte, std::size_t bytes) {
  values.memory.offset += first_byte;
  values.memory.bytes = bytes;
  return values;
}

void change_on_host(const Elements& values, const std::function<void(std::span<char>)>& change) {
  in_pieces(values, values.memory.bytes, {.reads = true, .writes = true}, change);
}

void copy(const Elements& from, const Elements& to) {
  if (from.memory.bytes == 0 || detail::distance(from.memory, to.memory) == 0) return;
  if (from.queue != nullptr)
    return from.queue->copy(View<char>(from.memory), View<char>(to.memory));
  std::memcpy(host_address(to), host_address(from), from.memory.bytes);
}

/// Ranks cut alike, wherever their values are. A few pieces gain less than their extra calls cost.
std::size_t StagedTransport::piece_for(const Elements& values) const {
  return host_.piece_bytes * (values.memory.bytes <= 4 * host_.piece_bytes ? 4 : 1);
}

void StagedTransport::all_reduce(const Elements& values, Reduction reduction) {
  in_pieces(values, piece_for(values), {.reads = true, .writes = true},
            [&](std::span<char> piece) { host_.all_reduce(piece, values.type, reduction); });
}

/// Every rank gets every sum, a piece at a time, and keeps those of its own part.
void StagedTransport::reduce_scatter(const Elements& values, const Elements& part,
                                     Reduction reduction) {
  const std::size_t own_start = host_.rank * part.memory.bytes;
  const std::size_t own_end = own_start + part.memory.bytes;
  std::size_t start = 0;
  std::vector<char> copied;
  in_pieces(values, piece_for(values), {.reads = true, .writes = false},
            [&](std::span<char> piece) {
              if (values.queue == nullptr) {
                copied.assign(piece.begin(), piece.end());
                piece = copied;
              }
              host_.all_reduce(piece, values.type, reduction);
              const std::size_t first = std::max(start, own_start);
              const std::size_t end = std::min(start + piece.size(), own_end);
              if (first < end) {
                const std::span<char> sums = piece.subspan(first - start, end - first);
                const Elements to = part_of(part, first - own_start, sums.size());
                if (to.queue != nullptr) {
                  to.queue->upload(sums, View<char>(to.memory));
                } else {
                  std::ranges::copy(sums, host_address(to));
                }
              }
              start += piece.size();
            });
}

void StagedTransport::broadcast(const Elements& values, std::size_t root) {
  const bool is_root = host_.rank == root;
  in_pieces(values, piece_for(values), {.reads = is_root, .writes = !is_root},
            [&](std::span<char> piece) { host_.broadcast(piece, root); });
}

void StagedTransport::all_gather(const Elements& part, const Elements& all,
                                 std::span<const std::size_t> sizes) {
  std::vector<std::size_t> starts(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), std::size_t{0});
  const auto place_of = [&](std::size_t rank) { return part_of(all, starts[rank], sizes[rank]); };
  copy(part, place_of(host_.rank));
  if (all.memory.bytes <= kMaxGatherBytes) {
    return in_pieces(all, kMaxGatherBytes, {.reads = true, .writes = true},
                     [&](std::span<char> whole) { host_.all_gather(whole.data(), sizes); });
  }
  for (std::size_t rank = 0; rank < sizes.size(); ++rank) broadcast(place_of(rank), rank);
}

}  // namespace stoker::cluster
