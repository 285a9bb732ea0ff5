// The Python package's tests use all of stoker::untyped. These give it what that package never
// does.

#include "suite.hpp"

using Untyped = Conformance;

TEST_F(Untyped, BytesAreFilledAndSeenAsWholeElementsOnly) {
  const auto bytes = queue.allocate<char>(12);
  stoker::untyped::fill(queue, bytes, std::array<char, 6>{1, 0, 2, 0, 3, 0});
  EXPECT_EQ(queue.download(stoker::untyped::view_as<short>(bytes)),
            (std::vector<short>{1, 2, 3, 1, 2, 3}));
  EXPECT_THROW(stoker::untyped::view_as<double>(bytes), stoker::InvalidArgument);
  EXPECT_THROW(stoker::untyped::fill(queue, bytes, std::array<char, 5>{}), stoker::InvalidArgument);
  EXPECT_THROW(stoker::untyped::fill(queue, bytes, {}), stoker::InvalidArgument);
}

TEST_F(Untyped, FieldsMustFitTheirElement) {
  const auto bytes = queue.allocate<char>(24);
  const auto is_refused = [&](std::size_t size, const stoker::Field& field,
                              std::string_view cause) {
    return throws<stoker::InvalidArgument>(
        [&] { return stoker::untyped::checked(bytes, size, std::array{field}); }, {cause});
  };
  EXPECT_FALSE(is_refused(12, {"", "float", 4, 2}, ""));
  EXPECT_TRUE(is_refused(12, {"", "float", 4, 3}, "does not fit"));
  EXPECT_TRUE(is_refused(12, {"", "float", 16, 1}, "does not fit"));
  EXPECT_TRUE(is_refused(12, {"", "float4", 0, 1}, "not a scalar type"));
  EXPECT_TRUE(is_refused(16, {"", "float", 0, 1}, "whole number"));
}

TEST_F(Untyped, AGatherRefusesTheWrongRoom) {
  using stoker::untyped::Elements;
  std::array<char, 8> part{1, 2, 3, 4, 5, 6, 7, 8};
  const auto gather_into = [&](const Elements& room) {
    return stoker::untyped::all_gather({}, {part, 'i', 4}, [&](std::size_t) { return room; });
  };
  std::array<char, 8> all{};
  EXPECT_EQ(gather_into({all, 'i', 4}), std::vector<std::size_t>{2});
  EXPECT_EQ(all, part);
  const auto on_device = queue.allocate<char>(8);
  EXPECT_THROW(gather_into({std::span(all).first(4), 'i', 4}), stoker::InvalidArgument);
  EXPECT_THROW(gather_into({queue, on_device, 'i', 4}), stoker::InvalidArgument);
  EXPECT_THROW(Elements(part, 'i', 3), stoker::InvalidArgument);
}
