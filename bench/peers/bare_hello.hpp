#pragma once

#include <array>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

constexpr std::size_t kCount = 10'000'001;
constexpr std::size_t kGroup = 256;
constexpr std::size_t kGroups = (kCount + kGroup - 1) / kGroup;
constexpr const char* kSymbol = "twice_k0";

/// The hidden argument of the binary that Stoker cached, with room for OpenCL's one offset.
struct Hidden {
  std::array<std::uint64_t, 6> sizes{kCount, 1, 1, kGroups, 1, 1};
  std::array<std::uint64_t, 6> first_group_and_item{};
  std::array<std::uint32_t, 4> piece{kCount, 1, 1, 1};
  std::uint64_t offset = 0;
};

inline std::string read_binary(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}
