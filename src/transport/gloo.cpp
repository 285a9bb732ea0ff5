#include <fmt/format.h>
#include <gloo/allgatherv.h>
#include <gloo/allreduce.h>
#include <gloo/broadcast.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>
#include <pthread.h>

#include <csignal>
#include <future>

#include "transport/notice_board.hpp"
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

std::span<char> bytes_of(Words& words) {
  return {reinterpret_cast<char*>(words.data()), sizeof words};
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
  Gloo(Meeting meeting, Seconds its_timeout) : board_(std::move(meeting), timeout) {
    rank = board_.meeting.rank;
    size = board_.meeting.size;
    piece_bytes = std::size_t{16} << 20U;
    timeout = its_timeout;
    // Gloo writes to its sockets with writev, which would end the process when a rank dies.
    struct sigaction action {};
    if (::sigaction(SIGPIPE, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
      std::signal(SIGPIPE, SIG_IGN);

    std::shared_ptr<gloo::transport::Device> device;
    try {
      device = start_device(board_.meeting.address);
    } catch (const std::exception& error) {
      const std::string message = fmt::format("rank {} cannot listen on '{}': {}", rank,
                                              board_.meeting.address, error.what());
      board_.post_cause(message);
      throw CollectiveError(message);
    }
    context_ = std::make_shared<gloo::rendezvous::Context>(rank, size);
    attempt([&] { context_->connectFullMesh(board_, device); });
  }

  Gloo(const Gloo&) = delete;
  Gloo& operator=(const Gloo&) = delete;

  /// Gloo resets its connections, which drops what is still on its way. So it gives the others a
  /// moment to show that they have it all, in a form that no collective agrees with.
  ~Gloo() override {
    if (!context_) return;
    if (std::uncaught_exceptions() > 0) {
      board_.post_cause(fmt::format("rank {} left with an exception", rank));
      return;
    }
    try {
      Words farewell{UINT64_MAX, UINT64_MAX};
      context_->setTimeout(std::chrono::seconds(2));
      reduce_now<std::uint64_t>(bytes_of(farewell), Reduction::max);
    } catch (const std::exception&) {
      // They have gone, or are busy with something else.
    }
  }

  Words greatest(Words words, bool /*patient*/) override {
    reduce<std::uint64_t>(bytes_of(words), Reduction::max);
    return words;
  }

  void all_reduce(std::span<char> values, detail::ElementType type, Reduction reduction) override {
    const bool wide = type.bytes == 8;
    if (type.kind == 'f')
      return wide ? reduce<double>(values, reduction) : reduce<float>(values, reduction);
    if (type.kind == 'i')
      return wide ? reduce<std::int64_t>(values, reduction)
                  : reduce<std::int32_t>(values, reduction);
    wide ? reduce<std::uint64_t>(values, reduction) : reduce<std::uint32_t>(values, reduction);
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
    board_.post_cause(std::string(message));
    context_.reset();
  }

 private:
  template <class T>
  void reduce(std::span<char> values, Reduction reduction) {
    attempt([&] { reduce_now<T>(values, reduction); });
  }

  template <class T>
  void reduce_now(std::span<char> values, Reduction reduction) {
    if (values.size() <= kMostSwapped / std::max<std::size_t>((size - 1) * (size - 1), 1))
      return swap_and_combine(values, combine_for<T>(reduction), values.size() / sizeof(T));
    gloo::AllreduceOptions options(context_);
    options.setOutput(reinterpret_cast<T*>(values.data()), values.size() / sizeof(T));
    options.setReduceFunction(combine_for<T>(reduction));
    gloo::allreduce(options);
  }

  /// One round, where Gloo's ring takes several for each rank. All combine in the ranks' order, and
  /// so round alike.
  void swap_and_combine(std::span<char> values, Combine combine, std::size_t count) {
    const std::size_t bytes = values.size();
    swapped_.resize(std::max(swapped_.size(), size * bytes));
    std::ranges::copy(values, swapped_.data() + rank * bytes);
    const auto buffer = context_->createUnboundBuffer(swapped_.data(), size * bytes);
    for (std::size_t step = 1; step < size; ++step) {
      const std::size_t to = (rank + step) % size, from = (rank + size - step) % size;
      buffer->recv(static_cast<int>(from), kSwapSlot, from * bytes, bytes);
      buffer->send(static_cast<int>(to), kSwapSlot, rank * bytes, bytes);
    }
    for (std::size_t step = 1; step < size; ++step) {
      buffer->waitRecv(context_->getTimeout());
      buffer->waitSend(context_->getTimeout());
    }
    std::copy_n(swapped_.data(), bytes, values.data());
    for (std::size_t other = 1; other < size; ++other)
      combine(values.data(), values.data(), swapped_.data() + other * bytes, count);
  }

  template <class Call>
  void attempt(const Call& call) {
    try {
      context_->setTimeout(std::chrono::ceil<std::chrono::milliseconds>(timeout));
      call();
    } catch (const std::exception& error) {
      // Closing the connections spreads the failure to the ranks that wait for this one.
      context_.reset();
      throw CollectiveError(board_.inquest(error.what()));
    }
  }

  NoticeBoard board_;
  std::vector<char> swapped_;
  std::shared_ptr<gloo::rendezvous::Context> context_;
};

}  // namespace
}  // namespace stoker::transport

extern "C" STOKER_API stoker::transport::Transport* stoker_gloo(
    stoker::Meeting meeting, stoker::transport::Seconds timeout) {
  return new stoker::transport::Gloo(std::move(meeting), timeout);
}
