#include "compile/worker_process.hpp"

#include <fmt/format.h>

#include "base/fallback.hpp"

namespace stoker::compile {
namespace {

std::nullopt_t note_death() {
  note_fallback("worker died", "a build worker process has died, so its work is done again here");
  return std::nullopt;
}

}  // namespace

WorkerProcess::WorkerProcess(const Compiler& compiler) : process_(compiler.worker_command) {
  constexpr double kLongestStart = 30;
  if (!process_.stirs_within(kLongestStart) ||
      process_.receive() != compiler.description.info.name) {
    throw Error("a worker cannot open the device");
  }
}

bool WorkerProcess::request(const backend::Compilation& compilation) const {
  return process_.send(static_cast<char>(compilation.math) + compilation.text);
}

std::optional<std::string> WorkerProcess::reply() const {
  const std::optional<std::string> message = process_.receive();
  if (!message) return note_death();
  if (message->starts_with(kLog)) throw BuildError(message->substr(1));
  return message->substr(1);
}

std::optional<std::string> WorkerProcess::binary(const backend::Compilation& compilation) {
  return request(compilation) ? reply() : note_death();
}

bool WorkerProcess::starves(const std::atomic<bool>& is_awaited) const {
  constexpr double kPeriod = 0.25;
  // Beside one busy thread on each core, a process of low priority gets a thirtieth of the time.
  constexpr double kLeastShare = 0.1;
  double starved_for = 0;
  for (double before = process_.processor_seconds(); !process_.stirs_within(kPeriod);) {
    const double now = process_.processor_seconds();
    starved_for = now - before < kLeastShare * kPeriod ? starved_for + kPeriod : 0;
    before = now;
    if (starved_for >= (is_awaited ? 0.5 : 10)) return true;
  }
  return false;
}

std::optional<std::string> WorkerProcess::binary_in_background(
    const backend::Compilation& compilation, const std::atomic<bool>& is_awaited) {
  if (!request(compilation)) return note_death();
  process_.lower_priority();
  std::optional<std::string> result = starves(is_awaited) ? std::nullopt : reply();
  process_.abandon();
  return result;
}

void note_no_worker_process(const Error& cause) {
  note_fallback("no worker",
                fmt::format("builds get no help from worker processes, and take longer: {}. "
                            "configure_builds can turn those processes off",
                            cause.what()));
}

}  // namespace stoker::compile
