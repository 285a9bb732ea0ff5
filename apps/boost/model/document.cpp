#include "model/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <stoker/error.hpp>

namespace stoker::boost {
namespace {

/// Refuses what would exhaust the stack or the memory of the real parse.
class Limits : public nlohmann::json_sax<Json> {
 public:
  explicit Limits(std::size_t bytes) : values_left_(bytes) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(std::int64_t /*value*/) override { return count(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return count(); }
  bool number_float(float /*value*/, const std::string& /*text*/) override { return count(); }
  bool string(std::string& value) override { return key(value) && count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(std::string& name) override {
    if (!is_utf8(name)) throw InvalidArgument("it has text that is not UTF-8");
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    // The message quotes the input, which may be any bytes.
    std::string cause(message.substr(message.find("] ") + 2, 200));
    std::ranges::replace_if(cause, std::not_fn(is_ascii), '?');
    throw InvalidArgument(cause);
  }

 private:
  bool count() {
    if (values_left_-- == 0) throw InvalidArgument("it declares more values than it has bytes");
    return true;
  }
  bool enter() {
    constexpr int kDeepest = 32;
    if (++depth_ > kDeepest)
      throw InvalidArgument(fmt::format("it nests deeper than {}", kDeepest));
    return count();
  }
  bool leave() {
    --depth_;
    return true;
  }

  std::size_t values_left_;
  int depth_ = 0;
};

/// Keeps every position, for the parser's errors.
std::string as_standard_json(std::string_view bytes) {
  std::string text(bytes);
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') in_string = !in_string;
    if (in_string) {
      at += text[at] == '\\' ? 1 : 0;
    } else if (text[at] == 'N' && text.compare(at, 3, "NaN") == 0) {
      text.replace(at, 3, "[ ]");
    } else if (text[at] == 'I' && text.compare(at, 8, "Infinity") == 0) {
      text.replace(at, 8, "3.402e38");
    }
  }
  return text;
}

template <class Number>
void put(std::string& out, char marker, Number value) {
  static_assert(std::endian::native == std::endian::little);
  const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  out.append(1, marker).append(bytes.rbegin(), bytes.rend());
}

/// The library's own writer picks the shortest type for a length, but XGBoost reads only int64.
void put(std::string& out, const Json& value) {
  const auto put_text = [&](const std::string& text) {
    put(out, 'L', text.size());
    out += text;
  };
  if (value.is_object()) {
    out += '{';
    for (const auto& member : value.items()) {
      put_text(member.key());
      put(out, member.value());
    }
    out += '}';
  } else if (value.is_array()) {
    out += "[#";
    put(out, 'L', value.size());
    for (const Json& element : value) put(out, element);
  } else if (value.is_string()) {
    out += 'S';
    put_text(value.get_ref<const std::string&>());
  } else if (value.is_number_float()) {
    put(out, 'd', value.get<float>());
  } else if (const auto whole = value.get<std::int64_t>();
             whole == static_cast<std::int8_t>(whole)) {
    put(out, 'i', static_cast<std::int8_t>(whole));
  } else if (whole == static_cast<std::int32_t>(whole)) {
    put(out, 'l', static_cast<std::int32_t>(whole));
  } else {
    put(out, 'L', whole);
  }
}

}  // namespace

Json parse_document(std::string_view bytes) {
  Limits limits(bytes.size());
  if (bytes.size() > 1 && bytes[0] == '{' &&
      std::string_view("iUIlL$#").find(bytes[1]) != std::string_view::npos) {
    Json::sax_parse(bytes, &limits, Json::input_format_t::ubjson);
    return Json::from_ubjson(bytes);
  }
  const std::string text = as_standard_json(bytes);
  Json::sax_parse(text, &limits);
  return Json::parse(text);
}

bool is_utf8(const std::string& text) {
  if (std::ranges::all_of(text, is_ascii)) return true;
  const auto dumped = [&](Json::error_handler_t handler) {
    return Json(text).dump(-1, ' ', false, handler);
  };
  return dumped(Json::error_handler_t::replace) == dumped(Json::error_handler_t::ignore);
}

std::string as_ubjson(const Json& document) {
  std::string out;
  put(out, document);
  return out;
}

}  // namespace stoker::boost
