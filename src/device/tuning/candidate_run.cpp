#include "device/tuning/candidate_run.hpp"

#include <fmt/format.h>

#include <utility>

#include "compile/scheduler.hpp"
#include "stoker/detail/native.hpp"
#include "tune/parameter_use.hpp"

namespace stoker::detail {
namespace {

/// A search restores and compares only buffers. An image would keep an earlier candidate's pixels,
/// and a wrong candidate could win. A native handle is the program's own to check.
void refuse_written_images(const language::Signature& kernel, std::span<const Argument> arguments) {
  for (std::size_t at = 0; at < kernel.parameters.size(); ++at) {
    if (!kernel.passing[at].is_written_image || !Access::state(arguments[at]).image) continue;
    throw InvalidArgument(fmt::format(
        "cannot tune {}: it writes the image {}, and a search can check only buffers. Tune a form "
        "that writes a buffer",
        kernel.name, kernel.parameters[at].name));
  }
}

}  // namespace

void CandidateRun::note_launch(KernelState& kernel, std::span<const Argument> arguments) const {
  refuse_written_images(kernel.resolve().signature, arguments);
  if (uses == nullptr) return;
  const compile::Job& job = *kernel.program.job;
  const std::vector<Parameter>& parameters = kernel.resolve().signature.parameters;
  for (std::size_t at = 0; at < parameters.size(); ++at) {
    if (parameters[at].kind != ParameterKind::buffer) continue;
    uses->push_back({Access::state(arguments[at]).memory,
                     tune::is_only_read(parameters[at], job.source, job.options)});
  }
}

double time_candidate(const Queue& queue, const std::function<void()>& submit,
                      std::vector<BufferUse>* uses) {
  struct Scope {
    const CandidateRun* outer;
    ~Scope() { CandidateRun::current = outer; }
  };
  const CandidateRun run{uses};
  const Scope scope{std::exchange(CandidateRun::current, &run)};
  return time_work(queue, submit);
}

void wait_for_compilers() { compile::Scheduler::instance().wait_for_compilers(); }

}  // namespace stoker::detail
