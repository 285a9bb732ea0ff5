#pragma once

// Everything that needs no vendor header. Include cuda.hpp, opencl.hpp, sycl.hpp, thrust.hpp,
// mpi.hpp or tbb.hpp beside it for those.

#include "stoker/allocator.hpp"
#include "stoker/argument.hpp"
#include "stoker/batch.hpp"
#include "stoker/batcher.hpp"
#include "stoker/buffer.hpp"
#include "stoker/builds.hpp"
#include "stoker/communicator.hpp"
#include "stoker/device.hpp"
#include "stoker/device_info.hpp"
#include "stoker/error.hpp"
#include "stoker/event.hpp"
#include "stoker/files.hpp"
#include "stoker/image.hpp"
#include "stoker/kernel.hpp"
#include "stoker/placement.hpp"
#include "stoker/pool.hpp"
#include "stoker/program.hpp"
#include "stoker/queue.hpp"
#include "stoker/range.hpp"
#include "stoker/source.hpp"
#include "stoker/space.hpp"
#include "stoker/trace.hpp"
#include "stoker/tuning.hpp"
