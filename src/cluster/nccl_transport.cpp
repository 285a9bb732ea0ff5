#include "cluster/nccl_transport.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>
#include <set>

#include "base/plugins.hpp"
#include "base/text.hpp"
#include "cluster/communicator_state.hpp"
#include "device/queue/submission.hpp"

namespace stoker::cluster {
namespace {

using detail::Access;
using transport::StreamLibrary;

/// Every rank's text. One that is very long is cut short.
std::vector<std::string> gather_texts(detail::CommunicatorState& ranks, std::string_view own) {
  struct Text {
    std::size_t size;
    std::array<char, 504> letters;
  };
  Text text{};
  text.size = own.copy(text.letters.data(), text.letters.size());
  std::vector<std::string> all;
  for (const Text& each : ranks.gather_from_each(text))
    all.emplace_back(each.letters.data(), each.size);
  return all;
}

/// Every rank takes the step. Returns the error of the first to fail, or nothing.
std::string first_error(detail::CommunicatorState& ranks, const std::function<void()>& step) {
  std::string own;
  try {
    step();
  } catch (const Error& error) {
    own = fmt::format("on rank {}, {}", ranks.transport->rank, error.what());
  }
  for (const std::string& error : gather_texts(ranks, own)) {
    if (!error.empty()) return error;
  }
  return {};
}

/// NCCL waits for ever for a rank that is lost, so this leaves its thread behind after the timeout.
void connect_in_time(const std::shared_ptr<StreamLibrary>& library, const std::string& invitation,
                     const detail::CommunicatorState& ranks, const Device& device) {
  std::packaged_task<void()> task([=, rank = ranks.transport->rank, size = ranks.transport->size] {
    Access::state(device)->open().service_queue().submit_native(
        [&](void* /*stream*/) { library->connect(invitation, rank, size); });
  });
  std::future<void> result = task.get_future();
  std::thread(std::move(task)).detach();
  const transport::Seconds timeout = ranks.timeout;
  if (result.wait_for(timeout) == std::future_status::ready) return result.get();
  throw CollectiveError(fmt::format("NCCL did not connect within {:g} s", timeout.count()));
}

}  // namespace

bool NcclTransport::is_wanted_for(const Device& device) {
  static const std::string_view asked = setting("STOKER_COLLECTIVES");
  if (!one_of(asked, {"", "staged"}))
    throw InvalidArgument(fmt::format("STOKER_COLLECTIVES is '{}', and can only be staged", asked));
  return asked.empty() && Access::state(device)->description.has_cuda_streams;
}

std::unique_ptr<NcclTransport> NcclTransport::connect(detail::CommunicatorState& ranks,
                                                      const Device& device) {
  const Span span("connecting NCCL");
  // To NCCL, ranks with different settings of this are on different hosts, and so may share a GPU.
  const auto places =
      gather_texts(ranks, fmt::format("{} {}", device.info().uuid, setting("NCCL_HOSTID")));
  std::string error;
  if (std::set(places.begin(), places.end()).size() != places.size())
    error = "NCCL needs a GPU for each rank, and some ranks share one";

  std::shared_ptr<StreamLibrary> library;
  std::string invitation;
  if (error.empty()) {
    error = first_error(ranks, [&] {
      library.reset(reinterpret_cast<transport::NcclEntry*>(
          load_symbol(plugin_path("nccl"), "stoker_nccl"))());
      if (ranks.transport->rank == 0) invitation = library->new_invitation();
    });
  }
  if (error.empty()) {
    invitation = gather_texts(ranks, invitation)[0];
    error = first_error(ranks, [&] { connect_in_time(library, invitation, ranks, device); });
  }
  if (error.empty()) return std::make_unique<NcclTransport>(ranks, device, std::move(library));
  if (library) library->abort();
  note_fallback("nccl", fmt::format("collectives on {} go through the host, which is slower: {}. "
                                    "STOKER_COLLECTIVES=staged asks for that",
                                    device.id(), error));
  return nullptr;
}

NcclTransport::NcclTransport(detail::CommunicatorState& ranks, const Device& device,
                             std::shared_ptr<StreamLibrary> library)
    : device_(device), library_(std::move(library)), watch_(ranks, library_) {}

/// CUDA and SYCL reach one GPU as two devices, which share its context.
bool NcclTransport::serves(const Device& device) const {
  return device.info().uuid == device_.info().uuid;
}

/// Queues `work(library, stream, from, to)`, which may run later and so must own what it uses.
template <class Work>
void NcclTransport::submit(const char* name, const Elements& from, const Elements& to,
                           const Work& work) {
  if (to.memory.bytes == 0) return;
  detail::QueueState& queue = *Access::state(*to.queue);
  const StreamWatch::Submitting watched(watch_, queue, name);
  detail::Submission submission(queue);
  char* const source = submission.use(from.memory).address();
  char* const target = submission.use(to.memory).address();
  submission.traced(name, [&] {
    queue.queue->submit_native(
        [=, library = library_](void* stream) { work(*library, stream, source, target); });
  });
  watched.mark_end();
}

void NcclTransport::all_reduce(const Elements& values, Reduction reduction) {
  const std::size_t count = values.memory.bytes / values.type.bytes;
  submit("all_reduce", values, values,
         [=, type = values.type](StreamLibrary& library, void* stream, char* from, char* to) {
           library.all_reduce(stream, {from, to, count, type, reduction});
         });
}

void NcclTransport::reduce_scatter(const Elements& values, const Elements& part,
                                   Reduction reduction) {
  const std::size_t count = part.memory.bytes / part.type.bytes;
  submit("reduce_scatter", values, part,
         [=, type = part.type](StreamLibrary& library, void* stream, char* from, char* to) {
           library.reduce_scatter(stream, {from, to, count, type, reduction});
         });
}

void NcclTransport::broadcast(const Elements& values, std::size_t root) {
  submit("broadcast", values, values,
         [root, bytes = values.memory.bytes](StreamLibrary& library, void* stream, char* /*from*/,
                                             char* to) {
           library.broadcast(stream, to, bytes, root);
         });
}

void NcclTransport::all_gather(const Elements& part, const Elements& all,
                               std::span<const std::size_t> sizes) {
  submit("all_gather", part, all,
         [kept = std::vector(sizes.begin(), sizes.end())](StreamLibrary& library, void* stream,
                                                          char* from, char* to) {
           library.all_gather(stream, from, to, kept);
         });
}

}  // namespace stoker::cluster
