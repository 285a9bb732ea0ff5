#pragma once

#include <nlohmann/json.hpp>

/// JSON and UBJSON in XGBoost's dialect.
namespace stoker::boost {

/// Its numbers are floats, so that each is read and written with one rounding.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, float>;

/// NaN, which JSON lacks, comes back as an empty array.
Json parse_document(std::string_view bytes);
std::string as_ubjson(const Json& document);
bool is_utf8(const std::string& text);
constexpr bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 128; }

}  // namespace stoker::boost
