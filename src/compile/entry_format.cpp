#include "compile/entry_format.hpp"

#include <nlohmann/json.hpp>

namespace stoker {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, scalar_type, offset, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, kind, name, declaration, scalar_type, bytes, fields)
namespace language {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Passing, alignment, is_constant, is_number, is_unknown)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Signature, name, parameters, passing, required_group,
                                   dynamic_local_bytes, depends_on_groups, uses_sub_groups,
                                   as_written, refusal)
}  // namespace language

namespace compile {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, binary_hash, index, kernels, dependencies)

// MessagePack, because paths need not be UTF-8.
std::string encode(const Entry& entry) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(entry), bytes);
  return bytes;
}

std::optional<Entry> decode(std::string_view bytes) {
  try {
    return nlohmann::json::from_msgpack(bytes).get<Entry>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace compile
}  // namespace stoker
