#include "backend/opencl/libraries.hpp"

#include <fmt/format.h>

#include "base/plugins.hpp"

namespace stoker::backend::opencl {
namespace {

template <class Ability>
std::unique_ptr<Ability> load_ability(const Windows& windows, std::string_view plugin,
                                      std::string_view library) {
  void* entry = nullptr;
  try {
    entry = load_symbol(library_folder() / fmt::format("{}.so", plugin), "stoker_ability");
  } catch (const Error& error) {
    throw Error(fmt::format(
        "{} needs {} for this, which did not load: {}. Install it (lib{}-dev on Debian), and build "
        "Stoker again if it was built without it",
        windows.owner().name, library, error.what(), plugin));
  }
  windows.require_shared_memory();
  return std::unique_ptr<Ability>(reinterpret_cast<AbilityEntry<Ability>*>(entry)(windows));
}

}  // namespace

MatrixProducts* Libraries::matrix_products() {
  const std::lock_guard lock(mutex_);
  if (!matrix_products_)
    matrix_products_ = load_ability<MatrixProducts>(windows_, "clblast", "CLBlast");
  return matrix_products_.get();
}

Transforms* Libraries::transforms() {
  const std::lock_guard lock(mutex_);
  if (!transforms_) transforms_ = load_ability<Transforms>(windows_, "vkfft", "VkFFT");
  return transforms_.get();
}

}  // namespace stoker::backend::opencl
