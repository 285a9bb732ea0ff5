// Puts OpenCL C files through the CUDA rewriter and NVRTC, which needs no GPU. Prints a line for
// each kernel that is refused and a count, and fails if a file does not compile.
//
//   translate_for_cuda ARCHITECTURE [-DNAME=VALUE]... [--together] FILE...

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "backend/cuda/nvrtc.hpp"
#include "base/files.hpp"
#include "language/translation.hpp"

int main(int argc, char** argv) try {
  namespace language = stoker::language;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int architecture = std::stoi(words.at(0));
  const language::Target target = stoker::backend::cuda::target_for(architecture);
  const bool together = std::count(words.begin(), words.end(), "--together") != 0;
  stoker::BuildOptions options;
  std::list<language::Translation> translations;
  std::vector<const language::Translation*> batch;
  std::size_t translated = 0;
  std::size_t refused = 0;
  std::size_t failed = 0;
  const auto compile = [&] {
    stoker::backend::cuda::compile_cubin({language::link(std::exchange(batch, {}), target)},
                                         architecture);
  };
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    if (word->starts_with("-D"))
      options.defines[word->substr(2, word->find('=') - 2)] = word->substr(word->find('=') + 1);
    if (word->starts_with('-')) continue;
    try {
      const stoker::Source source{stoker::read_file(*word, language::kMaxSourceBytes), *word};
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
