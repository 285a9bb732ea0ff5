#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "data/exact_sum.hpp"
#include "parallel.hpp"
#include "text.hpp"
#include "text/data_file.hpp"

namespace stoker::boost {
namespace {

/// Takes the words of the next line that has any, up to a `#`.
bool take_line(std::string_view& text, std::vector<std::string_view>& words) {
  words.clear();
  const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
  while (!text.empty() && (words.empty() || !ends_line(text[0]))) {
    const bool is_comment = text[0] == '#';
    const auto* end = std::ranges::find_if(text, [&](char letter) {
      return ends_line(letter) || (!is_comment && (letter == ' ' || letter == '\t'));
    });
    if (!is_comment && end != text.begin()) words.emplace_back(text.begin(), end);
    text.remove_prefix(std::max<std::size_t>(end - text.begin(), 1));
  }
  return !words.empty();
}

std::optional<std::pair<std::uint64_t, float>> parse_pair(std::string_view word) {
  std::uint64_t index = UINT64_MAX;
  const char* end = word.data() + word.size();
  const auto [colon, error] = std::from_chars(word.data(), end, index);
  if (error == std::errc::invalid_argument || colon == end || *colon != ':') return std::nullopt;
  const std::optional<float> value = parse_float({colon + 1, end});
  return value ? std::optional(std::pair(index, *value)) : std::nullopt;
}

/// A line may list its features in any order, and a matrix has them in theirs.
void end_row(DataFile& data) {
  const std::size_t first = data.row_starts.empty() ? 0 : data.row_starts.back();
  data.row_starts.push_back(static_cast<std::int64_t>(data.values.size()));
  if (std::ranges::is_sorted(std::span(data.columns).subspan(first))) return;
  std::vector<std::pair<std::int32_t, float>> cells;
  for (std::size_t at = first; at < data.values.size(); ++at)
    cells.emplace_back(data.columns[at], data.values[at]);
  std::ranges::sort(cells, {}, [](const auto& cell) { return cell.first; });
  for (std::size_t at = first; at < data.values.size(); ++at)
    std::tie(data.columns[at], data.values[at]) = cells[at - first];
}

/// Features from `known_width` on were never seen in training, and are dropped.
DataFile read_piece(const SourceFile& file, std::string_view piece, bool needs_labels,
                    std::size_t known_width) {
  DataFile data;
  std::vector<std::size_t> last_rows(kMostFeatures, SIZE_MAX);
  for (std::vector<std::string_view> words; take_line(piece, words); ++data.rows) {
    const auto fail = [&](std::size_t at, std::string_view complaint) {
      file.fail(words[at].data(), std::to_string(at),
                fmt::format("{} {}", shown(words[at]), complaint));
    };
    const bool has_label = words[0].find(':') == std::string_view::npos;
    const std::optional<float> label = parse_float(words[0]);
    if (needs_labels && !label) fail(0, "is not a label, which in LIBSVM is a number");
    data.labels.push_back(label.value_or(0));
    std::optional<std::int64_t> qid;
    for (std::size_t at = has_label ? 1 : 0; at < words.size(); ++at) {
      if (words[at].starts_with("qid:")) {
        qid = parse_number<std::int64_t>(words[at].substr(4));
        continue;
      }
      const auto pair = parse_pair(words[at]);
      if (!pair) fail(at, "is not INDEX:NUMBER");
      const auto [index, value] = *pair;
      if (std::isinf(value)) fail(at, "is infinite, or too large for a float");
      if (index >= kMostFeatures)
        fail(at, fmt::format("has an index past the limit of {} features", kMostFeatures));
      if (std::exchange(last_rows[index], data.rows) == data.rows)
        fail(at, "repeats an index of its row");
      if (known_width != 0 && index >= known_width) continue;
      data.width = std::max(data.width, index + 1);
      data.columns.push_back(static_cast<std::int32_t>(index));
      data.values.push_back(value);
    }
    data.qids.push_back(qid ? static_cast<double>(*qid) : NAN);
    add_run(data.qid_runs, qid ? std::to_string(*qid) : "");
    end_row(data);
  }
  return data;
}

}  // namespace

bool is_libsvm(std::string_view text) {
  text = text.substr(0, 1U << 20);
  for (std::vector<std::string_view> words; take_line(text, words);) {
    const bool has_label = parse_float(words[0]).has_value();
    if (has_label && words.size() == 1) continue;
    if (!has_label)
      return parse_pair(words[0]).has_value() && (words.size() == 1 || parse_pair(words[1]));
    return words[1].starts_with("qid:") || parse_pair(words[1]);
  }
  return false;
}

DataFile read_libsvm(const std::shared_ptr<const SourceFile>& file, const Reading& reading,
                     Model& model) {
  if (reading.other_columns().size() > (reading.target == "0" ? 1 : 0) ||
      !reading.categorical.empty())
    file->fail(file->text.data(), "",
               "in LIBSVM the target is column 0, and no other column can be named");
  const std::string_view own = piece_of(file->text, reading.ranks.rank(), reading.ranks.size());
  std::vector<DataFile> pieces(std::min(reading.threads, own.size() / (1U << 18) + 1));
  in_parallel(pieces.size(), reading.threads, [&](std::size_t at) {
    pieces[at] = read_piece(*file, piece_of(own, at, pieces.size()), reading.needs_labels,
                            model.features.size());
  });
  DataFile data;
  data.row_starts.push_back(0);
  for (DataFile& moved : pieces) {
    const DataFile piece = std::move(moved);
    for (const std::int64_t end : piece.row_starts)
      data.row_starts.push_back(end + std::ssize(data.values));
    data.values.insert(data.values.end(), piece.values.begin(), piece.values.end());
    data.columns.insert(data.columns.end(), piece.columns.begin(), piece.columns.end());
    data.labels.insert(data.labels.end(), piece.labels.begin(), piece.labels.end());
    data.qids.insert(data.qids.end(), piece.qids.begin(), piece.qids.end());
    for (const TextRun& run : piece.qid_runs) add_run(data.qid_runs, run.text, run.rows);
    data.rows += piece.rows;
    data.width = std::max(data.width, piece.width);
  }
  if (model.features.empty())
    model.features.resize(reduced(reading.ranks, data.width, Reduction::max));
  data.width = model.features.size();
  data.fail = [file, own](std::size_t row, DataFile::Field field, std::string_view complaint) {
    std::vector<std::string_view> words;
    std::string_view rest = own;
    for (std::size_t read = 0; read <= row; ++read) take_line(rest, words);
    const auto qid =
        std::ranges::find_if(words, [](auto word) { return word.starts_with("qid:"); });
    const std::size_t at =
        field.use == DataFile::Use::qid && qid != words.end() ? qid - words.begin() : 0;
    file->fail(words.at(at).data(), std::to_string(at),
               fmt::format("{} {}", shown(words[at]), complaint));
  };
  return data;
}

}  // namespace stoker::boost
