#include "command/continuation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "files/outputs.hpp"

namespace stoker::class2d {
namespace {

/// The flags whose settings differ, but for the number of iterations.
std::vector<std::string_view> changed_flags(const Settings& before, const Settings& after) {
  std::vector<std::string_view> changed;
  for_each_number([&](std::string_view flag, auto field, auto... /*range and help*/) {
    if (before.*field != after.*field && flag != "--iter") changed.push_back(flag);
  });
  for (const Switch& it : kSwitches) {
    if (before.*it.field != after.*it.field) changed.emplace_back(it.flag);
  }
  return changed;
}

/// The settings that the command line is laid over. A run with --skip_align saved a search of one
/// sample, so a search that starts now has the defaults. RELION's GUI asks for one by giving the
/// search's flags in place of --skip_align.
Settings settings_to_override(const Settings& saved, const Flags& flags) {
  if (saved.aligns) return saved;
  const Settings usual;
  Settings settings = saved;
  settings.psi_step = usual.psi_step;
  settings.offset_range = usual.offset_range;
  settings.oversampling = usual.oversampling;
  settings.aligns = !flags.given_among(kSearchFlags).empty();
  return settings;
}

/// With no iteration left the files are only written again, and must tell how they were made.
void keep_settings(const SavedRun& saved, Flags& flags) {
  const std::vector<std::string_view> changed = changed_flags(saved.settings, flags.settings);
  flags.notices.push_back(fmt::format(
      "no iteration is left to run{}; give an --iter above {} to go on",
      changed.empty() ? "" : fmt::format(", so {} cannot change", fmt::join(changed, ", ")),
      flags.settings.last_number != 0 ? flags.settings.last_number : flags.settings.iterations));
  Settings kept = saved.settings;
  kept.iterations = flags.settings.iterations;
  kept.last_number = flags.settings.last_number;
  flags.settings = kept;
}

void note_what_holds(const SavedRun& saved, Flags& flags) {
  std::vector<std::string_view> held;
  for (const Switch& it : kSwitches) {
    if (it.is_on(flags.settings) && !flags.given.contains(it.flag)) held.emplace_back(it.flag);
  }
  if (!held.empty()) {
    flags.notices.push_back(
        fmt::format("the run keeps its {}; to turn a switch off, write {}=false",
                    fmt::join(held, ", "), held[0]));
  }
  if (flags.given.contains("--i"))
    flags.notices.push_back("--i is not read: the run goes on with the particles of " +
                            flags.input);
  constexpr std::array<std::string_view, 2> kOfStart{"--ref", "--ini_high"};
  for (const std::string_view flag : flags.given_among(kOfStart))
    flags.notices.push_back(fmt::format("{} is not read: it only starts a run", flag));
  if (!flags.ignored.empty())
    flags.notices.push_back(fmt::format("to no effect here: {}", fmt::join(flags.ignored, ", ")));
  // Only version 1 saved a state after its regrouping, which cannot be undone.
  const bool is_regrouped = std::ranges::any_of(
      saved.state.classes, [](const Class& owner) { return owner.barred_side != 0; });
  if (is_regrouped) {
    flags.notices.push_back(fmt::format(
        "iteration {} was saved with its classes already regrouped, which --no_regroup cannot "
        "undo; some averages match their members only from the next iteration",
        saved.state.iteration));
  }
}

/// Forgets what the earlier settings left in the state, and the new ones would not replace.
void adapt_state(SavedRun& saved, Flags& flags) {
  if (!flags.settings.corrects_scales) std::ranges::fill(saved.state.scales, 1);
  if (flags.settings.is_plain) {
    saved.state.group_noise.clear();
    for (Class& owner : saved.state.classes) {
      owner.scatter.clear();
      owner.excess = 0;
    }
  }
  if (saved.settings.aligns || !flags.settings.aligns) return;
  // With no search the offsets had no spread, and that prior would pin every particle.
  saved.state.offset_variance = State{}.offset_variance;
  flags.notices.emplace_back(
      "the saved run had --skip_align, and this one searches; give it again to keep the poses");
}

/// data.star holds the poses too, so a row that has been moved or edited shows. A run from before
/// anisotropic magnification was corrected saved its origins as they are in the file.
bool has_pose(const Particle& particle, const OpticsGroup& optics, const Pose& pose) {
  constexpr double kRounding = 0.01;
  const auto is_origin = [&](std::array<double, 2> origin) {
    return std::abs(origin[0] - pose.x) < kRounding && std::abs(origin[1] - pose.y) < kRounding;
  };
  return std::abs(std::remainder(particle.psi - pose.psi, 360)) < kRounding &&
         (is_origin({particle.x, particle.y}) ||
          is_origin(optics.as_recorded(particle.x, particle.y)));
}

}  // namespace

SavedRun resume(const std::vector<std::string>& words, Flags& flags) {
  read_whole(flags.continued);
  const std::filesystem::path path = beside_optimiser(flags.continued, kSavedRun);
  if (!std::filesystem::exists(path))
    throw InvalidArgument(
        fmt::format("{} has no {} beside it; only RELION can continue its own runs",
                    flags.continued, path.string()));
  SavedRun saved = decode_run(read_whole(path), path.string());
  flags = parse_flags(words, settings_to_override(saved.settings, flags));
  flags.input = beside_optimiser(flags.continued, "data.star");
  if (flags.settings.classes != saved.settings.classes)
    throw UsageError("--K cannot change in a continued run");
  if (flags.settings.iterations < saved.state.iteration)
    throw UsageError(fmt::format("the run is past --iter already, at {}", saved.state.iteration));
  if (flags.settings.iterations == saved.state.iteration) keep_settings(saved, flags);
  note_what_holds(saved, flags);
  adapt_state(saved, flags);
  return saved;
}

void check_files(const SavedRun& saved, const Problem& problem, Flags& flags) {
  const State& state = saved.state;
  const ParticleSet& set = problem.set;
  const auto is_unmoved = [&](const Particle& particle, const Pose& pose) {
    return has_pose(particle, set.optics_groups[particle.optics], pose);
  };
  if (!std::ranges::equal(set.particles, state.poses, is_unmoved) ||
      state.scales.size() != set.group_names.size() || state.noise.size() != set.optics.rows() ||
      state.classes.at(0).average.size() != problem.geometry.mask.size()) {
    throw InvalidArgument(set.table.file +
                          " has changed since the run wrote it; start a new run from it");
  }
  const std::vector<std::string> edited = edited_settings(
      saved.settings, Geometry(set.box, set.pixel_size, saved.settings), flags.continued);
  if (!edited.empty()) {
    flags.notices.push_back(
        fmt::format("the edits to {} are not read: settings come from {} and the command line",
                    fmt::join(edited, ", "), kSavedRun));
  }
}

}  // namespace stoker::class2d
