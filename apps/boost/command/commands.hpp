#pragma once

#include "text/data_file.hpp"
#include "train/parameters.hpp"

namespace stoker::boost {

/// The command line was wrong, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Options {
  std::filesystem::path data, model, start, checkpoint, picture;
  std::vector<std::filesystem::path> valid;
  std::vector<std::string> assignments;
  std::string device;
  std::optional<std::uint32_t> rounds, early_stopping_rounds;
  std::size_t checkpoint_every = 10;
  Reading reading;
  bool as_json = false, as_margins = false, as_labels = false, is_approximate = false;
  std::string importance = "gain";
};

/// From KEY=VALUE.
Parameters parameters_of(const Options& options);

std::string as_csv_cell(const std::string& text);
/// Its own, or else XGBoost's for its place.
std::string name_of_feature(const Model& model, std::size_t place);
/// As a cell of CSV.
std::string name_of_class(const Model& model, std::size_t code);

void train(Options options);
void predict(Options options);
void explain(Options options);
void list_importance(const Options& options);

}  // namespace stoker::boost
