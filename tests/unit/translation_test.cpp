#include "language/translation.hpp"

#include <random>

#include "expect_error.hpp"
#include "property.hpp"

namespace stoker::language {
namespace {

const Target kCuda{.is_cuda = true,
                   .has_pointers = true,
                   .kind = DeviceKind::gpu,
                   .ptx_architecture = 90,
                   .sub_group_size = 32};

Translation translated(const std::string& text, const Target& target = {}) {
  return translate({text, "a.cl"}, {}, target);
}

bool depends_on_groups(const std::string& text) {
  return translated(text).kernels.back().depends_on_groups;
}

TEST(Signatures, ResolveTypedefsAndSizes) {
  const auto parameters =
      translated(
          "typedef float3 point; typedef global const point* points; enum mode { A };\n"
          "typedef struct { char c; struct { short s[2 * 3]; } in; double d; } record;\n"
          "typedef struct __attribute__((packed)) { char c; int i; } tight;\n"
          "__kernel void k(points p, __local unsigned short* l, record r, tight t, enum mode m, "
          "unsigned n,\n"
          "                read_only image2d_t i, global void* v) {}")
          .kernels[0]
          .parameters;
  using Row = std::tuple<std::string, ParameterKind, std::string, std::size_t>;
  std::vector<Row> rows;
  for (const Parameter& p : parameters) rows.emplace_back(p.name, p.kind, p.scalar_type, p.bytes);
  using enum ParameterKind;
  EXPECT_EQ(rows, (std::vector<Row>{{"p", buffer, "float", 16},
                                    {"l", local, "ushort", 2},
                                    {"r", value, "", 24},
                                    {"t", value, "", 0},
                                    {"m", value, "int", 4},
                                    {"n", value, "uint", 4},
                                    {"i", handle, "", 0},
                                    {"v", buffer, "", 0}}));
}

TEST(Signatures, GroupDependenceFollowsCalls) {
  const std::string helpers =
      "void sync(void); void step_once(void) { sync(); } void sync(void) { barrier(0); }\n";
  EXPECT_TRUE(depends_on_groups(helpers + "kernel void k() { step_once(); }"));
  EXPECT_FALSE(depends_on_groups(
      helpers + "kernel void k(global int* v) { v[get_global_id(0)] = get_global_size(0); }"));
  EXPECT_FALSE(depends_on_groups(
      "kernel void k(global float* v) { /* barrier */ stoker_atomic_add(v, 1.0f); }"));
  for (const char* body : {"get_local_id(0);", "get_group_id(1);", "get_num_groups(0);",
                           "get_local_size(0);", "local int x;", "stoker_sub_group_lane();"}) {
    EXPECT_TRUE(depends_on_groups(std::string("kernel void k() { ") + body + " }")) << body;
  }
  EXPECT_TRUE(depends_on_groups("typedef local int* shared; kernel void k(shared s) {}"));
}

TEST(Refusals, SpreadToCallersAndNoFurther) {
  const auto kernels = translated(
                           "float later(void);\nkernel void a(global float* v) { *v = later(); }\n"
                           "float later(void) { return sub_group_reduce_add(1.0f); }\n"
                           "kernel void b() { printf(\"%v4d\", (int4)(1)); }\n"
                           "kernel void c() { printf(\"%%v %d\", 1); }",
                           kCuda)
                           .kernels;
  EXPECT_EQ(kernels[0].refusal, "a.cl:3: sub_group_reduce_add is not part of OpenCL C 1.2");
  EXPECT_TRUE(kernels[1].refusal.starts_with("a.cl:4: printf"));
  EXPECT_EQ(kernels[2].refusal, "");
}

TEST(Merging, PragmasNeverReachAnotherSource) {
  const auto key = [](const std::string& text) {
    return translated(text + "\nkernel void k() {}").merge_key;
  };
  EXPECT_TRUE(key("").has_value());
  EXPECT_EQ(key(""), key("int helper(void) { return 1; }"));
  EXPECT_NE(key(""), key("#pragma OPENCL EXTENSION cl_khr_fp64 : enable"));
  EXPECT_EQ(key("#pragma OPENCL FP_CONTRACT OFF"), std::nullopt);
  EXPECT_EQ(key("#pragma OPENCL EXTENSION all : disable"), std::nullopt);
  EXPECT_EQ(key("__attribute__((overloadable)) int max(int a, int b, int c) { return max(a, max(b, "
                "c)); }"),
            std::nullopt);
}

TEST(Limits, DeepBracketsAreRefused) {
  EXPECT_TRUE(throws<LimitError>(
      [] { return translated("kernel void k() { " + std::string(100'000, '(')); },
      {"a.cl:1", "256 deep"}));
}

// Under AddressSanitizer this also shows that no pass reads out of bounds.
RC_GTEST_PROP(Translation, DamagedSourceIsTranslatedOrRefused, (unsigned seed)) {
  static const Tokens original =
      Preprocessor({}, Language::portable)
          .run("#include \"vectors.cl\"\n#include \"launches.cl\"\n#include \"c_not_cpp.cl\"",
               "all.cl");
  std::mt19937 random(seed);
  Tokens tokens = original;
  for (int edit = 0; edit < 30; ++edit) {
    Token& token = tokens[random() % tokens.size()];
    const Token& other = original[random() % original.size()];
    // Unmatched brackets would be refused before any pass saw the rest.
    if ((token.text + other.text).find_first_of("()[]{}") == std::string::npos)
      token.text = edit % 3 == 0 ? "" : other.text;
  }
  std::string text;
  for (const Token& token : tokens) text += token.kind == TokenKind::pragma ? "" : token.text + " ";
  try {
    const Translation translation = translated(text, seed % 2 == 0 ? kCuda : Target{});
    RC_ASSERT(!translation.kernels.empty());
  } catch (const BuildError& error) {
    RC_ASSERT(std::string_view(error.what()).starts_with("a.cl:1: error: "));
  }
}

}  // namespace
}  // namespace stoker::language
