#include "layer/log.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <string>

#include "base/text.hpp"
#include "placement/launcher.hpp"
#include "trace/spool.hpp"

namespace stoker::layer::log {
namespace {

using records::Kind;

template <class Record>
std::string_view bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

std::string process_name() {
  try {
    const Rank rank = placement::job_in(placement::own_environment()).rank;
    if (!rank.launcher.empty())
      return fmt::format("{} rank {}", program_invocation_short_name, rank.rank);
  } catch (const std::exception&) {
    // A launcher's variable that makes no sense only costs the track its rank.
  }
  return program_invocation_short_name;
}

struct File {
  explicit File(std::string_view folder) : spool(folder, records::kLayerFile) {
    write_text(Kind::process, 0, process_name());
  }

  void write_text(Kind kind, std::uint32_t id, std::string_view text) {
    const records::Text header{kind, id, static_cast<std::uint32_t>(text.size())};
    spool.append(std::string(bytes_of(header)).append(text));
  }

  std::uint32_t number_of(std::string_view name) {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    // A program that makes up names for hours must not grow the table. The numbers start again.
    constexpr std::size_t kMaxNames = 65536;
    if (names.size() == kMaxNames) names.clear();
    const auto number = static_cast<std::uint32_t>(names.size());
    names.emplace(name, number);
    write_text(Kind::name, number, name);
    return number;
  }

  trace::Spool spool;
  std::map<std::string, std::uint32_t, std::less<>> names;
  std::uint32_t queues = 0;
  std::uint64_t commands = 0;
};

std::mutex mutex;
File* current = nullptr;
thread_local std::int32_t thread = 0;

/// Call with the mutex held.
File& file() {
  static const auto* const folder = new std::string(setting(records::kRecordVariable));
  if (current == nullptr) current = new File(*folder);
  if (thread == 0) thread = ::gettid();
  return *current;
}

}  // namespace

void open() {
  ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                   [] {
                     current = nullptr;
                     thread = 0;
                     mutex.unlock();
                   });
  const std::lock_guard lock(mutex);
  file();
}

std::uint32_t add_queue(std::string_view device) {
  const std::lock_guard lock(mutex);
  const std::uint32_t queue = ++file().queues;
  file().write_text(Kind::queue, queue, device);
  return queue;
}

void call(Category category, std::string_view name, std::int64_t start, std::int64_t bytes) {
  records::Call record{.category = category, .start = start, .end = now(), .bytes = bytes};
  const std::lock_guard lock(mutex);
  record.name = file().number_of(name);
  record.thread = thread;
  current->spool.append(bytes_of(record));
}

std::uint64_t submitted(records::Submitted command, std::string_view name) {
  const std::lock_guard lock(mutex);
  command.name = file().number_of(name);
  command.thread = thread;
  command.id = ++current->commands;
  current->spool.append(bytes_of(command));
  return command.id;
}

void ran(const records::Ran& command) {
  const std::lock_guard lock(mutex);
  file().spool.append(bytes_of(command));
}

}  // namespace stoker::layer::log
