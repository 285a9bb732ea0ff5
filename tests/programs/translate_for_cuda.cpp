// Puts OpenCL C files through the front end and NVRTC, which needs no GPU. Prints a line for
// each kernel that is refused and a count, and fails if a file does not compile. For a .cu file it
// prints each kernel's parameters.
//
//   translate_for_cuda ARCHITECTURE [-DNAME=VALUE]... [--together] [--print] FILE...

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "base/files.hpp"
#include "language/nvidia_target.hpp"
#include "language/translation.hpp"
#include "nvrtc/compile.hpp"

namespace {

void print_signatures(const stoker::Source& source, const stoker::BuildOptions& options,
                      const stoker::nvrtc::Plan& plan) {
  const stoker::nvrtc::Compiled compiled = stoker::nvrtc::compile(
      {.text = stoker::language::as_written(source, options), .as_written = true}, plan);
  const auto found = stoker::language::inspect(
      source, options, stoker::language::nvidia_target(plan.architecture), compiled.declarations);
  for (const stoker::language::Signature& kernel : found.kernels) {
    fmt::print("{}:", kernel.name);
    for (const stoker::Parameter& parameter : kernel.parameters)
      fmt::print(" {};", parameter.declaration);
    fmt::print("\n");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  namespace language = stoker::language;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int architecture = std::stoi(words.at(0));
  const language::Target target = language::nvidia_target(architecture);
  const auto plan = stoker::nvrtc::plan_for(architecture, std::nullopt,
                                            stoker::nvrtc::find_installed(architecture));
  const bool together = std::count(words.begin(), words.end(), "--together") != 0;
  const bool prints = std::count(words.begin(), words.end(), "--print") != 0;
  stoker::BuildOptions options;
  std::list<language::Translation> translations;
  std::vector<const language::Translation*> batch;
  std::size_t translated = 0;
  std::size_t refused = 0;
  std::size_t failed = 0;
  const auto compile = [&] {
    const std::string text = language::link(std::exchange(batch, {}), target);
    if (prints) fmt::print("{}", text);
    stoker::nvrtc::compile({text}, plan);
  };
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    if (word->starts_with("-D"))
      options.defines[word->substr(2, word->find('=') - 2)] = word->substr(word->find('=') + 1);
    if (word->starts_with('-')) continue;
    try {
      stoker::Source source{stoker::read_file(*word, language::kMaxSourceBytes), *word};
      if (word->ends_with(".cu")) {
        source.language = stoker::Language::cuda;
        print_signatures(source, options, plan);
        continue;
      }
      batch.push_back(&translations.emplace_back(language::translate(source, options, target)));
      if (!together) compile();
      for (const language::Signature& kernel : translations.back().kernels) {
        ++(kernel.refusal.empty() ? translated : refused);
        if (!kernel.refusal.empty()) fmt::print("refused {}: {}\n", kernel.name, kernel.refusal);
      }
    } catch (const stoker::BuildError& error) {
      fmt::print(stderr, "{} failed:\n{}\n", *word, error.what());
      ++failed;
    }
  }
  if (together) compile();
  fmt::print("{} kernels translated, {} refused, {} files failed\n", translated, refused, failed);
  return failed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
