// BPE for ids alone. It reads bytes in place of the characters that a byte map would make of them,
// and divides long words into fragments that no merge can join.
#pragma once

#include "models/bpe.h"
#include "stages/editors.h"

namespace tokmill {

class FastBpe {
 public:
  // `bpe` is literal. `byte_map`, if not null, is the stage before it, which this takes over.
  FastBpe(const Bpe& bpe, const ByteMap* byte_map);

  // False if the word has a character that is dropped or unknown; the model itself handles those.
  bool covers(std::string_view word) const;
  uint32_t find_whole(std::string_view word, ModelScratch& scratch) const;
  const char* fragment_end(const char* at, const char* end) const;
  void merge(std::string_view fragment, ModelScratch& scratch, Buffer<Token>& tokens,
             Ids& out) const;

 private:
  static constexpr size_t kShortWord = 64;
  static constexpr int kJoinBits = 20;

  // Calls add(id) for each symbol that the fragment starts as.
  template <class Add>
  void spell(std::string_view fragment, Add&& add) const;
  void merge_short(std::string_view fragment, Ids& out) const;

  void index_joins();
  void add_join(std::string_view left, std::string_view right);
  static size_t join_index(uint32_t left, uint32_t right) {
    return (uint64_t{left} << 32 | right) * kGolden >> (64 - kJoinBits);
  }
  bool has_join(uint32_t left, uint32_t right) const {
    return joins_[join_index(left, right) / 64] >> join_index(left, right) % 64 & 1;
  }

  const Bpe& bpe_;
  const ByteMap* byte_map_;
  std::array<uint32_t, 256> byte_ids_;
  bool covers_all_;
  std::vector<Merge> byte_pairs_;
  // A hashed set of the pairs of characters that some merge joins. A collision only loses a cut.
  std::vector<uint64_t> joins_;
};

}  // namespace tokmill
