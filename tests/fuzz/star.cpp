// Any bytes as a STAR file of particles. Its blocks must survive being written and read again, and
// a set that is accepted must be safe to index.

#include "files/star.hpp"

#include <cmath>

#include "files/mrc.hpp"
#include "files/particles.hpp"
#include "input.hpp"
#include "stoker/error.hpp"

namespace {

using namespace stoker::class2d;

void check_round_trip(const std::vector<StarTable>& blocks) {
  std::string text;
  for (const StarTable& block : blocks) text += star_block(block, block.name);
  const auto is_same = [](const StarTable& one, const StarTable& other) {
    return one.name == other.name && one.labels == other.labels && one.values == other.values;
  };
  fuzz::require(std::ranges::equal(parse_star(text, "again.star"), blocks, is_same),
                "written blocks read back the same");
}

void check_set(const ParticleSet& set) {
  fuzz::require(set.size() == set.table.rows() && set.box >= 2 && set.box <= kLargestBox &&
                    set.pixel_size > 0,
                "the sizes are usable");
  for (const Particle& particle : set.particles) {
    fuzz::require(particle.optics < set.optics.rows() && particle.stack < set.stacks.size() &&
                      particle.group < set.group_names.size(),
                  "a particle's groups and stack exist");
    fuzz::require(std::isfinite(particle.x + particle.y + particle.psi) && particle.norm > 0,
                  "a particle's pose is finite");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<StarTable> blocks;
  try {
    blocks = parse_star(fuzz::as_text(data, size), "input.star");
  } catch (const stoker::Error&) {
    return 0;
  }
  check_round_trip(blocks);
  // The input names stacks, and none of them is opened.
  const BoxOfStack box_of = [](const std::string& /*stack*/) { return std::size_t{64}; };
  for (const bool has_ctf : {false, true}) {
    try {
      check_set(ParticleSet(blocks, has_ctf, box_of));
    } catch (const stoker::Error&) {
      continue;
    }
  }
  return 0;
}
