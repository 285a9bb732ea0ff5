#include <algorithm>
#include <numeric>

#include "method/steps.hpp"

namespace stoker::class2d {
namespace {

/// Particles' residuals added up by a key, such as their class, over all ranks.
class Residuals {
 public:
  Residuals(const Geometry& geometry, std::size_t keys)
      : geometry_(geometry), shells_(geometry.shells()), sums_(keys * (shells_ + 1)) {}

  /// `scale(shell)` multiplies the particle's residual there.
  template <class Scale>
  void add(std::size_t key, const Expectation& found, std::size_t at, const Scale& scale) {
    double* own = &sums_[key * (shells_ + 1)];
    const std::span<const float> residuals = found.residuals_of(at);
    for (std::size_t shell = 0; shell < shells_; ++shell) own[shell] += residuals[shell] * scale(shell);
    own[shells_] += found.outcomes[at].kept_weight;
  }
  void add_up(const Communicator& ranks) { ranks.all_reduce(sums_); }

  [[nodiscard]] double count(std::size_t key) const { return sums_[key * (shells_ + 1) + shells_]; }
  /// Of a real or an imaginary part, as if `more` further particles had the variance `usual`.
  [[nodiscard]] double variance(std::size_t key, std::size_t shell, double more = 0, double usual = 0) const {
    const double sum = sums_[key * (shells_ + 1) + shell] / (2 * geometry_.pixels_in(shell));
    return (sum + more * usual) / (count(key) + more);
  }

 private:
  const Geometry& geometry_;
  std::size_t shells_;
  std::vector<double> sums_;
};

/// The variance in a shell of the class that the median particle is in.
double typical_variance(const Residuals& classes, std::size_t count, std::size_t shell) {
  std::vector<std::pair<double, double>> variances;
  double left = 0;
  for (std::size_t at = 0; at < count; ++at) {
    if (classes.count(at) == 0) continue;
    variances.emplace_back(classes.variance(at, shell), classes.count(at));
    left += classes.count(at) * P("QUANTILE", 0.5);
  }
  std::ranges::sort(variances);
  std::size_t at = 0;
  while ((left -= variances[at].second) > 0) ++at;
  return std::max(variances[at].first, 1e-9);
}

/// Junk is not one image plus noise: every blob of ice is another. A class whose members differ
/// much more than usual gets a noise of its own, and so takes such picks from the good classes.
void update_scatter(const Problem& problem, const Expectation& found, State& state) {
  const double kUsualMembers = P("CLASSPRIOR", 10);
  const Geometry& geometry = problem.geometry;
  Residuals classes(geometry, state.classes.size());
  for (std::size_t at = 0; at < problem.count; ++at) {
    const Particle& particle = problem.set.particles[problem.first + at];
    classes.add(state.poses[problem.first + at].owner, found, at, [&](std::size_t shell) {
      return 1 / state.noise_of(particle.optics, particle.group, shell);
    });
  }
  classes.add_up(problem.ranks);
  std::vector<double> typical;
  for (std::size_t shell = 0; shell < geometry.shells(); ++shell)
    typical.push_back(typical_variance(classes, state.classes.size(), shell));
  const std::size_t low_shells = geometry.shell_of_waves(P("LOW", 7));
  for (std::size_t at = 0; at < state.classes.size(); ++at) {
    Class& owner = state.classes[at];
    owner.scatter.clear();
    owner.excess = 0;
    for (std::size_t shell = 0; shell < geometry.shells(); ++shell) {
      const double ratio = classes.variance(at, shell, kUsualMembers, typical[shell]) / typical[shell];
      owner.scatter.push_back(ratio);
      if (shell != 0 && shell <= low_shells) owner.excess += (ratio - 1) / static_cast<double>(low_shells);
    }
    const std::vector<double> raw = owner.scatter;
    for (std::size_t shell = 1; shell < raw.size(); ++shell) {
      const double smooth = (raw[std::max<std::size_t>(shell - 1, 1)] + 2 * raw[shell] + raw[std::min(shell + 1, raw.size() - 1)]) / 4;
      owner.scatter[shell] = owner.is_of_outliers() ? std::max(raw[shell], 1.0) : std::pow(smooth, state.iteration < P("RFROM", 0) ? 0 : smooth > 1 ? P("RUP", 0) : P("RDOWN", 0));
    }
  }
}

/// Micrographs differ in their ice and their defocus, but one has few particles, so its spectrum
/// is drawn towards that of its optics group.
void update_group_noise(const Problem& problem, const Expectation& found, State& state) {
  const double kUsualParticles = P("GROUPPRIOR", 25);
  Residuals groups(problem.geometry, state.scales.size());
  for (std::size_t at = 0; at < problem.count; ++at) {
    const Particle& particle = problem.set.particles[problem.first + at];
    const Class& owner = state.classes[state.poses[problem.first + at].owner];
    groups.add(particle.group, found, at, [&](std::size_t shell) {
      return 1 / (state.noise[particle.optics][shell] * owner.scatter_in(shell));
    });
  }
  groups.add_up(problem.ranks);
  state.group_noise.assign(state.scales.size(), {});
  for (std::size_t group = 0; group < state.group_noise.size(); ++group) {
    for (std::size_t shell = 0; shell < problem.geometry.shells(); ++shell)
      state.group_noise[group].push_back(groups.variance(group, shell, kUsualParticles, 1));
  }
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

void update_noise(const Problem& problem, const Expectation& found, State& state) {
  if (!problem.settings.is_plain) update_scatter(problem, found, state);
  Residuals optics(problem.geometry, state.noise.size());
  for (std::size_t at = 0; at < problem.count; ++at) {
    const Class& owner = state.classes[state.poses[problem.first + at].owner];
    optics.add(problem.set.particles[problem.first + at].optics, found, at,
               [&](std::size_t shell) { return 1 / owner.scatter_in(shell); });
  }
  optics.add_up(problem.ranks);
  for (std::size_t at = 0; at < state.noise.size(); ++at) {
    if (optics.count(at) == 0) continue;
    for (std::size_t shell = 0; shell < problem.geometry.shells(); ++shell)
      state.noise[at][shell] = optics.variance(at, shell);
    mend_noise(state.noise[at], problem.geometry);
  }
  if (!problem.settings.is_plain) update_group_noise(problem, found, state);
}

}  // namespace stoker::class2d
