#pragma once

#include <stoker/cuda_handles.hpp>

#include "array.hpp"

/// Memory that other libraries see too.
namespace stoker::python {

/// DLPack's type and number of the device.
std::pair<int, int> dlpack_device(const Array& array);
/// `__dlpack__`: the consumer's `stream` will follow all the work on the array so far.
Any export_dlpack(const Array& array, const Any& stream, const nb::kwargs& options);
/// Later work on `queue` follows the producer's work so far.
Array import_dlpack(const QueueRef& queue, const Any& tensor);
/// `__cuda_array_interface__`, in version 3. Its stream follows all the work on the array so far.
nb::dict cuda_array_interface(const Array& array);
/// A pinned array's memory, or a copy of the device's, once the work on it so far has ended.
NumpyArray to_numpy(const Array& array);

/// Null is the legacy default stream of `device`.
Queue queue_for_stream(const Device& device, void* stream);

}  // namespace stoker::python
