#include "tune/workbench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "stoker/builds.hpp"
#include "stoker/detail/native.hpp"
#include "tune/comparison.hpp"

namespace stoker::tune {

Candidate candidate_for(const Device& device, const TuningProblem& problem,
                        const Configuration& configuration) {
  if (!problem.source) return {configuration};
  BuildOptions options = problem.options;
  // A knob that the text cannot see, such as a group size, then shares its build with the others.
  const std::string& text = problem.source->text;
  const bool may_hide_names = text.find("include") != std::string::npos ||
                              text.find("##") != std::string::npos || !options.defines.empty();
  for (const auto& [name, value] : configuration.values) {
    const auto names_it = [&, &name = name](const auto& knob) {
      return knob.second.find(name) != std::string::npos;
    };
    if (may_hide_names || text.find(name) != std::string::npos ||
        std::ranges::any_of(configuration.values, names_it)) {
      options.defines[name] = value;
    }
  }
  return {configuration, device.build(*problem.source, options)};
}

Workbench::Workbench(Queue queue, const TuningProblem& problem)
    : queue_(std::move(queue)), problem_(problem) {
  for (const Checked& buffer : problem.buffers) {
    originals_.push_back(queue_.allocate<char>(buffer.bytes.size(), {.tag = "stoker tuning"}));
    queue_.copy(buffer.bytes, originals_.back());
  }
  if (!problem.reference) return;
  problem.reference();
  right_ = contents();
}

Workbench::~Workbench() {
  try {
    restore();
  } catch (const Error&) {
    // The device is lost, and the caller is being told so.
  }
}

void Workbench::restore() const {
  for (std::size_t at = 0; at < originals_.size(); ++at)
    queue_.copy(originals_[at], problem_.buffers[at].bytes);
}

std::vector<std::vector<char>> Workbench::contents() const {
  std::vector<std::vector<char>> all;
  for (const Checked& buffer : problem_.buffers) all.push_back(queue_.download(buffer.bytes));
  return all;
}

std::optional<std::string> Workbench::fault_in_results() {
  if (!right_) right_ = contents();
  for (std::size_t at = 0; at < problem_.buffers.size(); ++at) {
    const Checked& buffer = problem_.buffers[at];
    if (const auto difference = first_difference(queue_.download(buffer.bytes), (*right_)[at],
                                                 buffer.float_bytes, problem_.tolerance)) {
      return fmt::format("in buffer {}, {}", at + 1, *difference);
    }
  }
  return std::nullopt;
}

double Workbench::run(const Candidate& candidate) {
  on_run();
  restore();
  return detail::time_work(queue_, [&] { problem_.run(candidate); });
}

void Workbench::expect(std::span<const Configuration> configurations) {
  // The device keeps its recent programs, so `evaluate` finds these builds under way.
  for (const Configuration& configuration : configurations)
    candidate_for(queue_.device(), problem_, configuration);
}

Trial Workbench::evaluate(const Configuration& configuration, double to_beat) {
  constexpr std::size_t kMostRuns = 15;
  constexpr double kEnoughSeconds = 0.03;
  constexpr double kHopeless = 1.5;
  // Builds that are still running would take the cores from a kernel that is being timed.
  if (queue_.device().info().kind == DeviceKind::cpu) finish_builds();
  try {
    const Candidate candidate = candidate_for(queue_.device(), problem_, configuration);
    if (candidate.program) candidate.program->wait();
    // The first run is not timed, as a driver may still generate code for it.
    run(candidate);
    if (const auto fault = fault_in_results()) return {configuration, Outcome::wrong, 0, *fault};

    std::vector<double> times;
    for (double total = 0;
         times.size() < 3 || (total < kEnoughSeconds && times.size() < kMostRuns);) {
      total += times.emplace_back(run(candidate));
      if (to_beat != 0 && times.size() > 1 && std::ranges::min(times) > kHopeless * to_beat) break;
    }
    std::ranges::sort(times);
    return {configuration, Outcome::ok, std::max(times[(times.size() - 1) / 2], 1e-9)};
  } catch (const BuildError& error) {
    return {configuration, Outcome::build_failed, 0, error.what()};
  } catch (const Error& error) {
    queue_.finish();
    return {configuration, Outcome::launch_failed, 0, error.what()};
  }
}

}  // namespace stoker::tune
