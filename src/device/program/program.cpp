#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/fallback.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "compile/scheduler.hpp"
#include "device/discovery/device_name.hpp"
#include "device/discovery/registry.hpp"
#include "device/program/program_state.hpp"
#include "tune/fingerprint.hpp"

namespace stoker {
namespace detail {
namespace {

std::vector<std::string> names_of(const std::vector<language::Signature>& kernels) {
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const auto& kernel : kernels) names.push_back(kernel.name);
  return names;
}

std::string opencl_alternative(const DeviceInfo& gpu) {
  for (const DeviceState* device : load_backend(Backend::opencl).devices) {
    if (same_hardware(device->info, gpu))
      return fmt::format("The same GPU runs it as {}.", device->id);
  }
  return "Install this GPU's OpenCL driver, and select it as opencl:gpu.";
}

/// Whether a new request may share an earlier one's program.
bool is_current(const compile::Job& job) {
  return !job.done ||
         (!job.error && job.built.dependencies && language::unchanged(*job.built.dependencies));
}

void report_slow_build(const compile::Job& job) {
  const compile::Built& built = job.built;
  const bool is_uncached = job.cache && !built.dependencies;
  if (built.why_as_written.empty() && !is_uncached) return;
  const char* uncached =
      "is built again by each process, as the files that it includes are not known";
  const std::string topic = "build of " + hash(job.source.text);
  if (built.why_as_written.empty())
    return report_fallback(topic, fmt::format("{} {}", job.source.name, uncached));
  report_fallback(
      topic, fmt::format("{} is compiled as written, so its groups are not tuned and its kernels "
                         "may run many times slower{}{}. The cause: {}",
                         job.source.name, is_uncached ? ", and it " : "",
                         is_uncached ? uncached : "", built.why_as_written));
}

/// A handle may die after the drivers have, and must then leave their objects alone.
void destroy(ProgramState* program) {
  if (process::drivers_usable()) delete program;
}

void submit(const compile::Compiler& compiler, std::span<const compile::JobPointer> jobs,
            bool caller_waits) {
  auto& scheduler = compile::Scheduler::instance();
  if (compiler.description.compiles_in_background) return scheduler.submit(jobs, caller_waits);
  for (const compile::JobPointer& job : jobs) {
    scheduler.submit({&job, 1}, true);
    scheduler.wait(job);
  }
}

std::vector<Program> start_builds(DeviceState& device, std::vector<Source> sources,
                                  const BuildOptions& options, bool caller_waits) {
  constexpr std::size_t kRecentPrograms = 256;
  OpenDevice& open = device.open();
  process::watch();
  language::check_defines(options);
  std::error_code folder_is_gone;
  const std::filesystem::path folder = std::filesystem::current_path(folder_is_gone);
  std::vector<Program> programs;
  std::vector<compile::JobPointer> jobs;
  std::vector<std::shared_ptr<ProgramState>> evicted;
  const std::lock_guard lock(open.programs_mutex);
  for (Source& source : sources) {
    std::string key = open.compiler.key(source, options);
    std::shared_ptr<ProgramState> program = open.programs[key].lock();
    if (!program || !is_current(*program->job)) {
      jobs.push_back(
          std::make_shared<compile::Job>(open.compiler, std::move(source), options, key));
      program.reset(new ProgramState(device, jobs.back(), folder), destroy);
      open.programs[key] = program;
      open.recent_programs.push_back(program);
    }
    programs.push_back(Access::make<Program>(std::move(program)));
  }
  for (; open.recent_programs.size() > kRecentPrograms; open.recent_programs.pop_front()) {
    evicted.push_back(std::move(open.recent_programs.front()));
  }
  if (!evicted.empty())
    std::erase_if(open.programs, [](const auto& known) { return known.second.expired(); });
  submit(open.compiler, jobs, caller_waits);
  return programs;
}

}  // namespace

const compile::Built& ProgramState::built() const {
  process::require_drivers();
  compile::Scheduler::instance().wait(job);
  if (job->error) std::rethrow_exception(job->error);
  report_slow_build(*job);
  raise_noted_fallback();
  return job->built;
}

const std::string& ProgramState::fingerprint() {
  std::call_once(fingerprint_once_, [&] {
    fingerprint_ = tune::fingerprint(job->source, job->options,
                                     job->built.dependencies.value_or(language::Dependencies{}));
  });
  return fingerprint_;
}

std::shared_ptr<KernelState> ProgramState::kernel(std::string_view name) {
  const std::lock_guard lock(mutex_);
  auto found = kernels_.find(name);
  if (found == kernels_.end())
    found = kernels_.try_emplace(std::string(name), *this, std::string(name)).first;
  return {shared_from_this(), &found->second};
}

void KernelState::resolve_slowly() {
  const compile::Built& built = program.built();
  const std::lock_guard lock(mutex_);
  if (ready_) return;
  const auto signature = std::find_if(built.kernels.begin(), built.kernels.end(),
                                      [&](const auto& kernel) { return kernel.name == name; });
  if (signature == built.kernels.end()) {
    const std::string others =
        built.kernels.empty()
            ? "it has no kernels"
            : fmt::format("its kernels are: {}", fmt::join(names_of(built.kernels), ", "));
    throw InvalidArgument(
        fmt::format("there is no kernel '{}' in {}; {}", name, program.job->source.name, others));
  }
  const DeviceState& device = program.device;
  if (!signature->refusal.empty()) {
    throw BuildError(fmt::format("kernel {} cannot run on {}: {}. {}", name, device.id,
                                 signature->refusal,
                                 signature->as_written ? "" : opencl_alternative(device.info)));
  }
  const std::string symbol = signature->as_written ? name : language::symbol(name, built.index);
  resolved_ = std::make_unique<ResolvedKernel>(
      *signature, built.module->kernel(symbol, signature->parameters.size()), device.info,
      tune::key_for(device.info, "group", name, program.fingerprint()));
  ready_.store(true, std::memory_order_release);
}

std::string describe(const language::Signature& signature) {
  std::vector<std::string> declarations;
  for (const Parameter& parameter : signature.parameters)
    declarations.push_back(parameter.declaration);
  return fmt::format("{}({})", signature.name, fmt::join(declarations, ", "));
}

}  // namespace detail

Source Source::from_file(const std::filesystem::path& path) {
  return {read_file(path, language::kMaxSourceBytes), path.string(),
          path.extension() == ".cu" ? Language::cuda : Language::portable};
}

Kernel Device::kernel(std::string_view source, std::string_view name,
                      const BuildOptions& options) const {
  const Program program =
      detail::start_builds(*state_, {{std::string(source)}}, options, true).front();
  program.wait();
  return program.kernel(name);
}

Program Device::build(Source source, const BuildOptions& options) const {
  return detail::start_builds(*state_, {std::move(source)}, options, false).front();
}

std::vector<Program> Device::build_all(std::vector<Source> sources,
                                       const BuildOptions& options) const {
  return detail::start_builds(*state_, std::move(sources), options, false);
}

bool Program::ready() const {
  process::require_drivers();
  return state_->job->done;
}

void Program::wait() const { static_cast<void>(state_->built()); }

Kernel Program::kernel(std::string_view name) const {
  const bool built = ready();
  auto kernel = state_->kernel(name);
  if (built) kernel->resolve();
  return detail::Access::make<Kernel>(std::move(kernel));
}

std::vector<std::string> Program::kernel_names() const {
  return detail::names_of(state_->built().kernels);
}

bool Program::from_cache() const { return state_->built().from_cache; }

const std::string& Kernel::name() const { return state_->name; }

const std::vector<Parameter>& Kernel::parameters() const {
  return state_->resolve().signature.parameters;
}

std::string Kernel::signature() const { return detail::describe(state_->resolve().signature); }

bool Kernel::depends_on_groups() const { return state_->resolve().signature.depends_on_groups; }

std::size_t Kernel::max_group_size() const {
  return state_->resolve().kernel->limits.max_group_size;
}

}  // namespace stoker
