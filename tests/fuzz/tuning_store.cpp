// Any bytes as stored tuning results. A search must be able to go on from what is read.

#include "base/cache_folder.hpp"
#include "input.hpp"
#include "tune/search_loop.hpp"

namespace {

using namespace stoker;

struct QuickEvaluator : tune::Evaluator {
  void expect(std::span<const Configuration> /*configurations*/) override {}
  Trial evaluate(const Configuration& configuration, double /*to_beat*/) override {
    return {configuration, Outcome::ok, static_cast<double>(configuration["X"])};
  }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<tune::Record> records;
  try {
    records = tune::decode(fuzz::as_text(data, size));
  } catch (const Error&) {
    return 0;
  }
  const std::string written = tune::encode(records);
  fuzz::require(tune::encode(tune::decode(written)) == written,
                "written results read back the same");

  set_cache_folder(fuzz::folder());
  for (tune::Record& record : records) {
    tune::ConstrainedSpace space(Space{{{"X", {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}}}});
    QuickEvaluator evaluator;
    record.key = {};
    tune::run_search(record, space, evaluator, {}, 0, {});
    fuzz::require(!record.finished || space.point(record.best), "the winner is in the space");
    fuzz::require(record.trials.size() <= 12, "no candidate counts twice");
  }
  return 0;
}
