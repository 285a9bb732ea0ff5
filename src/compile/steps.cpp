#include "compile/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fallback.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "trace/timeline.hpp"

namespace stoker::compile {
namespace {

using Finish = std::function<void(Job&)>;

class TracedStep {
 public:
  TracedStep(const char* verb, std::span<const JobPointer> jobs)
      : TracedStep(verb, *jobs[0], jobs.size()) {}
  TracedStep(const char* verb, const Job& job, std::size_t sources = 1)
      : name_(trace::kEnabled ? fmt::format("{} {}", verb, job.source.name) : ""),
        sources_(sources) {}
  TracedStep(const TracedStep&) = delete;
  TracedStep& operator=(const TracedStep&) = delete;
  ~TracedStep() {
    if (!trace::kEnabled) return;
    trace::span(trace::thread_row(), "build", name_, start_, trace::now(), {{"sources", sources_}});
  }

 private:
  std::string name_;
  std::size_t sources_;
  std::int64_t start_ = trace::now();
};

bool take_from_cache(Job& job) {
  std::optional<Entry> entry = job.cache ? job.cache->find(job.key) : std::nullopt;
  if (!entry) return false;
  const TracedStep step("load", job);
  auto module = job.compiler.load(entry->binary_hash, *job.cache);
  if (!module) return false;
  job.built = {std::move(module),
               entry->index,
               std::move(entry->kernels),
               std::move(entry->dependencies),
               true,
               std::move(entry->why_as_written)};
  job.error = nullptr;
  return true;
}

void release_claim(Job& job) {
  if (job.cache) job.cache->release(job.key);
  job.translation.reset();
}

bool can_be_stored(const Job& job) {
  return job.cache && job.built.dependencies && job.cache->writable();
}

std::optional<std::string> binary_from_new_process(const Compiled& compiled,
                                                   const std::atomic<bool>& is_awaited) {
  const Compiler& compiler = compiled.jobs[0]->compiler;
  try {
    // This binary is only for the cache, so the program's own work comes first.
    if (!is_awaited) {
      if (auto binary =
              WorkerProcess(compiler).binary_in_background(compiled.compilation, is_awaited))
        return binary;
    }
    return WorkerProcess(compiler).binary(compiled.compilation);
  } catch (const BuildError&) {
    // The same text has compiled here, so this is one of the driver's chance failures.
  } catch (const Error& error) {
    note_no_worker_process(error);
  }
  return std::nullopt;
}

/// The line of a failed build's log that names its first error.
std::string first_error(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const std::exception& error) {
  const std::vector<std::string_view> lines = split(error.what(), '\n');
  const auto found = std::ranges::find_if(
      lines, [](std::string_view line) { return line.find("error") != std::string_view::npos; });
  return std::string(found == lines.end() ? lines[0] : *found);
}

/// PoCL fails now and then, with no diagnostic, while another process builds the same text. Taken
/// for the source's fault, that would change how its kernels launch, or end the run.
template <class Build>
std::shared_ptr<backend::Module> despite_silent_failures(const Build& build) {
  constexpr int kAttempts = 6;
  for (int attempt = 1;; ++attempt) {
    try {
      return build();
    } catch (const BuildError& error) {
      if (attempt == kAttempts || strcasestr(error.what(), "error") != nullptr) throw;
    }
  }
}

backend::Compilation compile_translated(std::span<const JobPointer> jobs, WorkerProcess* worker) {
  const TracedStep step(worker == nullptr ? "compile" : "compile in a process", jobs);
  std::vector<const language::Translation*> members;
  for (const JobPointer& job : jobs) members.push_back(&*job->translation);
  Compiler& compiler = jobs[0]->compiler;
  backend::Compilation compilation{language::link(members, compiler.description.target),
                                   members[0]->math};
  const auto module = despite_silent_failures([&] {
    const auto binary = worker == nullptr ? std::nullopt : worker->binary(compilation);
    return binary ? compiler.context.load(*binary) : compiler.context.compile(compilation);
  });
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    jobs[index]->built = {module, index, members[index]->kernels, members[index]->dependencies};
  }
  return compilation;
}

backend::Compilation compile_as_written(Job& job) {
  const TracedStep step("compile as written", job);
  backend::Compilation compilation{
      .text = language::as_written(job.source, job.options),
      .math = job.options.math,
      .include_dirs = language::folders_for_as_written(job.source, job.options),
      .as_written = true};
  auto module = despite_silent_failures([&] { return job.compiler.context.compile(compilation); });
  language::Inspection found = language::inspect(
      job.source, job.options, job.compiler.description.target, module->declarations());
  job.built = {std::move(module), 0, std::move(found.kernels), std::move(found.dependencies)};
  return compilation;
}

/// An OpenCL compiler gets a second chance with the user's own text: it may follow what the front
/// end could not, and if not, its messages have the user's columns. Only the built-in header needs
/// the front end.
backend::Compilation compile_alone(const JobPointer& job, WorkerProcess* worker) {
  try {
    if (job->translation) return compile_translated({&job, 1}, worker);
  } catch (const BuildError&) {
    job->error = std::current_exception();
  }
  if (language::needs_front_end(job->source, job->translation, job->compiler.description.target))
    std::rethrow_exception(job->error);
  try {
    backend::Compilation compilation = compile_as_written(*job);
    if (job->error) job->built.why_as_written = first_error(std::exchange(job->error, nullptr));
    return compilation;
  } catch (const BuildError&) {
    // A driver cannot be given every folder's name, and may only have failed to find an include.
    if (job->translation && !job->translation->dependencies.empty())
      std::rethrow_exception(job->error);
    throw;
  }
}

std::exception_ptr named_failure(const Job& job) {
  try {
    throw;
  } catch (const BuildError& error) {
    return std::make_exception_ptr(BuildError(fmt::format(
        "cannot build {} for {}:\n{}", job.source.name, job.compiler.device_id, error.what())));
  } catch (...) {
    return std::current_exception();
  }
}

/// A batch that fails is halved until the sources at fault stand alone.
void compile_batch(std::span<const JobPointer> jobs, WorkerProcess* worker, const Finish& finish,
                   std::vector<Compiled>& compiled) {
  try {
    backend::Compilation compilation =
        jobs.size() == 1 ? compile_alone(jobs[0], worker) : compile_translated(jobs, worker);
    compiled.push_back({{jobs.begin(), jobs.end()}, std::move(compilation)});
  } catch (...) {
    if (jobs.size() > 1) {
      compile_batch(jobs.first(jobs.size() / 2), worker, finish, compiled);
      compile_batch(jobs.subspan(jobs.size() / 2), worker, finish, compiled);
      const auto is_at_fault = [](const JobPointer& job) {
        return job->error || !job->built.why_as_written.empty();
      };
      if (std::ranges::none_of(jobs, is_at_fault)) {
        note_fallback("batch",
                      fmt::format("{} and other sources compile apart but not together, "
                                  "so their build takes longer: {}",
                                  jobs[0]->source.name, first_error(std::current_exception())));
      }
      return;
    }
    jobs[0]->error = named_failure(*jobs[0]);
    release_claim(*jobs[0]);
  }
  for (const JobPointer& job : jobs) finish(*job);
}

}  // namespace

bool prepare(Job& job) {
  try {
    if (take_from_cache(job)) return true;
    const language::Target& target = job.compiler.description.target;
    if (job.source.language == Language::cuda && target.dialect != language::Dialect::cuda_cpp) {
      throw BuildError(
          "it is CUDA C++, which this device's compiler does not take; a cuda: device runs it");
    }
    if (job.options.math == Math::strict && !target.features.has_exact_division) {
      throw BuildError("strict math needs correctly rounded division, which this device lacks");
    }
    if (job.source.language == Language::cuda) return false;
    try {
      const TracedStep step("translate", job);
      job.translation = language::translate(job.source, job.options, target);
    } catch (const language::LimitError&) {
      throw;
    } catch (const BuildError&) {
      job.error = std::current_exception();
    }
    return false;
  } catch (...) {
    job.error = named_failure(job);
    return true;
  }
}

Outcome compile(std::span<const JobPointer> jobs, WorkerProcess* worker, bool insist,
                const Finish& finish) {
  Outcome outcome;
  std::vector<JobPointer> to_compile;
  for (const JobPointer& job : jobs) {
    if (job->cache && !job->cache->claim(job->key)) {
      if (!insist) {
        outcome.elsewhere.push_back(job);
        continue;
      }
      note_fallback("claim", fmt::format("another process began to build {} minutes ago and has "
                                         "not stored it, so this one has waited in vain",
                                         job->source.name));
    }
    if (take_from_cache(*job)) {
      // Another program has stored it since it was prepared.
      release_claim(*job);
      finish(*job);
    } else {
      to_compile.push_back(job);
    }
  }
  if (!to_compile.empty()) compile_batch(to_compile, worker, finish, outcome.compiled);
  return outcome;
}

bool Compiled::is_slow_to_store() const {
  // The code of fewer takes no longer to generate than a process takes to start and compile.
  constexpr std::size_t kLeastKernels = 4;
  std::size_t kernels = 0;
  for (const JobPointer& job : jobs) kernels += job->built.kernels.size();
  return jobs[0]->compiler.description.binary_is_slow && kernels >= kLeastKernels &&
         can_be_stored(*jobs[0]);
}

void store(const Compiled& compiled, bool in_worker_process, const std::atomic<bool>& is_awaited) {
  const Job& first = *compiled.jobs[0];
  try {
    if (can_be_stored(first)) {
      const TracedStep step("store", compiled.jobs);
      auto binary = in_worker_process && !compiled.compilation.as_written
                        ? binary_from_new_process(compiled, is_awaited)
                        : std::nullopt;
      if (!binary) binary = first.built.module->binary();
      const std::string binary_hash = hash(*binary);
      first.cache->store_binary(binary_hash, *binary);
      for (const JobPointer& job : compiled.jobs) {
        const Built& built = job->built;
        first.cache->store(job->key, {binary_hash, built.index, built.kernels, *built.dependencies,
                                      built.why_as_written});
      }
    }
  } catch (const Error& error) {
    note_fallback("no binary", fmt::format("{} cannot be cached, so each process builds it: {}",
                                           first.source.name, error.what()));
  }
  for (const JobPointer& job : compiled.jobs) release_claim(*job);
}

}  // namespace stoker::compile
