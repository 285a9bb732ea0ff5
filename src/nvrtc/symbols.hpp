#pragma once

#include <string>
#include <string_view>

namespace stoker::nvrtc {

/// `scale` for the symbol of `image::scale(float*)`.
std::string plain_name(const char* symbol);

/// Each kernel of a PTX module as CUDA C++ with an empty body. PTX knows only a parameter's size
/// and whether it is floating, so one that may be a pointer or a struct gets a type of no meaning.
std::string kernel_declarations(std::string_view ptx);

}  // namespace stoker::nvrtc
