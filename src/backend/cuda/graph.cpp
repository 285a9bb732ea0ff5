#include "backend/cuda/graph.hpp"

#include <cstring>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "backend/cuda/kernel_call.hpp"

namespace stoker::backend::cuda {
namespace {

using OwnedGraph = std::unique_ptr<CUgraph_st, decltype(&cuGraphDestroy)>;

/// A chain of nodes. They are added directly where that can be done, since any thread's wait for
/// the whole device spoils the capture of a stream.
class CudaGraph : public Graph {
 public:
  CudaGraph(const DeviceContext& owner, CUstream stream) : owner_(owner), stream_(stream) {
    const Setup setup(owner_);
    CUgraph made = nullptr;
    check(cuGraphCreate(&made, 0), "cuGraphCreate", owner_.name);
    graph_.reset(made);
  }
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() override {
    const Setup setup(owner_);
    if (runnable_ != nullptr) cuGraphExecDestroy(runnable_);
  }

  void add_launch(Kernel& kernel, const Launch& launch) override {
    const KernelCall call(kernel, launch);
    const bool follows_a_launch = !launches_.empty() && launches_.back() == last_;
    if (follows_a_launch && launch.may_start_early && can_wait_by_itself(call.node.func)) {
      // Its groups are set up while the kernel before it ends, which is much of a short one's time.
      // To start them sooner still would take room from that kernel's groups.
      CUgraphNode earlier = std::exchange(last_, nullptr);
      append("cuGraphAddKernelNode", cuGraphAddKernelNode, &call.node);
      CUgraphEdgeData edge{};
      edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
      edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
      check(cuGraphAddDependencies_v2(graph_.get(), &earlier, &last_, &edge, 1),
            "cuGraphAddDependencies", owner_.name);
    } else {
      append("cuGraphAddKernelNode", cuGraphAddKernelNode, &call.node);
    }
    launches_.push_back(last_);
  }

  void add_copy(Direction direction, Place from, Place to, std::size_t bytes) override {
    CUDA_MEMCPY3D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): set below
    copy.srcMemoryType =
        direction == Direction::to_device ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    copy.dstMemoryType =
        direction == Direction::to_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    copy.srcHost = from.address();
    copy.srcDevice = address_of(from);
    copy.dstHost = to.address();
    copy.dstDevice = address_of(to);
    copy.WidthInBytes = bytes;
    copy.Height = copy.Depth = 1;
    append("cuGraphAddMemcpyNode", cuGraphAddMemcpyNode, &copy, owner_.context);
  }

  void add_fill(Place to, std::size_t bytes, std::string_view pattern) override {
    CUDA_MEMSET_NODE_PARAMS fill{};
    fill.dst = address_of(to);
    std::memcpy(&fill.value, pattern.data(), pattern.size());
    fill.elementSize = static_cast<unsigned>(pattern.size());
    fill.width = bytes / pattern.size();
    fill.height = 1;
    append("cuGraphAddMemsetNode", cuGraphAddMemsetNode, &fill, owner_.context);
  }

  /// Only a capture can tell what a library submits.
  void add_native(const NativeWork& work) override {
    const Setup setup(owner_);
    CUstream stream = nullptr;
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate", owner_.name);
    const std::unique_ptr<CUstream_st, decltype(&cuStreamDestroy)> owned(stream, cuStreamDestroy);
    check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "cuStreamBeginCapture",
          owner_.name);
    std::exception_ptr failure;
    try {
      work(stream);
    } catch (...) {
      failure = std::current_exception();
    }
    CUgraph captured = nullptr;
    const CUresult ended = cuStreamEndCapture(stream, &captured);
    const OwnedGraph child(captured, cuGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    check(ended, "cuStreamEndCapture", owner_.name);
    append("cuGraphAddChildGraphNode", cuGraphAddChildGraphNode, captured);
  }

  void finalize() override {
    const Setup setup(owner_);
    check(cuGraphInstantiateWithFlags(&runnable_, graph_.get(), 0), "cuGraphInstantiate",
          owner_.name);
  }

  void replay() override {
    const Current current(owner_);
    check(cuGraphLaunch(runnable_, stream_), "cuGraphLaunch", owner_.name);
  }

  void change_launch(std::size_t index, Kernel& kernel, const Launch& launch) override {
    const Current current(owner_);
    const KernelCall call(kernel, launch);
    check(cuGraphExecKernelNodeSetParams(runnable_, launches_.at(index), &call.node),
          "cuGraphExecKernelNodeSetParams", owner_.name);
  }

 private:
  /// An NVRTC that is older than the GPU compiles for one that lacks the instruction.
  [[nodiscard]] bool can_wait_by_itself(CUfunction function) const {
    const Setup setup(owner_);
    int compiled_for = 0;
    check(cuFuncGetAttribute(&compiled_for, CU_FUNC_ATTRIBUTE_PTX_VERSION, function),
          "cuFuncGetAttribute", owner_.name);
    return compiled_for >= 90;
  }

  template <class Add, class... Details>
  void append(std::string_view what, Add add, Details... details) {
    const Setup setup(owner_);
    CUgraphNode node = nullptr;
    const bool is_first = last_ == nullptr;
    check(add(&node, graph_.get(), is_first ? nullptr : &last_, is_first ? 0 : 1, details...), what,
          owner_.name);
    last_ = node;
  }

  const DeviceContext& owner_;
  CUstream stream_;
  OwnedGraph graph_{nullptr, cuGraphDestroy};
  CUgraphExec runnable_ = nullptr;
  CUgraphNode last_ = nullptr;
  std::vector<CUgraphNode> launches_;
};

/// The driver calls it on a thread of its own, which may not call the driver in turn.
void drop_kept(void* pointer) noexcept {
  try {
    std::thread([pointer] { delete static_cast<std::shared_ptr<void>*>(pointer); }).detach();
  } catch (const std::system_error&) {
    // With no thread to be had, the graph's memory stays live.
  }
}

}  // namespace

std::unique_ptr<Graph> make_graph(const DeviceContext& owner, CUstream stream) {
  return std::make_unique<CudaGraph>(owner, stream);
}

void keep_with_graph(const DeviceContext& owner, CUgraph graph, const std::shared_ptr<void>& kept) {
  const Setup setup(owner);
  auto copy = std::make_unique<std::shared_ptr<void>>(kept);
  CUuserObject object = nullptr;
  check(cuUserObjectCreate(&object, copy.get(), drop_kept, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "cuUserObjectCreate", owner.name);
  static_cast<void>(copy.release());
  const CUresult retained = cuGraphRetainUserObject(graph, object, 1, 0);
  cuUserObjectRelease(object, 1);
  check(retained, "cuGraphRetainUserObject", owner.name);
}

}  // namespace stoker::backend::cuda
