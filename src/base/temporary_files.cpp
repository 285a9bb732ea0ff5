#include "base/temporary_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <ctime>
#include <fstream>
#include <optional>
#include <random>
#include <string>

#include "base/hash.hpp"

namespace stoker {

namespace fs = std::filesystem;

namespace {

// A name is TARGET.stoker-KERNEL-RANDOM.tmp, where the last two are hexadecimal.
constexpr std::string_view kMark = ".stoker-";
constexpr std::string_view kEnding = ".tmp";
constexpr std::size_t kDigits = 8;
constexpr std::size_t kSuffixBytes = kMark.size() + 2 * kDigits + 1 + kEnding.size();
constexpr std::size_t kMaxNameBytes = 255;

/// The same for all processes, in any container, that are sure to see each other's locks.
const std::string& this_kernel() {
  static const auto* const name = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    return new std::string(hash(boot).substr(0, kDigits));
  }();
  return *name;
}

/// Empty if this is not the name of a temporary file.
std::optional<std::string_view> kernel_in(std::string_view name) {
  if (name.size() < kSuffixBytes || !name.ends_with(kEnding)) return std::nullopt;
  const std::string_view suffix = name.substr(name.size() - kSuffixBytes);
  const std::string_view digits = suffix.substr(kMark.size(), 2 * kDigits + 1);
  if (!suffix.starts_with(kMark) || digits.find_first_not_of("0123456789abcdef-") != digits.npos)
    return std::nullopt;
  return digits.substr(0, kDigits);
}

void remove_if_abandoned(const fs::path& path, bool is_from_this_kernel) {
  constexpr std::time_t kDay = std::time_t{24} * 60 * 60;
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return;
  // Some network file systems show a lock only on the machine that took it. So a file from another
  // machine, or from before a restart, must also have lain untouched for a day.
  struct stat status {};
  if (::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      (is_from_this_kernel || std::time(nullptr) - status.st_mtime > kDay) &&
      ::flock(descriptor, LOCK_SH | LOCK_NB) == 0) {
    ::unlink(path.c_str());
  }
  ::close(descriptor);
}

}  // namespace

TemporaryFile create_temporary(const fs::path& target, mode_t mode) {
  const std::string start = target.filename().string().substr(0, kMaxNameBytes - kSuffixBytes);
  for (;;) {
    TemporaryFile file{
        target.parent_path() / fmt::format("{}{}{}-{:08x}{}", start, kMark, this_kernel(),
                                           std::random_device{}(), kEnding),
        -1};
    file.descriptor = ::open(file.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file.descriptor < 0) return file;
    // Where locks fail altogether, they fail for those who would remove the file too.
    while (::flock(file.descriptor, LOCK_EX) != 0 && errno == EINTR) {
    }
    // Another process may have taken it for abandoned in the moment before the lock.
    if (::access(file.path.c_str(), F_OK) == 0 || errno != ENOENT) return file;
    ::close(file.descriptor);
  }
}

void remove_abandoned_temporaries(const fs::path& folder) {
  // A run of writes to a crowded folder, such as the cache, spends at most 1% of its time here.
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t kCrowded = 256;
  thread_local std::size_t crowded_folder = 0;
  thread_local Clock::time_point next_look;
  const Clock::time_point start = Clock::now();
  if (fs::hash_value(folder) == crowded_folder && start < next_look) return;

  std::size_t count = 0;
  std::error_code error;
  for (fs::directory_iterator item(folder, error); !error && item != fs::directory_iterator();
       item.increment(error), ++count) {
    if (const auto kernel = kernel_in(item->path().native()))
      remove_if_abandoned(item->path(), *kernel == this_kernel());
  }
  if (count < kCrowded) return;
  crowded_folder = fs::hash_value(folder);
  next_look = start + 100 * (Clock::now() - start);
}

}  // namespace stoker
