// The passes of Unigram training over all ways to split the words. Python runs the schedule.
#pragma once

#include <span>
#include <vector>

#include "training/unigram_seeds.h"

namespace tokmill::unigram {

// Every span and result has one entry a piece. No result depends on the number of threads.
class Lattice {
 public:
  Lattice(Corpus corpus, Pieces pieces);

  const std::vector<Piece>& pieces() const { return pieces_.all; }
  std::string_view text(const Piece& piece) const {
    return corpus_.text(piece.start, piece.length);
  }

  // How often each piece is used, on average over the splits. Probabilities sum to at most 1.
  std::vector<double> expected_counts(std::span<const double> probabilities,
                                      const Poll& poll) const;

  // The score of each piece's best split into other pieces; minus infinity for a character.
  std::vector<double> split_scores(std::span<const double> scores, const Poll& poll) const;

  // Drops the other pieces and renumbers these, in order. All characters must be among them.
  void keep(std::span<const bool> kept);

 private:
  Corpus corpus_;
  Pieces pieces_;
  std::vector<size_t> task_bounds_;  // In words.
  double unit_;                      // A count of 1 in fixed point.
};

}  // namespace tokmill::unigram
