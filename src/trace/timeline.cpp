#include "trace/timeline.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/files.hpp"
#include "base/numbers.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "profile_records.hpp"
#include "stoker/error.hpp"
#include "stoker/placement.hpp"
#include "stoker/trace.hpp"
#include "trace/spool.hpp"

namespace stoker::trace {

const bool kEnabled =
    !setting("STOKER_TRACE").empty() || !setting(records::kRecordVariable).empty();

namespace {

/// `run.json` becomes `run.3.json` for rank 3 of a job with several.
std::filesystem::path path_for_this_rank() {
  std::filesystem::path path(setting("STOKER_TRACE"));
  if (const Rank rank = this_rank(); rank.size > 1)
    path.replace_extension(fmt::format(".{}{}", rank.rank, path.extension().string()));
  return path;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_object(Numbers numbers) {
  std::string members;
  for (const auto& [name, value] : numbers) {
    members += fmt::format("{}\"{}\":{}", members.empty() ? "" : ",", name, value);
  }
  return '{' + members + '}';
}

double microseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

class Writer {
 public:
  Writer() {
    if (!setting("STOKER_TRACE").empty()) file_.emplace(path_for_this_rank());
    if (const std::string_view folder = setting(records::kRecordVariable); !folder.empty()) {
      // The first line of this file is the process's name.
      const Rank rank = this_rank();
      spool_.emplace(folder, records::kTimelineFile);
      spool_->append(json_string(fmt::format(
                         "{}{}", program_invocation_short_name,
                         rank.launcher.empty() ? "" : fmt::format(" rank {}", rank.rank))) +
                     '\n');
    }
    pending_ = fmt::format(
        R"({{"displayTimeUnit":"ns","traceEvents":[{{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})",
        process_, json_string(program_invocation_short_name));
    process::at_exit(process::Stage::report, [this] { write(true); });
    process::watch();
  }

  /// `members` are those of one event, but for its process.
  void add(const std::string& members) {
    if (!process::drivers_usable()) return;
    std::unique_lock lock(mutex_);
    if (spool_) spool_->append(members + '\n');
    if (!file_) return;
    fmt::format_to(std::back_inserter(pending_), ",\n{{\"pid\":{},{}}}", process_, members);
    const bool full = pending_.size() > 256 * kKiB;
    lock.unlock();
    if (full) write(false);
  }

 private:
  void write(bool last) {
    const std::lock_guard lock(mutex_);
    if (!file_) return;
    try {
      file_->write(last ? pending_ + "\n]}\n" : pending_);
      pending_.clear();
      if (!last) return;
      file_->commit();
    } catch (const Error& error) {
      // The user asked for this file, but losing it must not end their run.
      fmt::print(stderr, "stoker: the timeline is lost: {}\n", error.what());
    }
    file_.reset();
  }

  const pid_t process_ = ::getpid();
  std::mutex mutex_;
  std::optional<AtomicFile> file_;
  std::optional<Spool> spool_;  ///< under `stoker profile`
  std::string pending_;
};

Writer& writer() {
  static auto* const writer = new Writer;
  return *writer;
}

}  // namespace

std::int64_t now() { return records::now(); }

void start() {
  if (kEnabled) writer();
}

Row thread_row() { return Row{::gettid()}; }

Row add_row(std::string_view name) {
  // Above every thread id, which Linux keeps to 22 bits.
  static std::atomic<std::int64_t> next{1 << 23};
  const std::int64_t row = next++;
  writer().add(fmt::format(R"("tid":{},"ph":"M","name":"thread_name","args":{{"name":{}}})", row,
                           json_string(name)));
  return Row{row};
}

void span(Row row, const char* category, std::string_view name, std::int64_t start,
          std::int64_t end, Numbers numbers) {
  writer().add(
      fmt::format(R"("tid":{},"ph":"X","cat":"{}","name":{},"ts":{:.3f},"dur":{:.3f},"args":{})",
                  static_cast<std::int64_t>(row), category, json_string(name), microseconds(start),
                  microseconds(end - start), json_object(numbers)));
}

void counter(std::string_view name, Numbers numbers) {
  writer().add(fmt::format(R"("ph":"C","name":{},"ts":{:.3f},"args":{})", json_string(name),
                           microseconds(now()), json_object(numbers)));
}

}  // namespace stoker::trace

namespace stoker {

Span::Span(std::string_view name) {
  if (!trace::kEnabled) return;
  trace::start();
  name_ = name;
  start_ = trace::now();
}

Span::~Span() {
  try {
    if (trace::kEnabled) trace::span(trace::thread_row(), "user", name_, start_, trace::now());
  } catch (...) {
    // Without memory for it, the span is lost.
  }
}

}  // namespace stoker
