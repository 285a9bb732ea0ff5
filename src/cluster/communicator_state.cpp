#include "cluster/communicator_state.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

namespace stoker::detail {

using cluster::Call;
using cluster::Operation;

void CommunicatorState::agree(const Call& call) try {
  if (!failure_.empty()) throw CollectiveError(failure_);
  const bool exits = call.operation == Operation::exit;
  // The greatest hash and the greatest complement are both one's own only if all are equal.
  const std::uint64_t hash = XXH3_64bits(&call, sizeof call);
  const transport::Words own{hash, ~hash};
  if (transport->greatest(own, exits) == own) return;

  std::vector<Call> calls(transport->size, call);
  transport->all_gather(reinterpret_cast<char*>(calls.data()),
                        std::vector<std::size_t>(calls.size(), sizeof call));
  const std::string message = cluster::describe_disagreement(calls);
  if (std::ranges::count(calls, Operation::exit, &Call::operation) == 0)
    throw InvalidArgument(message);
  transport->abandon(message);
  throw CollectiveError(message);
} catch (const CollectiveError& error) {
  failure_ = error.what();
  throw;
}

void CommunicatorState::abandon(std::string_view reason) {
  if (!failure_.empty()) return;
  failure_ = fmt::format("rank {} failed: {}", transport->rank, reason);
  transport->abandon(failure_);
}

}  // namespace stoker::detail
