#include "stoker/detail/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <list>
#include <mutex>
#include <string>
#include <vector>

namespace stoker::detail {

void set_variable(std::string_view name, std::optional<std::string_view> value) {
  struct Table {
    std::string new_entry;
    std::vector<char*> entries{};
  };
  static std::mutex mutex;
  static auto* const tables = new std::list<Table>;

  const std::lock_guard lock(mutex);
  const std::string prefix = fmt::format("{}=", name);
  Table& table = tables->emplace_back(Table{prefix + std::string(value.value_or(""))});
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(prefix)) table.entries.push_back(*entry);
  }
  if (value) table.entries.push_back(table.new_entry.data());
  table.entries.push_back(nullptr);
  std::atomic_ref(environ).store(table.entries.data(), std::memory_order_release);
}

}  // namespace stoker::detail
