#include "command/flags.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "counts.hpp"

namespace stoker::class2d {
namespace {

/// CLI11 would read 025, which is how the files number an iteration, as octal.
std::string without_leading_zeros(std::string text) {
  while (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') text.erase(0, 1);
  return text;
}

/// Unlike CLI::Range, this refuses NaN.
std::function<std::string(const std::string&)> number_from(double least, double most) {
  return [=](const std::string& text) {
    const double given = std::strtod(text.c_str(), nullptr);
    return !text.empty() && given >= least && given <= most
               ? std::string()
               : fmt::format("{} is not from {} to {}", text, least, most);
  };
}

void add_method(CLI::App& app, Settings& settings) {
  for_each_number([&](const char* flag, auto field, double least, double most, const char* help) {
    app.add_option(flag, settings.*field, help)
        ->transform(without_leading_zeros)
        ->check(number_from(least, most))
        ->capture_default_str();
  });
  for (const Switch& it : kSwitches) {
    // To CLI11, a name after an exclamation mark sets its variable to false.
    std::string names = Settings{}.*it.field ? fmt::format("!{}", it.flag) : it.flag;
    if (it.opposite != nullptr) names += fmt::format(",!{}", it.opposite);
    app.add_flag(names, settings.*it.field, it.help);
  }
}

/// The one sample that is left is the particle's own pose, which a moved average would not fit.
void leave_search_out(Settings& settings) {
  settings.psi_step = 360;
  settings.offset_range = 0;
  settings.oversampling = 0;
  settings.centres = false;
}

/// They steer only RELION's own speed, or its VDAM.
void add_ignored(CLI::App& app) {
  for (const char* name :
       {"--j", "--pool", "--pad", "--scratch_dir", "--keep_free_scratch", "--free_gpu_memory",
        "--class_inactivity_threshold", "--grad_write_iter", "--pipeline_control"}) {
    app.add_option(name)->group("");
  }
  for (const char* name : {"--dont_combine_weights_via_disc", "--preread_images",
                           "--no_parallel_disc_io", "--reuse_scratch", "--keep_scratch",
                           "--onthefly_shifts", "--fast_subsets", "--allow_coarser_sampling",
                           "--dont_check_norm", "--no_init_blobs", "--skip_gridding", "--cpu"}) {
    app.add_flag(name)->group("");
  }
}

void list_given(const CLI::App& app, Flags& flags) {
  for (const CLI::Option* option : app.parse_order()) {
    const std::string name = "--" + option->get_lnames().at(0);
    const bool is_ignored = option->get_group().empty() && name != "--pipeline_control";
    if (flags.given.insert(name).second && is_ignored) flags.ignored.push_back(name);
  }
}

}  // namespace

std::vector<std::string_view> Flags::given_among(std::span<const std::string_view> names) const {
  std::vector<std::string_view> found;
  std::ranges::copy_if(names, std::back_inserter(found),
                       [&](std::string_view name) { return given.contains(name); });
  return found;
}

Flags parse_flags(const std::vector<std::string>& words, const Settings& settings) {
  Flags flags{.settings = settings};
  CLI::App app("RELION's 2D classification on any device. It takes relion_refine's flags.",
               "stoker-class2d");
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.set_version_flag("--version", STOKER_VERSION);
  app.allow_extras();
  app.footer("To keep the particles of some classes, see stoker-class2d select --help.");
  app.add_option("--i", flags.input, "The STAR file of the particles");
  app.add_option("--o", flags.root, "The start of the outputs' names");
  app.add_option("--continue", flags.continued, "An optimiser.star to go on from");
  app.add_option("--ref", flags.references, "A stack or STAR file of 2D references; it sets --K");
  app.add_option("--ini_high", flags.first_resolution, "Filters the first averages, in Å")
      ->check(number_from(-1, 1e6));
  const CLI::Option* gpu =
      app.add_option("--gpu", "Use GPUs, with RELION's map if one follows")->expected(0, 1);
  const CLI::Option* gradient = app.add_flag("--grad")->description(
      "Runs 25 iterations of this method instead, numbered as --iter asks");
  const CLI::Option* verbosity = app.add_option("--verb", "0 is silent");
  app.add_option("--pool_limit", flags.pool_mebibytes, "The device memory to use, in MiB")
      ->transform(without_leading_zeros)
      ->check(CLI::Range(1, 1 << 30));
  app.add_flag("--zero_mask", flags.masks_with_zeros,
               "Fill the outside of the mask with its mean, as is always done");
  add_method(app, flags.settings);
  add_ignored(app);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& asked) {
    flags.help =
        asked.get_name() == "CallForVersion" ? asked.what() + std::string("\n") : app.help();
    return flags;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (const std::vector<std::string> others = app.remaining(); !others.empty())
    throw UsageError(fmt::format("{} is not implemented; --help lists what is", others[0]));
  if (flags.root.empty() || (flags.input.empty() && flags.continued.empty()))
    throw UsageError("give --o, and --i or --continue");
  if (flags.root.find_first_of("\r\n") != std::string::npos)
    throw UsageError("a STAR file cannot hold the line break in --o");
  list_given(app, flags);
  if (!flags.settings.aligns) leave_search_out(flags.settings);
  if (*gpu) flags.gpus = gpu->results().back();
  flags.is_quiet = *verbosity && verbosity->results().back() == "0";
  if (!flags.masks_with_zeros && flags.continued.empty())
    flags.notices.emplace_back(
        "masking with noise is not implemented, so this runs as with --zero_mask");
  if (*gradient || (settings.last_number != 0 && app.count("--iter") != 0)) {
    const std::uint32_t usual = settings.last_number != 0 ? settings.last_number : 200;
    const std::uint32_t asked = app.count("--iter") != 0 ? flags.settings.iterations : usual;
    // A higher number extends a run that stood in for VDAM by the same share.
    flags.settings.iterations =
        settings.last_number == 0
            ? 25
            : std::min<std::size_t>(divide_up(settings.iterations * std::size_t{asked}, usual),
                                    kMostIterations);
    flags.settings.last_number = asked;
    flags.notices.push_back(fmt::format(
        "--grad runs {} iterations of expectation-maximisation instead, and numbers the last {}",
        flags.settings.iterations, asked));
  }
  return flags;
}

void note_idle_flags(Flags& flags) {
  const auto note = [&](const char* cause, std::span<const std::string_view> names) {
    const std::vector<std::string_view> idle = flags.given_among(names);
    if (!idle.empty())
      flags.notices.push_back(fmt::format("to no effect {}: {}", cause, fmt::join(idle, ", ")));
  };
  std::vector<std::string_view> of_poses(kSearchFlags.begin(), kSearchFlags.end());
  of_poses.insert(of_poses.end(), {"--center_classes", "--sigma_psi", "--helix"});
  constexpr std::array<std::string_view, 2> kOfCtf{"--ctf_phase_flipped",
                                                   "--ctf_intact_first_peak"};
  if (!flags.settings.aligns) note("with --skip_align", of_poses);
  if (!flags.settings.has_ctf) note("without --ctf", kOfCtf);
  if (!flags.settings.limits_psi()) note("without --sigma_psi", {{"--bimodal_psi"}});
  if (!flags.settings.is_helix) note("without --helix", {{"--helical_rise_initial"}});
}

std::string pipeline_folder(const std::vector<std::string>& words) {
  constexpr std::string_view kJoined = "--pipeline_control=";
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at].starts_with(kJoined)) return words[at].substr(kJoined.size());
    if (words[at] == "--pipeline_control" && at + 1 < words.size()) return words[at + 1];
  }
  return "";
}

}  // namespace stoker::class2d
