#include <gtest/gtest.h>
#include <unistd.h>

#include "base/text.hpp"
#include "scoped_setting.hpp"

namespace stoker {
namespace {

TEST(Environment, AChangeLeavesTheTableThatOtherThreadsMayBeReading) {
  const auto entries_of = [](char** table) {
    std::vector<std::string> entries;
    for (; *table != nullptr; ++table) entries.emplace_back(*table);
    return entries;
  };
  const ScopedSetting longer("STOKER_TEST_NAME_TOO", "other");
  char** const table = environ;
  const std::vector<std::string> before = entries_of(table);
  {
    const ScopedSetting first("STOKER_TEST_NAME", "1");
    const ScopedSetting second("STOKER_TEST_NAME", "2");
    EXPECT_EQ(setting("STOKER_TEST_NAME"), "2");
    EXPECT_EQ(entries_of(environ).size(), before.size() + 1);
    EXPECT_EQ(entries_of(table), before);
  }
  EXPECT_EQ(entries_of(environ), before);
}

}  // namespace
}  // namespace stoker
