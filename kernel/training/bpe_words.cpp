#include "training/bpe_words.h"

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "base/errors.h"
#include "base/platform.h"
#include "base/utf8.h"
#include "simd/validity.h"

namespace tokmill::bpe_training {
namespace {

template <class Item>
void check_shape(const Counted<Item>& words) {
  require(words.bounds.size() == words.counts.size() + 1 && words.bounds.front() == 0 &&
              std::ranges::is_sorted(words.bounds) &&
              static_cast<size_t>(words.bounds.back()) == words.items.size(),
          "table of words");
  int64_t total = 0;
  for (size_t i = 0; i < words.counts.size(); ++i) {
    require(words.counts[i] >= 0, "table of words");
    int64_t symbols;
    if (platform::multiply_overflows(words.counts[i], words.word(i).size(), symbols) ||
        platform::add_overflows(total, symbols, total)) {
      throw InputError("the words' counts add up to more than 64 bits hold; scale them down");
    }
  }
}

void check_text(const Counted<char>& words) {
  check_shape(words);
  const std::string_view text(words.items.data(), words.items.size());
  const auto splits_character = [&](size_t at) {
    return at < text.size() && utf8::is_continuation(text[at]);
  };
  require(simd::Validity(text, true).find_invalid(text) == text.npos &&
              std::ranges::none_of(words.bounds, splits_character),
          "table of words");
}

// Calls visit(character, place, where it starts).
template <class Visit>
void for_each_character(std::span<const char> word, Pacer& pacer, Visit visit) {
  const char* const end = word.data() + word.size();
  for (const char* at = word.data(); at < end;) {
    const char* const start = at;
    const char32_t c = utf8::next(at);
    visit(c, (start != word.data()) + 2 * (at == end), start);
  }
  pacer.tick(word.size());
}

// A value for each code point, in pages that are made on first use.
template <class T>
class SparseChars {
 public:
  explicit SparseChars(T blank) : blank_(blank), pages_(utf8::kCodePoints / kPage) {}

  T& operator[](char32_t c) {
    auto& page = pages_[c / kPage];
    if (page.empty()) [[unlikely]]
      page.assign(kPage, blank_);
    return page[c % kPage];
  }

  template <class Visit>
  void for_each_stored(Visit visit) const {
    for (size_t page = 0; page < pages_.size(); ++page) {
      for (size_t i = 0; i < pages_[page].size(); ++i) visit(page * kPage + i, pages_[page][i]);
    }
  }

 private:
  static constexpr size_t kPage = 256;
  T blank_;
  std::vector<std::vector<T>> pages_;
};

}  // namespace

std::map<uint32_t, CharacterUse> survey_characters(const Counted<char>& words, const Poll& poll) {
  check_text(words);
  Pacer pacer(poll);
  SparseChars<CharacterUse> uses({});
  for (size_t i = 0; i < words.counts.size(); ++i) {
    for_each_character(words.word(i), pacer, [&](char32_t c, int place, const char* start) {
      CharacterUse& use = uses[c];
      use.count += words.counts[i];
      if (use.first_seen[place] < 0) use.first_seen[place] = start - words.items.data();
    });
  }
  std::map<uint32_t, CharacterUse> seen;
  uses.for_each_stored([&](uint32_t c, const CharacterUse& use) {
    if (std::ranges::max(use.first_seen) >= 0) seen.emplace(c, use);
  });
  return seen;
}

template <class Item, class Size, class Spell>
void Words::lay_out(const Counted<Item>& words, Size size, Spell spell, Pacer& pacer) {
  struct Room {
    size_t cells = 0;
    uint32_t next = 0;
    uint32_t group = 0;
  };
  std::unordered_map<int64_t, Room> rooms;
  std::array<Room*, 256> usual{};  // Most words are rare.
  const auto room_of = [&](int64_t count) -> Room& {
    if (count >= std::ssize(usual)) return rooms[count];
    return *(usual[count] ? usual[count] : usual[count] = &rooms[count]);
  };
  for (size_t i = 0; i < words.counts.size(); ++i) {
    room_of(words.counts[i]).cells += size(words.word(i)) + 1;
    pacer.tick();
  }
  for (const auto& [count, room] : rooms) groups_.push_back({count, 0, 0});
  std::ranges::sort(groups_, std::greater(), &Group::count);

  size_t end = 1;
  for (uint32_t group = 0; group < groups_.size(); ++group) {
    Room& room = rooms[groups_[group].count];
    room.next = end;
    room.group = group;
    end += room.cells;
    if (end >= kEdge) {
      throw InputError(
          "the distinct words have over 2 billion characters in all, too many to learn BPE from; "
          "use a pre-tokenizer that makes shorter words, or cap the number of distinct words");
    }
    groups_[group].end = end;
    first_group_.resize(((end - 1) >> kBlockBits) + 1, group);
  }

  // One more, so that after() can be asked of the last edge. Merges read the cells at random.
  prefer_huge_pages(cells_.room(end + 1), (end + 1) * sizeof(uint32_t));
  cells_.repeat(kEdge, end + 1);
  for (size_t i = 0; i < words.counts.size(); ++i) {
    Room& room = room_of(words.counts[i]);
    groups_[room.group].possible_tokens += spell(words.word(i), &cells_[room.next]);
    room.next += size(words.word(i)) + 1;
  }
}

Words::Words(const Counted<char>& words, const Alphabet& alphabet, Omit omit, uint64_t length_limit,
             const Poll& poll) {
  check_text(words);
  Pacer pacer(poll);
  SparseChars<ByPlace<uint32_t>> ids({kEdge, kEdge, kEdge, kEdge});
  for (const auto& [c, by_place] : alphabet) {
    require(c < utf8::kCodePoints, "alphabet");
    ids[c] = by_place;
  }
  const auto size = [](std::span<const char> word) {
    return utf8::count_chars({word.data(), word.size()});
  };
  const auto spell = [&](std::span<const char> word, uint32_t* cells) {
    size_t length = 0;
    bool is_whole = true;
    for_each_character(word, pacer, [&](char32_t c, int place, const char*) {
      const uint32_t id = ids[c][place];
      if (id == kEdge) {
        is_whole = false;
      } else {
        cells[length++] = id;
      }
    });
    if (!is_whole && omit == Omit::kWord) std::fill_n(cells, length, kEdge);
    return is_whole && length > 1 && length < length_limit;
  };
  lay_out(words, size, spell, pacer);
}

Words::Words(const Counted<uint32_t>& words, size_t id_count, const Poll& poll) {
  check_shape(words);
  Pacer pacer(poll);
  const auto spell = [&](std::span<const uint32_t> word, uint32_t* cells) {
    for (const uint32_t id : word) *cells++ = id < id_count ? id : kEdge;
    pacer.tick(word.size());
    return false;
  };
  lay_out(words, [](std::span<const uint32_t> word) { return word.size(); }, spell, pacer);
}

int64_t Words::first_length() const {
  int64_t length = 0;
  for_each_stretch([&](uint32_t at, uint32_t end, int64_t weight) {
    length += weight * (end - at - std::count(&cells_[at], &cells_[end], kEdge));
  });
  return length;
}

int64_t Words::least_count_of_first(uint64_t merges) const {
  uint64_t tokens = 0;
  for (const Group& group : groups_) {
    if ((tokens += group.possible_tokens) >= merges) return group.count;
  }
  return 0;
}

}  // namespace tokmill::bpe_training
