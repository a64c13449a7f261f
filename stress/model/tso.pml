/*
 * Total store order, the memory of x86. A CPU's stores wait in its buffer, where its own loads find
 * them, and reach memory in order at any later time. A fence or a locked instruction waits until
 * the buffer is empty. Acquire and release add nothing here; on arm64 they are what gives this order.
 *
 * A model defines WORDS, and each of its processes has a local `cpu`, 0 or 1.
 */
#define DEPTH 3

byte memory[WORDS];

typedef Buffer {
	byte length;
	byte place[DEPTH];
	byte value[DEPTH];
	byte newest[WORDS] /* for each word, 1 + the value of its last entry, or 0 */
}

Buffer buf[2];

#define LOAD(word) (buf[cpu].newest[word] -> buf[cpu].newest[word] - 1 : memory[word])
#define DRAINED(which) (buf[which].length == 0)
#define HAS_ROOM (buf[cpu].length < DEPTH)

/* Not an inline, whose arguments Spin garbles if they index an array. */
#ifdef UNBUFFERED /* for a search in which no other CPU looks */
#define store(to, what) memory[to] = what
#else
#define store(to, what) d_step { \
	HAS_ROOM; \
	buf[cpu].value[buf[cpu].length] = what; \
	buf[cpu].place[buf[cpu].length] = to; \
	buf[cpu].newest[to] = buf[cpu].value[buf[cpu].length] + 1; \
	buf[cpu].length++ \
}
#endif

inline fence() {
	DRAINED(cpu)
}

inline spin_lock(lock) {
	d_step { DRAINED(cpu) && !memory[lock]; memory[lock] = 1 }
}

inline retire(entry) {
	word = buf[cpu].place[entry];
	memory[word] = buf[cpu].value[entry];
	buf[cpu].newest[word] = 0;
	buf[cpu].length--;
	for (i : entry .. buf[cpu].length - 1) {
		buf[cpu].place[i] = buf[cpu].place[i + 1];
		buf[cpu].value[i] = buf[cpu].value[i + 1];
		buf[cpu].newest[buf[cpu].place[i]] = buf[cpu].value[i] + 1
	}
	buf[cpu].place[i] = 0;
	buf[cpu].value[i] = 0;
	word = 0;
	i = 0
}

/* They must be the first two processes. Without release fences, a store may overtake another. */
active [2] proctype drain()
{
	byte cpu = _pid, word;
	short i;

end:	do
	:: d_step { buf[cpu].length > 0; retire(0) }
#ifdef NO_RELEASE
	:: d_step { buf[cpu].length > 1 && buf[cpu].place[0] != buf[cpu].place[1]; retire(1) }
#endif
	od
}
