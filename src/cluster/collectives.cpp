#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/numbers.hpp"
#include "cluster/communicator_state.hpp"

namespace stoker::detail {
namespace {

using cluster::Call;
using cluster::Operation;

constexpr AllocationOptions kStaging{.tag = "stoker collectives"};
/// A larger all-gather goes as one broadcast from each rank, which can be cut into pieces.
constexpr std::size_t kMaxGatherBytes = 32 * kMiB;

struct Transfers {
  bool reads;
  bool writes;
};

Call call_on(const Elements& values, Operation operation, std::size_t root = 0) {
  return {operation, values.type.kind, values.type.bytes, values.memory.bytes / values.type.bytes,
          root};
}

Elements part_of(Elements values, std::size_t first_byte, std::size_t bytes) {
  values.memory.offset += first_byte;
  values.memory.bytes = bytes;
  return values;
}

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

/// Ranks cut alike, wherever their values are. A few pieces gain less than their extra calls cost.
std::size_t piece_for(const transport::Transport& transport, const Elements& values) {
  return transport.piece_bytes * (values.memory.bytes <= 4 * transport.piece_bytes ? 4 : 1);
}

void broadcast_from(transport::Transport& transport, const Elements& values, std::size_t root) {
  const bool is_root = transport.rank == root;
  in_pieces(values, piece_for(transport, values), {.reads = is_root, .writes = !is_root},
            [&](std::span<char> piece) { transport.broadcast(piece, root); });
}

void copy(const Elements& from, const Elements& to) {
  if (from.memory.bytes == 0) return;
  if (from.queue != nullptr)
    return from.queue->copy(View<char>(from.memory), View<char>(to.memory));
  std::memcpy(host_address(to), host_address(from), from.memory.bytes);
}

}  // namespace

void all_reduce(CommunicatorState* state, const Elements& values, Reduction reduction) {
  if (!can_reduce(values.type))
    throw InvalidArgument("all_reduce takes integers and floats of 32 or 64 bits");
  if (state == nullptr) return;
  transport::Transport& transport = *state->transport;
  const Call call = call_on(values, static_cast<Operation>(reduction));
  constexpr std::size_t kMaxPayload = transport::Payload::kMaxBytes;
  if (values.memory.bytes != 0 && values.memory.bytes <= kMaxPayload) {
    // A second exchange would double the time of so small a call.
    return state->run_locked("all_reduce", [&] {
      in_pieces(values, kMaxPayload, {.reads = true, .writes = true}, [&](std::span<char> all) {
        state->agree(call, {all, values.type, reduction});
      });
    });
  }
  state->run("all_reduce", call, [&] {
    in_pieces(values, piece_for(transport, values), {.reads = true, .writes = true},
              [&](std::span<char> piece) { transport.all_reduce(piece, values.type, reduction); });
  });
}

void broadcast(CommunicatorState* state, const Elements& values, std::size_t root) {
  const std::size_t size = state == nullptr ? 1 : state->transport->size;
  // The ranks meet even over a bad root, in case not all of them have it.
  if (state != nullptr) {
    state->run("broadcast", call_on(values, Operation::broadcast, root), [&] {
      if (root < size) broadcast_from(*state->transport, values, root);
    });
  }
  if (root >= size)
    throw InvalidArgument(fmt::format("cannot broadcast from rank {} of {}", root, size));
}

std::vector<std::size_t> all_gather(CommunicatorState* state, const Elements& part,
                                    const std::function<Elements(std::size_t)>& allocate_result) {
  const std::size_t element = part.type.bytes;
  if (state == nullptr) {
    copy(part, allocate_result(part.memory.bytes / element));
    return {part.memory.bytes / element};
  }
  transport::Transport& transport = *state->transport;
  std::vector<std::size_t> sizes(transport.size, part.memory.bytes);
  state->run("all_gather", {Operation::all_gather, part.type.kind, element}, [&] {
    transport.all_gather(reinterpret_cast<char*>(sizes.data()),
                         std::vector<std::size_t>(sizes.size(), sizeof sizes[0]));
    std::vector<std::size_t> starts(sizes.size() + 1);
    std::inclusive_scan(sizes.begin(), sizes.end(), starts.begin() + 1);
    const Elements all = allocate_result(starts.back() / element);
    const auto place_of = [&](std::size_t rank) { return part_of(all, starts[rank], sizes[rank]); };
    copy(part, place_of(transport.rank));
    if (starts.back() <= kMaxGatherBytes) {
      return in_pieces(all, kMaxGatherBytes, {.reads = true, .writes = true},
                       [&](std::span<char> whole) { transport.all_gather(whole.data(), sizes); });
    }
    for (std::size_t rank = 0; rank < sizes.size(); ++rank)
      broadcast_from(transport, place_of(rank), rank);
  });
  for (std::size_t& size : sizes) size /= element;
  return sizes;
}

}  // namespace stoker::detail
