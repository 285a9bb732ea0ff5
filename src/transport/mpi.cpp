#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <vector>

#include "transport/transport.hpp"
#include "transport/watchdog.hpp"

namespace stoker::transport {
namespace {

using Clock = std::chrono::steady_clock;

enum Tag { kWords, kWhoIsHere, kHere };

constexpr std::chrono::milliseconds kLongWait(50);
constexpr std::chrono::seconds kRollCall(1);

bool is_true(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

MPI_Datatype datatype_of(detail::ElementType type) {
  const bool wide = type.bytes == 8;
  if (type.kind == 'f') return wide ? MPI_DOUBLE : MPI_FLOAT;
  if (type.kind == 'i') return wide ? MPI_INT64_T : MPI_INT32_T;
  return wide ? MPI_UINT64_T : MPI_UINT32_T;
}

/// No return code is checked: an error ends the job, with MPI's own message.
class Mpi : public Transport {
 public:
  Mpi(MPI_Comm original, Seconds its_timeout) : watchdog_(ask(MPI_Comm_rank, original)) {
    rank = ask(MPI_Comm_rank, original);
    size = ask(MPI_Comm_size, original);
    piece_bytes = std::size_t{1} << 20U;
    timeout = its_timeout;
    watchdog_.watch("MPI_Comm_dup", timeout, [&] { MPI_Comm_dup(original, &ranks_); });
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
  }
  Mpi(const Mpi&) = delete;
  Mpi& operator=(const Mpi&) = delete;
  ~Mpi() override {
    if (!is_true(MPI_Finalized)) MPI_Comm_free(&ranks_);
  }

  /// By dissemination, which is as quick as MPI_Allreduce but can be given up.
  Words greatest(Words words, bool patient) override {
    if (is_true(MPI_Finalized)) throw CollectiveError("the program has finalised MPI");
    for (std::size_t distance = 1; distance < size; distance *= 2) {
      Words theirs{};
      std::array<MPI_Request, 2> requests{};
      MPI_Isend(words.data(), sizeof words, MPI_BYTE, after(distance), kWords, ranks_,
                requests.data());
      MPI_Irecv(theirs.data(), sizeof theirs, MPI_BYTE, after(size - distance), kWords, ranks_,
                &requests[1]);
      wait(requests, patient);
      std::ranges::transform(words, theirs, words.begin(), std::ranges::max);
    }
    return words;
  }

  void all_reduce(std::span<char> values, detail::ElementType type, Reduction reduction) override {
    const std::array operations{MPI_SUM, MPI_MIN, MPI_MAX};
    watchdog_.watch("MPI_Allreduce", timeout, [&] {
      MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size() / type.bytes),
                    datatype_of(type), operations.at(static_cast<std::size_t>(reduction)), ranks_);
    });
  }

  void broadcast(std::span<char> bytes, std::size_t root) override {
    watchdog_.watch("MPI_Bcast", timeout, [&] {
      MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, static_cast<int>(root),
                ranks_);
    });
  }

  void all_gather(char* all, std::span<const std::size_t> sizes) override {
    const std::vector<int> counts(sizes.begin(), sizes.end());
    std::vector<int> starts(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    watchdog_.watch("MPI_Allgatherv", timeout, [&] {
      MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, counts.data(), starts.data(), MPI_BYTE,
                     ranks_);
    });
  }

  void abandon(std::string_view message) override {
    fmt::print(stderr, "stoker: {}\n", message);
    std::fflush(nullptr);
    if (!is_true(MPI_Finalized)) MPI_Abort(MPI_COMM_WORLD, 1);
  }

  void finalize() override { MPI_Finalize(); }

 private:
  static std::size_t ask(int (*question)(MPI_Comm, int*), MPI_Comm communicator) {
    int answer = 0;
    question(communicator, &answer);
    return static_cast<std::size_t>(answer);
  }

  [[nodiscard]] int after(std::size_t distance) const {
    return static_cast<int>((rank + distance) % size);
  }

  void wait(std::array<MPI_Request, 2>& requests, bool patient) {
    const auto done = [&] {
      int all = 0;
      MPI_Testall(2, requests.data(), &all, MPI_STATUSES_IGNORE);
      return all != 0;
    };
    for (int spin = 0; spin < 64; ++spin) {
      if (done()) return;
    }
    const Clock::time_point start = Clock::now();
    while (Clock::now() - start < kLongWait) {
      if (done()) return;
    }
    // From here on the core is left to others. A suspended job's pause counts as one nap.
    Seconds waited = kLongWait;
    for (Clock::time_point last = Clock::now(); !done();) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      answer_roll_calls();
      const Clock::time_point now = Clock::now();
      waited += std::min<Seconds>(now - std::exchange(last, now), kRollCall);
      if (!patient && waited > timeout) give_up();
    }
  }

  std::optional<int> receive(Tag tag) {
    int found = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, ranks_, &found, &status);
    if (found == 0) return std::nullopt;
    MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, tag, ranks_, MPI_STATUS_IGNORE);
    return status.MPI_SOURCE;
  }

  void send(int to, Tag tag) {
    MPI_Request request{};
    MPI_Isend(nullptr, 0, MPI_BYTE, to, tag, ranks_, &request);
    MPI_Request_free(&request);
  }

  void answer_roll_calls() {
    while (const auto caller = receive(kWhoIsHere)) send(*caller, kHere);
  }

  /// The rank that it waits for may only be waiting too, so it asks them all.
  void give_up() {
    std::set<int> absent;
    for (std::size_t distance = 1; distance < size; ++distance)
      send(*absent.insert(after(distance)).first, kWhoIsHere);
    for (const auto end = Clock::now() + kRollCall; Clock::now() < end; answer_roll_calls()) {
      if (const auto here = receive(kHere)) absent.erase(*here);
    }
    abandon(fmt::format("rank {} waited {:g} s for {}; STOKER_TIMEOUT sets that time", rank,
                        timeout.count(),
                        absent.empty() ? "ranks that came too late"
                                       : fmt::format("rank {}", fmt::join(absent, ", rank "))));
  }

  Watchdog watchdog_;
  MPI_Comm ranks_ = MPI_COMM_NULL;
};

}  // namespace
}  // namespace stoker::transport

extern "C" STOKER_API stoker::transport::Transport* stoker_mpi(std::optional<int> handle,
                                                               std::size_t expected_rank,
                                                               stoker::transport::Seconds timeout) {
  using namespace stoker::transport;
  if (is_true(MPI_Finalized)) throw stoker::InvalidArgument("the program has finalised MPI");
  const bool starts = !is_true(MPI_Initialized);
  if (starts && handle)
    throw stoker::InvalidArgument("call MPI_Init before wrapping a communicator");
  if (starts) {
    int provided = 0;
    Watchdog(expected_rank).watch("MPI_Init", std::max(timeout, Seconds(60)), [&] {
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    });
  }
  MPI_Comm original = handle ? MPI_Comm_f2c(*handle) : MPI_COMM_WORLD;
  int is_between_groups = 0;
  if (original == MPI_COMM_NULL ||
      (MPI_Comm_test_inter(original, &is_between_groups), is_between_groups != 0)) {
    throw stoker::InvalidArgument("cannot wrap MPI_COMM_NULL or an intercommunicator");
  }
  auto* transport = new Mpi(original, timeout);
  transport->must_finalize = starts;
  return transport;
}
