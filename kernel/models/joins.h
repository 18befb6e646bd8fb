// The pairs of characters that some merge joins. Between any others a word can be divided.
#pragma once

#include <vector>

#include "base/hash.h"
#include "base/utf8.h"

namespace tokmill {

// A hashed set: a collision only loses a place to divide at.
class Joins {
 public:
  // `left` and `right` are the bytes of a merge's halves, which may hold parts of characters.
  void add(std::string_view left, std::string_view right) {
    if (left.empty() || right.empty() || utf8::is_continuation(right[0])) return;
    size_t last = left.size() - 1;
    while (last > 0 && utf8::is_continuation(left[last])) --last;
    const bool whole_left = utf8::valid_width(left.substr(last)) == left.size() - last;
    const size_t bit =
        index(whole_left ? utf8::peek(&left[last]) : partial(left.back()),
              utf8::valid_width(right) ? utf8::peek(right.data()) : partial(right[0]));
    bits_[bit / 64] |= uint64_t{1} << bit % 64;
  }

  // What merges may do between two characters, the second of which starts at `at`.
  static constexpr unsigned kJoins = 1, kTakesPartOfLeft = 2, kTakesPartOfRight = 4;
  unsigned between(char32_t left, char32_t right, const char* at) const {
    const uint32_t last_byte = partial(at[-1]), first_byte = partial(at[0]);
    return has(left, right) | has(last_byte, right) * (kJoins | kTakesPartOfLeft) |
           has(left, first_byte) * (kJoins | kTakesPartOfRight) |
           has(last_byte, first_byte) * (kJoins | kTakesPartOfLeft | kTakesPartOfRight);
  }

 private:
  static constexpr int kBits = 20;

  // Part of a character is known by the byte next to the join.
  static uint32_t partial(char byte) { return utf8::kCodePoints + static_cast<uint8_t>(byte); }
  static size_t index(uint32_t left, uint32_t right) {
    return (uint64_t{left} << 32 | right) * kGolden >> (64 - kBits);
  }
  unsigned has(uint32_t left, uint32_t right) const {
    return bits_[index(left, right) / 64] >> index(left, right) % 64 & 1;
  }

  std::vector<uint64_t> bits_ = std::vector<uint64_t>((1 << kBits) / 64);
};

}  // namespace tokmill
