#pragma once

#include "train/bins.hpp"

namespace stoker::boost {

/// What the kernels need to know to grow a tree. Every rank must call it, and gets the same.
layout::Settings settings_for(const Engine& engine, const Bins& bins, const Parameters& given,
                              const Model& model, std::uint64_t all_rows);

/// Whether each level is one step, and finds all its parents' histograms still there.
bool takes_whole_levels(const layout::Settings& settings);

}  // namespace stoker::boost
