#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The little that a check reads of a 64-bit ELF file. Both throw Error if it is damaged.
namespace stoker::offline {

/// Empty if there is no section of that name.
std::string_view elf_section(std::string_view file, std::string_view name);

std::vector<std::string> undefined_elf_symbols(std::string_view file);

}  // namespace stoker::offline
