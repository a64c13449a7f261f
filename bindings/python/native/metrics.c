/* The accounts in Prometheus's text format. */
#include "native.h"

#include <grunning/metrics.h>

struct metrics {
	PyObject_HEAD
	grunning_metrics *raw;
};

static grunning_metrics *raw_metrics(PyObject *self)
{
	return ((struct metrics *)self)->raw;
}

static PyObject *metrics_new(PyTypeObject *type, PyObject *args, PyObject *kwargs)
{
	static char *keywords[] = { NULL };

	if (!PyArg_ParseTupleAndKeywords(args, kwargs, ":Metrics", keywords))
		return NULL;

	PyObject *self = PyType_GenericAlloc(type, 0);
	int error = self ? grunning_metrics_create(&((struct metrics *)self)->raw, NULL) : 0;

	if (error) {
		Py_DECREF(self);
		return raise_error(error);
	}
	return self;
}

static void metrics_dealloc(PyObject *self)
{
	grunning_metrics_destroy(raw_metrics(self));
	free_instance(self);
}

static PyObject *metrics_text(PyObject *self, PyObject *Py_UNUSED(args))
{
	char *text;
	PyThreadState *state = PyEval_SaveThread();
	int error = grunning_metrics_text(raw_metrics(self), &text);

	PyEval_RestoreThread(state);
	if (error)
		return raise_error(error);

	PyObject *result = PyUnicode_FromString(text);

	free(text);
	return result;
}

static PyObject *metrics_serve(PyObject *self, PyObject *args, PyObject *kwargs)
{
	static char *keywords[] = { "port", "address", NULL };
	const char *address = "127.0.0.1";
	int port;

	if (!PyArg_ParseTupleAndKeywords(args, kwargs, "i|s:serve", keywords, &port, &address))
		return NULL;

	int result = grunning_metrics_serve(raw_metrics(self), address, port);

	if (result == -EINVAL)
		return PyErr_Format(PyExc_ValueError,
				    "expected a port and a numeric address, not %d and '%s'", port,
				    address);
	return result < 0 ? raise_error(result) : PyLong_FromLong(result);
}

static PyMethodDef methods[] = {
	{ "text", metrics_text, METH_NOARGS,
	  "text($self, /)\n--\n\nOne scrape, for a route of the program's own." },
	{ "serve", (PyCFunction)(void (*)(void))metrics_serve, METH_VARARGS | METH_KEYWORDS,
	  "serve($self, /, port, address='127.0.0.1')\n--\n\n"
	  "Serves GET /metrics from a thread of its own while this object lives. Returns the "
	  "port,\n"
	  "which the kernel picks if it is 0. Whoever can connect may read the names of "
	  "accounts." },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_doc,
	  "Metrics()\n--\n\n"
	  "The process's accounts for Prometheus. Keep one, so that no counter goes back." },
	{ Py_tp_new, metrics_new },
	{ Py_tp_dealloc, metrics_dealloc },
	{ Py_tp_methods, methods },
	{ 0 },
};

PyType_Spec metrics_spec = {
	.name = "grunning.Metrics",
	.basicsize = sizeof(struct metrics),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
	.slots = slots,
};
