#pragma once

#include <functional>
#include <initializer_list>
#include <span>

#include "algorithm/call.hpp"
#include "backend/libraries.hpp"

/// The way from an algorithm to the library that its device's back end has for it.
namespace stoker::algorithm::libraries {

/// Each loads the library if it must, and throws Error with the remedy if there is none.
backend::MatrixProducts& matrix_products_for(const Call& call);
backend::Transforms& transforms_for(const Call& call);

using Places = std::span<const backend::Place>;

/// Puts `work` on the call's queue and on the timeline, and tells the pool that it uses `buffers`,
/// whose places it is given in that order. It must own all else that it uses.
void submit_to_library(const Call& call, std::initializer_list<View<char>> buffers,
                       std::function<void(void* native, Places places)> work);

}  // namespace stoker::algorithm::libraries
