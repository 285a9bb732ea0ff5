#pragma once

#include "command/commands.hpp"

namespace stoker::boost {

/// Reads this rank's part of the data for `model`, and sets `options.reading.ranks` to the ranks
/// that share the file. Ranks that were given different files or models each work alone.
DataFile read_share(Options& options, const Placement& placement, Model& model);

/// On the first rank, calls `visit(row, cells)` for all ranks' rows in the file's order. `results`
/// has `width` cells for each of this rank's. Every rank must call it.
void for_all_rows(std::span<float> results, std::size_t width, const Communicator& ranks,
                  const std::function<void(std::size_t, std::span<const float>)>& visit);

}  // namespace stoker::boost
