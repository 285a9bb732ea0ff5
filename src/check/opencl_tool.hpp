#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/backend.hpp"

/// What the compilers of OpenCL C share. Each is a program that turns one file into another.
namespace stoker::offline {

using Words = std::vector<std::string>;

/// Looks in the folders of PATH.
std::optional<std::filesystem::path> find_program(std::string_view name);

struct ToolOutput {
  std::string log;
  std::string product;
};

/// Writes `text` to a file in a new folder, and runs the command that `command_for` makes of that
/// file's path and the product's. No shell reads it. Throws BuildError with the log if the program
/// fails or leaves no product.
ToolOutput run_tool(std::string_view text,
                    const std::function<Words(const std::filesystem::path& input,
                                              const std::filesystem::path& product)>& command_for);

/// Those that an OpenCL driver would be given, but with warnings, and then `more`.
Words opencl_options(const backend::Compilation& compilation, std::span<const std::string> more);

/// One kernel, whose compilation names in its log each extension that the compiler defines.
std::string probe_source();
Words extensions_in_probe(std::string_view log);

/// The value in a line of YAML such as `  - name:  'blur'`, if the line has this key.
std::optional<std::string_view> yaml_value(std::string_view line, std::string_view key);

}  // namespace stoker::offline
