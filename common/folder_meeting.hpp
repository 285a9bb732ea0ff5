#pragma once

#include <filesystem>
#include <fstream>
#include <iterator>
#include <stoker/communicator.hpp>

/// A meeting whose table is a folder that every rank sees.
inline stoker::Meeting meeting_in(const std::filesystem::path& folder, std::size_t rank,
                                  std::size_t size) {
  const auto put = [=](const std::string& key, const std::string& bytes) {
    const auto draft = folder / ("draft-" + std::to_string(rank));
    std::ofstream(draft, std::ios::binary) << bytes;
    std::filesystem::rename(draft, folder / ("key-" + key));
  };
  const auto get = [=](const std::string& key) -> std::optional<std::string> {
    std::ifstream file(folder / ("key-" + key), std::ios::binary);
    if (!file) return std::nullopt;
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  return {.rank = rank, .size = size, .put = put, .get = get};
}
