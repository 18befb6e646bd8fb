// Python strings and buffers, read in place.
#pragma once

#include <vector>

#include "bindings/bindings.h"
#include "engine/source.h"

namespace tokmill::bindings {

// Valid while the str lives.
Source source_of(nb::handle text);

struct Texts {
  std::vector<Source> sources;
  nb::object owner;

  size_t total_size() const {
    size_t size = 0;
    for (const Source& source : sources) size += source.size;
    return size;
  }
};

}  // namespace tokmill::bindings
