#pragma once

#include <gtest/gtest.h>

#include "base/cache_folder.hpp"
#include "scratch_folder.hpp"
#include "tune/store.hpp"

/// Gives a test an empty store of tuning results.
class OwnStore : public testing::Test {
 protected:
  void SetUp() override {
    stoker::set_cache_folder(folder.path);
    stoker::set_tuning(stoker::TuningMode::on);
  }
  void TearDown() override { stoker::set_cache_folder({}); }

  const ScratchFolder folder;
};
