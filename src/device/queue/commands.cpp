#include "device/queue/commands.hpp"

#include "device/graph/capture.hpp"
#include "device/queue/submission.hpp"

namespace stoker::detail {
namespace {

void run(Submission& submission, const StoredLaunch& launch) { run(submission, launch.checked()); }

void run(Submission& submission, const Copy& copy) {
  submission.copy(copy.direction, submission.use(copy.from), submission.use(copy.to),
                  copy.from.bytes);
}

void run(Submission& submission, const Fill& fill) {
  auto event = submission.queue.queue->fill(submission.use(fill.to), fill.to.bytes, fill.pattern,
                                            submission.traces_device());
  if (submission.traces())
    submission.queue.trace({"copy", "fill", "bytes", fill.to.bytes, std::move(event)});
}

void run(Submission& submission, const LibraryCall& call) {
  const backend::NativeWork work = bind(submission, call);
  submission.traced(call.name, [&] { submission.queue.queue->submit_native(work); });
}

}  // namespace

void submit(const Queue& queue, const Command& command) {
  Submission submission(*Access::state(queue));
  if (submission.capture() != nullptr) {
    submission.capture()->add(command);
    if (submission.is_stored()) return;
  }
  std::visit(
      [&]<class Kind>(const Kind& it) {
        if constexpr (std::is_same_v<Kind, HostCall>) {
          it.work(queue, it.buffers);
        } else {
          run(submission, it);
        }
      },
      command);
}

std::vector<Memory*> buffers_of(Command& command) {
  std::vector<Memory*> all;
  if (auto* launch = std::get_if<StoredLaunch>(&command)) {
    for (Argument& argument : launch->arguments) {
      ArgumentState& state = Access::mutable_state(argument);
      if (state.form == ArgumentState::Form::buffer) all.push_back(&state.memory);
    }
  } else if (auto* copy = std::get_if<Copy>(&command)) {
    all = {&copy->from, &copy->to};
  } else if (auto* fill = std::get_if<Fill>(&command)) {
    all = {&fill->to};
  } else {
    auto* library = std::get_if<LibraryCall>(&command);
    for (Memory& it : library != nullptr ? library->buffers : std::get<HostCall>(command).buffers)
      all.push_back(&it);
  }
  return all;
}

backend::NativeWork bind(Submission& submission, const LibraryCall& call) {
  std::vector<backend::Place> places;
  places.reserve(call.buffers.size());
  for (const Memory& buffer : call.buffers) places.push_back(submission.use(buffer));
  return [work = call.work, places = std::move(places)](void* native) { work(native, places); };
}

}  // namespace stoker::detail
