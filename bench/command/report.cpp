#include "command/report.hpp"

#include <algorithm>

#include "json.hpp"

namespace stoker::bench {

void print_report(const CommonOptions& common, const Device& device,
                  const std::vector<Comparison>& rows) {
  if (common.json) {
    cli::Json results = cli::Json::array();
    for (const Comparison& row : rows) {
      results.push_back({{"what", row.what},
                         {"unit", row.unit},
                         {"stoker", row.stoker},
                         {"peer", row.peer},
                         {"peer_name", row.peer_name}});
    }
    return cli::print_json(
        {{"device", device.id()}, {"name", device.info().name}, {"results", results}});
  }
  fmt::print("{} ({}, {})\n", device.info().name, device.id(), device.info().driver);
  std::size_t width = 0;
  for (const Comparison& row : rows) width = std::max(width, row.what.size());
  fmt::print("{:<{}} {:>7} {:>10} {:>10} {:>9}  the peer is\n", "", width, "", "Stoker", "peer",
             "ratio");
  for (const Comparison& row : rows) {
    fmt::print("{:<{}} {:>7} {:>10.2f} {:>10.2f} {:>9.4g}  {}\n", row.what, width, row.unit,
               row.stoker, row.peer, row.stoker / row.peer, row.peer_name);
  }
}

std::vector<double> interleaved_medians(std::size_t rounds,
                                        const std::vector<std::function<double()>>& measurements) {
  std::vector<std::vector<double>> samples(measurements.size());
  for (std::size_t round = 0; round <= rounds; ++round) {
    for (std::size_t index = 0; index < measurements.size(); ++index) {
      const double sample = measurements[index]();
      if (round != 0) samples[index].push_back(sample);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& series : samples) {
    std::sort(series.begin(), series.end());
    medians.push_back(series[rounds / 2]);
  }
  return medians;
}

}  // namespace stoker::bench
