#include "bindings.hpp"

namespace stoker::python {

void bind_placement(nb::module_& module) {
  module.def("set_variable", set_environment_variable, "name"_a, "value"_a.none());
  nb::class_<Rank>(module, "Rank", "A process's place in its job.")
      .def_ro("rank", &Rank::rank)
      .def_ro("size", &Rank::size)
      .def_ro("local_rank", &Rank::local_rank)
      .def_ro("local_size", &Rank::local_size)
      .def_ro("launcher", &Rank::launcher);
  module.def("this_rank", this_rank,
             "This process's place in its job, as its launcher or `set_rank` told it.");

  using Bound = std::pair<std::vector<unsigned>, std::string>;
  module.def(
      "this_binding",
      [] {
        const Binding own = this_binding();
        return Bound(own.cpus, own.device_mask);
      },
      "The CPUs that this process may use, and what stands for the devices that it sees.");
  const auto set = [](std::size_t rank, std::size_t size, std::size_t local_rank,
                      std::size_t local_size, const std::string& launcher,
                      const std::vector<Bound>& bindings) {
    Rank whole{rank, size, local_rank, local_size, launcher};
    for (const auto& [cpus, mask] : bindings) whole.bindings.push_back({cpus, mask});
    set_rank(std::move(whole));
  };
  module.def("set_rank", set, "rank"_a, "size"_a, "local_rank"_a, "local_size"_a, nb::kw_only(),
             "launcher"_a = "", "bindings"_a = std::vector<Bound>(), WithoutGil(),
             "Tells this process its place, under a launcher that Stoker does not know. Call it "
             "before the first use of a device.");

  nb::class_<Placement>(module, "Placement",
                        "A rank's device, the ranks that share that, and its share of the cores.")
      .def_ro("device", &Placement::device, nb::rv_policy::copy)
      .def_ro("sharers", &Placement::sharers)
      .def_ro("cores", &Placement::cores);
  const auto choose = [](const std::string& device, const std::string& map, std::size_t thread) {
    return place({device, map, thread});
  };
  module.def("place", choose, "device"_a = "", nb::kw_only(), "map"_a = "", "thread"_a = 0,
             WithoutGil(), "What Device.select does, with the choices spelled out.");
}

}  // namespace stoker::python
