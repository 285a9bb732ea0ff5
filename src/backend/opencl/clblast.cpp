// The plug-in that multiplies matrices with CLBlast.

#include "backend/opencl/libraries.hpp"

#include <clblast.h>
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <mutex>
#include <string>
#include <unordered_map>

namespace stoker::backend::opencl {
namespace {

using clblast::Layout;
using clblast::Transpose;

/// CLBlast's kernels index with `int`, and add the window's offset to that.
constexpr std::size_t kMaxElements = INT_MAX - Window::kMaxOffset / sizeof(float);
/// The batch is a range's third dimension, which NVIDIA limits.
constexpr std::size_t kMaxBatch = 65535;

/// Before 1.6.1, a call fails if another thread builds the same kernels meanwhile.
std::mutex clblast_mutex;

Transpose transpose(bool wanted) { return wanted ? Transpose::kYes : Transpose::kNo; }
std::size_t a_row(const Product& it) { return it.transpose_a ? it.rows : it.inner; }
std::size_t b_row(const Product& it) { return it.transpose_b ? it.inner : it.columns; }

std::size_t largest_matrix(const Product& it) {
  return std::max({it.rows * it.inner, it.inner * it.columns, it.rows * it.columns});
}

/// A run of `count` matrices of one operand, from the matrix `first` of the batch.
template <class T>
struct Matrices {
  Matrices(const Windows& windows, Place start, std::size_t elements, std::size_t stride,
           std::size_t first, std::size_t count)
      : window(windows.open({start.base, start.offset + first * stride * sizeof(T)},
                            ((count - 1) * stride + elements) * sizeof(T))) {}

  [[nodiscard]] cl_mem memory() const { return window.memory.get(); }
  [[nodiscard]] std::size_t offset() const { return window.offset / sizeof(T); }

  Window window;
};

class ClblastProducts : public MatrixProducts {
 public:
  explicit ClblastProducts(const Windows& windows) : windows_(windows), owner_(windows.owner()) {
    cl_int status = CL_SUCCESS;
    idle_queue_.reset(clCreateCommandQueue(owner_.context, owner_.device, 0, &status));
    opencl::check(status, "clCreateCommandQueue", owner_.name);
    const std::lock_guard lock(clblast_mutex);
    make_tiles_square(clblast::Precision::kSingle);
    make_tiles_square(clblast::Precision::kDouble);
  }

  /// CLBlast would add in half precision too.
  [[nodiscard]] bool takes_half() const override { return false; }

  std::size_t workspace_bytes(const Product& product) override {
    const std::size_t bytes = product.type == NumberType::float64 ? padded_bytes<double>(product)
                                                                  : padded_bytes<float>(product);
    return bytes == 0 ? 0 : bytes + windows_.alignment();
  }

  void multiply(void* native, const Product& product, const ProductOperands& operands) override {
    auto* queue = static_cast<cl_command_queue>(native);
    const std::lock_guard lock(clblast_mutex);
    if (product.type == NumberType::float64) return multiply_as<double>(queue, product, operands);
    multiply_as<float>(queue, product, operands);
  }

 private:
  void check(clblast::StatusCode status) const {
    if (status == clblast::StatusCode::kSuccess) return;
    // Its codes continue those of OpenCL.
    fail(static_cast<cl_int>(status), "CLBlast's matrix product", owner_.name);
  }

  /// Before 1.6.3, the second form of CLBlast's kernel gives wrong results unless its tiles are
  /// square, and some devices' stored parameters have other tiles.
  void make_tiles_square(clblast::Precision precision) const {
    constexpr int kVersion =
        10000 * CLBLAST_VERSION_MAJOR + 100 * CLBLAST_VERSION_MINOR + CLBLAST_VERSION_PATCH;
    if (kVersion >= 10603) return;
    std::unordered_map<std::string, std::size_t> knobs;
    check(clblast::RetrieveParameters(owner_.device, "Xgemm", precision, knobs));
    if (knobs["GEMMK"] != 1 || knobs["MWG"] == knobs["NWG"]) return;
    knobs["MWG"] = knobs["NWG"] = std::max(knobs["MWG"], knobs["NWG"]);
    check(clblast::OverrideParameters(owner_.device, "Xgemm", precision, knobs));
  }

  /// CLBlast copies large operands into padded ones. This is 0 exactly if it takes the product for
  /// a small one, since it is asked about operands at an offset, which it would always copy.
  template <class T>
  std::size_t padded_bytes(const Product& it) {
    std::size_t bytes = 0;
    cl_command_queue queue = idle_queue_.get();
    const std::lock_guard lock(clblast_mutex);
    check(clblast::GemmTempBufferSize<T>(Layout::kRowMajor, transpose(it.transpose_a),
                                         transpose(it.transpose_b), it.rows, it.columns, it.inner,
                                         1, a_row(it), 1, b_row(it), 1, it.columns, &queue, bytes));
    if (std::max(bytes / sizeof(T), largest_matrix(it)) <= kMaxElements) return bytes;
    throw InvalidArgument(fmt::format(
        "matmul: the three matrices of one product have more than the {} elements that CLBlast "
        "can index on {}; multiply them in parts",
        kMaxElements, owner_.name));
  }

  /// CLBlast's batched call serves only small products. For large ones it allocates memory of its
  /// own, and ignores the offset and the stride of an operand that needs no padding.
  template <class T>
  void multiply_as(cl_command_queue queue, const Product& it, const ProductOperands& operands) {
    const bool is_small = operands.workspace_bytes == 0;
    const Window workspace =
        is_small ? Window() : windows_.open_aligned(operands.workspace, operands.workspace_bytes);
    const std::size_t together =
        is_small ? std::min(kMaxBatch, kMaxElements / largest_matrix(it)) : 1;
    const std::size_t c_stride = it.rows * it.columns;
    const auto alpha = static_cast<T>(it.alpha);
    const auto beta = static_cast<T>(it.beta);
    for (std::size_t first = 0; first < it.batch; first += together) {
      const std::size_t count = std::min(together, it.batch - first);
      const Matrices<T> a(windows_, operands.a, it.rows * it.inner, it.a_stride, first, count);
      const Matrices<T> b(windows_, operands.b, it.inner * it.columns, it.b_stride, first, count);
      const Matrices<T> c(windows_, operands.c, c_stride, c_stride, first, count);
      if (count == 1) {
        check(clblast::Gemm(Layout::kRowMajor, transpose(it.transpose_a), transpose(it.transpose_b),
                            it.rows, it.columns, it.inner, alpha, a.memory(), a.offset(), a_row(it),
                            b.memory(), b.offset(), b_row(it), beta, c.memory(), c.offset(),
                            it.columns, &queue, nullptr, workspace.memory.get()));
      } else {
        check(clblast::GemmStridedBatched(
            Layout::kRowMajor, transpose(it.transpose_a), transpose(it.transpose_b), it.rows,
            it.columns, it.inner, alpha, a.memory(), a.offset(), a_row(it), it.a_stride, b.memory(),
            b.offset(), b_row(it), it.b_stride, beta, c.memory(), c.offset(), it.columns, c_stride,
            count, &queue));
      }
    }
  }

  const Windows& windows_;
  const DeviceContext& owner_;
  Owned<cl_command_queue, clReleaseCommandQueue> idle_queue_;  ///< only names the device to CLBlast
};

}  // namespace
}  // namespace stoker::backend::opencl

extern "C" STOKER_API stoker::backend::MatrixProducts* stoker_ability(
    const stoker::backend::opencl::Windows& windows) {
  return new stoker::backend::opencl::ClblastProducts(windows);
}
