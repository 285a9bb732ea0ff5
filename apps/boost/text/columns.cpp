#include "text/columns.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <unordered_map>

#include "model/document.hpp"
#include "parallel.hpp"

namespace stoker::boost {
namespace {

constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();
constexpr std::int64_t kNowhere = std::numeric_limits<std::int64_t>::max();

/// Kinds of cell whose first place in the file matters.
enum Sighting {
  word,
  dressed,
  infinite,
  too_many,
  not_utf8,
  unknown,
  thousands,
  point,
  clear_point,
  comma,
  clear_comma,
  kSightings
};

/// What one piece holds of one column.
struct Findings {
  std::array<std::int64_t, 2> numbers_and_words{};
  std::array<std::int64_t, kSightings> first = [] {
    std::array<std::int64_t, kSightings> none{};
    none.fill(kNowhere);
    return none;
  }();
  std::unordered_map<std::string, std::pair<std::uint32_t, bool>> codes;  ///< and if it is a number
};

class PieceReader {
 public:
  PieceReader(const SourceFile& file, const Hints& hints, std::size_t columns)
      : findings(columns), file_(&file), hints_(&hints) {}

  float as_number(const Cell& cell, Findings& found) const {
    if (!hints_->missing.empty() && hints_->is_missing(cell.text)) return kMissing;
    std::optional<float> number =
        parse_float(cell.text, hints_->decimal_mark == 0 ? '.' : hints_->decimal_mark);
    if (hints_->decimal_mark == 0 && number) {
      if (found.first[clear_point] == kNowhere && cell.text.find('.') != std::string_view::npos)
        see_mark(found, cell, point);
    } else if (hints_->decimal_mark == 0) {
      number = parse_float(cell.text, ',');
      if (number && found.first[clear_comma] == kNowhere) see_mark(found, cell, comma);
    }
    if (number ? std::isnan(*number) : hints_->is_missing(cell.text)) return kMissing;
    const bool is_dressed = !number && is_dressed_number(cell.text);
    ++found.numbers_and_words[number || is_dressed ? 0 : 1];
    if (!number) see(found, cell, is_dressed ? dressed : word);
    if (number && std::isinf(*number)) see(found, cell, infinite);
    return number.value_or(kMissing);
  }

  float as_code(const Cell& cell, Findings& found, const Column& column) {
    name_ = cell.text;
    auto known = found.codes.find(name_);
    if (known == found.codes.end()) {
      if (hints_->is_missing(cell.text)) return kMissing;
      const bool is_numeric = is_number(cell.text) || is_dressed_number(cell.text);
      if (!is_numeric && may_have_thousands(cell.text)) see(found, cell, thousands);
      if (!is_utf8(name_)) see(found, cell, not_utf8);
      if (column.refuses_others) see(found, cell, unknown);
      if (!column.names.empty()) return kMissing;
      if (found.codes.size() == kMostNames) {
        see(found, cell, too_many);
        ++found.numbers_and_words[is_numeric ? 0 : 1];
        return kMissing;
      }
      known = found.codes.try_emplace(name_, found.codes.size(), is_numeric).first;
    }
    ++found.numbers_and_words[known->second.second ? 0 : 1];
    return static_cast<float>(known->second.first);
  }

  std::vector<Findings> findings;
  std::vector<float> values;

 private:
  void see(Findings& found, const Cell& cell, int sighting) const {
    found.first[sighting] = std::min(found.first[sighting], cell.place - file_->text.data());
  }
  void see_mark(Findings& found, const Cell& cell, Sighting mark) const {
    see(found, cell, mark);
    if (!may_have_thousands(cell.text)) see(found, cell, mark + 1);
  }

  const SourceFile* file_;
  const Hints* hints_;
  std::string name_;
};

/// One reading of a rank's pieces, with a guess of which columns are words.
class Pass {
 public:
  Pass(const SourceFile& file, const Dialect& dialect, const Hints& hints,
       const Communicator& ranks, const std::vector<Piece>& pieces,
       const std::vector<Column>& columns, const std::vector<bool>& as_words)
      : readers(pieces.size(), PieceReader(file, hints, columns.size())),
        file_(file),
        dialect_(dialect) {
    in_parallel(pieces.size(), pieces.size(),
                [&](std::size_t at) { read(pieces[at], readers[at], columns, as_words); });
    counts_.resize(columns.size() * 2);
    first_.assign(columns.size() * kSightings, kNowhere);
    for (const PieceReader& reader : readers) {
      for (std::size_t at = 0; at < counts_.size(); ++at)
        counts_[at] += reader.findings[at / 2].numbers_and_words[at % 2];
      for (std::size_t at = 0; at < first_.size(); ++at)
        first_[at] = std::min(first_[at], reader.findings[at / kSightings].first[at % kSightings]);
    }
    ranks.all_reduce(counts_);
    ranks.all_reduce(first_, Reduction::min);
  }

  [[nodiscard]] bool is_mostly_words(std::size_t at) const {
    return counts_[2 * at + 1] > counts_[2 * at];
  }
  [[nodiscard]] bool saw(std::size_t at, Sighting sighting) const {
    return first_[at * kSightings + sighting] != kNowhere;
  }

  void refuse(std::size_t at, const Column& column, Sighting sighting,
              std::string_view complaint) const {
    if (!saw(at, sighting)) return;
    Records records(file_, dialect_.separator,
                    file_.text.substr(first_[at * kSightings + sighting]));
    records.next();
    file_.fail(records.cells[0].place, dialect_.describe(column.place),
               fmt::format("{} {}", shown(records.cells[0].text), complaint));
  }

  std::vector<PieceReader> readers;

 private:
  void read(const Piece& piece, PieceReader& reader, const std::vector<Column>& columns,
            const std::vector<bool>& as_words) const {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      auto& codes = reader.findings[at].codes;
      for (std::size_t code = 0; code < columns[at].names.size(); ++code)
        codes.try_emplace(columns[at].names[code], code, false);
    }
    for (Records records(file_, dialect_.separator, piece.text, piece.starts_quoted);
         records.next();) {
      const std::vector<Cell>& cells = records.cells;
      if (cells.size() != dialect_.width) {
        file_.fail(cells.back().place, dialect_.describe(std::min(cells.size(), dialect_.width)),
                   fmt::format("the row has {} cells, but the first row has {}", cells.size(),
                               dialect_.width));
      }
      for (std::size_t at = 0; at < columns.size(); ++at) {
        const Cell& cell = cells[columns[at].place];
        reader.values.push_back(as_words[at]
                                    ? reader.as_code(cell, reader.findings[at], columns[at])
                                    : reader.as_number(cell, reader.findings[at]));
      }
    }
  }

  const SourceFile& file_;
  const Dialect& dialect_;
  std::vector<std::int64_t> counts_, first_;
};

/// `1,234` is read as a decimal only beside a number that leaves no doubt, or between semicolons.
void check_decimal_marks(const Pass& pass, const std::vector<Column>& columns, char separator) {
  const auto anywhere = [&](Sighting sighting) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (pass.saw(at, sighting)) return true;
    }
    return false;
  };
  const bool has_commas = anywhere(comma), has_points = anywhere(point),
             has_clear_points = anywhere(clear_point);
  const bool are_commas_clear = anywhere(clear_comma) || separator == ';';
  for (std::size_t at = 0;
       separator == ';' && !has_commas && !has_clear_points && at < columns.size(); ++at)
    pass.refuse(
        at, columns[at], point,
        "could have a decimal point or a thousands separator; give --decimal . or save it without");
  for (std::size_t at = 0; has_commas && at < columns.size(); ++at) {
    if (has_points && are_commas_clear && !has_clear_points)
      pass.refuse(at, columns[at], point,
                  "has a point, but other numbers have a decimal comma; save numbers without "
                  "thousands separators");
    else if (has_points)
      pass.refuse(at, columns[at], comma,
                  "has a comma, but other numbers have a decimal point; use one mark, and no "
                  "thousands separators");
    else if (!are_commas_clear)
      pass.refuse(at, columns[at], comma,
                  "could have a decimal comma or a thousands separator; give --decimal , or save "
                  "it without");
  }
}

void check_cells(const Pass& pass, std::size_t at, const Column& column) {
  const bool is_chosen = column.content == Content::either;
  pass.refuse(
      at, column, dressed,
      fmt::format("is not a plain number; save it without brackets, units or a trailing sign{}",
                  is_chosen ? ", or give the column to --categorical" : ""));
  pass.refuse(at, column, word,
              is_chosen ? "is a stray word in a column of numbers; correct it, or give it to "
                          "--missing, or the column to --categorical"
                        : "is not a number; correct it, or give it to --missing");
  if (!column.may_be_infinite)
    pass.refuse(at, column, infinite, "is infinite, or too large for a float");
  pass.refuse(at, column, not_utf8, "is not UTF-8; save the file as CSV in UTF-8");
  pass.refuse(at, column, unknown, kGarbledComplaint);
  if (is_chosen)
    pass.refuse(at, column, thousands,
                "has thousands separators; save it without, or give the column to --categorical");
}

/// Replaces each piece's own codes by those of the names of all.
void unite_names(Pass& pass, std::size_t at, Column& column, const Communicator& ranks) {
  std::vector<std::string> own;
  for (const PieceReader& reader : pass.readers) {
    for (const auto& entry : reader.findings[at].codes) own.push_back(entry.first);
  }
  column.names = union_of(own, ranks);
  for (PieceReader& reader : pass.readers) {
    std::vector<float> codes(reader.findings[at].codes.size());
    for (const auto& [name, code] : reader.findings[at].codes)
      codes[code.first] =
          static_cast<float>(std::ranges::lower_bound(column.names, name) - column.names.begin());
    for (std::size_t cell = at; cell < reader.values.size(); cell += reader.findings.size()) {
      if (!std::isnan(reader.values[cell]))
        reader.values[cell] = codes[static_cast<std::size_t>(reader.values[cell])];
    }
  }
}

class DelimitedSheet final : public Sheet {
 public:
  DelimitedSheet(std::shared_ptr<const SourceFile> file, Reading reading,
                 const std::vector<std::string>& expected_names)
      : file_(std::move(file)),
        hints_(std::move(reading.hints)),
        ranks_(std::move(reading.ranks)),
        dialect_(*file_, hints_, expected_names),
        pieces_(own_pieces(dialect_.body, dialect_.separator, ranks_, reading.threads)) {
    origin = fmt::format("{}, line {}", file_->name, file_->line_of(dialect_.start));
    width = dialect_.width;
    header = dialect_.header;
    seems_text = dialect_.seems_text;
  }

  std::vector<float> read(std::vector<Column>& columns) const override;

  [[nodiscard]] std::vector<TextRun> read_runs(std::size_t place) const override {
    std::vector<std::vector<TextRun>> runs(pieces_.size());
    in_parallel(runs.size(), runs.size(), [&](std::size_t at) {
      Records records(*file_, dialect_.separator, pieces_[at].text, pieces_[at].starts_quoted);
      while (records.next()) {
        const std::string_view text = records.cells.at(place).text;
        add_run(runs[at], hints_.is_missing(text) ? "" : text);
      }
    });
    return joined_runs(runs);
  }

  [[noreturn]] void fail_cell(std::size_t row, std::size_t place,
                              std::string_view complaint) const override;

 private:
  [[nodiscard]] Records own_records() const {
    const std::string_view own(pieces_[0].text.data(),
                               pieces_.back().text.data() + pieces_.back().text.size());
    return {*file_, dialect_.separator, own, pieces_[0].starts_quoted};
  }

  std::shared_ptr<const SourceFile> file_;
  Hints hints_;
  Communicator ranks_;
  Dialect dialect_;
  std::vector<Piece> pieces_;
};

std::vector<float> DelimitedSheet::read(std::vector<Column>& columns) const {
  std::vector<bool> as_words, guess;
  for (const Column& column : columns)
    as_words.push_back(column.content == Content::either ? dialect_.seems_text[column.place]
                                                         : column.content == Content::words);
  std::optional<Pass> pass;
  for (int turn = 0; turn < 2 && guess != as_words; ++turn) {
    guess = as_words;
    pass.emplace(*file_, dialect_, hints_, ranks_, pieces_, columns, guess);
    for (std::size_t at = 0; turn == 0 && at < columns.size(); ++at) {
      if (columns[at].content == Content::either) as_words[at] = pass->is_mostly_words(at);
    }
  }
  for (std::size_t at = 0; at < columns.size(); ++at) {
    Column& column = columns[at];
    check_cells(*pass, at, column);
    column.content = as_words[at] ? Content::words : Content::numbers;
    if (!as_words[at] || !column.names.empty()) continue;
    const std::string complaint = many_names_complaint();
    pass->refuse(at, column, too_many, complaint);
    unite_names(*pass, at, column, ranks_);
    if (column.names.size() > kMostNames)
      file_->fail(dialect_.body.data(), dialect_.describe(column.place), "this " + complaint);
  }
  check_decimal_marks(*pass, columns, dialect_.separator);

  std::vector<float> values = std::move(pass->readers[0].values);
  for (std::size_t at = 1; at < pieces_.size(); ++at) {
    const std::vector<float> more = std::move(pass->readers[at].values);
    values.insert(values.end(), more.begin(), more.end());
  }
  return values;
}

void DelimitedSheet::fail_cell(std::size_t row, std::size_t place,
                               std::string_view complaint) const {
  Records records = own_records();
  for (std::size_t read = 0; read <= row; ++read) records.next();
  const Cell& cell = records.cells.at(place);
  file_->fail(cell.place, dialect_.describe(place),
              fmt::format("{} {}", shown(cell.text), complaint));
}

}  // namespace

std::shared_ptr<const Sheet> open_delimited(std::shared_ptr<const SourceFile> file, Reading reading,
                                            const std::vector<std::string>& expected_names) {
  return std::make_shared<const DelimitedSheet>(std::move(file), std::move(reading),
                                                expected_names);
}

}  // namespace stoker::boost
