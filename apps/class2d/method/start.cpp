#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "method/resampler.hpp"
#include "method/steps.hpp"
#include "parallel.hpp"

namespace stoker::class2d {
namespace {

/// In a random order, with at most 1,000 of each optics group.
std::vector<std::size_t> draw_particles(const Problem& problem) {
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t row = 0; row < problem.set.size(); ++row)
    order.emplace_back(draw(problem.settings.seed, kShuffle, row), row);
  std::ranges::sort(order);
  std::vector<std::size_t> rows, taken(problem.set.optics.rows());
  for (const auto& [key, row] : order) {
    if (taken[problem.set.particles[row].optics]++ < 1000) rows.push_back(row);
  }
  return rows;
}

struct Masked {
  std::vector<Complex> spectrum;
  std::vector<float> gains;  ///< of the pixels up to the first averages' last shell
  bool is_normalised = true;
};

Masked masked_spectrum(const Problem& problem, std::span<const float> raw, std::size_t row,
                       std::size_t radius) {
  const Geometry& geometry = problem.geometry;
  const Particle& particle = problem.set.particles[row];
  const bool is_tube = problem.settings.tube_diameter > 0;
  const std::vector<float> tube =
      is_tube ? problem.helices.mask_at(problem.helices.axis_of(row, particle.psi))
              : std::vector<float>();
  const std::vector<float>& mask = is_tube ? tube : geometry.mask;
  const double outside =
      is_tube ? static_cast<double>(mask.size()) - std::accumulate(mask.begin(), mask.end(), 0.0)
              : geometry.outside_mask;
  const std::size_t box = geometry.box, shift_x = std::lround(particle.x),
                    shift_y = std::lround(particle.y);
  std::vector<float> image(raw.size());
  double background = 0, raw_mean = 0, raw_squares = 0;
  for (std::size_t at = 0; at < image.size(); ++at) {
    const std::size_t x = at % box - shift_x, y = at / box - shift_y;
    const double share = outside > 0 ? (1 - mask[at]) / outside : 0;
    if (x < box && y < box) image[at] = raw[y * box + x];
    background += share * image[at];
    raw_mean += share * raw[at];
    raw_squares += share * raw[at] * raw[at];
  }
  for (std::size_t at = 0; at < image.size(); ++at)
    image[at] = static_cast<float>(background + mask[at] * (image[at] - background));
  const std::vector<Complex> transform = problem.averages.padded_transform(image);
  Masked masked;
  // Resampling and padding change the background, so those images are not judged.
  masked.is_normalised = outside < 20 || !problem.set.is_on_grid(particle.optics) ||
                         (std::abs(raw_mean) < 0.5 && std::abs(std::sqrt(raw_squares) - 1) < 0.5);
  const bool is_corrected = !problem.transfers.optics.empty();
  for (std::size_t at = 0; at < geometry.shell_starts.back(); ++at) {
    const layout::Pixel pixel = geometry.pixels[at];
    const bool is_averaged = at < geometry.shell_starts[radius + 1];
    masked.spectrum.push_back(problem.averages.at(transform, 2 * pixel.x, 2 * pixel.y));
    if (!is_averaged && !is_corrected) continue;
    const Transfer transfer = problem.transfers.at(particle, pixel);
    if (is_corrected) masked.spectrum.back() *= transfer.correction;
    if (is_averaged) masked.gains.push_back(transfer.gain);
  }
  return masked;
}

void insert(std::span<Inserted> sums, const Window& window, std::complex<double> place,
            Complex value, float weight) {
  for (int corner = 0; corner < 4; ++corner) {
    const int x = static_cast<int>(std::floor(place.real())) + corner % 2,
              y = static_cast<int>(std::floor(place.imag())) + corner / 2;
    if (x < 0) continue;
    const auto share =
        static_cast<float>((1 - std::abs(place.real() - x)) * (1 - std::abs(place.imag() - y)));
    Inserted& sum = sums[window.place(x, y)];
    sum = {sum.re + share * value.real(), sum.im + share * value.imag(),
           sum.weight + share * weight};
  }
}

/// The last shell of the first averages. References are not filtered unless that is asked for.
std::size_t first_shell(const Geometry& geometry, bool has_references, double resolution) {
  const auto box = static_cast<double>(geometry.box);
  const double usual = has_references ? box / 2 : 0.07 * box;
  return std::lround(
      std::clamp(resolution > 0 ? box * geometry.pixel_size / resolution : usual, 1.0, box / 2));
}

/// The reference on the particles' grid, with no wave beyond the shell.
std::vector<float> average_from(const Reference& reference, const Geometry& geometry,
                                std::size_t shell) {
  if (reference.pixel_size == 0 && reference.box != geometry.box)
    throw InvalidArgument(fmt::format(
        "{} has a box of {}, but the particles' is {}, and its header gives no pixel size",
        reference.stack, reference.box, geometry.box));
  const double step = reference.pixel_size == 0 ? 1 : geometry.pixel_size / reference.pixel_size;
  const double highest = static_cast<double>(shell) / static_cast<double>(geometry.box) / step;
  std::vector<float> average(geometry.mask.size());
  Resampler(reference.box, geometry.box, {step, 0, 0, step}, highest, 1)(reference.pixels, average);
  return average;
}

/// What the drawn particles add up to.
struct Beginning {
  Beginning(const Problem& its_problem, std::size_t radius)
      : problem(its_problem),
        window(radius),
        sums(problem.settings.classes, std::vector<Inserted>(window.size())),
        powers(problem.set.optics.rows(), std::vector<double>(problem.geometry.shells())),
        totals(powers.size(), std::vector<std::complex<double>>(problem.geometry.pixels.size())),
        counts(powers.size()) {}

  void add(std::size_t order, std::size_t row, const Masked& masked) {
    const std::vector<Complex>& spectrum = masked.spectrum;
    const Settings& settings = problem.settings;
    const Particle& particle = problem.set.particles[row];
    const float known = settings.aligns ? problem.helices.axis_of(row, particle.psi) : particle.psi;
    const bool is_drawn = settings.aligns && !settings.uses_axes();
    const auto turn =
        std::polar(2.0, kTurn * (is_drawn ? draw(settings.seed, kFirstAngle, order) : known / 360));
    ++counts[particle.optics];
    for (std::size_t at = 0; at < spectrum.size(); ++at) {
      const layout::Pixel pixel = problem.geometry.pixels[at];
      const std::complex<double> value = spectrum[at];
      powers[particle.optics][pixel.shell] +=
          value.real() * value.real() + value.imag() * value.imag();
      totals[particle.optics][at] += value;
      if (at >= masked.gains.size()) continue;
      const float ctf = masked.gains[at];
      const auto place = turn * std::complex<double>(pixel.x, pixel.y);
      insert(sums[order % sums.size()], window, place, ctf * spectrum[at], ctf * ctf);
      if (at != 0)
        insert(sums[order % sums.size()], window, -place, ctf * std::conj(spectrum[at]), ctf * ctf);
    }
  }

  [[nodiscard]] std::vector<double> noise_of(std::size_t optics) const {
    const Geometry& geometry = problem.geometry;
    std::vector<double> noise = powers[optics];
    // One particle would be all signal.
    for (std::size_t at = 0; counts[optics] > 1 && at < geometry.shell_starts.back(); ++at)
      noise[geometry.pixels[at].shell] -= std::norm(totals[optics][at]) / counts[optics];
    for (std::size_t shell = 0; shell < noise.size(); ++shell)
      noise[shell] /= 2 * geometry.pixels_in(shell) * std::max(counts[optics], 1.0);
    mend_noise(noise, geometry);
    return noise;
  }

  const Problem& problem;
  Window window;
  std::vector<std::vector<Inserted>> sums;
  std::vector<std::vector<double>> powers;
  std::vector<std::vector<std::complex<double>>> totals;
  std::vector<double> counts;
};

}  // namespace

State start(const Problem& problem, const std::vector<Reference>& references, double resolution,
            std::vector<std::string>& warnings) {
  const Span span("start");
  const Geometry& geometry = problem.geometry;
  const std::vector<std::size_t> rows = draw_particles(problem);
  const std::size_t each = geometry.mask.size(), step = std::max<std::size_t>((1U << 22) / each, 1);
  const std::size_t shell = first_shell(geometry, !references.empty(), resolution);
  // Beside references, the particles give only the noise, and their sums need no room.
  Beginning beginning(problem, references.empty() ? shell : 0);
  std::size_t unusual = 0;
  for (std::size_t first = 0; first < rows.size(); first += step) {
    std::vector<Masked> masked(std::min(step, rows.size() - first));
    in_parallel(masked.size(), problem.threads, [&](std::size_t at) {
      std::vector<float> raw(each);
      problem.images.read({&rows[first + at], 1}, raw, 1);
      masked[at] = masked_spectrum(problem, raw, rows[first + at], beginning.window.radius);
    });
    for (std::size_t at = 0; at < masked.size(); ++at) {
      beginning.add(first + at, rows[first + at], masked[at]);
      unusual += masked[at].is_normalised ? 0 : 1;
    }
  }
  if (unusual != 0)
    warnings.push_back(fmt::format(
        "{} of {} particles looked at are not normalised to a background of mean 0 and deviation 1",
        unusual, rows.size()));

  const auto is_resampled = [&](const Reference& it) {
    return it.pixel_size != 0 && std::abs(it.pixel_size / geometry.pixel_size - 1) > 1e-3;
  };
  if (const auto first = std::ranges::find_if(references, is_resampled); first != references.end())
    warnings.push_back(fmt::format("{} has pixels of {:.4g} Å by its header, and is resampled",
                                   first->stack, first->pixel_size));

  State state;
  state.radius = next_radius(geometry, shell);
  state.scales.assign(problem.set.group_names.size(), 1);
  for (std::size_t optics = 0; optics < beginning.counts.size(); ++optics)
    state.noise.push_back(beginning.noise_of(optics));
  for (const Particle& particle : problem.set.particles)
    state.poses.push_back(
        {.x = particle.x, .y = particle.y, .psi = particle.psi, .norm = particle.norm});
  state.classes.resize(problem.settings.classes);
  for (std::size_t at = 0; at < references.size(); ++at)
    state.classes[at].average = average_from(references[at], geometry, shell);
  in_parallel(state.classes.size(), problem.threads, [&](std::size_t at) {
    Class& owner = state.classes[at];
    owner.share = 1.0 / problem.settings.classes;
    if (references.empty())
      problem.averages.reconstruct(beginning.sums[at], beginning.window, 0, owner);
    std::ranges::transform(owner.average, problem.helices.class_mask(), owner.average.begin(),
                           std::multiplies());
    owner.tau2 = problem.averages.tau2_of(owner.average);
    owner.ssnr.assign(geometry.shells(), 0);
    std::fill_n(owner.ssnr.begin(), shell + 1, 10);
  });
  return state;
}

}  // namespace stoker::class2d
