#include "engine/cache.h"

namespace tokmill {

void Cache::store(const Place& place, std::string_view text, Role role,
                  std::span<const uint32_t> values, bool is_word) {
  // Normalizers can multiply a text's length.
  constexpr size_t kMostValues = 4 * kLongestText;
  if (!place.bucket || values.size() > kMostValues) return;

  Values::Lanes lanes;
  const bool is_long = text.size() > kInlineText;
  const bool aligned = role >= kAligned && role <= kAlignedAtTextStart;
  if (values.size() <= kInlineIds && !is_long && !aligned) {
    const auto count = static_cast<uint32_t>(values.size());
    const auto id = [&](size_t i) { return values[std::min<size_t>(i, count - 1)]; };
    lanes = count ? Values::Lanes{id(0), id(1), id(2), id(3) | count << 24} : Values::Lanes{};
  } else {
    const size_t text_words = is_long ? (text.size() + 3) / 4 : 0;
    if ((spill_.size() + values.size() + text_words) * sizeof(uint32_t) > kMostSpillBytes) {
      std::memset(static_cast<void*>(table_.buckets), 0, table_bytes_);
      spill_.clear();
    }
    lanes = Values::Lanes{uint32_t(spill_.size()), uint32_t(values.size()), 0, UINT32_MAX};
    spill_.append(values);
    if (is_long) std::memcpy(spill_.room(text_words), text.data(), text.size());
    spill_.resize(spill_.size() + text_words);
  }
  lanes |= Values::Lanes{0, 0, uint32_t{is_word} << 24, 0};

  // A piece that is a word takes the place of that word's entry.
  insert(*place.bucket, place.key.in_role(role), {lanes},
         is_word && place.bucket->slots[0].key == place.key.in_role(kWord));
}

void Cache::store_inline(const Place& place, Role role,
                         const std::array<uint32_t, kInlineIds>& values) {
  insert(*place.bucket, place.key.in_role(role),
         {Values::Lanes{values[0], values[1], values[2], values[3]}}, false);
}

void Cache::insert(Bucket& bucket, Key key, Values values, bool replaces_newer) {
  if (!replaces_newer) bucket.slots[1] = bucket.slots[0];
  bucket.slots[0].key = key;
  bucket.slots[0].values = values;
  ++stores_;
}

void Cache::resize(size_t bytes) {
  Pages pages(bytes);
  const Table table{pages.as<Bucket>(), std::countl_zero(bytes / sizeof(Bucket)) + 1};
  for (const Bucket& bucket : std::span(table_.buckets, table_bytes_ / sizeof(Bucket))) {
    for (const Slot& slot : {bucket.slots[1], bucket.slots[0]}) {
      if (slot.key.high == 0) continue;
      const Key roleless{slot.key.low, slot.key.high & ((uint64_t{1} << kRoleShift) - 1)};
      Slot* const slots = table.place_of(roleless).bucket->slots;
      slots[1] = slots[0];
      slots[0] = slot;
    }
  }
  pages_ = std::move(pages);
  table_ = table;
  table_bytes_ = bytes;
  stores_before_growth_ = bytes < kMostTableBytes ? bytes / sizeof(Slot) / 4 : SIZE_MAX;
}

}  // namespace tokmill
