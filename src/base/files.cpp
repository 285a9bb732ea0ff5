#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <list>
#include <memory>
#include <system_error>

#include "base/temporary_files.hpp"
#include "stoker/error.hpp"

namespace stoker {

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const auto failure = [&](const std::string& cause) {
    return Error(fmt::format("cannot read {}: {}", path.string(), cause));
  };
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) throw failure(std::generic_category().message(errno));

  std::string bytes;
  std::array<char, 65536> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    if (bytes.size() + count > max_bytes) {
      throw failure(fmt::format("it is larger than the limit of {} bytes", max_bytes));
    }
    bytes.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw failure(std::generic_category().message(errno));
  return bytes;
}

AtomicFile::AtomicFile(const std::filesystem::path& path, mode_t mode) : name_(path) {
  // A rename would replace a link, or a device such as /dev/null, instead of writing through it.
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) fail(error.value());
  struct stat existing {};
  const bool exists = ::stat(target_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = ::open(target_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    remove_abandoned_temporaries(target_.parent_path());
    TemporaryFile file = create_temporary(target_, exists ? existing.st_mode & 0777U : mode);
    if (file.descriptor < 0) fail(errno);
    descriptor_ = file.descriptor;
    temporary_ = std::move(file.path);
  }
  if (descriptor_ < 0) fail(errno);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  ::close(descriptor_);
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(errno);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::sync() {
  if (!temporary_.empty() && ::fsync(descriptor_) != 0) fail(errno);
}

void AtomicFile::commit() {
  if (!temporary_.empty() && ::rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_.clear();
}

void AtomicFile::fail(int error) const {
  throw Error(
      fmt::format("cannot write {}: {}", name_.string(), std::generic_category().message(error)));
}

void write_atomically(const std::filesystem::path& path, std::string_view bytes) {
  write_atomically(std::array{FileContents{path, {bytes}}});
}

void write_atomically(std::span<const FileContents> files) {
  std::list<AtomicFile> written;
  for (const FileContents& contents : files) {
    AtomicFile& file = written.emplace_back(contents.path);
    for (const std::string_view part : contents.parts) file.write(part);
    file.sync();
  }
  for (AtomicFile& file : written) file.commit();
}

void check_writable(const std::filesystem::path& path) {
  // Opening a pipe would wait for its reader, and closing it would end that reader's input.
  if (std::error_code absent; std::filesystem::is_other(path, absent)) return;
  const AtomicFile never_committed(path);
}

}  // namespace stoker
