#include "layer/stored_builds.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/cache_folder.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "compile/disk_cache.hpp"
#include "layer/build_inputs.hpp"

namespace stoker::layer {
namespace {

/// Part of every key. A payload is fields, each its length, a space and its bytes: the build's
/// nanoseconds, and then a binary and a log for each device.
constexpr std::string_view kFormat = "stoker layer build 1";

compile::DiskCache& cache() {
  static auto* const cache =
      new compile::DiskCache(cache_folder(), BuildSettings{}.cache_limit_bytes);
  return *cache;
}

std::string field(std::string_view bytes) {
  return (std::to_string(bytes.size()) + ' ').append(bytes);
}

std::optional<std::vector<std::string>> fields_of(std::string_view payload) {
  std::vector<std::string> fields;
  while (!payload.empty()) {
    const std::size_t space = payload.find(' ');
    const auto bytes = parse_number<std::size_t>(payload.substr(0, space));
    if (space == std::string_view::npos || !bytes || *bytes >= payload.size() - space)
      return std::nullopt;
    fields.emplace_back(payload.substr(space + 1, *bytes));
    payload.remove_prefix(space + 1 + *bytes);
  }
  return fields;
}

/// The variables through which drivers take further options, or another compiler.
std::set<std::string_view> driver_settings() {
  constexpr std::array kPrefixes{"POCL_",     "AMD_OCL_",    "GPU_",          "HSA_",    "IGC_",
                                 "NEO",       "Override",    "CL_CONFIG_",    "CLOVER_", "RUSTICL_",
                                 "OCLGRIND_", "CUDA_FORCE_", "OPENCL_LAYERS="};
  std::set<std::string_view> settings;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (one_of(text.substr(0, text.find('=')),
               {"POCL_CACHE_DIR", "POCL_KERNEL_CACHE", "POCL_MAX_PTHREAD_COUNT"})) {
      continue;
    }
    if (std::ranges::any_of(kPrefixes, [&](const char* it) { return text.starts_with(it); }))
      settings.insert(text);
  }
  return settings;
}

/// Whether a variable sends the compiler to files that the options do not name.
bool has_hidden_includes(const std::set<std::string_view>& settings) {
  return !setting("CPATH").empty() || !setting("C_INCLUDE_PATH").empty() ||
         std::ranges::any_of(settings, [](std::string_view text) {
           const std::string_view value = text.substr(text.find('=') + 1);
           return value.starts_with("-I") || value.starts_with("-i") ||
                  value.find(" -I") != std::string_view::npos ||
                  value.find(" -i") != std::string_view::npos;
         });
}

}  // namespace

std::optional<std::string> build_key(const Dispatch& driver, cl_program program,
                                     const std::vector<cl_device_id>& devices,
                                     const std::string& options) {
  const std::string source = query_text(driver.clGetProgramInfo, program, CL_PROGRAM_SOURCE);
  const auto inputs = source.empty() ? std::nullopt : hash_build_inputs(source, options);
  if (!inputs) return std::nullopt;
  const auto settings = driver_settings();
  if (source.find("include") != std::string::npos && has_hidden_includes(settings))
    return std::nullopt;

  std::string facts = field(kFormat) + *inputs;
  for (const std::string_view text : settings) facts += field(text);
  for (cl_device_id device : devices) {
    for (const cl_device_info key :
         {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION, CL_DEVICE_EXTENSIONS}) {
      facts += field(query_text(driver.clGetDeviceInfo, device, key));
    }
    auto* platform = query<cl_platform_id>(driver.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    facts += field(query_text(driver.clGetPlatformInfo, platform, CL_PLATFORM_VERSION));
  }
  return hash(facts);
}

std::optional<StoredBuild> find_build(const std::string& key) {
  const auto entry = cache().find(key);
  const auto payload = entry ? cache().binary(entry->binary_hash) : std::nullopt;
  auto fields = payload ? fields_of(*payload) : std::nullopt;
  if (!fields || fields->size() % 2 == 0) return std::nullopt;
  StoredBuild build;
  build.nanoseconds = parse_number<std::int64_t>(fields->front()).value_or(0);
  for (std::size_t at = 1; at < fields->size(); at += 2) {
    build.binaries.push_back(std::move((*fields)[at]));
    build.logs.push_back(std::move((*fields)[at + 1]));
  }
  return build;
}

bool store_build(const Dispatch& driver, cl_program program,
                 const std::vector<cl_device_id>& devices, const std::string& key,
                 std::int64_t nanoseconds) {
  if (!cache().writable()) return false;
  std::vector<std::size_t> sizes(devices.size());
  if (driver.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof(std::size_t),
                              sizes.data(), nullptr) != CL_SUCCESS ||
      std::ranges::count(sizes, 0) != 0) {
    return false;
  }
  std::vector<std::string> binaries(sizes.size());
  std::vector<char*> places;
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    binaries[at].resize(sizes[at]);
    places.push_back(binaries[at].data());
  }
  if (driver.clGetProgramInfo(program, CL_PROGRAM_BINARIES, places.size() * sizeof(char*),
                              places.data(), nullptr) != CL_SUCCESS) {
    return false;
  }
  std::string payload = field(std::to_string(nanoseconds));
  for (std::size_t at = 0; at < devices.size(); ++at) {
    payload += field(binaries[at]) + field(query_text(driver.clGetProgramBuildInfo, program,
                                                      devices[at], CL_PROGRAM_BUILD_LOG));
  }
  compile::Entry entry;
  entry.binary_hash = hash(payload);
  cache().store_binary(entry.binary_hash, payload);
  cache().store(key, entry);
  return true;
}

}  // namespace stoker::layer
