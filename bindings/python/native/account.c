/* The object that owns an account. grunning.Account adds `with` to it. */
#include "native.h"

PyTypeObject *account_type;

static grunning_account *raw_account(PyObject *self)
{
	return ((struct account *)self)->raw;
}

int account_unwrap(PyObject *object, grunning_account **out)
{
	*out = NULL;
	if (object == Py_None)
		return 0;
	if (!PyObject_TypeCheck(object, account_type)) {
		PyErr_Format(PyExc_TypeError, "expected an Account or None, not %R",
			     Py_TYPE(object));
		return -1;
	}
	*out = raw_account(object);
	return 0;
}

static PyObject *explain(int error)
{
	switch (error) {
	case -EINVAL:
		return PyErr_Format(PyExc_ValueError, "the account's name is empty");
	case -ENAMETOOLONG:
		return PyErr_Format(PyExc_ValueError,
				    "the account's name is over %d bytes in UTF-8",
				    GRUNNING_ACCOUNT_NAME_MAX);
	case -E2BIG:
		return PyErr_Format(PyExc_ValueError, "accounts are nested over %d deep",
				    GRUNNING_ACCOUNT_DEPTH_MAX);
	default:
		return raise_error(error);
	}
}

/* There is no __init__(), which a program could call again while a thread is inside. */
static PyObject *account_new(PyTypeObject *type, PyObject *args, PyObject *kwargs)
{
	static char *keywords[] = { "name", "parent", NULL };
	PyObject *parent = Py_None;
	grunning_account *raw_parent, *raw;
	const char *name;

	if (!PyArg_ParseTupleAndKeywords(args, kwargs, "s|O:Account", keywords, &name, &parent) ||
	    account_unwrap(parent, &raw_parent))
		return NULL;

	int error = grunning_account_create(&raw, raw_parent, name);

	if (error)
		return explain(error);

	PyObject *self = PyType_GenericAlloc(type, 0);

	if (self)
		((struct account *)self)->raw = raw;
	else
		grunning_account_release(raw);
	return self;
}

/* No thread is inside, since each owns a reference to its account. */
static void account_dealloc(PyObject *self)
{
	grunning_account_release(raw_account(self));
	free_instance(self);
}

static PyObject *account_cpu_time(PyObject *self, PyObject *Py_UNUSED(args))
{
	return PyLong_FromLongLong(grunning_account_cpu_time(raw_account(self)));
}

static PyObject *account_path(PyObject *self, void *Py_UNUSED(closure))
{
	return PyUnicode_FromString(grunning_account_path(raw_account(self)));
}

static PyMethodDef methods[] = {
	{ "cpu_time_ns", account_cpu_time, METH_NOARGS,
	  "cpu_time_ns($self, /)\n--\n\n"
	  "CPU time so far, with descendants and with work in progress. It never goes back." },
	{ 0 },
};

static PyGetSetDef properties[] = {
	{ "path", account_path, NULL, "The names from the root down, joined by '/'.", NULL },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_new, account_new },
	{ Py_tp_dealloc, account_dealloc },
	{ Py_tp_methods, methods },
	{ Py_tp_getset, properties },
	{ 0 },
};

PyType_Spec account_spec = {
	.name = "grunning._native.Account",
	.basicsize = sizeof(struct account),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
	.slots = slots,
};
