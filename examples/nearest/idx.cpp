#include "nearest/idx.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <string>

IdxRows read_idx(const std::filesystem::path& path) {
  constexpr std::size_t kMaxBytes = std::size_t{1} << 33U;
  constexpr std::size_t kChunkBytes = std::size_t{1} << 24U;
  const std::string name = path.string() + (std::filesystem::exists(path) ? "" : ".gz");
  const auto failure = [&](const std::string& cause) {
    return std::runtime_error("cannot read " + name + ": " + cause);
  };
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(name.c_str(), "rb"), gzclose);
  if (!file)
    throw failure("install the package dataset-fashion-mnist, or name a folder with --data");
  const auto read = [&](std::uint8_t* to, std::size_t bytes) {
    if (gzfread(to, 1, bytes, file.get()) != bytes)
      throw failure("it is damaged, or shorter than its header says");
  };

  std::array<std::uint8_t, 4> word{};
  read(word.data(), word.size());
  const int dimensions = word[3];
  if (word[0] != 0 || word[1] != 0 || word[2] != 8 || dimensions == 0)
    throw failure("it is not an IDX file of bytes");
  IdxRows rows;
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    read(word.data(), word.size());
    std::size_t size = 0;
    for (const std::uint8_t byte : word) size = size * 256 + byte;
    if (size == 0) throw failure("it is empty");
    if (dimension > 0 && size > kMaxBytes / (rows.count * rows.width))
      throw failure("its header claims over 8 GiB");
    (dimension == 0 ? rows.count : rows.width) *= size;
    if (dimension == 0) rows.count = size;
  }
  // Memory grows with the data that is really there, whatever the header claims.
  while (rows.bytes.size() < rows.count * rows.width) {
    const std::size_t done = rows.bytes.size();
    rows.bytes.resize(std::min(done + kChunkBytes, rows.count * rows.width));
    read(rows.bytes.data() + done, rows.bytes.size() - done);
  }
  // zlib checks the checksum only when it reaches the end.
  int status = Z_OK;
  const bool has_more = gzgetc(file.get()) != -1;
  gzerror(file.get(), &status);
  if (has_more || status != Z_OK) throw failure("it is damaged, or longer than its header says");
  return rows;
}
