#pragma once

#include <stdexcept>
#include <stoker/stoker.hpp>
#include <string>
#include <vector>

namespace stoker::cli {

/// The command line is wrong, whatever the files and devices are. The exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct CommonOptions {
  std::string device;
  bool json = false;

  [[nodiscard]] Device select_device() const;
};

struct SourceOptions {
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;
  std::string math = "standard";

  [[nodiscard]] BuildOptions build_options() const;
};

/// Sizes such as `640,480` or `640x480`. `what` names them in errors.
std::vector<std::size_t> parse_sizes(std::string_view text, std::string_view what);

/// Throws UsageError for more than three sizes.
Range as_range(const std::vector<std::size_t>& sizes, std::string_view what);

}  // namespace stoker::cli
