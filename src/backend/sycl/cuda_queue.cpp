#include <chrono>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "backend/graphs.hpp"
#include "backend/sycl/cuda_interop.hpp"

namespace stoker::backend::dpcpp {
namespace {

/// What a command of the CUDA plug-in returned or threw, once it has been put on the stream.
using Outcome = std::shared_future<EventPointer>;

bool is_ready(const Outcome& outcome) {
  return outcome.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

/// A CUDA event, which does not exist yet while SYCL holds its command back behind a host task.
class StreamEvent : public Event {
 public:
  StreamEvent(EventPointer event, sycl::queue queue)
      : event_(std::move(event)), queue_(std::move(queue)) {}
  StreamEvent(Outcome outcome, sycl::event command, sycl::queue queue)
      : held_back(std::move(command)), outcome_(std::move(outcome)), queue_(std::move(queue)) {}

  [[nodiscard]] bool is_on_stream() const { return event_ || is_ready(outcome_); }
  /// Blocks until it is on the stream.
  [[nodiscard]] const EventPointer& cuda() const { return event_ ? event_ : outcome_.get(); }

  bool done() override { return is_on_stream() && cuda()->done(); }
  void wait() override { cuda()->wait(); }
  Interval since(Event& origin) override {
    return cuda()->since(*static_cast<StreamEvent&>(origin).cuda());
  }

  const std::optional<sycl::event> held_back;

 private:
  const EventPointer event_;
  const Outcome outcome_;
  /// The adapter waits for a queue's work when the last reference goes. A queue's last event
  /// outlives it, so dropping a Stoker queue does not block.
  const sycl::queue queue_;
};

/// A launch with copies of its arguments.
class KeptLaunch {
 public:
  explicit KeptLaunch(const Launch& launch)
      : launch_(launch), values_(launch.values.begin(), launch.values.end()) {
    bytes_.reserve(values_.size());
    for (Value& value : values_) {
      if (value.form != Value::Form::bytes) continue;
      const auto* first = static_cast<const char*>(value.place.base);
      value.place.base = bytes_.emplace_back(first, first + value.bytes).data();
    }
    launch_.values = values_;
  }
  KeptLaunch(const KeptLaunch&) = delete;
  KeptLaunch& operator=(const KeptLaunch&) = delete;

  [[nodiscard]] const Launch& get() const { return launch_; }

 private:
  Launch launch_;
  std::vector<Value> values_;
  std::vector<std::vector<char>> bytes_;
};

/// An in-order SYCL queue is one stream. While Stoker alone has the queue, commands go straight to
/// that stream. Once the program has it too, SYCL must know of each command, to order it with host
/// tasks and to wait for it, so they go as native commands
/// (sycl_ext_codeplay_enqueue_native_command).
class StreamQueue : public Queue, public Graphs {
 public:
  StreamQueue(sycl::queue queue, const std::string& device)
      : queue_(std::move(queue)),
        device_(device),
        stream_(adopt_cuda_stream(translated("asking for the stream", device_, [&] {
          return sycl::get_native<sycl::backend::ext_oneapi_cuda>(queue_);
        }))) {
    native = &queue_;
    can_time = true;
    takes_every_command = true;
    changes_launches = true;
  }

  EventPointer copy(Direction direction, Place from, Place to, std::size_t bytes,
                    bool timed) override {
    return submit(timed,
                  [=](Queue& stream) { return stream.copy(direction, from, to, bytes, timed); });
  }

  EventPointer fill(Place to, std::size_t bytes, std::string_view pattern, bool timed) override {
    return submit(timed, [=, kept = std::string(pattern)](Queue& stream) {
      return stream.fill(to, bytes, kept, timed);
    });
  }

  EventPointer launch(Kernel& kernel, const Launch& launch, bool timed) override {
    const auto& loaded = static_cast<SharedKernel&>(kernel).loaded;
    if (!exposed) return wrapped(stream_->launch(*loaded->kernel, launch, timed));
    return submit(timed,
                  [loaded, timed, kept = std::make_shared<KeptLaunch>(launch)](Queue& stream) {
                    return stream.launch(*loaded->kernel, kept->get(), timed);
                  });
  }

  void submit_native(const NativeWork& work) override {
    submit(false, [work](Queue& stream) {
      stream.submit_native(work);
      return EventPointer();
    });
  }

  Graphs* graphs() override { return this; }
  std::unique_ptr<Graph> create_graph() override { return std::make_unique<StreamGraph>(*this); }

  EventPointer record(bool timed) override {
    return submit(true, [=](Queue& stream) { return stream.record(timed); });
  }

  void wait(Event& any_event) override {
    auto& event = static_cast<StreamEvent&>(any_event);
    if (event.is_on_stream()) {
      submit(false, [awaited = event.cuda()](Queue& stream) {
        stream.wait(*awaited);
        return EventPointer();
      });
      return;
    }
    expose();
    follow(queue_, *event.held_back, device_);
  }

  void finish() override {
    if (exposed) translated("a wait", device_, [&] { queue_.wait_and_throw(); });
    stream_->finish();
    if (exposed) throw_late_errors();
  }

  /// An empty native command tells SYCL of the work that went straight to the stream.
  void expose() override {
    std::call_once(told_sycl_, [&] {
      exposed = true;
      submit(false, [](Queue& /*stream*/) { return EventPointer(); });
    });
  }

 private:
  /// A graph of the CUDA plug-in, whose replays take the same way as any other command.
  class StreamGraph : public Graph {
   public:
    explicit StreamGraph(StreamQueue& queue)
        : queue_(queue),
          kept_(std::make_shared<Kept>(Kept{{}, queue.stream_->graphs()->create_graph()})) {}

    void add_launch(Kernel& kernel, const Launch& launch) override {
      const auto& loaded = kept_->kernels.emplace_back(static_cast<SharedKernel&>(kernel).loaded);
      kept_->graph->add_launch(*loaded->kernel, launch);
    }
    void add_copy(Direction direction, Place from, Place to, std::size_t bytes) override {
      kept_->graph->add_copy(direction, from, to, bytes);
    }
    void add_fill(Place to, std::size_t bytes, std::string_view pattern) override {
      kept_->graph->add_fill(to, bytes, pattern);
    }
    void add_native(const NativeWork& work) override { kept_->graph->add_native(work); }
    void finalize() override { kept_->graph->finalize(); }

    void replay() override {
      queue_.submit(false, [kept = kept_](Queue& /*stream*/) {
        kept->graph->replay();
        return EventPointer();
      });
    }

    /// A replay that SYCL is holding back must still get the old values.
    void change_launch(std::size_t index, Kernel& kernel, const Launch& launch) override {
      queue_.wait_for_held_back();
      kept_->graph->change_launch(index, *static_cast<SharedKernel&>(kernel).loaded->kernel,
                                  launch);
    }

   private:
    struct Kept {
      std::vector<std::shared_ptr<const SharedKernel::Loaded>> kernels;
      std::unique_ptr<Graph> graph;
    };

    StreamQueue& queue_;
    const std::shared_ptr<Kept> kept_;
  };

  void wait_for_held_back() {
    std::unique_lock lock(mutex_);
    if (held_back_.empty()) return;
    const Outcome last = held_back_.back();
    lock.unlock();
    last.wait();
  }

  [[nodiscard]] EventPointer wrapped(EventPointer event) const {
    return event ? std::make_shared<StreamEvent>(std::move(event), queue_) : nullptr;
  }

  /// `command` owns what it uses: SYCL runs it later, on another thread, if it follows a host task.
  template <class Command>
  EventPointer submit(bool gives_event, Command command) {
    if (!exposed) return wrapped(command(*stream_));
    refuse_recording(queue_);
    throw_late_errors();
    const auto task = std::make_shared<std::packaged_task<EventPointer()>>(
        [stream = stream_, kept = std::move(command)] { return kept(*stream); });
    Outcome outcome = task->get_future();
    sycl::event submitted = translated("a native command", device_, [&] {
      return queue_.submit([&](sycl::handler& handler) {
        handler.ext_codeplay_enqueue_native_command(
            [task](const sycl::interop_handle& /*handle*/) { (*task)(); });
      });
    });
    if (is_ready(outcome)) return wrapped(outcome.get());
    const std::lock_guard lock(mutex_);
    held_back_.push_back(outcome);
    if (!gives_event) return nullptr;
    return std::make_shared<StreamEvent>(std::move(outcome), std::move(submitted), queue_);
  }

  /// A command that was held back had no caller to throw to.
  void throw_late_errors() {
    const std::lock_guard lock(mutex_);
    while (!held_back_.empty() && is_ready(held_back_.front())) {
      const Outcome outcome = std::move(held_back_.front());
      held_back_.pop_front();
      outcome.get();
    }
  }

  sycl::queue queue_;
  const std::string& device_;
  const std::shared_ptr<Queue> stream_;
  std::once_flag told_sycl_;
  std::mutex mutex_;
  std::deque<Outcome> held_back_;
};

}  // namespace

std::unique_ptr<Queue> make_cuda_queue(sycl::queue queue, const std::string& device) {
  return std::make_unique<StreamQueue>(std::move(queue), device);
}

}  // namespace stoker::backend::dpcpp
