#if defined(__x86_64__)

#include <immintrin.h>

#include "simd/simd.h"

// Set on each function, not the file, so that no shared inline function is compiled for AVX2.
#define TOKMILL_AVX2 [[gnu::target("avx2,bmi,popcnt")]]

namespace tokmill::simd {
namespace {

TOKMILL_AVX2 __m256i load32(const char* at) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
}

TOKMILL_AVX2 __m256i load_table(const uint8_t* table) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table)));
}

TOKMILL_AVX2 uint32_t top_bits(__m256i bytes) { return _mm256_movemask_epi8(bytes); }

TOKMILL_AVX2 uint32_t non_zero(__m256i bytes) {
  return ~top_bits(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()));
}

TOKMILL_AVX2 uint32_t admitted(const ByteFilter& filter, __m256i bytes) {
  const __m256i nibble = _mm256_set1_epi8(15);
  const __m256i low = _mm256_and_si256(bytes, nibble);
  const __m256i high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), nibble);
  return non_zero(_mm256_and_si256(_mm256_shuffle_epi8(load_table(filter.by_low), low),
                                   _mm256_shuffle_epi8(load_table(filter.by_high), high)));
}

TOKMILL_AVX2 const char* find_pair(const ByteFilter& first, const ByteFilter& second,
                                   const char* at, const char* end) {
  for (; end - at > 32; at += 32) {
    if (const uint32_t starts = admitted(first, load32(at))) {
      if (const uint32_t pairs = starts & admitted(second, load32(at + 1))) {
        return at + _tzcnt_u32(pairs);
      }
    }
  }
  return kScalar.find_pair(first, second, at, end);
}

// A 128-entry table as eight shuffles. A shuffle gives zero for a negative index, so after taking
// 16 * row from a byte only the rows up to its own contribute; each row is stored XORed with the
// one before, and all but its own cancel. Non-ASCII bytes stay negative and give zero.
struct AsciiTable {
  __m256i rows[8];

  TOKMILL_AVX2 explicit AsciiTable(const uint8_t* table) {
    rows[0] = load_table(table);
    for (int row = 1; row < 8; ++row) {
      rows[row] = _mm256_xor_si256(load_table(table + 16 * row), load_table(table + 16 * row - 16));
    }
  }

  TOKMILL_AVX2 __m256i operator[](__m256i bytes) const {
    __m256i found = _mm256_shuffle_epi8(rows[0], bytes);
    for (int row = 1; row < 8; ++row) {
      bytes = _mm256_subs_epi8(bytes, _mm256_set1_epi8(16));
      found = _mm256_xor_si256(found, _mm256_shuffle_epi8(rows[row], bytes));
    }
    return found;
  }
};

TOKMILL_AVX2 void mark(const AsciiCuts& cuts, const char* text, size_t count, Marks* marks) {
  const AsciiTable left(cuts.left), right(cuts.right);
  const AsciiTable first(cuts.window[0]), second(cuts.window[1]), third(cuts.window[2]);
  const __m256i low_bits = _mm256_set1_epi8(15);
  for (; count > 0; --count, text += 64) {
    Marks found{};
    for (int half = 0; half < 64; half += 32) {
      const __m256i bytes = load32(text + half);
      const __m256i next = load32(text + half + 1);
      const __m256i both = left[bytes] & right[next];
      const __m256i window = first[bytes] & second[next] & third[load32(text + half + 2)];
      const uint32_t counts = ~top_bits(load32(text + half + 3));
      found.window_cuts_first |= uint64_t{non_zero(window & low_bits) & counts} << half;
      found.window_cuts_second |= uint64_t{non_zero(window & ~low_bits) & counts} << half;
      found.cut_follows |= uint64_t{non_zero(both)} << half;
      found.space |= uint64_t{top_bits(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(' ')))} << half;
      found.non_ascii |= uint64_t{top_bits(bytes)} << half;
    }
    *marks++ = found;
  }
}

TOKMILL_AVX2 uint32_t* list_cuts(const Marks* marks, size_t count, uint32_t first, uint32_t* out) {
  for (size_t i = 0; i < count; ++i, first += 64) {
    uint64_t bits = marks[i].cut_follows;
    uint32_t* const end = out + _mm_popcnt_u64(bits);
    // Sixteen at a time, needed or not, so that the loop's length is predictable.
    do {
#pragma GCC unroll 16
      for (int k = 0; k < 16; ++k) {
        uint32_t position = first + static_cast<uint32_t>(_tzcnt_u64(bits));
        asm("" : "+r"(position));  // Keeps the compiler from gathering these into vectors.
        out[k] = position;
        bits = _blsr_u64(bits);
      }
      out += 16;
    } while (bits);
    out = end;
  }
  return out;
}

constexpr BackEnd kAvx2{"avx2", find_pair, mark, list_cuts};

}  // namespace

const BackEnd* find_vector_back_end() {
  __builtin_cpu_init();
  const bool supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                         __builtin_cpu_supports("popcnt");
  return supported ? &kAvx2 : nullptr;
}

}  // namespace tokmill::simd

#endif
