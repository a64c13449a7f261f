/*
 * Splitting SQL into statements, in one pass.
 *
 * SQLite cannot do it for us. The tail of sqlite3_prepare() is unreliable after a syntax error,
 * and the rest of the file must still run. sqlite3_complete() starts over at each ';', which takes
 * quadratic time on a long string or trigger. So this follows its rule: a statement ends at a ';'
 * outside quotes and comments, and CREATE TRIGGER at "; END ;".
 */
#include "tools/sql/text.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct token {
	char *start, *end;
};

enum split_state {
	OPENING, /* nothing yet, or only EXPLAIN QUERY PLAN */
	AFTER_CREATE,
	PLAIN,
	TRIGGER,
	TRIGGER_SEMICOLON,
	TRIGGER_END,
};

static void advance(struct splitter *splitter, char *to)
{
	for (; splitter->next < to; splitter->next++)
		splitter->line += *splitter->next == '\n';
}

/* What is never closed runs to the end of the text. */
static char *past(char *text, char closer)
{
	text = strchrnul(text, closer);
	return *text ? text + 1 : text;
}

static char *past_comment(char *text)
{
	while (*text && !(text[0] == '*' && text[1] == '/'))
		text++;
	return *text ? text + 2 : text;
}

/* Files that were joined with cat have byte order marks in the middle. */
static char *past_blanks(char *text)
{
	for (;;) {
		if (*text && strchr(" \t\n\f\r", *text))
			text++;
		else if (strncmp(text, BYTE_ORDER_MARK, 3) == 0)
			text += 3;
		else if (strncmp(text, "--", 2) == 0)
			text = past(text, '\n');
		else if (strncmp(text, "/*", 2) == 0)
			text = past_comment(text + 2);
		else
			return text;
	}
}

static bool in_word(unsigned char c)
{
	return isalnum(c) || c == '_' || c == '$' || c >= 0x80;
}

/* A doubled quote reads as two strings side by side, which ends in the same place. */
static struct token token_at(char *text)
{
	char *start = past_blanks(text), *end = start;

	if (*start == '\'' || *start == '"' || *start == '`')
		end = past(start + 1, *start);
	else if (*start == '[')
		end = past(start + 1, ']');
	else if (in_word(*start))
		while (in_word(*end))
			end++;
	else if (*start)
		end++;
	return (struct token){ start, end };
}

static bool is(struct token token, const char *word)
{
	size_t length = token.end - token.start;

	return length == strlen(word) && strncasecmp(token.start, word, length) == 0;
}

static enum split_state place_after(enum split_state place, struct token token)
{
	switch (place) {
	case OPENING:
		if (is(token, "explain") || is(token, "query") || is(token, "plan"))
			return OPENING;
		return is(token, "create") ? AFTER_CREATE : PLAIN;
	case AFTER_CREATE:
		if (is(token, "temp") || is(token, "temporary"))
			return AFTER_CREATE;
		return is(token, "trigger") ? TRIGGER : PLAIN;
	case PLAIN:
		return PLAIN;
	default:
		if (is(token, ";"))
			return TRIGGER_SEMICOLON;
		return place == TRIGGER_SEMICOLON && is(token, "end") ? TRIGGER_END : TRIGGER;
	}
}

/* Returns the end of the statement's last token, and stores where the next statement may start. */
static char *find_end(struct token token, char **rest)
{
	enum split_state place = OPENING;
	char *end = token.end;

	/* A command of the sqlite3 shell has no ';'. It will fail, but without the next line. */
	if (is(token, ".")) {
		end = token.start + strcspn(token.start, "\r\n");
		*rest = past(end, '\n');
		return end;
	}
	for (; *token.start; token = token_at(token.end)) {
		if (is(token, ";") && place != TRIGGER && place != TRIGGER_SEMICOLON)
			break;
		place = place_after(place, token);
		end = token.end;
	}
	*rest = token.end;
	return end;
}

bool split_next(struct splitter *splitter, struct statement *out)
{
	struct token first = token_at(splitter->next);

	while (is(first, ";"))
		first = token_at(first.end);
	if (!*first.start)
		return false;

	char *rest, *end = find_end(first, &rest);

	advance(splitter, first.start);
	*out = (struct statement){ .sql = first.start, .line = splitter->line };
	advance(splitter, rest);
	*end = '\0';
	return true;
}
