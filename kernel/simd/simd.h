// The routines that have a vector form. One back end is chosen at run time; scalar.cpp defines
// what each routine must do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tokmill::simd {

// A superset of some bytes, in the form that two 16-entry shuffles can test.
struct ByteFilter {
  uint8_t by_low[16], by_high[16];

  void add(uint8_t byte) {
    const auto bit = static_cast<uint8_t>(1 << (byte >> 4 & 7));
    by_low[byte & 15] |= bit;
    by_high[byte >> 4] |= bit;
  }
  void add_all() {
    for (int byte = 0; byte < 256; ++byte) add(static_cast<uint8_t>(byte));
  }
  bool admits(uint8_t byte) const { return by_low[byte & 15] & by_high[byte >> 4]; }
};

// There is a cut between ASCII bytes a and b if left[a] & right[b] is not zero. In a window of
// three, window[0][a] & window[1][b] & window[2][c] gives a cut after a in its low four bits, and
// one after b in its high four.
struct AsciiCuts {
  alignas(16) uint8_t left[128], right[128], window[3][128];
};

// One bit for each of 64 bytes. A window counts only if an ASCII byte follows it.
struct Marks {
  uint64_t cut_follows, space, non_ascii;
  uint64_t window_cuts_first, window_cuts_second;
};

struct BackEnd {
  std::string_view name;
  // The first byte that `first` admits and that ends the text or precedes one that `second` admits.
  const char* (*find_pair)(const ByteFilter& first, const ByteFilter& second, const char* at,
                           const char* end);
  // Marks 64 * count bytes, and reads three bytes more.
  void (*mark)(const AsciiCuts& cuts, const char* text, size_t count, Marks* marks);
  // Writes first + i for each cut_follows bit i and returns the end. May scribble 16 values past
  // it.
  uint32_t* (*list_cuts)(const Marks* marks, size_t count, uint32_t first, uint32_t* out);
};

extern const BackEnd kScalar;
// The vector back end for this processor, or null.
const BackEnd* find_vector_back_end();

const BackEnd& back_end();
// Returns false if this processor has no back end of that name.
bool choose_back_end(std::string_view name);

}  // namespace tokmill::simd
