#include <sys/stat.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "compile/disk_cache.hpp"
#include "property.hpp"
#include "scratch_folder.hpp"

namespace stoker::compile {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  Cache() { EXPECT_TRUE(cache.writable()); }

  [[nodiscard]] fs::path file_of(const std::string& name) const {
    return folder.path / "deep/cache/builds" / (hash(name) + ".binary");
  }
  void store_aged(const std::string& name, int minutes_ago) {
    cache.store_binary(hash(name), std::string(3000, 'x'));
    fs::last_write_time(file_of(name),
                        fs::file_time_type::clock::now() - std::chrono::minutes(minutes_ago));
  }

  const ScratchFolder folder;
  DiskCache cache{folder.path / "deep/cache", 10'000};
};

TEST_F(Cache, AnEntryComesBackWholeUntilAnIncludeChanges) {
  folder.write("caf\xE9.h", "one");
  language::Signature kernel;
  kernel.name = "k";
  kernel.parameters = {{ParameterKind::local, "t", "local int* t", "int", 4}};
  kernel.passing = {{.alignment = 4}};
  kernel.required_group = {8, 4, 1};
  cache.store(hash("key"), {"binary", 3, {kernel}, {{folder.path / "caf\xE9.h", hash("one")}}});
  const Entry entry = cache.find(hash("key")).value();
  EXPECT_EQ(std::tie(entry.binary_hash, entry.index, entry.kernels[0].required_group),
            std::tuple("binary", 3U, kernel.required_group));
  EXPECT_EQ(entry.kernels[0].parameters[0].kind, ParameterKind::local);
  folder.write("caf\xE9.h", "two");
  EXPECT_FALSE(cache.find(hash("key")));
}

RC_GTEST_FIXTURE_PROP(Cache, NoDamageGetsThrough, (std::uint16_t place, bool truncate)) {
  cache.store_binary(hash("a"), "the binary");
  RC_ASSERT(cache.binary(hash("a")).value() == "the binary");
  std::string bytes = read_file(file_of("a"), 1000);
  const std::size_t at = place % bytes.size();
  bytes[at] ^= 1;
  std::ofstream(file_of("a")) << (truncate ? bytes.substr(0, at) : bytes);
  RC_ASSERT(!cache.binary(hash("a")).has_value());
}

TEST_F(Cache, EvictsTheLeastRecentlyUsed) {
  store_aged("old but used", 30);
  store_aged("old", 20);
  store_aged("newer", 10);
  EXPECT_TRUE(cache.binary(hash("old but used")));
  store_aged("newest", 0);
  EXPECT_FALSE(fs::exists(file_of("old")));
  for (const char* name : {"old but used", "newer", "newest"})
    EXPECT_TRUE(fs::exists(file_of(name))) << name;
}

TEST_F(Cache, ClearingRemovesOnlyItsOwnFiles) {
  store_aged("a", 0);
  const std::vector<std::string> others{"tuning/results", "builds/notes.binary",
                                        "builds/" + hash("b") + ".txt"};
  for (const std::string& name : others) folder.write("deep/cache/" + name, "mine");
  EXPECT_TRUE(cache.prune(0));
  EXPECT_EQ(cache.info().bytes, 0U);
  EXPECT_FALSE(fs::exists(file_of("a")));
  for (const std::string& name : others)
    EXPECT_TRUE(fs::exists(folder.path / "deep/cache" / name)) << name;
}

TEST_F(Cache, IsPrivateAndDistrustsWhatOthersCouldWrite) {
  store_aged("a", 0);
  EXPECT_EQ(fs::status(file_of("a").parent_path()).permissions(), fs::perms::owner_all);
  fs::permissions(file_of("a"), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(cache.binary(hash("a")));
}

}  // namespace
}  // namespace stoker::compile
