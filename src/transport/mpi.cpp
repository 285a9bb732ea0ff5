#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <set>
#include <vector>

#include "transport/fatal_error.hpp"
#include "transport/transport.hpp"
#include "transport/watchdog.hpp"

namespace stoker::transport {
namespace {

using Clock = std::chrono::steady_clock;

enum Tag { kMessage, kWhoIsHere, kHere };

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

MPI_Op operation_of(Reduction reduction) {
  if (reduction == Reduction::sum) return MPI_SUM;
  return reduction == Reduction::min ? MPI_MIN : MPI_MAX;
}

/// What ranks send each other as they compare their calls. Only the used part of it is sent.
struct Message {
  std::uint64_t hash;
  std::uint64_t all_alike;  ///< whether every rank that it has heard from has this hash
  alignas(16) std::array<char, Payload::kMaxBytes> values;
};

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

  /// By recursive doubling, as MPI_Allreduce does for small calls, but this can be given up. Ranks
  /// past the largest power of two go through a partner below it.
  bool agree(std::uint64_t hash, const Payload& payload, bool patient) override {
    if (is_true(MPI_Finalized)) throw CollectiveError("the program has finalised MPI");
    Message* own = messages_.data();
    Message* theirs = &messages_[1];
    own->hash = hash;
    own->all_alike = 1;
    std::ranges::copy(payload.values, own->values.data());
    const auto bytes = static_cast<int>(offsetof(Message, values) + payload.values.size());
    const auto exchange = [&](std::size_t partner, bool sends, bool receives) {
      const int peer = static_cast<int>(partner);
      std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
      if (sends) MPI_Isend(own, bytes, MPI_BYTE, peer, kMessage, ranks_, requests.data());
      if (receives)
        MPI_Irecv(theirs, sizeof *theirs, MPI_BYTE, peer, kMessage, ranks_, &requests[1]);
      wait(requests, patient);
    };
    // Both partners put the lower rank's values first, so that all ranks end with the same bits.
    const auto merge = [&](std::size_t partner) {
      const bool alike = own->all_alike != 0 && theirs->all_alike != 0 && theirs->hash == hash;
      if (partner > rank) std::swap(own, theirs);
      own->all_alike = alike ? 1 : 0;
      if (!alike || payload.values.empty()) return;
      MPI_Reduce_local(theirs->values.data(), own->values.data(),
                       static_cast<int>(payload.values.size() / payload.type.bytes),
                       datatype_of(payload.type), operation_of(payload.reduction));
    };

    const std::size_t doubling = std::bit_floor(size);
    if (rank >= doubling) {
      exchange(rank - doubling, true, true);
      own = theirs;
    } else {
      const bool has_partner = rank + doubling < size;
      if (has_partner) {
        exchange(rank + doubling, false, true);
        merge(rank + doubling);
      }
      for (std::size_t distance = 1; distance < doubling; distance *= 2) {
        exchange(rank ^ distance, true, true);
        merge(rank ^ distance);
      }
      if (has_partner) exchange(rank + doubling, true, false);
    }
    if (own->all_alike == 0) return false;
    std::copy_n(own->values.data(), payload.values.size(), payload.values.data());
    return true;
  }

  void all_reduce(std::span<char> values, detail::ElementType type, Reduction reduction) override {
    watchdog_.watch("MPI_Allreduce", timeout, [&] {
      MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size() / type.bytes),
                    datatype_of(type), operation_of(reduction), ranks_);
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
    if (is_true(MPI_Finalized)) return report(message);
    report_fatal_error(message);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

  /// MPI may not be called beside the other thread, but the launcher ends the job all the same.
  void interrupt(std::string_view message) override {
    report_fatal_error(message);
    ::_exit(1);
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
    end_process_within(kRollCall + kTimeToReport);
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
  std::array<Message, 2> messages_{};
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
