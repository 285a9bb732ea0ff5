#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "byte_sizes.hpp"
#include "commands.hpp"
#include "json.hpp"

namespace stoker::cli {
namespace {

Json own_row(const Rank& rank, const Placement& placement) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const DeviceInfo& info = placement.device.info();
  return {{"rank", rank.rank},
          {"host", host.data()},
          {"local_rank", rank.local_rank},
          {"device", placement.device.id()},
          {"name", info.name},
          {"pci_address", info.pci_address},
          {"sharers", placement.sharers},
          {"memory_bytes", info.memory_bytes / placement.sharers},
          {"cores", placement.cores}};
}

/// Ranks that cannot reach each other each print their own row.
Communicator connect(const Rank& rank) {
  // Open MPI would end the process if srun has started it without `--mpi`.
  const bool has_pmi = std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
  if (rank.launcher == "Slurm" && !has_pmi) return {};
  try {
    return Communicator::world();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void show_placement(const CommonOptions& common, const std::string& map) {
  const Rank rank = this_rank();
  const Json own = own_row(rank, place({.device = common.device, .map = map}));
  const Communicator world = connect(rank);
  const auto all = world.all_gather(Json::to_cbor(own));
  if (world.rank() != 0) return;
  Json rows = Json::array();
  auto next = all.values.begin();
  for (const std::size_t count : all.counts) {
    const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(count));
    rows.push_back(Json::from_cbor(first, next));
  }
  // Some launchers leave it to MPI to tell the job's whole size.
  const std::size_t size = std::max(rank.size, world.size());
  if (common.json)
    return print_json({{"launcher", rank.launcher}, {"size", size}, {"ranks", rows}});
  constexpr std::string_view kRow = "{:>4}  {:<16} {:<14} {:>7} {:>10} {:>5}  {} {}\n";
  if (rank.rank == 0)
    fmt::print(kRow, "rank", "host", "device", "sharers", "memory", "cores", "name", "");
  for (const Json& row : rows) {
    const auto text = [&](const char* key) { return row[key].get<std::string>(); };
    const auto number = [&](const char* key) { return row[key].get<std::size_t>(); };
    fmt::print(kRow, number("rank"), text("host"), text("device"), number("sharers"),
               format_bytes(number("memory_bytes")), number("cores"), text("name"),
               text("pci_address"));
  }
}

}  // namespace stoker::cli
