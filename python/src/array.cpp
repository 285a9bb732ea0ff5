#include "array.hpp"

#include <algorithm>
#include <set>

#include "stoker/detail/native.hpp"

namespace stoker::python {
namespace {

struct Loan {
  nb::object lender;
  std::vector<Event> last_uses;
};

std::vector<Loan>& loans() {
  static auto* const all = new std::vector<Loan>;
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
    if (has_strange_users) {
      const nb::gil_scoped_release released;
      detail::finish_cuda_context(*has_strange_users);
    }
    if (!lender.is_valid() || users.empty()) return;
    // The lender would reuse the memory in the order of its own stream, not of these queues.
    Loan loan{std::move(lender), {}};
    for (const nb::object& queue : users)
      loan.last_uses.push_back(nb::cast<Queue&>(queue).record());
    loans().push_back(std::move(loan));
  } catch (const std::exception&) {
    // The device has failed, and runs nothing more.
  }
}

void Storage::note_user(nb::handle queue) {
  if (std::ranges::find(users, queue.ptr(), &nb::object::ptr) == users.end())
    users.push_back(nb::borrow(queue));
}

void return_borrowed_memory() {
  // Dropping a lender runs any Python code, which may add loans.
  for (Loan& loan : std::exchange(loans(), {})) {
    if (!std::ranges::all_of(loan.last_uses, &Event::done)) loans().push_back(std::move(loan));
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

View<char> Array::bytes_for(const QueueRef& queue) const {
  if (pinned)
    throw InvalidArgument("this needs device memory, and the buffer is pinned host memory");
  storage->note_user(queue.h);
  return bytes();
}

Array allocate(const QueueRef& queue, bool pinned, DType dtype, std::vector<std::size_t> shape,
               std::string_view tag) {
  std::size_t count = 1;
  for (const std::size_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count))
      throw OutOfMemory("the buffer's size overflows");
  }
  const Site site = python_caller();
  auto storage = std::make_shared<Storage>();
  storage->note_user(queue.h);
  without_gil([&] {
    storage->pooled =
        Buffer<char>(detail::allocate(*queue.p, pinned ? MemoryKind::pinned : MemoryKind::device,
                                      count, dtype.bytes, {.tag = tag}, site));
  });
  const detail::Memory memory = detail::Access::memory(storage->pooled);
  return {std::move(storage), queue.p->device(), memory, pinned,
          std::move(dtype),   std::move(shape)};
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
