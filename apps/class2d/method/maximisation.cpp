#include <algorithm>
#include <numeric>

#include "method/steps.hpp"
#include "parallel.hpp"

namespace stoker::class2d {
namespace {

std::span<const float> residuals_of(const Expectation& found, std::size_t at) {
  return std::span(found.residuals).subspan(at * found.sizes.shells, found.sizes.shells);
}

/// Sets every particle's pose and fit.
void update_poses(const Problem& problem, const Expectation& found, State& state) {
  const Sampling sampling(problem.settings, state.perturbation);
  const double mean_norm = state.mean(&Pose::norm);
  std::vector<double> log_volumes;
  for (const std::vector<double>& noise : state.noise) {
    double sum = std::log(kTurn * state.offset_variance * static_cast<double>(sampling.angles));
    for (std::size_t shell = 1; shell <= found.sizes.match_radius; ++shell)
      sum += problem.geometry.pixels_in(shell) * std::log(kTurn * noise[shell]);
    log_volumes.push_back(sum);
  }
  std::vector<Pose> poses;
  std::vector<Fit> fits;
  for (std::size_t at = 0; at < problem.count; ++at) {
    const layout::Outcome& outcome = found.outcomes[at];
    if (outcome.samples == 0 || !std::isfinite(outcome.log_sum))
      problem.set.table.fail(
          problem.first + at,
          "the particle's scores overflow; check its CTF columns and its normalisation");
    const std::size_t optics = problem.set.particles[problem.first + at].optics,
                      row = outcome.best_sample >> layout::SHIFT_BITS;
    const auto [x, y] =
        sampling.shift(outcome.best_sample % (1U << layout::SHIFT_BITS), outcome.best_fine);
    const std::span<const float> residuals = residuals_of(found, at);
    Pose pose = state.poses[problem.first + at];
    if (problem.settings.aligns) {
      pose.x = std::round(pose.x) + x;
      pose.y = std::round(pose.y) + y;
      pose.psi = static_cast<float>(
          std::remainder(sampling.psi(row % sampling.angles, outcome.best_fine), 360));
    }
    pose.owner = row / sampling.angles;
    pose.best_weight = outcome.best_weight;
    pose.log_likelihood =
        static_cast<float>(outcome.log_sum - outcome.weighted_power / 2 - log_volumes[optics]);
    pose.samples = outcome.samples;
    if (problem.settings.corrects_norms) {
      const double deviation =
          std::sqrt(2 * std::accumulate(residuals.begin(), residuals.end(), 0.0));
      pose.norm =
          static_cast<float>(std::max(pose.norm / mean_norm, 1e-3) * std::max(deviation, 1e-9));
    }
    poses.push_back(pose);
    double misfit = 0;
    for (std::size_t shell = 1; shell <= found.sizes.coarse_radius; ++shell)
      misfit += residuals[shell] / (2 * state.noise[optics][shell]);
    fits.push_back(
        {static_cast<float>(misfit / outcome.kept_weight), outcome.lead, outcome.runner_up});
  }
  state.poses = problem.ranks.all_gather(poses).values;
  state.fits = problem.ranks.all_gather(fits).values;
}

void update_noise(const Problem& problem, const Expectation& found, State& state) {
  const std::size_t shells = found.sizes.shells;
  std::vector<double> sums(state.noise.size() * (shells + 1));
  for (std::size_t at = 0; at < problem.count; ++at) {
    double* own = &sums[problem.set.particles[problem.first + at].optics * (shells + 1)];
    for (const float residual : residuals_of(found, at)) *own++ += residual;
    *own += found.outcomes[at].kept_weight;
  }
  problem.ranks.all_reduce(sums);
  for (std::size_t optics = 0; optics < state.noise.size(); ++optics) {
    const double* own = &sums[optics * (shells + 1)];
    if (own[shells] == 0) continue;
    for (std::size_t shell = 0; shell < shells; ++shell)
      state.noise[optics][shell] =
          own[shell] / (2 * problem.geometry.pixels_in(shell) * own[shells]);
    mend_noise(state.noise[optics], problem.geometry);
  }
}

void update_scales(const Problem& problem, const Expectation& found, std::vector<double>& scales) {
  std::vector<double> sums(2 * scales.size());
  for (std::size_t at = 0; at < problem.count; ++at) {
    const std::size_t group = problem.set.particles[problem.first + at].group;
    sums[2 * group] += found.outcomes[at].cross;
    sums[2 * group + 1] += found.outcomes[at].model;
  }
  problem.ranks.all_reduce(sums);
  std::vector<double> next = scales;
  for (std::size_t group = 0; group < next.size(); ++group)
    next[group] *= sums[2 * group + 1] > 0 ? sums[2 * group] / sums[2 * group + 1] : 1;
  std::vector<double> sorted = next;
  std::ranges::sort(sorted);
  const double median = sorted[sorted.size() / 2];
  if (median <= 0) return;
  for (double& scale : next) scale = std::clamp(scale, median / 5, median * 5);
  double mean = 0;
  for (const Particle& particle : problem.set.particles)
    mean += next[particle.group] / static_cast<double>(problem.set.size());
  for (std::size_t group = 0; group < next.size(); ++group) scales[group] = next[group] / mean;
}

void update_priors(const Problem& problem, const Expectation& found, State& state) {
  std::vector<double> moments(4 * state.classes.size());
  for (std::size_t at = 0; at < found.moments.size(); ++at)
    moments[at / 4 / found.sizes.angles * 4 + at % 4] += found.moments[at];
  problem.ranks.all_reduce(moments);
  double total = 0, squares = 0;
  for (std::size_t at = 0; at < moments.size(); at += 4) {
    total += moments[at];
    squares += moments[at + 3];
  }
  for (std::size_t at = 0; at < state.classes.size(); ++at) {
    Class& owner = state.classes[at];
    owner.share = moments[4 * at] / total;
    owner.x = moments[4 * at + 1] / total;
    owner.y = moments[4 * at + 2] / total;
    owner.barred_side = 0;
  }
  state.offset_variance =
      std::max(squares * std::pow(problem.geometry.pixel_size, 2) / (2 * total), 2.0);
}

void update_averages(const Problem& problem, const std::vector<float>& inserted, State& state) {
  const Settings& settings = problem.settings;
  const Window window(state.radius);
  in_parallel(state.classes.size(), problem.threads, [&](std::size_t at) {
    Class& owner = state.classes[at];
    problem.averages.reconstruct(
        {reinterpret_cast<const Inserted*>(inserted.data()) + at * window.size(), window.size()},
        window, settings.tau2_fudge, owner);
    if (settings.centres)
      problem.averages.centre(owner.average, settings.offset_range, settings.has_level_tubes());
    if (settings.flattens)
      std::ranges::transform(owner.average, problem.helices.class_mask(), owner.average.begin(),
                             std::multiplies());
    owner.tau2 = problem.averages.tau2_of(owner.average);
  });
  state.radius = next_radius(problem.geometry, state.resolved_shell());
}

}  // namespace

void mend_noise(std::vector<double>& noise, const Geometry& geometry) {
  const double least = std::max(std::ranges::max(noise) * 1e-9, 1e-24);
  const auto first_good =
      std::ranges::find_if(noise, [&](double variance) { return variance > least; });
  // Blank images get the noise of normalised ones.
  double last =
      first_good != noise.end() ? *first_good : 0.5 / static_cast<double>(geometry.mask.size());
  for (double& variance : noise) variance = last = variance > least ? variance : last;
}

std::uint32_t next_radius(const Geometry& geometry, std::size_t best_shell) {
  return std::min(geometry.box / 2, std::max<std::size_t>(best_shell, 5) + 10);
}

void advance(const Settings& settings, State& state) {
  ++state.iteration;
  const double step = 0.25 * draw(settings.seed, kPerturbation, state.iteration);
  state.perturbation = settings.aligns ? std::remainder(state.perturbation + 0.25 + step, 1) : 0;
}

void maximise(const Problem& problem, const Expectation& found, State& state) {
  const Span span("maximisation");
  update_poses(problem, found, state);
  update_noise(problem, found, state);
  if (problem.settings.corrects_scales) update_scales(problem, found, state.scales);
  update_priors(problem, found, state);
  update_averages(problem, found.inserted, state);
}

}  // namespace stoker::class2d
