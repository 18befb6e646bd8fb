// The base of tokmill.Tokenizer: its look-ups in the vocabulary. Servers make them for each token,
// and one Python call would cost more than the look-up. The tables are Python's own dicts.
// Nothing changes those once they are made, so their items can be borrowed. What `encode` needs for
// one text is kept in the same way.
#include "bindings/look_ups.h"

#include <atomic>
#include <utility>

#include "base/platform.h"
#include "bindings/edits.h"
#include "bindings/methods.h"

namespace tokmill::bindings {
namespace {

enum Kind { kIds, kTokens, kSizes, kInserted, kAdded, kEnclosed, kBare, kKinds };

struct Method {
  const char* name;
  const char* parameter;
  PyTypeObject* plain_type;  // Keys of any other type go to `_checked_key`.
};
const Method kMethods[kKinds] = {{"token_to_id", "token", &PyUnicode_Type},
                                 {"id_to_token", "id", &PyLong_Type},
                                 {"get_vocab_size", "with_added_tokens", &PyBool_Type},
                                 {"num_special_tokens_to_add", "is_pair", &PyBool_Type},
                                 {"get_added_tokens_decoder", nullptr, nullptr},
                                 {"encode", nullptr, nullptr},
                                 {"encode_bare", nullptr, nullptr}};

struct Shelf {
  nb::ft_mutex mutex;
  PyObject* tables[kKinds];
  uint64_t edits_seen[kKinds];
  char gap[kFreeThreaded ? 64 : 1];  // Keeps the next mutex off these cache lines.
};

// Without a GIL, threads that count references to one object take turns at its cache line, which
// costs as much as encoding a line. So each asks for objects of its own, and has a shelf for them.
constexpr size_t kShelves = kFreeThreaded ? 32 : 1;

struct LookUps {
  PyObject object;
  Shelf shelves[kShelves];
};

Shelf& own_shelf(PyObject* self) {
  Shelf* const shelves = reinterpret_cast<LookUps*>(self)->shelves;
  if constexpr (kShelves == 1) return *shelves;
  static std::atomic<size_t> threads = 0;
  static thread_local const size_t number = threads++ % kShelves;
  return shelves[number];
}

// Returns the old tables. Dropping them may run Python code, which must wait for the mutex's
// release.
nb::object replace_tables(Shelf& shelf, size_t kind, nb::object tables, uint64_t edits_seen) {
  const nb::ft_lock_guard lock(shelf.mutex);
  shelf.edits_seen[kind] = edits_seen;
  return nb::steal(std::exchange(shelf.tables[kind], tables.release().ptr()));
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  for (const Shelf& shelf : reinterpret_cast<LookUps*>(self)->shelves) {
    for (PyObject* tables : shelf.tables) Py_VISIT(tables);
  }
  Py_VISIT(Py_TYPE(self));
  return 0;
}

int clear(PyObject* self) {
  for (Shelf& shelf : reinterpret_cast<LookUps*>(self)->shelves) {
    for (size_t kind = 0; kind < kKinds; ++kind) replace_tables(shelf, kind, {}, 0);
  }
  return 0;
}

void destroy(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  clear(self);
  type->tp_free(self);
  Py_DECREF(type);
}

TOKMILL_NEVER_INLINE nb::object ask_for_tables(PyObject* self, Kind kind) {
  const uint64_t count = edit_count;
  nb::object made = call_python(nb::getattr(self, "_tables_for"), kMethods[kind].name);
  const auto item = [&](size_t index) { return PyTuple_GET_ITEM(made.ptr(), index); };
  if (!PyTuple_Check(made.ptr()) || PyTuple_GET_SIZE(made.ptr()) != 2 ||
      (kind == kAdded && !(PyDict_Check(item(0)) && PyType_Check(item(1))))) {
    raise_error("ArgumentTypeError", "_tables_for gave no tables");
  }
  replace_tables(own_shelf(self), kind, made, count);
  return made;
}

// A pair.
inline nb::object tables_of(PyObject* self, Kind kind) {
  {
    Shelf& shelf = own_shelf(self);
    const nb::ft_lock_guard lock(shelf.mutex);
    PyObject* const tables = shelf.tables[kind];
    if (tables && shelf.edits_seen[kind] == edit_count) return nb::borrow(tables);
  }
  return ask_for_tables(self, kind);
}

bool is_id(PyObject* number) { return std::in_range<uint32_t>(exact_int(number)); }

template <Kind kind>
PyObject* look_up(PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  return guarded([&]() -> nb::object {
    const Method& method = kMethods[kind];
    PyObject* given = kind == kSizes ? Py_True : nullptr;
    if (!place_arguments({&method.parameter, 1}, values, count, keywords, &given) || !given) {
      raise_error("ArgumentTypeError",
                  std::string(method.name) + " takes `" + method.parameter + "` alone");
    }
    const bool is_plain = Py_IS_TYPE(given, method.plain_type) && (kind != kTokens || is_id(given));
    const nb::object key = is_plain ? nb::borrow(given)
                                    : call_python(nb::getattr(self, "_checked_key"),
                                                  method.parameter, nb::handle(given));
    const nb::object tables = tables_of(self, kind);
    if constexpr (kind == kSizes || kind == kInserted) {
      return nb::borrow(PyTuple_GET_ITEM(tables.ptr(), key.ptr() == Py_True));
    }
    for (size_t i = 0; i < 2; ++i) {
      PyObject* const found = PyDict_GetItemWithError(PyTuple_GET_ITEM(tables.ptr(), i), key.ptr());
      if (found && kind == kTokens && !PyUnicode_Check(found)) {
        return call_python(nb::getattr(self, "_as_matched"), nb::borrow(found));
      }
      if (found) return nb::borrow(found);
      if (PyErr_Occurred()) throw nb::python_error();
    }
    return nb::none();
  });
}

PyObject* spec_attribute = nullptr;

// Each token is a blank object of the given class, with its spec as `_spec`.
PyObject* added_tokens(PyObject* self, PyObject*) {
  return guarded([&] {
    const nb::object tables = tables_of(self, kAdded);
    auto* const type = reinterpret_cast<PyTypeObject*>(PyTuple_GET_ITEM(tables.ptr(), 1));
    const nb::tuple no_arguments;
    nb::object tokens = run_python([&] { return PyDict_Copy(PyTuple_GET_ITEM(tables.ptr(), 0)); });
    PyObject *id = nullptr, *spec = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(tokens.ptr(), &at, &id, &spec);) {
      const nb::object token =
          run_python([&] { return type->tp_new(type, no_arguments.ptr(), nullptr); });
      if (PyObject_SetAttr(token.ptr(), spec_attribute, spec) < 0 ||
          PyDict_SetItem(tokens.ptr(), id, token.ptr()) < 0) {
        throw nb::python_error();
      }
    }
    return tokens;
  });
}

PyObject* short_call(PyObject* self, PyObject* add_special_tokens) {
  const int adds = PyObject_IsTrue(add_special_tokens);
  return adds < 0 ? nullptr : guarded([&] { return short_call_of(self, adds); });
}

PyObject* forget(PyObject* self, PyObject*) {
  ++edit_count;
  clear(self);
  Py_RETURN_NONE;
}

// The interpreter takes its short cut to a method only for objects of the very class that has it.
nb::object adopt_methods(nb::type_object subclass) {
  auto* const type = reinterpret_cast<PyTypeObject*>(subclass.ptr());
  for (PyMethodDef* method = type->tp_base ? type->tp_base->tp_methods : nullptr;
       method && method->ml_name; ++method) {
    if (method->ml_flags & (METH_CLASS | METH_STATIC)) continue;
    subclass.attr(method->ml_name) = run_python([&] { return PyDescr_NewMethod(type, method); });
  }
  return subclass;
}

PyTypeObject* look_ups_type = nullptr;

}  // namespace

bool is_look_ups(PyObject* object) { return PyObject_TypeCheck(object, look_ups_type); }

nb::object short_call_of(PyObject* look_ups, bool adds_special_tokens) {
  return tables_of(look_ups, adds_special_tokens ? kEnclosed : kBare);
}

void bind_look_ups(nb::module_& module) {
  static PyMethodDef methods[] = {
      vector_method<look_up<kIds>>(kMethods[kIds].name,
                                   "token_to_id($self, token)\n--\n\n"
                                   "The id of a token as the vocabulary spells it, or None."),
      vector_method<look_up<kTokens>>(
          kMethods[kTokens].name,
          "id_to_token($self, id)\n--\n\n"
          "The token of an id, or None. One that matches normalized text comes back normalized."),
      vector_method<look_up<kSizes>>(
          kMethods[kSizes].name,
          "get_vocab_size($self, with_added_tokens=True)\n--\n\n"
          "The number of tokens. If the ids have gaps, the highest id is beyond it."),
      vector_method<look_up<kInserted>>(
          kMethods[kInserted].name,
          "num_special_tokens_to_add($self, is_pair)\n--\n\n"
          "How many tokens the post-processor adds to one text, or to a pair."),
      {kMethods[kAdded].name, added_tokens, METH_NOARGS,
       "get_added_tokens_decoder($self)\n--\n\nA copy of each added token, by its id."},
      {"_short_call", short_call, METH_O, nullptr},
      {"_forget_tables", forget, METH_NOARGS, nullptr},
      {}};
  PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                         {Py_tp_clear, reinterpret_cast<void*>(clear)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                         {Py_tp_methods, methods},
                         {}};
  PyType_Spec spec{"tokmill._kernel.LookUps", sizeof(LookUps), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
  spec_attribute = run_python([] { return PyUnicode_InternFromString("_spec"); }).release().ptr();
  nb::object type = run_python([&] { return PyType_FromSpec(&spec); });
  module.attr("LookUps") = type;
  look_ups_type = reinterpret_cast<PyTypeObject*>(type.release().ptr());
  module.def("adopt_methods", adopt_methods);
  module.def("note_edit", [] { ++edit_count; });
}

}  // namespace tokmill::bindings
