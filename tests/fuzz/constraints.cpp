// Each line is a constraint on a small space. Every point that the space then gives must meet them.

#include "base/text.hpp"
#include "input.hpp"
#include "tune/constrained_space.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker;
  Space space{{{"X", {1, 0, -1, 64}},
               {"Y", {2, INT64_MAX, INT64_MIN}},
               {"TYPE", std::vector<std::string>{"float", "3"}}}};
  for (const std::string_view line : split(fuzz::as_text(data, size), '\n'))
    space.constraints.emplace_back(line);
  std::optional<tune::ConstrainedSpace> constrained;
  try {
    constrained.emplace(space);
  } catch (const Error&) {
    return 0;
  }
  fuzz::require(constrained->contains(constrained->default_point()), "the default is allowed");
  tune::Random random;  // NOLINT(cert-msc51-cpp): an input must always do the same
  while (const std::optional<tune::Point> point = constrained->draw(random)) {
    fuzz::require(constrained->point(constrained->configuration(*point)) == point,
                  "a point that is drawn is in the space");
  }
  return 0;
}
