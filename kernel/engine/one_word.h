// A table that reads a piece from its end and accepts if the stages would leave it as one word.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "errors.h"

namespace tokmill {

class OneWord {
 public:
  // The next state is table[state * width + columns[byte]], starting from state 0.
  OneWord(std::string_view columns, std::string_view table, std::string_view accepting) {
    require(columns.size() == 256 && !accepting.empty() && table.size() % accepting.size() == 0 &&
                table.size() + accepting.size() <= UINT16_MAX,
            "one-word table");
    width_ = table.size() / accepting.size();
    std::ranges::copy(columns, columns_.begin());
    require(std::ranges::max(columns_) < width_, "one-word table");
    for (size_t state = 0; state < accepting.size(); ++state) {
      for (const uint8_t next : table.substr(state * width_, width_)) {
        require(next < accepting.size(), "one-word table");
        rows_.push_back(static_cast<uint16_t>(next * (width_ + 1)));
      }
      rows_.push_back(accepting[state]);
    }
  }

  bool accepts(std::string_view piece) const {
    // Only ASCII is ever accepted, and most other text shows itself at an end.
    if (uint8_t(piece.front() | piece.back()) >= 0x80) return false;
    size_t row = 0;
    for (size_t i = piece.size(); i-- > 0;) row = (rows_.data() + columns_[uint8_t(piece[i])])[row];
    return rows_[row + width_];
  }

 private:
  size_t width_;
  std::array<uint8_t, 256> columns_;
  std::vector<uint16_t> rows_;  // Each has the offsets of the next rows, then whether it accepts.
};

}  // namespace tokmill
