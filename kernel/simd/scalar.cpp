#include <atomic>
#include <bit>

#include "simd/simd.h"

namespace tokmill::simd {
namespace {

const char* find_pair(const ByteFilter& first, const ByteFilter& second, const char* at,
                      const char* end) {
  while (at < end && !(first.admits(at[0]) && (at + 1 == end || second.admits(at[1])))) ++at;
  return at;
}

void mark(const AsciiCuts& cuts, const char* text, size_t count, Marks* marks) {
  for (; count > 0; --count, text += 64) {
    Marks found{};
    for (int i = 0; i < 64; ++i) {
      const uint8_t a = text[i], b = text[i + 1];
      const bool cut = ((a | b) < 128) & ((cuts.left[a & 127] & cuts.right[b & 127]) != 0);
      found.cut_follows |= uint64_t{cut} << i;
      const uint8_t c = text[i + 2], d = text[i + 3];
      const uint8_t window =
          (a | b | c | d) < 128 ? cuts.window[0][a] & cuts.window[1][b] & cuts.window[2][c] : 0;
      found.window_cuts_first |= uint64_t{(window & 15) != 0} << i;
      found.window_cuts_second |= uint64_t{window > 15} << i;
      found.space |= uint64_t{a == ' '} << i;
      found.non_ascii |= uint64_t{a >= 128} << i;
    }
    *marks++ = found;
  }
}

uint32_t* list_cuts(const Marks* marks, size_t count, uint32_t first, uint32_t* out) {
  for (size_t i = 0; i < count; ++i, first += 64) {
    for (uint64_t bits = marks[i].cut_follows; bits; bits &= bits - 1) {
      *out++ = first + std::countr_zero(bits);
    }
  }
  return out;
}

std::atomic<const BackEnd*> chosen = find_vector_back_end() ? find_vector_back_end() : &kScalar;

}  // namespace

constinit const BackEnd kScalar{"scalar", find_pair, mark, list_cuts};

const BackEnd& back_end() { return *chosen.load(std::memory_order_relaxed); }

bool choose_back_end(std::string_view name) {
  for (const BackEnd* candidate : {&kScalar, find_vector_back_end()}) {
    if (candidate && candidate->name == name) {
      chosen = candidate;
      return true;
    }
  }
  return false;
}

#if !defined(__x86_64__)
const BackEnd* find_vector_back_end() { return nullptr; }
#endif

}  // namespace tokmill::simd
