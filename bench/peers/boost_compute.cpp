#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/copy_if.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/iota.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/algorithm/sort_by_key.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/lambda.hpp>
#include <boost/compute/system.hpp>
#include <boost/version.hpp>

#include "peers/bare_algorithms.hpp"

namespace {

namespace compute = boost::compute;
using stoker::bench::Job;

class BoostCompute : public stoker::bench::BareAlgorithms {
 public:
  explicit BoostCompute(const compute::device& device)
      : context_(device), queue_(context_, device) {}

  [[nodiscard]] std::string name() const override { return "Boost.Compute " BOOST_LIB_VERSION; }
  [[nodiscard]] bool can(Job job) const override {
    return job != Job::reproducible_sum && job != Job::histogram;
  }

  void load(std::span<const float> floats, std::span<const std::uint32_t> keys) override {
    floats_.assign(floats.data(), floats.data() + floats.size(), queue_);
    unsorted_keys_.assign(keys.data(), keys.data() + keys.size(), queue_);
    out_.resize(floats.size(), queue_);
    keys_.resize(keys.size(), queue_);
    values_.resize(keys.size(), queue_);
  }

  void prepare(Job job) override {
    if (job == Job::sort || job == Job::sort_pairs) {
      compute::copy(unsorted_keys_.begin(), unsorted_keys_.end(), keys_.begin(), queue_);
      compute::iota(values_.begin(), values_.end(), 0U, queue_);
    }
    queue_.finish();
  }

  void run(Job job) override {
    using compute::lambda::_1;
    const auto first = floats_.begin();
    const auto last = floats_.end();
    made_ = job == Job::sum ? 1 : floats_.size();
    if (job == Job::transform)
      compute::transform(first, last, out_.begin(), 2.0F * _1 + 1.0F, queue_);
    if (job == Job::sum) compute::reduce(first, last, out_.begin(), queue_);
    if (job == Job::scan) compute::inclusive_scan(first, last, out_.begin(), queue_);
    if (job == Job::select)
      made_ = compute::copy_if(first, last, out_.begin(), _1 < 0.5F, queue_) - out_.begin();
    if (job == Job::sort) compute::sort(keys_.begin(), keys_.end(), queue_);
    if (job == Job::sort_pairs)
      compute::sort_by_key(keys_.begin(), keys_.end(), values_.begin(), queue_);
    queue_.finish();
  }

  std::vector<std::uint32_t> result(Job job) override {
    const compute::buffer& from = job == Job::sort         ? keys_.get_buffer()
                                  : job == Job::sort_pairs ? values_.get_buffer()
                                                           : out_.get_buffer();
    std::vector<std::uint32_t> bits(made_);
    if (made_ != 0) queue_.enqueue_read_buffer(from, 0, made_ * sizeof bits[0], bits.data());
    return bits;
  }

 private:
  compute::context context_;
  compute::command_queue queue_;
  compute::vector<float> floats_{context_}, out_{context_};
  compute::vector<std::uint32_t> unsorted_keys_{context_}, keys_{context_}, values_{context_};
  std::size_t made_ = 0;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareAlgorithms* stoker_peer(
    const char* device) {
  return new BoostCompute(compute::system::find_device(device));
}
