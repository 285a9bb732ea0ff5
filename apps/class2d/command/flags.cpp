#include "command/flags.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

namespace stoker::class2d {
namespace {

void add_method(CLI::App& app, Settings& settings) {
  const auto number = [&]<class T>(const char* name, T& value, double least, double most,
                                   const char* help) {
    // Unlike CLI::Range, this refuses NaN.
    const auto check = [=](const std::string& text) {
      const double given = std::strtod(text.c_str(), nullptr);
      return given >= least && given <= most
                 ? std::string()
                 : fmt::format("{} is not from {} to {}", text, least, most);
    };
    app.add_option(name, value, help)->check(check)->capture_default_str();
  };
  number("--K", settings.classes, 1, 10'000, "The classes");
  number("--iter", settings.iterations, 1, 100'000, "The last iteration");
  number("--tau2_fudge", settings.tau2_fudge, 1e-3, 1e6, "The regularisation parameter T");
  number("--particle_diameter", settings.diameter, -1, 1e6,
         "Of the mask, in Å; by default the box");
  number("--psi_step", settings.psi_step, 0.1, 360, "Of the first pass, in degrees");
  number("--offset_range", settings.offset_range, 0, 1000, "In pixels");
  number("--offset_step", settings.offset_step, 0.01, 1000, "Of the first pass, in pixels");
  number("--oversampling", settings.oversampling, 0, 1, "Whether the second pass halves the steps");
  number("--maxsig", settings.most_samples, -1, 1e12, "The most samples that the first pass keeps");
  number("--strict_highres_exp", settings.resolution_limit, -1, 1e6, "Limits the search, in Å");
  number("--random_seed", settings.seed, -1, 2147483647, "By default the time");
  app.add_flag("--ctf", settings.has_ctf, "Model the CTF");
  app.add_flag("--ctf_phase_flipped", settings.flips_phases,
               "The images' phases have been flipped");
  app.add_flag("--ctf_intact_first_peak", settings.keeps_first_peak,
               "Ignore the CTF up to its first peak");
  app.add_flag("--flatten_solvent", settings.flattens, "Mask the averages");
  app.add_flag("--center_classes", settings.centres, "Centre the averages");
  app.add_flag("--norm,!--no_norm", settings.corrects_norms, "Correct each particle's norm");
  app.add_flag("--scale,!--no_scale", settings.corrects_scales, "Correct each group's scale");
  app.add_flag("!--skip_align", settings.aligns, "Keep the particles' poses, and only sort them");
  app.add_flag("!--no_regroup", settings.regroups,
               "Leave empty and duplicate classes alone, as RELION does");
  app.add_flag("--float32", settings.is_precise, "Multiply in full float32 on a GPU too");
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

}  // namespace

Flags parse_flags(const std::vector<std::string>& words, const Settings& settings) {
  Flags flags{.settings = settings};
  CLI::App app("RELION's 2D classification on any device. It takes relion_refine's flags.",
               "stoker-class2d");
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.set_version_flag("--version", STOKER_VERSION);
  app.allow_extras();
  app.add_option("--i", flags.input, "The STAR file of the particles");
  app.add_option("--o", flags.root, "The start of the outputs' names");
  app.add_option("--continue", flags.continued, "An optimiser.star to go on from");
  const CLI::Option* gpu =
      app.add_option("--gpu", "Use GPUs, with RELION's map if one follows")->expected(0, 1);
  const CLI::Option* gradient = app.add_flag("--grad")->description(
      "Runs 25 iterations of this method instead, numbered as --iter asks");
  const CLI::Option* verbosity = app.add_option("--verb", "0 is silent");
  app.add_option("--pool_limit", flags.pool_mebibytes, "The device memory to use, in MiB")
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
  if (!flags.settings.aligns) leave_search_out(flags.settings);
  if (*gpu) flags.gpus = gpu->results().back();
  flags.is_quiet = *verbosity && verbosity->results().back() == "0";
  if (!flags.masks_with_zeros && flags.continued.empty())
    flags.notices.emplace_back(
        "masking with noise is not implemented, so this runs as with --zero_mask");
  if (*gradient || (settings.last_number != 0 && app.count("--iter") != 0)) {
    const std::uint32_t asked = app.count("--iter") != 0 ? flags.settings.iterations : 200;
    // A higher number extends a run that stood in for VDAM by the same share.
    flags.settings.iterations =
        settings.last_number == 0
            ? 25
            : (settings.iterations * std::size_t{asked} + settings.last_number - 1) /
                  settings.last_number;
    flags.settings.last_number = asked;
    flags.notices.push_back(fmt::format(
        "--grad runs {} iterations of expectation-maximisation instead, and numbers the last {}",
        flags.settings.iterations, asked));
  }
  return flags;
}

std::string pipeline_folder(const std::vector<std::string>& words) {
  const auto flag = std::ranges::find(words, "--pipeline_control");
  return words.end() - flag > 1 ? flag[1] : "";
}

}  // namespace stoker::class2d
