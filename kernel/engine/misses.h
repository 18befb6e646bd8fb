// The pieces that the cache lacked. They are encoded together, and their ids put into place after.
#pragma once

#include "engine/cache.h"

namespace tokmill {

// Where a piece stands. Prefixes and stripping act only at the start of a split or of the text.
enum class Start : uint8_t { kAfterCut, kSplit, kText };

struct Misses {
  static constexpr size_t kBatch = 96;

  struct Piece {
    std::string_view text;
    Cache::Place place;
    Start start;
    bool is_word;
  };
  // The ids of pieces[piece] belong before the id at `position` in the output.
  struct Gap {
    size_t position, piece;
  };

  Buffer<Piece> pieces;
  Buffer<Gap> gaps;
  Ids ids;
  // By hash, the index of a piece that may be the same: a new word tends to come again soon.
  uint16_t recent[512] = {};
};

}  // namespace tokmill
