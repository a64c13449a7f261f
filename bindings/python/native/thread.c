/*
 * The account that a kernel thread is in. The library only borrows it, so the thread owns a
 * reference for as long as it is inside. Then no order of calls from Python can free it too early.
 */
#include "native.h"

#define KEY "grunning._native.thread"

struct thread {
	PyObject *account;
	grunning_account *outside; /* what None stands for: the root, or a C caller's account */
};

static _Thread_local struct thread *self;

/* Returns the reference that the thread held to the account that it leaves. */
static PyObject *move(struct thread *thread, PyObject *account, grunning_account *raw)
{
	PyObject *left = thread->account;

	if (left == Py_None && raw)
		thread->outside = grunning_account_enter(raw);
	else if (left != account)
		grunning_account_enter(raw ? raw : thread->outside);
	thread->account = Py_NewRef(account);
	return left;
}

/*
 * Runs when Python clears the thread's state. At exit and after a fork, it does that for other
 * threads, which we cannot take out of their accounts. So those are left alive.
 */
static void thread_end(PyObject *capsule)
{
	struct thread *thread = PyCapsule_GetPointer(capsule, KEY);

	if (thread != self)
		return;

	PyObject *left = move(thread, Py_None, NULL);

	self = NULL;
	free(thread);
	Py_DECREF(Py_None);
	Py_DECREF(left);
}

__attribute__((noinline)) static struct thread *thread_begin(void)
{
	PyObject *state = PyThreadState_GetDict();

	/* That can run the collector, and so a finalizer that enters an account. */
	if (self)
		return self;

	struct thread *thread = state ? calloc(1, sizeof(*thread)) : NULL;

	if (!thread) {
		PyErr_NoMemory();
		return NULL;
	}

	PyObject *capsule = PyCapsule_New(thread, KEY, thread_end);

	if (!capsule) {
		free(thread);
		return NULL;
	}
	thread->account = Py_NewRef(Py_None);
	self = thread;
	PyDict_SetItemString(state, KEY, capsule);
	Py_DECREF(capsule); /* If that failed, this ends the thread's record. */
	return self;
}

PyObject *thread_account(void)
{
	return Py_NewRef(self ? self->account : Py_None);
}

PyObject *thread_enter(PyObject *account)
{
	struct thread *thread = self;
	grunning_account *raw;

	if (account_unwrap(account, &raw) || (!thread && !(thread = thread_begin())))
		return NULL;
	return move(thread, account, raw);
}

void thread_return(PyObject *previous)
{
	struct thread *thread = self;
	grunning_account *raw = previous == Py_None ? NULL : ((struct account *)previous)->raw;

	if (thread)
		Py_DECREF(move(thread, previous, raw));
	Py_DECREF(previous);
}
