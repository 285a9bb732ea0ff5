// The main function of the suites that need the device which STOKER_DEVICE names.

#include <gtest/gtest.h>

#include <cstdio>
#include <stoker/stoker.hpp>

#include "skipping.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  try {
    const stoker::Device device = stoker::Device::select();
    std::printf("On %s (%s)\n", device.info().name.c_str(), device.id().c_str());
  } catch (const stoker::InvalidArgument& error) {
    const char* name = std::getenv("STOKER_DEVICE");
    const std::string_view wanted = name == nullptr ? "" : name;
    return skip(error.what(), wanted.starts_with("cuda") || wanted.ends_with("gpu"));
  }
  return RUN_ALL_TESTS();
}
