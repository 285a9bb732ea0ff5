#include "profile/process_files.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <tuple>

#include "text.hpp"

namespace stoker::cli {

std::vector<ProcessFile> process_files(const std::filesystem::path& folder,
                                       std::string_view extension) {
  std::vector<ProcessFile> files;
  for (const auto& item : std::filesystem::directory_iterator(folder)) {
    if (item.path().extension() != extension) continue;
    const std::string name = item.path().filename();
    const std::vector<std::string_view> parts = split(name, '.');
    ProcessFile& file = files.emplace_back();
    file.path = item.path();
    file.pid = std::stoll(std::string(parts.at(1)));
    if (parts[0] == records::host_name()) continue;
    file.other_host = parts[0];
    file.shift = std::stoll(std::string(parts.at(2))) - records::steady_clock_origin();
  }
  std::ranges::sort(files, {},
                    [](const ProcessFile& it) { return std::tie(it.other_host, it.pid); });
  return files;
}

records::Savings total_savings(const std::filesystem::path& folder) {
  using Counters = std::array<std::int64_t, sizeof(records::Savings) / sizeof(std::int64_t)>;
  Counters total{};
  for (const ProcessFile& file : process_files(folder, records::kSavingsFile)) {
    Counters one{};
    std::ifstream(file.path, std::ios::binary).read(reinterpret_cast<char*>(&one), sizeof one);
    std::ranges::transform(total, one, total.begin(), std::plus());
  }
  return std::bit_cast<records::Savings>(total);
}

}  // namespace stoker::cli
