// The neighbours that some merge joins. Between any others a word can be divided.
#pragma once

#include <vector>

#include "base/hash.h"
#include "base/utf8.h"

namespace tokmill {

// A hashed set: a collision only loses a place to divide at. A neighbour is a code point, or a byte
// of a character that does not start as one symbol.
class Joins {
 public:
  static uint32_t lone(char byte) { return utf8::kCodePoints + static_cast<uint8_t>(byte); }

  // `left` and `right` are the bytes of a merge's halves, which may hold parts of characters.
  void add(std::string_view left, std::string_view right, bool reads_bytes) {
    if (left.empty() || right.empty()) return;
    size_t last = left.size() - 1;
    while (last > 0 && utf8::is_continuation(left[last])) --last;
    const auto forms = [&](std::string_view character, size_t width, char edge) {
      const uint32_t whole = width ? utf8::peek(character.data()) : lone(edge);
      return std::array{whole, reads_bytes && width != 1 ? lone(edge) : whole};
    };
    const size_t left_width = left.size() - last;
    for (const uint32_t a :
         forms(left.substr(last),
               utf8::valid_width(left.substr(last)) == left_width ? left_width : 0, left.back())) {
      for (const uint32_t b : forms(right, utf8::valid_width(right), right[0])) {
        bits_[index(a, b) / 64] |= uint64_t{1} << index(a, b) % 64;
      }
    }
  }

  // Sets joined[i] to whether a merge may join neighbours[i] to the one before.
  void find(const uint32_t* neighbours, size_t count, uint8_t* joined) const {
    const uint64_t* const bits = bits_.data();
    for (size_t i = 1; i < count; ++i) {
      const size_t bit = index(neighbours[i - 1], neighbours[i]);
      joined[i] = bits[bit / 64] >> bit % 64 & 1;
    }
  }

 private:
  static constexpr int kBits = 20;

  static size_t index(uint32_t left, uint32_t right) {
    return (uint64_t{right} << 32 | left) * kGolden >> (64 - kBits);
  }

  std::vector<uint64_t> bits_ = std::vector<uint64_t>((1 << kBits) / 64);
};

}  // namespace tokmill
