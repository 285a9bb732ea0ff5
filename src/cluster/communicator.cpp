#include "stoker/communicator.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "base/plugins.hpp"
#include "base/text.hpp"
#include "cluster/communicator_state.hpp"
#include "placement/launcher.hpp"

namespace stoker {
namespace {

using detail::CommunicatorState;
using transport::Seconds;

/// Past this, a library's own clock would overflow.
constexpr Seconds kForEver = std::chrono::hours(24 * 20);

Seconds checked(Seconds timeout) {
  if (!(timeout.count() > 0))
    throw InvalidArgument(fmt::format("a timeout must be above 0, not {}", timeout.count()));
  return std::min(timeout, kForEver);
}

Seconds default_timeout() {
  const std::string_view text = setting("STOKER_TIMEOUT");
  if (text.empty()) return std::chrono::minutes(30);
  const auto seconds = parse_number<double>(text);
  if (!seconds || !(*seconds > 0))
    throw InvalidArgument(fmt::format("STOKER_TIMEOUT is '{}', not seconds above 0", text));
  return checked(Seconds(*seconds));
}

template <class Entry>
Entry* load_transport(const std::string& name, const char* package) try {
  return reinterpret_cast<Entry*>(load_symbol(plugin_path(name), ("stoker_" + name).c_str()));
} catch (const Error& error) {
  throw Error(fmt::format("cannot load the {} transport: {}; install {}, and build Stoker again",
                          name, error.what(), package));
}

std::shared_ptr<CommunicatorState> open_mpi(std::optional<int> handle, std::size_t rank) {
  return std::make_shared<CommunicatorState>(load_transport<transport::MpiEntry>(
      "mpi", "libopenmpi-dev")(handle, rank, default_timeout()));
}

/// A rank that fails does not finalise, so the launcher ends the job. One that succeeds waits for
/// the others, as a last collective, which tells any that still need it.
void finalize_at_exit(CommunicatorState* world) {
  static const pid_t owner = ::getpid();
  const auto step = [](int status, void* pointer) {
    if (status != 0 || ::getpid() != owner) return;
    try {
      static_cast<CommunicatorState*>(pointer)->leave();
    } catch (const Error&) {
      // The program has finalised MPI itself.
    }
  };
  ::on_exit(step, world);
}

std::shared_ptr<CommunicatorState> open_world() {
  const Rank job = placement::rank_in(placement::own_environment());
  if (job.size == 1) return nullptr;
  if (job.launcher == "torchrun") {
    throw InvalidArgument(
        "torchrun's ranks have no MPI; start them with mpirun, or connect them with "
        "Communicator::meet");
  }
  auto state = open_mpi(std::nullopt, job.rank);
  if (state->transport->size != job.size) {
    throw Error(fmt::format(
        "{} started {} ranks, but MPI knows of {}; use the mpirun of the MPI that Stoker was built "
        "with, or srun --mpi=pmix",
        job.launcher, job.size, state->transport->size));
  }
  if (state->transport->must_finalize) finalize_at_exit(state.get());
  return state;
}

}  // namespace

Communicator Communicator::world() {
  static const auto* const world = new Communicator(open_world());
  return *world;
}

Communicator Communicator::meet(Meeting meeting) {
  if (meeting.rank >= meeting.size || meeting.size > INT32_MAX)
    throw InvalidArgument(fmt::format("there is no rank {} of {}", meeting.rank, meeting.size));
  if (meeting.size == 1) return {};
  if (!meeting.put || !meeting.get || meeting.address.empty())
    throw InvalidArgument("a meeting needs its address, put and get");
  const Seconds timeout = meeting.timeout ? checked(*meeting.timeout) : default_timeout();
  static auto* const open_gloo = load_transport<transport::GlooEntry>("gloo", "libgloo-dev");
  return Communicator(std::make_shared<CommunicatorState>(open_gloo(std::move(meeting), timeout)));
}

Communicator detail::wrap_mpi(int handle) {
  return Access::make<Communicator>(open_mpi(handle, 0));
}

std::size_t Communicator::rank() const { return state_ ? state_->transport->rank : 0; }

std::size_t Communicator::size() const { return state_ ? state_->transport->size : 1; }

void Communicator::barrier() const {
  if (state_) state_->run("barrier", {cluster::Operation::barrier}, [] {});
}

void Communicator::set_timeout(Seconds timeout) const {
  timeout = checked(timeout);
  if (state_) state_->timeout = timeout;
}

void Communicator::abandon(std::string_view reason) const {
  if (state_) state_->abandon(reason);
}

}  // namespace stoker
