#include "data/file_bytes.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <stoker/error.hpp>
#include <system_error>

namespace stoker::boost {

FileBytes::FileBytes(const std::filesystem::path& path) {
  const auto failure = [&](std::string_view cause) {
    return Error(fmt::format("cannot read {}: {}", path.string(), cause));
  };
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw failure(std::generic_category().message(errno));
  const std::shared_ptr<gzFile_s> file(::gzdopen(descriptor, "rb"), ::gzclose);
  struct stat status {};
  if (::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
      ::gzdirect(file.get()) != 0) {
    size_ = static_cast<std::size_t>(status.st_size);
    void* start = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED) throw failure(std::generic_category().message(errno));
    mapped_.reset(static_cast<char*>(start),
                  [size = size_](char* bytes) { ::munmap(bytes, size); });
    return;
  }

  const auto most =
      static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)) / 4;
  constexpr int kStep = 1 << 20;
  for (int count = kStep; count == kStep;) {
    const std::size_t before = read_.size();
    if (before > most)
      throw failure("it fills a quarter of the memory; give it as a plain file, unzipped");
    read_.resize(before + kStep);
    count = ::gzread(file.get(), read_.data() + before, kStep);
    read_.resize(before + std::max(count, 0));
  }
  int code = Z_OK;
  const std::string_view message = ::gzerror(file.get(), &code);
  if (code != Z_OK) throw failure(message.substr(message.find(": ") + 2));
}

}  // namespace stoker::boost
