#include "array.hpp"

#include <algorithm>
#include <set>
#include <stoker/cuda_handles.hpp>

namespace stoker::python {
namespace {

/// Another library's memory, which Stoker holds until its own work on it has ended.
struct DeferredRelease {
  nb::object external_owner;
  std::vector<nb::object> users;  ///< the queues whose last use has yet to be marked
  std::vector<Event> last_uses{};

  /// Inside a capture no event can be recorded, and that is left for a later call.
  bool mark_last_uses() try {
    for (; !users.empty(); users.pop_back())
      last_uses.push_back(nb::cast<Queue&>(users.back()).record());
    return true;
  } catch (const InvalidArgument&) {
    return false;
  }
};

std::vector<DeferredRelease>& deferred_releases() {
  static auto* const all = new std::vector<DeferredRelease>;
  return *all;
}

Site python_caller() {
  static auto* const files = new std::set<std::string, std::less<>>;
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr) return Site::here();
  const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  std::string_view file = "a Python file";
  nb::try_cast(code.attr("co_filename"), file);
  const auto known = files->find(file);
  return {(known == files->end() ? files->emplace(file).first : known)->c_str(),
          PyFrame_GetLineNumber(frame)};
}

}  // namespace

Storage::~Storage() {
  try {
    if (shared_with_unknown_streams) {
      const nb::gil_scoped_release released;
      cuda_synchronize(*shared_with_unknown_streams);
    }
    if (!external_owner.is_valid() || users.empty()) return;
    // Its owner would reuse the memory in the order of its own stream, not of these queues.
    DeferredRelease release{std::move(external_owner), std::move(users)};
    release.mark_last_uses();
    deferred_releases().push_back(std::move(release));
  } catch (const std::exception&) {
    // The device has failed, and runs nothing more.
  }
}

void release_external_memory() {
  // Dropping an owner runs any Python code, which may add to the list.
  for (DeferredRelease& release : std::exchange(deferred_releases(), {})) {
    if (!release.mark_last_uses() || !std::ranges::all_of(release.last_uses, &Event::done))
      deferred_releases().push_back(std::move(release));
  }
}

DType::DType(nb::handle like)
    : object(numpy().attr("dtype")(like)),
      kind(nb::cast<std::string_view>(object.attr("kind"))[0]),
      bytes(nb::cast<std::size_t>(object.attr("itemsize"))) {
  if (bytes == 0 || nb::cast<bool>(object.attr("hasobject")) ||
      !nb::cast<bool>(object.attr("isnative")) || !object.attr("subdtype").is_none()) {
    throw InvalidArgument(std::string("a buffer cannot hold elements of ") +
                          nb::repr(object).c_str());
  }
}

Array allocate(const QueueRef& queue, bool pinned, DType dtype, std::vector<std::size_t> shape,
               std::string_view tag) {
  std::size_t bytes = dtype.bytes;
  for (const std::size_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes))
      throw OutOfMemory("the buffer's size overflows");
  }
  const Site site = python_caller();
  auto storage = std::make_shared<Storage>();
  storage->note_user(queue.h);
  without_gil([&] {
    if (pinned) {
      storage->on_host = queue.p->allocate_host<char>(bytes, {.tag = tag}, site);
    } else {
      storage->on_device = queue.p->allocate<char>(bytes, {.tag = tag}, site);
    }
  });
  return {storage, queue.p->device(), storage->on_device, storage->on_host,
          pinned,  std::move(dtype),  std::move(shape)};
}

HostBytes::HostBytes(nb::handle array, bool writable) {
  const int flags = PyBUF_C_CONTIGUOUS | (writable ? PyBUF_WRITABLE : 0);
  if (PyObject_GetBuffer(array.ptr(), &view_, flags) != 0) throw nb::python_error();
}

HostBytes::~HostBytes() {
  if (!nb::is_alive()) return;
  const nb::gil_scoped_acquire gil;
  PyBuffer_Release(&view_);
}

nb::module_ numpy() { return nb::module_::import_("numpy"); }

nb::object as_array(nb::handle values, nb::handle dtype) {
  const nb::object asarray = numpy().attr("asarray");
  const nb::object array = asarray(values, dtype);
  return asarray(array, array.attr("dtype").attr("newbyteorder")("="), "C");
}

nb::tuple as_tuple(std::span<const std::size_t> sizes) {
  return nb::tuple(nb::cast(std::vector(sizes.begin(), sizes.end())));
}

}  // namespace stoker::python
