#include <algorithm>

#include "base/fallback.hpp"
#include "progress_bar.hpp"
#include "stopwatch.hpp"
#include "tune/isolation.hpp"
#include "tune/report.hpp"
#include "tune/store.hpp"

namespace stoker::cli {

void tune_kernel(const CommonOptions& common, const SourceOptions& source, const RunOptions& run,
                 const TuneOptions& options) {
  KernelProblem kernel(source, run, options);
  if (options.is_child) return serve_evaluations(common, kernel);
  check_report_files(options);
  const Device device = common.select_device();
  const tune::Key key = tune::key_for(device.info(), "search", run.kernel, kernel.fingerprint());
  tune::Record record{key};
  if (!options.fresh) record = tune::find(key).value_or(record);
  const std::size_t resumed = record.trials.size();
  if (resumed != 0) fmt::print(stderr, "going on from {} stored trials\n", resumed);

  const Stopwatch watch;
  const std::size_t total = std::min(options.budget.evaluations, kernel.space.most_points());
  // The key covers the exact arguments, so the conditions need only say how the winner was checked.
  const std::string conditions = options.check_writes ? "writes checked" : "results checked";
  const bool is_verified =
      std::ranges::count(record.verified, conditions, &tune::Verified::conditions) != 0;
  if (!is_verified || resumed < total) {
    ProgressBar bar("tuning", total);
    IsolatedEvaluator evaluator(options);
    tune::run_search(record, kernel.space, evaluator, options.budget, options.seed,
                     [&](const Trial& /*trial*/) { bar.show(record.trials.size()); });
    if (record.finished) tune::keep_verified(record, {conditions, record.best});
  }
  report_search(common, options, kernel.problem.space.knobs, record,
                {{"device", device.id()}, {"resumed", resumed}, {"seconds", watch.seconds()}});
  tune::require_success(record);
  raise_noted_fallback();
}

}  // namespace stoker::cli
