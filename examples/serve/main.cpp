// Answers single Fashion-MNIST queries from many client threads, with batching and without.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <deque>
#include <future>
#include <stdexcept>
#include <thread>

#include "nearest/search.hpp"
#include "stopwatch.hpp"

namespace {

using Query = std::span<const std::uint8_t>;

struct Load {
  std::size_t clients;
  std::size_t in_flight;
  double seconds;
  /// Between a client's answer and its next request. A pause lets the server's threads fall asleep.
  std::chrono::microseconds pause{0};
};

/// Queries as they would come off a network, and their right answers.
struct Questions {
  std::vector<std::uint8_t> bytes;
  std::vector<std::int64_t> answers;

  [[nodiscard]] Query operator[](std::size_t number) const {
    const std::size_t stride = bytes.size() / answers.size();
    return Query(bytes).subspan(number % answers.size() * stride, stride);
  }
};

class Batched {
 public:
  Batched(const stoker::Device& device, const NearestSearch& search, std::size_t max_batch)
      : batcher_(device, {.input_size = search.stride(), .max_batch = max_batch},
                 [&](const stoker::Queue& queue, auto queries, auto keys, std::size_t count) {
                   search.submit(queue, queries, count, keys);
                 }) {}

  /// Gives a client its way to ask. That returns a function which waits for the answer.
  [[nodiscard]] auto connect() const {
    return [this](Query query) {
      return [answer = batcher_.submit(query)]() mutable { return answer.get()[0]; };
    };
  }

 private:
  stoker::Batcher<std::uint8_t, std::int64_t> batcher_;
};

/// What a careful program does without a batcher: a queue for each client, and pinned memory.
class Unbatched {
 public:
  Unbatched(const stoker::Device& device, const NearestSearch& search)
      : device_(device), search_(search) {}

  [[nodiscard]] auto connect() const {
    const stoker::Queue queue(device_);
    return [this, queue,
            block = queue.allocate<std::uint8_t>(NearestSearch::kBlock * search_.stride()),
            key = queue.allocate<std::int64_t>(1)](Query query) {
      const auto request = queue.allocate_host<std::uint8_t>(query.size());
      auto answer = queue.allocate_host<std::int64_t>(1);
      std::ranges::copy(query, request.begin());
      queue.copy(request, block.slice(0, query.size()));
      search_.submit(queue, block, 1, key);
      queue.copy(key, answer);
      return [answer = std::move(answer), done = queue.record()] {
        done.wait();
        return answer[0];
      };
    };
  }

 private:
  stoker::Device device_;
  const NearestSearch& search_;
};

/// Keeps `window` requests in flight, and gives the seconds that each took.
template <class Ask>
std::vector<double> run_client(const Ask& ask, const Questions& questions, std::size_t number,
                               std::size_t window, const Load& load) {
  const Stopwatch clock;
  std::deque<std::pair<double, decltype(ask(Query()))>> waiting;
  std::vector<double> latencies;
  for (;; waiting.pop_front()) {
    while (waiting.size() < window && (latencies.empty() || clock.seconds() < load.seconds)) {
      if (load.pause.count() != 0) std::this_thread::sleep_for(load.pause);
      const double asked = clock.seconds();
      waiting.emplace_back(asked, ask(questions[number + waiting.size()]));
    }
    if (waiting.empty()) return latencies;
    const std::int64_t nearest = waiting.front().second();
    latencies.push_back(clock.seconds() - waiting.front().first);
    if (nearest != questions.answers[number++ % questions.answers.size()])
      throw std::runtime_error("a client got a wrong answer");
  }
}

template <class Server>
void measure(const char* name, const Server& server, const Questions& questions, const Load& load) {
  std::vector<decltype(server.connect())> connections;
  while (connections.size() < load.clients) connections.push_back(server.connect());
  connections[0](questions[0])();

  const Stopwatch watch;
  std::vector<std::future<std::vector<double>>> clients;
  for (std::size_t client = 0; client < load.clients; ++client) {
    clients.push_back(std::async(std::launch::async, [&, client] {
      const std::size_t window = (load.in_flight + client) / load.clients;
      return run_client(connections[client], questions, 61 * client, window, load);
    }));
  }
  std::vector<double> latencies;
  for (auto& client : clients) std::ranges::copy(client.get(), std::back_inserter(latencies));
  const double rate = static_cast<double>(latencies.size()) / watch.seconds();
  std::ranges::sort(latencies);
  const auto percentile = [&](std::size_t percent) {
    return latencies[latencies.size() * percent / 100] * 1e6;
  };
  std::printf("%-9s %9zu %12.0f %10.0f %10.0f %10.0f\n", name, load.in_flight, rate, percentile(50),
              percentile(90), percentile(99));
  std::fflush(stdout);
}

void serve(const stoker::Device& device, const std::string& data, const Load& load) {
  constexpr std::size_t kQuestions = 1024;
  std::printf("device: %s (%s)\n", device.info().name.c_str(), device.id().c_str());
  const IdxRows test = read_idx(data + "/t10k-images-idx3-ubyte");
  const stoker::Queue queue(device);
  const NearestSearch search(queue, read_idx(data + "/train-images-idx3-ubyte"),
                             device.info().kind != stoker::DeviceKind::cpu);
  const NearestSearch::Rows rows = search.upload(test, 0, std::min(kQuestions, test.count));
  const Questions questions{queue.download(rows.bytes.slice(0, rows.count * search.stride())),
                            search.find(rows)};

  std::printf("%-9s %9s %12s %10s %10s %10s\n", "batching", "in flight", "requests/s", "p50 us",
              "p90 us", "p99 us");
  const Batched batched(device, search, 2 * NearestSearch::kBlock);
  const Unbatched unbatched(device, search);
  for (const Load& each : {load, Load{1, 1, load.seconds, std::chrono::milliseconds(1)}}) {
    measure("on", batched, questions, each);
    measure("off", unbatched, questions, each);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::string data = "/usr/share/datasets/fashion-mnist";
  std::string name;
  Load load{8, 256, 2};
  CLI::App app("Answer single Fashion-MNIST queries from many threads, with batching and without.");
  app.add_option("--data", data, "The folder of the IDX files")->capture_default_str();
  app.add_option("--device", name, "A device name, such as cpu or cuda:0");
  app.add_option("--clients", load.clients, "Threads that ask")
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  app.add_option("--in-flight", load.in_flight, "Their unanswered requests, in all")
      ->check(CLI::Range(1, 65536))
      ->capture_default_str();
  app.add_option("--seconds", load.seconds, "For each measurement")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  load.clients = std::min(load.clients, load.in_flight);
  serve(name.empty() ? stoker::Device::select() : stoker::Device::select(name), data, load);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "serve: %s\n", error.what());
  return 1;
}
