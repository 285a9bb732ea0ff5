#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "base/files.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "memory/pool.hpp"

namespace stoker::cli {
namespace {

/// `size` bytes that live over [lower, upper).
struct Lifetime {
  std::size_t lower;
  std::size_t upper;
  std::size_t size;
};

std::vector<std::string> fields_of(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char letter : line) {
    quoted ^= letter == '"';
    if (letter == separator && !quoted) {
      fields.emplace_back();
    } else if (letter != '"') {
      fields.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
  }
  for (std::string& field : fields) {
    field.erase(field.find_last_not_of(" \t") + 1);
    field.erase(0, field.find_first_not_of(" \t"));
  }
  return fields;
}

/// Also as 12.0 or 1.2e1. Not as 1.000, which may mean a thousand.
std::optional<std::size_t> whole_number(std::string_view text) {
  if (!text.ends_with(".0") && text.find('e') == std::string_view::npos)
    return parse_number<std::size_t>(text);
  const double value = parse_number<double>(text).value_or(-1);
  if (value < 0 || value > 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::size_t>(value);
}

constexpr std::array<std::string_view, 3> kColumns{"lower", "upper", "size"};

struct Layout {
  char separator;
  std::array<std::size_t, 3> columns;
};

std::optional<Layout> as_header(std::string_view line) {
  for (const char separator : {',', ';', '\t'}) {
    const std::vector<std::string> names = fields_of(line, separator);
    Layout layout{separator, {}};
    std::transform(kColumns.begin(), kColumns.end(), layout.columns.begin(),
                   [&](std::string_view name) {
                     return static_cast<std::size_t>(std::find(names.begin(), names.end(), name) -
                                                     names.begin());
                   });
    if (std::count(layout.columns.begin(), layout.columns.end(), names.size()) == 0) return layout;
  }
  return std::nullopt;
}

std::vector<Lifetime> read_trace(const std::string& path) {
  std::string text = read_file(path, kGiB);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  std::erase(text, '\r');
  std::vector<Lifetime> trace;
  std::optional<Layout> layout;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.find_first_not_of(",;\t \"") == std::string_view::npos) continue;
    if (!layout) {
      layout = as_header(line);
      continue;
    }
    const std::vector<std::string> fields = fields_of(line, layout->separator);
    if (one_of(fields[0], {"total", "sum"}))
      throw Error(fmt::format("{}:{}: remove this row of totals", path, number));
    const auto value = [&](std::size_t column) {
      const std::string field =
          layout->columns.at(column) < fields.size() ? fields[layout->columns.at(column)] : "";
      const auto parsed = whole_number(field);
      if (!parsed)
        throw Error(fmt::format("{}:{}: {} must be a whole number, not '{}'", path, number,
                                kColumns.at(column), field));
      return *parsed;
    };
    trace.push_back({value(0), value(1), value(2)});
    if (trace.back().upper < trace.back().lower)
      throw Error(fmt::format("{}:{}: upper is before lower", path, number));
  }
  if (!layout)
    throw Error(fmt::format(
        "{} has no header with the columns lower, upper and size, as UTF-8 text", path));
  if (trace.empty()) throw Error(fmt::format("{} has no rows", path));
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
