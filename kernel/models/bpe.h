// Byte-pair encoding: merge the neighbours of lowest rank, leftmost first, until none can merge.
#pragma once

#include <optional>

#include "base/char_table.h"
#include "models/merge_table.h"

namespace tokmill {

class Bpe final : public Model {
 public:
  struct Options {
    double dropout;
    std::optional<std::string> unknown;
    std::string prefix, suffix;
    bool fuse_unknown, byte_fallback, ignore_merges;
  };

  // `merges` holds the halves of every merge in rank order, with 0xFF between them.
  Bpe(Vocabulary vocabulary, std::string_view merges, Options options);
  void tokenize(std::string_view word, ModelScratch& scratch, Buffer<Token>& out) const override;
  bool samples() const override { return options_.dropout > 0; }

  // The id of a word that ignore_merges takes whole, or kNoId.
  uint32_t find_whole(std::string_view word) const {
    return options_.ignore_merges && !samples() ? vocabulary_.find(word) : kNoId;
  }
  // tokenize() without that shortcut.
  void merge_word(std::string_view word, ModelScratch& scratch, Buffer<Token>& out) const;
  // Merges scratch.symbols, whose ids and sizes are set, in O(n log n).
  void merge_symbols(ModelScratch& scratch, Buffer<Token>& out) const;

  const Options& options() const { return options_; }
  const MergeTable& merges() const { return merges_; }
  const std::array<uint32_t, 256>& byte_ids() const { return byte_ids_; }
  uint32_t char_id(char32_t c) const { return char_ids_[c]; }

  // Whether a token's string says which characters it covers, as proofs about merges assume.
  bool is_literal() const {
    return options_.prefix.empty() && options_.suffix.empty() && !samples() &&
           !vocabulary_.shares_ids();
  }
  // Whether every character outside the vocabulary becomes byte tokens that never merge.
  bool isolates_unknown() const { return isolates_unknown_; }

  // Calls visit(left, right) with the strings of each merge.
  template <class Visit>
  void for_each_merge(Visit&& visit) const {
    for (std::string_view rest = merge_text_; !rest.empty();) {
      const std::string_view left = take_half(rest);
      visit(left, take_half(rest));
    }
  }

 private:
  static std::string_view take_half(std::string_view& rest) {
    const std::string_view half = rest.substr(0, rest.find('\xFF'));
    rest.remove_prefix(std::min(rest.size(), half.size() + 1));
    return half;
  }

  void index_merges();
  void spell(std::string_view word, ModelScratch& scratch) const;

  Options options_;
  std::string merge_text_;
  MergeTable merges_;
  CharTable<uint32_t> char_ids_;
  std::array<uint32_t, 256> byte_ids_;
  uint32_t unknown_id_;
  bool isolates_unknown_;
};

}  // namespace tokmill
