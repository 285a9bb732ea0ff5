#include "files/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "embedded/page.hpp"
#include "script_data.hpp"

namespace stoker::class2d {
namespace {

using Json = nlohmann::json;

bool is_utf8(const std::string& text) try {
  static_cast<void>(Json(text).dump());
  return true;
} catch (const Json::type_error&) {
  return false;
}

/// One word of a shell's command, which works from any folder.
std::string shell_word(const std::string& name) {
  std::string path = std::filesystem::absolute(name).string();
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; };
  const auto is_plain = [](unsigned char byte) {
    return byte < 0x80 && (std::isalnum(byte) != 0 ||
                           std::string_view("/._-+").find(byte) != std::string_view::npos);
  };
  if (std::ranges::all_of(path, is_plain)) return path;
  std::string word;
  // A page cannot show such bytes, nor a user paste them, so they go by number.
  if (!is_utf8(path) || std::ranges::any_of(path, is_control)) {
    for (const unsigned char byte : path)
      word +=
          is_plain(byte) ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
    return "$'" + word + "'";
  }
  // The C shell expands an exclamation mark even in quotes.
  for (const char letter : path)
    word +=
        letter == '\'' || letter == '!' ? fmt::format("'\\{}'", letter) : std::string(1, letter);
  return "'" + word + "'";
}

Json describe_classes(const State& state, ClassTable& model,
                      const std::vector<std::string>& thumbnails) {
  for (const Pose& pose : state.poses) ++model.classes[pose.owner].particles;
  const std::vector<double> scores = model.scores();
  Json classes = Json::array();
  for (std::size_t at = 0; at < scores.size(); ++at) {
    // JSON writes the infinity of an unknown measure as null.
    const ClassFacts& it = model.classes[at];
    classes.push_back({{"number", at + 1},
                       {"particles", it.particles},
                       {"resolution", it.resolution},
                       {"rotation", it.rotation_accuracy},
                       {"shift", it.shift_accuracy},
                       {"score", scores[at]},
                       {"good", scores[at] >= kGoodScore},
                       {"image", thumbnails[at]}});
  }
  return classes;
}

}  // namespace

std::string page_of(const Problem& problem, const State& state, ClassTable model,
                    const std::vector<std::string>& thumbnails, const std::string& root,
                    const std::string& optimiser) {
  Json history = Json::array();
  for (const Progress& it : state.history) {
    history.push_back({{"iteration", it.iteration},
                       {"resolution", it.resolution},
                       {"weight", it.best_weight},
                       {"changed", it.changed}});
  }
  const Json run{{"root", root},
                 {"optimiser", shell_word(optimiser)},
                 {"output", shell_word(root + "_selected.star")},
                 {"iteration", state.iteration},
                 {"box", problem.geometry.box},
                 {"pixel", problem.geometry.pixel_size},
                 {"classes", describe_classes(state, model, thumbnails)},
                 {"history", history}};
  constexpr std::string_view kSlot = "\"the run\"";
  std::string page(embedded::page_html);
  return page.replace(page.find(kSlot), kSlot.size(), as_script_data(run));
}

}  // namespace stoker::class2d
