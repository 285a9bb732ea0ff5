#pragma once

#include <array>
#include <cstdint>

namespace stoker::class2d {

/// All that decides the result. The numbers are those of RELION's GUI.
struct Settings {
  std::uint32_t classes = 1, iterations = 25;
  std::uint32_t last_number = 0;         ///< of the final files, if not `iterations`
  double tau2_fudge = 2, diameter = -1;  ///< in Å; the whole box if not positive
  double psi_step = 12, offset_range = 5, offset_step = 2;
  double resolution_limit = -1;  ///< of the search, in Å
  std::int64_t most_samples = -1;
  std::uint32_t oversampling = 1;
  std::int64_t seed = -1;
  bool has_ctf = false, flips_phases = false, keeps_first_peak = false;
  bool flattens = false, centres = false, corrects_norms = false, corrects_scales = false;
  bool regroups = true, is_precise = false;
  bool is_plain = false;  ///< one noise for all classes, and no half sets
  bool aligns = true;     ///< or else the images are laid in their poses, and only sorted

  // Of helical segments. A number that is not positive is not used.
  double tube_diameter = -1, rise = 0;  ///< in Å
  double psi_sigma = -1;                ///< in degrees
  bool is_bimodal = false, is_helix = false;

  [[nodiscard]] bool limits_psi() const { return aligns && psi_sigma > 0; }
  [[nodiscard]] bool limits_rise() const { return aligns && is_helix; }
  [[nodiscard]] bool uses_axes() const {
    return tube_diameter > 0 || limits_psi() || limits_rise();
  }
  /// Whether the averages are tubes that lie along x.
  [[nodiscard]] bool has_level_tubes() const {
    return limits_psi() && (tube_diameter > 0 || is_bimodal || is_helix);
  }
};

inline constexpr std::uint32_t kMostIterations = 100'000;
inline constexpr std::uint32_t kMostClasses = 10'000;

/// Calls `visit(flag, field, least, most, help)` for each setting that is a number. The command
/// line and a saved run are held to the same ranges.
template <class Visit>
void for_each_number(const Visit& visit) {
  visit("--K", &Settings::classes, 1, kMostClasses, "The classes");
  visit("--iter", &Settings::iterations, 1, kMostIterations, "The last iteration");
  visit("--tau2_fudge", &Settings::tau2_fudge, 1e-3, 1e6, "The regularisation parameter T");
  visit("--particle_diameter", &Settings::diameter, -1, 1e6,
        "Of the mask, in Å; by default the box");
  visit("--psi_step", &Settings::psi_step, 0.1, 360, "Of the first pass, in degrees");
  visit("--offset_range", &Settings::offset_range, 0, 1000, "In pixels");
  visit("--offset_step", &Settings::offset_step, 0.01, 1000, "Of the first pass, in pixels");
  visit("--oversampling", &Settings::oversampling, 0, 1,
        "Whether the second pass halves the steps");
  visit("--maxsig", &Settings::most_samples, -1, 1e12,
        "The most samples that the first pass keeps");
  visit("--strict_highres_exp", &Settings::resolution_limit, -1, 1e6, "Limits the search, in Å");
  visit("--helical_outer_diameter", &Settings::tube_diameter, -1e6, 1e6,
        "Narrows the mask of a helical segment to its tube, in Å");
  visit("--sigma_psi", &Settings::psi_sigma, -1, 360,
        "Of the prior about rlnAnglePsiPrior, in degrees");
  visit("--helical_rise_initial", &Settings::rise, -1e6, 1e6, "For --helix, in Å");
  visit("--random_seed", &Settings::seed, -1, 2147483647, "By default the time");
}

/// A flag that gives a setting the opposite of its default.
struct Switch {
  [[nodiscard]] bool is_on(const Settings& settings) const {
    return settings.*field != Settings{}.*field;
  }

  const char* flag;
  bool Settings::*field;
  const char* help;
  const char* opposite = nullptr;  ///< a flag that restores the default
};

inline constexpr std::array kSwitches{
    Switch{"--ctf", &Settings::has_ctf, "Model the CTF"},
    Switch{"--ctf_phase_flipped", &Settings::flips_phases, "The images' phases have been flipped"},
    Switch{"--ctf_intact_first_peak", &Settings::keeps_first_peak,
           "Ignore the CTF up to its first peak"},
    Switch{"--flatten_solvent", &Settings::flattens, "Mask the averages"},
    Switch{"--center_classes", &Settings::centres, "Centre the averages"},
    Switch{"--norm", &Settings::corrects_norms, "Correct each particle's norm", "--no_norm"},
    Switch{"--scale", &Settings::corrects_scales, "Correct each group's scale", "--no_scale"},
    Switch{"--skip_align", &Settings::aligns, "Keep the particles' poses, and only sort them"},
    Switch{"--plain_em", &Settings::is_plain,
           "Use RELION's model: no outliers, no half sets, and one noise for an optics group"},
    Switch{"--bimodal_psi", &Settings::is_bimodal, "Let a segment point either way along its tube"},
    Switch{"--helix", &Settings::is_helix, "Keep offsets along the tube within half the rise"},
    Switch{"--no_regroup", &Settings::regroups,
           "Leave empty and duplicate classes alone, as RELION does"},
    Switch{"--float32", &Settings::is_precise, "Multiply in full float32 on a GPU too"}};

}  // namespace stoker::class2d
