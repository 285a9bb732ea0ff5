// Classifies Fashion-MNIST's test images by their nearest training image.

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

void time_search(const NearestSearch& search, const NearestSearch::Rows& queries,
                 const std::vector<std::uint32_t>& expected, std::size_t repeat) {
  std::vector<double> times;
  for (std::size_t round = 0; round < repeat; ++round) {
    std::vector<std::uint32_t> found;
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
  std::printf("device: %s (%s)\n", device.info().name.c_str(), device.id().c_str());
  std::fflush(stdout);
  const Labelled training = read_set(options.data + "/train");
  const Labelled test = read_set(options.data + "/t10k");
  const std::size_t count = std::min(options.queries, test.images.count);

  const Stopwatch watch;
  const NearestSearch search(stoker::Queue(device), training.images,
                             device.info().kind != stoker::DeviceKind::cpu);
  std::vector<std::uint32_t> nearest;
  for (ProgressBar bar("classifying", count); nearest.size() < count; bar.show(nearest.size())) {
    constexpr std::size_t kBatch = 512;
    const stoker::Span span("batch");
    const auto found = search.find(
        search.upload(test.images, nearest.size(), std::min(kBatch, count - nearest.size())));
    nearest.insert(nearest.end(), found.begin(), found.end());
  }
  std::size_t right = 0;
  for (std::size_t query = 0; query < count; ++query) {
    right += training.labels.bytes.at(nearest[query]) == test.labels.bytes[query] ? 1 : 0;
  }
  std::printf("%zu of %zu right in %.3f s\n", right, count, watch.seconds());
  if (options.repeat != 0)
    time_search(search, search.upload(test.images, 0, count), nearest, options.repeat);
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
