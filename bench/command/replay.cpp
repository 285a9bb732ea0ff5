#include <algorithm>
#include <cmath>

#include "byte_sizes.hpp"
#include "command/benchmarks.hpp"
#include "json.hpp"
#include "table.hpp"
#include "text.hpp"

namespace stoker::bench {
namespace {

/// Also as 12.0 or 1.2e1. Not as 1.000, which may mean a thousand.
std::optional<std::size_t> whole_number(std::string_view text) {
  if (!text.ends_with(".0") && text.find_first_of("eE") == std::string_view::npos)
    return parse_number<std::size_t>(text);
  const double value = parse_number<double>(text).value_or(-1);
  if (value < 0 || value > 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::size_t>(value);
}

std::vector<RecordedAllocation> read_trace(const std::string& path) {
  const cli::Table table(path, {"lower", "upper", "size"});
  std::vector<RecordedAllocation> trace;
  for (const cli::Table::Row& row : table.rows) {
    const auto value = [&](const char* column) {
      const std::string& field = row.fields[table.column(column)];
      const auto parsed = whole_number(field);
      if (!parsed)
        table.fail(row, fmt::format("{} must be a whole number, not '{}'", column, field));
      return *parsed;
    };
    trace.push_back({value("lower"), value("upper"), value("size")});
    if (trace.back().freed_at < trace.back().allocated_at) table.fail(row, "upper is before lower");
  }
  return trace;
}

}  // namespace

void replay_trace(const CommonOptions& common, const std::string& path, bool in_place) {
  const PoolStatistics result =
      replay_allocations(read_trace(path), in_place ? PoolGrowth::in_place : PoolGrowth::by_slabs);
  if (common.json) {
    return cli::print_json({{"peak_live_bytes", result.peak_live_bytes},
                            {"peak_reserved_bytes", result.peak_reserved_bytes},
                            {"driver_allocations", result.driver_allocations}});
  }
  fmt::print("peak live {}, peak reserved {} ({:.3f} times), {} driver allocations\n",
             format_bytes(result.peak_live_bytes), format_bytes(result.peak_reserved_bytes),
             static_cast<double>(result.peak_reserved_bytes) /
                 static_cast<double>(std::max<std::size_t>(result.peak_live_bytes, 1)),
             result.driver_allocations);
}

}  // namespace stoker::bench
