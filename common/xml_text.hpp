#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>

/// Any bytes, as the text between two tags.
inline std::string as_xml_text(const std::string& text) {
  using Json = nlohmann::json;
  // JSON's writer mends what is not UTF-8, which XML would refuse.
  const std::string valid =
      Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
  std::string result;
  for (const char letter : valid) {
    if (letter == '<' || letter == '>' || letter == '&') {
      result += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return result;
}
