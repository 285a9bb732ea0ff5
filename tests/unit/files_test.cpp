#include "base/files.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <set>

#include "scratch_folder.hpp"
#include "stoker/error.hpp"

namespace stoker {
namespace {

class AtomicFiles : public testing::Test {
 protected:
  using Names = std::set<std::string>;

  [[nodiscard]] Names names() const {
    Names all;
    for (const auto& item : std::filesystem::directory_iterator(folder.path))
      all.insert(item.path().filename());
    return all;
  }

  const ScratchFolder folder;
};

TEST_F(AtomicFiles, TheNextWriterRemovesWhatAKilledOneLeft) {
  const pid_t child = ::fork();
  if (child == 0) {
    AtomicFile file(folder.path / "model");
    file.write("half");
    std::raise(SIGKILL);
  }
  ::waitpid(child, nullptr, 0);
  ASSERT_EQ(names().size(), 1U);
  write_atomically(folder.path / "other", "whole");
  EXPECT_EQ(names(), Names{"other"});
}

TEST_F(AtomicFiles, LiveWritersAndOtherFilesAreLeftAlone) {
  Names kept{"model.tmp", "model.20240101.tmp", "my.stoker-notes-of-the-week.tmp"};
  for (const std::string& name : kept) folder.write(name, "the user's");
  AtomicFile slow(folder.path / "model");
  slow.write("slow");
  write_atomically(folder.path / "model", "quick");
  slow.commit();
  EXPECT_EQ(read_file(folder.path / "model", 9), "slow");
  kept.insert("model");
  EXPECT_EQ(names(), kept);
}

TEST_F(AtomicFiles, WhatAnotherMachineLeftGoesAfterADay) {
  const std::string name = "model.stoker-00000000-12345678.tmp";
  folder.write(name, "half");
  write_atomically(folder.path / "model", "");
  EXPECT_EQ(names(), (Names{"model", name}));
  const auto now = std::filesystem::file_time_type::clock::now();
  std::filesystem::last_write_time(folder.path / name, now - std::chrono::hours(25));
  write_atomically(folder.path / "model", "");
  EXPECT_EQ(names(), Names{"model"});
}

TEST_F(AtomicFiles, WritersInOneFolderNeverRemoveEachOthersFiles) {
  const std::string longest_name(255, 'n');
  std::vector<std::future<void>> writers;
  for (int count = 0; count < 4; ++count) {
    writers.push_back(std::async(std::launch::async, [&] {
      for (int round = 0; round < 200; ++round) AtomicFile(folder.path / longest_name).commit();
    }));
  }
  for (auto& writer : writers) writer.get();
  EXPECT_EQ(names(), Names{longest_name});
}

TEST_F(AtomicFiles, OfSeveralNoneIsReplacedUnlessAllCanBeWritten) {
  const std::filesystem::path first = folder.path / "first";
  std::vector<FileContents> files{{first, {"new", " text"}}, {folder.path / "absent/second", {}}};
  write_atomically(first, "old");
  check_writable(first);
  check_writable(folder.path / "second");
  EXPECT_THROW(check_writable(files[1].path), Error);
  EXPECT_THROW(write_atomically(files), Error);
  EXPECT_EQ(names(), Names{"first"});
  EXPECT_EQ(read_file(first, 9), "old");

  files[1].path = folder.path / "second";
  write_atomically(files);
  EXPECT_EQ(names(), (Names{"first", "second"}));
  EXPECT_EQ(read_file(first, 9), "new text");
}

}  // namespace
}  // namespace stoker
