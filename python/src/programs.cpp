#include "programs.hpp"

#include "pickling.hpp"
#include "waiting.hpp"

namespace stoker::python {
namespace {

using Texts = std::map<std::string, std::string>;

/// Source text and paths need not be UTF-8, so they are pickled as bytes.
nb::bytes as_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// One of an enumeration's values, of which `last` is the greatest.
template <class Enum>
Enum choice(const nb::dict& fields, const char* name, Enum last) {
  const auto number = field<unsigned>(fields, name);
  if (number > static_cast<unsigned>(last))
    throw Error(std::string("this pickle of Stoker's has an unknown ") + name);
  return static_cast<Enum>(number);
}

nb::dict save_source(const Source& source) {
  nb::dict fields;
  fields["text"] = as_bytes(source.text);
  fields["name"] = as_bytes(source.name);
  fields["language"] = static_cast<int>(source.language);
  return fields;
}

Source load_source(const nb::dict& fields) {
  return {from_bytes(field<nb::bytes>(fields, "text")),
          from_bytes(field<nb::bytes>(fields, "name")), choice(fields, "language", Language::cuda)};
}

nb::dict save_program(const AnyProgram& program) {
  const Recipe recipe = program.recipe();
  nb::list folders;
  for (const auto& folder : recipe.options.include_dirs) folders.append(as_bytes(folder.native()));
  nb::dict included;
  for (const auto& [path, hash] : recipe.included) included[as_bytes(path)] = hash;
  nb::dict fields = save_source(recipe.source);
  fields["defines"] = recipe.options.defines;
  fields["math"] = static_cast<int>(recipe.options.math);
  fields["include_dirs"] = folders;
  fields["included"] = included;
  return fields;
}

AnyProgram load_program(const nb::dict& fields) {
  Recipe recipe{load_source(fields),
                {field<Texts>(fields, "defines"), {}, choice(fields, "math", Math::fast)},
                {}};
  for (const nb::handle folder : field<nb::list>(fields, "include_dirs"))
    recipe.options.include_dirs.emplace_back(from_bytes(nb::cast<nb::bytes>(folder)));
  for (const auto [path, hash] : field<nb::dict>(fields, "included"))
    recipe.included[from_bytes(nb::cast<nb::bytes>(path))] = nb::cast<std::string>(hash);
  return AnyProgram(std::move(recipe));
}

nb::dict save_kernel(const AnyKernel& kernel) {
  nb::dict fields = save_program(kernel.program);
  fields["kernel"] = kernel.name;
  return fields;
}

AnyKernel load_kernel(const nb::dict& fields) {
  return {load_program(fields), field<std::string>(fields, "kernel")};
}

Device selected_device() {
  return without_gil([] { return Device::select(); });
}

Program built(const AnyProgram& any) {
  const Program program = any.on();
  await(program);
  return program;
}

}  // namespace

Program AnyProgram::on(const Device* device) const {
  if (has_own_device()) return std::get<Program>(origin_);
  Unpickled& unpickled = *std::get<std::shared_ptr<Unpickled>>(origin_);
  const Device target = device == nullptr ? selected_device() : *device;
  for (const auto& [known, program] : unpickled.builds) {
    if (known == target) return program;
  }
  const Program program = without_gil([&] { return build_again(target, unpickled.recipe); });
  return unpickled.builds.emplace_back(target, program).second;
}

Recipe AnyProgram::recipe() const {
  if (has_own_device()) return recipe_of(built(*this));
  return std::get<std::shared_ptr<Unpickled>>(origin_)->recipe;
}

AnyKernel::AnyKernel(AnyProgram its_program, std::string its_name)
    : program(std::move(its_program)), name(std::move(its_name)) {
  if (program.has_own_device()) own_.emplace(program.on(), name);
}

KernelHandle& AnyKernel::on(const Queue* queue) {
  if (own_) return *own_;
  const Device target = queue == nullptr ? selected_device() : queue->device();
  for (auto& [known, handle] : unpickled_) {
    if (known == target) return handle;
  }
  return unpickled_.emplace_back(target, KernelHandle(program.on(&target), name)).second;
}

void bind_programs(nb::module_& module) {
  nb::class_<AnyKernel>(module, "Kernel", "A kernel of one device, which `Queue.launch` runs.")
      .def_ro("name", &AnyKernel::name)
      .def_prop_ro("signature", [](AnyKernel& self) { return self.on().built().signature(); })
      .def_prop_ro("depends_on_groups",
                   [](AnyKernel& self) { return self.on().built().depends_on_groups(); })
      .def_prop_ro("max_group_size",
                   [](AnyKernel& self) { return self.on().built().max_group_size(); });
  nb::class_<AnyProgram>(module, "Program", "One source, built or being built.")
      .def(
          "ready", [](const AnyProgram& self) { return self.on().ready(); },
          "Whether the build has ended, well or badly. Never waits.")
      .def(
          "wait", [](const AnyProgram& self) { await(self.on()); },
          "Waits for the build, and raises BuildError if it failed.")
      .def(
          "kernel",
          [](const AnyProgram& self, std::string name) { return AnyKernel(self, std::move(name)); },
          "name"_a,
          "The kernel of that name. It never waits: errors of a pending build come from the "
          "kernel's first use.")
      .def(
          "kernel_names", [](const AnyProgram& self) { return built(self).kernel_names(); },
          "Waits, and lists the kernels in the order of the source.")
      .def(
          "from_cache", [](const AnyProgram& self) { return built(self).from_cache(); },
          "Waits, and tells whether the program came from the cache on disk.");
  def_pickling<Source>(save_source, load_source);
  def_pickling<AnyProgram>(save_program, load_program);
  def_pickling<AnyKernel>(save_kernel, load_kernel);
}

}  // namespace stoker::python
