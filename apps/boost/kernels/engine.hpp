#pragma once

#include <stoker/stoker.hpp>

#include "counts.hpp"
#include "kernels/layout.hpp"

namespace stoker::boost {

/// How the kernels cut their work on one kind of device.
struct Shape {
  explicit Shape(const DeviceInfo& info);

  bool is_cpu;
  std::size_t units;
  std::size_t lanes;
  std::size_t group;              ///< of the kernels that share out rows or tasks themselves
  std::size_t judging_group;      ///< of `evaluate`
  std::size_t walked_together;    ///< rows that an item takes down a tree
  std::size_t moved_together;     ///< rows that an item moves at once
  std::size_t least_tile;         ///< rows that are worth a histogram of their own
  std::size_t least_sparse_tile;  ///< the same for sparse rows, whose tiles add straight to it
  bool stores_tiles;              ///< local memory has room for what a tile needs to store its sums
  std::size_t band;               ///< columns that one group sums

  /// The range of such a kernel, in which a group should have `worthwhile` items of work or more.
  [[nodiscard]] Range spread(std::size_t items, std::size_t worthwhile = 1) const;
};

enum class Unit {
  gradients,
  scores,
  pairs,
  query_scores,
  risk_sets,
  cells,
  rows,
  histogram,
  sparse_histogram,
  growth,
  allowed,
  predict,
  update,
  explain
};

/// Starts the build, once in a process. The first four units take a `formula`: the text of one of
/// the files in objectives/ or metrics/. `explain` takes the definition of DEEPEST. The text must
/// last.
Program program_of(const Device& device, Unit unit, std::string_view formula = {});

/// Those that training needs, whatever the objective.
void start_builds(const Device& device);

/// What one rank trains with.
struct Engine {
  /// With 0 threads, the host uses this rank's share of the cores.
  Engine(const Device& device, Communicator its_ranks, std::size_t its_threads);

  [[nodiscard]] Kernel kernel(Unit unit, std::string_view name,
                              std::string_view formula = {}) const {
    return program_of(queue.device(), unit, formula).kernel(name);
  }

  Queue queue;
  Communicator ranks;
  std::size_t threads;
  Shape shape;
};

}  // namespace stoker::boost
