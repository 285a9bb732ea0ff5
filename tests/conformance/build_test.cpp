
#include "conformance/suite.hpp"
#include "scratch_folder.hpp"

namespace {

using stoker::BuildError;
using stoker::InvalidArgument;
using stoker::Program;
using stoker::Source;

class Build : public Conformance {
 protected:
  Build() {
    stoker::configure_builds(
        {.workers = is_simulated() ? 1U : 0U, .cache_dir = folder.path / "cache"});
  }
  ~Build() override { stoker::configure_builds({}); }

  [[nodiscard]] int answer_of(const stoker::Kernel& answer) const {
    const auto out = zeros<int>(1);
    queue.launch(answer, {1}, out);
    return queue.download(out)[0];
  }

  const ScratchFolder folder;
};

TEST_F(Build, ErrorsGiveTheUsersFileAndLine) {
  folder.write("inner.h", "\n\nint broken(void) { return missing_name; }\n");
  const auto build = [&](const std::string& text) {
    return [&, text] { device.build({text, folder.path / "outer.cl"}).wait(); };
  };
  EXPECT_TRUE(throws<BuildError>(build("#include \"inner.h\"\nkernel void k() { broken(); }"),
                                 {"inner.h:3", "missing_name", device.id()}));
  EXPECT_TRUE(throws<BuildError>(
      build("#define BAD oops\n\nkernel void k(global int* v) {\n  v[0] = BAD;\n}"),
      {"outer.cl:4", "oops"}));
  EXPECT_TRUE(
      throws<BuildError>(build("kernel void k(global int* v) {\n  v[0] = (1;\n}"), {"outer.cl:"}));
  EXPECT_TRUE(throws<BuildError>(build("\n#include \"absent.h\""), {"outer.cl:2", "absent.h"}));
  EXPECT_TRUE(
      throws<BuildError>(build("kernel void k(global float* v) {\n stoker_atomic_add(v, oops);\n}"),
                         {"outer.cl:2", "oops"}));
}

TEST_F(Build, AnUnknownKernelListsTheOthers) {
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { return device.kernel("kernel void a() {} kernel void b(void) {}", "c"); },
      {"'c'", "a, b"}));
}

TEST_F(Build, DefinesStayText) {
  const std::string source = "kernel void k(global int* out) { *out = sizeof(TEXT) + TWICE(4); }";
  EXPECT_EQ(answer_of(device.kernel(
                source, "k", {.defines = {{"TEXT", "\"a -DX=1 'b'\""}, {"TWICE(x)", "2 * (x)"}}})),
            20);
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] {
        return device.kernel(source, "k", {.defines = {{"A", "1\n#include <x>"}}});
      },
      {"one line"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] {
        return device.kernel(source, "k", {.defines = {{"A B", "1"}}});
      },
      {"A B"}));
}

TEST_F(Build, AnEditedIncludeIsSeen) {
  const std::string source = "#include <value.h>\nkernel void k(global int* out) { *out = VALUE; }";
  const stoker::BuildOptions options{
      .include_dirs = {folder.path / "first", folder.path / "second folder"}};
  folder.write("second folder/value.h", "#define VALUE 1");
  EXPECT_EQ(answer_of(device.kernel(source, "k", options)), 1);
  folder.write("second folder/value.h", "#define VALUE 2");
  EXPECT_EQ(answer_of(device.kernel(source, "k", options)), 2);
  folder.write("first/value.h", "#define VALUE 3");
  EXPECT_EQ(answer_of(device.kernel(source, "k", options)), 3);
}

TEST_F(Build, SourcesInABatchDoNotSeeEachOther) {
  std::vector<Source> sources;
  for (int number = 0; number < 12; ++number) {
    const std::string n = std::to_string(number);
    sources.push_back({"#ifdef N\n#error a macro leaked\n#endif\n#define N " + n +
                           "\n"
                           "typedef struct pair { int a[N + 1]; } pair; enum { K = N }; constant "
                           "int table[] = {N};\n"
                           "int helper(void) { return sizeof(pair) / 4 + K + table[0]; }\n"
                           "kernel void k(global int* out) { *out = helper()" +
                           (number == 7 ? " + oops" : "") + "; }",
                       "batch" + n + ".cl"});
  }
  // Its own `x` cannot be renamed apart from the swizzle.
  sources.push_back(
      {"constant int x = 36; kernel void k(global int* out) { *out = x + ((int2)(1, 2)).x; }"});
  const std::vector<Program> programs = device.build_all(sources);
  for (int number = 0; number < 13; ++number) {
    if (number != 7) {
      EXPECT_EQ(answer_of(programs[number].kernel("k")), 3 * number + 1);
    }
  }
  EXPECT_TRUE(throws<BuildError>([&] { programs[7].wait(); }, {"batch7.cl:7", "oops"}));
}

TEST_F(Build, SourceThatCannotBeFollowedRunsAsWritten) {
  if (compiles_cuda(device.info())) GTEST_SKIP() << "CUDA has no OpenCL compiler to fall back on";
  const Program built =
      device.build({"#if __has_attribute(aligned)\n#define ONE 2\n#endif\n"
                    "kernel void k(global int* v, int by) { v[get_global_id(0)] += ONE * by + "
                    "get_global_size(0); }"});
  const auto before = zeros<int>(3);
  const auto values = zeros<int>(1010);
  queue.launch(built.kernel("k"), {1009}, values, 10);
  std::vector<int> expected(1009, 1029);
  expected.push_back(0);
  EXPECT_EQ(queue.download(values), expected);
  EXPECT_EQ(queue.download(before), std::vector<int>(3));
  EXPECT_TRUE(throws<InvalidArgument>([&] { queue.launch(built.kernel("k"), {1}, values); },
                                      {"expected 2 arguments"}));
}

TEST_F(Build, CudaRefusesAKernelAndRunsTheRest) {
  if (!compiles_cuda(device.info()))
    GTEST_SKIP() << "a driver's compiler takes or refuses a source as a whole";
  const Program built =
      device.build({"kernel void plain(global int* out) { *out = 5; }\n"
                    "kernel void adds(global half* h) { h[0] = h[1] + 1; }",
                    "halves.cl"});
  EXPECT_EQ(answer_of(built.kernel("plain")), 5);
  EXPECT_TRUE(throws<BuildError>([&] { return built.kernel("adds"); },
                                 {"halves.cl:2", "cl_khr_fp16", "opencl:gpu"}));
}

TEST_F(Build, CudaCpp) {
  const Program built = device.build({R"(#include <cuda_fp16.h>
      namespace demo {
      template <class T> __device__ T twice(T x) { return x + x; }
      __global__ void __launch_bounds__(64) reverse(int* values, float2 add) {
        extern __shared__ int staged[];
        staged[threadIdx.x] = twice(values[threadIdx.x]) + int(__half2float(__float2half(add.y)));
        __syncthreads();
        values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
      }
      }
      extern "C" __global__ void plain(int* out) { *out = 9; })",
                                      "native.cu", stoker::Language::cuda});
  if (!compiles_cuda(device.info())) {
    EXPECT_TRUE(throws<BuildError>([&] { built.wait(); }, {"native.cu", "cuda:"}));
    return;
  }
  const auto values = queue.upload(counting<int>(4));
  queue.launch(built.kernel("reverse"), {3}, stoker::Group{3}, values, std::array{0.0F, 10.0F},
               stoker::Local{12});
  queue.launch(built.kernel("plain"), {1}, stoker::Group{1}, values.slice(3, 1));
  EXPECT_EQ(queue.download(values), (std::vector{14, 12, 10, 9}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { queue.launch(built.kernel("reverse"), {3}, stoker::Group{3}, values, 1.0F); },
      {"8 bytes"}));
}

TEST_F(Build, CudaCppThatOnlyNvrtcCanPreprocess) {
  if (!compiles_cuda(device.info())) GTEST_SKIP() << "it is CUDA C++";
  const Program built = device.build(Source::from_file("beyond_the_front_end.cu"));
  const auto out = zeros<int>(3);
  queue.launch(built.kernel("by_version"), {1}, stoker::Group{1}, out, 2.5F);
  queue.launch(built.kernel("only_for_nvrtc"), {1}, stoker::Group{1}, out.slice(1, 1), 7L);
  queue.launch(built.kernel("literals"), {1}, stoker::Group{1}, out.slice(2, 1));
  EXPECT_EQ(queue.download(out), (std::vector{5, 7, 1008}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { queue.launch(built.kernel("by_version"), {1}, stoker::Group{1}, out, 2); }, {"float"}));
}

}  // namespace
