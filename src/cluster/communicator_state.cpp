#include "cluster/communicator_state.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

namespace stoker::detail {

using cluster::Call;
using cluster::Operation;

CommunicatorState::Turn::Turn(CommunicatorState& state) : state_(state) {
  // After a failure the call ahead may be stuck until its timeout, so this one does not queue.
  if (state.has_failed_) throw CollectiveError(state.failure_);
  state.turn_mutex_.lock();
}

CommunicatorState::Turn::~Turn() {
  state_.turn_mutex_.unlock();
  if (!state_.must_stop_others_) return;
  const std::unique_lock lock(state_.turn_mutex_, std::try_to_lock);
  if (lock && state_.must_stop_others_) state_.stop_others();
}

void CommunicatorState::agree(const Call& call, const transport::Payload& payload) {
  if (has_failed_) throw CollectiveError(failure_);
  transport->timeout = timeout.load(std::memory_order_relaxed);
  const bool exits = call.operation == Operation::exit;
  if (transport->agree(XXH3_64bits(&call, sizeof call), payload, exits)) return;

  std::vector<Call> calls(transport->size, call);
  transport->all_gather(reinterpret_cast<char*>(calls.data()),
                        std::vector<std::size_t>(calls.size(), sizeof call));
  const std::string message = cluster::describe_disagreement(calls);
  if (std::ranges::count(calls, Operation::exit, &Call::operation) == 0)
    throw Disagreement(message);
  transport->abandon(message);
  throw CollectiveError(message);
}

void CommunicatorState::abandon(std::string_view reason) {
  if (!set_failure(own_failure(reason))) return;
  // Whoever holds the turn last sees this, and tells the others if this thread cannot.
  must_stop_others_ = true;
  const std::unique_lock lock(turn_mutex_, std::try_to_lock);
  if (!lock) return transport->interrupt(failure_);
  if (must_stop_others_) stop_others();
}

void CommunicatorState::leave() {
  const std::unique_lock lock(turn_mutex_, std::try_to_lock);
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

void CommunicatorState::stop_others() {
  must_stop_others_ = false;
  transport->abandon(failure_);
}

}  // namespace stoker::detail
