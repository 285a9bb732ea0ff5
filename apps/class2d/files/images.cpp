#include "files/images.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stoker/error.hpp>
#include <utility>

#include "parallel.hpp"

namespace stoker::class2d {
namespace {

/// A normalised image with smaller pixels has fewer electrons in each, and so less signal. The gain
/// makes up for that, and gives white noise the same power in a shell whatever the group.
Resampler resampler_for(const OpticsGroup& group, const ParticleSet& set) {
  const double step = set.pixel_size / group.pixel_size;
  const auto [a, b, c, d] = group.magnification;
  const double highest = step > 1 ? 0.5 / step : 1, gain = step;
  return {group.box, set.box, {step * a, step * c, step * b, step * d}, highest, gain};
}

/// Crops an image about its middle, or pads it with zeros.
void reframe(std::span<const float> image, std::size_t old_box, std::span<float> result,
             std::size_t new_box) {
  const std::size_t side = std::min(old_box, new_box), from = (old_box - side) / 2,
                    to = (new_box - side) / 2;
  std::ranges::fill(result, 0);
  for (std::size_t y = 0; y < side; ++y)
    std::copy_n(&image[(from + y) * old_box + from], side, &result[(to + y) * new_box + to]);
}

}  // namespace

Images::Images(const ParticleSet& set) : set_(set) {
  for (std::size_t at = 0; at < set.optics_groups.size(); ++at) {
    const OpticsGroup& group = set.optics_groups[at];
    if (group.box != 0 && (group.pixel_size != set.pixel_size || group.is_magnified()))
      resamplers_.emplace(at, resampler_for(group, set));
  }
}

void Images::read_one(MrcStack& stack, const Particle& particle, std::vector<float>& own,
                      std::span<float> pixels) const {
  if (!particle.image && stack.count > 1)
    throw InvalidArgument(fmt::format("{} has {} images, so name one of them, as NUMBER@FILE",
                                      set_.stacks[particle.stack], stack.count));
  const std::size_t box = set_.optics_groups[particle.optics].box;
  const auto resampler = resamplers_.find(particle.optics);
  if (box == set_.box && resampler == resamplers_.end())
    return stack.read(particle.image.value_or(0), pixels);
  own.resize(box * box);
  stack.read(particle.image.value_or(0), own);
  if (resampler == resamplers_.end()) return reframe(own, box, pixels, set_.box);
  resampler->second(own, pixels);
}

void Images::read(std::span<const std::size_t> rows, std::span<float> pixels,
                  std::size_t threads) const {
  const std::size_t each = set_.box * set_.box;
  const std::size_t pixels_worth_a_thread = resamplers_.empty() ? 1U << 19 : 1U << 15;
  const std::size_t parts = std::min(threads, rows.size() * each / pixels_worth_a_thread + 1);
  in_parallel(parts, parts, [&](std::size_t part) {
    // One stack is open at a time, however many there are.
    std::optional<MrcStack> stack;
    std::size_t open = SIZE_MAX;
    std::vector<float> own;
    for (std::size_t at = rows.size() * part / parts; at < rows.size() * (part + 1) / parts; ++at) {
      const Particle& particle = set_.particles[rows[at]];
      try {
        if (std::exchange(open, particle.stack) != particle.stack) stack.emplace(set_.stacks[open]);
        read_one(*stack, particle, own, pixels.subspan(at * each, each));
      } catch (const InvalidArgument& error) {
        set_.table.fail(rows[at], error.what());
      }
    }
  });
}

}  // namespace stoker::class2d
