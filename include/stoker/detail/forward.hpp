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
class KernelState;
class ProgramState;
class QueueState;
struct EventState;
struct ExpressionAccess;
}  // namespace detail

}  // namespace stoker
