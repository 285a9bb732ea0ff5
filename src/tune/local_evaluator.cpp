#include "tune/local_evaluator.hpp"

#include <algorithm>
#include <utility>

#include "base/fallback.hpp"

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

LocalEvaluator::LocalEvaluator(Queue queue, const TuningProblem& problem, std::vector<bool> inputs)
    : queue_(std::move(queue)), problem_(problem), checker_(queue_, problem, std::move(inputs)) {
  checker_.run_reference();
}

double LocalEvaluator::run(const Candidate& candidate, ResultChecker::Uses* uses) {
  on_run();
  return detail::time_candidate(
      queue_, [&] { problem_.run(candidate); }, uses);
}

void LocalEvaluator::expect(std::span<const Configuration> configurations) {
  // The device keeps its recent programs, so `evaluate` finds these builds under way.
  for (const Configuration& configuration : configurations) {
    if (const auto program = candidate_for(queue_.device(), problem_, configuration).program)
      expected_.push_back(*program);
  }
}

void LocalEvaluator::wait_for_expected_builds() {
  for (const Program& program : std::exchange(expected_, {})) {
    try {
      program.wait();
    } catch (const BuildError&) {
      // It is reported when that candidate's turn comes.
    }
  }
  detail::wait_for_compilers();
}

double LocalEvaluator::median_seconds(const Candidate& candidate, double to_beat) {
  constexpr std::size_t kMostRuns = 15;
  constexpr double kEnoughSeconds = 0.03;
  constexpr double kHopeless = 1.5;
  // Builds that are still running would take the cores from a kernel that is being timed.
  if (queue_.device().info().kind == DeviceKind::cpu) wait_for_expected_builds();
  std::vector<double> times;
  for (double total = 0;
       times.size() < 3 || (total < kEnoughSeconds && times.size() < kMostRuns);) {
    checker_.restore();
    total += times.emplace_back(run(candidate, nullptr));
    if (to_beat != 0 && times.size() > 1 && std::ranges::min(times) > kHopeless * to_beat) break;
  }
  std::ranges::sort(times);
  return std::max(times[(times.size() - 1) / 2], 1e-9);
}

Trial LocalEvaluator::attempt(const Configuration& configuration,
                              const std::function<double(const Candidate&)>& measure) {
  try {
    const Candidate candidate = candidate_for(queue_.device(), problem_, configuration);
    if (candidate.program) candidate.program->wait();
    // These runs are not timed, so a driver may still generate code in them.
    if (const auto fault =
            checker_.fault_of([&](ResultChecker::Uses* uses) { run(candidate, uses); }))
      return {configuration, Outcome::wrong, 0, *fault};
    return {configuration, Outcome::ok, measure(candidate)};
  } catch (const FallbackError&) {
    throw;
  } catch (const BuildError& error) {
    return {configuration, Outcome::build_failed, 0, error.what()};
  } catch (const Error& error) {
    queue_.finish();
    return {configuration, Outcome::launch_failed, 0, error.what()};
  }
}

Trial LocalEvaluator::evaluate(const Configuration& configuration, double to_beat) {
  Trial trial = attempt(configuration, [&](const Candidate& candidate) {
    return median_seconds(candidate, to_beat);
  });
  std::erase_if(expected_, std::mem_fn(&Program::ready));
  return trial;
}

Trial LocalEvaluator::check(const Configuration& configuration) {
  return attempt(configuration, [](const Candidate& /*candidate*/) { return 0.0; });
}

}  // namespace stoker::tune
