#include "compile/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/batching.hpp"
#include "compile/steps.hpp"
#include "compile/thread_pool.hpp"

namespace stoker::compile {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// How long an awaited job lets others be prepared, so that they can share its batch.
constexpr auto kPatience = 50ms;
constexpr auto kPollOtherProcesses = 10ms;
/// A process that has held a claim this long is taken to be stuck.
constexpr auto kLongestClaim = 120s;

std::filesystem::path default_cache_dir() {
  if (!setting("STOKER_CACHE_DIR").empty()) return setting("STOKER_CACHE_DIR");
  if (setting("XDG_CACHE_HOME").starts_with('/'))
    return fmt::format("{}/stoker", setting("XDG_CACHE_HOME"));
  return fmt::format("{}/.cache/stoker", setting("HOME"));
}

bool is_awaited(const JobPointer& job) { return job->awaited_since.has_value(); }

}  // namespace

Scheduler& Scheduler::instance() {
  static auto* const scheduler = new Scheduler;
  return *scheduler;
}

Scheduler::Scheduler() {
  process::at_exit(process::Stage::stop_builds, [this] { stop(); });
}

void Scheduler::configure(BuildSettings settings) {
  const Lock lock(mutex_);
  std::swap(settings_, settings);
  cache_ = nullptr;
  apply_defaults();
}

void Scheduler::apply_defaults() {
  if (cache_) return;
  if (!settings_.executor) settings_.executor = std::make_shared<ThreadPool>();
  if (settings_.workers == 0)
    settings_.workers = std::max<std::size_t>(settings_.executor->concurrency(), 1);
  if (settings_.cache_dir.empty()) settings_.cache_dir = default_cache_dir();
  cache_ = std::make_shared<DiskCache>(std::filesystem::absolute(settings_.cache_dir),
                                       settings_.cache_limit_bytes);
}

std::shared_ptr<DiskCache> Scheduler::cache() {
  const Lock lock(mutex_);
  apply_defaults();
  return cache_;
}

void Scheduler::submit(std::span<const JobPointer> jobs, bool caller_waits) {
  Lock lock(mutex_);
  apply_defaults();
  for (const JobPointer& job : jobs) {
    if (settings_.use_cache) job->cache = cache_;
    unprepared_.push_back(job);
  }
  changed_.notify_all();
  if (!caller_waits) start_workers(lock);
}

void Scheduler::start_workers(Lock& lock) {
  const auto waiting = [&] { return unprepared_.size() + prepared_.size() + deferred_.size(); };
  const std::shared_ptr<Executor> executor = settings_.executor;
  while (!stopped_ && requested_ < waiting() && requested_ + running_ < settings_.workers) {
    ++requested_;
    lock.unlock();
    try {
      executor->run([this] { work(); });
    } catch (const std::exception&) {
      // The jobs stay, and whoever waits for one builds it.
      lock.lock();
      --requested_;
      return;
    }
    lock.lock();
  }
}

void Scheduler::work() noexcept {
  Lock lock(mutex_);
  --requested_;
  ++running_;
  while (!stopped_ && running_ <= settings_.workers && step(lock)) {
  }
  --running_;
  changed_.notify_all();
}

void Scheduler::wait(const JobPointer& job) {
  if (job->done) return;
  Lock lock(mutex_);
  if (!job->awaited_since) job->awaited_since = Clock::now();
  while (!job->done) {
    bool worked = false;
    const auto holds_job = [&](const auto& list) {
      return std::find(list.begin(), list.end(), job) != list.end();
    };
    if (running_ < settings_.workers &&
        (holds_job(unprepared_) || holds_job(prepared_) || holds_job(deferred_))) {
      ++running_;
      worked = step(lock);
      --running_;
      changed_.notify_all();
    }
    if (!worked && !job->done) changed_.wait(lock);
  }
  start_workers(lock);
}

bool Scheduler::step(Lock& lock) {
  auto leader = std::find_if(prepared_.begin(), prepared_.end(), is_awaited);
  const bool overdue =
      leader != prepared_.end() && Clock::now() > *(*leader)->awaited_since + kPatience;
  if (!unprepared_.empty() && !overdue) {
    auto next = std::find_if(unprepared_.begin(), unprepared_.end(), is_awaited);
    if (next == unprepared_.end()) next = unprepared_.begin();
    const JobPointer job = *next;
    unprepared_.erase(next);
    ++preparing_;
    lock.unlock();
    const bool ended = prepare(*job);
    lock.lock();
    --preparing_;
    job->done = ended;
    if (!ended) {
      prepared_cost_ += cost(*job);
      const auto shorter = [&](const JobPointer& other) { return cost(*other) < cost(*job); };
      prepared_.insert(std::find_if(prepared_.begin(), prepared_.end(), shorter), job);
    }
    changed_.notify_all();
    return true;
  }

  if (leader == prepared_.end()) leader = prepared_.begin();
  if (leader != prepared_.end()) {
    // Where the driver builds one thing at a time, a second batch would only be smaller and wait.
    const bool driver_busy =
        serial_batches_ != 0 && !(*leader)->compiler.description.compiles_in_parallel;
    if (driver_busy) {
      changed_.wait(lock);
    } else if (preparing_ == 0 || overdue ||
               !changed_.wait_for(lock, kPatience, [&] { return preparing_ == 0; })) {
      if (!prepared_.empty()) {
        leader = std::find_if(prepared_.begin(), prepared_.end(), is_awaited);
        compile_batch(lock, leader == prepared_.end() ? prepared_.begin() : leader);
      }
    }
    return true;
  }
  if (deferred_.empty()) {
    if (running_ == 1) prepared_cost_ = 0;
    return false;
  }
  changed_.wait_for(lock, kPollOtherProcesses);
  prepared_.splice(prepared_.end(), deferred_);
  return true;
}

void Scheduler::compile_batch(Lock& lock, std::list<JobPointer>::iterator leader) {
  const bool serial = !(*leader)->compiler.description.compiles_in_parallel;
  const std::size_t budget =
      !settings_.batching ? 0 : prepared_cost_ / (serial ? 1 : settings_.workers);
  const auto deferred_since = (*leader)->deferred_since;
  const bool insist = deferred_since && Clock::now() > *deferred_since + kLongestClaim;
  const std::vector<JobPointer> batch = take_batch(prepared_, leader, budget);
  serial_batches_ += serial ? 1 : 0;
  lock.unlock();
  const std::vector<JobPointer> elsewhere =
      compile(batch, insist, [this](Job& job) { finish(job); });
  lock.lock();
  serial_batches_ -= serial ? 1 : 0;
  for (const JobPointer& job : elsewhere) {
    if (!job->deferred_since) job->deferred_since = Clock::now();
    deferred_.push_back(job);
  }
  if (running_ == 1 && prepared_.empty() && deferred_.empty()) prepared_cost_ = 0;
  changed_.notify_all();
}

void Scheduler::finish(Job& job) {
  const Lock lock(mutex_);
  job.done = true;
  changed_.notify_all();
}

void Scheduler::wait_until_idle() {
  Lock lock(mutex_);
  changed_.wait(lock, [&] { return running_ + requested_ == 0; });
}

/// A compiler must not be running when its static objects die.
void Scheduler::stop() {
  Lock lock(mutex_);
  stopped_ = true;
  changed_.wait(lock, [&] { return running_ == 0; });
}

}  // namespace stoker::compile

namespace stoker {

void configure_builds(BuildSettings settings) {
  compile::Scheduler::instance().configure(std::move(settings));
}

CacheInfo cache_info() { return compile::Scheduler::instance().cache()->info(); }

void prune_cache(std::size_t bytes) {
  const auto cache = compile::Scheduler::instance().cache();
  if (!cache->prune(bytes)) {
    throw Error(fmt::format("cannot remove some builds from {}; is it read-only?",
                            cache->info().directory.string()));
  }
}

}  // namespace stoker
