#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// What the Parquet plug-in offers. Only the plug-in sees Arrow, so nothing else needs it to start.
namespace stoker::boost {

struct ParquetField {
  enum class Kind {
    numbers,
    coded,    ///< bools, and dictionaries of numbers: categories that have a value too
    strings,  ///< these have no `number`
    unusable
  };

  std::string name;
  std::string type;  ///< in Arrow's words, for a message
  Kind kind = Kind::unusable;
  bool is_index = false;  ///< of a pandas frame
};

/// Some consecutive cells of one field.
class ParquetCells {
 public:
  virtual ~ParquetCells() = default;

  /// NaN for a null.
  [[nodiscard]] virtual double number(std::size_t at) const = 0;
  /// As pandas writes it in CSV, and empty for a null. It lasts until the next call.
  [[nodiscard]] virtual std::string_view text(std::size_t at) = 0;
};

/// Its calls may run in several threads at once, and throw a std::exception if the file is damaged.
class ParquetFile {
 public:
  /// `cells` are `count` rows, from the file's row `first` on, of the field at `places[which]`.
  using Visit = std::function<void(std::size_t which, std::size_t first, std::size_t count,
                                   ParquetCells& cells)>;

  virtual ~ParquetFile() = default;

  /// Visits the file's rows in [first, end), which lie in one group, from the top down.
  virtual void read(std::size_t first, std::size_t end, std::span<const std::size_t> places,
                    const Visit& visit) const = 0;

  std::vector<ParquetField> fields;
  std::vector<std::size_t> group_starts{0};  ///< each group's first row, and the end of the last
};

/// The type of the plug-in's `stoker_open_parquet`. The bytes must outlast the file.
using OpenParquet = void(std::string_view bytes, std::unique_ptr<ParquetFile>& file);

}  // namespace stoker::boost
