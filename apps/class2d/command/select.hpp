#pragma once

#include <string>
#include <vector>

namespace stoker::class2d {

/// `stoker-class2d select`, with the words that follow it. It needs no device.
void run_select(const std::vector<std::string>& words);

}  // namespace stoker::class2d
