#include "cluster/communicator_state.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "base/fallback.hpp"

namespace stoker::detail {

using cluster::Call;
using cluster::Operation;

CommunicatorState::CallLock::CallLock(CommunicatorState& state) : state_(state) {
  // After a failure the call ahead may be stuck until its timeout, so this one does not queue.
  if (state.has_failed_) throw CollectiveError(state.failure_);
  state.call_mutex_.lock();
}

CommunicatorState::CallLock::~CallLock() {
  state_.call_mutex_.unlock();
  if (!state_.must_abort_others_) return;
  const std::unique_lock lock(state_.call_mutex_, std::try_to_lock);
  if (lock && state_.must_abort_others_) state_.abort_others();
}

void CommunicatorState::agree(const Call& call, const transport::Payload& payload) {
  // The ranks that first asked for NCCL make the call again, without it.
  while (!compare(call, payload)) {
  }
}

cluster::DeviceTransport* CommunicatorState::agree_on_nccl(Call call, const Queue* queue) {
  if (queue == nullptr || !cluster::NcclTransport::is_wanted_for(queue->device())) return nullptr;
  if (has_tried_nccl_ && !nccl_) return nullptr;
  call.is_on_stream = 1;
  if ((nccl_ && !nccl_->serves(queue->device())) || !compare(call, {})) {
    note_fallback("mixed collectives",
                  "a collective goes through the host, as not every rank gives NCCL memory of the "
                  "GPU that it was started on");
    return nullptr;
  }
  if (!std::exchange(has_tried_nccl_, true))
    nccl_ = cluster::NcclTransport::connect(*this, queue->device());
  return nccl_.get();
}

bool CommunicatorState::compare(const Call& call, const transport::Payload& payload) {
  if (has_failed_) throw CollectiveError(failure_);
  transport->timeout = timeout.load(std::memory_order_relaxed);
  const bool exits = call.operation == Operation::exit;
  if (transport->agree(XXH3_64bits(&call, sizeof call), payload, exits)) return true;

  std::vector<Call> calls = gather_from_each(call);
  for (Call& each : calls) each.is_on_stream = 0;
  if (std::ranges::count(calls, calls[0]) == std::ssize(calls)) return false;
  const std::string message = cluster::describe_disagreement(calls);
  if (std::ranges::count(calls, Operation::exit, &Call::operation) == 0)
    throw Disagreement(message);
  transport->abandon(message);
  throw CollectiveError(message);
}

void CommunicatorState::abandon(std::string_view reason) {
  if (!set_failure(own_failure(reason))) return;
  // Whoever holds the call lock last sees this, and tells the others if this thread cannot.
  must_abort_others_ = true;
  const std::unique_lock lock(call_mutex_, std::try_to_lock);
  if (!lock) return transport->interrupt(failure_);
  if (must_abort_others_) abort_others();
}

void CommunicatorState::finalize() {
  const std::unique_lock lock(call_mutex_, std::try_to_lock);
  if (!lock) return;
  agree({Operation::exit});
  transport->finalize();
}

std::string CommunicatorState::own_failure(std::string_view reason) const {
  return fmt::format("rank {} failed: {}", transport->rank, reason);
}

bool CommunicatorState::set_failure(std::string message) {
  const std::lock_guard lock(failure_mutex_);
  if (has_failed_) return false;
  failure_ = std::move(message);
  has_failed_ = true;
  return true;
}

void CommunicatorState::abort_others() {
  must_abort_others_ = false;
  transport->abandon(failure_);
}

}  // namespace stoker::detail
