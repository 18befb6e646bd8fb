// One field of each record in JSON Lines, read as Python's json module reads it.
#pragma once

#include "records/records.h"

namespace tokmill::records {

// Appends the unescaped documents to `text`, in which their bounds are offsets.
Found scan_json_lines(std::string_view data, std::string_view field, bool is_last,
                      Buffer<char>& text);

}  // namespace tokmill::records
