#include "stoker/recipe.hpp"

#include <fmt/format.h>

#include "device/program/program_state.hpp"

namespace stoker {

Recipe recipe_of(const Program& program) {
  const detail::ProgramState& state = *detail::Access::state(program);
  const std::optional<language::Dependencies>& known = state.built().dependencies;
  Recipe recipe{state.job->source, state.job->options, {}};
  for (std::filesystem::path& folder : recipe.options.include_dirs) folder = state.folder / folder;
  // A source's name is a path only to an #include.
  if (!known || !known->empty()) recipe.source.name = state.folder / recipe.source.name;
  recipe.included = known ? *known : language::included_by(recipe.source, recipe.options);
  return recipe;
}

Program build_again(const Device& device, const Recipe& recipe) {
  for (const auto& [path, hash] : recipe.included) {
    if (language::unchanged({{path, hash}})) continue;
    throw Error(fmt::format("cannot build {} again: it includes {}, which {}", recipe.source.name,
                            path,
                            hash.empty() ? "was not there when it was first built"
                                         : "is missing here, or has changed"));
  }
  return device.build(recipe.source, recipe.options);
}

}  // namespace stoker
