#include "compile/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/fallback.hpp"
#include "base/hash.hpp"
#include "language/includes.hpp"

namespace stoker::compile {

namespace {

std::string identify(const backend::Description& description) {
  const DeviceInfo& info = description.info;
  return hash(fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}", to_string(info.backend), info.name, info.driver,
      description.compiler, info.sub_group_size, info.local_memory_bytes,
      fmt::join(description.target.features.extensions, " "), language::front_end_version()));
}

}  // namespace

Compiler::Compiler(backend::Context& its_context, const backend::Description& its_description,
                   std::string id, std::vector<std::string> its_worker_command)
    : context(its_context),
      description(its_description),
      device_id(std::move(id)),
      worker_command(std::move(its_worker_command)),
      identity_(identify(description)) {}

std::string Compiler::key(const Source& source, const BuildOptions& options) const {
  std::string text = fmt::format("{} {} {}", identity_, static_cast<int>(source.language),
                                 static_cast<int>(options.math));
  const auto add = [&](char role, std::string_view part) {
    text += fmt::format("{}{}:{}", role, part.size(), part);
  };
  add('t', source.text);
  // The name reaches messages and __FILE__.
  add('n', source.name);
  for (const auto& [name, value] : options.defines) {
    add('d', name);
    add('v', value);
  }
  if (language::looks_for_files(source, options)) {
    add('f', std::filesystem::absolute(source.name).parent_path().string());
    for (const auto& folder : options.include_dirs)
      add('i', std::filesystem::absolute(folder).string());
  }
  return hash(text);
}

std::shared_ptr<backend::Module> Compiler::load(const std::string& binary_hash,
                                                const DiskCache& cache) {
  std::unique_lock lock(mutex_);
  Loaded& loaded = loaded_[binary_hash];
  lock.unlock();
  const std::lock_guard loading(loaded.mutex);
  if (auto module = loaded.module.lock()) return module;
  const std::optional<std::string> binary = cache.binary(binary_hash);
  if (!binary) return nullptr;
  try {
    auto module = context.load(*binary);
    loaded.module = module;
    return module;
  } catch (const Error& error) {
    note_fallback("binary refused",
                  fmt::format("{} refuses a cached binary, so its source is built again: {}",
                              device_id, error.what()));
    return nullptr;
  }
}

}  // namespace stoker::compile
