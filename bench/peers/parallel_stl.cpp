#include <algorithm>
#include <execution>

#include "peers/bare_algorithms.hpp"

namespace {

using stoker::bench::Job;

class ParallelStl : public stoker::bench::BareAlgorithms {
 public:
  [[nodiscard]] std::string name() const override { return "std::sort, parallel"; }
  [[nodiscard]] bool can(Job job) const override {
    return job == Job::sort || job == Job::sort_pairs;
  }

  void load(std::span<const float> /*floats*/, std::span<const std::uint32_t> keys) override {
    unsorted_.assign(keys.begin(), keys.end());
  }

  /// A pair is one number with its key in the upper half, which is the quickest stable form.
  void prepare(Job job) override {
    keys_ = unsorted_;
    pairs_.resize(job == Job::sort_pairs ? keys_.size() : 0);
    for (std::size_t at = 0; at < pairs_.size(); ++at)
      pairs_[at] = std::uint64_t{keys_[at]} << 32U | at;
  }

  void run(Job job) override {
    if (job == Job::sort) std::sort(std::execution::par, keys_.begin(), keys_.end());
    if (job == Job::sort_pairs) std::sort(std::execution::par, pairs_.begin(), pairs_.end());
  }

  std::vector<std::uint32_t> result(Job job) override {
    return job == Job::sort ? keys_ : std::vector<std::uint32_t>(pairs_.begin(), pairs_.end());
  }

 private:
  std::vector<std::uint32_t> unsorted_;
  std::vector<std::uint32_t> keys_;
  std::vector<std::uint64_t> pairs_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareAlgorithms* stoker_peer(
    const char* /*device*/) {
  return new ParallelStl;
}
