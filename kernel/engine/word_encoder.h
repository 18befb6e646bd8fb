// From words to ids. Words wait in a queue, so that their trips to memory and their merges overlap.
#pragma once

#include "engine/cache.h"
#include "models/merger.h"
#include "stages/stage.h"

namespace tokmill {

class Plan;
struct Worker;

// A worker's memory for a WordEncoder.
struct WordQueue {
  enum class Kind : uint8_t { kUnseen, kKnown, kModelled, kMerged, kMark };

  struct Entry {
    Cache::Place place;  // No bucket if the word is not for the cache.
    Range text;          // In `text`.
    Range result;        // In `ids`; of a merged word, its fragments.
    Kind kind;
    bool is_stored;  // False if the caller stores it, as a piece.
  };

  Buffer<Entry> entries;
  Buffer<char> text;
  Ids ids;
  Buffer<size_t> marks;
  Merger merger;
};

class WordEncoder {
 public:
  // The cache must not grow until flush() has returned.
  WordEncoder(const Plan& plan, Worker& worker, Ids& out);

  void add_word(std::string_view word) { add(word, place_of(word), true); }
  // A word that is a whole piece, whose place is known.
  void add_piece(std::string_view word, const Cache::Place& place) { add(word, place, false); }
  void add_id(uint32_t id);
  // Notes in marks() the size of the output at this point.
  void add_mark() { queue_.entries.push({{}, {}, {}, WordQueue::Kind::kMark, false}); }
  void flush();

  bool idle() const { return queue_.entries.empty(); }
  const Buffer<size_t>& marks() const { return queue_.marks; }

 private:
  Cache::Place place_of(std::string_view word) const;
  void add(std::string_view word, const Cache::Place& place, bool is_stored);
  void begin(WordQueue::Entry& entry);
  void run_model(std::string_view word);
  std::string_view text_of(const WordQueue::Entry& entry) const {
    return {queue_.text.data() + entry.text.begin, entry.text.end - entry.text.begin};
  }
  void clear();

  const Plan& plan_;
  Worker& worker_;
  WordQueue& queue_;
  Ids& out_;
};

}  // namespace tokmill
