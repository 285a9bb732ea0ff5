#pragma once

#include <functional>

#include "data/table.hpp"
#include "model/model.hpp"
#include "text/dialect.hpp"

namespace stoker::boost {

/// Columns are given by name, or by number from 0.
struct Reading {
  /// Empty if none is given.
  [[nodiscard]] std::vector<std::string> targets() const;
  /// All that are given for another use than as features.
  [[nodiscard]] std::vector<std::string> other_columns() const;

  Hints hints;
  std::string target, weight, qid;
  std::vector<std::string> more_targets, base_margins, categorical, ignored;
  bool has_bounds = false;  ///< the two targets are the least and the most that a time may be
  bool needs_labels = true;
  Communicator ranks;
  std::size_t threads = 1;
};

/// Consecutive rows with the same text in a column. It is empty where that is missing.
struct TextRun {
  std::string text;
  std::size_t rows;
};
/// Lengthens the last run, if that has the text.
void add_run(std::vector<TextRun>& runs, std::string_view text, std::size_t rows = 1);
std::vector<TextRun> joined_runs(const std::vector<std::vector<TextRun>>& pieces);

/// One rank's rows of a file.
struct DataFile {
  enum class Use { label, weight, qid };
  struct Field {
    Use use;
    std::size_t column = 0;  ///< among the labels
  };

  [[nodiscard]] Part part(const Communicator& ranks) const {
    return {.matrix = {rows, width, values, row_starts, columns},
            .labels = labels,
            .weights = weights,
            .order = ranks.rank(),
            .label_columns = label_columns,
            .base_margins = base_margins,
            .query_starts = query_starts};
  }

  std::size_t rows = 0, width = 0, label_columns = 1;
  std::vector<float> values, labels, weights, base_margins;
  std::vector<std::int64_t> row_starts;
  std::vector<std::int32_t> columns;
  std::vector<double> qids;                 ///< only LIBSVM has them; NaN for a row without one
  std::vector<TextRun> qid_runs;            ///< of any file, and exact however long a qid is
  std::vector<std::uint32_t> query_starts;  ///< empty until `find_queries`
  /// Throws, with the file, line and column of a row's field, and its text before `complaint`.
  std::function<void(std::size_t row, Field field, std::string_view complaint)> fail;
};

/// A model without features gets the file's, and its classes if the labels are text. Otherwise the
/// file is coded as the model's training data was.
DataFile read_data(const std::filesystem::path& path, const Reading& reading, Model& model);

bool is_libsvm(std::string_view text);
DataFile read_libsvm(const std::shared_ptr<const SourceFile>& file, const Reading& reading,
                     Model& model);

}  // namespace stoker::boost
