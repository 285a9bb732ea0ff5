#include <fmt/format.h>

#include <numeric>

#include "cluster/communicator_state.hpp"
#include "device/buffer/addresses.hpp"
#include "device/graph/capture.hpp"

namespace stoker::detail {
namespace {

using cluster::Call;
using cluster::DeviceTransport;
using cluster::Operation;

Call call_on(const Elements& values, Operation operation, Reduction reduction = {},
             std::size_t root = 0) {
  return {operation, values.type.kind, values.type.bytes, values.memory.bytes / values.type.bytes,
          root,      reduction};
}

void require_reducible(const char* name, const Elements& values) {
  if (!can_reduce(values.type))
    throw InvalidArgument(fmt::format("{} takes integers and floats of 32 or 64 bits", name));
}

/// `whole` is one such part for each rank, and only this rank's own may be `part` itself.
void require_part_of(const char* name, const CommunicatorState* state, const Elements& part,
                     const Elements& whole) {
  const auto refuse = [&](std::string_view why) {
    throw InvalidArgument(fmt::format("{}: {}", name, why));
  };
  if (part.type.kind != whole.type.kind || part.type.bytes != whole.type.bytes ||
      (part.queue == nullptr) != (whole.queue == nullptr))
    refuse("the part and the whole must have one type, and both be on the host or on the device");
  const std::size_t size = state == nullptr ? 1 : state->transport->size;
  const std::size_t rank = state == nullptr ? 0 : state->transport->rank;
  if (part.memory.bytes * size != whole.memory.bytes) {
    refuse(fmt::format("the part has {} elements, so for {} ranks the whole must have {}, not {}",
                       part.memory.bytes / part.type.bytes, size,
                       part.memory.bytes / part.type.bytes * size,
                       whole.memory.bytes / part.type.bytes));
  }
  const auto own_start = static_cast<std::int64_t>(rank * part.memory.bytes);
  if (overlap(part.memory, whole.memory) && distance(whole.memory, part.memory) != own_start)
    refuse("the part overlaps the whole, and is not this rank's own slice of it");
}

/// Refuses what a bad argument or a capture would otherwise stop half-way, with the other ranks.
void require_ready(const Elements& values) {
  Capture::refuse("call a collective on host memory, on another queue, or with parts of any size");
  if (values.queue == nullptr) return;
  QueueState& queue = *Access::state(*values.queue);
  queue.require_usable(values.memory);
  if (Capture::of(queue))
    throw InvalidArgument("a collective cannot be part of a native capture; use Queue::capture");
}

/// Calls `collective(state, first, second)` now, or in each replay of the capture that is under
/// way.
template <class Collective>
void run_or_store(CommunicatorState& state, const Elements& first, const Elements& second,
                  const Collective& collective) {
  const auto capture = first.queue == nullptr ? nullptr : Capture::of(*Access::state(*first.queue));
  if (!capture || capture->is_native()) {
    require_ready(first);
    require_ready(second);
    return collective(state, first, second);
  }
  const auto replay = [kept = state.shared_from_this(), type = first.type, collective](
                          const Queue& queue, std::span<const Memory> buffers) {
    run_or_store(*kept, {type, buffers[0], &queue}, {type, buffers[1], &queue}, collective);
  };
  capture->add(HostCall{{first.memory, second.memory}, replay});
}

void all_reduce_now(CommunicatorState& state, const Elements& values, Reduction reduction) {
  const Call call = call_on(values, Operation::all_reduce, reduction);
  state.run_locked("all_reduce", [&] {
    if (DeviceTransport* nccl = state.agree_on_nccl(call, values.queue))
      return nccl->all_reduce(values, reduction);
    // A second exchange would double the time of so small a call.
    if (values.memory.bytes != 0 && values.memory.bytes <= transport::Payload::kMaxBytes) {
      return cluster::change_on_host(values, [&](std::span<char> all) {
        state.agree(call, {all, values.type, reduction});
      });
    }
    state.agree(call);
    state.staged.all_reduce(values, reduction);
  });
}

}  // namespace

void all_reduce(CommunicatorState* state, const Elements& values, Reduction reduction) {
  require_reducible("all_reduce", values);
  if (state == nullptr) return;
  run_or_store(*state, values, values,
               [reduction](CommunicatorState& ranks, const Elements& it, const Elements& /*same*/) {
                 all_reduce_now(ranks, it, reduction);
               });
}

void reduce_scatter(CommunicatorState* state, const Elements& values, const Elements& part,
                    Reduction reduction) {
  constexpr const char* kName = "reduce_scatter";
  require_reducible(kName, values);
  require_part_of(kName, state, part, values);
  if (state == nullptr) return cluster::copy(values, part);
  run_or_store(*state, values, part,
               [reduction](CommunicatorState& ranks, const Elements& all, const Elements& own) {
                 ranks.run(kName, call_on(all, Operation::reduce_scatter, reduction), all.queue,
                           [&](DeviceTransport& it) { it.reduce_scatter(all, own, reduction); });
               });
}

void broadcast(CommunicatorState* state, const Elements& values, std::size_t root) {
  const std::size_t size = state == nullptr ? 1 : state->transport->size;
  // The ranks meet even over a bad root, in case not all of them have it.
  if (state != nullptr) {
    run_or_store(*state, values, values,
                 [=](CommunicatorState& ranks, const Elements& all, const Elements& /*same*/) {
                   ranks.run("broadcast", call_on(all, Operation::broadcast, {}, root), all.queue,
                             [&](DeviceTransport& it) {
                               if (root < size) it.broadcast(all, root);
                             });
                 });
  }
  if (root >= size)
    throw InvalidArgument(fmt::format("cannot broadcast from rank {} of {}", root, size));
}

void all_gather_into(CommunicatorState* state, const Elements& part, const Elements& all) {
  constexpr const char* kName = "all_gather";
  require_part_of(kName, state, part, all);
  if (state == nullptr) return cluster::copy(part, all);
  run_or_store(*state, part, all,
               [](CommunicatorState& ranks, const Elements& own, const Elements& whole) {
                 const std::vector<std::size_t> sizes(ranks.transport->size, own.memory.bytes);
                 ranks.run(kName, call_on(own, Operation::all_gather_into), own.queue,
                           [&](DeviceTransport& it) { it.all_gather(own, whole, sizes); });
               });
}

std::vector<std::size_t> all_gather(CommunicatorState* state, const Elements& part,
                                    const std::function<Elements(std::size_t)>& allocate_result) {
  const std::size_t element = part.type.bytes;
  if (state == nullptr) {
    cluster::copy(part, allocate_result(part.memory.bytes / element));
    return {part.memory.bytes / element};
  }
  require_ready(part);
  std::vector<std::size_t> sizes;
  state->run("all_gather", {Operation::all_gather, part.type.kind, element}, part.queue,
             [&](DeviceTransport& it) {
               sizes = state->gather_from_each(part.memory.bytes);
               it.all_gather(
                   part, allocate_result(std::reduce(sizes.begin(), sizes.end()) / element), sizes);
             });
  for (std::size_t& size : sizes) size /= element;
  return sizes;
}

}  // namespace stoker::detail
