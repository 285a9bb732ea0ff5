#include "command/job.hpp"

#include <fmt/core.h>

#include <ctime>
#include <future>

#include "device/expectation.hpp"
#include "device/tables.hpp"
#include "files/outputs.hpp"
#include "files/saved_run.hpp"
#include "stopwatch.hpp"

namespace stoker::class2d {
namespace {

Placement placement_for(const Flags& flags) {
  const char* chosen = std::getenv("STOKER_DEVICE");
  const bool is_chosen = chosen != nullptr && *chosen != 0;
  Placement placement =
      place({is_chosen ? chosen : (flags.gpus ? "gpu" : "cpu"), flags.gpus.value_or("")});
  if (flags.pool_mebibytes != 0) placement.device.pool().set_limit(flags.pool_mebibytes << 20);
  return placement;
}

std::optional<SavedRun> run_to_continue(const std::vector<std::string>& words, Flags& flags) {
  if (flags.continued.empty()) return std::nullopt;
  read_whole(flags.continued);
  const std::filesystem::path path = beside_optimiser(flags.continued, kSavedRun);
  if (!std::filesystem::exists(path))
    throw InvalidArgument(
        fmt::format("{} has no {} beside it; only RELION can continue its own runs",
                    flags.continued, path.string()));
  SavedRun saved = load_run(path);
  flags = parse_flags(words, saved.settings);
  flags.input = beside_optimiser(flags.continued, "data.star");
  if (flags.settings.classes != saved.settings.classes)
    throw UsageError("--K cannot change in a continued run");
  if (flags.settings.iterations < saved.state.iteration)
    throw UsageError(fmt::format("the run is past --iter already, at {}", saved.state.iteration));
  return saved;
}

void require_fit(const State& state, const Problem& problem) {
  if (state.poses.size() != problem.set.size() ||
      state.scales.size() != problem.set.group_names.size() ||
      state.noise.size() != problem.set.optics.rows() ||
      state.classes.at(0).average.size() != problem.geometry.mask.size()) {
    throw InvalidArgument(problem.set.table.file +
                          " has changed since the run wrote it; start a new run from it");
  }
}

void report(const Problem& problem, const State& state, std::size_t regrouped,
            double seconds_each) {
  const std::size_t shell = state.resolved_shell();
  const long left = std::lround(seconds_each * (problem.settings.iterations - state.iteration));
  fmt::print(stderr, "Iteration {}/{}: {:.1f} Å, mean best weight {:.2f}{}; {}:{:02} left\n",
             state.iteration, problem.settings.iterations, problem.geometry.angstroms(shell),
             state.mean(&Pose::best_weight),
             regrouped == 0 ? "" : fmt::format(", {} regrouped", regrouped), left / 60, left % 60);
}

/// The first rank writes an iteration's files while the next one runs.
class Writer {
 public:
  Writer(const Problem& problem, const std::string& root) {
    if (problem.ranks.rank() == 0) outputs_.emplace(problem, root);
  }

  /// It waits, so that a full disk is found before any work.
  void begin(const State& state, const std::filesystem::path& input) const {
    if (!outputs_) return;
    outputs_->write(state);
    outputs_->remove_later(state, input);
  }
  void write(const State& state) {
    finish();
    if (outputs_)
      writing_ = std::async(std::launch::async, [this, state] { outputs_->write(state); });
  }
  void finish() {
    if (writing_.valid()) writing_.get();
  }

 private:
  std::optional<Outputs> outputs_;
  std::future<void> writing_;
};

void iterate(const Problem& problem, const Kernels& kernels, const Feed& feed, State& state,
             Writer& writer, bool speaks, const std::filesystem::path& pipeline) {
  const auto should_abort = [&] {
    return !pipeline.empty() && std::filesystem::exists(pipeline / "RELION_JOB_ABORT_NOW");
  };
  double seconds_each = 0;
  while (state.iteration < problem.settings.iterations) {
    const Stopwatch watch;
    advance(problem.settings, state);
    std::optional<Expectation> found;
    try {
      if (!should_abort())
        found = expect(problem, state, kernels, feed,
                       [&] { should_abort() ? throw Aborted() : void(); });
    } catch (const Aborted&) {
      // All ranks stop together, below.
    }
    std::array<int, 1> stops{found ? 0 : 1};
    problem.ranks.all_reduce(stops);
    if (stops[0] != 0) throw Aborted();
    const std::vector<Fit> fits = maximise(problem, std::move(*found), state);
    const std::size_t regrouped = regroup(problem, fits, state);
    writer.write(state);
    seconds_each = seconds_each == 0 ? watch.seconds() : (seconds_each + watch.seconds()) / 2;
    if (speaks) report(problem, state, regrouped, seconds_each);
  }
  writer.finish();
}

}  // namespace

void run_job(const std::vector<std::string>& words, const std::filesystem::path& pipeline) {
  Flags flags = parse_flags(words);
  if (!flags.help.empty()) return fmt::print("{}", flags.help);
  std::optional<SavedRun> saved = run_to_continue(words, flags);
  Settings& settings = flags.settings;
  check_sampling(settings);
  const Communicator ranks = Communicator::world();
  if (settings.seed < 0) settings.seed = std::time(nullptr) % 2147483647;
  ranks.broadcast(std::span(&settings.seed, 1));

  // A driver takes as long to start as a large file does to read.
  auto reading =
      std::async(std::launch::async, [&] { return ParticleSet(flags.input, settings.has_ctf); });
  const Placement placement = placement_for(flags);
  const Kernels kernels(placement.device, settings.is_precise);
  const Problem problem(settings, reading.get(), ranks, placement.cores);
  const Feed feed(problem, kernels.queue);
  std::vector<std::string> notices = flags.notices;
  notices.insert(notices.end(), problem.set.warnings.begin(), problem.set.warnings.end());
  if (problem.geometry.diameter > static_cast<double>(problem.set.box) * problem.set.pixel_size)
    notices.emplace_back("the mask is wider than the box");
  State state = saved ? std::move(saved->state) : start(problem, notices);
  require_fit(state, problem);
  ranks.barrier();

  const bool leads = ranks.rank() == 0;
  for (const std::string& notice : leads ? notices : std::vector<std::string>())
    fmt::print(stderr, "Note: {}\n", notice);
  if (leads && !flags.is_quiet) {
    fmt::print(stderr, "{} particles of {} pixels{}, {} classes, on {} x {} ({})\n",
               problem.set.size(), problem.set.box, feed.streams() ? ", streamed" : "",
               settings.classes, ranks.size(), placement.device.info().name, placement.device.id());
  }
  if (leads)
    std::filesystem::create_directories(std::filesystem::absolute(flags.root).parent_path());
  Writer writer(problem, flags.root);
  if (!saved) writer.begin(state, flags.input);
  if (saved && state.iteration == settings.iterations) writer.write(state);
  iterate(problem, kernels, feed, state, writer, leads && !flags.is_quiet, pipeline);
  ranks.barrier();
}

}  // namespace stoker::class2d
