#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "profile_records.hpp"

/// The OpenCL loader layer behind `stoker profile`.
///
/// It is a stack of parts. Each keeps a copy of the table of functions as it found it, which is how
/// it calls the parts below and the driver, and then puts its own functions into the table.
///
/// No part calls a driver while it holds a lock: drivers run the program's callbacks, and those may
/// call OpenCL again. All state is leaked, because programs also call OpenCL while they exit.
namespace stoker::layer {

using Dispatch = cl_icd_dispatch;

void install_buffer_pool(Dispatch& table);
void install_build_cache(Dispatch& table);
void install_queue_recording(Dispatch& table);
void install_command_recording(Dispatch& table);
void install_memory_recording(Dispatch& table);
void install_call_recording(Dispatch& table);

using records::now;

/// The answer of a clGet...Info function, or zero if it has none.
template <class Value, class Function, class... Subject>
Value query(Function get, Subject... subject) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles.
  return get(subject..., sizeof(Value), &value, nullptr) == CL_SUCCESS ? value : Value{};
}

template <class Item, class Function, class... Subject>
std::vector<Item> query_list(Function get, Subject... subject) {
  std::size_t bytes = 0;
  if (get(subject..., 0, nullptr, &bytes) != CL_SUCCESS || bytes == 0) return {};
  std::vector<Item> items(bytes / sizeof(Item));  // NOLINT(bugprone-sizeof-expression)
  if (get(subject..., bytes, items.data(), nullptr) != CL_SUCCESS) return {};
  return items;
}

template <class Function, class... Subject>
std::string query_text(Function get, Subject... subject) {
  const std::vector<char> text = query_list<char>(get, subject...);
  return text.empty() ? "" : std::string(text.data(), ::strnlen(text.data(), text.size()));
}

/// Answers a clGet...Info call.
inline cl_int reply(const void* answer, std::size_t bytes, std::size_t room, void* to,
                    std::size_t* size) {
  if (to != nullptr && room < bytes) return CL_INVALID_VALUE;
  if (to != nullptr && bytes != 0) std::memcpy(to, answer, bytes);
  if (size != nullptr) *size = bytes;
  return CL_SUCCESS;
}

}  // namespace stoker::layer
