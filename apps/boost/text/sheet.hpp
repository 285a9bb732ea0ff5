#pragma once

#include "text/data_file.hpp"

namespace stoker::boost {

inline constexpr std::size_t kMostNames = 100'000;
/// Of a word past `kMostNames` in its column.
std::string many_names_complaint();
/// Of a word in a column that `refuses_others`.
inline constexpr std::string_view kGarbledComplaint =
    "is not among the model's categories, whose names XGBoost may have garbled as they are not "
    "ASCII; give the column as codes";

enum class Content { numbers, words, either };

/// A column that is wanted.
struct Column {
  std::size_t place;  ///< in the file
  Content content = Content::either;
  /// Words become their places here, and others are missing. If it is empty, it is filled.
  std::vector<std::string> names{};
  bool refuses_others = false;  ///< words that are not among `names`
  bool may_be_infinite = false;
};

/// A file of columns, and this rank's share of its rows. Every rank makes the same calls.
class Sheet {
 public:
  Sheet() = default;
  Sheet(const Sheet&) = delete;
  Sheet& operator=(const Sheet&) = delete;
  virtual ~Sheet() = default;

  /// Gives a row of floats for each of this rank's. It settles each column's content and names.
  virtual std::vector<float> read(std::vector<Column>& columns) const = 0;
  /// Call it after `read`, which checks the rows.
  [[nodiscard]] virtual std::vector<TextRun> read_runs(std::size_t place) const = 0;

  /// These throw, naming the file, or a column too.
  [[noreturn]] void fail(std::string_view message) const;
  [[noreturn]] void fail(std::size_t place, std::string_view message) const;
  /// Throws, naming a cell by this rank's row, with its text before `complaint`.
  [[noreturn]] virtual void fail_cell(std::size_t row, std::size_t place,
                                      std::string_view complaint) const = 0;

  std::string origin;  ///< for messages: the file's name, and its first row's line if it has lines
  std::size_t width = 0;
  std::vector<std::string> header;  ///< or empty
  std::vector<bool> seems_text;
};

/// Decides which of the sheet's columns are what, and reads them, as `read_data` says.
DataFile read_sheet(const std::shared_ptr<const Sheet>& sheet, const Reading& reading,
                    Model& model);

/// The number of a column, if that is all the text.
std::optional<std::size_t> as_index(std::string_view text);
/// Every rank's, in the ranks' order.
Gathered<std::vector<std::string>> all_texts(const std::vector<std::string>& own,
                                             const Communicator& ranks);
/// Every rank's, once each, in the order of their bytes.
std::vector<std::string> union_of(const std::vector<std::string>& own, const Communicator& ranks);

}  // namespace stoker::boost
