#include "files/references.hpp"

#include <fmt/format.h>

#include <stoker/error.hpp>

#include "files/mrc.hpp"
#include "files/star.hpp"
#include "method/settings.hpp"

namespace stoker::class2d {
namespace {

void add_images(std::string_view text, std::vector<Reference>& references) {
  const ImageName name(text);
  const std::string path(name.stack);
  MrcStack stack(path);
  if (!name.image && stack.count > 1 && !text.ends_with("mrcs"))
    throw InvalidArgument(fmt::format(
        "{} is a 3D map, or a stack whose name does not end in .mrcs; references must be 2D",
        path));
  const std::size_t first = name.image.value_or(0), count = name.image ? 1 : stack.count;
  if (references.size() + count > kMostClasses)
    throw InvalidArgument(fmt::format("{} gives over {} references", path, kMostClasses));
  for (std::size_t image = first; image < first + count; ++image) {
    references.push_back(
        {path, stack.box, stack.pixel_size, std::vector<float>(stack.box * stack.box)});
    stack.read(image, references.back().pixels);
  }
}

void add_rows(const std::vector<StarTable>& blocks, const char* label,
              std::vector<Reference>& references) {
  for (const StarTable& block : blocks) {
    const auto column = block.column(label);
    for (std::size_t row = 0; column && row < block.rows(); ++row) {
      try {
        add_images(block.text(row, *column), references);
      } catch (const InvalidArgument& error) {
        block.fail(row, error.what());
      }
    }
  }
}

}  // namespace

std::vector<Reference> read_references(const std::string& name) {
  std::vector<Reference> references;
  if (is_same_name(std::filesystem::path(name).extension().string(), ".star")) {
    const std::vector<StarTable> blocks = read_star(name);
    add_rows(blocks, "rlnReferenceImage", references);
    if (references.empty()) add_rows(blocks, "rlnImageName", references);
  } else {
    add_images(name, references);
  }
  if (references.empty())
    throw InvalidArgument(
        name + " has no references: no images, or no rows with rlnReferenceImage or rlnImageName");
  return references;
}

}  // namespace stoker::class2d
