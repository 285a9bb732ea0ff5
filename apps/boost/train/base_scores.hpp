#pragma once

#include "train/labels.hpp"

namespace stoker::boost {

/// The best constant model, as XGBoost stores it. Every rank must call it.
std::vector<float> fit_base_scores(const Table& table, const Model& model, const Weights& weights,
                                   const Communicator& ranks, std::size_t threads);

}  // namespace stoker::boost
