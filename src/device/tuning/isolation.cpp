// A request is kExpect and a record whose trials name the configurations, or kEvaluate and a record
// whose best is the one to try. The child says kRunning before each run, and ends with a record
// that holds the trial, or with kFatal and an error that ends the search.

#include "device/tuning/isolation.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/fallback.hpp"
#include "stoker/builds.hpp"
#include "tune/local_evaluator.hpp"

namespace stoker {
namespace {

constexpr std::string_view kReady = "ready";
constexpr std::string_view kReadyWithReference = "ready with a reference";
constexpr std::string_view kRunning = "running";
constexpr double kLongestBuild = 300;

constexpr char kExpect = 'x';
constexpr char kEvaluate = 'e';
constexpr char kFatal = '!';

std::string pack_record(const tune::Record& record) { return tune::encode({&record, 1}); }

tune::Record unpack_record(std::string_view message) { return tune::decode(message).at(0); }

}  // namespace

void IsolatedEvaluator::start_if_need_be() {
  if (child_) return;
  child_.emplace(search_.command);
  const std::optional<std::string> greeting = child_->receive();
  has_reference_ = greeting == kReadyWithReference;
  if (greeting != kReady && !has_reference_)
    throw Error(greeting.value_or("the process that runs the candidates could not start"));
  // A new process takes its first results for the right ones.
  if (first_right_ && ask(*first_right_, 0).outcome != Outcome::ok)
    throw Error(fmt::format("{} worked at first, but no longer does", first_right_->text()));
}

void IsolatedEvaluator::expect(std::span<const Configuration> configurations) {
  start_if_need_be();
  tune::Record request;
  for (const Configuration& configuration : configurations)
    request.trials.push_back({configuration, Outcome::wrong});
  static_cast<void>(child_->send(kExpect + pack_record(request)));
}

Trial IsolatedEvaluator::ask(const Configuration& configuration, double to_beat) {
  static_cast<void>(child_->send(kEvaluate + pack_record({{}, false, configuration, to_beat})));
  Trial trial{configuration, Outcome::hung};
  double patience = std::max(kLongestBuild, search_.timeout_seconds);
  while (child_->stirs_within(patience)) {
    const std::optional<std::string> message = child_->receive();
    patience = search_.timeout_seconds;
    if (message == kRunning) continue;
    if (message && message->starts_with(kFatal)) throw Error(message->substr(1));
    if (message) trial = unpack_record(*message).trials.at(0);
    if (message && trial.outcome != Outcome::crashed) return trial;
    trial.outcome = Outcome::crashed;
    break;
  }
  const int status = child_->end();
  child_.reset();
  if (trial.outcome == Outcome::hung) trial.message = fmt::format("no end after {} s", patience);
  if (trial.message.empty())
    trial.message = WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status)) : "its process exited";
  return trial;
}

Trial IsolatedEvaluator::evaluate(const Configuration& configuration, double to_beat) {
  start_if_need_be();
  Trial trial = ask(configuration, to_beat);
  // With a reference, a later candidate can show that an earlier one skipped writes.
  if (trial.outcome == Outcome::ok && (!first_right_ || has_reference_))
    first_right_ = configuration;
  // A wrong candidate may also have written past its arrays, over the inputs that are kept.
  if (trial.outcome == Outcome::wrong &&
      (!first_right_ || ask(*first_right_, 1e-9).outcome != Outcome::ok)) {
    child_.reset();
  }
  return trial;
}

void serve_candidates(const TuningProblem& problem, const std::function<Queue()>& prepare,
                      const std::vector<bool>& inputs) {
  // A kernel that hangs must not outlive the search, one that crashes needs no core file, and what
  // kernels print must stay out of the report.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  set_tuning(TuningMode::off);
  // Most candidates are never built again, and would push the program's own builds out.
  configure_builds({.use_cache = false});

  const Channel parent = Channel::to_parent();
  const auto say = [&](std::string_view message) { static_cast<void>(parent.send(message)); };
  std::optional<tune::LocalEvaluator> evaluator;
  try {
    const Queue queue = prepare();
    if (!problem.run) throw InvalidArgument(fmt::format("{} has no run to tune", problem.name));
    evaluator.emplace(queue, problem, inputs);
  } catch (const Error& error) {
    return say(error.what());
  }
  evaluator->on_run = [&] { say(kRunning); };
  say(problem.reference ? kReadyWithReference : kReady);
  while (const std::optional<std::string> message = parent.receive()) {
    tune::Record record = unpack_record(std::string_view(*message).substr(1));
    if (message->front() == kExpect) {
      std::vector<Configuration> configurations;
      for (const Trial& trial : record.trials) configurations.push_back(trial.configuration);
      evaluator->expect(configurations);
      continue;
    }
    try {
      record.trials = {evaluator->evaluate(record.best, record.seconds)};
    } catch (const FallbackError& error) {
      return say(kFatal + std::string(error.what()));
    } catch (const Error& error) {
      record.trials = {{record.best, Outcome::crashed, 0, error.what()}};
    }
    say(pack_record(record));
  }
}

}  // namespace stoker
