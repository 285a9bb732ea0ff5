#pragma once

#include "stoker/detail/export.hpp"

namespace stoker {

class Device;
class Queue;

namespace memory {
struct Block;
class Pool;
}  // namespace memory

namespace detail {
struct Access;
class BatcherState;
class DeviceState;
class GraphState;
class KernelState;
class ProgramState;
class QueueState;
struct EventState;
struct ExpressionAccess;
struct VariableState;
}  // namespace detail

}  // namespace stoker
