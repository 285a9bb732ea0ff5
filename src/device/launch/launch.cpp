#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <forward_list>
#include <memory_resource>

#include "device/graph/capture.hpp"
#include "device/image/image_state.hpp"
#include "device/launch/checked_launch.hpp"
#include "device/launch/launch_checks.hpp"
#include "device/queue/submission.hpp"
#include "device/tuning/tuned_launch.hpp"
#include "stoker/queue.hpp"

namespace stoker {
namespace detail {
namespace {

using backend::Value;

/// A launch's arguments as the driver takes them.
class BoundArguments {
 public:
  BoundArguments(Submission& submission, const language::Signature& signature,
                 std::span<const Argument> arguments)
      : submission_(submission),
        queue_(submission.queue),
        signature_(signature),
        shared_bytes_(signature.dynamic_local_bytes) {
    values_.reserve(arguments.size() + 1);
    // Values point into these two, so neither may grow past this.
    shared_offsets_.reserve(arguments.size());
    hidden_.reserve(kHiddenWords + arguments.size());
    hidden_.resize(kHiddenWords);
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const ArgumentState& argument = Access::state(arguments[index]);
      if (argument.form == ArgumentState::Form::buffer) {
        add_buffer(submission.use(argument.memory), argument.memory.bytes,
                   signature.passing[index].is_constant);
        values_.back().is_pooled = argument.memory.block != nullptr;
      } else if (argument.form == ArgumentState::Form::local) {
        add_local(index, argument.memory.bytes);
      } else if (argument.form == ArgumentState::Form::image) {
        add_kept(kernel_value(*argument.image, submission));
      } else if (argument.form == ArgumentState::Form::sampler) {
        add_kept(kernel_value(sampler_in(argument), queue_.device));
      } else {
        add_bytes(argument.value.data(), argument.value.size());
      }
    }
    if (!signature.as_written) add_bytes(hidden_.data(), hidden_.size() * sizeof(std::uint64_t));
  }

  /// Calls `visit(launch, items)` for each piece of the range that the driver is to be given.
  template <class Visit>
  void for_each_launch(const Range& range, const Shape& group, const Visit& visit) {
    const Shape& items = range.sizes();
    const auto visit_groups = [&](const Shape& groups, std::size_t count) {
      visit(backend::Launch{range.dimensions(), groups, group, values_, shared_bytes_,
                            signature_.may_start_early},
            count);
    };
    if (signature_.as_written) {
      return visit_groups({items[0] / group[0], items[1] / group[1], items[2] / group[2]},
                          items[0] * items[1] * items[2]);
    }
    for_each_piece(items, range.offset(), group, range.dimensions(),
                   [&](const language::HiddenLaunch& piece, const Shape& groups) {
                     std::memcpy(hidden_.data(), &piece, sizeof piece);
                     const auto& [x, y, z] = piece.piece_items;
                     visit_groups(groups, std::size_t{x} * y * z);
                   });
  }

 private:
  static constexpr std::size_t kHiddenWords =
      sizeof(language::HiddenLaunch) / sizeof(std::uint64_t);

  void add_bytes(const void* data, std::size_t bytes) {
    values_.push_back({Value::Form::bytes, {const_cast<void*>(data), 0}, bytes});
  }

  void add_kept(std::string bytes) {
    const std::string& kept = kept_.emplace_front(std::move(bytes));
    add_bytes(kept.data(), kept.size());
  }

  void add_buffer(backend::Place place, std::size_t bytes, bool is_constant) {
    const bool has_pointers = queue_.device.description.target.features.has_pointers;
    if (bytes == 0) place = {};
    if (!has_pointers && signature_.as_written && bytes != 0) {
      values_.push_back({Value::Form::sub_buffer, place, bytes});
      return;
    }
    if (!has_pointers && is_constant && bytes != 0) place = stage_constant(place, bytes);
    if (!has_pointers && !is_constant) hidden_.push_back(place.offset);
    values_.push_back({Value::Form::memory, place, bytes});
  }

  /// A slab is too large for constant memory, and a sub-buffer may not be used beside its slab. So
  /// the data is copied to a small buffer that the queue keeps.
  backend::Place stage_constant(backend::Place from, std::size_t bytes) {
    if (!constants_lock_) constants_lock_ = std::unique_lock(queue_.constants_mutex);
    if (constants_used_ == queue_.constants.size()) queue_.constants.emplace_back();
    auto& [slab, capacity] = queue_.constants[constants_used_++];
    if (capacity < bytes) {
      backend::Context& context = queue_.device.open().context;
      const std::size_t wanted =
          std::min(std::bit_ceil(bytes), queue_.device.description.max_constant_bytes);
      const auto larger = context.allocate(MemoryKind::device, wanted);
      if (!larger)
        throw OutOfMemory(fmt::format("{} has no room for a constant argument", queue_.device.id));
      if (capacity != 0) context.release(slab);
      slab = *larger;
      capacity = wanted;
    }
    submission_.copy(backend::Direction::on_device, from, {slab.base, 0}, bytes);
    return {slab.base, 0};
  }

  void add_local(std::size_t index, std::size_t bytes) {
    // CUDA C++ has no local parameters, only one block of local memory that is sized at the launch.
    if (queue_.device.description.target.dialect == language::Dialect::opencl_c) {
      values_.push_back({Value::Form::local, {}, std::max<std::size_t>(bytes, 1)});
      return;
    }
    if (!signature_.as_written) {
      shared_bytes_ =
          round_up(shared_bytes_, std::max<std::size_t>(signature_.passing[index].alignment, 16));
      add_bytes(&shared_offsets_.emplace_back(shared_bytes_), sizeof(std::uint64_t));
    }
    shared_bytes_ += bytes;
  }

  Submission& submission_;
  QueueState& queue_;
  const language::Signature& signature_;
  std::array<std::byte, 2048> stack_;
  std::pmr::monotonic_buffer_resource resource_{stack_.data(), stack_.size()};
  std::pmr::vector<Value> values_{&resource_};
  std::pmr::vector<std::uint64_t> hidden_{&resource_};
  std::pmr::vector<std::uint64_t> shared_offsets_{&resource_};
  std::forward_list<std::string> kept_;  ///< the values of images and samplers
  std::size_t shared_bytes_;
  std::unique_lock<std::mutex> constants_lock_;
  std::size_t constants_used_ = 0;
};

/// A kernel that was compiled as written cannot be padded, so its group must divide its range.
Shape dividing_group(const ResolvedKernel& kernel, const DeviceState& device, const Shape& items) {
  constexpr double kLeastItemsToMatter = 16384;
  constexpr double kMuchSmaller = 8;
  const tune::Groups groups(items, kernel.kernel->limits.max_group_size, device.info);
  const Shape group = groups.dividing();
  if (tune::count(items) >= kLeastItemsToMatter &&
      tune::count(group) * kMuchSmaller <= tune::count(groups.guess())) {
    const std::string& name = kernel.signature.name;
    report_fallback(
        "groups of " + name,
        fmt::format("{} runs slowly, in groups of {}: it is compiled as written, so its "
                    "group must divide its {} items. Round the range up",
                    name, tune::count(group), tune::count(items)));
  }
  return group;
}

void launch(QueueState& queue, const Kernel& handle, const Range& range, const Group* given,
            std::span<const Argument> arguments) {
  Submission submission(queue);
  KernelState& state = *Access::state(handle);
  require_device(&state.program.device, &queue.device, "the kernel");
  const ResolvedKernel& kernel = state.resolve();
  check_arguments(kernel, queue.device, arguments);
  check_range(kernel, range);
  std::optional<Shape> group = fixed_group(kernel, queue.device, range, given);
  const Shape& items = range.sizes();
  if (items[0] == 0 || items[1] == 0 || items[2] == 0) return;
  if (!group && kernel.signature.as_written) group = dividing_group(kernel, queue.device, items);

  if (Capture* capture = submission.capture()) {
    capture->add(StoredLaunch{handle, range, group,
                              std::vector<Argument>(arguments.begin(), arguments.end())});
    if (submission.is_stored()) return;
  }
  run(submission, {state, range, group, arguments});
}

}  // namespace

void run(Submission& submission, const CheckedLaunch& launch) {
  QueueState& queue = submission.queue;
  ResolvedKernel& kernel = launch.kernel.resolve();
  if (CandidateRun::current != nullptr)
    CandidateRun::current->note_launch(launch.kernel, launch.arguments);
  BoundArguments bound(submission, kernel.signature, launch.arguments);
  const auto submit = [&](const Shape& group, bool wants_event) {
    backend::EventPointer event;
    bound.for_each_launch(
        launch.range, group, [&](const backend::Launch& piece, std::size_t items) {
          event =
              queue.queue->launch(*kernel.kernel, piece, wants_event || submission.traces_device());
          if (submission.traces())
            queue.trace({"kernel", launch.kernel.name, "items", items, event});
        });
    return event;
  };
  if (launch.group) {
    submit(*launch.group, false);
  } else {
    const Shape& items = launch.range.sizes();
    launch_tuned(submission, kernel.tuner, items, is_surely_one_piece(items), submit);
  }
}

void for_each_driver_launch(Submission& submission, const CheckedLaunch& launch, const Shape& group,
                            const std::function<void(const backend::Launch&)>& visit) {
  BoundArguments(submission, launch.kernel.resolve().signature, launch.arguments)
      .for_each_launch(launch.range, group,
                       [&](const backend::Launch& piece, std::size_t /*items*/) { visit(piece); });
}

bool needs_preparation(const DeviceState& device, const CheckedLaunch& launch) {
  const language::Signature& signature = launch.kernel.resolve().signature;
  return !device.description.target.features.has_pointers &&
         (signature.as_written ||
          std::ranges::any_of(signature.passing, &language::Passing::is_constant));
}

}  // namespace detail

void Queue::launch_list(const Kernel& kernel, const Range& range,
                        std::span<const Argument> arguments) const {
  detail::launch(*state_, kernel, range, nullptr, arguments);
}

void Queue::launch_list(const Kernel& kernel, const Range& range, const Group& group,
                        std::span<const Argument> arguments) const {
  detail::launch(*state_, kernel, range, &group, arguments);
}

}  // namespace stoker
