#include "files/saved_run.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <nlohmann/json.hpp>
#include <stoker/error.hpp>

#include "files/star.hpp"

namespace stoker::class2d {

// These names are the format's. A field that a file lacks keeps its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Settings, classes, iterations, last_number,
                                                tau2_fudge, diameter, psi_step, offset_range,
                                                offset_step, resolution_limit, most_samples,
                                                oversampling, seed, has_ctf, flips_phases,
                                                keeps_first_peak, flattens, centres, corrects_norms,
                                                corrects_scales, regroups, is_precise, aligns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Class, share, x, y, barred_side, tau2, ssnr)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(State, iteration, radius, perturbation,
                                                offset_variance, classes, noise, scales)

namespace {

using Json = nlohmann::json;
constexpr int kVersion = 1;
static_assert(sizeof(Pose) == 36, "version 1 stores poses as they are in memory");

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

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:08x}",
                     ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace

std::string encode_run(const Settings& settings, const State& state) {
  Json document{{"version", kVersion},
                {"settings", settings},
                {"state", state},
                {"poses", as_bytes(state.poses)}};
  for (const Class& owner : state.classes) document["averages"].push_back(as_bytes(owner.average));
  std::string bytes;
  Json::to_cbor(document, bytes);
  return bytes + checksum_of(bytes);
}

SavedRun load_run(const std::filesystem::path& path) try {
  const std::string whole = read_whole(path);
  const std::string_view bytes =
      std::string_view(whole).substr(0, whole.size() - std::min<std::size_t>(whole.size(), 8));
  if (checksum_of(bytes) != whole.substr(bytes.size()))
    throw InvalidArgument(path.string() + " is damaged; continue from an earlier iteration");
  const Json document = Json::from_cbor(bytes);
  if (document.at("version") > kVersion)
    throw InvalidArgument(path.string() + " is from a later Stoker; upgrade");
  SavedRun run{document.at("settings"), document.at("state")};
  from_bytes(document.at("poses"), run.state.poses);
  for (std::size_t at = 0; at < run.state.classes.size(); ++at)
    from_bytes(document.at("averages").at(at), run.state.classes[at].average);
  return run;
} catch (const Json::exception& error) {
  throw InvalidArgument(fmt::format("{} is damaged: {}", path.string(), error.what()));
}

std::filesystem::path beside_optimiser(const std::string& optimiser, const char* kind) {
  constexpr std::string_view kEnd = "optimiser.star";
  if (!optimiser.ends_with(kEnd))
    throw InvalidArgument(
        fmt::format("--continue takes a file whose name ends in {}, not {}", kEnd, optimiser));
  return optimiser.substr(0, optimiser.size() - kEnd.size()) + kind;
}

}  // namespace stoker::class2d
