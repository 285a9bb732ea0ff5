#include <algorithm>

#include "embedded/report.hpp"
#include "report/report.hpp"
#include "script_data.hpp"

namespace stoker::cli {
namespace {

struct Bar {
  const Trace::Span* first;
  std::int64_t end;
  std::size_t count;
};

/// The bars of each row. Neighbours of one kind share a bar while it is no longer than
/// `resolution`.
std::vector<std::vector<Bar>> bars_of(const Trace& trace, std::int64_t resolution) {
  std::vector<std::vector<Bar>> rows(trace.rows.size());
  std::map<std::pair<std::uint32_t, Trace::Kind>, std::size_t> latest;
  for (const Trace::Span& span : trace.spans) {
    std::vector<Bar>& bars = rows[span.row];
    const auto [found, is_new] = latest.try_emplace({span.row, span.kind}, bars.size());
    if (is_new || span.end - bars[found->second].first->start >= resolution) {
      found->second = bars.size();
      bars.push_back({&span, span.end, 0});
    }
    Bar& bar = bars[found->second];
    bar.end = std::max(bar.end, span.end);
    ++bar.count;
  }
  return rows;
}

/// The finest bars that a browser still draws quickly.
std::vector<std::vector<Bar>> few_enough_bars(const Trace& trace) {
  constexpr std::size_t kMaxBars = 100'000;
  for (std::int64_t resolution = 0;;) {
    auto rows = bars_of(trace, resolution);
    std::size_t count = 0;
    for (const auto& bars : rows) count += bars.size();
    if (count <= kMaxBars || resolution > trace.length / 4) return rows;
    resolution = std::max(4 * resolution, trace.length / (4 * std::int64_t{kMaxBars}) + 1);
  }
}

}  // namespace

std::string report_page(const Json& report, const Trace& trace) {
  Json rows = Json::array();
  const auto bars = few_enough_bars(trace);
  for (std::size_t row = 0; row < bars.size(); ++row) {
    Json list = Json::array();
    for (const auto& [first, end, count] : bars[row])
      list.push_back({first->start, end, first->kind, first->name, count});
    if (list.empty()) continue;
    rows.push_back({{"process", trace.processes[trace.rows[row].process]},
                    {"name", trace.rows[row].name},
                    {"bars", std::move(list)}});
  }
  const Json data{{"report", report},
                  {"savings", report.contains("saved") ? savings_text(report["saved"]) : ""},
                  {"names", trace.names},
                  {"rows", std::move(rows)}};
  constexpr std::string_view kSlot = "\"the data\"";
  std::string page(embedded::page_html);
  return page.replace(page.find(kSlot), kSlot.size(), as_script_data(data));
}

}  // namespace stoker::cli
