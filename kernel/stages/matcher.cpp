#include "stages/matcher.h"

#include <bit>

namespace tokmill {

Automaton::Automaton(const Runs& classes, size_t class_count, std::vector<uint16_t> backward,
                     const std::vector<uint16_t>& forward)
    : classes_(classes, class_count), class_bits_(std::bit_width(class_count - 1)) {
  const size_t backward_count = backward.size() / class_count;
  require(backward_count > 0 && backward_count < UINT16_MAX && backward.size() % class_count == 0 &&
              std::ranges::max(backward) < backward_count,
          "backward table");
  const size_t forward_count = forward.size() / backward_count;
  const size_t row = backward_count + 1;
  require(forward_count > 0 && forward.size() % backward_count == 0 &&
              size_t{std::ranges::max(forward)} >> kEventBits < forward_count &&
              forward_count * row < 1 << 24,
          "forward table");

  backward_.resize(backward_count << class_bits_);
  for (size_t state = 0; state < backward_count; ++state) {
    std::copy_n(&backward[state * class_count], class_count, &backward_[state << class_bits_]);
  }
  inside_char_ = static_cast<uint16_t>(backward_count);
  for (size_t state = 0; state < forward_count; ++state) {
    for (const uint16_t entry :
         std::span(forward).subspan(state * backward_count, backward_count)) {
      forward_.push_back((entry >> kEventBits) * row << 8 | (entry & ((1 << kEventBits) - 1)));
    }
    forward_.push_back(state * row << 8);
  }
}

void Automaton::find(std::string_view text, StageScratch& scratch) const {
  const auto size = static_cast<uint32_t>(text.size());
  uint16_t* states = scratch.states.room(size + 1);
  size_t ahead = states[size] = 0;
  constexpr uint32_t kBetweenChecks = 1 << 18;
  for (uint32_t i = size; i > 0;) {
    if (i < size) check_stop();
    for (const uint32_t stop = i - std::min(i, kBetweenChecks); i > stop;) {
      --i;
      uint8_t char_class;
      if (utf8::is_ascii(text[i])) {
        char_class = classes_.ascii(text[i]);
      } else {
        while (utf8::is_continuation(text[i])) states[i--] = inside_char_;
        char_class = classes_[utf8::peek(&text[i])];
      }
      ahead = states[i] = backward_[ahead << class_bits_ | char_class];
    }
  }

  // Each position writes a match and keeps it only if it is one: words end unpredictably, and a
  // branch would cost more. Room is made a stretch at a time, as few positions end a match.
  constexpr uint32_t kStretch = 1024;
  scratch.matches.clear();
  uint32_t entry = 0, begin = 0;
  for (uint32_t i = 0; i <= size;) {
    const uint32_t stop = std::min(size + 1, i + kStretch);
    Range* match = scratch.matches.room(stop - i);
    for (; i < stop; ++i) {
      entry = forward_[(entry >> 8) + states[i]];
      *match = {entry & kEmptyMatch ? i : begin, i};
      match += (entry & (kMatchEnds | kEmptyMatch)) != 0;
      begin = entry & kMatchStarts ? i : begin;
    }
    scratch.matches.end_at(match);
    if (i % kBetweenChecks == 0) check_stop();
  }
}

}  // namespace tokmill
