#include "base/trie.h"

#include <algorithm>

namespace tokmill {
namespace {

constexpr size_t kFanOut = 256;
// Gaps further back than this are given up, which keeps building linear.
constexpr size_t kSearchWindow = 1024;

}  // namespace

uint32_t Trie::find_room(const std::vector<uint8_t>& bytes, size_t& search_from) {
  if (nodes_.size() > kSearchWindow) {
    search_from = std::max(search_from, nodes_.size() - kSearchWindow);
  }
  const auto is_free = [&](size_t at) { return at >= nodes_.size() || nodes_[at].parent == kNoId; };
  while (!is_free(search_from)) ++search_from;
  size_t base = search_from - bytes[0];
  while (!std::ranges::all_of(bytes, [&](uint8_t byte) { return is_free(base + byte); })) ++base;
  nodes_.resize(std::max(nodes_.size(), base + kFanOut));
  return static_cast<uint32_t>(base);
}

Trie::Trie(std::vector<Entry> entries) : nodes_(kFanOut) {
  std::ranges::stable_sort(entries, {}, &Entry::first);

  // The entries from `first` to `last` share `depth` bytes, which lead to `node`.
  struct Branch {
    uint32_t node;
    size_t first, last, depth;
  };
  std::vector<Branch> pending{{kRoot, 0, entries.size(), 0}};
  std::vector<uint8_t> bytes;
  size_t search_from = kFanOut;
  while (!pending.empty()) {
    auto [node, first, last, depth] = pending.back();
    pending.pop_back();
    for (; first < last && entries[first].first.size() == depth; ++first) {
      nodes_[node].value = entries[first].second;
    }
    bytes.clear();
    for (size_t i = first; i < last; ++i) {
      const uint8_t byte = entries[i].first[depth];
      if (bytes.empty() || bytes.back() != byte) {
        bytes.push_back(byte);
        pending.push_back({byte, i, i, depth + 1});
      }
      ++pending.back().last;
    }
    if (bytes.empty()) continue;
    const uint32_t base = find_room(bytes, search_from);
    nodes_[node].children = base;
    for (auto child = pending.end() - bytes.size(); child != pending.end(); ++child) {
      child->node += base;
      nodes_[child->node].parent = node;
    }
  }
  nodes_.shrink_to_fit();
}

}  // namespace tokmill
