#pragma once

#include <optional>
#include <set>
#include <span>
#include <stdexcept>

#include "method/state.hpp"

namespace stoker::class2d {

/// The command line is wrong, or asks for what is not implemented.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The flags that lay out the search's grid.
inline constexpr std::array<std::string_view, 4> kSearchFlags{"--psi_step", "--offset_range",
                                                              "--offset_step", "--oversampling"};

struct Flags {
  [[nodiscard]] std::vector<std::string_view> given_among(
      std::span<const std::string_view> names) const;

  Settings settings;
  std::string input, root, continued;
  std::string references;
  double first_resolution = -1;     ///< of the first averages, in Å, if it is positive
  std::optional<std::string> gpus;  ///< RELION's map, which may be empty
  std::size_t pool_mebibytes = 0;
  bool is_quiet = false, masks_with_zeros = false;
  std::set<std::string, std::less<>> given;  ///< the names on the command line
  std::vector<std::string> ignored;          ///< those that steer only RELION
  std::vector<std::string> notices;
  std::string help;  ///< if that is all that was asked for
};

/// Flags replace the settings given, which are a saved run's.
Flags parse_flags(const std::vector<std::string>& words, const Settings& settings = {});

/// Adds a notice of the flags that were given, and that another setting leaves nothing to do.
void note_idle_flags(Flags& flags);

/// The folder of --pipeline_control, even on a command line that is otherwise wrong.
std::string pipeline_folder(const std::vector<std::string>& words);

}  // namespace stoker::class2d
