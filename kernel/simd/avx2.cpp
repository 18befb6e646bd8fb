#if defined(__x86_64__)

#include <immintrin.h>

#include "simd/simd.h"

// Set on each function, not the file, so that no shared inline function is compiled for AVX2.
#define TOKMILL_AVX2 [[gnu::target("avx2,bmi,popcnt")]]

namespace tokmill::simd {
namespace {

TOKMILL_AVX2 __m256i load32(const void* at) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
}

TOKMILL_AVX2 __m256i load_table(const void* table) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table)));
}

TOKMILL_AVX2 __m256i load_halves(const void* low, const void* high) {
  return _mm256_loadu2_m128i(static_cast<const __m128i*>(high), static_cast<const __m128i*>(low));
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
  const AsciiTable classes(cuts.classes);
  const __m256i left = load_table(cuts.left), right = load_table(cuts.right);
  const __m256i window[] = {load_table(cuts.window[0]), load_table(cuts.window[1]),
                            load_table(cuts.window[2]), load_table(cuts.window[3])};
  const __m256i low_bits = _mm256_set1_epi8(15);
  __m256i later = classes[load32(text)];
  for (; count > 0; --count, text += 64) {
    Marks found{};
    for (int half = 0; half < 64; half += 32) {
      const __m256i bytes = load32(text + half), a = later;
      later = classes[load32(text + half + 32)];
      const __m256i straddling = _mm256_permute2x128_si256(a, later, 0x21);
      const __m256i b = _mm256_alignr_epi8(straddling, a, 1),
                    c = _mm256_alignr_epi8(straddling, a, 2);
      const __m256i pair = _mm256_shuffle_epi8(left, a) & _mm256_shuffle_epi8(right, b);
      const __m256i in_window =
          _mm256_shuffle_epi8(window[0], a) & _mm256_shuffle_epi8(window[1], b) &
          _mm256_shuffle_epi8(window[2], c) &
          _mm256_shuffle_epi8(window[3], _mm256_alignr_epi8(straddling, a, 3));
      found.window_cuts_first |= uint64_t{non_zero(in_window & low_bits)} << half;
      found.window_cuts_second |= uint64_t{non_zero(in_window & ~low_bits)} << half;
      found.cut_follows |= uint64_t{non_zero(pair)} << half;
      found.space |= uint64_t{top_bits(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(' ')))} << half;
      found.non_ascii |= uint64_t{top_bits(bytes)} << half;
    }
    *marks++ = found;
  }
}

// For each byte, the positions of its bits.
constexpr auto kBitPositions = [] {
  std::array<std::array<uint8_t, 8>, 256> positions{};
  for (size_t byte = 0; byte < 256; ++byte) {
    for (uint8_t bit = 0, count = 0; bit < 8; ++bit) {
      if (byte >> bit & 1) positions[byte][count++] = bit;
    }
  }
  return positions;
}();

// A byte of marks at a time, so that no branch depends on how many cuts there are.
TOKMILL_AVX2 uint32_t* list_cuts(const Marks* marks, size_t count, uint32_t first, uint32_t* out) {
  __m256i base = _mm256_set1_epi32(first);
  for (const Marks& some : std::span(marks, count)) {
    for (const uint8_t byte : std::span(reinterpret_cast<const uint8_t*>(&some.cut_follows), 8)) {
      const __m256i positions = _mm256_cvtepu8_epi32(_mm_loadu_si64(&kBitPositions[byte]));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_add_epi32(base, positions));
      out += _mm_popcnt_u32(byte);
      base = _mm256_add_epi32(base, _mm256_set1_epi32(8));
    }
  }
  return out;
}

// Look-ups four at a time: keys and hashes in vectors, and both ways of a bucket in one comparison.
class Lookups {
 public:
  static constexpr size_t kGroup = 4, kLead = 128;

  TOKMILL_AVX2 Lookups(Table table, uint64_t role, const char* text, const uint32_t* bounds)
      : text_(text),
        bounds_(bounds),
        buckets_(_mm256_set1_epi64x(reinterpret_cast<intptr_t>(table.buckets))),
        offset_mask_(_mm256_set1_epi64x(table.offset_mask)),
        role_(_mm256_slli_si256(_mm256_set1_epi64x(role << Key::kRoleShift), 8)) {}

  TOKMILL_AVX2 void begin(size_t first) {
        const __m256i sizes = _mm256_min_epu32(_mm256_sub_epi32(load_table(bounds_ + first + 1), load_table(bounds_ + first)), _mm256_set1_epi32(16));
    const __m256i even = keys(first, 0, sizes), odd = keys(first, 1, sizes);
    const __m256i even_products = products(even), odd_products = products(odd);
    const __m256i sums = _mm256_add_epi64(_mm256_unpacklo_epi64(even_products, odd_products),
                                          _mm256_unpackhi_epi64(even_products, odd_products));
    Group& group = groups_[first % kLead / kGroup];
    const __m256i offsets = (sums ^ _mm256_srli_epi64(sums, 24)) & offset_mask_;
    _mm256_store_si256(reinterpret_cast<__m256i*>(group.buckets),
                       _mm256_add_epi64(buckets_, offsets));
    _mm256_store_si256(reinterpret_cast<__m256i*>(group.keys[0]), even ^ role_);
    _mm256_store_si256(reinterpret_cast<__m256i*>(group.keys[1]), odd ^ role_);
    asm("" : "+m"(group.buckets));  // Loading them back is cheaper than extracting them.
    for (const Bucket* bucket : group.buckets) __builtin_prefetch(bucket);
  }

  // Returns the new end of `slow`.
  TOKMILL_AVX2 uint16_t* finish(size_t first, Values* found, uint16_t* slow) const {
    const Group& group = groups_[first % kLead / kGroup];
    __m256i pairs[2];
    for (size_t i = 0; i < 2; ++i) {
      const __m256i a = select(*group.buckets[2 * i], group.keys[0][i]);
      const __m256i b = select(*group.buckets[2 * i + 1], group.keys[1][i]);
      pairs[i] = _mm256_blend_epi32(a, b, 0xF0) | _mm256_permute2x128_si256(a, b, 0x21);
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(found + first + 2 * i), pairs[i]);
    }
    const unsigned absent =
        ~_mm256_movemask_ps(__m256(_mm256_unpackhi_epi32(pairs[0], pairs[1]))) & 0xCC;
    const uint64_t numbers = kAbsentPieces[absent] + first * 0x0001000100010001;
    std::memcpy(slow, &numbers, sizeof numbers);
    return slow + _mm_popcnt_u32(absent);
  }

 private:
  struct alignas(32) Group {
    const Bucket* buckets[kGroup];
    Key keys[2][2];  // Of the even pieces, then of the odd ones.
  };

  // For the top bits of a group's values as finish() gathers them, its pieces' numbers in 16 bits.
  static constexpr auto kAbsentPieces = [] {
    constexpr int kBitOfPiece[kGroup] = {2, 6, 3, 7};
    std::array<uint64_t, 256> numbers{};
    for (size_t bits = 0; bits < 256; ++bits) {
      for (size_t piece = kGroup; piece-- > 0;) {
        if (bits >> kBitOfPiece[piece] & 1) numbers[bits] = numbers[bits] << 16 | piece;
      }
    }
    return numbers;
  }();

  // Of a group's piece `a`, and the next but one.
  TOKMILL_AVX2 __m256i keys(size_t first, int a, __m256i sizes) const {
    static constexpr uint8_t kCounts[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    const __m256i own = _mm256_shuffle_epi8(sizes, _mm256_setr_m128i(_mm_set1_epi8(4 * a), _mm_set1_epi8(4 * a + 8)));
    return load_halves(text_ + bounds_[first + a], text_ + bounds_[first + a + 2]) | _mm256_cmpgt_epi8(load_table(kCounts), own);
  }
  TOKMILL_AVX2 static __m256i products(__m256i keys) {
    const __m256i salted = _mm256_add_epi32(keys, load_table(Key::kSalts));
    return _mm256_mul_epu32(salted, _mm256_srli_epi64(salted, 32));
  }
  // The bucket's values, zeroed where its key differs.
  TOKMILL_AVX2 static __m256i select(const Bucket& bucket, const Key& key) {
    const __m256i equal = _mm256_cmpeq_epi64(load_table(&key), load32(bucket.keys));
    return equal & _mm256_shuffle_epi32(equal, 0x4E) & load32(bucket.values);
  }

  const char* text_;
  const uint32_t* bounds_;
  __m256i buckets_, offset_mask_, role_;
  Group groups_[kLead / kGroup];
};

TOKMILL_AVX2 size_t look_up(Table table, uint64_t role, const char* text, const uint32_t* bounds,
                            size_t count, Values* found, uint16_t* slow) {
  constexpr size_t kGroup = Lookups::kGroup, kLead = Lookups::kLead;
  Lookups lookups(table, role, text, bounds);
  const size_t end = (count + kGroup - 1) / kGroup * kGroup, lead = std::min(kLead, end);
  for (size_t i = 0; i < lead; i += kGroup) lookups.begin(i);
  uint16_t* slow_end = slow;
  for (size_t i = lead; i < end; i += kGroup) {
    slow_end = lookups.finish(i - kLead, found, slow_end);
    lookups.begin(i);
  }
  for (size_t i = end - lead; i < end; i += kGroup) slow_end = lookups.finish(i, found, slow_end);
  return slow_end - slow - (end - count);  // The empty pieces that fill the last group all miss.
}

// For four characters, each in 32 bits: the shuffle that closes the gaps, and how many bytes are
// left. Bit i of the index says that character i takes over one byte, bit i + 4 over two.
struct Packing {
  uint8_t shuffle[15], size;
};
constexpr auto kPackings = [] {
  std::array<Packing, 256> packings{};
  for (size_t index = 0; index < 256; ++index) {
    for (size_t i = 0; i < 4; ++i) {
      for (size_t byte = 0; byte <= (index >> i & 1) + (index >> (i + 4) & 1); ++byte) {
        packings[index].shuffle[packings[index].size++] = static_cast<uint8_t>(4 * i + byte);
      }
    }
  }
  return packings;
}();

using Chars = int32_t __attribute__((vector_size(32)));

TOKMILL_AVX2 Chars widen(const uint8_t* at) {
  return Chars(_mm256_cvtepu8_epi32(_mm_loadu_si64(at)));
}
TOKMILL_AVX2 Chars widen(const uint16_t* at) {
  return Chars(_mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(at))));
}
TOKMILL_AVX2 Chars widen(const uint32_t* at) { return Chars(load32(at)); }

TOKMILL_AVX2 unsigned lane_bits(Chars mask) { return _mm256_movemask_ps(__m256(mask)); }

TOKMILL_AVX2 Chars is_unusual(Chars c) { return (c > 0xFFFF) | (c >> 11 == 0xD800 >> 11); }

// Eight characters below U+10000, with no branch: scripts mix too freely to predict one.
TOKMILL_AVX2 char* write_eight(Chars c, char* out) {
  const Chars over_one = c > 0x7F, over_two = c > 0x7FF;
  const Chars two = 0x80C0 | c >> 6 | (c & 0x3F) << 8;
  const Chars three = 0x8080E0 | c >> 12 | (c << 2 & 0x3F00) | (c & 0x3F) << 16;
  const auto bytes = __m256i(over_two ? three : over_one ? two : c);
  const unsigned ones = lane_bits(over_one), twos = lane_bits(over_two);
  const Packing& low = kPackings[(ones & 15) | (twos & 15) << 4];
  const Packing& high = kPackings[ones >> 4 | (twos & 0xF0)];
  const __m256i packed = _mm256_shuffle_epi8(bytes, load_halves(&low, &high));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm256_castsi256_si128(packed));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out + low.size), _mm256_extracti128_si256(packed, 1));
  return out + low.size + high.size;
}

template <class Unit, auto kFallback>
TOKMILL_AVX2 char* to_utf8(const Unit* units, size_t count, char* out) {
  for (; count >= 16 && out; count -= 16, units += 16) {
    const Chars a = widen(units), b = widen(units + 8);
    if (!lane_bits((a | b) > 0x7F)) {
      const __m256i halves =
          _mm256_permute4x64_epi64(_mm256_packus_epi32(__m256i(a), __m256i(b)), 0xD8);
      _mm_storeu_si128(
          reinterpret_cast<__m128i*>(out),
          _mm_packus_epi16(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
      out += 16;
    } else if (sizeof(Unit) == 1 || !lane_bits(is_unusual(a) | is_unusual(b))) {
      out = write_eight(b, write_eight(a, out));
    } else {
      out = (kScalar.*kFallback)(units, 16, out);
    }
  }
  return out ? (kScalar.*kFallback)(units, count, out) : nullptr;
}

constexpr BackEnd kAvx2{"avx2",
                        find_pair,
                        mark,
                        list_cuts,
                        look_up,
                        to_utf8<uint8_t, &BackEnd::from_latin1>,
                        to_utf8<uint16_t, &BackEnd::from_ucs2>,
                        to_utf8<uint32_t, &BackEnd::from_ucs4>};

}  // namespace

const BackEnd* find_vector_back_end() {
  __builtin_cpu_init();
  const bool supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                         __builtin_cpu_supports("popcnt");
  return supported ? &kAvx2 : nullptr;
}

}  // namespace tokmill::simd

#endif
