#include <fmt/format.h>
#include <unistd.h>

#include "command/classes.hpp"
#include "command/commands.hpp"
#include "command/whole_queries.hpp"
#include "model/document.hpp"
#include "model/format.hpp"
#include "stopwatch.hpp"
#include "train/trainer.hpp"

namespace stoker::boost {
namespace {

/// Before the time is spent.
void require_writable(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path))
    throw Error(fmt::format("cannot write {}: it is a folder", path.string()));
  const bool is_device = std::filesystem::exists(path) && !std::filesystem::is_regular_file(path);
  if (::access(is_device ? path.c_str() : std::filesystem::absolute(path).parent_path().c_str(),
               W_OK) != 0)
    throw Error(
        fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
}

void refuse_to_replace_data(const Options& options, const std::filesystem::path& output) {
  std::vector<std::filesystem::path> inputs = options.valid;
  inputs.push_back(options.data);
  for (const std::filesystem::path& input : inputs) {
    std::error_code absent;
    if (std::filesystem::equivalent(input, output, absent))
      throw UsageError(fmt::format("writing {} would replace the data", output.string()));
  }
}

/// Only the first rank need see the file.
std::optional<Model> checkpoint_at(const std::filesystem::path& path, const Communicator& ranks) {
  std::string bytes;
  if (ranks.rank() == 0 && !path.empty() && std::filesystem::exists(path))
    bytes = FileBytes(path).view();
  const std::vector<char> shared = ranks.all_gather(bytes).values;
  if (shared.empty()) return std::nullopt;
  return decode_model({shared.data(), shared.size()}, path.string());
}

void check_targets(const Reading& reading, const Objective& objective) {
  const bool needs_bounds = objective.labels == Labels::interval;
  if (needs_bounds && !reading.has_bounds)
    throw UsageError(fmt::format("{} needs --lower-bound and --upper-bound", objective.name));
  if (reading.has_bounds && !needs_bounds)
    throw UsageError(
        fmt::format("bounds are for survival:aft, and {} needs --target", objective.name));
  if (!needs_bounds && !reading.more_targets.empty() && !objective.takes_several_targets())
    throw UsageError(fmt::format("{} takes one --target", objective.name));
}

/// The training file is the first set.
std::unique_ptr<Trainer> start_training(Options& options, const Parameters& parameters,
                                        const Device& device) {
  const Communicator& ranks = options.reading.ranks;
  Task task{parameters,
            options.start.empty() ? Model() : load_model(options.start),
            options.rounds.value_or(parameters.rounds.value_or(100)),
            options.early_stopping_rounds.value_or(parameters.early_stopping_rounds.value_or(0)),
            checkpoint_at(options.checkpoint, ranks),
            !options.checkpoint.empty()};
  if (task.early_stopping_rounds != 0 && options.valid.empty())
    throw UsageError("early stopping needs --valid");
  const auto ranks_rows = [](const Metric& metric) {
    return metric.kind.form == MetricKind::Form::of_queries;
  };
  const Objective objective = objective_for(parameters, task.start);
  const bool has_queries = !options.reading.qid.empty() ||
                           objective.preparation == Preparation::pairs ||
                           std::ranges::any_of(parameters.metrics, ranks_rows);
  check_targets(options.reading, objective);
  std::deque<DataFile> files;
  std::deque<Table> tables;
  std::vector<const Table*> sets;
  for (std::size_t at = 0; at <= options.valid.size(); ++at) {
    const std::filesystem::path& path = at == 0 ? options.data : options.valid[at - 1];
    DataFile& file = files.emplace_back(read_data(path, options.reading, task.start));
    if (at == 0 && options.start.empty()) find_classes(file, parameters, ranks, task.start);
    code_labels(file, parameters, task.start);
    if (has_queries) find_queries(file, ranks);
    try {
      sets.push_back(&tables.emplace_back(std::vector{file.part(ranks)}, file.width, ranks));
    } catch (const InvalidArgument& error) {
      throw InvalidArgument(fmt::format("{}: {}", path.string(), error.what()));
    }
  }
  if (ranks.rank() == 0 && parameters.verbosity != 0) {
    fmt::print(stderr, "{} on {} rows of {} features, with {} x {} ({})\n",
               objective_for(parameters, task.start).name, tables[0].all_rows, tables[0].width,
               ranks.size(), device.info().name, device.id());
  }
  return std::make_unique<Trainer>(device, ranks, std::move(task), tables[0], sets);
}

std::string set_name(std::size_t set) {
  return set == 0 ? "train" : (set == 1 ? "valid" : fmt::format("valid{}", set));
}

}  // namespace

void train(Options options) {
  if (options.reading.has_bounds && options.start.empty())
    options.assignments.insert(options.assignments.begin(), "objective=survival:aft");
  const Parameters parameters = parameters_of(options);
  const Communicator ranks = options.reading.ranks = Communicator::world();
  const Stopwatch watch;
  const bool leads = ranks.rank() == 0;
  for (const std::filesystem::path& output : {options.model, options.checkpoint}) {
    refuse_to_replace_data(options, output);
    if (leads && !output.empty()) require_writable(output);
  }
  const Placement placement = place({.device = parameters.device});
  options.reading.threads = std::min(parameters.threads - 1, placement.cores - 1) + 1;
  start_builds(placement.device);
  const std::unique_ptr<Trainer> trainer = start_training(options, parameters, placement.device);
  if (trainer->streams() && parameters.verbosity != 0)
    fmt::print(stderr,
               "The binned rows do not fit {}, so some stream through it from the host's memory, "
               "which is slower. More ranks would each hold fewer.\n",
               placement.device.id());

  const std::vector<Metric>& metrics = trainer->metrics();
  nlohmann::json history = nlohmann::json::object();
  while (!trainer->is_done()) {
    const std::vector<double> scores = trainer->add_round();
    if (!leads) continue;
    std::string line = fmt::format("[{}/{}]", trainer->round(), trainer->last_round());
    for (std::size_t at = 0; at < scores.size(); ++at) {
      const std::string set = set_name(at / metrics.size()),
                        metric = metrics[at % metrics.size()].name;
      line += fmt::format("\t{}-{}:{:.6g}", set, metric, scores[at]);
      history[set][metric].push_back(scores[at]);
    }
    if (parameters.verbosity != 0) fmt::print(stderr, "{}\n", line);
    if (!options.checkpoint.empty() && trainer->round() % options.checkpoint_every == 0)
      save_model(trainer->checkpoint(), options.checkpoint);
  }
  const std::size_t kept = trainer->best_round().value_or(trainer->round() - 1) + 1;
  if (leads) save_model(trainer->model().slice(0, kept), options.model);
  if (leads && parameters.verbosity != 0)
    fmt::print(stderr, "Wrote {} rounds to {} after {:.2f} s\n", kept, options.model.string(),
               watch.seconds());
  if (leads && options.as_json)
    fmt::print("{}\n", nlohmann::json{{"rounds", kept},
                                      {"seconds", watch.seconds()},
                                      {"device", placement.device.id()},
                                      {"history", history}}
                           .dump());
}

}  // namespace stoker::boost
