#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "model/model.hpp"

/// XGBoost's model files. What XGBoost has no field for is JSON in the attribute `stoker`.
namespace stoker::boost {

inline constexpr int kAttributeVersion = 1;

enum class Encoding { json, ubjson };

/// UBJSON if the name ends in .ubj.
Encoding encoding_for(const std::filesystem::path& path);
std::string encode_model(const Model& model, Encoding encoding);
void save_model(const Model& model, const std::filesystem::path& path);

/// Tells the encoding from the bytes. Errors start with `name`.
Model decode_model(std::string_view bytes, std::string_view name);
Model load_model(const std::filesystem::path& path);

}  // namespace stoker::boost
