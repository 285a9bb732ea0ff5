#include <fmt/format.h>

#include <algorithm>

#include "files/outputs.hpp"
#include "files/saved_run.hpp"
#include "method/class_score.hpp"

namespace stoker::class2d {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Labels {
  template <class Value>
  void add(std::string_view name, const Value& value) {
    if constexpr (std::is_same_v<Value, bool>) return add(name, int{value});
    pairs.emplace_back(fmt::format("rln{}", name), fmt::to_string(value));
  }
  /// Settings of other kinds of job, which RELION's programs look for all the same.
  template <class Value>
  void all(std::initializer_list<std::string_view> names, const Value& value) {
    for (const std::string_view name : names) add(name, value);
  }

  Pairs pairs;
};

void add_helical_model(Labels& labels, const Settings& settings) {
  labels.add("OrientationalPriorMode", settings.limits_psi());
  labels.add("SigmaPriorPsiAngle", settings.limits_psi() ? settings.psi_sigma : 0);
  labels.add("IsHelix", settings.is_helix);
  if (!settings.is_helix) return;
  labels.add("NrHelicalAsymUnits", 1);
  labels.all({"HelicalRiseMin", "HelicalRiseMax"}, settings.rise);
  labels.all(
      {"HelicalTwistMin", "HelicalTwistMax", "HelicalTwistInitialStep", "HelicalRiseInitialStep"},
      0);
}

std::string general_block(const Problem& problem, const State& state) {
  const Geometry& geometry = problem.geometry;
  const std::size_t best_shell = state.resolved_shell();
  Labels labels;
  labels.all({"ReferenceDimensionality", "DataDimensionality", "PaddingFactor"}, 2);
  labels.add("OriginalImageSize", geometry.box);
  labels.add("CurrentResolution", geometry.angstroms(best_shell));
  labels.add("CurrentImageSize", 2 * state.radius);
  labels.add("PixelSize", geometry.pixel_size);
  labels.add("MinRadiusNnInterpolation", 10);
  labels.add("NrClasses", state.classes.size());
  labels.add("NrGroups", state.scales.size());
  labels.add("NrOpticsGroups", state.noise.size());
  labels.add("Tau2FudgeFactor", problem.settings.tau2_fudge);
  labels.add("NormCorrectionAverage", state.mean(&Pose::norm));
  labels.add("SigmaOffsetsAngst", std::sqrt(state.offset_variance));
  labels.add("LogLikelihood",
             state.mean(&Pose::log_likelihood) * static_cast<double>(state.poses.size()));
  labels.add("AveragePmax", state.mean(&Pose::best_weight));
  labels.all({"FourierSpaceInterpolator", "NrBodies"}, 1);
  labels.all({"SigmaPriorRotAngle", "SigmaPriorTiltAngle"}, 0);
  add_helical_model(labels, problem.settings);
  return star_pairs("model_general", labels.pairs);
}

/// The labels of sampling.star that follow from the settings.
void add_search(Labels& labels, const Settings& settings, const Geometry& geometry) {
  labels.all({"PsiStep", "PsiStepOriginal"}, Sampling(settings, 0).psi_step);
  labels.all({"OffsetRange", "OffsetRangeOriginal"}, settings.offset_range * geometry.pixel_size);
  labels.all({"OffsetStep", "OffsetStepOriginal"}, settings.offset_step * geometry.pixel_size);
}

/// The labels of optimiser.star that follow from the settings.
void add_job(Labels& labels, const Settings& settings, const Geometry& geometry) {
  labels.add("NumberOfIterations",
             settings.last_number != 0 ? settings.last_number : settings.iterations);
  labels.add("AdaptiveOversampleOrder", settings.oversampling);
  labels.add("AdaptiveOversampleFraction", 0.999);
  labels.add("RandomSeed", settings.seed);
  labels.add("ParticleDiameter", geometry.diameter);
  labels.add("WidthMaskEdge", 5);
  labels.add("DoSolventFlattening", settings.flattens);
  labels.add("HighresLimitExpectation", settings.resolution_limit);
  labels.add("IncrementImageSize", 10);
  labels.add("DoCorrectNorm", settings.corrects_norms);
  labels.add("DoCorrectScale", settings.corrects_scales);
  labels.add("DoCorrectCtf", settings.has_ctf);
  labels.add("RefsAreCtfCorrected", settings.has_ctf);
  labels.all({"DoSkipAlign", "DoSkipRotate"}, settings.aligns ? 0 : 1);
  labels.add("DoCenterClasses", settings.centres);
  labels.add("DoIgnoreCtfUntilFirstPeak", settings.keeps_first_peak);
  labels.add("CtfDataArePhaseFlipped", settings.flips_phases);
  labels.add("DoHelicalRefine", settings.is_helix);
  labels.add("HelicalRiseInitial", settings.rise);
  labels.add("HelicalMaskTubeOuterDiameter", settings.tube_diameter);
}

std::string noise_block(const Geometry& geometry, const std::string& name,
                        const std::vector<double>& noise) {
  std::string text = star_loop(name, {"rlnSpectralIndex", "rlnResolution", "rlnSigma2Noise"});
  for (std::size_t shell = 0; shell < noise.size(); ++shell)
    text += fmt::format("{} {:.6f} {:e}\n", shell, shell == 0 ? 0 : 1 / geometry.angstroms(shell),
                        noise[shell]);
  return text;
}

/// Empty if the file is gone or damaged, for a run can go on without it.
StarTable first_block_of(const std::filesystem::path& path) try {
  return std::move(read_star(path).at(0));
} catch (const Error&) {
  return {};
}

}  // namespace

std::string model_star(const Problem& problem, const State& state, const std::string& prefix) {
  const Geometry& geometry = problem.geometry;
  std::string text = general_block(problem, state), spectra;
  // A state of format 1 may have been saved after a regrouping, which drops a class's share.
  double shares = 0;
  for (const Class& owner : state.classes) shares += owner.share;
  std::vector<std::string> columns{"rlnReferenceImage",      "rlnClassDistribution",
                                   "rlnAccuracyRotations",   "rlnAccuracyTranslationsAngst",
                                   "rlnEstimatedResolution", "rlnOverallFourierCompleteness",
                                   "rlnClassPriorOffsetX",   "rlnClassPriorOffsetY"};
  const std::vector<double> scores = class_scores(geometry, state.classes);
  if (!scores.empty()) columns.emplace_back("rlnClassScore");
  const bool is_helix = problem.settings.is_helix;
  if (is_helix) columns.insert(columns.end(), {"rlnHelicalRise", "rlnHelicalTwist"});
  const std::string helix = is_helix ? fmt::format(" {:.6f} 0.0", problem.settings.rise) : "";
  text += star_loop("model_classes", columns);
  for (std::size_t at = 0; at < state.classes.size(); ++at) {
    const Class& owner = state.classes[at];
    text += fmt::format("{} {:e} {:.3f} {:.3f} {:.6f} {:.1f} {:e} {:e}{}{}\n",
                        star_value(fmt::format("{:06}@{}classes.mrcs", at + 1, prefix)),
                        owner.share / shares, owner.rotation_accuracy, owner.shift_accuracy,
                        geometry.angstroms(owner.resolved_shell()), owner.share > 0 ? 1.0 : 0.0,
                        owner.x * geometry.pixel_size, owner.y * geometry.pixel_size,
                        scores.empty() ? "" : fmt::format(" {:.6f}", scores[at]), helix);
    spectra += star_loop(
        fmt::format("model_class_{}", at + 1),
        {"rlnSpectralIndex", "rlnResolution", "rlnAngstromResolution", "rlnSsnrMap",
         "rlnGoldStandardFsc", "rlnFourierCompleteness", "rlnReferenceSigma2", "rlnReferenceTau2"});
    for (std::size_t shell = 0; shell < geometry.shells(); ++shell) {
      const double ssnr = owner.ssnr[shell], tau2 = owner.tau2[shell];
      spectra +=
          fmt::format("{} {:.6f} {:.6f} {:e} {:.6f} {:.1f} {:e} {:e}\n", shell,
                      shell == 0 ? 0 : 1 / geometry.angstroms(shell), geometry.angstroms(shell),
                      ssnr, owner.fsc.empty() ? 0 : owner.fsc[shell], ssnr >= 1 ? 1.0 : 0.0,
                      ssnr > 0 ? problem.settings.tau2_fudge * tau2 / ssnr : 0, tau2);
    }
  }
  text += spectra + star_loop("model_groups", {"rlnGroupNumber", "rlnGroupName",
                                               "rlnGroupNrParticles", "rlnGroupScaleCorrection"});
  std::vector<std::size_t> counts(state.scales.size()), optics(counts.size());
  for (const Particle& particle : problem.set.particles) {
    ++counts[particle.group];
    optics[particle.group] = particle.optics;
  }
  for (std::size_t at = 0; at < counts.size(); ++at)
    text += fmt::format("{} {} {} {:.6f}\n", at + 1, star_value(problem.set.group_names[at]),
                        counts[at], state.scales[at]);
  for (std::size_t at = 0; at < state.noise.size(); ++at)
    text += noise_block(geometry, fmt::format("model_optics_group_{}", at + 1), state.noise[at]);
  // RELION 3.1 looks for a spectrum for each group, and only to go on from the final files.
  for (std::size_t at = 0; state.iteration == problem.settings.iterations && at < counts.size();
       ++at)
    text += noise_block(geometry, fmt::format("model_group_{}", at + 1), state.noise[optics[at]]);
  return text;
}

std::string sampling_star(const Problem& problem, const State& state) {
  Labels labels;
  labels.all({"Is3DSampling", "Is3DTranslationalSampling"}, 0);
  add_search(labels, problem.settings, problem.geometry);
  labels.add("HelicalOffsetStep", problem.settings.is_helix ? problem.settings.rise / 3 : -1);
  labels.add("SamplingPerturbInstance", state.perturbation);
  labels.add("SamplingPerturbFactor", 0.5);
  labels.add("HealpixOrderOriginal", 2);
  return star_pairs("sampling_general", labels.pairs);
}

std::string optimiser_star(const Problem& problem, const State& state, const std::string& root,
                           std::uint32_t number, const std::string& prefix) {
  const Settings& settings = problem.settings;
  const std::size_t best_shell = state.resolved_shell();
  Labels labels;
  labels.add("OutputRootName", root);
  labels.add("ModelStarFile", prefix + "model.star");
  labels.add("ExperimentalDataStarFile", prefix + "data.star");
  labels.add("OrientSamplingStarFile", prefix + "sampling.star");
  labels.add("CurrentIteration", number);
  add_job(labels, settings, problem.geometry);
  labels.add("BestResolutionThusFar", 1 / problem.geometry.angstroms(best_shell));
  labels.add("AutoLocalSearchesHealpixOrder", 4);
  labels.add("HelicalCentralProportion", 0.3);
  labels.all({"DoZeroMask", "DoMapEstimation", "NrHelicalNStart", "MaxNumberOfPooledParticles"}, 1);
  labels.all({"SolventMaskName", "SolventMask2Name", "BodyStarFile", "TauSpectrumName",
              "LocalSymmetryFile", "FourierMask"},
             "None");
  labels.all({"JoinHalvesUntilThisResolution", "MaximumCoarseImageSize", "LowresLimitExpectation",
              "SgdSubsetSize", "HelicalMaskTubeInnerDiameter", "HelicalSigmaDistance"},
             -1);
  // These are the best of any class.
  for (const auto& [name, field] :
       {std::pair{"OverallAccuracyRotations", &Class::rotation_accuracy},
        {"OverallAccuracyTranslationsAngst", &Class::shift_accuracy}})
    labels.add(name, (*std::ranges::min_element(state.classes, {}, field)).*field);
  labels.all({"ChangesOptimalOrientations", "ChangesOptimalOffsets", "ChangesOptimalClasses",
              "SmallestChangesOrientations", "SmallestChangesOffsets", "SmallestChangesClasses"},
             999);
  labels.all({"DoSplitRandomHalves", "DoSolventFscCorrection", "DoFastSubsetOptimisation",
              "DoExternalReconstruct", "DoStochasticGradientDescent", "DoStochasticEM",
              "DoAutoRefine", "NumberOfIterWithoutResolutionGain",
              "NumberOfIterWithoutChangingAssignments", "IgnoreHelicalSymmetry",
              "HelicalTwistInitial", "HelicalSymmetryLocalRefinement", "HelicalKeepTiltPriorFixed",
              "HasConverged", "HasHighFscAtResolLimit", "HasLargeSizeIncreaseIterationsAgo",
              "DoOnlyFlipCtfPhases", "FixSigmaNoiseEstimates", "FixSigmaOffsetEstimates"},
             0);
  return "# Written by stoker-class2d\n" + star_pairs("optimiser_general", labels.pairs);
}

std::vector<std::string> edited_settings(const Settings& settings, const Geometry& geometry,
                                         const std::string& optimiser) {
  Labels written;
  add_job(written, settings, geometry);
  add_search(written, settings, geometry);
  written.add("Tau2FudgeFactor", settings.tau2_fudge);
  std::vector<std::string> edited;
  for (const char* kind : {"optimiser.star", "sampling.star", "model.star"}) {
    const std::filesystem::path path = beside_optimiser(optimiser, kind);
    const StarTable general = first_block_of(path);
    if (general.rows() == 0) continue;
    for (const auto& [label, text] : written.pairs) {
      const auto column = general.column(label);
      if (!column) continue;
      const double found = std::strtod(std::string(general.text(0, *column)).c_str(), nullptr);
      // Another program may have saved the file again, with fewer digits.
      if (std::abs(found - std::strtod(text.c_str(), nullptr)) > 1e-5) edited.push_back(label);
    }
    const auto data = general.column("rlnExperimentalDataStarFile");
    if (data && std::filesystem::path(general.text(0, *data)).filename() !=
                    beside_optimiser(optimiser, "data.star").filename())
      edited.push_back(general.labels[*data]);
  }
  return edited;
}

}  // namespace stoker::class2d
