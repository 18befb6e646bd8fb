// The layout of the piece cache, which the back ends read.
#pragma once

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/ids.h"

namespace tokmill::simd {

// Up to 15 bytes of text, zero-padded; then 4 bits of size and 4 that say what the text is.
struct alignas(16) Key {
  static constexpr size_t kLongestText = 15;
  static constexpr int kSizeShift = 56, kRoleShift = 60;
  static constexpr uint32_t kSalts[4] = {0x9E3779B9, 0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F};

  uint64_t low, high;

  // Reads 16 bytes. A text that is too long gets a key that is never stored.
  static Key of(std::string_view text);

  bool operator==(const Key&) const = default;
  Key in_role(uint64_t role) const { return {low, high | role << kRoleShift}; }
  std::string_view text() const {
    return {reinterpret_cast<const char*>(this), high >> kSizeShift & 15};
  }

  // Of 32-bit products, so that vectors can do the same. Its bits from 6 to 31 are mixed.
  uint64_t hash() const {
    const auto product = [](uint64_t half, const uint32_t* salts) {
      return uint64_t{uint32_t(half) + salts[0]} * (uint32_t(half >> 32) + salts[1]);
    };
    const uint64_t sum = product(low, kSalts) + product(high, kSalts + 2);
    return sum ^ sum >> 24;
  }
};

// For each size, what to keep of 16 bytes whose last has been set to 0xFF.
inline constexpr std::array<Key, Key::kLongestText + 2> kKeyMasks = [] {
  std::array<Key, Key::kLongestText + 2> masks{};
  const auto keep = [](size_t bytes) { return bytes >= 8 ? ~0ull : (1ull << 8 * bytes) - 1; };
  for (uint64_t size = 1; size <= Key::kLongestText; ++size) {
    masks[size] = {keep(size), (size > 8 ? keep(size - 8) : 0) | size << Key::kSizeShift};
  }
  masks.front() = masks.back() = {0, uint64_t{0xFF} << Key::kSizeShift};
  return masks;
}();

inline Key Key::of(std::string_view text) {
  const Key& mask = kKeyMasks[std::min(text.size(), kLongestText + 1)];
  return {load<uint64_t>(text.data()) & mask.low,
          (load<uint64_t>(text.data() + 8) | uint64_t{0xFF} << kSizeShift) & mask.high};
}

// Up to four ids, with flags in their spare top bytes. All zero stands for a miss.
struct Values {
  static constexpr size_t kMostIds = 4;
  using Lanes = uint32_t __attribute__((vector_size(16)));

  Lanes lanes;

  // The last byte has its top bit set only if the ids are here, and then holds their count.
  static constexpr uint32_t count_bits(size_t count) {
    return static_cast<uint32_t>(0x80 | count) << 24;
  }
  // Of at most kMostIds ids.
  static Values of(std::span<const uint32_t> ids) {
    if (ids.empty()) return {Lanes{0, 0, 0, count_bits(0)}};
    const auto id = [&](size_t i) { return ids[std::min(i, ids.size() - 1)]; };
    return {Lanes{id(0), id(1), id(2), id(3) | count_bits(ids.size())}};
  }
  // Of ids that stand elsewhere.
  static Values at(size_t offset, size_t count) {
    return {Lanes{uint32_t(offset), uint32_t(count), 0, INT32_MAX}};
  }

  // More than kMostIds if the ids are not here.
  size_t count() const { return reinterpret_cast<const uint8_t*>(this)[15] ^ 0x80; }
  uint32_t operator[](size_t index) const { return lanes[index]; }
  void copy_ids(uint32_t* out) const {
    const Lanes ids = lanes & kIdMask;
    std::memcpy(out, &ids, sizeof ids);
  }
};

// Two entries share a cache line, so a look-up is one memory access.
struct alignas(64) Bucket {
  Key keys[2];
  Values values[2];
};

struct Table {
  Bucket* buckets;
  uint64_t offset_mask;  // The table's size in bytes, less that of a bucket.

  Bucket* bucket_of(Key key) const { return buckets + (key.hash() & offset_mask) / sizeof(Bucket); }
};

}  // namespace tokmill::simd
