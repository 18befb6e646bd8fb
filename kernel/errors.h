// Errors that the bindings turn into the classes of the same name in tokmill.errors.
#pragma once

#include <stdexcept>

namespace tokmill {

// A table or an option that cannot work.
struct ConfigError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A text that cannot be encoded.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace tokmill
