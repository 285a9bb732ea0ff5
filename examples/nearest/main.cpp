// Classifies Fashion-MNIST's test images by their nearest training image. Under mpirun, each rank
// searches its own part of the training set.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "nearest/search.hpp"
#include "progress_bar.hpp"
#include "stopwatch.hpp"

namespace {

struct Options {
  std::string data = "/usr/share/datasets/fashion-mnist";
  std::string device;
  std::size_t queries = SIZE_MAX;
  std::size_t repeat = 0;
};

struct Labelled {
  IdxRows images;
  IdxRows labels;
};

Labelled read_set(const std::string& prefix) {
  Labelled set{read_idx(prefix + "-images-idx3-ubyte"), read_idx(prefix + "-labels-idx1-ubyte")};
  if (set.labels.bytes.size() != set.images.count)
    throw std::runtime_error(prefix + " does not have one label an image");
  return set;
}

/// Gives the number of the first row that it keeps.
std::size_t keep_own_part(IdxRows& rows, const stoker::Communicator& ranks) {
  if (rows.count < ranks.size()) throw std::runtime_error("there are more ranks than images");
  const std::size_t first = rows.count * ranks.rank() / ranks.size();
  rows.count = rows.count * (ranks.rank() + 1) / ranks.size() - first;
  rows.bytes.erase(rows.bytes.begin(), rows.bytes.begin() + static_cast<long>(first * rows.width));
  rows.bytes.resize(rows.count * rows.width);
  return first;
}

void time_search(const NearestSearch& search, const NearestSearch::Rows& queries,
                 const std::vector<std::int64_t>& expected, std::size_t repeat) {
  std::vector<double> times;
  for (std::size_t round = 0; round < repeat; ++round) {
    std::vector<std::int64_t> found;
    times.push_back(seconds_of([&] {
      search.compute_norms();
      found = search.find(queries);
    }));
    if (found != expected) throw std::runtime_error("a repeated search gave another answer");
  }
  std::sort(times.begin(), times.end());
  std::printf("search alone: %.3f ms, the median of %zu\n", times[repeat / 2] * 1e3, repeat);
}

void classify(const Options& options) {
  const stoker::Device device =
      options.device.empty() ? stoker::Device::select() : stoker::Device::select(options.device);
  const stoker::Communicator ranks = stoker::Communicator::world();
  const bool speaks = ranks.rank() == 0;
  if (speaks) std::printf("device: %s (%s)\n", device.info().name.c_str(), device.id().c_str());
  std::fflush(stdout);
  Labelled training = read_set(options.data + "/train");
  const Labelled test = read_set(options.data + "/t10k");
  const std::size_t count = std::min(options.queries, test.images.count);
  const std::size_t first = keep_own_part(training.images, ranks);

  ranks.barrier();
  const Stopwatch watch;
  const NearestSearch search(stoker::Queue(device), training.images,
                             device.info().kind != stoker::DeviceKind::cpu);
  std::vector<std::int64_t> own;
  for (ProgressBar bar("classifying", speaks ? count : 0); own.size() < count;
       bar.show(own.size())) {
    constexpr std::size_t kBatch = 512;
    const stoker::Span span("batch");
    const auto keys =
        search.find(search.upload(test.images, own.size(), std::min(kBatch, count - own.size())));
    own.insert(own.end(), keys.begin(), keys.end());
  }
  std::vector<std::int64_t> nearest = own;
  for (std::int64_t& key : nearest) key += static_cast<std::int64_t>(first);
  ranks.all_reduce(nearest, stoker::Reduction::min);
  if (!speaks) return;

  std::size_t right = 0;
  for (std::size_t query = 0; query < count; ++query) {
    const std::uint8_t label = training.labels.bytes.at(NearestSearch::index_in(nearest[query]));
    right += label == test.labels.bytes[query] ? 1 : 0;
  }
  std::printf("%zu of %zu right in %.3f s\n", right, count, watch.seconds());
  if (options.repeat != 0)
    time_search(search, search.upload(test.images, 0, count), own, options.repeat);
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Classify Fashion-MNIST's test images by their exact nearest training image.");
  app.add_option("--data", options.data, "The folder of the four IDX files")->capture_default_str();
  app.add_option("--device", options.device, "A device name, such as cpu or cuda:0");
  app.add_option("--queries", options.queries, "Only the first so many test images")
      ->check(CLI::PositiveNumber);
  app.add_option("--repeat", options.repeat,
                 "Then time the search alone, with the data on the device")
      ->check(CLI::PositiveNumber);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  classify(options);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "nearest: %s\n", error.what());
  return 1;
}
