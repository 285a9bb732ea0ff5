#include "language/translation.hpp"
#include "language/nvidia_target.hpp"

#include <random>

#include "expect_error.hpp"
#include "property.hpp"
#include "unit/repeated.hpp"

namespace stoker::language {
namespace {

const Target kCuda = nvidia_target(90);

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
                                    {"t", value, "", 5},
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

TEST(Signatures, RandomNumbersSeeNoGroupEvenInPtx) {
  const Translation random = translated(
      "kernel void k(global float* v) { *v = stoker_random_normal_float(1, 2); }", kCuda);
  EXPECT_NE(random.cuda.text.find("mul.wide"), std::string::npos);
  EXPECT_FALSE(random.kernels.back().depends_on_groups);
}

TEST(Signatures, GroupFunctionsFixIntelsWidthYetTakeAnyGroup) {
  const Target intel{.instructions = {Vendor::intel}, .features = {.sub_group_size = 16}};
  const Translation sum = translated(
      "kernel void k(local int* scratch) { stoker_group_reduce_add(1, scratch); }", intel);
  EXPECT_NE(link(std::array{&sum}, intel).find("intel_reqd_sub_group_size"), std::string::npos);
  EXPECT_FALSE(sum.kernels.back().uses_sub_groups);
}

TEST(Refusals, SpreadToCallersAndNoFurther) {
  const auto kernels = translated(
                           "float later(void);\nkernel void a(global float* v) { *v = later(); }\n"
                           "float later(void) { return sub_group_reduce_add(1.0f); }\n"
                           "kernel void b(global half* h) { h[0] = h[1] + 1; }\n"
                           "kernel void c() { printf(\"%%v %d\", 1); }",
                           kCuda)
                           .kernels;
  EXPECT_EQ(kernels[0].refusal, "a.cl:3: sub_group_reduce_add is not part of OpenCL C 1.2");
  EXPECT_TRUE(kernels[1].refusal.starts_with("a.cl:4: half needs cl_khr_fp16"));
  EXPECT_EQ(kernels[2].refusal, "");
}

TEST(Images, OfLaterVersionsRefuseOnlyTheirKernels) {
  const auto kernels = translated(
                           "kernel void a(read_write image2d_t i) {}\n"
                           "kernel void b(image2d_depth_t i) {}\n"
                           "kernel void c(image2d_t i) { read_imageh(i, (int2)0); }\n"
                           "kernel void d(image2d_t i, sampler_t s) { sampler_t t = s; }",
                           kCuda)
                           .kernels;
  EXPECT_EQ(kernels[0].refusal, "a.cl:1: read_write image2d_t is not part of OpenCL C 1.2");
  EXPECT_EQ(kernels[1].refusal, "a.cl:2: read_only image2d_depth_t is not part of OpenCL C 1.2");
  EXPECT_EQ(kernels[2].refusal, "a.cl:3: read_imageh needs cl_khr_fp16");
  EXPECT_EQ(kernels[3].refusal, "");
}

TEST(Images, AreUsedOnlyAsTheirTypesAllow) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"read_imagef(out, s, (int2)0);", "no form of read_imagef takes (write_only image2d_t"},
      {"write_imagef(in, (int2)0, 1.0f);", "no form of write_imagef takes (read_only image2d_t"},
      {"write_imagef(out, (float2)0, 1.0f);", "no form"},
      {"read_imagef(in, s, (int4)0);", "no form"},
      {"read_imagef(line, s, get_global_id(0));", "more than one form"},
      {"read_imagef(in, n, (int2)0);", "only a constant integer"},
      {"get_image_depth(in);", "no form"},
      {"image2d_t copy = in;", "only be a function's parameter"},
      {"in = in;", "cannot be assigned"},
      {"s = 0;", "cannot be assigned"},
      {"n = s;", "cannot convert sampler_t to int"},
      {"n = s | 1;", "sampler_t"},
      {"n = !in;", "image2d_t"},
      {"&in;", "no address"},
      {"sampler_t* p;", "no pointers"},
      {"sampler_t all[2];", "no arrays"},
      {"struct { image2d_t i; } held;", "member i"}};
  for (const auto& [statement, message] : cases) {
    const std::string source =
        "kernel void k(image2d_t in, write_only image2d_t out, image1d_t line, sampler_t s, int n) "
        "{\n" +
        statement + " }";
    EXPECT_TRUE(throws<BuildError>([&] { return translated(source, kCuda); }, {"a.cl:2", message}))
        << statement;
  }
}

TEST(Images, CostOtherKernelsNoText) {
  const auto has_library = [](const std::string& source) {
    const Translation translation = translated(source, kCuda);
    return link(std::array{&translation}, kCuda).find("__pixels") != std::string::npos;
  };
  EXPECT_TRUE(has_library("kernel void k(image2d_t i) {}"));
  EXPECT_FALSE(has_library(
      "constant sampler_t s = CLK_FILTER_LINEAR; float4 f(image2d_t i) { return read_imagef(i, s, "
      "(int2)0); } kernel void k(global float* v) { *v = floor(fmax(v[1], vload_half(0, (global "
      "half*)v))); }"));
}

TEST(Signatures, TellTheLayoutOfRecords) {
  const std::string source =
      "#pragma pack(push, 2)\ntypedef struct { char tag; float3 at[2]; } inner;\n#pragma "
      "pack(pop)\n"
      "struct outer { short ids[3]; inner one; union { int i; double d; }; };\n"
      "kernel void k(global struct outer* v) {}";
  using Row = std::tuple<std::string, std::string, std::size_t, std::size_t>;
  for (const Target& target : {Target{}, kCuda}) {
    const Parameter parameter = translated(source, target).kernels[0].parameters[0];
    std::vector<Row> rows;
    for (const Field& f : parameter.fields)
      rows.emplace_back(f.name, f.scalar_type, f.offset, f.count);
    EXPECT_EQ(parameter.bytes, 48);
    EXPECT_EQ(rows, (std::vector<Row>{{"ids", "short", 0, 3},
                                      {"one.tag", "char", 6, 1},
                                      {"one.at[0]", "float", 8, 3},
                                      {"one.at[1]", "float", 24, 3},
                                      {"i", "int", 40, 1},
                                      {"d", "double", 40, 1}}));
  }
}

TEST(Signatures, LeaveAVendorsTypesToItsCompiler) {
  const auto kernels = translated(
                           "typedef int four __attribute__((vector_size(16)));\n"
                           "__attribute__((num_compute_units(2)))\n"
                           "kernel void k(global four* v, global vendor_t* w, int n) {}")
                           .kernels;
  EXPECT_EQ(kernels[0].parameters[0].bytes, 0);
  EXPECT_EQ(kernels[0].parameters[1].kind, ParameterKind::buffer);
  EXPECT_EQ(kernels[0].parameters[2].bytes, 4);
}

TEST(Refusals, NameTheLineOfWhatHasNoKnownMeaning) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"typedef int t __attribute__((vector_size(16)));", "attribute vector_size"},
      {"typedef int t __attribute__((mode(QI)));", "attribute mode"},
      {"int x __attribute__((cleanup(f)));", "attribute cleanup"},
      {"_Pragma(\"scalar_storage_order big-endian\")", "#pragma scalar_storage_order"},
      {"struct s { int x : 3; };", "bit-fields"},
      {"float4x4 m;", "float4x4"},
      {"struct { int n, d[]; } s = {1, {2}};", "flexible"},
      {"int a[n];", "variable length"},
      {"int4 v = (int4)(1, 2, 3);", "needs 4 components"},
      {"float4 v = {1};", "needs 4 components"},
      {"int4 v = (int4)(n) * 0.5f;", "no common type"},
      {"uint4 v = (uint4)((int4)(n));", "use convert_uint4"},
      {"int4 v; v.xx = (int2)(1);", "twice"},
      {"int2 v; n = v.z;", "no member z"},
      {"n = as_int((char)n);", "1 bytes"},
      {"n = abs(1.5f, 2);", "no form of abs"},
      {"n = __popc(n);", "__popc is not declared"},
      {"const int c = 1; c = 2;", "const"},
      {"n = ({ return; 1; });", "statement expression"},
      {"stoker_atomic_add((global int*)0, 1.0f);", "OpenCL's own atomics"}};
  for (const auto& [statement, cause] : cases) {
    const std::string source = "kernel void k(int n) {\n" + statement + "\n}";
    EXPECT_TRUE(throws<BuildError>([&] { return translated(source, kCuda); }, {"a.cl:2: ", cause}))
        << statement;
  }
}

TEST(Refusals, OfAFunctionWhoseUseOfGroupsWouldBeLost) {
  const std::string source =
      "int size(enum unknown e) { return get_local_size(0); } constant int one = 1;\n"
      "kernel void k(global int* v) { *v = size(0); }";
  EXPECT_TRUE(throws<BuildError>([&] { return translated(source); }, {"a.cl:1"}));
}

TEST(Refusals, OfAWorkItemFunctionThatWouldSeeThePadding) {
  const std::string source = "kernel void k(global int* v) { *v = (get_global_size)(0); }";
  EXPECT_TRUE(throws<BuildError>([&] { return translated(source); }, {"get_global_size"}));
}

TEST(AsWritten, ANulInACommentDoesNotEndTheSource) {
  const std::string text = as_written({std::string("// a") + '\0' + "\nint b;"}, {});
  EXPECT_EQ(text.find('\0'), std::string::npos);
  EXPECT_TRUE(text.ends_with("int b;\n"));
}

TEST(Merging, PragmasNeverReachAnotherSource) {
  const auto key = [](const std::string& text) {
    return translated(text + "\nkernel void k() {}").merge_key;
  };
  EXPECT_TRUE(key("").has_value());
  EXPECT_EQ(key(""), key("int helper(void) { return 1; }"));
  EXPECT_NE(key(""), key("#pragma OPENCL EXTENSION cl_khr_fp64 : enable"));
  EXPECT_EQ(key("#pragma OPENCL FP_CONTRACT OFF"), std::nullopt);
  EXPECT_EQ(key("constant int packed = 1; struct __attribute__((unused, packed)) s { int i; };"),
            std::nullopt);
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

TEST(Limits, NestingWithoutBracketsIsRefused) {
  const std::vector<std::pair<std::string, std::string>> runs{{"~", "x;"},
                                                              {"- ", "x;"},
                                                              {"(int)", "x;"},
                                                              {"(t)-", "x;"},
                                                              {"sizeof ", "x;"},
                                                              {"x = ", "x;"},
                                                              {"x ? 1 : ", "x;"},
                                                              {"if (x) ", ";"},
                                                              {"if (x) ; else ", ";"},
                                                              {"if (x) {} else ", ";"},
                                                              {"while (x) ", ";"},
                                                              {"x + ", "x;"},
                                                              {"x, ", "x;"}};
  for (const auto& [run, end] : runs) {
    const auto source = [&](int count) {
      return "typedef int t; kernel void k(int x) { " + repeated(run, count) + end + " }";
    };
    for (const Target& target : {Target{}, kCuda}) {
      EXPECT_EQ(translated(source(300), target).kernels.size(), 1) << run;
      EXPECT_TRUE(throws<LimitError>([&] { return translated(source(9000), target); }, {"a.cl:1"}))
          << run;
    }
    EXPECT_TRUE(throws<LimitError>([&] { return as_written({source(9000)}, {}); }, {"deep"}))
        << run;
  }
}

TEST(Limits, LongSumsListsAndBodiesAreNot) {
  const std::string source = "constant int t[] = {" + repeated("-1, ", 20'000) + "};\n" +
                             "kernel void k(global int* v) { *v = " + repeated("v[1] + ", 5000) +
                             "t[*v];" + repeated("if (*v) { v[1] = 2; } else v[2] = 3; ", 2000) +
                             "}";
  EXPECT_EQ(translated(source, kCuda).kernels.size(), 1);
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
