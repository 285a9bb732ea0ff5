#include <CLI/CLI.hpp>
#include <cstdio>

#include "command/commands.hpp"

namespace stoker::boost {
namespace {

void add_reading(CLI::App& command, Options& options) {
  Hints& hints = options.reading.hints;
  command.add_option("data", options.data, "Parquet, or CSV, TSV or LIBSVM, plain or gzipped")
      ->required();
  command.add_option("parameters", options.assignments, "XGBoost's parameters, as KEY=VALUE");
  Reading& reading = options.reading;
  command
      .add_option_function<std::vector<std::string>>(
          "--target",
          [&](const std::vector<std::string>& columns) {
            reading.target = columns.front();
            reading.more_targets.assign(columns.begin() + 1, columns.end());
          },
          "A column to predict: its name, or its number from 0")
      ->allow_extra_args(false);
  command.add_option("--qid", reading.qid, "The column of the rows' queries");
  command
      .add_option("--base-margin", reading.base_margins,
                  "A column of margins to start from; one for each output")
      ->allow_extra_args(false);
  command.add_option("--ignore", reading.ignored, "A column to leave out")->allow_extra_args(false);
  command.add_option("--device", options.device, "As device=NAME");
  command.add_flag_function(
      "--header,!--no-header", [&](std::int64_t count) { hints.has_header = count > 0; },
      "Whether the first row names the columns");
  command
      .add_option_function<std::string>(
          "--separator",
          [&](const std::string& name) { hints.separator = name == "tab" ? '\t' : name[0]; },
          "What separates cells")
      ->check(CLI::IsMember({",", ";", "|", "tab"}));
  command
      .add_option_function<std::string>(
          "--decimal", [&](const std::string& mark) { hints.decimal_mark = mark[0]; },
          "The decimal mark")
      ->check(CLI::IsMember({".", ","}));
  command.add_option("--missing", hints.missing, "Another word for a missing value")
      ->allow_extra_args(false);
}

void add_train(CLI::App& app, Options& options) {
  CLI::App& command = *app.add_subcommand("train", "Train a model on a file");
  add_reading(command, options);
  command
      .add_option("--model", options.model,
                  "Where to write it: UBJSON if it ends in .ubj, else JSON")
      ->required();
  command.add_option("--rounds", options.rounds, "The rounds to add; 100 by default")
      ->check(CLI::Range(0, 100'000'000));
  command.add_option("--valid", options.valid, "A file to evaluate on")->allow_extra_args(false);
  command
      .add_option("--early-stopping", options.early_stopping_rounds,
                  "Stop after so many rounds without gain, and keep the best")
      ->check(CLI::Range(1, 100'000'000));
  command.add_option("--weight", options.reading.weight, "The column of the rows' weights");
  command
      .add_option("--categorical", options.reading.categorical,
                  "A column of categories that look like numbers")
      ->allow_extra_args(false);
  CLI::Option* lower = command.add_option("--lower-bound", options.reading.target,
                                          "For survival:aft, the column of the earliest times");
  CLI::Option* upper = command.add_option_function<std::string>(
      "--upper-bound",
      [&](const std::string& column) {
        options.reading.more_targets = {column};
        options.reading.has_bounds = true;
      },
      "And that of the latest, which may be inf");
  lower->needs(upper);
  upper->needs(lower);
  command.add_option("--continue", options.start, "A model to add the rounds to");
  command.add_option("--checkpoint", options.checkpoint,
                     "A file to keep the progress in, and to resume from");
  command.add_option("--checkpoint-every", options.checkpoint_every, "In rounds")
      ->check(CLI::Range(1, 100'000'000))
      ->capture_default_str();
  command.add_flag("--json", options.as_json, "Print the rounds and the metrics as JSON");
  command.callback([&] {
    if (options.reading.has_bounds && command.count("--target") != 0)
      throw CLI::ExcludesError("--lower-bound", "--target");
    train(options);
  });
}

void add_uses(CLI::App& app, Options& options) {
  CLI::App& command = *app.add_subcommand("predict", "Print a line for each row of a file");
  command.add_option("model", options.model, "An XGBoost model")->required();
  add_reading(command, options);
  CLI::Option* margins =
      command.add_flag("--margins", options.as_margins, "The sums of the trees, not transformed");
  command.add_flag("--labels", options.as_labels, "The likeliest class")->excludes(margins);
  command.callback([&] { predict(options); });

  CLI::App& why =
      *app.add_subcommand("explain", "Print each feature's contribution to each row's margin");
  why.add_option("model", options.model, "An XGBoost model")->required();
  add_reading(why, options);
  why.add_flag("--approximate", options.is_approximate, "Credit only the splits on a row's way");
  why.add_option("--picture", options.picture, "An SVG file for the features' mean contributions");
  why.callback([&] { explain(options); });

  CLI::App& importance =
      *app.add_subcommand("importance", "List a model's features, the most important first");
  importance.add_option("model", options.model, "An XGBoost model")->required();
  importance.add_option("--type", options.importance)
      ->capture_default_str()
      ->check(CLI::IsMember({"weight", "gain", "cover", "total_gain", "total_cover"}));
  importance.callback([&] { list_importance(options); });
}

}  // namespace

Parameters parameters_of(const Options& options) try {
  Assignments assignments;
  for (const std::string& text : options.assignments) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) throw UsageError(shown(text) + " is not KEY=VALUE");
    assignments.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }
  if (!options.device.empty()) assignments.emplace_back("device", options.device);
  return Parameters(assignments);
} catch (const InvalidArgument& error) {
  throw UsageError(error.what());
}

}  // namespace stoker::boost

int main(int argc, char** argv) try {
  using namespace stoker::boost;
  Options options;
  CLI::App app("Gradient-boosted trees on any device, in XGBoost's format.", "stoker-boost");
  app.set_version_flag("--version", STOKER_VERSION);
  app.require_subcommand(1);
  add_train(app, options);
  add_uses(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (std::fflush(stdout) != 0) throw stoker::Error("cannot write to standard output");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "stoker-boost: %s\n", error.what());
  return dynamic_cast<const stoker::boost::UsageError*>(&error) != nullptr ? 2 : 1;
}
