#include "tune/fingerprint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/hash.hpp"
#include "language/translation.hpp"

namespace stoker::tune {

std::string fingerprint(const Source& source, const BuildOptions& options,
                        const language::Dependencies& included) {
  std::string text = fmt::format("{} {}\n", source.text, static_cast<int>(options.math));
  for (const auto& [name, value] : options.defines) text += fmt::format("{}={}\n", name, value);
  std::set<std::string> contents;
  for (const auto& [path, its_hash] : included) contents.insert(its_hash);
  return hash(fmt::format("{}{}", text, fmt::join(contents, "")));
}

std::string fingerprint(const TuningProblem& problem, const Configuration& usual) {
  std::string text = fmt::format("{}", fmt::join(problem.space.constraints, "\n"));
  for (const Knob& knob : problem.space.knobs)
    text += fmt::format("\n{}\n{}\n", knob.name, fmt::join(knob.values, "\n"));
  if (!problem.source) return hash(text);
  BuildOptions options = problem.options;
  for (const auto& [name, value] : usual.values) options.defines[name] = value;
  language::check_defines(options);
  return hash(text + fingerprint(*problem.source, options,
                                 language::included_by(*problem.source, options)));
}

}  // namespace stoker::tune
