#include "compile/entry_format.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace stoker {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, scalar_type, offset, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, kind, name, declaration, scalar_type, bytes, fields)
namespace language {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Passing, alignment, is_constant, is_number,
                                                is_unknown, handle_type, is_written_image)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Signature, name, parameters, passing, required_group,
                                   dynamic_local_bytes, depends_on_groups, uses_sub_groups,
                                   may_start_early, as_written, refusal)
}  // namespace language

namespace compile {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, binary_hash, index, kernels, dependencies, why_as_written)

namespace {

/// Reads an entry ahead of the real parser, which recurses without limit and would convert a float
/// to a size that cannot hold it.
class Screen : public nlohmann::json::json_sax_t {
 public:
  bool start_object(std::size_t /*elements*/) override { return ++depth_ <= kMostDepth; }
  bool start_array(std::size_t /*elements*/) override { return ++depth_ <= kMostDepth; }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }
  bool key(std::string& /*name*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool null() override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return false; }
  bool binary(binary_t& /*value*/) override { return false; }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr int kMostDepth = 16;
  int depth_ = 0;
};

bool describes_each_parameter(const language::Signature& kernel) {
  return kernel.passing.size() == kernel.parameters.size();
}

}  // namespace

// MessagePack, because paths need not be UTF-8.
std::string encode(const Entry& entry) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(entry), bytes);
  return bytes;
}

std::optional<Entry> decode(std::string_view bytes) {
  try {
    Screen screen;
    if (!nlohmann::json::sax_parse(bytes, &screen, nlohmann::json::input_format_t::msgpack))
      return std::nullopt;
    auto entry = nlohmann::json::from_msgpack(bytes).get<Entry>();
    if (!std::ranges::all_of(entry.kernels, describes_each_parameter)) return std::nullopt;
    return entry;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace compile
}  // namespace stoker
