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
      : plan_(plan), worker_(worker), cache_(worker.cache), out_(out) {}

  void encode(const Segment& segment);
  void encode_text(const Source& source, Keep keep);

  // What run_stages() calls.
  void word(const Split& word);
  void added(const Split&, uint32_t id) { out_.push(id); }

 private:
  void encode_pieces(std::string_view text, Start start);
  void encode_piece(std::string_view piece, Start start);
  void encode_new_piece(const Cache::Place& place, std::string_view piece, Start start);
  void encode_new_word(std::string_view word);
  void encode_fragments(std::string_view word);
  void run_model(std::string_view word);

  const Plan& plan_;
  Worker& worker_;
  Cache& cache_;
  Ids& out_;
  // The piece that is being encoded, its place, and whether it has proved to be one word.
  std::string_view piece_;
  Cache::Place piece_place_{};
  bool piece_is_word_ = false;
};

}  // namespace tokmill
