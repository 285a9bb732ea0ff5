#include <nanobind/stl/array.h>

#include "bindings.hpp"

namespace stoker::python {
namespace {

void bind_info(nb::module_& module) {
  using Info = DeviceInfo;
  nb::class_<Info>(module, "DeviceInfo", "What one back end's driver reports about a device.")
      .def_ro("name", &Info::name)
      .def_ro("vendor", &Info::vendor)
      .def_ro("driver", &Info::driver)
      .def_ro("uuid", &Info::uuid)
      .def_ro("pci_address", &Info::pci_address)
      .def_prop_ro("backend", [](const Info& info) { return to_string(info.backend); })
      .def_prop_ro("kind", [](const Info& info) { return to_string(info.kind); })
      .def_ro("integrated", &Info::integrated)
      .def_ro("has_double", &Info::has_double)
      .def_ro("has_tensor_cores", &Info::has_tensor_cores)
      .def_ro("memory_bytes", &Info::memory_bytes)
      .def_ro("max_allocation_bytes", &Info::max_allocation_bytes)
      .def_ro("cache_bytes", &Info::cache_bytes)
      .def_ro("local_memory_bytes", &Info::local_memory_bytes)
      .def_ro("compute_units", &Info::compute_units)
      .def_ro("max_group_size", &Info::max_group_size)
      .def_ro("max_group_shape", &Info::max_group_shape)
      .def_ro("sub_group_size", &Info::sub_group_size);
}

void bind_pool(nb::module_& module) {
  using Statistics = PoolStatistics;
  nb::class_<Statistics>(
      module, "PoolStatistics",
      "A pool's figures. Live bytes are in buffers, and reserved ones are held from the driver.")
      .def_ro("live_bytes", &Statistics::live_bytes)
      .def_ro("peak_live_bytes", &Statistics::peak_live_bytes)
      .def_ro("live_blocks", &Statistics::live_blocks)
      .def_ro("reserved_bytes", &Statistics::reserved_bytes)
      .def_ro("peak_reserved_bytes", &Statistics::peak_reserved_bytes)
      .def_ro("largest_free_bytes", &Statistics::largest_free_bytes)
      .def_ro("limit_bytes", &Statistics::limit_bytes)
      .def_ro("driver_allocations", &Statistics::driver_allocations)
      .def_ro("driver_frees", &Statistics::driver_frees);
  nb::class_<Owner>(module, "Owner", "The live blocks that share a tag and a source line.")
      .def_ro("tag", &Owner::tag)
      .def_ro("file", &Owner::file)
      .def_ro("line", &Owner::line)
      .def_ro("blocks", &Owner::blocks)
      .def_ro("bytes", &Owner::bytes);
  nb::class_<Pool>(module, "Pool", "One kind of memory on one device.")
      .def("statistics", &Pool::statistics, WithoutGil(), "Its figures now, and their peaks.")
      .def(
          "available_bytes", &Pool::available_bytes, WithoutGil(),
          "What could still be allocated: free memory and the pool's idle bytes, within its limit.")
      .def("owners", &Pool::owners, WithoutGil(), "Who holds the live blocks, largest first.")
      .def("reset_peaks", &Pool::reset_peaks, WithoutGil(),
           "Starts the peaks again from the present figures.")
      .def("reserve", &Pool::reserve, "bytes"_a, WithoutGil(),
           "Grows the pool to at least `bytes`, and keeps that much until `trim`.")
      .def("trim", &Pool::trim, WithoutGil(),
           "Gives idle memory back to the driver, and returns its bytes.")
      .def("set_limit", &Pool::set_limit, "bytes"_a, WithoutGil(),
           "Sets the most that the pool may hold from the driver.")
      .def("set_limit_share", &Pool::set_limit_share, "share"_a, WithoutGil(),
           "Sets the limit to a share of the memory there is.")
      .def("on_out_of_memory", &Pool::on_out_of_memory, "handler"_a.none(), WithoutGil(),
           "`handler` gets the size of a request that does not fit, and returns True to have it "
           "tried again.");
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_info(module);
  bind_pool(module);
  const auto select = [](const std::optional<std::string>& name) {
    return name ? Device::select(*name) : Device::select();
  };
  const auto pool = [](const Device& self, bool pinned) {
    return self.pool(pinned ? MemoryKind::pinned : MemoryKind::device);
  };
  nb::class_<Device> device(module, "Device", "A device as one back end drives it.");
  device
      .def_static("select", select, "name"_a = nb::none(), WithoutGil(),
                  "The device of a name such as `cpu` or `cuda:0`, or else that of STOKER_DEVICE, "
                  "or else the best.")
      .def_prop_ro("id", &Device::id)
      .def_prop_ro("info", &Device::info)
      .def("pool", pool, nb::kw_only(), "pinned"_a = false, WithoutGil(),
           "The pool of its own memory, or of pinned host memory.")
      .def("__eq__", std::equal_to<Device>(), nb::is_operator(),
           nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](const Device& self) { return std::hash<std::string>()(self.id()); })
      .def("__repr__", [](const Device& self) {
        return "<Device " + self.id() + ": " + self.info().name + ">";
      });
  bind_builds(module, device);

  nb::class_<MissingBackend>(module, "MissingBackend",
                             "A back end that offers no device here, and why.")
      .def_prop_ro("backend", [](const MissingBackend& self) { return to_string(self.backend); })
      .def_ro("reason", &MissingBackend::reason)
      .def_ro("remedy", &MissingBackend::remedy);
  nb::class_<Survey>(module, "Survey",
                     "The devices that `survey` found, and the back ends that have none.")
      .def_ro("devices", &Survey::devices, nb::rv_policy::copy,
              "For each physical device, each way to drive it; best first.")
      .def_ro("missing", &Survey::missing);
  module.def("survey", survey, WithoutGil(), "Loads every back end and reports what it finds.");
}

}  // namespace stoker::python
