#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "command/benchmarks.hpp"

namespace stoker::bench {

/// One figure of Stoker's beside its peer's.
struct Comparison {
  std::string what;
  std::string unit;
  double stoker;
  double peer;
  std::string peer_name;
};

void print_report(const CommonOptions& common, const Device& device,
                  const std::vector<Comparison>& rows);

/// Runs each measurement in turn, `rounds` times after one warm-up, so that drift favours none.
/// Gives the median of what each returns.
std::vector<double> interleaved_medians(std::size_t rounds,
                                        const std::vector<std::function<double()>>& measurements);

}  // namespace stoker::bench
