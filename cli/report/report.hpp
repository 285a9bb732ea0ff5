#pragma once

#include <string>

#include "json.hpp"
#include "report/trace_file.hpp"

namespace stoker::cli {

struct ReportOptions {
  std::string trace;
  std::string html;
};

/// `stoker report`.
void report_on_trace(const ReportOptions& options, bool as_json);

/// The document that `--json` prints. The text and the page show the same one.
Json report_of(const Trace& trace);

/// One screen.
std::string report_text(const Json& report);
/// The lines on `--accelerate`.
std::string savings_text(const Json& saved);

/// One file that needs no other.
std::string report_page(const Json& report, const Trace& trace);

}  // namespace stoker::cli
