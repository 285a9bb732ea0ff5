#include "parquet/sheet.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cmath>
#include <mutex>
#include <unordered_map>

#include "model/document.hpp"
#include "parallel.hpp"
#include "parquet/file.hpp"

namespace stoker::boost {
namespace {

using FieldKind = ParquetField::Kind;

/// The plug-in lies with Stoker's own, and stays loaded.
OpenParquet* load_plugin(const std::string& file_name) {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&this_rank), &library);
  const auto path = std::filesystem::path(library.dli_fname).parent_path() / "stoker/parquet.so";
  if (!std::filesystem::exists(path))
    throw Error(fmt::format(
        "{} is Parquet, but this Stoker was built without Arrow; install pyarrow and build it "
        "again, or save the table as CSV",
        file_name));
  void* plugin = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = plugin == nullptr ? nullptr : ::dlsym(plugin, "stoker_open_parquet");
  if (entry == nullptr)
    throw Error(fmt::format(
        "{} is Parquet, but Arrow does not load: {}; install the pyarrow that Stoker was built "
        "with, or save the table as CSV",
        file_name, ::dlerror()));
  return reinterpret_cast<OpenParquet*>(entry);
}

/// The codes of one column's words, which all threads share.
struct WordCodes {
  /// Other writers than pandas spell the same number or bool in other ways.
  void add_other_spellings(const std::string& name, float code) {
    if (name == "true" || name == "TRUE" || name == "1") of.try_emplace("True", code);
    if (name == "false" || name == "FALSE" || name == "0") of.try_emplace("False", code);
    of.try_emplace(name.ends_with(".0") ? name.substr(0, name.size() - 2) : name + ".0", code);
  }

  std::mutex mutex;
  std::unordered_map<std::string, float> of;
};

class ParquetSheet final : public Sheet {
 public:
  ParquetSheet(std::string file_name, FileBytes bytes, const Reading& reading,
               const std::set<std::string>& names)
      : bytes_(std::move(bytes)), reading_(reading) {
    origin = std::move(file_name);
    const std::string_view all = bytes_.view();
    if (all.starts_with("PARE")) fail("the Parquet file is encrypted; save it without");
    if (all.size() < 12 || !all.ends_with("PAR1"))
      fail("the Parquet file is cut short, as it lacks its footer; copy or write it again");
    OpenParquet* open = load_plugin(origin);
    guarded([&] { open(all, file_); });
    std::set<std::string_view> seen;
    for (std::size_t place = 0; place < file_->fields.size(); ++place) {
      const ParquetField& field = file_->fields[place];
      if (field.is_index && !names.contains(field.name)) continue;
      places_.push_back(place);
      header.push_back(field.name);
      seems_text.push_back(field.kind == FieldKind::strings || field.kind == FieldKind::coded);
      if (!is_utf8(field.name)) fail(width, "the name is not UTF-8");
      if (!field.name.empty() && !seen.insert(field.name).second)
        fail(width, "an earlier column has this name too");
      ++width;
    }
    if (width == 0) fail("the file has no columns");
    const std::size_t rows = file_->group_starts.back(), ranks = reading.ranks.size();
    first_ = rows * reading.ranks.rank() / ranks;
    end_ = rows * (reading.ranks.rank() + 1) / ranks;
    for (const std::string& word : reading.hints.missing) {
      if (const auto number = parse_float(word)) missing_numbers_.push_back(*number);
    }
  }

  std::vector<float> read(std::vector<Column>& columns) const override {
    std::vector<std::size_t> places;
    std::vector<WordCodes> codes(columns.size());
    for (Column& column : columns) {
      if (column.content == Content::either)
        column.content = seems_text[column.place] ? Content::words : Content::numbers;
      start_codes(column, codes[places.size()]);
      places.push_back(column.place);
    }
    std::vector<float> values((end_ - first_) * columns.size());
    const auto fill = [&](std::size_t at, std::size_t first, std::size_t count,
                          ParquetCells& cells) {
      const bool has_words = columns[at].content == Content::words;
      std::unique_lock lock(codes[at].mutex, std::defer_lock);
      if (has_words) lock.lock();
      for (std::size_t cell = 0; cell < count; ++cell) {
        const std::size_t row = first + cell;
        values[(row - first_) * columns.size() + at] =
            has_words ? as_code(cells.text(cell), row, columns[at], codes[at])
                      : as_number(cells, cell, row, columns[at]);
      }
    };
    visit_rows(first_, end_, places, reading_.threads, fill);
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (columns[at].content != Content::words || !columns[at].names.empty()) continue;
      const std::vector<float> united = unite_names(columns[at], codes[at]);
      for (std::size_t cell = at; cell < values.size(); cell += columns.size()) {
        if (!std::isnan(values[cell]))
          values[cell] = united[static_cast<std::size_t>(values[cell])];
      }
    }
    return values;
  }

  [[nodiscard]] std::vector<TextRun> read_runs(std::size_t place) const override {
    std::vector<TextRun> runs;
    const auto add = [&](std::size_t, std::size_t, std::size_t count, ParquetCells& cells) {
      for (std::size_t cell = 0; cell < count; ++cell) {
        const std::string_view text = trimmed(cells.text(cell));
        add_run(runs, reading_.hints.is_missing(text) ? "" : text);
      }
    };
    visit_rows(first_, end_, {place}, 1, add);
    return runs;
  }

  [[noreturn]] void fail_cell(std::size_t row, std::size_t place,
                              std::string_view complaint) const override {
    std::string text;
    visit_rows(
        first_ + row, first_ + row + 1, {place}, 1,
        [&](std::size_t, std::size_t, std::size_t, ParquetCells& cells) { text = cells.text(0); });
    fail_at(first_ + row, place, text, complaint);
  }

 private:
  [[nodiscard]] const ParquetField& field_at(std::size_t place) const {
    return file_->fields[places_[place]];
  }

  /// `row` is the file's.
  [[noreturn]] void fail_at(std::size_t row, std::size_t place, std::string_view text,
                            std::string_view complaint) const {
    throw InvalidArgument(fmt::format("{}, row {}, column {} ({}): {} {}", origin, row, place,
                                      shown(header[place]), text.empty() ? "null" : shown(text),
                                      complaint));
  }

  /// Gives the file's name to the plug-in's errors.
  void guarded(const std::function<void()>& call) const try { call(); } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    fail(fmt::format("Arrow cannot read the Parquet file, which may be damaged: {}", error.what()));
  }

  /// Only the row groups that hold some of [first, end) are read, each by one thread.
  void visit_rows(std::size_t first, std::size_t end, std::vector<std::size_t> places,
                  std::size_t threads, const ParquetFile::Visit& visit) const {
    for (std::size_t& place : places) {
      if (field_at(place).kind == FieldKind::unusable)
        fail(place, fmt::format("the type {} is neither numbers nor text; convert the column, or "
                                "leave it out with --ignore",
                                field_at(place).type));
      place = places_[place];
    }
    const std::vector<std::size_t>& starts = file_->group_starts;
    in_parallel(starts.size() - 1, threads, [&](std::size_t group) {
      const std::size_t from = std::max(first, starts[group]),
                        to = std::min(end, starts[group + 1]);
      if (from < to) guarded([&] { file_->read(from, to, places, visit); });
    });
  }

  float as_number(ParquetCells& cells, std::size_t cell, std::size_t row,
                  const Column& column) const {
    float number = NAN;
    if (field_at(column.place).kind != FieldKind::strings) {
      number = static_cast<float>(cells.number(cell));
    } else if (const std::string_view text = trimmed(cells.text(cell));
               !reading_.hints.is_missing(text)) {
      const std::optional<float> parsed = parse_float(text);
      if (!parsed)
        fail_at(row, column.place, text, "is not a number; correct it, or give it to --missing");
      number = *parsed;
    }
    if (std::ranges::count(missing_numbers_, number) != 0) return NAN;
    if (std::isinf(number) && !column.may_be_infinite)
      fail_at(row, column.place, cells.text(cell), "is infinite, or too large for a float");
    return number;
  }

  void start_codes(const Column& column, WordCodes& codes) const {
    for (std::size_t code = 0; code < column.names.size(); ++code)
      codes.of.try_emplace(column.names[code], static_cast<float>(code));
    if (field_at(column.place).kind == FieldKind::strings) return;
    for (std::size_t code = 0; code < column.names.size(); ++code)
      codes.add_other_spellings(column.names[code], static_cast<float>(code));
  }

  /// Without the column's names, words get codes as they are met.
  float as_code(std::string_view text, std::size_t row, const Column& column,
                WordCodes& codes) const {
    // A model from Python may have names with spaces around them.
    if (const auto known = codes.of.find(std::string(text)); known != codes.of.end())
      return known->second;
    const std::string word(trimmed(text));
    if (const auto known = codes.of.find(word); known != codes.of.end()) return known->second;
    if (reading_.hints.is_missing(word)) return NAN;
    if (!is_utf8(word)) fail_at(row, column.place, word, "is not UTF-8");
    if (column.refuses_others) fail_at(row, column.place, word, kGarbledComplaint);
    if (!column.names.empty()) return NAN;
    if (codes.of.size() == kMostNames) fail_at(row, column.place, word, many_names_complaint());
    return codes.of.try_emplace(word, static_cast<float>(codes.of.size())).first->second;
  }

  /// Gives the column the words of all ranks, and tells what each of this rank's codes becomes.
  std::vector<float> unite_names(Column& column, const WordCodes& codes) const {
    std::vector<std::string> own(codes.of.size());
    for (const auto& [word, code] : codes.of) own[static_cast<std::size_t>(code)] = word;
    column.names = union_of(own, reading_.ranks);
    if (column.names.size() > kMostNames) fail(column.place, "each word " + many_names_complaint());
    std::vector<float> united;
    for (const std::string& word : own)
      united.push_back(
          static_cast<float>(std::ranges::lower_bound(column.names, word) - column.names.begin()));
    return united;
  }

  FileBytes bytes_;
  Reading reading_;
  std::unique_ptr<ParquetFile> file_;
  std::vector<std::size_t> places_;  ///< of each column, among the file's fields
  std::size_t first_ = 0, end_ = 0;  ///< this rank's rows
  std::vector<float> missing_numbers_;
};

}  // namespace

bool is_parquet(std::string_view bytes) {
  if (!bytes.starts_with("PAR1") && !bytes.starts_with("PARE")) return false;
  // A header may start with those letters too, but text has no such bytes as Parquet's.
  const auto is_binary = [](unsigned char byte) {
    return byte < '\t' || (byte > '\r' && byte < ' ');
  };
  return bytes.size() == 4 || std::ranges::any_of(bytes.substr(0, 4096), is_binary);
}

std::shared_ptr<const Sheet> open_parquet(std::string file_name, FileBytes bytes,
                                          const Reading& reading,
                                          const std::set<std::string>& names) {
  return std::make_shared<const ParquetSheet>(std::move(file_name), std::move(bytes), reading,
                                              names);
}

}  // namespace stoker::boost
