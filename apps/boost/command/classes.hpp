#pragma once

#include "text/data_file.hpp"
#include "train/parameters.hpp"

namespace stoker::boost {

/// Settles a new model's classes, from the labels of its training file.
void find_classes(const DataFile& data, const Parameters& parameters, const Communicator& ranks,
                  Model& model);

/// Turns labels into the model's classes, and checks them and the weights.
void code_labels(DataFile& data, const Parameters& parameters, const Model& model);

}  // namespace stoker::boost
