#include "profile/trace_writer.hpp"

#include <fmt/compile.h>

#include <cerrno>
#include <cstring>
#include <stoker/error.hpp>

#include "byte_sizes.hpp"

namespace stoker::cli {

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

TraceWriter::TraceWriter(const std::filesystem::path& path, const Json& other_data)
    : path_(path), file_(path, std::ios::binary) {
  file_ << R"({"displayTimeUnit":"ns","otherData":)" << other_data.dump() << R"(,"traceEvents":[)";
}

void TraceWriter::begin_event() {
  if (pending_.size() > 256 * kKiB) {
    file_.write(pending_.data(), static_cast<std::streamsize>(pending_.size()));
    pending_.clear();
  }
  fmt::format_to(fmt::appender(pending_), FMT_COMPILE("{}\n{{\"pid\":{},"), is_first_ ? "" : ",",
                 pid_);
  is_first_ = false;
}

void TraceWriter::event(std::string_view members) {
  begin_event();
  pending_.append(members);
  pending_.push_back('}');
}

void TraceWriter::start_process(std::int64_t pid, std::string_view name) {
  pid_ = pid;
  event(fmt::format(R"("ph":"M","name":"process_name","args":{{"name":{}}})", json_string(name)));
}

void TraceWriter::name_row(std::int64_t row, std::string_view name) {
  event(fmt::format(R"("tid":{},"ph":"M","name":"thread_name","args":{{"name":{}}})", row,
                    json_string(name)));
}

void TraceWriter::span(std::int64_t row, std::string_view category, std::string_view name,
                       std::int64_t start, std::int64_t end, std::string_view arguments) {
  const std::int64_t length = end - start;
  begin_event();
  fmt::format_to(
      fmt::appender(pending_),
      FMT_COMPILE(
          R"("tid":{},"ph":"X","cat":"{}","name":{},"ts":{}.{:03},"dur":{}.{:03},"args":{{{}}}}})"),
      row, category, name, start / 1000, start % 1000, length / 1000, length % 1000, arguments);
}

void TraceWriter::finish() {
  file_.write(pending_.data(), static_cast<std::streamsize>(pending_.size())) << "\n]}\n";
  file_.close();
  if (!file_) throw Error(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

}  // namespace stoker::cli
