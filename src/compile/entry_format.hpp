#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compile/disk_cache.hpp"

namespace stoker::compile {

std::string encode(const Entry& entry);
std::optional<Entry> decode(std::string_view bytes);

}  // namespace stoker::compile
