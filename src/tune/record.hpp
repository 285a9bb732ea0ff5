#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/tuning.hpp"

namespace stoker::tune {

using Shape = std::array<std::size_t, 3>;

/// What a result is about.
struct Key {
  std::string kind;  ///< group, native, algorithm, search or cache
  std::string name;
  std::string problem;  ///< a hash of the source and the space
  std::string size;     ///< the largest size of its class, as in 1024x512
  std::string backend;
  std::string device;
  std::string driver;

  bool operator==(const Key&) const = default;
};

Key key_for(const DeviceInfo& device, std::string kind, std::string name, std::string problem);
std::string size_class(const Shape& size);

/// The candidate to use under some exact conditions, where it has been checked.
struct Verified {
  std::string conditions;
  Configuration configuration;
};

struct Record {
  Key key;
  bool finished = false;
  Configuration best{};
  /// For a group, these and the trials' are for one item.
  double seconds = 0;
  double default_seconds = 0;
  std::vector<Trial> trials{};
  /// For a search, oldest first. The first release wrote none, and ignores them.
  std::vector<Verified> verified{};
  /// It came from `load_tuning`, and not from the user's own store. This is not written.
  bool is_shipped = false;

  /// Keeps the best and the default up to date.
  void add(const Trial& trial);
};

inline std::optional<double> time_of(const Trial& trial) {
  return trial.outcome == Outcome::ok ? std::optional(trial.seconds) : std::nullopt;
}

constexpr int kFormatVersion = 1;

/// A document that a later release wrote.
class NewerFormat : public Error {
 public:
  using Error::Error;
};

std::string encode(std::span<const Record> records);
/// Throws Error, saying what is wrong.
std::vector<Record> decode(std::string_view document);

}  // namespace stoker::tune
