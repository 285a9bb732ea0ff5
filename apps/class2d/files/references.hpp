#pragma once

#include <string>
#include <vector>

namespace stoker::class2d {

/// An image that a class starts from.
struct Reference {
  std::string stack;
  std::size_t box;
  double pixel_size;  ///< in Å, or 0 if its file does not say
  std::vector<float> pixels;
};

/// The images of a stack, of `NUMBER@FILE`, or of a STAR file's rows. There is at least one.
std::vector<Reference> read_references(const std::string& name);

}  // namespace stoker::class2d
