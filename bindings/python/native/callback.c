/*
 * A callback that runs in the account of its context. uvloop's handles cannot be hooked, so what
 * is scheduled on it is wrapped in one of these.
 */
#include "native.h"

PyTypeObject *callback_type;

static PyObject *loop_call_soon;

struct callback {
	PyObject_HEAD
	PyObject *function;
};

static PyObject *wrapped(PyObject *self)
{
	return ((struct callback *)self)->function;
}

PyObject *callback_wrap(PyObject *Py_UNUSED(module), PyObject *function)
{
	/* One of a loop's methods may call another. */
	if (Py_IS_TYPE(function, callback_type))
		return Py_NewRef(function);

	struct callback *self = PyObject_GC_New(struct callback, callback_type);

	if (self) {
		self->function = Py_NewRef(function);
		PyObject_GC_Track(self);
	}
	return (PyObject *)self;
}

/* It never changes, so like a tuple it needs no tp_clear. */
static int callback_traverse(PyObject *self, visitproc visit, void *arg)
{
	Py_VISIT(Py_TYPE(self));
	Py_VISIT(wrapped(self));
	return 0;
}

static void callback_dealloc(PyObject *self)
{
	PyTypeObject *type = Py_TYPE(self);

	PyObject_GC_UnTrack(self);
	Py_DECREF(wrapped(self));
	PyObject_GC_Del(self);
	Py_DECREF(type);
}

/* The loop describes a callback that fails or is slow by its attributes. */
static PyObject *callback_getattr(PyObject *self, PyObject *name)
{
	return PyObject_GetAttr(wrapped(self), name);
}

static PyObject *callback_repr(PyObject *self)
{
	return PyObject_Repr(wrapped(self));
}

static PyObject *callback_call(PyObject *self, PyObject *args, PyObject *kwargs)
{
	PyObject *previous = context_enter_current();

	if (!previous)
		return NULL;

	PyObject *result = PyObject_Call(wrapped(self), args, kwargs);

	thread_return(previous);
	return result;
}

/* Returns a new tuple, in which the first of the arguments is wrapped. */
static PyObject *wrap_first(PyObject *const *args, Py_ssize_t count)
{
	PyObject *tuple = PyTuple_New(count);

	for (Py_ssize_t i = 0; tuple && i < count; i++) {
		PyObject *item = i ? Py_NewRef(args[i]) : callback_wrap(NULL, args[i]);

		if (!item || PyTuple_SetItem(tuple, i, item))
			Py_CLEAR(tuple);
	}
	return tuple;
}

static PyObject *make_keywords(PyObject *const *values, PyObject *names)
{
	Py_ssize_t count = names ? PyTuple_Size(names) : 0;
	PyObject *dict = PyDict_New();

	for (Py_ssize_t i = 0; dict && i < count; i++)
		if (PyDict_SetItem(dict, PyTuple_GetItem(names, i), values[i]))
			Py_CLEAR(dict);
	return dict;
}

/* Every step of every task comes through here. A bound method takes our tuple and dict as they are.
 */
static PyObject *call_soon(PyObject *loop, PyObject *const *args, Py_ssize_t count, PyObject *names)
{
	descrgetfunc bind = PyType_GetSlot(Py_TYPE(loop_call_soon), Py_tp_descr_get);
	PyObject *method = bind(loop_call_soon, loop, (PyObject *)Py_TYPE(loop));
	PyObject *tuple = method ? wrap_first(args, count) : NULL;
	PyObject *keywords = tuple ? make_keywords(args + count, names) : NULL;
	PyObject *handle = keywords ? PyObject_Call(method, tuple, keywords) : NULL;

	Py_XDECREF(keywords);
	Py_XDECREF(tuple);
	Py_XDECREF(method);
	return handle;
}

PyObject *callback_hook_call_soon(PyObject *Py_UNUSED(module), PyObject *args)
{
	static PyMethodDef hook = { "call_soon", (PyCFunction)(void (*)(void))call_soon,
				    METH_FASTCALL | METH_KEYWORDS, NULL };
	PyObject *type, *method;

	if (!PyArg_ParseTuple(args, "O!O", &PyType_Type, &type, &method))
		return NULL;
	if (!PyType_GetSlot(Py_TYPE(method), Py_tp_descr_get))
		return PyErr_Format(PyExc_TypeError, "%R is not a method", method);
	/* After a second import, `method` is the hook itself. */
	if (!loop_call_soon)
		loop_call_soon = Py_NewRef(method);
	return PyDescr_NewMethod((PyTypeObject *)type, &hook);
}

static PyType_Slot slots[] = {
	{ Py_tp_call, callback_call },	     { Py_tp_traverse, callback_traverse },
	{ Py_tp_dealloc, callback_dealloc }, { Py_tp_getattro, callback_getattr },
	{ Py_tp_repr, callback_repr },	     { 0 },
};

PyType_Spec callback_spec = {
	.name = "grunning._native.Callback",
	.basicsize = sizeof(struct callback),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE |
		 Py_TPFLAGS_DISALLOW_INSTANTIATION,
	.slots = slots,
};
