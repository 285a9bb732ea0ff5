#pragma once

#include <string>

/// A JSON document for a page's script element. With no angle bracket left, nothing in a user's
/// text can end the element that holds it.
template <class Json>
std::string as_script_data(const Json& document) {
  std::string text;
  for (const char letter : document.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (letter == '<')
      text += "\\u003c";
    else
      text += letter;
  }
  return text;
}
