// One text a call, from its string to its list of ids. A line takes less time to encode than a few
// Python calls do, so the result is made here, and read without entering Python.
#include "bindings/one_text.h"

#include <nanobind/stl/vector.h>
#include <structmember.h>

#include "bindings/convert.h"
#include "bindings/lists.h"
#include "bindings/packed_ids.h"

namespace tokmill::bindings {
namespace {

struct PackedIds : EncodingFields {
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    const auto& own = *reinterpret_cast<PackedIds*>(self);
    Py_VISIT(own.packed);
    Py_VISIT(own.receipt);
    Py_VISIT(own.text);
    Py_VISIT(own.index);
    return 0;
  }

  static int clear(PyObject* self) {
    auto& own = *reinterpret_cast<PackedIds*>(self);
    Py_CLEAR(own.packed);
    Py_CLEAR(own.receipt);
    Py_CLEAR(own.text);
    Py_CLEAR(own.index);
    return 0;
  }

  static void destroy(PyObject* self) {
    PyObject_GC_UnTrack(self);
    clear(self);
    Py_TYPE(self)->tp_free(self);
  }

  // Null unless the field holds bytes.
  static nb::bytes packed_of(PyObject* self) {
    nb::object packed = read_field(self, reinterpret_cast<PackedIds*>(self)->packed);
    if (packed.is_valid() && !PyBytes_Check(packed.ptr())) packed.reset();
    return nb::steal<nb::bytes>(packed.release());
  }

  static PyObject* ids(PyObject* self, void*) {
    const nb::bytes packed = packed_of(self);
    if (!packed.is_valid()) return PyList_New(0);
    try {
      return unpack_ids(packed).release().ptr();
    } catch (nb::python_error& error) {
      error.restore();
      return nullptr;
    }
  }

  static Py_ssize_t length(PyObject* self) {
    const nb::bytes packed = packed_of(self);
    return packed.is_valid() ? PyBytes_GET_SIZE(packed.ptr()) / sizeof(uint32_t) : 0;
  }

  // It is a static type, so that Python counts an object's reference to its class. Without a GIL,
  // Python does so for each thread apart, which an extension cannot.
  static PyTypeObject* make_type() {
    static PyMemberDef members[] = {
        {"_packed", T_OBJECT, offsetof(EncodingFields, packed), 0, nullptr},
        {"_receipt", T_OBJECT, offsetof(EncodingFields, receipt), 0, nullptr},
        {"_text", T_OBJECT, offsetof(EncodingFields, text), 0, nullptr},
        {"_index", T_OBJECT, offsetof(EncodingFields, index), 0, nullptr},
        {}};
    static PyGetSetDef getters[] = {{"ids", ids, nullptr, "The ids, as a new list.", nullptr}, {}};
    static PySequenceMethods sequence{};
    sequence.sq_length = length;
    static PyTypeObject made{};
    const PyVarObject head[] = {PyVarObject_HEAD_INIT(nullptr, 0)};
    made.ob_base = *head;
    made.tp_name = "tokmill._kernel.PackedIds";
    made.tp_basicsize = sizeof(PackedIds);
    made.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC;
    made.tp_new = PyBaseObject_Type.tp_new;
    made.tp_traverse = traverse;
    made.tp_clear = clear;
    made.tp_dealloc = destroy;
    made.tp_as_sequence = &sequence;
    made.tp_members = members;
    made.tp_getset = getters;
    made.tp_methods = mapper_methods();
    if (PyType_Ready(&made) < 0) throw nb::python_error();
    return &made;
  }

  static inline PyTypeObject* type = nullptr;
};

nb::object make(nb::handle result_type, nb::handle receipt, nb::handle text, nb::bytes packed) {
  auto* const type = reinterpret_cast<PyTypeObject*>(result_type.ptr());
  require(PyType_Check(result_type.ptr()) && PyType_IsSubtype(type, PackedIds::type),
          "result type");
  nb::object result = run_python([&] { return type->tp_alloc(type, 0); });
  auto& own = *reinterpret_cast<PackedIds*>(result.ptr());
  own.packed = packed.release().ptr();
  own.receipt = receipt.inc_ref().ptr();
  own.text = text.inc_ref().ptr();
  return result;
}

}  // namespace

nb::object OneText::encode(nb::handle result_type, nb::handle receipt, nb::handle text) const {
  return make(result_type, receipt, text, encode_text(plan_, text, {prefix_, suffix_, keep_}));
}

nb::list OneText::enclose_each(nb::handle result_type, nb::handle receipt, const nb::list& texts,
                               const nb::list& packed) const {
  require(texts.size() == packed.size(), "list of ids");
  nb::list results;
  std::string row;
  const auto append = [&row](const void* data, size_t size) {
    if (size) row.append(static_cast<const char*>(data), size);
  };
  for (size_t i = 0; i < texts.size(); ++i) {
    auto ids = nb::cast<nb::bytes>(packed[i]);
    if (!prefix_.empty() || !suffix_.empty()) {
      row.clear();
      append(prefix_.data(), prefix_.size() * sizeof(uint32_t));
      append(ids.data(), ids.size());
      append(suffix_.data(), suffix_.size() * sizeof(uint32_t));
      ids = nb::bytes(row.data(), row.size());
    }
    results.append(make(result_type, receipt, texts[i], std::move(ids)));
  }
  return results;
}

void bind_one_text(nb::module_& module) {
  bind_mappers(module);
  PackedIds::type = PackedIds::make_type();
  module.attr("PackedIds") = nb::handle(reinterpret_cast<PyObject*>(PackedIds::type));
  nb::class_<OneText>(module, "OneText")
      .def(nb::init<const Plan&, std::vector<uint32_t>, std::vector<uint32_t>, int64_t, bool>(),
           nb::keep_alive<1, 2>())
      .def(
          "copy", [](const OneText& own) { return own; }, nb::keep_alive<0, 1>())
      .def("encode", &OneText::encode)
      .def("enclose_each", &OneText::enclose_each);
}

}  // namespace tokmill::bindings
