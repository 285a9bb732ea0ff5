#include "files/other_kinds.hpp"

#include <algorithm>
#include <array>
#include <stoker/error.hpp>

namespace stoker::class2d {
namespace {

struct Kind {
  std::string_view label, advice;
};

constexpr std::string_view kOfRun = "It is another of a run's files; give that run's data.star";
constexpr std::string_view kOfM =
    "It is M's table of positions; export the particles from Warp for RELION";

/// The first kind whose label the file has is taken.
constexpr std::array<Kind, 9> kKinds{{
    {"cisTEMPositionInStack", "It has cisTEM's columns; export the particles from it for RELION"},
    {"image", "It has Xmipp's columns; export the particles from Scipion for RELION"},
    {"wrpCoordinateX", kOfM},
    {"wrpCoordinateX1", kOfM},
    {"rlnModelStarFile", kOfRun},
    {"rlnClassDistribution", kOfRun},
    {"rlnCoordinateX",
     "It has only coordinates; extract the particles, or give csparc2star.py the .cs file that "
     "names their images too"},
    {"rlnMicrographName", "It lists micrographs; pick and extract the particles"},
    {"rlnMicrographMovieName", "It lists movies; align them, then pick and extract the particles"},
}};

}  // namespace

std::string advice_without_images(const std::vector<StarTable>& blocks) {
  for (const Kind& kind : kKinds) {
    const auto has_label = [&](const StarTable& block) {
      return block.rows() != 0 && block.column(kind.label);
    };
    if (std::ranges::any_of(blocks, has_label)) return ". " + std::string(kind.advice);
  }
  return "";
}

void refuse_subtomograms(const StarTable& particles, const std::vector<StarTable>& other_blocks) {
  const bool has_tilt_series = std::ranges::any_of(other_blocks, [](const StarTable& block) {
    const auto column = block.column("rlnTomoSubTomosAre2DStacks");
    return column && block.rows() != 0 && block.text(0, *column) == "1";
  });
  // Warp also exports each tilt as a particle of its own, with a number in a stack. Those can run.
  const std::string_view name = particles.text(0, particles.required("rlnImageName"));
  const bool has_volumes = name.find('@') == std::string_view::npos &&
                           particles.column("rlnCoordinateZ") && particles.column("rlnCtfImage");
  if (has_tilt_series || has_volumes) {
    throw InvalidArgument(particles.file +
                          " has subtomograms, and a 2D classification needs one image a particle");
  }
}

}  // namespace stoker::class2d
