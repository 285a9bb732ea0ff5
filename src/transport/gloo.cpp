#include <fmt/format.h>
#include <gloo/allgatherv.h>
#include <gloo/allreduce.h>
#include <gloo/broadcast.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>
#include <pthread.h>

#include <csignal>
#include <cstring>
#include <future>
#include <mutex>

#include "transport/rendezvous_store.hpp"
#include "transport/transport.hpp"

namespace stoker::transport {
namespace {

/// Between two ranks. More of them send more, so their limit falls with the square.
constexpr std::size_t kMostSwapped = std::size_t{1} << 20U;
/// Gloo's own collectives have prefixes from 1 to 8 in the top byte.
constexpr std::uint64_t kSwapSlot = std::uint64_t{0x80} << 56U;

using Combine = void (*)(void*, const void*, const void*, std::size_t);

template <class T>
Combine combine_for(Reduction reduction) {
  if (reduction != Reduction::sum)
    return reduction == Reduction::min ? Combine{gloo::min<T>} : Combine{gloo::max<T>};
  // Sums of integers wrap around, as MPI's do.
  if constexpr (std::is_integral_v<T>) return Combine{gloo::sum<std::make_unsigned_t<T>>};
  return Combine{gloo::sum<T>};
}

Combine combine_for(detail::ElementType type, Reduction reduction) {
  const bool wide = type.bytes == 8;
  if (type.kind == 'f')
    return wide ? combine_for<double>(reduction) : combine_for<float>(reduction);
  if (type.kind == 'i')
    return wide ? combine_for<std::int64_t>(reduction) : combine_for<std::int32_t>(reduction);
  return wide ? combine_for<std::uint64_t>(reduction) : combine_for<std::uint32_t>(reduction);
}

/// Gloo's thread spins while the caller holds a connection's lock. If its waking could take the
/// caller's core, that would last a whole time slice. So it inherits a policy that lets others
/// finish.
std::shared_ptr<gloo::transport::Device> start_device(const std::string& address) {
  const auto start = [&] {
    const sched_param none{};
    ::pthread_setschedparam(::pthread_self(), SCHED_BATCH, &none);
    return gloo::transport::tcp::CreateDevice(address.c_str());
  };
  return std::async(std::launch::async, start).get();
}

class Gloo : public Transport {
 public:
  Gloo(Meeting meeting, Seconds its_timeout) : store_(std::move(meeting), timeout) {
    rank = store_.meeting.rank;
    size = store_.meeting.size;
    piece_bytes = std::size_t{16} << 20U;
    timeout = its_timeout;
    // Gloo writes to its sockets with writev, which would end the process when a rank dies.
    struct sigaction action {};
    if (::sigaction(SIGPIPE, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
      std::signal(SIGPIPE, SIG_IGN);

    std::shared_ptr<gloo::transport::Device> device;
    try {
      device = start_device(store_.meeting.address);
    } catch (const std::exception& error) {
      const std::string message = fmt::format("rank {} cannot listen on '{}': {}", rank,
                                              store_.meeting.address, error.what());
      store_.post_cause(message);
      throw CollectiveError(message);
    }
    context_ = std::make_shared<gloo::rendezvous::Context>(rank, size);
    attempt([&] { context_->connectFullMesh(store_, device); });
  }

  Gloo(const Gloo&) = delete;
  Gloo& operator=(const Gloo&) = delete;

  /// Gloo resets its connections, which drops what is still on its way. So it gives the others a
  /// moment to show that they have it all, in a form that no collective agrees with.
  ~Gloo() override {
    if (!context_) return;
    if (std::uncaught_exceptions() > 0) {
      store_.post_cause(fmt::format("rank {} left with an exception", rank));
      return;
    }
    try {
      constexpr std::uint64_t kFarewell = UINT64_MAX;
      context_->setTimeout(std::chrono::seconds(2));
      agree_now(kFarewell, {});
    } catch (const std::exception&) {
      // They have gone, or are busy with something else.
    }
  }

  bool agree(std::uint64_t hash, const Payload& payload, bool /*patient*/) override {
    bool agreed = false;
    attempt([&] { agreed = agree_now(hash, payload); });
    return agreed;
  }

  void all_reduce(std::span<char> values, detail::ElementType type, Reduction reduction) override {
    attempt([&] {
      const Payload all{values, type, reduction};
      if (!is_worth_swapping(values.size())) return reduce_by_ring(all);
      std::ranges::copy(values, own_part(values.size()));
      swap_parts(values.size(), values.size());
      combine_parts(all, values.size(), 0);
    });
  }

  void broadcast(std::span<char> bytes, std::size_t root) override {
    attempt([&] {
      gloo::BroadcastOptions options(context_);
      options.setOutput(bytes.data(), bytes.size());
      options.setRoot(static_cast<int>(root));
      gloo::broadcast(options);
    });
  }

  void all_gather(char* all, std::span<const std::size_t> sizes) override {
    attempt([&] {
      gloo::AllgathervOptions options(context_);
      options.setOutput(all, {sizes.begin(), sizes.end()});
      gloo::allgatherv(options);
    });
  }

  void abandon(std::string_view message) override {
    if (!context_) return;
    store_.post_cause(std::string(message));
    context_.reset();
  }

  void interrupt(std::string_view message) override {
    const std::lock_guard lock(interruption_mutex_);
    interruption_ = message;
    if (awaited_ == nullptr) return;
    awaited_->abortWaitRecv();
    awaited_->abortWaitSend();
  }

 private:
  [[nodiscard]] bool is_worth_swapping(std::size_t bytes) const {
    return bytes <= kMostSwapped / std::max<std::size_t>((size - 1) * (size - 1), 1);
  }

  /// A rank's part is its hash and then its payload. Ranks that disagree send parts of different
  /// sizes, so each has room for the largest.
  bool agree_now(std::uint64_t hash, const Payload& payload) {
    constexpr std::size_t kRoom = sizeof hash + Payload::kMaxBytes;
    const bool is_carried = is_worth_swapping(payload.values.size());
    const std::span<char> carried = is_carried ? payload.values : std::span<char>();
    char* own = own_part(kRoom);
    std::memcpy(own, &hash, sizeof hash);
    std::ranges::copy(carried, own + sizeof hash);
    swap_parts(kRoom, sizeof hash + carried.size());
    for (std::size_t other = 0; other < size; ++other) {
      if (std::memcmp(&parts_[other * kRoom], &hash, sizeof hash) != 0) return false;
    }
    if (!is_carried) {
      reduce_by_ring(payload);
    } else if (!carried.empty()) {
      combine_parts(payload, kRoom, sizeof hash);
    }
    return true;
  }

  /// Makes `room` bytes for each rank's part, and gives this rank's.
  char* own_part(std::size_t room) {
    parts_.resize(std::max(parts_.size(), size * room));
    return &parts_[rank * room];
  }

  /// Sends the first `bytes` of this rank's part to all, and receives theirs. That is one round,
  /// where Gloo's ring takes several for each rank.
  void swap_parts(std::size_t room, std::size_t bytes) {
    const auto buffer = context_->createUnboundBuffer(parts_.data(), size * room);
    const auto set_awaited = [this](gloo::transport::UnboundBuffer* awaited) {
      const std::lock_guard lock(interruption_mutex_);
      awaited_ = awaited;
      return !interruption_;
    };
    const auto forget = [&](void*) { set_awaited(nullptr); };
    const std::unique_ptr<void, decltype(forget)> until_the_end(buffer.get(), forget);
    bool goes_on = set_awaited(buffer.get());
    for (std::size_t step = 1; goes_on && step < size; ++step) {
      const std::size_t to = (rank + step) % size, from = (rank + size - step) % size;
      buffer->recv(static_cast<int>(from), kSwapSlot, from * room, room);
      buffer->send(static_cast<int>(to), kSwapSlot, rank * room, bytes);
    }
    for (std::size_t step = 1; goes_on && step < size; ++step)
      goes_on =
          buffer->waitRecv(context_->getTimeout()) && buffer->waitSend(context_->getTimeout());
    if (!goes_on) throw std::runtime_error("the wait was interrupted");
  }

  /// Reduces the parts, from `skip` bytes in. All combine in the ranks' order, and so round alike.
  void combine_parts(const Payload& into, std::size_t room, std::size_t skip) const {
    const Combine combine = combine_for(into.type, into.reduction);
    char* result = into.values.data();
    std::copy_n(&parts_[skip], into.values.size(), result);
    for (std::size_t other = 1; other < size; ++other)
      combine(result, result, &parts_[other * room + skip], into.values.size() / into.type.bytes);
  }

  void reduce_by_ring(const Payload& all) {
    gloo::AllreduceOptions options(context_);
    // Gloo takes only the elements' size from the type that it is given here.
    const std::size_t count = all.values.size() / all.type.bytes;
    if (all.type.bytes == 8) {
      options.setOutput(reinterpret_cast<std::uint64_t*>(all.values.data()), count);
    } else {
      options.setOutput(reinterpret_cast<std::uint32_t*>(all.values.data()), count);
    }
    options.setReduceFunction(combine_for(all.type, all.reduction));
    gloo::allreduce(options);
  }

  template <class Call>
  void attempt(const Call& call) {
    try {
      context_->setTimeout(std::chrono::ceil<std::chrono::milliseconds>(timeout));
      call();
    } catch (const std::exception& error) {
      std::unique_lock lock(interruption_mutex_);
      const std::optional<std::string> interruption = interruption_;
      lock.unlock();
      if (interruption) {
        abandon(*interruption);
        throw CollectiveError(*interruption);
      }
      // Closing the connections spreads the failure to the ranks that wait for this one.
      context_.reset();
      throw CollectiveError(store_.find_cause(error.what()));
    }
  }

  RendezvousStore store_;
  std::vector<char> parts_;
  std::shared_ptr<gloo::rendezvous::Context> context_;

  std::mutex interruption_mutex_;
  std::optional<std::string> interruption_;
  gloo::transport::UnboundBuffer* awaited_ = nullptr;
};

}  // namespace
}  // namespace stoker::transport

extern "C" STOKER_API stoker::transport::Transport* stoker_gloo(
    stoker::Meeting meeting, stoker::transport::Seconds timeout) {
  return new stoker::transport::Gloo(std::move(meeting), timeout);
}
