#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "memory/pool.hpp"
#include "table.hpp"

namespace stoker::cli {
namespace {

/// `size` bytes that live over [lower, upper).
struct Lifetime {
  std::size_t lower;
  std::size_t upper;
  std::size_t size;
};

/// Also as 12.0 or 1.2e1. Not as 1.000, which may mean a thousand.
std::optional<std::size_t> whole_number(std::string_view text) {
  if (!text.ends_with(".0") && text.find_first_of("eE") == std::string_view::npos)
    return parse_number<std::size_t>(text);
  const double value = parse_number<double>(text).value_or(-1);
  if (value < 0 || value > 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::size_t>(value);
}

std::vector<Lifetime> read_trace(const std::string& path) {
  const Table table(path, {"lower", "upper", "size"});
  std::vector<Lifetime> trace;
  for (const Table::Row& row : table.rows) {
    const auto value = [&](const char* column) {
      const std::string& field = row.fields[table.column(column)];
      const auto parsed = whole_number(field);
      if (!parsed)
        table.fail(row, fmt::format("{} must be a whole number, not '{}'", column, field));
      return *parsed;
    };
    trace.push_back({value("lower"), value("upper"), value("size")});
    if (trace.back().upper < trace.back().lower) table.fail(row, "upper is before lower");
  }
  return trace;
}

/// Hands out no memory, so a trace may be larger than the machine.
class CountingUpstream : public memory::Upstream {
 public:
  std::optional<backend::Slab> allocate(std::size_t /*bytes*/) override { return backend::Slab{}; }
  void release(const backend::Slab& /*slab*/) noexcept override {}
};

PoolStatistics replay(const std::vector<Lifetime>& trace) {
  // In time order, with frees first.
  std::vector<std::tuple<std::size_t, bool, std::size_t>> events;
  for (std::size_t index = 0; index < trace.size(); ++index) {
    if (trace[index].size == 0 || trace[index].lower == trace[index].upper) continue;
    events.emplace_back(trace[index].lower, true, index);
    events.emplace_back(trace[index].upper, false, index);
  }
  std::sort(events.begin(), events.end());

  memory::Pool pool(std::make_unique<CountingUpstream>(), {});
  memory::Arena& arena = pool.open(std::make_shared<memory::Progress>(nullptr));
  std::vector<memory::Block*> blocks(trace.size());
  for (const auto& [time, allocates, index] : events) {
    if (allocates) {
      blocks[index] = pool.allocate(arena, {trace[index].size});
    } else {
      memory::Pool::free(blocks[index]);
    }
  }
  return pool.statistics();
}

}  // namespace

void replay_allocations(const CommonOptions& common, const std::string& trace) {
  const PoolStatistics result = replay(read_trace(trace));
  if (common.json) {
    return print_json({{"peak_live_bytes", result.peak_live_bytes},
                       {"peak_reserved_bytes", result.peak_reserved_bytes},
                       {"driver_allocations", result.driver_allocations}});
  }
  fmt::print("peak live {}, peak reserved {} ({:.3f} times), {} driver allocations\n",
             format_bytes(result.peak_live_bytes), format_bytes(result.peak_reserved_bytes),
             static_cast<double>(result.peak_reserved_bytes) /
                 static_cast<double>(std::max<std::size_t>(result.peak_live_bytes, 1)),
             result.driver_allocations);
}

}  // namespace stoker::cli
