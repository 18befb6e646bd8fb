#include "engine/word_encoder.h"

#include "engine/plan.h"

namespace tokmill {
namespace {

using enum WordQueue::Kind;

// Enough to hide the waits, and few enough for the queue to stay in the first-level cache.
constexpr size_t kQueuedBytes = 1024;

}  // namespace

WordEncoder::WordEncoder(const Plan& plan, Worker& worker, Ids& out)
    : plan_(plan), worker_(worker), queue_(worker.words), out_(out) {
  clear();
  queue_.marks.clear();
}

void WordEncoder::clear() {
  queue_.entries.clear();
  queue_.text.clear();
  queue_.ids.clear();
  queue_.merger.clear();
}

Cache::Place WordEncoder::place_of(std::string_view word) const {
  if (!plan_.cached) return {};
  const Cache::Place place = worker_.cache.place(word);
  __builtin_prefetch(place.bucket);
  return place;
}

void WordEncoder::add(std::string_view word, const Cache::Place& place, bool is_stored) {
  const auto begin = static_cast<uint32_t>(queue_.text.size());
  queue_.text.append(word.data(), word.size());
  queue_.entries.push({place, {begin, uint32_t(begin + word.size())}, {}, kUnseen, is_stored});
  if (queue_.text.size() >= kQueuedBytes) flush();
}

void WordEncoder::add_id(uint32_t id) {
  const auto begin = static_cast<uint32_t>(queue_.ids.size());
  queue_.ids.push(id);
  queue_.entries.push({{}, {}, {begin, begin + 1}, kKnown, false});
  if (queue_.entries.size() >= kQueuedBytes) flush();
}

void WordEncoder::begin(WordQueue::Entry& entry) {
  const std::string_view word = text_of(entry);
  const FastBpe* const bpe = plan_.fast_bpe.get();
  const auto first = static_cast<uint32_t>(queue_.ids.size());
  entry.kind = kModelled;
  if (const auto* slot = worker_.cache.find(entry.place, word, Cache::kWord)) {
    worker_.cache.copy_ids(*slot, queue_.ids);
    entry.kind = kKnown;
  } else if (!bpe || !bpe->covers(word)) {
    run_model(word);
  } else if (const uint32_t id = bpe->find_whole(word); id != kNoId) {
    queue_.ids.push(id);
  } else {
    entry.kind = kMerged;
    entry.result.begin = static_cast<uint32_t>(queue_.merger.size());
    queue_.merger.add(*bpe, word, worker_.model);
    entry.result.end = static_cast<uint32_t>(queue_.merger.size());
    return;
  }
  entry.result = {first, static_cast<uint32_t>(queue_.ids.size())};
}

void WordEncoder::run_model(std::string_view word) {
  worker_.tokens.clear();
  plan_.model->tokenize(plan_.finish_word({word}, worker_).text, worker_.model, worker_.tokens);
  for (const Token& token : worker_.tokens) queue_.ids.push(token.id);
}

void WordEncoder::flush() {
  for (WordQueue::Entry& entry : queue_.entries) {
    if (entry.kind == kUnseen) begin(entry);
  }
  if (queue_.merger.size() > 0) queue_.merger.run(*plan_.fast_bpe);
  for (const WordQueue::Entry& entry : queue_.entries) {
    const size_t first = out_.size();
    const auto [begin, end] = entry.result;
    if (entry.kind == kMark) {
      queue_.marks.push(first);
    } else if (entry.kind == kMerged) {
      for (size_t i = begin; i < end; ++i) queue_.merger.copy_ids(*plan_.fast_bpe, i, out_);
    } else {
      out_.append(queue_.ids.data() + begin, end - begin);
    }
    if (entry.is_stored && entry.kind != kKnown) {
      worker_.cache.store(entry.place, text_of(entry), Cache::kWord, out_.from(first));
    }
  }
  clear();
}

}  // namespace tokmill
