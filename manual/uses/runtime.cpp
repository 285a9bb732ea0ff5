// The uses of <stoker/stoker.hpp>, on any device.

#include <cassert>
#include <iostream>
#include <stoker/stoker.hpp>
#include <thread>

namespace {

constexpr const char* kScale =
    "kernel void scale(global float* v, float by) { v[get_global_id(0)] *= by; }";
using Floats = std::vector<float>;
using Longs = std::vector<std::int64_t>;

void placement() {
  // Use of: this_binding, set_rank
  stoker::set_rank(
      {.rank = 0, .size = 1, .launcher = "mine", .bindings = {stoker::this_binding()}});

  // Use of: this_rank
  assert(stoker::this_rank().rank < stoker::this_rank().size);

  // Use of: place
  assert(stoker::place({.device = "auto"}).sharers == 1);

  // Use of: survey, Device::id, Device::info, to_string
  for (const auto& routes : stoker::survey().devices)
    std::cout << routes[0].id() << " is a " << stoker::to_string(routes[0].info().kind) << '\n';

  // Use of: Device::select, Queue, Queue::device
  const stoker::Queue queue{stoker::Device::select()};
  assert(queue.device() == stoker::Device::select(queue.device().id()));
}

void files() {
  // Use of: check_writable, write_atomically, read_file
  stoker::check_writable("scale.cl");
  stoker::write_atomically("scale.cl", kScale);
  assert(stoker::read_file("scale.cl", 1 << 20) == kScale);

  // Use of: set_environment_variable
  stoker::set_environment_variable("MY_SETTING", "1");

  // Use of: register_main_thread
  stoker::register_main_thread();
}

void builds(const stoker::Device& device) {
  // Use of: Executor::run, Executor::concurrency, configure_builds
  struct OneThreadEach : stoker::Executor {
    void run(std::function<void()> task) override { std::thread(std::move(task)).detach(); }
    [[nodiscard]] std::size_t concurrency() const override { return 2; }
  };
  stoker::configure_builds({.executor = std::make_shared<OneThreadEach>()});

  // Use of: Source::from_file, Device::build, Program::wait, Program::ready
  const stoker::Program program = device.build(stoker::Source::from_file("scale.cl"));
  program.wait();
  assert(program.ready());

  // Use of: Program::kernel, Program::kernel_names, Program::from_cache
  const stoker::Kernel kernel = program.kernel(program.kernel_names()[0]);
  std::cout << (program.from_cache() ? "loaded\n" : "compiled\n");

  // Use of: Kernel::name, Kernel::signature, Kernel::parameters
  assert(kernel.name() == "scale" && kernel.parameters()[1].scalar_type == "float");
  std::cout << kernel.signature() << '\n';

  // Use of: Kernel::depends_on_groups, Kernel::max_group_size
  assert(!kernel.depends_on_groups() && kernel.max_group_size() >= 1);

  // Use of: recipe_of, build_again
  const stoker::Recipe recipe = stoker::recipe_of(program);  // send this to another process
  stoker::build_again(device, recipe).wait();

  // Use of: Device::build_all, finish_builds
  const auto programs = device.build_all({{kScale}, {"kernel void idle() {}"}});
  stoker::finish_builds();

  // Use of: prune_cache, cache_info
  stoker::prune_cache(100 << 20);
  assert(stoker::cache_info().bytes <= 100 << 20);
}

void buffers(const stoker::Queue& queue) {
  // Use of: Queue::allocate, Queue::fill
  const stoker::Buffer<float> ones = queue.allocate<float>(1000);
  queue.fill(ones, 1);

  // Use of: Queue::upload, Queue::download
  const stoker::Buffer<float> x = queue.upload(Floats{3, 1, 2});
  assert(queue.download(x)[0] == 3);

  // Use of: View::size, View::size_bytes, View::empty
  assert(x.size() == 3 && x.size_bytes() == 12 && !x.empty());

  // Use of: View::slice, Buffer::slice, Buffer::view
  assert(queue.download(x.slice(1, 2)) == queue.download(x.view().slice(1, 2)));

  // Use of: Queue::allocate_host, Queue::copy, Queue::finish, View::data, View::begin, View::end
  const stoker::HostBuffer<float> host = queue.allocate_host<float>(3);
  queue.copy(x, host);
  queue.finish();
  assert(*host.data() == *std::max_element(host.begin(), host.end()));

  // Use of: View::used_on
  const stoker::Queue other{queue.device()};
  x.used_on(other);  // then submit your own work on x to that queue

  // Use of: allocate_raw, free_raw, Site::here
  void* raw =
      stoker::allocate_raw(queue, 4096, stoker::MemoryKind::pinned, {}, stoker::Site::here());
  stoker::free_raw(queue, raw);

  // Use of: Allocator, Allocator::allocate, Allocator::deallocate
  stoker::Allocator<int, stoker::MemoryKind::pinned> allocator(queue);
  allocator.deallocate(allocator.allocate(100), 100);

  // Use of: PinnedResource
  stoker::PinnedResource pinned(queue);
  const std::pmr::vector<int> numbers(100, &pinned);

  // Use of: Device::has_images, Queue::allocate_image
  // Use of: Image::type, Image::size, Image::format, Image::size_bytes
  if (queue.device().has_images()) {
    const stoker::Image image = queue.allocate_image(stoker::ImageType::image2d, {640, 480});
    assert(image.type() == stoker::ImageType::image2d && image.size()[0] == 640);
    assert(image.format().order == stoker::ChannelOrder::rgba &&
           image.size_bytes() == 640 * 480 * 16);
  }
}

void pools(const stoker::Queue& queue) {
  // Use of: Device::pool, Pool::statistics, Pool::reset_peaks
  const stoker::Pool pool = queue.device().pool();
  pool.reset_peaks();
  assert(pool.statistics().peak_live_bytes == pool.statistics().live_bytes);

  // Use of: Pool::owners
  const auto weights = queue.allocate<float>(1 << 20, {.tag = "weights"});
  assert(pool.owners()[0].tag == "weights");

  // Use of: Pool::set_limit, Pool::set_limit_share, Pool::available_bytes
  pool.set_limit_share(0.5);  // or, in bytes:
  pool.set_limit(1 << 30);
  assert(pool.available_bytes() <= 1 << 30);

  // Use of: Pool::reserve, Pool::trim
  pool.reserve(64 << 20);
  std::cout << pool.trim() << " bytes went back to the driver\n";

  // Use of: Pool::on_out_of_memory
  pool.on_out_of_memory([](std::size_t bytes) {
    std::cerr << "no room for " << bytes << " bytes\n";
    return false;
  });

  // Use of: replay_allocations
  const std::vector<stoker::RecordedAllocation> trace{{0, 2, 1000}, {1, 3, 500}};
  assert(stoker::replay_allocations(trace).peak_live_bytes == 1500);
}

void launches(const stoker::Device& device) {
  const stoker::Queue queue{device, {.timed = true}};
  const auto x = queue.upload(Floats(1000, 1));

  // Use of: Device::kernel, Queue::launch
  const stoker::Kernel scale = device.kernel(kScale, "scale");
  queue.launch(scale, {x.size()}, x, 2.0F);
  queue.launch(scale, {x.size()}, stoker::Group{8}, x, 0.5F);

  // Use of: Queue::launch_list, Argument::from_bytes
  const float by = 1;
  const std::vector<stoker::Argument> arguments{x, stoker::Argument::from_bytes(&by, sizeof by)};
  queue.launch_list(scale, {x.size()}, arguments);

  // Use of: Range::starting_at, Range::dimensions, Range::sizes, Range::offset
  const stoker::Range inner = stoker::Range{638, 478}.starting_at({1, 1});
  assert(inner.dimensions() == 2 && inner.sizes()[1] == 478 && inner.offset()[0] == 1);

  // Use of: Queue::record, Event::seconds_since
  const stoker::Event start = queue.record();
  queue.launch(scale, {x.size()}, x, 1.0F);
  std::cout << queue.record().seconds_since(start) << " s\n";

  // Use of: Queue::wait, Event::wait, Event::done
  const stoker::Event launched = queue.record();
  stoker::Queue{device}.wait(launched);  // that queue waits, and the host goes on
  launched.wait();                       // now the host waits
  assert(launched.done());

  // Use of: Span, Queue::native
  const stoker::Span span("my step");
  queue.native("my kernel", [] { /* submit your own work to the queue's stream */ });

  // Use of: Variable::set, Variable::value, Queue::capture, Queue::replay, Queue::is_capturing
  const stoker::Variable factor(2.0F);
  const stoker::Graph graph = queue.capture([&] {
    assert(queue.is_capturing());
    queue.launch(scale, {x.size()}, x, factor);
  });
  factor.set(5.0F);
  queue.replay(graph);
  assert(queue.download(x)[0] == 5 && factor.value().type() == stoker::NumberType::float32);

  // Use of: set_tuning
  stoker::set_tuning(stoker::TuningMode::on);

  // Use of: default_configuration, evaluate_expression, Configuration::text
  const stoker::Space space{{{"GROUP", {8, 40}}}, {"1000 % GROUP == 0"}};
  const stoker::Configuration first = stoker::default_configuration(space);
  assert(first.text() == "GROUP=8" &&
         stoker::evaluate_expression("1000 / GROUP", space, first) == 125);

  // Use of: autotune
  const auto run = [&](const stoker::Candidate& it) {
    queue.launch(scale, {1000}, stoker::Group{it.configuration["GROUP"]}, x, 2.0F);
  };
  const stoker::Tuned best =
      stoker::autotune(queue, {.name = "scale", .space = space, .run = run, .buffers = {x}});

  // Use of: replay_search
  const std::vector<stoker::Trial> measured{{.configuration = {{{"GROUP", "8"}}}, .seconds = 2},
                                            {.configuration = {{{"GROUP", "40"}}}, .seconds = 1}};
  assert(stoker::replay_search(space.knobs, measured, 2).size() == 2);

  // Use of: export_tuning, load_tuning, import_tuning, clear_tuning
  const std::string document = stoker::export_tuning();
  stoker::load_tuning(document);  // for this process alone
  stoker::clear_tuning();
  assert(stoker::import_tuning(document) >= 1);

  // Use of: stored_tuning, tuning_directory
  std::cout << stoker::stored_tuning().size() << " results are in " << stoker::tuning_directory()
            << '\n';
}

void algorithms(const stoker::Queue& queue) {
  const auto x = queue.upload(Floats{3, 1, 2, 2}), y = queue.allocate<float>(4),
             one = queue.allocate<float>(1);

  // Use of: number_type_of, size_of
  assert(stoker::size_of(stoker::number_type_of<double>()) == 8);

  // Use of: Numbers::type, Numbers::size, Numbers::bytes, Numbers::slice
  const stoker::Numbers numbers = x;
  assert(numbers.type() == stoker::NumberType::float32 && numbers.size() == 4);
  assert(numbers.slice(0, 2).bytes().size() == 8);

  // Use of: Number::type, Number::data
  const stoker::Number seven = 7;
  assert(seven.type() == stoker::NumberType::int32 && *static_cast<const int*>(seven.data()) == 7);

  // Use of: Expression::type, Expression::size, transform
  const stoker::Expression line{"a * x + 1", {{"a", 2.0F}, {"x", x}}};
  assert(line.type() == stoker::NumberType::float32 && line.size() == 4);
  assert(queue.download(stoker::transform<float>(queue, line))[0] == 7);

  // Use of: fill, sequence
  stoker::fill(queue, y, 0);
  stoker::sequence(queue, y, 10, 5);  // 10, 15, 20, 25

  // Use of: sum, Segments::rows
  assert(queue.download(stoker::sum(queue, x))[0] == 8);
  assert(queue.download(stoker::sum(queue, x, stoker::Segments::rows(2)))[1] == 4);

  // Use of: Segments::at, Segments::count, Segments::offsets
  const auto offsets = queue.upload(Longs{0, 1, 4});
  const auto segments = stoker::Segments::at(offsets);
  assert(segments.count() == 2 && segments.offsets().has_value());

  // Use of: dot
  assert(queue.download(stoker::dot(queue, x, x))[0] == 18);

  // Use of: minimum, maximum
  assert(queue.download(stoker::minimum(queue, x))[0] == 1);
  assert(queue.download(stoker::maximum(queue, x))[0] == 3);

  // Use of: argmin, argmax
  assert(queue.download(stoker::argmin(queue, x))[0] == 1);
  assert(queue.download(stoker::argmax(queue, x))[0] == 0);

  // Use of: reduce
  stoker::reduce(queue, x, {"a * b", 1}, one);
  assert(queue.download(one)[0] == 12);

  // Use of: inclusive_scan, exclusive_scan
  assert(queue.download(stoker::inclusive_scan(queue, x)).back() == 8);
  assert(queue.download(stoker::exclusive_scan(queue, x)).back() == 6);

  // Use of: histogram
  const auto counts = queue.allocate<std::int64_t>(3);
  stoker::histogram(queue, x, 0.5, 3.5, counts);
  assert(queue.download(counts)[1] == 2);

  // Use of: select, partition
  assert(queue.download(stoker::select(queue, x, "x > 1").count)[0] == 3);
  assert(queue.download(stoker::partition(queue, x, "x < 3").values).back() == 3);

  // Use of: unique, run_lengths
  assert(queue.download(stoker::unique(queue, x).count)[0] == 3);
  assert(queue.download(stoker::run_lengths(queue, x).lengths)[2] == 2);

  // Use of: argsort, gather, scatter
  const auto order = stoker::argsort(queue, x);
  const auto sorted = stoker::gather(queue, x, order);
  stoker::scatter(queue, sorted, order, y);  // puts each back where it was
  assert(queue.download(y) == queue.download(x));

  // Use of: lower_bound
  assert(queue.download(stoker::lower_bound(queue, sorted, x))[0] == 3);

  // Use of: top_k
  assert(queue.download(stoker::top_k(queue, x, 2).positions)[1] == 2);

  // Use of: sort, sort_pairs
  stoker::sort(queue, y, {.order = stoker::Order::descending});
  stoker::sort_pairs(queue, x, order);
  assert(queue.download(y)[0] == 3 && queue.download(x)[0] == 1);

  // Use of: random::uniform, random::normal, random::integers
  stoker::random::uniform(queue, y, {.seed = 1});
  stoker::random::normal(queue, y, {.seed = 1, .offset = 4});
  stoker::random::integers(queue, counts, {.seed = 1}, 1, 7);

  // Use of: matmul
  stoker::matmul(queue, x, x, y, {.rows = 2, .columns = 2, .inner = 2});
  assert(queue.download(y)[0] == 1 * 1 + 2 * 2);
}

void transforms(const stoker::Queue& queue) {
  const auto real = queue.upload(Floats(64, 1));
  const auto complex = queue.upload(std::vector<std::complex<float>>(64, 1));

  // Use of: fft::fft, fft::ifft
  stoker::fft::fft(queue, complex, complex, {8, 8});  // along each row, in place
  stoker::fft::ifft(queue, complex, complex, {8, 8});

  // Use of: fft::fft2, fft::ifft2
  stoker::fft::fft2(queue, complex, complex, {8, 8});
  stoker::fft::ifft2(queue, complex, complex, {8, 8});

  // Use of: fft::fftn, fft::ifftn
  stoker::fft::fftn(queue, complex, complex, {8, 8}, {.axes = {0, 1}});
  stoker::fft::ifftn(queue, complex, complex, {8, 8}, {.axes = {0, 1}});

  // Use of: fft::rfft, fft::irfft, fft::Function::result_shape
  const stoker::fft::Shape halved = stoker::fft::rfft.result_shape({8, 8});  // {8, 5}
  const auto spectrum = queue.allocate<std::complex<float>>(halved[0] * halved[1]);
  stoker::fft::rfft(queue, real, spectrum, {8, 8});
  stoker::fft::irfft(queue, spectrum, real, halved);

  // Use of: fft::rfft2, fft::irfft2
  stoker::fft::rfft2(queue, real, spectrum, {8, 8});
  stoker::fft::irfft2(queue, spectrum, real, {8, 5});

  // Use of: fft::rfftn, fft::irfftn
  stoker::fft::rfftn(queue, real, spectrum, {8, 8});
  stoker::fft::irfftn(queue, spectrum, real, {8, 5});
  assert(std::abs(queue.download(real)[0] - 1) < 1e-5);
}

void batches(const stoker::Device& device) {
  // Use of: nearest_power_of_two
  static_assert(stoker::nearest_power_of_two(1000) == 1024);

  // Use of: measure_cache, cache_bytes
  stoker::measure_cache(device);  // once for each device
  std::cout << stoker::cache_bytes(device) << " bytes of cache\n";

  // Use of: estimate_batch, batch_knob
  const stoker::Workload images{.bytes_per_item = 256 << 10, .max_batch = 1024};
  const stoker::Knob knob = stoker::batch_knob(device, images);
  assert(knob.values[0] == std::to_string(stoker::estimate_batch(device, images)));

  // Use of: Batcher
  const stoker::Batcher<float, float> batcher(
      device, {.input_size = 2, .output_size = 2},
      [](const stoker::Queue& queue, auto inputs, auto outputs, std::size_t /*count*/) {
        stoker::transform(queue, {"2 * x", {{"x", inputs}}}, outputs);
      });

  // Use of: Batcher::submit, Answer::get
  assert(batcher.submit(Floats{1, 2}).get()[1] == 4);

  // Use of: Batcher::try_submit, Answer::wait
  if (const auto answer = batcher.try_submit(Floats{3, 4})) answer->wait();

  // Use of: Batcher::close, Batcher::statistics
  batcher.close();
  assert(batcher.statistics().requests == 2);

  // Use of: untyped::Batcher::submit, untyped::Request::wait_with
  // Use of: untyped::Batcher::close, untyped::Batcher::statistics
  const stoker::untyped::Batcher echo(
      device, {}, [](auto& queue, auto& in, auto& out, std::size_t) { queue.copy(in, out); });
  std::promise<char> reply;
  const auto take = [&](const void* answer, auto& /*error*/) {
    reply.set_value(*static_cast<const char*>(answer));
  };
  if (const auto request = echo.submit(std::string("a"), take, /*may_wait=*/true))
    request->wait_with([&] { assert(reply.get_future().get() == 'a'); });
  echo.close();
  assert(echo.statistics().requests == 1);
}

void collectives(const stoker::Queue& queue) {
  // Use of: Communicator::world, Communicator::rank, Communicator::size
  const auto ranks = stoker::Communicator::world();
  std::cout << "rank " << ranks.rank() << " of " << ranks.size() << '\n';

  // Use of: Communicator::set_timeout, Communicator::barrier
  ranks.set_timeout(std::chrono::minutes(1));
  ranks.barrier();

  // Use of: Communicator::all_reduce, Communicator::device_transport
  const auto losses = queue.upload(Floats{0.5F, 0.25F});
  ranks.all_reduce(queue, losses, stoker::Reduction::max);
  std::cout << "It went by " << ranks.device_transport(queue) << '\n';

  // Use of: Communicator::broadcast
  std::array<std::size_t, 1> seed{ranks.rank()};
  ranks.broadcast(seed, /*root=*/0);

  // Use of: Communicator::all_gather
  assert(ranks.all_gather(Floats(ranks.rank() + 1)).counts.back() == ranks.size());

  // Use of: Communicator::reduce_scatter
  Floats part(2);
  ranks.reduce_scatter(Floats(2 * ranks.size(), 1), part);

  // Use of: untyped::fill, untyped::view_as, untyped::checked
  const auto bytes = queue.allocate<char>(8);
  stoker::untyped::fill(queue, bytes, std::array<char, 4>{1, 0, 0, 0});
  assert(queue.download(stoker::untyped::view_as<int>(bytes))[1] == 1);
  const stoker::Checked for_a_search =
      stoker::untyped::checked(bytes, 4, std::vector<stoker::Field>{{"count", "int"}});

  // Use of: untyped::all_reduce, untyped::broadcast
  const stoker::untyped::Elements ints(queue, bytes, 'i', 4);
  stoker::untyped::all_reduce(ranks, ints, stoker::Reduction::sum);
  stoker::untyped::broadcast(ranks, ints, 0);

  // Use of: untyped::all_gather, untyped::reduce_scatter
  const auto room = queue.allocate<char>(8 * ranks.size());
  const stoker::untyped::Elements all(queue, room, 'i', 4);
  stoker::untyped::all_gather(ranks, ints, all);
  stoker::untyped::reduce_scatter(ranks, all, ints, stoker::Reduction::sum);

  // Use of: Communicator::meet, Communicator::abandon
  std::map<std::string, std::string> table;  // in a real job, one that every rank can reach
  const auto put = [&](const std::string& key, const std::string& value) { table[key] = value; };
  const auto get = [&](const std::string& key) {
    return table.contains(key) ? std::optional(table[key]) : std::nullopt;
  };
  const auto met = stoker::Communicator::meet({.rank = 0, .size = 1, .put = put, .get = get});
  met.abandon("the input is missing");
}

}  // namespace

int main() try {
  placement();
  files();
  const stoker::Queue queue{stoker::Device::select()};
  builds(queue.device());
  stoker::configure_builds({});
  buffers(queue);
  launches(queue.device());
  algorithms(queue);
  transforms(queue);
  batches(queue.device());
  collectives(queue);
  pools(queue);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
