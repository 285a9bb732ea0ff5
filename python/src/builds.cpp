#include "builds.hpp"

#include <algorithm>
#include <array>

#include "programs.hpp"
#include "waiting.hpp"

namespace stoker::python {
namespace {

template <class Enum, std::size_t Count>
Enum choice_from(std::string_view text, const std::array<std::string_view, Count>& names,
                 const char* complaint) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end())
    throw InvalidArgument(complaint + (", not '" + std::string(text) + "'"));
  return static_cast<Enum>(found - names.begin());
}

void bind_sources(nb::module_& module) {
  const auto construct = [](Source* self, std::string text, std::string name,
                            std::string_view language) {
    new (self) Source{std::move(text), std::move(name),
                      choice_from<Language, 2>(language, {"portable", "cuda"},
                                               "the language is portable or cuda")};
  };
  nb::class_<Source>(module, "Source", "Kernel text with a name for errors, in either language.")
      .def("__init__", construct, "text"_a, "name"_a = "source", "language"_a = "portable")
      .def_static("from_file", &Source::from_file, "path"_a,
                  "Reads a file. One whose name ends in .cu is CUDA C++.")
      .def_ro("text", &Source::text)
      .def_ro("name", &Source::name);
}

void bind_cache(nb::module_& module) {
  const BuildSettings usual;
  const auto configure = [](std::size_t workers, const std::optional<std::filesystem::path>& folder,
                            std::size_t limit, bool use_cache, bool batching, bool processes) {
    configure_builds(
        {workers, nullptr, folder.value_or(""), limit, use_cache, batching, processes});
  };
  module.def("configure_builds", configure, nb::kw_only(), "workers"_a = usual.workers,
             "cache_dir"_a = nb::none(), "cache_limit_bytes"_a = usual.cache_limit_bytes,
             "use_cache"_a = usual.use_cache, "batching"_a = usual.batching,
             "worker_processes"_a = usual.worker_processes, WithoutGil(),
             "Sets how the builds that start from now on are run and cached.");
  module.def(
      "finish_builds", [] { run_interruptibly(finish_builds); },
      "Waits until every build has ended and is in the cache.");
  nb::class_<CacheInfo>(module, "CacheInfo", "Where the cache of builds is, and how full it is.")
      .def_ro("directory", &CacheInfo::directory)
      .def_ro("programs", &CacheInfo::programs)
      .def_ro("bytes", &CacheInfo::bytes)
      .def_ro("limit_bytes", &CacheInfo::limit_bytes);
  module.def("cache_info", cache_info, WithoutGil(), "Counts what the cache of builds holds now.");
  module.def("prune_cache", prune_cache, "bytes"_a, WithoutGil(),
             "Removes the least recently used builds until at most `bytes` remain.");
}

}  // namespace

ParameterType parameter_type(const Parameter& parameter) {
  static const std::map<std::string, std::pair<char, std::size_t>> numbers{
      {"char", {'i', 1}}, {"uchar", {'u', 1}}, {"short", {'i', 2}}, {"ushort", {'u', 2}},
      {"int", {'i', 4}},  {"uint", {'u', 4}},  {"long", {'i', 8}},  {"ulong", {'u', 8}},
      {"half", {'f', 2}}, {"float", {'f', 4}}, {"double", {'f', 8}}};
  const auto found = numbers.find(parameter.scalar_type);
  if (found == numbers.end()) return {parameter.kind, 0, 0, parameter.bytes};
  return {parameter.kind, found->second.first, found->second.second, parameter.bytes};
}

const std::vector<ParameterType>& KernelHandle::parameter_types() {
  if (parameter_types_) return *parameter_types_;
  await(program_);
  std::vector<ParameterType> types;
  for (const Parameter& parameter : kernel.parameters()) types.push_back(parameter_type(parameter));
  // Another thread may have got here during the wait.
  return parameter_types_ ? *parameter_types_ : parameter_types_.emplace(std::move(types));
}

Source source_from(const AnySource& source) {
  if (const auto* text = std::get_if<std::string>(&source)) return {*text};
  if (const auto* path = std::get_if<std::filesystem::path>(&source))
    return Source::from_file(*path);
  return std::get<Source>(source);
}

BuildOptions options_from(const Defines& defines, Folders include_dirs, std::string_view math) {
  BuildOptions options{.include_dirs = std::move(include_dirs),
                       .math = choice_from<Math, 3>(math, {"standard", "strict", "fast"},
                                                    "math is standard, strict or fast")};
  for (const auto& [name, value] : defines)
    options.defines[name] = nb::str(nb::cast(value)).c_str();
  return options;
}

void bind_builds(nb::module_& module, nb::class_<Device>& device) {
  bind_sources(module);
  bind_programs(module);
  bind_cache(module);
  const auto build_all = [](const Device& self, const std::vector<AnySource>& sources,
                            const Defines& defines, const Folders& folders, std::string_view math) {
    const BuildOptions options = options_from(defines, folders, math);
    const nb::gil_scoped_release released;
    std::vector<Source> texts;
    std::ranges::transform(sources, std::back_inserter(texts), source_from);
    const std::vector<Program> programs = self.build_all(std::move(texts), options);
    return std::vector<AnyProgram>(programs.begin(), programs.end());
  };
  const auto build = [=](const Device& self, const AnySource& source, const Defines& defines,
                         const Folders& folders, std::string_view math) {
    return build_all(self, {source}, defines, folders, math)[0];
  };
  const auto kernel = [=](const Device& self, const AnySource& source, std::string_view name,
                          const Defines& defines, const Folders& folders, std::string_view math) {
    const AnyProgram program = build(self, source, defines, folders, math);
    await(program.on());
    return AnyKernel(program, std::string(name));
  };
  const auto add = [&](const char* name, const auto& method, const char* doc,
                       const auto&... first) {
    device.def(name, method, first..., nb::kw_only(), "defines"_a = Defines(),
               "include_dirs"_a = Folders(), "math"_a = "standard", doc);
  };
  add("kernel", kernel, "Builds the source, or finds it in the cache.", "source"_a, "name"_a);
  add("build", build, "Starts a build and returns at once.", "source"_a);
  add("build_all", build_all, "Starts many builds and returns at once.", "sources"_a);
}

}  // namespace stoker::python
