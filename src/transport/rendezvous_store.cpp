#include "transport/rendezvous_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <thread>

namespace stoker::transport {
namespace {

constexpr const char* kCause = "cause";
constexpr Seconds kRollCall(2);

std::string witness(std::size_t rank) { return fmt::format("witness-{}", rank); }

/// Asks ever less often, until the answer is true or the time is over.
template <class Question>
bool poll(Seconds timeout, const Question& question) {
  const auto start = std::chrono::steady_clock::now();
  for (Seconds pause(0.001); !question(); pause = std::min(pause * 1.5, Seconds(0.1))) {
    if (std::chrono::steady_clock::now() - start > timeout) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace

void RendezvousStore::set(const std::string& key, const std::vector<char>& bytes) {
  meeting.put(key, {bytes.begin(), bytes.end()});
}

std::vector<char> RendezvousStore::get(const std::string& key) {
  std::optional<std::string> bytes;
  poll(timeout_, [&] { return (bytes = meeting.get(key)) || meeting.get(kCause); });
  if (!bytes) throw CollectiveError(fmt::format("no address came under the key {}", key));
  return {bytes->begin(), bytes->end()};
}

void RendezvousStore::wait(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) get(key);
}

void RendezvousStore::post_cause(const std::string& message) const {
  try {
    if (!meeting.get(kCause)) meeting.put(kCause, message);
  } catch (const std::exception&) {
    // The others will still see the connections close.
  }
}

std::string RendezvousStore::find_cause(const std::string& symptom) const try {
  meeting.put(witness(meeting.rank), symptom);
  std::vector<std::size_t> absent(meeting.size);
  std::iota(absent.begin(), absent.end(), 0);
  std::optional<std::string> cause;
  poll(kRollCall, [&] {
    std::erase_if(absent, [&](std::size_t rank) { return meeting.get(witness(rank)).has_value(); });
    return (cause = meeting.get(kCause)) || absent.empty();
  });
  if (cause) return *cause;
  if (absent.empty()) return fmt::format("the ranks cannot reach each other: {}", symptom);
  return fmt::format("rank {} died, left, or did not come within {:g} s (rank {} saw: {})",
                     fmt::join(absent, " or rank "), timeout_.count(), meeting.rank, symptom);
} catch (const std::exception& error) {
  return fmt::format("a rank has failed ({}), and so has their meeting place: {}", symptom,
                     error.what());
}

}  // namespace stoker::transport
