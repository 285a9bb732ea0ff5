#include "files/saved_run.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <stoker/error.hpp>

#include "files/mrc.hpp"

namespace stoker::class2d {

// These names are the format's. A field that a file lacks keeps its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    Settings, classes, iterations, last_number, tau2_fudge, diameter, psi_step, offset_range,
    offset_step, resolution_limit, most_samples, oversampling, seed, has_ctf, flips_phases,
    keeps_first_peak, flattens, centres, corrects_norms, corrects_scales, regroups, is_precise,
    is_plain, aligns, tube_diameter, rise, psi_sigma, is_bimodal, is_helix)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, iteration, resolution, best_weight,
                                                changed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Class, share, x, y, barred_side, tau2, ssnr, fsc,
                                                scatter, excess, rotation_accuracy, shift_accuracy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(State, iteration, radius, perturbation,
                                                offset_variance, classes, noise, group_noise,
                                                scales, history)

namespace {

using Json = nlohmann::json;

/// Version 1 held the state after its regrouping. Version 2 holds it before, as the iteration's
/// other files do, and adds the fits that the regrouping needs. Both are of the plain method.
/// Version 3 names the method, and its fits have a contrast and an energy.
constexpr int kVersion = 3;
static_assert(sizeof(Pose) == 36 && sizeof(Fit) == 20, "they are stored as they are in memory");

/// The checksum holds, but the contents are not what any run writes.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool is_right, std::string_view part) {
  if (!is_right) throw Malformed(fmt::format("{} cannot be right", part));
}

template <class T>
Json as_bytes(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  return Json::binary({first, first + values.size() * sizeof(T)});
}

template <class T>
void from_bytes(const Json& bytes, std::vector<T>& values) {
  values.resize(bytes.get_binary().size() / sizeof(T));
  std::copy_n(bytes.get_binary().data(), values.size() * sizeof(T),
              reinterpret_cast<std::uint8_t*>(values.data()));
}

std::vector<Fit> fits_of_version_2(const Json& bytes) {
  struct Stored {
    float misfit, lead;
    std::uint32_t runner_up;
  };
  std::vector<Stored> stored;
  from_bytes(bytes, stored);
  std::vector<Fit> fits;
  fits.reserve(stored.size());
  for (const Stored& it : stored) fits.push_back({it.misfit, it.lead, it.runner_up});
  return fits;
}

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:08x}",
                     ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// The CBOR reader recurses without a bound, so the heads of the items (RFC 8949, section 3) are
/// walked first. Ours lie a few levels deep, and all have definite lengths.
void require_shallow(std::string_view bytes) {
  enum Major : unsigned { kBytes = 2, kText, kArray, kMap, kTag };
  constexpr std::size_t kDeepest = 16;
  for (std::vector<std::uint64_t> items_left{1}; !items_left.empty();) {
    if (items_left.back()-- == 0) {
      items_left.pop_back();
      continue;
    }
    require(!bytes.empty() && items_left.size() <= kDeepest, "its structure");
    const unsigned head = static_cast<unsigned char>(bytes[0]), major = head >> 5, low = head & 31;
    const std::size_t width = low < 24 ? 0 : std::size_t{1} << (low - 24);
    require(low < 28 && major != kTag && width < bytes.size(), "its structure");
    std::uint64_t length = low < 24 ? low : 0;
    for (const char byte : bytes.substr(1, width))
      length = length << 8 | static_cast<unsigned char>(byte);
    bytes.remove_prefix(1 + width);
    if (major < kBytes || major > kMap) continue;
    require(length <= bytes.size(), "its structure");
    if (major == kBytes || major == kText)
      bytes.remove_prefix(length);
    else
      items_left.push_back(major == kMap ? 2 * length : length);
  }
}

/// The conversion would cast any number to an integer field, however large it is.
template <class Record>
void require_integers(const Json& found) {
  const Json usual = Record{};
  for (const auto& [name, value] : usual.items()) {
    if (value.is_number_integer() && found.contains(name))
      require(found.at(name).is_number_integer(), name);
  }
}

void check_settings(const Settings& settings) {
  for_each_number([&](const char* flag, auto field, double least, double most, const char*) {
    const auto value = static_cast<double>(settings.*field);
    require(value >= least && value <= most, flag);
  });
  require(settings.last_number <= kMostIterations, "--iter");
}

/// The kernels and the host index by these sizes and numbers, with no check of their own.
void check_state(const Settings& settings, const State& state) {
  require(state.classes.size() == settings.classes, "the number of classes");
  const std::size_t shells = state.classes[0].tau2.size(), box = 2 * (shells - 1);
  require(shells >= 2 && box <= kLargestBox && state.radius >= 1 && state.radius < shells,
          "the box");
  const auto is_size = [](double value) { return value >= 0 && std::isfinite(value); };
  const auto is_positive = [](double value) { return value > 0 && std::isfinite(value); };
  const auto is_finite = [](double value) { return std::isfinite(value); };
  const auto is_offset = [](double value) { return std::abs(value) < 1e9; };
  require(state.iteration <= settings.iterations && std::abs(state.perturbation) <= 1 &&
              is_positive(state.offset_variance),
          "the sampling");
  for (const Class& owner : state.classes) {
    require(is_size(owner.share) && is_offset(owner.x) && is_offset(owner.y) &&
                owner.tau2.size() == shells && std::ranges::all_of(owner.tau2, is_size) &&
                owner.ssnr.size() == shells && std::ranges::all_of(owner.ssnr, is_size) &&
                owner.average.size() == box * box && std::ranges::all_of(owner.average, is_finite),
            "a class");
    require((owner.fsc.empty() || owner.fsc.size() == shells) &&
                std::ranges::all_of(owner.fsc, is_finite) &&
                (owner.scatter.empty() || owner.scatter.size() == shells) &&
                std::ranges::all_of(owner.scatter, is_positive),
            "a class's spectra");
  }
  for (const auto* spectra : {&state.noise, &state.group_noise}) {
    for (const std::vector<double>& noise : *spectra)
      require(noise.size() == shells && std::ranges::all_of(noise, is_positive), "the noise");
  }
  require(state.group_noise.empty() || state.group_noise.size() == state.scales.size(),
          "the number of groups");
  require(std::ranges::all_of(state.scales, is_positive), "a group's scale");
  for (const Pose& pose : state.poses) {
    require(pose.owner < settings.classes && is_offset(pose.x) && is_offset(pose.y) &&
                is_finite(pose.psi) && is_size(pose.norm),
            "a particle's pose");
  }
  require(state.fits.empty() || state.fits.size() == state.poses.size(), "the number of fits");
  for (const Fit& fit : state.fits)
    require(
        fit.runner_up < settings.classes && !std::isnan(fit.misfit) && !std::isnan(fit.contrast),
        "a particle's fit");
}

}  // namespace

std::string encode_run(const Settings& settings, const State& state) {
  Json document{{"version", kVersion},
                {"settings", settings},
                {"state", state},
                {"poses", as_bytes(state.poses)},
                {"fits", as_bytes(state.fits)}};
  for (const Class& owner : state.classes) document["averages"].push_back(as_bytes(owner.average));
  std::string bytes;
  Json::to_cbor(document, bytes);
  return bytes + checksum_of(bytes);
}

SavedRun decode_run(std::string_view whole, const std::string& file) try {
  const std::string_view bytes =
      whole.substr(0, whole.size() - std::min<std::size_t>(whole.size(), 8));
  if (checksum_of(bytes) != whole.substr(bytes.size()))
    throw InvalidArgument(file + " is damaged; continue from an earlier iteration");
  require_shallow(bytes);
  const Json document = Json::from_cbor(bytes);
  require(document.at("version").is_number_unsigned(), "its version");
  if (document.at("version") > kVersion)
    throw InvalidArgument(file + " is from a later Stoker; upgrade");
  require_integers<Settings>(document.at("settings"));
  require_integers<State>(document.at("state"));
  for (const Json& owner : document.at("state").at("classes")) require_integers<Class>(owner);
  for (const Json& step : document.at("state").value("history", Json::array()))
    require_integers<Progress>(step);
  SavedRun run{document.at("settings"), document.at("state")};
  from_bytes(document.at("poses"), run.state.poses);
  if (document.at("version") < 3) run.settings.is_plain = true;
  if (document.at("version") == 2) run.state.fits = fits_of_version_2(document.at("fits"));
  if (document.at("version") >= 3) from_bytes(document.at("fits"), run.state.fits);
  for (std::size_t at = 0; at < run.state.classes.size(); ++at)
    from_bytes(document.at("averages").at(at), run.state.classes[at].average);
  check_settings(run.settings);
  check_state(run.settings, run.state);
  return run;
} catch (const Json::exception& error) {
  throw InvalidArgument(fmt::format("{} is damaged: {}", file, error.what()));
} catch (const Malformed& error) {
  throw InvalidArgument(fmt::format("{} is damaged: {}", file, error.what()));
}

std::filesystem::path beside_optimiser(const std::string& optimiser, const char* kind) {
  constexpr std::string_view kEnd = "optimiser.star";
  if (!optimiser.ends_with(kEnd))
    throw InvalidArgument(
        fmt::format("--continue takes a file whose name ends in {}, not {}", kEnd, optimiser));
  return optimiser.substr(0, optimiser.size() - kEnd.size()) + kind;
}

}  // namespace stoker::class2d
