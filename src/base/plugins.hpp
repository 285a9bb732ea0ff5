#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace stoker {

/// The folder of the shared library that calls it: Stoker's own, or a plug-in.
const std::filesystem::path& library_folder();

/// `stoker/NAME.so`, beside the library.
std::filesystem::path plugin_path(std::string_view name);

/// The folders of a Python's packages that hold Stoker, in which pip puts its extras too.
std::vector<std::filesystem::path> python_package_folders();

/// Loads a library for good. Throws Error with the loader's reason.
void* load_symbol(const std::filesystem::path& library, const char* symbol);

}  // namespace stoker
