#include "records/plain_text.h"

#include <algorithm>

#include "simd/validity.h"

namespace tokmill::records {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Where the separator ends, if it starts at `at`.
size_t match(std::string_view data, size_t at, std::string_view separator) {
  for (char wanted : separator) {
    if (wanted == '\n' && at < data.size() && data[at] == '\r') ++at;
    if (at == data.size() || data[at++] != wanted) return kNone;
  }
  return at;
}

std::pair<size_t, size_t> find_separator(std::string_view data, size_t at,
                                         std::string_view separator) {
  for (; !separator.empty() && (at = data.find(separator[0], at)) != kNone; ++at) {
    if (const size_t end = match(data, at, separator); end != kNone) return {at, end};
  }
  return {kNone, data.size()};
}

bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

// In sums of one byte, which vectors add far faster than those of std::count.
size_t count_lines(std::string_view data) {
  constexpr size_t kStretch = 240;
  size_t lines = 0;
  for (size_t at = 0; at < data.size(); at += kStretch) {
    uint8_t some = 0;
    for (const char byte : data.substr(at, kStretch)) some += byte == '\n';
    lines += some;
  }
  return lines;
}

}  // namespace

Found split_text(std::string_view data, std::string_view separator, bool tidy, bool is_last) {
  Found found;
  const simd::Validity validity(data, is_last);
  while (found.used < data.size()) {
    const auto [cut, next] = find_separator(data, found.used, separator);
    if (cut == kNone && !is_last) break;
    size_t start = found.used, end = tidy ? std::min(cut, next) : next;
    while (tidy && start < end && is_line_end(data[start])) ++start;
    while (tidy && start < end && is_line_end(data[end - 1])) --end;
    const std::string_view text = data.substr(start, end - start);
    if (const size_t fault = validity.find_invalid(text); fault != kNone) {
      found.bad.push_back({start, end, start + fault, kInvalidUtf8});
    } else if (!tidy || !is_blank(text)) {
      found.add(start, end);
    }
    found.used = next;
  }
  found.lines = count_lines(data.substr(0, found.used));
  return found;
}

}  // namespace tokmill::records
