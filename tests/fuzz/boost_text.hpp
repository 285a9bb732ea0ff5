#pragma once

#include <algorithm>
#include <cmath>

#include "input.hpp"
#include "model/format.hpp"
#include "text/data_file.hpp"

namespace fuzz {

/// Reads a file to train on, and then again as new data for the model that it would give.
inline void read_twice(const std::filesystem::path& path, const stoker::boost::Reading& reading) {
  using namespace stoker::boost;
  Model model;
  DataFile data;
  try {
    data = read_data(path, reading, model);
  } catch (const stoker::Error&) {
    return;
  }
  data.part({}).matrix.check();
  require(data.labels.size() == data.rows, "each row has a label");
  require(data.width == model.features.size(), "the model has the file's features");
  require(std::ranges::none_of(data.values, [](float value) { return std::isinf(value); }),
          "no value is infinite");
  try {
    if (data.rows != 0) data.fail(data.rows - 1, {DataFile::Use::label}, "is wrong");
  } catch (const stoker::Error&) {  // NOLINT(bugprone-empty-catch): it must find the row, and throw
  }
  try {
    read_data(path, reading, model).part({}).matrix.check();
  } catch (const stoker::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a fair answer
  }
}

}  // namespace fuzz
