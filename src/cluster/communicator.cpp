#include "stoker/communicator.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/plugins.hpp"
#include "base/text.hpp"
#include "cluster/communicator_state.hpp"
#include "device/graph/capture.hpp"
#include "placement/job.hpp"

namespace stoker {
namespace {

using detail::CommunicatorState;
using transport::Seconds;

/// Past this, a library's own clock would overflow.
constexpr Seconds kLongestTimeout = std::chrono::hours(24 * 20);

Seconds checked(Seconds timeout) {
  if (!(timeout.count() > 0))
    throw InvalidArgument(fmt::format("a timeout must be above 0, not {}", timeout.count()));
  return std::min(timeout, kLongestTimeout);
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
      static_cast<CommunicatorState*>(pointer)->finalize();
    } catch (const Error&) {
      // The program has finalised MPI itself.
    }
  };
  ::on_exit(step, world);
}

/// MPI's world, which is opened once and never destroyed.
const std::shared_ptr<CommunicatorState>& mpi_world(std::size_t expected_rank) {
  static const auto* const world = [&] {
    auto* state = new std::shared_ptr(open_mpi(std::nullopt, expected_rank));
    if ((*state)->transport->must_finalize) finalize_at_exit(state->get());
    return state;
  }();
  return *world;
}

bool is_alone(const placement::Job& job) {
  if (job.rank.size > 1) return false;
  // Only MPI can tell if there are ranks on other machines. Without it they fail, and the launcher
  // ends the job.
  std::error_code absent;
  return job.size_is_known || !std::filesystem::exists(plugin_path("mpi"), absent);
}

void require_mpi_launcher(const Rank& rank) {
  if (rank.launcher == placement::kTorchrun) {
    throw InvalidArgument(
        "torchrun's ranks have no MPI; start them with mpirun, or connect them with "
        "Communicator::meet");
  }
  if (rank.launcher == "Dask") {
    throw InvalidArgument(
        "Dask's workers have no MPI; use the communicator that stoker.dask.run passes to its "
        "function");
  }
}

void require_same_job(const placement::Job& job, const transport::Transport& mpi) {
  const Rank& rank = job.rank;
  if (mpi.rank == rank.rank && (job.size_is_known ? mpi.size == rank.size : mpi.size >= rank.size))
    return;
  throw Error(fmt::format(
      "{} says that this is rank {} of {}{}, but MPI says rank {} of {}; use the mpirun of the MPI "
      "that Stoker was built with, or srun --mpi=pmix, or connect the ranks with "
      "Communicator::meet",
      rank.launcher, rank.rank, job.size_is_known ? "" : "at least ", rank.size, mpi.rank,
      mpi.size));
}

}  // namespace

Communicator Communicator::world() {
  // The job is read at every call, since `set_rank` may have changed it.
  const placement::Job job = placement::this_job();
  if (is_alone(job)) return {};
  require_mpi_launcher(job.rank);
  const std::shared_ptr<CommunicatorState>& state = mpi_world(job.rank.rank);
  require_same_job(job, *state->transport);
  return Communicator(state);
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
  if (!state_) return;
  detail::Capture::refuse("wait at a barrier");
  state_->run("barrier", {cluster::Operation::barrier}, nullptr, [](auto& /*transport*/) {});
}

std::string Communicator::device_transport(const Queue& queue) const {
  if (!state_) return "none";
  std::string name;
  state_->run("device_transport", {cluster::Operation::device_transport}, &queue,
              [&](const cluster::DeviceTransport& chosen) {
                name = &chosen == &state_->staged ? "staged" : "nccl";
              });
  return name;
}

void Communicator::set_timeout(Seconds timeout) const {
  timeout = checked(timeout);
  if (state_) state_->timeout = timeout;
}

void Communicator::abandon(std::string_view reason) const {
  if (state_) state_->abandon(reason);
}

}  // namespace stoker
