// Stands in for libFuzzer's main: gives a fuzz target every file in a folder, once.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <set>
#include <vector>

#include "input.hpp"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " FOLDER\n";
    return 2;
  }
  try {
    const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(argv[1]), {});
    for (const std::filesystem::path& path : paths) {
      std::cerr << path.string() << '\n';
      std::ifstream file(path, std::ios::binary);
      const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
      LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    }
    if (!paths.empty()) return 0;
    std::cerr << argv[1] << " holds no inputs\n";
  } catch (const std::exception& error) {
    std::cerr << "an exception escaped: " << error.what() << '\n';
  }
  return 1;
}
