#pragma once

#include <set>

#include "files/class_table.hpp"

namespace stoker::class2d {

/// The particles and classes of one iteration of a run, ours or RELION's, from its files. The
/// particles' images are never opened.
class Classified {
 public:
  /// The other files are those beside `optimiser` with the same start, so a run may have been
  /// moved. Where there is no such file, it is the one that the run's files name.
  explicit Classified(std::string optimiser);

  [[nodiscard]] const std::vector<ClassFacts>& classes() const { return model_.classes; }
  [[nodiscard]] std::size_t particles() const { return numbers_.size(); }
  /// Those that the run has not reached, as before VDAM's last iteration.
  [[nodiscard]] std::size_t particles_without_class() const;
  [[nodiscard]] std::vector<double> scores() const { return model_.scores(); }
  /// Whether `path` is, by any name, one of this iteration's STAR files.
  [[nodiscard]] bool has_file(const std::filesystem::path& path) const;
  /// All of data.star but the particles of other classes. Classes count from 1.
  [[nodiscard]] std::string star_of(const std::set<std::size_t>& kept) const;

 private:
  [[nodiscard]] std::filesystem::path file(const char* kind, const char* label) const;
  void count_members();

  std::string optimiser_;
  StarTable settings_;
  std::filesystem::path model_path_, data_path_;
  ClassTable model_;
  std::vector<StarTable> data_;
  std::size_t particle_block_;
  std::vector<std::size_t> numbers_;  ///< of each particle's class, or 0 if it has none
};

}  // namespace stoker::class2d
