// One thread's memory of what short texts encode to. Keys are compared in full, never by hash.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "base/hash.h"
#include "models/vocabulary.h"

namespace tokmill {

class Cache {
 public:
  static constexpr size_t kMostTableBytes = 16 << 20;
  static constexpr size_t kMostSpillBytes = 16 << 20;
  static constexpr size_t kLongestText = 255;
  static constexpr size_t kInlineText = 15;
  static constexpr size_t kInlineIds = 4;

  // The same bytes encode differently in each role.
  enum Role : uint64_t {
    kPiece,
    kPieceAtSplitStart,
    kPieceAtTextStart,
    kAligned,
    kAlignedAtSplitStart,
    kAlignedAtTextStart,
    kWord
  };

  // A short text is its own key: 15 bytes, then 4 bits each of size and role. A longer one has its
  // hash and size here, and its bytes in the spill.
  struct Key {
    uint64_t low, high;
    bool operator==(const Key&) const = default;
    uint64_t hash() const { return (low ^ low >> 29) * kGolden + high * kOddMixer; }
    std::string_view short_text() const {
      return {reinterpret_cast<const char*>(this), high >> kSizeShift & 15};
    }
    Key in_role(Role role) const { return {low, high | role << kRoleShift}; }
  };

  // Up to four ids, with flags in their spare top bytes; or an offset and a count in the spill.
  struct Values {
    using Lanes = uint32_t __attribute__((vector_size(16)));
    Lanes lanes;

    uint32_t operator[](size_t index) const { return lanes[index]; }
    // More than kInlineIds if the ids are not here.
    size_t count() const { return reinterpret_cast<const uint8_t*>(this)[15]; }
    // The piece is one word, which the stages leave as it is, so the slot serves both roles.
    bool is_word() const { return lanes[2] >> 24; }
    void copy_ids(uint32_t* out) const {
      const Lanes ids = lanes & kIdMask;
      std::memcpy(out, &ids, sizeof ids);
    }
  };

  struct alignas(32) Slot {
    Key key;
    Values values;
  };

  // Two slots share a cache line, so a look-up is one memory access.
  struct Bucket {
    Slot slots[2];
  };

  // Valid until the next make_room(). A text that is too long to keep has no bucket.
  struct Place {
    Key key;
    Bucket* bucket;
  };

  // The table, to be copied into registers by a loop that does many look-ups.
  struct Table {
    Bucket* buckets;
    int shift;

    Place place_of(Key key) const { return {key, buckets + (key.hash() >> shift)}; }
    // The values in the place's first role, or a count of over kInlineIds; with no branch.
    static const Values& probe(const Place& place) {
      static constexpr Values kAbsent{{0, 0, 0, UINT32_MAX}};
      const Values* found = &kAbsent;
      for (const Slot& slot : place.bucket->slots) {
        const uint64_t difference =
            (slot.key.low ^ place.key.low) | (slot.key.high ^ place.key.high);
        found =
            __builtin_expect_with_probability(difference == 0, true, 0.5) ? &slot.values : found;
      }
      return *found;
    }
  };

  // Reads 16 bytes. A text that is too long for a key gets one that matches no slot.
  static Key short_key(std::string_view text) {
    const KeyShape& shape = kKeyShapes[std::min(text.size(), kInlineText + 1)];
    return {load<uint64_t>(text.data()) & shape.low_mask,
            (load<uint64_t>(text.data() + 8) & shape.high_mask) | shape.size_bits};
  }

  Cache() { resize(kFirstTableBytes); }

  Table table() const { return table_; }
  // May read 16 bytes, however short the text.
  Place place(std::string_view text) const {
    if (text.size() <= kInlineText) return table_.place_of(short_key(text));
    return text.size() > kLongestText ? Place{} : table_.place_of({hash_bytes(text), text.size()});
  }

  const Slot* find(const Place& place, std::string_view text, Role role) const {
    if (!place.bucket) return nullptr;
    for (const Slot& slot : place.bucket->slots) {
      const bool same = slot.key == place.key.in_role(role) ||
                        (role == kWord && slot.key == place.key && slot.values.is_word());
      if (same && (text.size() <= kInlineText || spilled_text(slot, text.size()) == text)) {
        return &slot;
      }
    }
    return nullptr;
  }

  std::span<const uint32_t> spilled(const Slot& slot) const {
    return {spill_.data() + slot.values[0], slot.values[1]};
  }
  void copy_ids(const Slot& slot, Ids& out) const {
    if (slot.values.count() > kInlineIds) return out.append(spilled(slot));
    uint32_t* const to = out.room(kInlineIds);
    slot.values.copy_ids(to);
    out.end_at(to + slot.values.count());
  }

  // Values in the aligned roles are always spilled, and may use all 32 bits.
  void store(const Place& place, std::string_view text, Role role, std::span<const uint32_t> values,
             bool is_word = false);

  // Stores values that the caller has packed, with a count of at most kInlineIds in its place.
  void store_inline(const Place& place, Role role, const std::array<uint32_t, kInlineIds>& values);

  // The table starts small and grows with use, so that light users stay light.
  void make_room() {
    if (stores_ > stores_before_growth_) [[unlikely]] {
      resize(table_bytes_ * kGrowth);
    }
  }

 private:
  static constexpr size_t kFirstTableBytes = 64 << 10;
  static constexpr size_t kGrowth = 4;
  static constexpr int kSizeShift = 56, kRoleShift = 60;

  struct alignas(32) KeyShape {
    uint64_t low_mask, high_mask, size_bits;
  };
  static constexpr std::array<KeyShape, kInlineText + 2> kKeyShapes = [] {
    std::array<KeyShape, kInlineText + 2> shapes{};
    const auto mask = [](size_t bytes) { return bytes >= 8 ? ~0ull : (1ull << 8 * bytes) - 1; };
    for (uint64_t size = 1; size <= kInlineText; ++size) {
      shapes[size] = {mask(size), size > 8 ? mask(size - 8) : 0, size << kSizeShift};
    }
    shapes.back() = {0, 0, UINT64_MAX};
    return shapes;
  }();

  std::string_view spilled_text(const Slot& slot, size_t size) const {
    return {reinterpret_cast<const char*>(spill_.data() + slot.values[0] + slot.values[1]), size};
  }
  void insert(Bucket& bucket, Key key, Values values, bool replaces_newer);
  void resize(size_t bytes);

  Pages pages_;
  Table table_{};
  size_t table_bytes_ = 0;
  size_t stores_ = 0, stores_before_growth_ = 0;
  Buffer<uint32_t> spill_;
};

}  // namespace tokmill
