#include "trace/spool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/numbers.hpp"
#include "profile_records.hpp"

namespace stoker::trace {

Spool::Spool(std::string_view folder, std::string_view extension) {
  path_ = fmt::format("{}/{}.{}.{}.XXXXXX{}", folder, records::host_name(), ::getpid(),
                      records::steady_clock_origin(), extension);
  const int descriptor = ::mkostemps(path_.data(), static_cast<int>(extension.size()), O_CLOEXEC);
  // A process that outlives the profiled program finds the folder gone, and stays quiet.
  if (descriptor < 0) error_ = errno;
  if (descriptor >= 0) ::close(descriptor);
}

Spool::~Spool() {
  if (!window_.empty()) ::munmap(window_.data(), window_.size());
}

int Spool::move_window(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  const std::size_t start = size_ / page * page;
  const std::size_t length = round_up(bytes + page + std::clamp(size_, 16 * kKiB, kMiB), page);
  // Passing this limit would raise a signal in the program.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && start + length > limit.rlim_cur)
    return EFBIG;
  const int descriptor = ::open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return errno;
  // So would a store to a page for which the disk has no room.
  int error = ::posix_fallocate(descriptor, static_cast<off_t>(start), static_cast<off_t>(length));
  if (error == 0) {
    void* mapped = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                          descriptor, static_cast<off_t>(start));
    if (mapped == MAP_FAILED) {
      error = errno;
    } else {
      if (!window_.empty()) ::munmap(window_.data(), window_.size());
      window_ = {static_cast<char*>(mapped), length};
      window_start_ = start;
    }
  }
  ::close(descriptor);
  return error;
}

char* Spool::claim(std::size_t bytes) {
  if (error_ == 0 && size_ + bytes > window_start_ + window_.size()) {
    error_ = move_window(bytes);
    if (error_ != 0 && error_ != ENOENT) {
      std::fprintf(stderr, "stoker: the rest of this process is not recorded: %s: %s\n",
                   path_.c_str(), std::strerror(error_));
    }
  }
  if (error_ != 0) return nullptr;
  size_ += bytes;
  return window_.data() + (size_ - bytes - window_start_);
}

void Spool::append(std::string_view record) {
  char* const to = claim(record.size());
  if (to == nullptr) return;
  std::memcpy(to + 1, record.data() + 1, record.size() - 1);
  std::atomic_ref(*to).store(record[0], std::memory_order_release);
}

}  // namespace stoker::trace
