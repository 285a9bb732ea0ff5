#include "compile/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/cache_folder.hpp"
#include "base/fallback.hpp"
#include "base/process.hpp"
#include "compile/batching.hpp"
#include "compile/thread_pool.hpp"

namespace stoker::compile {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// How long an awaited job lets others be prepared, so that they can share its batch.
constexpr auto kPatience = 50ms;
/// A process that has held a claim this long is taken to be stuck.
constexpr auto kLongestClaim = 120s;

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
  set_cache_folder(settings_.cache_dir);
  cache_ = nullptr;
  apply_defaults();
}

void Scheduler::apply_defaults() {
  if (cache_) return;
  if (!settings_.executor) settings_.executor = std::make_shared<ThreadPool>();
  if (settings_.workers == 0)
    settings_.workers = std::max<std::size_t>(settings_.executor->concurrency(), 1);
  cache_ = std::make_shared<DiskCache>(cache_folder(), settings_.cache_limit_bytes);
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
  const auto waiting = [&] {
    return unprepared_.size() + prepared_.size() + deferred_.size() + unstored_.size();
  };
  const std::shared_ptr<Executor> executor = settings_.executor;
  while (!stopped_ && requested_ < waiting() && requested_ + running_ < settings_.workers) {
    ++requested_;
    lock.unlock();
    try {
      executor->run([this] { work(); });
    } catch (const std::exception& error) {
      note_fallback("executor", fmt::format("the executor has refused a task, so sources are "
                                            "built by the threads that wait for them: {}",
                                            error.what()));
      lock.lock();
      --requested_;
      return;
    }
    lock.lock();
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): a new JSON object is never of the wrong type
void Scheduler::work() noexcept {
  Lock lock(mutex_);
  --requested_;
  do {
    ++running_;
    while (!stopped_ && running_ <= settings_.workers && step(lock)) {
    }
    leave(lock);
  } while (storing_ < settings_.workers && store_one(lock));
}

void Scheduler::leave(Lock& lock) {
  if (running_ == 1 && unprepared_.empty() && prepared_.empty() && deferred_.empty()) {
    prepared_cost_ = 0;
    // A process takes a while to die, and nobody need wait for that.
    auto ending = std::exchange(slots_, {});
    --running_;
    ++storing_;
    lock.unlock();
    ending.clear();
    lock.lock();
    --storing_;
  } else {
    --running_;
  }
  changed_.notify_all();
}

bool Scheduler::store_one(Lock& lock) {
  if (unstored_.empty()) return false;
  const Compiled compiled = std::move(unstored_.front());
  unstored_.pop_front();
  const bool in_worker_process = settings_.worker_processes;
  ++storing_;
  lock.unlock();
  store(compiled, in_worker_process, stores_are_awaited_);
  lock.lock();
  --storing_;
  changed_.notify_all();
  return true;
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
      leave(lock);
    }
    if (!worked && !job->done) changed_.wait(lock);
  }
  start_workers(lock);
}

bool Scheduler::step(Lock& lock) {
  const auto leader = std::find_if(prepared_.begin(), prepared_.end(), is_awaited);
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

  if (!prepared_.empty()) {
    if (preparing_ == 0 || overdue ||
        !changed_.wait_for(lock, kPatience, [&] { return preparing_ == 0; })) {
      compile_batch(lock);
    }
    return true;
  }
  if (deferred_.empty()) return false;
  // Two programs that each wait for the other's claims must not sit on what they have compiled.
  // Asking ever less often leaves the cores to the one that is building.
  const auto waited = Clock::now() - *deferred_.front()->deferred_since;
  if (!store_one(lock))
    changed_.wait_for(lock, std::clamp<Clock::duration>(waited / 8, 5ms, 500ms));
  prepared_.splice(prepared_.end(), deferred_);
  return true;
}

void Scheduler::compile_batch(Lock& lock) {
  if (prepared_.empty()) return;
  auto leader = std::find_if(prepared_.begin(), prepared_.end(), is_awaited);
  if (leader == prepared_.end()) leader = prepared_.begin();
  BuildSlots& slots = slots_.try_emplace(&(*leader)->compiler, (*leader)->compiler).first->second;
  const std::size_t wanted = slots.worth_having(prepared_cost_, settings_);
  std::optional<BuildSlot> slot = slots.take();
  if (!slot) {
    if (slots.add(lock, wanted)) return changed_.notify_all();
    return changed_.wait(lock);
  }

  const auto deferred_since = (*leader)->deferred_since;
  const bool insist = deferred_since && Clock::now() > *deferred_since + kLongestClaim;
  const std::vector<JobPointer> batch =
      take_batch(prepared_, leader, settings_.batching ? prepared_cost_ / wanted : 0);
  lock.unlock();
  Outcome outcome = compile(batch, slot->get(), insist, [this](Job& job) { finish(job); });
  std::list<Compiled> for_later;
  for (Compiled& compiled : outcome.compiled) {
    if (compiled.is_slow_to_store()) {
      for_later.push_back(std::move(compiled));
    } else {
      store(compiled, false, stores_are_awaited_);
    }
  }
  lock.lock();
  slots.give_back(std::move(*slot));
  unstored_.splice(unstored_.end(), for_later);
  for (const JobPointer& job : outcome.elsewhere) {
    if (!job->deferred_since) job->deferred_since = Clock::now();
    deferred_.push_back(job);
  }
  changed_.notify_all();
}

void Scheduler::finish(Job& job) {
  const Lock lock(mutex_);
  job.done = true;
  changed_.notify_all();
}

void Scheduler::wait_until_idle() {
  Lock lock(mutex_);
  store_all(lock, [&] { return running_ + requested_ == 0; });
}

void Scheduler::wait_for_compilers() {
  Lock lock(mutex_);
  changed_.wait(lock, [&] { return running_ == 0; });
}

/// A compiler must not be running when its static objects die.
void Scheduler::stop() {
  Lock lock(mutex_);
  stopped_ = true;
  store_all(lock, [&] { return running_ == 0; });
}

void Scheduler::store_all(Lock& lock, const std::function<bool()>& none_is_building) {
  stores_are_awaited_ = ++awaiting_stores_ != 0;
  while (!none_is_building() || storing_ != 0 || !unstored_.empty()) {
    if (storing_ >= settings_.workers || !store_one(lock)) changed_.wait(lock);
  }
  stores_are_awaited_ = --awaiting_stores_ != 0;
}

}  // namespace stoker::compile

namespace stoker {

void configure_builds(BuildSettings settings) {
  compile::Scheduler::instance().configure(std::move(settings));
}

void finish_builds() {
  process::require_drivers();
  compile::Scheduler::instance().wait_until_idle();
  raise_noted_fallback();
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
