// What the base of tokmill.Tokenizer keeps for other bindings.
#pragma once

#include "bindings/bindings.h"

namespace tokmill::bindings {

bool is_look_ups(PyObject* object);
// A pair: this thread's OneText or None, and the receipt for its results.
nb::object short_call_of(PyObject* look_ups, bool adds_special_tokens);

}  // namespace tokmill::bindings
