#include "files/classified.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stoker/error.hpp>

#include "files/saved_run.hpp"

namespace stoker::class2d {
namespace {

StarTable settings_in(const std::string& optimiser) {
  for (StarTable& block : read_star(optimiser)) {
    if (block.rows() != 0 && block.column("rlnModelStarFile")) return std::move(block);
  }
  throw InvalidArgument(optimiser +
                        " has no rlnModelStarFile; give a run's ROOT_itNNN_optimiser.star");
}

/// RELION 3.0 calls the block data_images, so it is known by its columns.
std::size_t find_particles(const std::vector<StarTable>& blocks) {
  const auto has_classes = [](const StarTable& block) {
    return block.rows() != 0 && block.column("rlnClassNumber");
  };
  const auto found = std::ranges::count_if(blocks, has_classes);
  if (found != 1) {
    throw InvalidArgument(
        fmt::format("{} must have one block of particles with rlnClassNumber, not {}",
                    blocks.at(0).file, found));
  }
  return std::ranges::find_if(blocks, has_classes) - blocks.begin();
}

}  // namespace

Classified::Classified(std::string optimiser)
    : optimiser_(std::move(optimiser)),
      settings_(settings_in(optimiser_)),
      model_path_(file("model.star", "rlnModelStarFile")),
      data_path_(file("data.star", "rlnExperimentalDataStarFile")),
      model_(read_star(model_path_)),
      data_(read_star(data_path_)),
      particle_block_(find_particles(data_)) {
  count_members();
}

std::filesystem::path Classified::file(const char* kind, const char* label) const {
  const std::string_view named = settings_.text(0, settings_.required(label));
  if (!optimiser_.ends_with("optimiser.star")) return named;
  std::filesystem::path beside = beside_optimiser(optimiser_, kind);
  if (!std::filesystem::exists(beside) && std::filesystem::exists(named)) return named;
  return beside;
}

void Classified::count_members() {
  const StarTable& table = data_[particle_block_];
  const std::size_t column = table.required("rlnClassNumber"), count = classes().size();
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double number = table.number(row, column);
    if (number < 0 || number > static_cast<double>(count) || number != std::floor(number)) {
      table.fail(row, fmt::format("rlnClassNumber is {}, but {} has the classes 1 to {}", number,
                                  model_path_.string(), count));
    }
    numbers_.push_back(static_cast<std::size_t>(number));
    if (number != 0) ++model_.classes[numbers_.back() - 1].particles;
  }
  if (particles_without_class() == particles())
    throw InvalidArgument(table.file + " has no particle in any class; give a later iteration");
}

std::size_t Classified::particles_without_class() const { return std::ranges::count(numbers_, 0); }

bool Classified::has_file(const std::filesystem::path& path) const {
  std::vector<std::filesystem::path> own{optimiser_, model_path_, data_path_};
  if (optimiser_.ends_with("optimiser.star"))
    own.push_back(beside_optimiser(optimiser_, "sampling.star"));
  return std::ranges::any_of(own, [&](const std::filesystem::path& it) {
    std::error_code absent;
    return std::filesystem::equivalent(it, path, absent);
  });
}

std::string Classified::star_of(const std::set<std::size_t>& kept) const {
  const StarTable& all = data_[particle_block_];
  StarTable chosen{.name = all.name, .labels = all.labels};
  const std::size_t width = all.labels.size();
  for (std::size_t row = 0; row < numbers_.size(); ++row) {
    const auto first = all.values.begin() + row * width;
    if (kept.contains(numbers_[row]))
      chosen.values.insert(chosen.values.end(), first, first + width);
  }
  std::string text;
  for (const StarTable& block : data_)
    text += star_block(&block == &all ? chosen : block, block.name);
  return text;
}

}  // namespace stoker::class2d
