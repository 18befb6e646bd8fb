// What a scanner finds in a stretch of a file.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace tokmill::records {

constexpr const char* kInvalidUtf8 = "is not valid UTF-8";

struct BadRecord {
  size_t start, end, fault;  // Offsets in the stretch.
  const char* reason;        // Completes "line 7 ...". Null if the record only lacks the field.
};

struct Found {
  Buffer<int64_t> starts, ends;
  std::vector<BadRecord> bad;
  // The bytes and line feeds that were dealt with. The rest is the start of an unfinished record.
  size_t used = 0, lines = 0;

  void add(size_t start, size_t end) {
    starts.push(static_cast<int64_t>(start));
    ends.push(static_cast<int64_t>(end));
  }
};

inline bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

}  // namespace tokmill::records
