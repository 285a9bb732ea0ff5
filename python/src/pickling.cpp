#include "pickling.hpp"

#include <nanobind/stl/array.h>

namespace stoker::python {
namespace {

/// An enumeration is saved as its number, since Python sees it as text.
template <class Value>
auto plain(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return static_cast<int>(value);
  } else {
    return value;
  }
}

template <class T, class Value>
struct Member {
  const char* name;
  Value T::*pointer;

  void save(const T& self, nb::dict& fields) const { fields[name] = plain(self.*pointer); }
  void load(const nb::dict& fields, T& self) const {
    self.*pointer = static_cast<Value>(field<decltype(plain(self.*pointer))>(fields, name));
  }
};
template <class T, class Value>
Member(const char*, Value T::*) -> Member<T, Value>;

template <class T, class... Values>
void pickle_members(Member<T, Values>... members) {
  const auto save = [=](const T& self) {
    nb::dict fields;
    (members.save(self, fields), ...);
    return fields;
  };
  const auto load = [=](const nb::dict& fields) {
    T self{};
    (members.load(fields, self), ...);
    return self;
  };
  def_pickling<T>(save, load);
}

#define STOKER_MEMBER(name) \
  Member { #name, &T::name }

void pickle_devices() {
  def_pickling<Device>(
      [](const Device& self) {
        nb::dict fields;
        fields["id"] = self.id();
        return fields;
      },
      [](const nb::dict& fields) {
        const auto id = field<std::string>(fields, "id");
        return without_gil([&] { return Device::select(id); });
      });
  using T = DeviceInfo;
  pickle_members(
      STOKER_MEMBER(name), STOKER_MEMBER(vendor), STOKER_MEMBER(driver), STOKER_MEMBER(uuid),
      STOKER_MEMBER(pci_address), STOKER_MEMBER(backend), STOKER_MEMBER(kind),
      STOKER_MEMBER(integrated), STOKER_MEMBER(has_double), STOKER_MEMBER(has_tensor_cores),
      STOKER_MEMBER(memory_bytes), STOKER_MEMBER(max_allocation_bytes), STOKER_MEMBER(cache_bytes),
      STOKER_MEMBER(local_memory_bytes), STOKER_MEMBER(compute_units),
      STOKER_MEMBER(max_group_size), STOKER_MEMBER(max_group_shape), STOKER_MEMBER(sub_group_size));
  pickle_members(Member{"devices", &Survey::devices}, Member{"missing", &Survey::missing});
  pickle_members(Member{"backend", &MissingBackend::backend},
                 Member{"reason", &MissingBackend::reason},
                 Member{"remedy", &MissingBackend::remedy});
}

void pickle_placement() {
  using T = Rank;
  pickle_members(STOKER_MEMBER(rank), STOKER_MEMBER(size), STOKER_MEMBER(local_rank),
                 STOKER_MEMBER(local_size), STOKER_MEMBER(launcher));
  def_pickling<Placement>(
      [](const Placement& self) {
        nb::dict fields;
        fields["device"] = nb::cast(self.device, nb::rv_policy::copy);
        fields["sharers"] = self.sharers;
        fields["cores"] = self.cores;
        return fields;
      },
      [](const nb::dict& fields) {
        return Placement{field<Device>(fields, "device"), field<std::size_t>(fields, "sharers"),
                         field<std::size_t>(fields, "cores")};
      });
}

void pickle_statistics() {
  using T = PoolStatistics;
  pickle_members(STOKER_MEMBER(live_bytes), STOKER_MEMBER(peak_live_bytes),
                 STOKER_MEMBER(live_blocks), STOKER_MEMBER(reserved_bytes),
                 STOKER_MEMBER(peak_reserved_bytes), STOKER_MEMBER(largest_free_bytes),
                 STOKER_MEMBER(limit_bytes), STOKER_MEMBER(driver_allocations),
                 STOKER_MEMBER(driver_frees));
  pickle_members(Member{"tag", &Owner::tag}, Member{"file", &Owner::file},
                 Member{"line", &Owner::line}, Member{"blocks", &Owner::blocks},
                 Member{"bytes", &Owner::bytes});
  pickle_members(Member{"requests", &BatcherStatistics::requests},
                 Member{"batches", &BatcherStatistics::batches});
  pickle_members(Member{"directory", &CacheInfo::directory},
                 Member{"programs", &CacheInfo::programs}, Member{"bytes", &CacheInfo::bytes},
                 Member{"limit_bytes", &CacheInfo::limit_bytes});
}

#undef STOKER_MEMBER

void refuse_pickling(nb::module_& module, const std::string& name, const std::string& remedy) {
  const std::string message =
      "cannot pickle a stoker." + name + ", which belongs to its process; " + remedy;
  const nb::handle type = module.attr(name.c_str());
  type.attr("__reduce__") = nb::cpp_function(
      [message](nb::handle /*self*/) { throw nb::type_error(message.c_str()); }, nb::is_method(),
      nb::scope(type), nb::name("__reduce__"), nb::sig("def __reduce__(self) -> typing.NoReturn"));
}

}  // namespace

nb::dict pickled_fields(nb::handle state) {
  const auto [version, fields] = nb::cast<std::pair<int, nb::dict>>(state);
  if (version > kPickleVersion) {
    throw Error("this pickle has version " + std::to_string(version) +
                ", and this Stoker reads up to " + std::to_string(kPickleVersion) + "; upgrade it");
  }
  return fields;
}

nb::tuple reduced(nb::handle self, const nb::dict& fields) {
  return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                        nb::make_tuple(self.type()), nb::make_tuple(kPickleVersion, fields));
}

void bind_pickling(nb::module_& module) {
  pickle_devices();
  pickle_placement();
  pickle_statistics();
  pickle_members(Member{"bytes", &Local::bytes});
  refuse_pickling(module, "Buffer", "send what Queue.download gives");
  refuse_pickling(module, "Image", "send what Queue.download gives");
  refuse_pickling(module, "Queue", "make one where it is used");
  refuse_pickling(module, "Event", "wait for it first");
  refuse_pickling(module, "Pool", "send its statistics");
  refuse_pickling(module, "Communicator", "each rank makes its own");
}

}  // namespace stoker::python
