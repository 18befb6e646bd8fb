#include "engine/fast_bpe.h"

namespace tokmill {
namespace {

// In the set of joins, a token that holds only part of a character is known by the byte that it
// has next to the join.
uint32_t partial(char byte) { return utf8::kCodePoints + static_cast<uint8_t>(byte); }

}  // namespace

FastBpe::FastBpe(const Bpe& bpe, const ByteMap* byte_map)
    : bpe_(bpe),
      byte_map_(byte_map),
      byte_ids_(bpe.byte_ids()),
      covers_all_(bpe.isolates_unknown()),
      joins_((1 << kJoinBits) / 64) {
  if (byte_map) {
    covers_all_ = true;
    for (size_t byte = 0; byte < 256; ++byte) {
      byte_ids_[byte] = bpe.vocabulary().find(byte_map->alphabet()[byte]);
      const bool occurs_in_utf8 = byte < 0xC0 || (byte >= 0xC2 && byte <= 0xF4);
      if (occurs_in_utf8 && byte_ids_[byte] == kNoId) covers_all_ = false;
    }
    for (const uint32_t left : byte_ids_) {
      for (const uint32_t right : byte_ids_) {
        const bool known = left != kNoId && right != kNoId;
        byte_pairs_.push_back(known ? bpe.merges().find(left, right) : Merge{});
      }
    }
  }
  index_joins();
}

void FastBpe::index_joins() {
  if (!byte_map_) {
    return bpe_.for_each_merge([this](auto left, auto right) { add_join(left, right); });
  }
  // A character outside the alphabet reads as byte 0; its token cannot come up anyway.
  std::vector<char> byte_of(0x800);
  for (size_t byte = 0; byte < 256; ++byte) {
    byte_of[utf8::peek(byte_map_->alphabet()[byte].c_str())] = static_cast<char>(byte);
  }
  const auto unmap = [&](char32_t c) { return c < byte_of.size() ? byte_of[c] : '\0'; };
  bpe_.for_each_merge([&](std::string_view left, std::string_view right) {
    char tail[4], head[4];
    size_t tail_size = 0, head_size = 0;
    for (const char* at = left.data() + left.size(); at > left.data() && tail_size < 4;) {
      tail[3 - tail_size++] = unmap(utf8::previous(at));
      if (!utf8::is_continuation(tail[4 - tail_size])) break;
    }
    for (const char* at = right.data(); at < right.data() + right.size();) {
      head[head_size++] = unmap(utf8::next(at));
      if (head_size == utf8::width(head[0])) break;
    }
    add_join({tail + 4 - tail_size, tail_size}, {head, head_size});
  });
}

void FastBpe::add_join(std::string_view left, std::string_view right) {
  if (left.empty() || right.empty() || utf8::is_continuation(right[0])) return;
  size_t last = left.size() - 1;
  while (last > 0 && utf8::is_continuation(left[last])) --last;
  const bool whole_left = utf8::valid_width(left.substr(last)) == left.size() - last;
  const size_t index =
      join_index(whole_left ? utf8::peek(&left[last]) : partial(left.back()),
                 utf8::valid_width(right) ? utf8::peek(right.data()) : partial(right[0]));
  joins_[index / 64] |= uint64_t{1} << index % 64;
}

const char* FastBpe::fragment_end(const char* at, const char* end) const {
  for (char32_t left = utf8::next(at); at < end;) {
    const char* after = at;
    const char32_t right = utf8::next(after);
    bool joined = has_join(left, right);
    if (byte_map_ && (left | right) >= 0x80) {
      joined |= has_join(left, partial(*at)) | has_join(partial(at[-1]), right) |
                has_join(partial(at[-1]), partial(*at));
    }
    if (!joined) break;
    left = right;
    at = after;
  }
  return at;
}

template <class Add>
void FastBpe::spell(std::string_view fragment, Add&& add) const {
  const char* const end = fragment.data() + fragment.size();
  for (const char* at = fragment.data(); at < end;) {
    const char* byte = at;
    const uint32_t id = byte_map_ ? byte_ids_[uint8_t(*at++)] : bpe_.char_id(utf8::next(at));
    if (id != kNoId || !covers_all_) {
      add(id);
    } else {
      for (; byte < at; ++byte) add(byte_ids_[static_cast<uint8_t>(*byte)]);
    }
  }
}

bool FastBpe::covers(std::string_view word) const {
  bool known = true;
  if (!covers_all_) spell(word, [&](uint32_t id) { known &= id != kNoId; });
  return known;
}

uint32_t FastBpe::find_whole(std::string_view word, ModelScratch& scratch) const {
  if (!byte_map_ || !bpe_.options().ignore_merges) return bpe_.find_whole(word);
  if (scratch.spelling.size() < 2 * word.size()) scratch.spelling.resize(2 * word.size());
  char* const mapped = scratch.spelling.data();
  return bpe_.find_whole({mapped, byte_map_->write(word, mapped)});
}

// Quadratic, but with so few symbols a scan for the lowest rank beats a heap.
void FastBpe::merge_short(std::string_view fragment, Ids& out) const {
  uint32_t ids[kShortWord], made[kShortWord], order[kShortWord];
  size_t count = 0;
  spell(fragment, [&](uint32_t id) { ids[count++] = id; });
  const auto consider = [&](size_t at, Merge merge) {
    made[at] = merge.id;
    order[at] = merge.rank * kShortWord + at;
  };
  const MergeTable& merges = bpe_.merges();
  for (size_t at = 0; at + 1 < count; ++at) {
    consider(at, byte_map_ ? byte_pairs_[uint8_t(fragment[at]) << 8 | uint8_t(fragment[at + 1])]
                           : merges.find(ids[at], ids[at + 1]));
  }

  uint64_t alive = UINT64_MAX >> (64 - count);
  while (true) {
    uint32_t first = UINT32_MAX;
    for (size_t at = 0; at + 1 < count; ++at) first = std::min(first, order[at]);
    if (first / kShortWord > kIdMask) break;
    const size_t at = first % kShortWord;
    const uint64_t before = alive & ((uint64_t{1} << at) - 1);
    uint64_t after = alive & (UINT64_MAX - 1) << at;
    order[std::countr_zero(after)] = UINT32_MAX;
    alive ^= after & -after;
    after &= after - 1;
    ids[at] = made[at];
    if (before) {
      const size_t previous = std::bit_width(before) - 1;
      consider(previous, merges.find(ids[previous], ids[at]));
    }
    consider(at, after ? merges.find(ids[at], ids[std::countr_zero(after)]) : Merge{});
  }

  uint32_t* to = out.room(count);
  for (; alive; alive &= alive - 1) *to++ = ids[std::countr_zero(alive)];
  out.end_at(to);
}

void FastBpe::merge(std::string_view fragment, ModelScratch& scratch, Buffer<Token>& tokens,
                    Ids& out) const {
  if (fragment.size() <= kShortWord) return merge_short(fragment, out);
  scratch.symbols.clear();
  spell(fragment, [&](uint32_t id) { scratch.symbols.push({id, 1, 0, 0, {}}); });
  tokens.clear();
  bpe_.merge_symbols(scratch, tokens);
  for (const Token& token : tokens) out.push(token.id);
}

}  // namespace tokmill
