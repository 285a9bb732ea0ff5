#include "command/select.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <stoker/error.hpp>
#include <stoker/files.hpp>

#include "command/flags.hpp"
#include "files/classified.hpp"
#include "text.hpp"

namespace stoker::class2d {
namespace {

/// Both ends belong to it.
struct Range {
  std::size_t first, last;
};

struct Request {
  std::string optimiser, output;
  std::vector<Range> ranges;  ///< none with --auto
  bool is_automatic = false, wants_json = false;
};

struct Choice {
  std::set<std::size_t> classes;  ///< from 1
  std::size_t particles = 0;
};

void add_ranges(std::string_view list, std::vector<Range>& ranges) {
  for (const std::string_view item : split(list, ',')) {
    const std::vector<std::string_view> ends = split(item, '-');
    const std::size_t first = parse_number<std::size_t>(trim(ends.front())).value_or(0),
                      last = parse_number<std::size_t>(trim(ends.back())).value_or(0);
    if (ends.size() > 2 || first == 0 || last < first) {
      throw UsageError(fmt::format(
          "--classes takes numbers from 1 and rising ranges, as in 1,4,7-9, and not '{:.60}'",
          item));
    }
    ranges.push_back({first, last});
  }
}

/// Empty if only the help was asked for, which it prints.
std::optional<Request> parse_request(const std::vector<std::string>& words) {
  Request request;
  std::vector<std::string> lists;
  CLI::App app("Keeps the particles of some classes of a run, this program's or RELION's.",
               "stoker-class2d select");
  app.add_option("optimiser", request.optimiser, "The run's ROOT_itNNN_optimiser.star")->required();
  app.add_option("--o", request.output, "The STAR file to write")->required();
  CLI::Option* classes = app.add_option("--classes", lists, "The classes to keep, as in 1,4,7-9");
  classes->allow_extra_args(false);
  app.add_flag("--auto", request.is_automatic,
               fmt::format("Keep the classes with a score of {} or more", kGoodScore))
      ->excludes(classes);
  app.add_flag("--json", request.wants_json, "Print the classes and the choice as JSON");
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success&) {
    fmt::print("{}", app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const std::string& list : lists) add_ranges(list, request.ranges);
  if (request.ranges.empty() && !request.is_automatic) throw UsageError("give --classes or --auto");
  // RELION knows a file's kind by its name. This also keeps a slip from replacing a stack.
  if (!request.output.ends_with(".star"))
    throw UsageError(fmt::format("--o takes a name that ends in .star, not '{}'", request.output));
  return request;
}

Choice choose_by_number(const Classified& run, const std::vector<Range>& ranges) {
  Choice choice;
  for (const auto [first, last] : ranges) {
    if (last > run.classes().size()) {
      throw UsageError(
          fmt::format("there is no class {}: the run has 1 to {}", last, run.classes().size()));
    }
    for (std::size_t number = first; number <= last; ++number) choice.classes.insert(number);
  }
  return choice;
}

Choice choose_by_score(const Classified& run) {
  const std::vector<double> scores = run.scores();
  Choice choice;
  for (std::size_t at = 0; at < scores.size(); ++at) {
    if (scores[at] >= kGoodScore) choice.classes.insert(at + 1);
  }
  if (choice.classes.empty()) {
    throw Error(fmt::format(
        "no class has a score of {} or more, and the best has {:.3f}; choose with --classes",
        kGoodScore, std::ranges::max(scores)));
  }
  return choice;
}

void print_json(const Request& request, const Classified& run, const Choice& choice) {
  using Json = nlohmann::ordered_json;
  Json document{{"output", request.output},
                {"particles", run.particles()},
                {"kept_particles", choice.particles},
                {"kept_classes", choice.classes}};
  const std::vector<double> scores = run.scores();
  for (std::size_t at = 0; at < run.classes().size(); ++at) {
    const ClassFacts& it = run.classes()[at];
    // JSON writes the infinity of an unknown resolution as null.
    document["classes"].push_back({{"number", at + 1},
                                   {"particles", it.particles},
                                   {"resolution_angstrom", it.resolution},
                                   {"score", scores[at]},
                                   {"kept", choice.classes.contains(at + 1)}});
  }
  fmt::print("{}\n", document.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void run_select(const std::vector<std::string>& words) {
  const std::optional<Request> request = parse_request(words);
  if (!request) return;
  const Classified run(request->optimiser);
  Choice choice =
      request->is_automatic ? choose_by_score(run) : choose_by_number(run, request->ranges);
  for (const std::size_t number : choice.classes)
    choice.particles += run.classes()[number - 1].particles;
  const std::string numbers = fmt::to_string(fmt::join(choice.classes, ","));
  if (choice.particles == 0) throw Error("no particle is in the chosen classes: " + numbers);
  // A name such as new/../run_it025_data.star leads nowhere until its folders have been made.
  std::filesystem::create_directories(std::filesystem::absolute(request->output).parent_path());
  if (run.has_file(request->output)) {
    throw UsageError(
        fmt::format("{} is one of the run's own files; give --o another name", request->output));
  }
  write_atomically(request->output, run.star_of(choice.classes));
  if (const std::size_t left = run.particles_without_class(); left != 0)
    fmt::print(stderr, "Note: {} particles have no class in this iteration, and are left out\n",
               left);
  if (request->wants_json) return print_json(*request, run, choice);
  fmt::print("Kept {} of {} particles in {}, from the classes {}\n", choice.particles,
             run.particles(), request->output, numbers);
}

}  // namespace stoker::class2d
