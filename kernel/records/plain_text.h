// Documents in plain text. Their bounds are offsets in the stretch itself.
#pragma once

#include "records/records.h"

namespace tokmill::records {

// A line feed in `separator` also matches CRLF, and an empty one never matches. With `tidy`,
// documents lose the separator and the line ends around them, and blank ones are left out.
Found split_text(std::string_view data, std::string_view separator, bool tidy, bool is_last);

}  // namespace tokmill::records
