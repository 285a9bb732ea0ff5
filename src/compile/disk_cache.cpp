#include "compile/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <map>
#include <mutex>
#include <system_error>

#include "base/fallback.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "compile/entry_format.hpp"

namespace stoker::compile {

namespace fs = std::filesystem;

namespace {

/// A file is this line, the hash of its payload, and the payload.
constexpr std::string_view kFormat = "stoker build 1\n";
constexpr std::size_t kHashDigits = 32;

struct File {
  fs::path path;
  std::size_t bytes;
  fs::file_time_type used;
  bool is_entry;
  bool is_unfinished;
};

/// Only the files that Stoker names: HASH.entry, HASH.binary, and their temporaries.
std::vector<File> list(const fs::path& folder) {
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator item(folder, error); !error && item != fs::directory_iterator();
       item.increment(error)) {
    const std::string name = item->path().filename().string();
    const std::vector<std::string_view> parts = split(name, '.');
    const bool unfinished = parts.size() == 4 && parts[3] == "tmp";
    if (name.find_first_not_of("0123456789abcdef") != kHashDigits ||
        (parts.size() != 2 && !unfinished) || !one_of(parts[1], {"entry", "binary"})) {
      continue;
    }
    std::error_code gone;
    const std::size_t bytes = item->file_size(gone);
    if (!gone) {
      files.push_back({item->path(), bytes, item->last_write_time(gone),
                       parts[1] == "entry" && !unfinished, unfinished});
    }
  }
  return files;
}

/// A binary is code that this process will run, so nobody else may have been able to write it.
bool is_trusted(const struct stat& status) {
  return S_ISREG(status.st_mode) && (status.st_uid == ::geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::nullopt_t note_unreadable(std::string_view cause) {
  note_fallback("cache unreadable",
                fmt::format("a cached build cannot be used, and is built again: {}", cause));
  return std::nullopt;
}

void note_unwritable(std::string_view cause) {
  note_fallback("cache unwritable",
                fmt::format("builds are not cached, so each process repeats them: {}. "
                            "STOKER_CACHE_DIR names another folder",
                            cause));
}

/// Closing any descriptor of a file drops all the process's locks on it, so these stay open.
int lock_descriptor(const fs::path& path) {
  static std::mutex mutex;
  static auto* const descriptors = new std::map<fs::path, int>;
  const std::lock_guard lock(mutex);
  const auto [found, added] = descriptors->try_emplace(path, -1);
  if (added) found->second = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  return found->second;
}

}  // namespace

DiskCache::DiskCache(const fs::path& directory, std::size_t limit_bytes)
    : folder_(directory / "builds"), limit_bytes_(limit_bytes), unchecked_bytes_(limit_bytes) {}

std::optional<std::string> DiskCache::read(const std::string& name) const {
  const fs::path path = folder_ / name;
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  if (!is_trusted(status))
    return note_unreadable(fmt::format("another user could have written {}", path.string()));
  std::string bytes;
  try {
    bytes = read_file(path, 4 * kGiB);
  } catch (const Error& error) {
    // Another process may just have evicted it.
    return ::stat(path.c_str(), &status) == 0 ? note_unreadable(error.what()) : std::nullopt;
  }
  const std::size_t start = kFormat.size() + kHashDigits;
  if (!bytes.starts_with(kFormat) || bytes.size() < start ||
      bytes.compare(kFormat.size(), kHashDigits, hash(std::string_view(bytes).substr(start))) !=
          0) {
    return note_unreadable(fmt::format("{} is damaged", path.string()));
  }
  // The time of the last change serves as the time of the last use.
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return bytes.erase(0, start);
}

void DiskCache::write(const std::string& name, std::string_view payload) {
  try {
    std::error_code absent;
    fs::remove(folder_ / name, absent);
    AtomicFile file(folder_ / name, 0600);
    file.write(std::string(kFormat) + hash(payload));
    file.write(payload);
    file.commit();
  } catch (const Error& error) {
    return note_unwritable(error.what());
  }
  // Listing the folder is slow, so it is done for a process's first file and then now and again.
  unchecked_bytes_ += payload.size();
  if (unchecked_bytes_ > limit_bytes_ / 32) {
    unchecked_bytes_ = 0;
    prune(limit_bytes_);
  }
}

std::optional<Entry> DiskCache::find(const std::string& key) const {
  const auto bytes = read(key + ".entry");
  auto entry = bytes ? decode(*bytes) : std::nullopt;
  try {
    if (entry && language::unchanged(entry->dependencies)) return entry;
  } catch (const Error&) {
    // The build reports the include that cannot be read.
  }
  return std::nullopt;
}

std::optional<std::string> DiskCache::binary(const std::string& hash) const {
  return read(hash + ".binary");
}

void DiskCache::store_binary(const std::string& hash, std::string_view binary) {
  write(hash + ".binary", binary);
}

void DiskCache::store(const std::string& key, const Entry& entry) {
  write(key + ".entry", encode(entry));
}

bool DiskCache::writable() const {
  std::error_code error;
  fs::create_directories(folder_.parent_path(), error);
  ::mkdir(folder_.c_str(), 0700);
  if (::access(folder_.c_str(), W_OK | X_OK) == 0) return true;
  if (!error) error.assign(errno, std::generic_category());
  note_unwritable(fmt::format("cannot write in {}: {}", folder_.string(), error.message()));
  return false;
}

/// Each key has one byte of a single file, so that any number of claims take one descriptor.
bool DiskCache::lock(const std::string& key, short type) const {
  struct flock byte {};
  byte.l_type = type;
  byte.l_start = static_cast<off_t>(std::stoull(key.substr(0, 15), nullptr, 16));
  byte.l_len = 1;
  return ::fcntl(lock_descriptor(folder_ / "claims"), F_SETLK, &byte) == 0 ||
         (errno != EAGAIN && errno != EACCES);
}

bool DiskCache::claim(const std::string& key) const { return !writable() || lock(key, F_WRLCK); }

void DiskCache::release(const std::string& key) const { static_cast<void>(lock(key, F_UNLCK)); }

CacheInfo DiskCache::info() const {
  CacheInfo info{.directory = folder_.parent_path(), .limit_bytes = limit_bytes_};
  for (const File& file : list(folder_)) {
    info.bytes += file.bytes;
    info.programs += file.is_entry ? 1 : 0;
  }
  return info;
}

bool DiskCache::prune(std::size_t bytes) const {
  std::vector<File> files = list(folder_);
  std::sort(files.begin(), files.end(),
            [](const File& a, const File& b) { return a.used > b.used; });
  const auto abandoned_before = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::size_t total = 0;
  bool removed_all = true;
  for (const File& file : files) {
    total += file.bytes;
    if (total <= bytes && bytes != 0 && !(file.is_unfinished && file.used < abandoned_before))
      continue;
    std::error_code error;
    fs::remove(file.path, error);
    removed_all &= !error;
  }
  return removed_all;
}

}  // namespace stoker::compile
