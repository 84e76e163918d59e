/* The words of a .pipe file. */
#ifndef INSITU_PIPELINE_LANGUAGE_LEXER_H
#define INSITU_PIPELINE_LANGUAGE_LEXER_H

#include "pipeline/language/arena.h"

#include <insitu/pipeline.h>

typedef enum insitu_token_kind {
    INSITU_TOKEN_END,
    INSITU_TOKEN_NAME,
    INSITU_TOKEN_INTEGER,
    INSITU_TOKEN_REAL,
    INSITU_TOKEN_SYMBOL,
} insitu_token_kind;

typedef struct insitu_token {
    insitu_token_kind kind;
    bool starts_line;
    uint32_t line; /* from 1, as is the column; 0 for no token */
    uint32_t column;
    const char *text; /* in the arena */
    double number;
} insitu_token;

typedef struct insitu_lexer {
    insitu_arena *arena;
    const char *at;
    const char *end;
    const char *line_start;
    uint32_t line;
    insitu_token token; /* the next to be taken */
    insitu_token ahead; /* the one after it */
    insitu_token place; /* where a failure now would be reported */
} insitu_lexer;

void insitu_lexer_start(insitu_lexer *lexer, insitu_arena *arena, const char *text, size_t size);

/* Takes the next token, and makes it the place. */
insitu_token insitu_lexer_take(insitu_lexer *lexer);

bool insitu_token_is(const insitu_token *token, const char *text);
bool insitu_lexer_accept(insitu_lexer *lexer, const char *text);
void insitu_lexer_expect(insitu_lexer *lexer, const char *text);
insitu_token insitu_lexer_name(insitu_lexer *lexer, const char *wanted);
/* With its sign, if it has one. */
double insitu_lexer_number(insitu_lexer *lexer);

/* Stops with "expected `wanted`, found ...". */
_Noreturn void insitu_lexer_refuse(insitu_lexer *lexer, const char *wanted);

/* Puts the place before this thread's message, and returns `status`. */
insitu_status insitu_lexer_locate(const insitu_lexer *lexer, const char *name,
                                  insitu_status status);

/* Stops for a mistake in what the user wrote. */
#define INSITU_MISTAKE(arena, ...) INSITU_STOP(arena, INSITU_E_ARGUMENT, __VA_ARGS__)

bool insitu_pipe_is_name(const char *text);

#endif
