// From text to ids alone.
#pragma once

#include "engine/segments.h"

namespace tokmill {

// Keeps only the first or the last `count` tokens of a text.
struct Keep {
  size_t count = SIZE_MAX;
  bool from_end = false;

  // How much of a text to read at first. Few tokens are longer than this allows for.
  size_t reach() const { return count > SIZE_MAX / 8 ? SIZE_MAX : 5 * count + 64; }
};

class IdEncoder {
 public:
  IdEncoder(const Plan& plan, Worker& worker, Ids& out)
      : plan_(plan), worker_(worker), cache_(worker.cache), misses_(worker.misses), out_(out) {}

  void encode(const Segment& segment);
  void encode_text(const Source& source, Keep keep);

 private:
  void encode_uncut(std::string_view text, Start start);
  void encode_pieces(std::string_view text, Start start);
  void encode_piece(std::string_view piece, Start start);
  void encode_misses();
  void fill_gaps(const Buffer<size_t>& bounds);

  const Plan& plan_;
  Worker& worker_;
  Cache& cache_;
  Misses& misses_;
  Ids& out_;
};

}  // namespace tokmill
