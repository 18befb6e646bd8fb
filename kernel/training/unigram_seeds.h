// The candidates of Unigram training: the substrings at which the words' suffixes branch or end.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/thread_pool.h"

namespace tokmill::unigram {

// Distinct words end to end. A position is the index of a character in them.
class Corpus {
 public:
  // Longer words are cut, which bounds each task's time and scratch and loses few occurrences.
  static constexpr uint32_t kLongestWord = 4096;

  Corpus(std::string_view text, std::span<const int64_t> bounds, std::span<const int64_t> counts);

  size_t word_count() const { return counts_.size(); }
  uint32_t start(size_t word) const { return starts_[word]; }
  uint32_t end(size_t word) const { return starts_[word + 1]; }
  uint64_t count(size_t word) const { return counts_[word]; }
  uint32_t size() const { return starts_.back(); }
  std::string_view text(uint32_t start, uint32_t length) const {
    return {text_.data() + offsets_[start], offsets_[start + length] - offsets_[start]};
  }

 private:
  std::string text_;
  std::vector<uint32_t> offsets_;
  std::vector<uint32_t> starts_;
  std::vector<uint64_t> counts_;
};

struct Piece {
  uint32_t start;  // Of one occurrence.
  uint32_t length;
  uint32_t prefix;  // The longest other piece that starts this one; kNoId for a character.
};

// The pieces that match at a position are `longest[position]` and its chain of prefixes. So this
// holds the lattice of every word in four bytes a character, and nothing is ever looked up.
struct Pieces {
  std::vector<Piece> all;
  std::vector<uint32_t> longest;
};

struct Seeds {
  Pieces pieces;
  std::vector<double> occurrences;
};

Seeds find_seeds(const Corpus& corpus, uint32_t max_length, const Poll& poll);

}  // namespace tokmill::unigram
