#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stoker::boost {

struct ObjectiveSetting {
  enum class Form { number, levels, flag, choice };

  std::string_view group;  ///< where a model's file keeps it
  std::string_view name;
  std::string_view usual;  ///< empty if it must be given
  Form form = Form::number;
  float least = 0, most = 0;
  std::vector<std::string_view> choices{};
};

/// The parameters that only some objectives and metrics have, by XGBoost's names.
class ObjectiveSettings {
 public:
  static std::span<const ObjectiveSetting> known();

  /// Throws if the text does not fit the setting.
  void set(std::string_view name, std::string_view text);
  [[nodiscard]] const auto& given() const { return given_; }
  /// As given, or the default. These throw if there is neither.
  [[nodiscard]] std::string text(std::string_view name) const;
  /// For several names with commas between. A flag is 0 or 1, and a choice is its place.
  [[nodiscard]] std::vector<float> numbers(std::string_view names) const;
  [[nodiscard]] float number(std::string_view name) const { return numbers(name).front(); }

 private:
  std::map<std::string, std::string, std::less<>> given_;
};

}  // namespace stoker::boost
