// One rank of a test job: `ranks SCENARIO` on MPI, or `ranks SCENARIO FOLDER RANK SIZE ADDRESS` on
// Gloo. A rank that gets to the end prints `done`. `ranks threads FOLDER` is a whole job on Gloo.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <future>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <stoker/stoker.hpp>
#include <thread>

#include "folder_meeting.hpp"

namespace {

using stoker::Communicator;
using stoker::Reduction;

void expect(bool holds, int line = __builtin_LINE()) {
  if (!holds) throw std::logic_error("wrong at line " + std::to_string(line));
}

/// Whole numbers, so that float sums are exact in any order. Unsigned ones have their top bit set
/// now and then, and signed ones are negative.
template <class T>
std::vector<T> values_of(std::size_t rank, std::size_t count) {
  std::vector<T> values(count);
  std::ranges::generate(values, [random = std::minstd_rand(rank + 1)]() mutable {
    return static_cast<T>(static_cast<int>(random() % 2001) - 1000);
  });
  return values;
}

template <class T>
void reduce(const Communicator& ranks, const stoker::Queue& queue, std::size_t count) {
  for (const Reduction reduction : {Reduction::sum, Reduction::min, Reduction::max}) {
    std::vector<T> right = values_of<T>(0, count);
    for (std::size_t rank = 1; rank < ranks.size(); ++rank) {
      std::ranges::transform(right, values_of<T>(rank, count), right.begin(), [&](T a, T b) {
        return reduction == Reduction::sum                ? a + b
               : (a < b) == (reduction == Reduction::min) ? a
                                                          : b;
      });
    }
    std::vector<T> own = values_of<T>(ranks.rank(), count);
    const auto buffer = queue.upload(own);
    ranks.all_reduce(own, reduction);
    expect(own == right);
    ranks.all_reduce(queue, buffer, reduction);
    expect(queue.download(buffer) == right);
  }
}

void move(const Communicator& ranks, const stoker::Queue& queue, std::size_t count) {
  const std::size_t root = ranks.size() / 2;
  auto own = values_of<short>(ranks.rank(), count);
  const auto buffer = queue.upload(own);
  ranks.broadcast(own, root);
  ranks.broadcast(queue, buffer, root);
  expect(own == values_of<short>(root, count) && queue.download(buffer) == own);

  std::vector<short> right;
  std::vector<std::size_t> counts;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const auto part = values_of<short>(rank, counts.emplace_back((rank + 2) % 3 * count));
    right.insert(right.end(), part.begin(), part.end());
    if (rank == ranks.rank()) own = part;
  }
  const auto on_host = ranks.all_gather(own);
  const auto on_device = ranks.all_gather(queue, queue.upload(own));
  expect(on_host.values == right && on_host.counts == counts);
  expect(queue.download(on_device.values) == right && on_device.counts == counts);
}

void in_equal_parts(const Communicator& ranks, const stoker::Queue& queue, std::size_t each) {
  const std::size_t count = each * ranks.size();
  const std::vector<int> own = values_of<int>(ranks.rank(), count);
  std::vector<int> sums = own;
  ranks.all_reduce(sums);
  const auto own_sums = std::span(sums).subspan(ranks.rank() * each, each);

  std::vector<int> on_host(each);
  ranks.reduce_scatter(own, on_host);
  expect(std::ranges::equal(on_host, own_sums));
  const auto values = queue.upload(own);
  const auto part = queue.allocate<int>(each);
  ranks.reduce_scatter(queue, values, part);
  expect(queue.download(part) == on_host && queue.download(values) == own);

  const auto all = queue.allocate<int>(count);
  ranks.all_gather(queue, part, all);
  const auto own_slice = values.slice(ranks.rank() * each, each);
  ranks.reduce_scatter(queue, values, own_slice);
  ranks.all_gather(queue, own_slice, values);
  expect(queue.download(all) == sums && queue.download(values) == sums);
}

void in_a_graph(const Communicator& ranks, const stoker::Queue& queue) {
  const auto values = queue.upload(std::vector<std::int64_t>(2000, 1));
  const stoker::Graph graph = queue.capture([&] {
    const auto copy = queue.allocate<std::int64_t>(values.size());
    queue.copy(values, copy);
    ranks.all_reduce(queue, copy);
    queue.copy(copy, values);
    ranks.broadcast(queue, values);
  });
  expect(queue.download(values).back() == 1);
  for (int time = 0; time < 2; ++time) queue.replay(graph);
  expect(queue.download(values).back() == static_cast<std::int64_t>(ranks.size() * ranks.size()));
}

void in_queue_order(const Communicator& ranks, const stoker::Queue& queue) {
  constexpr std::size_t kCount = 5'000'001;
  const auto add = queue.device().kernel(
      "kernel void add(global int* v, int n) { v[get_global_id(0)] += n; }", "add");
  const auto all = queue.allocate<int>(kCount + 2);
  const auto middle = all.slice(1, kCount);
  queue.fill(all, 1);
  queue.launch(add, {kCount}, middle, 2);
  std::vector<int> on_host(kCount, 3);
  ranks.rank() == 1 ? ranks.all_reduce(on_host) : ranks.all_reduce(queue, middle);
  if (ranks.rank() == 1) queue.upload(on_host, middle);
  queue.launch(add, {kCount}, middle, 10);
  std::vector<int> right(all.size(), static_cast<int>(3 * ranks.size() + 10));
  right.front() = right.back() = 1;
  expect(queue.download(all) == right);
}

/// Values whose result depends on the order in which they are combined.
void same_bits_everywhere(const Communicator& ranks) {
  const auto own = static_cast<float>(ranks.rank());
  for (const Reduction reduction : {Reduction::sum, Reduction::min, Reduction::max}) {
    std::array values{1 / (own + 3), ranks.rank() % 2 == 0 ? 0.0F : -0.0F,
                      ranks.rank() == 1 ? std::numeric_limits<float>::quiet_NaN() : own};
    ranks.all_reduce(values, reduction);
    const auto bits = std::bit_cast<std::array<int, 3>>(values);
    for (const auto& theirs : ranks.all_gather(std::array<std::array<int, 3>, 1>{bits}).values)
      expect(theirs == bits);
  }
}

void collectives(const Communicator& ranks) {
  const stoker::Queue queue(stoker::Device::select());
  for (const std::size_t count : {0, 1, 499, 1003}) {
    reduce<std::int32_t>(ranks, queue, count);
    reduce<std::uint32_t>(ranks, queue, count);
    reduce<std::int64_t>(ranks, queue, count);
    reduce<std::uint64_t>(ranks, queue, count);
    reduce<float>(ranks, queue, count);
    reduce<double>(ranks, queue, count);
    move(ranks, queue, count);
    in_equal_parts(ranks, queue, count);
  }
  in_equal_parts(ranks, queue, 700'001);
  in_a_graph(ranks, queue);
  reduce<double>(ranks, queue, 300'001);
  move(ranks, queue, 6'000'001);
  in_queue_order(ranks, queue);
  same_bits_everywhere(ranks);
  ranks.barrier();
}

void huge(const Communicator& ranks) {
  constexpr std::size_t kCount = (std::size_t{1} << 28U) + 1001;
  const auto counts_from = [](const auto& values, std::uint64_t step) {
    std::uint64_t next = 0;
    return std::ranges::all_of(values, [&](std::uint64_t it) { return it == step * next++; });
  };
  std::vector<std::uint64_t> values(kCount);
  if (ranks.rank() == 0) std::iota(values.begin(), values.end(), 0);
  ranks.broadcast(values);
  ranks.all_reduce(values);
  expect(counts_from(values, ranks.size()));
  const std::size_t first = kCount * ranks.rank() / ranks.size();
  values =
      std::vector(values.begin() + static_cast<long>(first),
                  values.begin() + static_cast<long>(kCount * (ranks.rank() + 1) / ranks.size()));
  values = ranks.all_gather(values).values;
  expect(values.size() == kCount && counts_from(values, ranks.size()));

  const stoker::Queue queue(stoker::Device::select());
  if (queue.device().info().integrated) return;
  const auto buffer = queue.upload(values);
  ranks.all_reduce(queue, buffer);
  queue.download(buffer, values);
  expect(counts_from(values, ranks.size() * ranks.size()));
}

void disagree(const Communicator& ranks) {
  const bool odd_one = ranks.rank() + 1 == ranks.size();
  std::vector<int> ints(odd_one ? 5 : 4, 1);
  std::vector<float> floats(4, 1);
  const std::vector<std::function<void()>> calls{
      [&] { ranks.all_reduce(ints); },
      [&] { odd_one ? ranks.all_reduce(std::span(ints).first(4)) : ranks.all_reduce(floats); },
      [&] { ranks.all_reduce(floats, odd_one ? Reduction::max : Reduction::sum); },
      [&] { ranks.broadcast(floats, odd_one ? 1 : 0); },
      [&] { odd_one ? void(ranks.all_gather(ints)) : void(ranks.all_gather(floats)); },
      [&] { ranks.all_reduce(std::vector<int>(odd_one ? 1 : 1000)); },
      [&] { ranks.all_reduce(std::vector<int>(odd_one ? 100'000 : 1)); },
      [&] { odd_one ? ranks.barrier() : ranks.all_reduce(floats); }};
  for (const auto& call : calls) {
    try {
      call();
      expect(false);
    } catch (const stoker::InvalidArgument& error) {
      if (ranks.rank() == 0) std::puts(error.what());
    }
  }
  ranks.all_reduce(floats);
  expect(ints[0] == 1 && floats[0] == static_cast<float>(ranks.size()));
}

/// The last rank fails in the way that `how` names, while the others need it.
void fail(const Communicator& ranks, const std::string& how) {
  ranks.barrier();
  ranks.set_timeout(std::chrono::seconds(how.starts_with("hang") ? 1 : 100));
  if (ranks.rank() + 1 == ranks.size()) {
    if (how == "throw") throw std::runtime_error("the disk is full");
    if (how == "kill") std::raise(SIGKILL);
    if (how.starts_with("hang") || how == "abandon-meanwhile") ::sleep(100);
    if (how == "abandon") ranks.abandon("the disk is full");
    return;
  }
  std::future<void> other_thread;
  if (how == "abandon-meanwhile" && ranks.rank() == 0) {
    other_thread = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
      ranks.set_timeout(std::chrono::seconds(200));
      ranks.abandon("the user has had enough");
    });
  }
  if (how == "hang-with-locked-streams") {
    // As a thread does that waits for input, or prints to a pipe that nobody reads.
    std::thread([] {
      for (std::FILE* stream : {stdin, stdout, stderr}) ::flockfile(stream);
      ::pause();
    }).detach();
  }
  std::vector<float> values(1000);
  ranks.all_reduce(values);
}

void name_transport(const Communicator& ranks) {
  const stoker::Queue queue(stoker::Device::select());
  reduce<float>(ranks, queue, 5000);
  std::puts(ranks.device_transport(queue).c_str());
}

/// The last rank makes the call, but its device does not get to it. Then it sleeps, or is killed.
void fail_on_device(const Communicator& ranks, bool is_killed) {
  const stoker::Queue queue(stoker::Device::select());
  const auto spin = queue.device().kernel(
      "kernel void spin(volatile global int* v, long n) { while (n-- > 0) v[0] += 1; }", "spin");
  // The stand-in for NCCL makes a call of this size stick, as its queue cannot lag behind.
  const auto values = queue.upload(std::vector<int>(1234));
  queue.launch(spin, {1}, values, std::int64_t{0});
  ranks.all_reduce(queue, values.slice(0, 1000));
  queue.finish();
  ranks.barrier();
  const bool is_last = ranks.rank() + 1 == ranks.size();
  ranks.set_timeout(std::chrono::seconds(is_last ? 100 : 2));
  if (is_last && queue.device().info().name != "CUDA on the host")
    queue.launch(spin, {1}, values, std::int64_t{1} << 40);
  ranks.all_reduce(queue, values);
  std::puts("the call has returned");
  std::fflush(stdout);
  if (is_last) is_killed ? std::raise(SIGKILL) : ::sleep(100);
  queue.finish();
}

/// Every rank is a thread of this process, and has a second that takes turns with the first.
void as_threads(const std::string& folder) {
  constexpr std::size_t kSize = 3;
  const auto rank_of = [&](std::size_t rank) {
    const auto ranks = Communicator::meet(meeting_in(folder, rank, kSize));
    const stoker::Queue queue(stoker::Device::select());
    for (const std::size_t count : {3, 100'000}) {
      reduce<float>(ranks, queue, count);
      move(ranks, queue, count);
    }
    const auto count_ranks = [&] {
      for (int round = 0; round < 20; ++round) {
        std::array one{std::size_t{1}};
        ranks.set_timeout(std::chrono::seconds(100));
        ranks.all_reduce(one);
        expect(one[0] == kSize);
      }
    };
    auto second = std::async(std::launch::async, count_ranks);
    count_ranks();
    second.get();
    ranks.barrier();
  };
  std::vector<std::future<void>> threads;
  for (std::size_t rank = 0; rank < kSize; ++rank)
    threads.push_back(std::async(std::launch::async, rank_of, rank));
  for (auto& thread : threads) thread.get();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "threads") {
    as_threads(words.at(1));
    return 0;
  }
  Communicator ranks;
  if (words.size() == 1) {
    ranks = Communicator::world();
  } else {
    stoker::Meeting meeting =
        meeting_in(words.at(1), std::stoul(words.at(2)), std::stoul(words.at(3)));
    meeting.address = words.at(4);
    ranks = Communicator::meet(meeting);
  }
  const std::map<std::string, void (*)(const Communicator&)> scenarios{
      {"collectives", collectives},
      {"huge", huge},
      {"disagree", disagree},
      {"transport", name_transport},
      {"hang-on-device", [](const Communicator& all) { fail_on_device(all, false); }},
      {"kill-on-device", [](const Communicator& all) { fail_on_device(all, true); }}};
  scenarios.contains(words[0]) ? scenarios.at(words[0])(ranks) : fail(ranks, words[0]);
  std::puts("done");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
