#pragma once

#include <functional>

#include "data/table.hpp"
#include "model/model.hpp"
#include "text/dialect.hpp"

namespace stoker::boost {

/// Columns are given by name, or by number from 0.
struct Reading {
  Hints hints;
  std::string target, weight;
  std::vector<std::string> categorical, ignored;
  bool needs_labels = true;
  Communicator ranks;
  std::size_t threads = 1;
};

/// One rank's rows of a file.
struct DataFile {
  enum class Field { label, weight };

  [[nodiscard]] Part part(const Communicator& ranks) const {
    return {.matrix = {rows, width, values, row_starts, columns},
            .labels = labels,
            .weights = weights,
            .order = ranks.rank(),
            .query_starts = query_starts};
  }

  std::size_t rows = 0, width = 0;
  std::vector<float> values, labels, weights;
  std::vector<std::int64_t> row_starts;
  std::vector<std::int32_t> columns;
  std::vector<double> qids;                 ///< only LIBSVM has them; NaN for a row without one
  std::vector<std::uint32_t> query_starts;  ///< empty until `find_queries`
  /// Throws, with the file, line and column of a row's field, and its text before `complaint`.
  std::function<void(std::size_t row, Field field, std::string_view complaint)> fail;
};

/// A model without features gets the file's, and its classes if the labels are text. Otherwise the
/// file is coded as the model's training data was.
DataFile read_data(const std::filesystem::path& path, const Reading& reading, Model& model);

/// Throws unless each row has a qid, and those of one query lie together.
void find_queries(DataFile& data);

bool is_libsvm(std::string_view text);
DataFile read_libsvm(const std::shared_ptr<const SourceFile>& file, const Reading& reading,
                     Model& model);

}  // namespace stoker::boost
