#include "backend/sycl/graph.hpp"

#include <optional>

#include "backend/sycl/launch.hpp"

namespace stoker::backend::dpcpp {
namespace {

class SyclGraph : public Graph {
 public:
  SyclGraph(const sycl::queue& queue, const std::string& device)
      : queue_(queue),
        device_(device),
        graph_(queue.get_context(), queue.get_device(),
               {experimental::property::graph::no_cycle_check()}) {}

  void add_launch(Kernel& kernel, const Launch& launch) override {
    translated("adding to a graph", device_, [&] {
      const auto describe = [&](sycl::handler& handler) {
        describe_launch(handler, kernel, launch);
      };
      last_ = last_ ? graph_.add(describe, {experimental::property::node::depends_on(*last_)})
                    : graph_.add(describe);
    });
  }

  void finalize() override {
    translated("finalising a graph", device_, [&] { runnable_ = graph_.finalize(); });
  }

  void replay() override {
    translated("a replay", device_, [&] {
      refuse_recording(queue_);
      queue_.ext_oneapi_graph(runnable_.value());
    });
  }

 private:
  sycl::queue queue_;
  const std::string& device_;
  experimental::command_graph<> graph_;
  std::optional<experimental::node> last_;
  std::optional<experimental::command_graph<experimental::graph_state::executable>> runnable_;
};

}  // namespace

std::unique_ptr<Graph> make_graph(const sycl::queue& queue, const std::string& device) {
  return translated("making a graph", device,
                    [&] { return std::make_unique<SyclGraph>(queue, device); });
}

}  // namespace stoker::backend::dpcpp
