#include <fmt/core.h>

#include <utility>

#include "stoker/tuning.hpp"
#include "tune/fingerprint.hpp"
#include "tune/store.hpp"
#include "tune/workbench.hpp"

namespace stoker {

Tuned autotune(const Queue& queue, const TuningProblem& problem) {
  if (!problem.run) throw InvalidArgument(fmt::format("{} has no run to tune", problem.name));
  tune::ConstrainedSpace space(problem.space);
  const Configuration usual = space.configuration(space.default_point());
  const Device device = queue.device();
  tune::Key key =
      tune::key_for(device.info(), "search", problem.name, tune::fingerprint(problem, usual));
  key.size = tune::size_class(problem.size.sizes());

  tune::Record record{key};
  if (tune::mode() != TuningMode::off) record = tune::find(key).value_or(record);
  record.key = key;
  if (tune::mode() == TuningMode::on && !(record.finished && space.point(record.best))) {
    tune::Workbench workbench(queue, problem);
    tune::run_campaign(record, space, workbench, problem.budget, problem.seed, problem.on_trial);
    tune::require_success(record);
  }
  return {tune::candidate_for(device, problem, space.point(record.best) ? record.best : usual),
          record.seconds, record.default_seconds, std::move(record.trials)};
}

}  // namespace stoker
