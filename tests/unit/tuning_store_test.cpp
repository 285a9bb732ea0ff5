#include <thread>

#include "base/files.hpp"
#include "expect_error.hpp"
#include "own_store.hpp"
#include "property.hpp"
#include "tune/fingerprint.hpp"

namespace stoker::tune {
namespace {

namespace fs = std::filesystem;

using TuningStore = OwnStore;

Record result(const std::string& name, const std::string& best) {
  return {{"search", name, "p", "1024", "cuda", "GPU, 4 units", "1.0"}, true, {{{"X", best}}}};
}

fs::path only_file() { return fs::directory_iterator(store_folder())->path(); }

// What users have stored must open in every later release, so never edit this test.
TEST_F(TuningStore, Version1IsFoundAndOpensWhole) {
  folder.write("tuning/ba94ddfa62de2dccf306091614563ce3.json",
               R"({"format": "stoker tuning", "version": 1, "results": [{
    "key": {"kind": "search", "name": "blur", "problem": "0b2b50a1829791e5cf72c71f856b4fb5", "size": "1024x512",
            "backend": "opencl", "device": "A GPU, 4 units", "driver": "1.0"},
    "finished": true, "best": {"X": "2"}, "seconds": 0.5, "default_seconds": 2,
    "trials": [{"configuration": {"X": "1"}, "outcome": "ok", "seconds": 2, "message": ""},
               {"configuration": {"X": "3"}, "outcome": "build failed", "seconds": 0,
                "message": "why"}]}]})");
  DeviceInfo device;
  std::tie(device.name, device.driver, device.compute_units) = std::tuple("A GPU", "1.0", 4);
  const TuningProblem problem{.name = "blur",
                              .space = {{{"X", {1, 2, 3}}}, {"X > 0"}},
                              .source = Source{"kernel void blur() {}"}};
  Key key = key_for(device, "search", "blur", fingerprint(problem, {{{"X", "1"}}}));
  key.size = size_class({1000, 300, 1});
  const Record record = find(key).value();
  EXPECT_EQ(record.key, key);
  EXPECT_EQ(std::tuple(record.finished, record.best["X"], record.seconds, record.default_seconds),
            std::tuple(true, 2, 0.5, 2.0));
  EXPECT_EQ(record.trials.at(0).seconds, 2);
  EXPECT_EQ(record.trials.at(1).outcome, Outcome::build_failed);
  EXPECT_EQ(record.trials.at(1).message, "why");
}

RC_GTEST_PROP(TuningFormat, AnyTextSurvives, ()) {
  const auto text = [] { return *rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127)); };
  const Record record = result(text(), text());
  const Record again = decode(encode({&record, 1})).at(0);
  RC_ASSERT(again.key == record.key);
  RC_ASSERT(again.best == record.best);
}

TEST_F(TuningStore, ADamagedResultIsSetAsideAndANewerOneIsLeft) {
  const Record record = result("k", "1");
  for (const std::string& damage :
       {std::string(), std::string("{\"format\""), std::string("[]"), std::string(100'000, '[')}) {
    clear_store();
    save(record);
    std::ofstream(only_file()) << damage;
    EXPECT_FALSE(find(record.key));
    EXPECT_EQ(only_file().extension(), ".damaged");
  }
  clear_store();
  save(record);
  std::ofstream(only_file()) << R"({"format": "stoker tuning", "version": 99})";
  EXPECT_FALSE(find(record.key));
  EXPECT_EQ(only_file().extension(), ".json");
}

TEST_F(TuningStore, WritersAtOnceLoseNothing) {
  std::vector<std::jthread> writers;
  for (int writer = 0; writer < 4; ++writer) {
    writers.emplace_back([writer] {
      for (int turn = 0; turn < 25; ++turn) {
        save(result("shared", std::to_string(writer)));
        save(result(std::to_string(25 * writer + turn), "1"));
        EXPECT_TRUE(find(result("shared", "").key));
      }
    });
  }
  writers.clear();
  EXPECT_EQ(stored_records().size(), 101U);
}

TEST_F(TuningStore, AShippedResultServesAnyDriverUntilTheUserHasOne) {
  Record record = result("shipped", "1");
  save(record);
  save({result("unfinished", "1").key});
  const std::string document = export_tuning();
  EXPECT_EQ(decode(document).size(), 1U);
  clear_store();
  load_tuning(document);
  record.key.driver = "2.0";
  EXPECT_EQ(find(record.key).value().best["X"], 1);
  record.best.values["X"] = "2";
  save(record);
  EXPECT_EQ(find(record.key).value().best["X"], 2);
  EXPECT_TRUE(throws<InvalidArgument>([] { load_tuning("{}"); }, {"does not hold"}));
}

}  // namespace
}  // namespace stoker::tune
