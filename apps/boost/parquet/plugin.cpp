#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/base64.h>
#include <arrow/util/float16.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "parquet/file.hpp"

namespace stoker::boost {
namespace {

using Kind = ParquetField::Kind;
using arrow::Type;

void require(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T value_of(arrow::Result<T> result) {
  require(result.status());
  return std::move(result).ValueUnsafe();
}

/// Strings that a writer did not mark as such are binary.
Kind kind_of(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::DICTIONARY) {
    const Kind kind = kind_of(*static_cast<const arrow::DictionaryType&>(type).value_type());
    return kind == Kind::numbers ? Kind::coded : kind;
  }
  if (id == Type::BOOL) return Kind::coded;
  if (arrow::is_numeric(id) || arrow::is_decimal(id) || id == Type::NA) return Kind::numbers;
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ? Kind::strings
                                                                          : Kind::unusable;
}

template <class Array>
const Array& as(const arrow::Array& array) {
  return static_cast<const Array&>(array);
}

/// Calls `use` with a cell as a number of its own type, or with the text of a decimal or a string.
/// A null is an empty text.
template <class Use>
std::invoke_result_t<Use, bool> with_cell(const arrow::Array& array, std::int64_t at,
                                          const Use& use) {
  if (array.IsNull(at)) return use(std::string_view());
  switch (array.type_id()) {
    case Type::BOOL:
      return use(as<arrow::BooleanArray>(array).Value(at));
    case Type::INT8:
      return use(as<arrow::Int8Array>(array).Value(at));
    case Type::INT16:
      return use(as<arrow::Int16Array>(array).Value(at));
    case Type::INT32:
      return use(as<arrow::Int32Array>(array).Value(at));
    case Type::INT64:
      return use(as<arrow::Int64Array>(array).Value(at));
    case Type::UINT8:
      return use(as<arrow::UInt8Array>(array).Value(at));
    case Type::UINT16:
      return use(as<arrow::UInt16Array>(array).Value(at));
    case Type::UINT32:
      return use(as<arrow::UInt32Array>(array).Value(at));
    case Type::UINT64:
      return use(as<arrow::UInt64Array>(array).Value(at));
    case Type::FLOAT:
      return use(as<arrow::FloatArray>(array).Value(at));
    case Type::DOUBLE:
      return use(as<arrow::DoubleArray>(array).Value(at));
    case Type::DECIMAL32:
      return use(as<arrow::Decimal32Array>(array).FormatValue(at));
    case Type::DECIMAL64:
      return use(as<arrow::Decimal64Array>(array).FormatValue(at));
    case Type::DECIMAL128:
      return use(as<arrow::Decimal128Array>(array).FormatValue(at));
    case Type::DECIMAL256:
      return use(as<arrow::Decimal256Array>(array).FormatValue(at));
    case Type::HALF_FLOAT:
      return use(
          arrow::util::Float16::FromBits(as<arrow::HalfFloatArray>(array).Value(at)).ToFloat());
    case Type::STRING:
    case Type::BINARY:
      return use(as<arrow::BinaryArray>(array).GetView(at));
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return use(as<arrow::LargeBinaryArray>(array).GetView(at));
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return use(as<arrow::BinaryViewArray>(array).GetView(at));
    case Type::DICTIONARY: {
      const auto& coded = as<arrow::DictionaryArray>(array);
      return with_cell(*coded.dictionary(), coded.GetValueIndex(at), use);
    }
    default:
      throw std::runtime_error("a column has the type " + array.type()->ToString());
  }
}

class ArrowCells final : public ParquetCells {
 public:
  explicit ArrowCells(std::shared_ptr<arrow::Array> array) : array_(std::move(array)) {}

  [[nodiscard]] double number(std::size_t at) const override {
    return with_cell(*array_, static_cast<std::int64_t>(at), []<class Cell>(const Cell& cell) {
      double value = NAN;
      if constexpr (std::is_arithmetic_v<Cell>)
        value = static_cast<double>(cell);
      else
        std::from_chars(cell.data(), cell.data() + cell.size(), value);
      return value;
    });
  }

  [[nodiscard]] std::string_view text(std::size_t at) override {
    with_cell(*array_, static_cast<std::int64_t>(at), [&]<class Cell>(const Cell& cell) {
      if constexpr (std::is_same_v<Cell, bool>)
        text_ = cell ? "True" : "False";
      else if constexpr (std::is_arithmetic_v<Cell>)
        text_ = fmt::to_string(+cell);
      else
        text_ = cell;
      if (std::is_floating_point_v<Cell> && text_.find_first_of(".en") == std::string::npos)
        text_ += ".0";
    });
    return text_;
  }

 private:
  std::shared_ptr<arrow::Array> array_;
  std::string text_;
};

std::set<std::string> pandas_indexes(const arrow::KeyValueMetadata& notes) {
  const auto frame = nlohmann::json::parse(notes.Get("pandas").ValueOr(""), nullptr, false);
  std::set<std::string> names;
  if (!frame.contains("index_columns")) return names;
  // An index that only counts the rows is described there, and has no column.
  for (const nlohmann::json& index : frame.at("index_columns")) {
    if (index.is_string()) names.insert(index.get<std::string>());
  }
  return names;
}

/// Arrow gives a dictionary of numbers back as plain ones. Only the writer's schema tells of it.
std::set<std::string> written_dictionaries(const arrow::KeyValueMetadata& notes) {
  std::set<std::string> names;
  const arrow::Result<std::string> encoded = notes.Get("ARROW:schema");
  if (!encoded.ok()) return names;
  const arrow::Result<std::string> decoded = arrow::util::base64_decode(*encoded);
  arrow::io::BufferReader bytes(arrow::Buffer::FromString(value_of(decoded)));
  arrow::ipc::DictionaryMemo unused;
  const auto schema = value_of(arrow::ipc::ReadSchema(&bytes, &unused));
  for (const auto& field : schema->fields()) {
    if (field->type()->id() == Type::DICTIONARY) names.insert(field->name());
  }
  return names;
}

class ArrowFile final : public ParquetFile {
 public:
  explicit ArrowFile(std::string_view bytes) {
    parquet::ReaderProperties of_file;
    of_file.set_page_checksum_verification(true);
    // The bytes are in memory already, and the caller has the threads.
    parquet::ArrowReaderProperties of_batches(/*use_threads=*/false);
    of_batches.set_pre_buffer(false);
    of_batches.set_batch_size(kBatchRows);
    parquet::arrow::FileReaderBuilder builder;
    require(builder.Open(
        std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes)),
        of_file));
    require(builder.properties(of_batches)->Build(&reader_));

    const auto footer = reader_->parquet_reader()->metadata();
    for (int group = 0; group < footer->num_row_groups(); ++group) {
      const std::int64_t rows = footer->RowGroup(group)->num_rows();
      if (rows < 0) throw std::runtime_error("a row group has a negative size");
      group_starts.push_back(group_starts.back() + static_cast<std::size_t>(rows));
    }
    if (std::cmp_not_equal(group_starts.back(), footer->num_rows()))
      throw std::runtime_error("its row groups do not add up to its rows");
    std::set<std::string> indexes, dictionaries;
    if (const auto& notes = footer->key_value_metadata()) {
      indexes = pandas_indexes(*notes);
      dictionaries = written_dictionaries(*notes);
    }
    for (const parquet::arrow::SchemaField& entry : reader_->manifest().schema_fields) {
      const arrow::Field& field = *entry.field;
      Kind kind = kind_of(*field.type());
      if (kind == Kind::numbers && dictionaries.contains(field.name())) kind = Kind::coded;
      fields.push_back(
          {field.name(), field.type()->ToString(), kind, indexes.contains(field.name())});
    }
  }

  void read(std::size_t first, std::size_t end, std::span<const std::size_t> places,
            const Visit& visit) const override {
    const auto group = std::ranges::upper_bound(group_starts, first) - 1;
    // Arrow gives each field once, in the order in which it is first asked for.
    std::vector<int> leaves, columns;
    std::map<std::size_t, int> column_of;
    for (const std::size_t place : places) {
      const auto [entry, is_new] = column_of.try_emplace(place, static_cast<int>(leaves.size()));
      if (is_new) leaves.push_back(reader_->manifest().schema_fields[place].column_index);
      columns.push_back(entry->second);
    }
    const auto batches = value_of(
        reader_->GetRecordBatchReader({static_cast<int>(group - group_starts.begin())}, leaves));
    for (std::size_t row = *group; row < end;) {
      const std::shared_ptr<arrow::RecordBatch> batch = value_of(batches->Next());
      if (!batch) throw std::runtime_error("a row group ends early");
      require(batch->Validate());
      const std::size_t from = std::max(row, first), skipped = from - row;
      row += static_cast<std::size_t>(batch->num_rows());
      for (std::size_t which = 0; from < row && which < places.size(); ++which) {
        ArrowCells cells(batch->column(columns[which])->Slice(static_cast<std::int64_t>(skipped)));
        visit(which, from, std::min(row, end) - from, cells);
      }
    }
  }

 private:
  /// Few enough for the caller's rows to stay in a cache while it fills one column after another.
  static constexpr std::int64_t kBatchRows = 4096;

  std::unique_ptr<parquet::arrow::FileReader> reader_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void stoker_open_parquet(
    std::string_view bytes, std::unique_ptr<ParquetFile>& file) {
  file = std::make_unique<ArrowFile>(bytes);
}

}  // namespace stoker::boost
