#pragma once

#include <optional>
#include <stdexcept>

#include "method/state.hpp"

namespace stoker::class2d {

/// The command line is wrong, or asks for what is not implemented.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Flags {
  Settings settings;
  std::string input, root, continued;
  std::optional<std::string> gpus;  ///< RELION's map, which may be empty
  std::size_t pool_mebibytes = 0;
  bool is_quiet = false, masks_with_zeros = false;
  std::vector<std::string> notices;
  std::string help;  ///< if that is all that was asked for
};

/// Flags replace the settings given, which are a saved run's.
Flags parse_flags(const std::vector<std::string>& words, const Settings& settings = {});

/// The folder of --pipeline_control, even on a command line that is otherwise wrong.
std::string pipeline_folder(const std::vector<std::string>& words);

}  // namespace stoker::class2d
