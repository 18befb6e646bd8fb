// Conversions between Python's objects and the kernel's.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "base/buffer.h"
#include "base/char_table.h"
#include "base/thread_pool.h"
#include "bindings/gil.h"

namespace tokmill::bindings {

using RunLists = std::pair<std::vector<uint32_t>, std::vector<uint32_t>>;

inline Runs to_runs(RunLists lists) { return {std::move(lists.first), std::move(lists.second)}; }

inline std::string_view to_view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

// A NumPy array that takes over the buffer. A value that holds several Items makes a row.
template <class Item, class T>
nb::object share_as_array(Buffer<T>&& buffer, void (*dispose)(void* buffer) noexcept) {
  const size_t shape[] = {buffer.size(), sizeof(T) / sizeof(Item)};
  auto* const owned = new Buffer<T>(std::move(buffer));
  const nb::capsule owner(owned, dispose);
  return nb::cast(nb::ndarray<nb::numpy, Item>(owned->data(), shape[1] > 1 ? 2 : 1, shape, owner));
}

template <class Item, class T>
nb::object to_array(Buffer<T>&& buffer) {
  buffer.shrink();
  return share_as_array<Item>(std::move(buffer),
                              [](void* owned) noexcept { delete static_cast<Buffer<T>*>(owned); });
}

// Lets Python's signal handlers run a few times a second, so that Ctrl-C stops long work.
Poll poll_signals();

}  // namespace tokmill::bindings
